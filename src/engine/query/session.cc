#include "sql/session.h"

#include <algorithm>
#include <chrono>
#include <future>

#include "base/text.h"
#include "engine/commands.h"
#include "engine/query/live_project.h"
#include "sql/access/visible_columns.h"

namespace kyanite::engine {
namespace {

using Clock = std::chrono::steady_clock;

double MillisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

bool MayComeFromFiles(const UserError& error) {
  using enum ErrorCode;
  const ErrorCode code = error.code();
  return code == kBadSource || code == kConflict || code == kNotFound || code == kStorage ||
         (code == kInvalidQuery && !error.sql_state().starts_with("42"));
}

class ProjectSession : public RestrictedSession {
 public:
  ProjectSession(const Home& home, const std::string& time_zone)
      : home_(home, home.project()),
        project_(home_),
        sql_(home_.database(), project_, time_zone.empty() ? project_.time_zone() : time_zone, home_.pool(),
             home_.scan_memory(), home_.options().fast_paths) {}

  void Confine(const catalog::Access& access) {
    access_ = access;
    sql_.Confine(access, !SameName(sql_.TimeZone(), project_.time_zone()));
  }

  void SetDialect(dialect::Dialect dialect) override { sql_.SetDialect(dialect); }
  void SetSurroundings(const dialect::Surroundings* surroundings) override { sql_.SetSurroundings(surroundings); }
  void SetRowLimit(std::optional<uint64_t> rows) override { sql_.SetRowLimit(rows); }
  void SetAdmission(sql::Admission admit) override { sql_.SetAdmission(std::move(admit)); }
  void Interrupt() override { sql_.Interrupt(); }
  bool IsOutdated() override {
    project_.Refresh();
    return project_.Outline() != outline_;
  }
  std::string TimeZone() override { return sql_.TimeZone(); }

  sql::QueryResult Execute(const std::string& sql, sql::RoutePolicy policy) override {
    constexpr int kMostAttempts = 4;
    for (int attempt = 1;; ++attempt) {
      try {
        sql::QueryResult result = sql_.Execute(sql, policy);
        if (result.stats.repeatable) {
          result.stats.is_current = project_.Witness();
        }
        return result;
      } catch (const UserError& error) {
        // A file may have gone or changed since the last look at its table.
        if (attempt == kMostAttempts || !MayComeFromFiles(error) || !project_.LookAgain()) {
          throw;
        }
      }
    }
  }

  sql::QueryStats Explain(const std::string& sql) override { return sql_.Explain(sql); }

  sql::QueryStats ExplainUnredacted(const std::string& sql) { return sql_.ExplainUnredacted(sql); }

  sql::QueryDescription Describe(const std::string& sql) override { return sql_.Describe(sql); }

  std::vector<sql::VisibleTable> Tables() override {
    project_.Refresh();
    std::vector<sql::VisibleTable> tables;
    for (const std::string& name : project_.TableNames()) {
      const catalog::Grant* grant = access_.Find(name) == nullptr ? nullptr : access_.Find(*project_.FindTable(name));
      if (grant == nullptr) {
        continue;
      }
      const size_t dot = name.find('.');
      sql::VisibleTable table{dot == std::string::npos ? "" : name.substr(0, dot), name.substr(dot + 1)};
      for (const model::TableColumn* column : sql::VisibleColumns(*project_.FindTable(name), grant)) {
        table.columns.push_back({column->name, column->type.name, CellKindOf(column->type.kind)});
      }
      if (!table.columns.empty()) {
        tables.push_back(std::move(table));
      }
    }
    return tables;
  }

 private:
  static sql::CellKind CellKindOf(TypeKind kind) {
    return kind == TypeKind::kBoolean ? sql::CellKind::kBoolean
           : kind <= TypeKind::kFloat ? sql::CellKind::kNumber
                                      : sql::CellKind::kText;
  }

  Home home_;
  LiveProject project_;
  std::shared_ptr<const void> outline_ = project_.Outline();
  sql::SqlSession sql_;
  catalog::Access access_;
};

/// The command line's.
class RecordingSession final : public ProjectSession {
 public:
  explicit RecordingSession(Home& home) : ProjectSession(home, ""), home_(home) {}

  void SetDialect(dialect::Dialect dialect) override {
    dialect_ = dialect;
    ProjectSession::SetDialect(dialect);
  }

  sql::QueryResult Execute(const std::string& sql, sql::RoutePolicy policy) override {
    const Clock::time_point start = Clock::now();
    const sql::EndListener record_end = [&home = home_, record = NewRecord("cli", dialect_, sql)](
                                            uint64_t rows, const sql::QueryStats& stats,
                                            const UserError* error) mutable {
      NoteEnd(rows, stats, error, record);
      RecordQuery(home, std::move(record));
    };
    try {
      sql::QueryResult result = ProjectSession::Execute(sql, policy);
      if (!result.columns.empty()) {
        sql::WhenEnded(result, record_end);
      }
      return result;
    } catch (const UserError& error) {
      record_end(0, {.elapsed_ms = MillisecondsSince(start)}, &error);
      throw;
    }
  }

 private:
  Home& home_;
  dialect::Dialect dialect_ = dialect::Dialect::kDuckDb;
};

}  // namespace

catalog::QueryRecord NewRecord(std::string_view channel, dialect::Dialect dialect, const std::string& sql) {
  return {.channel = std::string(channel),
          .dialect = std::string(dialect::kDialectWords.at(Position(dialect))),
          .sql = sql,
          .route = "error"};
}

void NoteEnd(uint64_t rows, const sql::QueryStats& stats, const UserError* error, catalog::QueryRecord& record) {
  record.elapsed_ms = stats.elapsed_ms;
  if (error != nullptr) {
    record.reason = error->what();
    return;
  }
  record.cached = stats.cached;
  record.route = sql::kServedByWords.at(Position(stats.served_by));
  record.reason = stats.reason.value_or("");
  std::ranges::transform(stats.indexes, std::back_inserter(record.indexes), &sql::IndexUse::name);
  record.rows = rows;
  record.files_scanned = stats.files_scanned;
  record.rows_scanned = stats.rows_scanned;
  record.bytes_scanned = stats.bytes_scanned;
}

void RecordQuery(Home& home, catalog::QueryRecord record) {
  record.at = model::NowText();
  record.project = home.project();
  home.history().Add(std::move(record));
}

std::unique_ptr<Session> OpenSession(Home& home) {
  // DuckDB starts while the project loads. Should it fail, it does so again for the session.
  const std::future<void> starting = std::async(std::launch::async, [&home] { std::ignore = home.database(); });
  auto session = std::make_unique<RecordingSession>(home);
  starting.wait();
  return session;
}

std::unique_ptr<RestrictedSession> OpenRestrictedSession(const Home& home, const catalog::Access& access,
                                                         const std::string& time_zone) {
  auto session = std::make_unique<ProjectSession>(home, time_zone);
  session->Confine(access);
  return session;
}

sql::QueryStats ExplainUnder(const Home& home, const catalog::Access& access, dialect::Dialect dialect,
                             const std::string& sql) {
  ProjectSession session(home, "");
  session.Confine(access);
  session.SetDialect(dialect);
  return session.ExplainUnredacted(sql);
}

}  // namespace kyanite::engine
