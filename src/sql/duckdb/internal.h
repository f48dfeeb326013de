#pragma once

#include <duckdb/common/types/data_chunk.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/database.hpp>
#include <duckdb/planner/bound_statement.hpp>
#include <duckdb/planner/expression.hpp>
#include <duckdb/planner/logical_operator.hpp>

#include <exception>
#include <mutex>
#include <string>

#include "base/column.h"
#include "base/error.h"
#include "sql/query_result.h"

// What this folder's files share of DuckDB. No header that other folders use may include it.

namespace kyanite::sql {

namespace dd = duckdb;

using ExpressionPointer = dd::unique_ptr<dd::Expression>;
using OperatorPointer = dd::unique_ptr<dd::LogicalOperator>;

/// Makes no network call, and is in UTC whatever the machine's zone. Each query works for the Activity that starts it.
[[nodiscard]] std::unique_ptr<dd::DuckDB> OpenDuckDb(dd::DBConfig& config);

/// DuckDB's text for an exception of its own, without the advice that concerns its own options.
[[nodiscard]] std::string MessageOf(const dd::ErrorData& error);

/// The SQLSTATE of an error, by which other code tells errors apart.
[[nodiscard]] std::string_view SqlStateOf(const dd::ErrorData& error);

/// For SQL that Kyanite wrote, whose text would mean nothing to the user. Throws Stopped if that is why it failed.
[[nodiscard]] UserError SourceError(const dd::ErrorData& error, ErrorCode code);

/// Throws UserError with `code` if the statement fails.
dd::unique_ptr<dd::MaterializedQueryResult> RunSql(dd::Connection& connection, const std::string& sql, ErrorCode code);

/// The unoptimised plan of one statement. Throws DuckDB's exceptions.
[[nodiscard]] dd::BoundStatement BindSql(dd::ClientContext& context, const std::string& sql);

/// DuckDB turns an exception that passes through it into text. This keeps the first one as it was.
class FailureSlot {
 public:
  template <typename Function>
  decltype(auto) Guard(Function function) {
    try {
      return function();
    } catch (const dd::Exception&) {
      throw;
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = failure_ ? failure_ : std::current_exception();
      throw;
    }
  }

  /// Throws the kept exception, if there is one, and forgets it.
  void Rethrow() {
    if (const std::exception_ptr failure = std::exchange(failure_, nullptr)) {
      std::rethrow_exception(failure);
    }
  }

  void Forget() { failure_ = nullptr; }

 private:
  std::mutex mutex_;
  std::exception_ptr failure_;
};

[[nodiscard]] inline ValueType TypeOf(const dd::LogicalType& type) {
  const bool is_decimal = type.id() == dd::LogicalTypeId::DECIMAL && type.AuxInfo() && !type.HasAlias();
  // DuckDB is slow to name a decimal.
  return ValueType::Named(
      is_decimal ? fmt::format("DECIMAL({},{})", dd::DecimalType::GetWidth(type), dd::DecimalType::GetScale(type))
                 : type.ToString());
}

/// Turns DuckDB's vectors of one type into columns. The text of a column is valid until the next call, and for as long
/// as the vector's.
class VectorReader {
 public:
  explicit VectorReader(const dd::LogicalType& type);

  [[nodiscard]] Storage storage() const { return storage_; }
  void Read(dd::ClientContext& context, dd::Vector& vector, size_t rows, Column& column);

 private:
  bool casts_to_text_;
  Storage storage_;
  std::unique_ptr<dd::Vector> text_;
};

/// VectorReader::Read and FillVector, for the types that are held without a cast to text.
void ReadHeld(dd::Vector& vector, size_t rows, Column& column);
void FillHeld(const Column& column, size_t first, size_t rows, dd::Vector& vector);

/// Copies rows of `column` into a fresh flat vector, whose type says what they mean.
void FillVector(dd::ClientContext& context, const Column& column, size_t first, size_t rows, dd::Vector& vector);
/// The same without copying text, which `owner` holds for as long as the vector needs it.
void LendVector(dd::ClientContext& context, std::shared_ptr<const Column> owner, const Column& column, size_t first,
                size_t rows, dd::Vector& vector);

[[nodiscard]] std::vector<ResultColumn> ColumnsOf(const dd::vector<std::string>& names,
                                                  const dd::vector<dd::LogicalType>& types);
/// The chunk has rows, and those columns' types.
[[nodiscard]] BatchPointer BatchOf(dd::ClientContext& context, std::span<const ResultColumn> columns,
                                   dd::DataChunk& chunk);
/// The whole result of the last statement, if there were several. Throws DuckDB's exceptions.
[[nodiscard]] QueryResult MakeResult(dd::ClientContext& context, dd::unique_ptr<dd::QueryResult> result);
/// The next rows of a result, or null at its end. Throws DuckDB's exceptions, also for a result that has an error.
[[nodiscard]] dd::unique_ptr<dd::DataChunk> FetchChunk(dd::QueryResult& result);

}  // namespace kyanite::sql
