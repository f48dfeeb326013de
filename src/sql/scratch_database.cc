#include "sql/scratch_database.h"

#include <duckdb/main/config.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/planner.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "base/pause.h"
#include "base/text.h"
#include "sql/access/guard.h"
#include "sql/dialects/postgres_rewriter.h"
#include "sql/dialects/query_walker.h"
#include "sql/duckdb/internal.h"

namespace kyanite::sql {
namespace {

constexpr auto kTableFunctions =
    std::to_array<std::string_view>({"generate_series", "range", "unnest", "duckdb_keywords", "pg_timezone_names"});

bool IsRefused(const dd::CatalogEntry& entry) {
  if (entry.type == dd::CatalogType::TABLE_FUNCTION_ENTRY) {
    return std::ranges::find(kTableFunctions, entry.name) == kTableFunctions.end();
  }
  return EndangersServer(entry) && entry.name != "getvariable";
}

/// A connection for one query, which it interrupts when its time is up or its client has gone.
class Visit {
 public:
  Visit(dd::DuckDB& database, const ScratchDatabase::Query& query)
      : query_(query), connection_(database), watcher_([this](const std::stop_token& stop) { Watch(stop); }) {
    context().config.use_replacement_scans = false;
    for (const auto& [name, value] : query.variables) {
      context().config.SetUserVariable(name, dd::Value(value));
    }
  }

  [[nodiscard]] dd::ClientContext& context() const { return *connection_.context; }

  /// Returns the statement once it is known to be a query that uses nothing which it may not.
  [[nodiscard]] dd::unique_ptr<dd::SQLStatement> Admit() const {
    std::optional<std::string> refused;  // Kept, since the binder catches some exceptions to try another reading.
    const auto inspect = [&](dd::CatalogEntry& entry) {
      if (IsRefused(entry)) {
        refused = (entry.type == dd::CatalogType::TYPE_ENTRY ? "the type " : "the function ") + entry.name;
        throw dd::PermissionException("Function refused");
      }
    };
    dd::ParserOptions options;
    options.preserve_identifier_case = false;
    dd::Parser parser(options);
    const std::string text = RespellPostgres(query_.sql).text;
    dd::ErrorData error;
    try {
      parser.ParseQuery(text);
      if (parser.statements.size() != 1 || parser.statements[0]->type != dd::StatementType::SELECT_STATEMENT) {
        throw UserError(ErrorCode::kForbidden, "The system catalog takes only one SELECT at a time.");
      }
      context().RunFunctionInTransaction([&] {
        RewritePostgres(context(), **QueryOf(*parser.statements[0]), {text, query_.surroundings, true});
        dd::Planner planner(context());
        planner.binder->SetCatalogLookupCallback(inspect);
        planner.CreatePlan(parser.statements[0]->Copy());
      });
    } catch (const dd::Exception& exception) {
      error = dd::ErrorData(exception);
    }
    if (refused) {
      throw UserError(ErrorCode::kForbidden, "A query of the system catalog cannot use {}.", *refused);
    }
    Check(error);
    return std::move(parser.statements[0]);
  }

  void Check(const dd::ErrorData& error) const {
    if (!error.HasError()) {
      return;
    }
    if (is_abandoned_) {
      throw UserError(ErrorCode::kStopped, "The query was cancelled.");
    }
    if (is_late_) {
      throw UserError(ErrorCode::kTimedOut, "The query took more than {} s.", query_.timeout_seconds);
    }
    if (error.Type() == dd::ExceptionType::OUT_OF_MEMORY) {
      throw UserError(ErrorCode::kLimitExceeded, "A query of the system catalog may use at most {} MiB.",
                      ScratchDatabase::kMemoryLimit >> 20);
    }
    throw SourceError(error, ErrorCode::kInvalidQuery);
  }

 private:
  void Watch(const std::stop_token& stop) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(query_.timeout_seconds);
    while (PauseUnlessStopped(stop, std::chrono::milliseconds(20))) {
      is_abandoned_ = is_abandoned_ || query_.is_abandoned();
      is_late_ = std::chrono::steady_clock::now() > deadline;
      if (is_abandoned_ || is_late_) {
        context().Interrupt();
      }
    }
  }

  const ScratchDatabase::Query& query_;
  dd::Connection connection_;
  std::atomic<bool> is_abandoned_ = false;
  std::atomic<bool> is_late_ = false;
  std::jthread watcher_;
};

}  // namespace

struct ScratchDatabase::Parts {
  std::unique_ptr<dd::DuckDB> database;
};

ScratchDatabase::ScratchDatabase(const std::string& setup) {
  dd::DBConfig config;
  config.options.maximum_threads = 1;
  config.options.maximum_memory = kMemoryLimit;
  config.options.use_temporary_directory = false;
  parts_ = std::make_unique<Parts>(OpenDuckDb(config));
  dd::Connection connection(*parts_->database);
  RunSql(connection, setup, ErrorCode::kStorage);
  RunSql(connection, "SET enable_external_access = false; SET lock_configuration = true", ErrorCode::kStorage);
}

ScratchDatabase::~ScratchDatabase() = default;

QueryResult ScratchDatabase::Run(const Query& query) const {
  const Visit visit(*parts_->database, query);
  dd::QueryParameters parameters;
  parameters.memory_type = dd::QueryResultMemoryType::BUFFER_MANAGED;  // The result counts against the limit.
  auto outcome = visit.context().Query(visit.Admit(), parameters);
  if (outcome->HasError()) {
    visit.Check(outcome->GetErrorObject());
  }
  if (outcome->Cast<dd::MaterializedQueryResult>().RowCount() > kMaxRows) {
    throw UserError(ErrorCode::kLimitExceeded, "A query of the system catalog may return at most {} rows.",
                    FormatCount(kMaxRows));
  }
  return MakeResult(visit.context(), std::move(outcome));
}

QueryDescription ScratchDatabase::Describe(const Query& query) const {
  const Visit visit(*parts_->database, query);
  const auto prepared = visit.context().Prepare(visit.Admit());
  if (prepared->HasError()) {
    visit.Check(prepared->GetErrorObject());
  }
  QueryDescription description;
  const auto is_open = [](const dd::LogicalType& type) {
    return type.id() == dd::LogicalTypeId::UNKNOWN || type.id() == dd::LogicalTypeId::INVALID;
  };
  if (std::ranges::none_of(prepared->GetTypes(), is_open)) {
    description.columns = ColumnsOf(prepared->GetNames(), prepared->GetTypes());
  }
  const auto types = prepared->GetExpectedParameterTypes();
  for (size_t number = 1; number <= prepared->named_param_map.size(); ++number) {
    const auto found = types.find(std::to_string(number));
    description.parameter_types.push_back(found == types.end() || is_open(found->second) ? ""
                                                                                         : found->second.ToString());
  }
  return description;
}

}  // namespace kyanite::sql
