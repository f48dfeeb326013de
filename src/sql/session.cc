#include "sql/session.h"

#include <duckdb/main/database_manager.hpp>
#include <duckdb/main/query_profiler.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/operator/logical_explain.hpp>
#include <duckdb/planner/planner.hpp>
#include <duckdb/transaction/meta_transaction.hpp>

#include <chrono>
#include <utility>

#include "base/activity.h"
#include "base/ids.h"
#include "base/memory.h"
#include "base/text.h"
#include "dialect/parameters.h"
#include "dialect/surroundings.h"
#include "sql/bind/plan_cache.h"
#include "sql/bind/scan_substitute.h"
#include "sql/bind/table_catalog.h"
#include "sql/bind/view_spelling.h"
#include "sql/dialects/translation.h"
#include "sql/execute/execution.h"
#include "sql/planning.h"

namespace kyanite::sql {
namespace {

using Clock = std::chrono::steady_clock;
using StatementPointer = dd::unique_ptr<dd::SQLStatement>;

/// A result of up to this size is complete when Execute returns, so its errors come before any of its rows.
constexpr uint64_t kFirstBytes = 1 << 20;

double MillisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

struct BoundQuery {
  dd::shared_ptr<dd::Binder> binder;
  OperatorPointer plan;
  std::vector<ResultColumn> columns;
};

/// Lets the thread's activity interrupt a connection, also while DuckDB runs no query on it.
class InterruptLink {
 public:
  explicit InterruptLink(dd::ClientContext& context) : flag_(context.interrupted) {
    if (activity_ != nullptr) {
      activity_->Link(flag_);
    }
  }
  InterruptLink(const InterruptLink&) = delete;
  InterruptLink& operator=(const InterruptLink&) = delete;
  ~InterruptLink() {
    if (activity_ != nullptr) {
      activity_->Unlink(flag_);
    }
  }

 private:
  Activity* activity_ = Activity::Current();
  std::atomic<bool>& flag_;
};

}  // namespace

struct SqlSession::Parts {
  class Rest;

  std::unique_ptr<dd::Connection> connection;
  ProjectView& view;
  Planning& planning;
  dd::ClientContext& context = *connection->context;
  dialect::Dialect dialect = dialect::Dialect::kDuckDb;
  const dialect::Surroundings* surroundings = nullptr;
  Guard* guard = nullptr;
  PlanCache plans{view};
  ViewSpelling views{view};
  bool may_respell_views = true;  // A view's SELECT means here what it does in the project.
  // Of the current text.
  std::optional<Translation> translation;
  std::shared_ptr<Execution> execution;
  bool reuses_plan = false;

  /// Forgets the last text.
  void Begin(const std::string& sql, RoutePolicy policy, bool runs) {
    execution.reset();
    context.interrupted = false;
    reuses_plan = false;
    view.Refresh();
    planning.Begin(policy, runs);
    if (guard != nullptr) {
      guard->Begin();
    }
    translation.emplace(sql, dialect, view, surroundings);
  }

  /// Does a step of the current text. A fault ends the text, and is put in the user's terms.
  template <typename Step>
  auto Attempt(const Step& step) {
    const auto shown = [this](const UserError& error) {
      return guard != nullptr ? guard->Redacted(error, planning.Stats().served_by) : error;
    };
    try {
      try {
        const InterruptLink link(context);
        return step();
      } catch (...) {
        execution.reset();
        throw;
      }
    } catch (const dd::Exception& exception) {
      throw shown(translation->ErrorOf(dd::ErrorData(exception)));
    } catch (const UserError& error) {
      throw shown(error);
    }
  }

  [[nodiscard]] dd::vector<StatementPointer> Parse() const {
    constexpr size_t kMaxRestrictedDepth = 300;  // Planning takes time by the cube of it.
    dd::ParserOptions options = context.GetParserOptions();
    options.max_expression_depth = guard != nullptr ? kMaxRestrictedDepth : options.max_expression_depth;
    dd::Parser parser(options);
    parser.ParseQuery(translation->text());
    if (guard != nullptr) {
      guard->Admit(parser.statements);
    }
    return std::move(parser.statements);
  }

  /// Takes it to DuckDB's dialect. Returns whether it has named or spelled out a view.
  bool Rewrite(dd::SQLStatement& statement) {
    translation->Rewrite(context, statement);
    return may_respell_views && !view.Views().empty() && statement.type == dd::StatementType::SELECT_STATEMENT &&
           views.Respell(statement.Cast<dd::SelectStatement>());
  }

