#include "sql/access/guard.h"

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/common/opener_file_system.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/parser/statement/explain_statement.hpp>
#include <duckdb/planner/planner.hpp>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "sql/access/allowed_functions.h"
#include "sql/access/row_filters.h"
#include "sql/duckdb/extensions.h"
#include "sql/duckdb/sql_states.h"

namespace kyanite::sql {
namespace {

constexpr const char* kKey = "kyanite_guard";

/// They compute rows, or list what the catalog shows. Any other table function is refused.
constexpr auto kTableFunctions = std::to_array<std::string_view>(
    {"range", "generate_series", "unnest", "repeat", "json_each",

     "pg_timezone_names", "pragma_table_info", "pragma_show", "duckdb_columns", "duckdb_constraints",
     "duckdb_databases", "duckdb_functions", "duckdb_indexes", "duckdb_keywords", "duckdb_schemas", "duckdb_sequences",
     "duckdb_tables", "duckdb_types", "duckdb_views"});

/// They read the clock, and not all their overloads say so.
constexpr auto kClockFunctions =
    std::to_array<std::string_view>({"age", "current_date", "current_localtime", "current_localtimestamp", "today"});

bool IsAmong(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool TakesSample(const dd::LogicalOperator& node) {
  return node.type == dd::LogicalOperatorType::LOGICAL_SAMPLE ||
         std::ranges::any_of(node.children, [](const OperatorPointer& child) { return TakesSample(*child); });
}

class GatedFileSystem final : public dd::OpenerFileSystem {
 public:
  GatedFileSystem(dd::ClientContext& context, const Guard& guard) : context_(context), guard_(guard) {}

  [[nodiscard]] dd::FileSystem& GetFileSystem() const override {
    if (!guard_.files_are_open()) {
      throw dd::PermissionException("SQL from the network cannot name files.");
    }
    return *dd::DBConfig::GetConfig(context_).file_system;
  }
  [[nodiscard]] dd::optional_ptr<dd::FileOpener> GetOpener() const override {
    return dd::ClientData::Get(context_).file_opener.get();
  }

 private:
  dd::ClientContext& context_;
  const Guard& guard_;
};

}  // namespace

bool EndangersServer(const dd::CatalogEntry& entry) {
  const bool is_function =
      entry.type == dd::CatalogType::SCALAR_FUNCTION_ENTRY || entry.type == dd::CatalogType::AGGREGATE_FUNCTION_ENTRY;
  return is_function ? !IsAllowedFunction(entry.name)
                     : entry.type == dd::CatalogType::TYPE_ENTRY && SameName(entry.name, "variant");
}

bool ChangesOverTime(dd::CatalogEntry& entry) {
  const auto changes = [](const dd::ScalarFunction& function) {
    return function.stability != dd::FunctionStability::CONSISTENT;
  };
  return entry.type == dd::CatalogType::SCALAR_FUNCTION_ENTRY &&
         (IsAmong(kClockFunctions, entry.name) ||
          std::ranges::any_of(entry.Cast<dd::ScalarFunctionCatalogEntry>().functions.functions, changes));
}

Guard& Guard::Install(dd::ClientContext& context, catalog::Access access, bool is_in_other_zone) {
  const auto guard = dd::make_shared_ptr<Guard>(context, std::move(access), is_in_other_zone);
  context.registered_state->Insert(kKey, guard);
  context.config.use_replacement_scans = false;
  dd::ClientData::Get(context).client_file_system = dd::make_uniq<GatedFileSystem>(context, *guard);
  return *guard;
}

Guard* Guard::Of(dd::ClientContext& context) {
  return context.registered_state->Get<Guard>(kKey).get();
}

void Guard::Begin() {
  files_are_open_ = false;
  filters_rows_ = false;
  is_repeatable_ = true;
  lookups_ = 0;
  refusal_.reset();
}

void Guard::Admit(const dd::vector<dd::unique_ptr<dd::SQLStatement>>& statements) {
  if (statements.size() != 1) {
    throw UserError(ErrorCode::kInvalidQuery, "Send one statement at a time, not {}.", statements.size());
  }
  const dd::SQLStatement* statement = statements.front().get();
  if (statement->type == dd::StatementType::EXPLAIN_STATEMENT) {
    if (!access_.is_full()) {
      throw UserError(ErrorCode::kForbidden, "EXPLAIN needs the right to read the whole project.");
    }
    is_repeatable_ = false;
    statement = statement->Cast<dd::ExplainStatement>().stmt.get();
  }
  if (statement->type != dd::StatementType::SELECT_STATEMENT) {
    throw UserError(
        ErrorCode::kForbidden, "SQL from the network is read-only: only a query can be run.{}",
        statement->type == dd::StatementType::MULTI_STATEMENT ? " A PIVOT must list its values with IN." : "");
  }
}

void Guard::Inspect(dd::CatalogEntry& entry) {
  is_repeatable_ = is_repeatable_ && !ChangesOverTime(entry);
  if (trusts_) {
    return;
  }
  constexpr size_t kMaxLookups = 100'000;  // Nested macros double at each level.
  if (EndangersServer(entry) ||
      (entry.type == dd::CatalogType::TABLE_FUNCTION_ENTRY && !IsAmong(kTableFunctions, entry.name))) {
    refusal_ = UserError(ErrorCode::kForbidden, "SQL from the network cannot use the {}.",
                         entry.type == dd::CatalogType::TYPE_ENTRY ? "type VARIANT" : "function " + entry.name);
  } else if (++lookups_ > kMaxLookups) {
    refusal_ = UserError(ErrorCode::kLimitExceeded, "The query expands to more than 100,000 calls.");
  } else if (context_.interrupted) {
    refusal_ = UserError(ErrorCode::kStopped, "Interrupted.");
  }
  if (refusal_) {
    throw dd::PermissionException("Refused");
  }
}

void Guard::CreatePlan(dd::Planner& planner, dd::unique_ptr<dd::SQLStatement> statement,
                       const std::function<void(dd::CatalogEntry&)>& observe) {
  Guard* guard = Of(planner.context);
  // The binder catches some exceptions to try another reading, so a refusal is kept until it has finished.
  const auto check = [guard] {
    if (guard != nullptr && guard->refusal_) {
      throw UserError(*guard->refusal_);
    }
  };
  planner.binder->SetCatalogLookupCallback([guard, observe](dd::CatalogEntry& entry) {
    if (guard != nullptr) {
      guard->Inspect(entry);
    }
    if (observe) {
      observe(entry);
    }
  });
  try {
    planner.CreatePlan(std::move(statement));
  } catch (const dd::Exception&) {
    check();
    throw;
  }
  check();
}

void Guard::ApplyRights(dd::Binder& binder, OperatorPointer& plan) {
  const Trust trust(this);
  binder.SetCatalogLookupCallback([this](dd::CatalogEntry& entry) { Inspect(entry); });
  is_repeatable_ = is_repeatable_ && !TakesSample(*plan);
  filters_rows_ = FilterRows(binder, plan, access_, is_in_other_zone_);
  files_are_open_ = true;
}

void Guard::Redact(QueryStats& stats) const {
  stats.repeatable = is_repeatable_;
  if (access_.is_full()) {
    return;
  }
  for (IndexUse& index : stats.indexes) {
    index = {.name = index.name};
  }
  stats.notes.clear();
  stats.addition.reset();
  stats.rows_scanned = stats.bytes_scanned = stats.files_scanned = stats.files_total = 0;
  if (stats.reason) {
    stats.reason = "the cube does not hold all that this query needs";
  }
  if (stats.stale_warning) {
    stats.stale_warning = "The answer may be out of date.";
  }
}

UserError Guard::Redacted(const UserError& error, ServedBy served_by) const {
  if (access_.is_full() || !files_are_open_ || error.code() == ErrorCode::kForbidden ||
      error.code() == ErrorCode::kBusy) {
    return error;
  }
  if (error.code() == ErrorCode::kNoRoute) {
    return {error.code(), "The cube cannot answer this query."};
  }
  // Only a fault of the query's own expressions is shown, and only if the value that it quotes may be seen. A reader
  // of files that cannot convert a value quotes the whole line.
  if (error.code() == ErrorCode::kInvalidQuery && !filters_rows_ &&
      (error.sql_state() == kOutOfRangeState ||
       (error.sql_state() == kBadValueState && served_by == ServedBy::kCube))) {
    return error;
  }
  return UserError(error.code(),
                   "The query failed while it ran. The details are held back, as your rights are limited.")
      .WithSqlState(error.sql_state());
}

}  // namespace kyanite::sql
