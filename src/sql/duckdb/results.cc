// DuckDB's results as batches, and batches as DuckDB prints them.

#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/execution/executor.hpp>
#include <duckdb/main/stream_query_result.hpp>
#include <fmt/compile.h>

#include <array>
#include <utility>

#include "sql/duckdb/internal.h"

namespace kyanite::sql {
namespace {

CellKind KindOf(const dd::LogicalType& type) {
  if (type.id() == dd::LogicalTypeId::BOOLEAN) {
    return CellKind::kBoolean;
  }
  return type.IsNumeric() || type.id() == dd::LogicalTypeId::BIGNUM ? CellKind::kNumber : CellKind::kText;
}

/// The text of any other type may depend on the session, which a batch outlives.
bool IsHeldAsItIs(const ValueType& type) {
  return type.kind <= TypeKind::kDate || type.name == "TIMESTAMP";
}

/// A type that prints the held values as the column's own does.
dd::LogicalType PrintingType(const ValueType& held) {
  switch (held.kind) {
    case TypeKind::kBoolean:
      return dd::LogicalType::BOOLEAN;
    case TypeKind::kDecimal:
      return dd::LogicalType::DECIMAL(held.precision, held.scale);
    case TypeKind::kFloat:
      return held.bits == 32 ? dd::LogicalType::FLOAT : dd::LogicalType::DOUBLE;
    case TypeKind::kDate:
      return dd::LogicalType::DATE;
    case TypeKind::kTimestamp:
      return dd::LogicalType::TIMESTAMP;
    default:
      return held.storage() == Storage::kInt64 ? dd::LogicalType::BIGINT : dd::LogicalType::HUGEINT;
  }
}

/// The column owns its text.
Column ColumnOf(dd::Vector& vector, size_t rows) {
  Column column;
  ReadHeld(vector, rows, column);
  return column.storage() == Storage::kText ? column.Copy() : std::move(column);
}

/// Most cells are integers, and setting up DuckDB's cast would cost a small result more than printing them.
template <typename Integer>
Column PrintedIntegers(const Column& values) {
  Column printed(Storage::kText);
  std::vector<std::string_view>& texts = printed.values<std::string_view>();
  texts.reserve(values.size());
  std::array<char, 40> digits{};
  for (const Integer value : values.values<Integer>()) {
    texts.push_back(printed.Keep({digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value)}));
  }
  printed.nulls() = values.nulls();
  return printed;
}

/// Runs the query until its next chunk is there. Fetch would too, but it reports the error of another thread as an
/// interruption.
void AwaitChunk(dd::StreamQueryResult& stream) {
  try {
    for (auto state = stream.ExecuteTask(); !dd::StreamQueryResult::IsChunkReady(state); state = stream.ExecuteTask()) {
      if (state == dd::StreamExecutionResult::BLOCKED) {
        stream.WaitForTask();
      }
    }
  } catch (const dd::InterruptException& interruption) {
    dd::Executor& executor = stream.context->GetExecutor();
    const dd::ErrorData error = executor.HasError() ? executor.GetError() : dd::ErrorData(interruption);
    stream.context->CancelTransaction();
    error.Throw();
  }
}

}  // namespace

std::vector<ResultColumn> ColumnsOf(const dd::vector<std::string>& names, const dd::vector<dd::LogicalType>& types) {
  std::vector<ResultColumn> columns;
  columns.reserve(names.size());
  for (size_t position = 0; position < names.size(); ++position) {
    ResultColumn& column = columns.emplace_back(names[position], types[position].ToString(), KindOf(types[position]));
    if (ValueType own = ValueType::Named(column.type); IsHeldAsItIs(own) && !types[position].HasAlias()) {
      column.held = std::move(own);
    }
  }
  return columns;
}

BatchPointer BatchOf(dd::ClientContext& context, std::span<const ResultColumn> columns, dd::DataChunk& chunk) {
  auto batch = std::make_shared<Batch>();
  batch->reserve(columns.size());
  for (size_t column = 0; column < columns.size(); ++column) {
    dd::Vector& values = chunk.data[column];
    if (columns[column].held.kind != TypeKind::kText || values.GetType().id() == dd::LogicalTypeId::VARCHAR) {
      batch->push_back(ColumnOf(values, chunk.size()));
    } else {
      dd::Vector text(dd::LogicalType::VARCHAR, chunk.size());
      dd::VectorOperations::Cast(context, values, text, chunk.size());
      batch->push_back(ColumnOf(text, chunk.size()));
    }
  }
  return batch;
}

Column Printed(const ResultColumn& column, const Column& values) {
  if (values.storage() == Storage::kText) {
    return values.Copy();
  }
  if (column.held.kind == TypeKind::kSigned) {
    return values.storage() == Storage::kInt64 ? PrintedIntegers<int64_t>(values) : PrintedIntegers<Int128>(values);
  }
  dd::Vector typed(PrintingType(column.held), values.size());
  FillHeld(values, 0, values.size(), typed);
  dd::Vector text(dd::LogicalType::VARCHAR, values.size());
  dd::VectorOperations::DefaultCast(typed, text, values.size());
  return ColumnOf(text, values.size());
}

dd::unique_ptr<dd::DataChunk> FetchChunk(dd::QueryResult& result) {
  if (result.type == dd::QueryResultType::STREAM_RESULT && !result.HasError()) {
    AwaitChunk(result.Cast<dd::StreamQueryResult>());
  }
  dd::unique_ptr<dd::DataChunk> chunk = result.HasError() ? nullptr : result.Fetch();
  if (result.HasError()) {
    result.GetErrorObject().Throw();
  }
  return chunk && chunk->size() != 0 ? std::move(chunk) : nullptr;
}

QueryResult MakeResult(dd::ClientContext& context, dd::unique_ptr<dd::QueryResult> result) {
  while (result->next) {
    result = std::move(result->next);
  }
  if (result->HasError()) {
    result->GetErrorObject().Throw();
  }
  QueryResult whole;
  if (result->properties.return_type != dd::StatementReturnType::NOTHING && !result->names.empty()) {
    whole.columns = ColumnsOf(result->names, result->types);
    while (const auto chunk = FetchChunk(*result)) {
      whole.batches.push_back(BatchOf(context, whole.columns, *chunk));
      whole.row_count += chunk->size();
    }
  }
  return whole;
}

}  // namespace kyanite::sql