  /// Binds the text's one query without running it, and lets `use` have its planner.
  void Examine(const std::function<void(dd::Planner&)>& use) {
    auto statements = Parse();
    if (guard == nullptr &&
        (statements.size() != 1 || statements.front()->type != dd::StatementType::SELECT_STATEMENT)) {
      throw UserError(ErrorCode::kInvalidQuery, "Only one SELECT can be explained or described.");
    }
    const AbortableScope binding;
    Rewrite(*statements.front());
    context.RunFunctionInTransaction([&] {
      dd::Planner planner(context);
      Guard::CreatePlan(planner, std::move(statements.front()));
      use(planner);
    });
  }

  static void RefuseParameters(bool has_any) {
    if (has_any) {
      throw UserError(ErrorCode::kInvalidQuery, "The query has parameters, and no values for them.");
    }
  }

  [[nodiscard]] std::vector<ResultColumn> Labelled(std::vector<ResultColumn> columns) const {
    translation->Label(columns);
    return columns;
  }

  /// Of the current text, with all else that its meaning depends on. Nothing if its plan is not to be kept.
  [[nodiscard]] std::optional<dialect::QueryShape> Shape() const {
    auto shape = planning.environment().fast_paths.plan_cache ? PlanCache::ShapeOf(translation->text()) : std::nullopt;
    if (shape) {
      shape->text += fmt::format("{}{}{}", '\0', Position(dialect), surroundings != nullptr ? surroundings->Key() : "");
    }
    return shape;
  }

  /// With the `shape` of its text, its plan is kept for the next query of that shape.
  [[nodiscard]] BoundQuery Bind(StatementPointer statement, std::optional<dialect::QueryShape> shape) {
    RefuseParameters(!statement->named_param_map.empty());
    const AbortableScope binding;
    const bool has_view = Rewrite(*statement);  // Its literals are then not those of the text.
    std::optional<PlanCache::Entry> entry;
    if (shape && !has_view && !translation->reads_surroundings() && PlanCache::Takes(*statement)) {
      entry.emplace(*std::move(shape), *statement);
    }
    dd::Planner planner(context);
    context.RunFunctionInTransaction([&] {
      Guard::CreatePlan(planner, std::move(statement), [&entry](dd::CatalogEntry& used) {
        if (entry) {
          entry->Observe(used);
        }
      });
    });
    for (const auto& [name, change] : planner.properties.modified_databases) {  // As by nextval.
      context.ActiveTransaction().ModifyDatabase(*dd::DatabaseManager::Get(context).GetDatabase(context, name),
                                                 change.modifications);
    }
    std::vector<ResultColumn> columns = Labelled(ColumnsOf(planner.names, planner.types));
    if (entry) {
      entry->Keep(planner, columns);
      plans.Add(*std::move(entry));
    }
    return {planner.binder, std::move(planner.plan), std::move(columns)};
  }

  [[nodiscard]] std::optional<BoundQuery> BindFromCache(const dialect::QueryShape& shape) {
    std::optional<PlanCache::Bound> known = plans.Find(shape);
    if (!known) {
      return std::nullopt;
    }
    BoundQuery query{dd::Binder::CreateBinder(context), std::move(known->plan), std::move(known->columns)};
    for (dd::idx_t taken = 0; taken < known->table_indexes; ++taken) {
      query.binder->GenerateTableIndex();
    }
    reuses_plan = true;
    return query;
  }

  void BeginExecution(bool is_query) {
    execution.reset();
    execution = std::make_shared<Execution>(context, planning.environment(), is_query);
    planning.set_prepared(is_query);
  }

  /// DuckDB would quote a respelled text in an error, and forget the position.
  [[nodiscard]] std::string QuotedText() const { return translation->is_respelled() ? "" : translation->text(); }

  [[nodiscard]] QueryResult RunQuery(BoundQuery query) {
    planning.Prepare(*query.binder, query.plan);
    if (query.plan->type == dd::LogicalOperatorType::LOGICAL_EXPLAIN &&
        query.plan->Cast<dd::LogicalExplain>().explain_type == dd::ExplainType::EXPLAIN_ANALYZE) {
      dd::QueryProfiler::Get(context).StartExplainAnalyze();
    }
    execution->Start(std::move(query.plan), QuotedText());
    return ResultOf(std::move(query.columns));
  }

  /// For a statement that is no query, such as SET or COPY.
  [[nodiscard]] QueryResult RunInDuckDb(StatementPointer statement) {
    translation->Rewrite(context, *statement);
    KYANITE_CHECK(guard == nullptr);  // DuckDB's own binder is not watched.
    plans.Clear();
    may_respell_views = false;
    if (translation->is_respelled()) {
      statement->query.clear();
    }
    return ResultOf(Labelled(execution->Start(std::move(statement))));
  }

  [[nodiscard]] QueryResult ResultOf(std::vector<ResultColumn> columns);

  [[nodiscard]] QueryResult Run() {
    std::optional<dialect::QueryShape> shape = Shape();
    if (shape) {
      BeginExecution(true);
      if (std::optional<BoundQuery> known = BindFromCache(*shape)) {
        return RunQuery(*std::move(known));
      }
    }
    auto statements = Parse();
    const auto is_query = [this](const StatementPointer& one) {
      return one->type == dd::StatementType::SELECT_STATEMENT || guard != nullptr;  // It admits an EXPLAIN of one too.
    };
    if (statements.size() == 1 && is_query(statements.front())) {
      if (!execution) {
        BeginExecution(true);
      }
      return RunQuery(Bind(std::move(statements.front()), std::move(shape)));
    }
    execution.reset();
    planning.router().KeepToCube();
    context.PreprocessStatements(statements);  // One may become several, as PIVOT does.
    QueryResult last_with_columns;
    for (StatementPointer& statement : statements) {
      const bool is_last = &statement == &statements.back();
      BeginExecution(is_query(statement));
      QueryResult result =
          is_query(statement) ? RunQuery(Bind(std::move(statement), std::nullopt)) : RunInDuckDb(std::move(statement));
      if (!is_last) {
        result.Buffer();
      }
      if (!result.columns.empty()) {
        last_with_columns = std::move(result);
      }
    }
    return last_with_columns;
  }

  [[nodiscard]] QueryStats Stats() const {
    QueryStats stats = planning.Stats();
    stats.reused_plan = reuses_plan;
    stats.as_of = view.AsOf();
    stats.repeatable = stats.repeatable && !translation->reads_surroundings();
    return stats;
  }
};

/// The rows that the session's execution has yet to give.
class SqlSession::Parts::Rest final : public BatchSource {
 public:
  Rest(Parts& session, std::vector<ResultColumn> columns)
      : session_(session), execution_(session.execution), columns_(std::move(columns)) {}

  ~Rest() override {
    if (!execution_.expired()) {
      session_.execution.reset();
    }
  }

  BatchPointer Next(QueryStats& stats) override {
    if (execution_.expired()) {
      throw UserError(ErrorCode::kStopped, "The query has ended before its last row.");
    }
    const Clock::time_point start = Clock::now();
    BatchPointer batch = session_.Attempt([this] {
      const std::unique_ptr<dd::DataChunk> chunk = session_.execution->Next();
      if (!chunk) {
        session_.planning.Finish();
      }
      return chunk ? BatchOf(session_.context, columns_, *chunk) : nullptr;
    });
    const double elapsed_ms = stats.elapsed_ms + MillisecondsSince(start);
    if (!batch) {
      stats = session_.Stats();
    }
    stats.elapsed_ms = elapsed_ms;
    return batch;
  }

 private:
  Parts& session_;  // It lives as long as the execution.
  std::weak_ptr<Execution> execution_;
  std::vector<ResultColumn> columns_;
};

QueryResult SqlSession::Parts::ResultOf(std::vector<ResultColumn> columns) {
  if (columns.empty()) {
    execution.reset();
    return {};
  }
  auto rest = std::make_shared<Rest>(*this, columns);
  return {.columns = std::move(columns), .rest = std::move(rest)};
}

SqlSession::SqlSession(const Database& database, ProjectView& view, const std::string& time_zone, ThreadPool& pool,
                       scan::ScanMemory& scan_memory, FastPaths fast_paths) {
  std::unique_ptr<dd::Connection> connection = database.ConnectUser(time_zone);
  ShowTables(*connection, view);
  Planning& planning = Planning::Install(*connection->context, database, view, pool, scan_memory, fast_paths);
  parts_ = std::make_unique<Parts>(std::move(connection), view, planning);
}

SqlSession::~SqlSession() = default;

void SqlSession::SetDialect(dialect::Dialect dialect) {
  parts_->dialect = dialect;
}

void SqlSession::SetSurroundings(const dialect::Surroundings* surroundings) {
  parts_->surroundings = surroundings;
}

void SqlSession::Confine(catalog::Access access, bool is_in_other_zone) {
  if (!access.login.empty()) {  // These come before DuckDB's own, which give "duckdb".
    for (const char* name : {"current_user", "session_user", "current_role", "user"}) {
      RunSql(*parts_->connection, fmt::format("CREATE TEMP MACRO {}() AS {}", QuoteName(name), QuoteText(access.login)),
             ErrorCode::kInvalidQuery);
    }
  }
  parts_->may_respell_views = access.is_full() && !is_in_other_zone;
  parts_->guard = &Guard::Install(parts_->context, std::move(access), is_in_other_zone);
}

void SqlSession::SetRowLimit(std::optional<uint64_t> rows) {
  parts_->planning.set_row_limit(rows);
}

void SqlSession::SetAdmission(Admission admit) {
  parts_->planning.set_admission(std::move(admit));
}

QueryResult SqlSession::Execute(const std::string& sql, RoutePolicy policy) {
  const Clock::time_point start = Clock::now();
  parts_->Begin(sql, policy, true);
  const auto run = [this] { return parts_->Attempt([this] { return parts_->Run(); }); };
  QueryResult result;
  try {
    result = run();
  } catch (const SourceIsQuicker& quicker) {
    parts_->Begin(sql, RoutePolicy::kSource, true);
    parts_->planning.router().Blame(quicker.reason);
    result = run();
  }
  const bool is_complete = !result.rest;
  result.Buffer(kFirstBytes);
  if (is_complete || result.rest) {  // Else its end has brought them.
    result.stats = parts_->Stats();
  }
  result.stats.elapsed_ms = MillisecondsSince(start);
  return result;
}

QueryStats SqlSession::Explain(const std::string& sql) {
  parts_->Begin(sql, RoutePolicy::kAuto, false);
  parts_->Attempt([this] {
    parts_->Examine([this](dd::Planner& planner) {
      Parts::RefuseParameters(planner.properties.parameter_count != 0);
      parts_->planning.Prepare(*planner.binder, planner.plan);
    });
  });
  return parts_->Stats();
}

QueryStats SqlSession::ExplainUnredacted(const std::string& sql) {
  std::ignore = Explain(sql);
  return parts_->planning.UnredactedStats();
}

QueryDescription SqlSession::Describe(const std::string& sql) {
  parts_->Begin(sql, RoutePolicy::kAuto, false);
  QueryDescription description;
  const auto describe = [&](dd::Planner& planner) {
    if (planner.plan && std::ranges::all_of(planner.types, &dd::LogicalType::IsValid)) {
      description.columns = ColumnsOf(planner.names, planner.types);
    }
    description.parameter_types.resize(dialect::CountParameters(sql, dialect::Placeholder::kNumbered));
    for (size_t number = 0; number < description.parameter_types.size(); ++number) {
      if (const auto found = planner.value_map.find(std::to_string(number + 1)); found != planner.value_map.end()) {
        description.parameter_types[number] = found->second->return_type.ToString();
      }
    }
  };
  parts_->Attempt([&] { parts_->Examine(describe); });
  parts_->translation->Label(description.columns);
  return description;
}

std::string SqlSession::TimeZone() const {
  dd::Value zone;
  parts_->context.TryGetCurrentSetting("TimeZone", zone);
  return zone.ToString();
}

std::vector<std::string> SqlSession::CheckRowFilter(const catalog::Grant& grant) {
  try {
    return ColumnsReadBy(*BindSql(parts_->context, GrantedRowsSql("true", grant)).plan);
  } catch (const dd::Exception& exception) {
    throw UserError(ErrorCode::kInvalidQuery, "The row filter does not fit table '{}': {}", grant.table,
                    SourceError(dd::ErrorData(exception), ErrorCode::kInvalidQuery).what());
  }
}

void SqlSession::Interrupt() {
  parts_->context.interrupted = true;
}

}  // namespace kyanite::sql
