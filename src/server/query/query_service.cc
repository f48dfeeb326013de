#include "server/query/query_service.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "base/ids.h"
#include "base/text.h"
#include "dialect/surroundings.h"
#include "dialect/tokens.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/query/result_cache.h"
#include "server/query/row_limit.h"
#include "server/query/running_query.h"

namespace kyanite::server {
namespace {

using Clock = Scheduler::Clock;

constexpr std::array<std::string_view, 3> kChannelWords = {"rest", "kylin", "postgres"};

}  // namespace

void CheckSqlSize(std::string_view sql) {
  constexpr size_t kMaxSetOperations = 1000;
  if (sql.size() > kMaxSqlBytes) {
    throw UserError(ErrorCode::kLimitExceeded, "The SQL has {} bytes, and the limit is {}.", FormatCount(sql.size()),
                    FormatCount(kMaxSqlBytes));
  }
  if (sql.size() <= kMaxSqlNesting) {
    return;
  }
  size_t set_operations = 0;
  size_t depth = 0;
  for (dialect::Token token = dialect::NextToken(sql, 0); token.kind != dialect::TokenKind::kEnd;
       token = dialect::NextToken(sql, token.end())) {
    depth += token.Is("(") || token.Is("[") || token.Is("{") ? 1 : 0;
    depth -= depth != 0 && (token.Is(")") || token.Is("]") || token.Is("}")) ? 1 : 0;
    set_operations += token.Is("union") || token.Is("intersect") || token.Is("except") ? 1 : 0;
    if (set_operations > kMaxSetOperations) {
      throw UserError(ErrorCode::kLimitExceeded, "The SQL has more than {} of UNION, INTERSECT and EXCEPT.",
                      FormatCount(kMaxSetOperations));
    }
    if (depth > kMaxSqlNesting) {
      throw UserError(ErrorCode::kLimitExceeded, "The SQL nests brackets more than {} deep, at byte {}.",
                      kMaxSqlNesting, token.start + 1);
    }
  }
}

struct QueryService::Parts {
  std::shared_ptr<const std::vector<std::string>> ProjectNames(engine::DataVersion version) {
    if (const std::scoped_lock lock(mutex); projects && version.catalog == projects_version) {
      return projects;
    }
    auto names = std::make_shared<std::vector<std::string>>(engine.ProjectNames());
    if (!std::ranges::binary_search(*names, "default")) {
      names->insert(std::ranges::lower_bound(*names, "default"), "default");
    }
    const std::scoped_lock lock(mutex);
    projects_version = version.catalog;
    return projects = std::move(names);
  }

  Principal PrincipalOf(const catalog::User& user, const std::string& project, const std::string& time_zone,
                        engine::DataVersion version) {
    Principal principal{project, user.AccessTo(project), time_zone};
    if (principal.access.grants.empty() || !std::ranges::binary_search(*ProjectNames(version), Lower(project))) {
      throw UserError(ErrorCode::kNotFound, "There is no project '{}', or it is not granted to you.", project);
    }
    return principal;
  }

  [[nodiscard]] std::shared_ptr<RunningQuery> Start(const catalog::User& user, const QueryRequest& request) {
    const double limit = options.query_timeout_seconds;
    return std::make_shared<RunningQuery>(
        scheduler, sessions, user.name, request.timeout_seconds > 0 ? std::min(request.timeout_seconds, limit) : limit,
        request.is_abandoned);
  }

  /// For what reads no rows.
  template <typename Result>
  Result Ask(const catalog::User& user, const QueryRequest& request,
             const std::function<Result(engine::RestrictedSession&)>& ask) {
    CheckSqlSize(request.sql);
    const std::shared_ptr<RunningQuery> query = Start(user, request);
    Result result;
    query->Run([&] {
      const engine::DataVersion version = engine.Version();
      query->UseSession(PrincipalOf(user, request.project, request.time_zone, version), version,
                        [&](engine::RestrictedSession& session) {
                          session.SetDialect(request.dialect);
                          session.SetSurroundings(request.surroundings);
                          result = ask(session);
                        });
    });
    return result;
  }

  sql::QueryResult Execute(const QueryRequest& request, const Principal& principal, engine::DataVersion version,
                           RunningQuery& query) const {
    const bool truncates = request.row_limit != 0 && (options.max_rows == 0 || request.row_limit <= options.max_rows);
    const uint64_t limit = std::min<uint64_t>(truncates ? request.row_limit : options.max_rows, INT64_MAX / 4);
    sql::QueryResult result;
    query.UseSession(principal, version, [&](engine::RestrictedSession& session) {
      session.SetDialect(request.dialect);
      session.SetSurroundings(request.surroundings);
      session.SetRowLimit(limit == 0 ? std::nullopt : std::optional(limit + 1));
      result = session.Execute(request.sql, request.route);
    });
    query.Adopt(result);
    if (limit != 0 && (result.rest || result.row_count > limit)) {
      LimitRows(result, limit, truncates ? ExcessRows::kLeftOut : ExcessRows::kRefused);
    }
    return result;
  }

  sql::QueryResult Answer(const QueryRequest& request, const Principal& principal, engine::DataVersion version,
                          RunningQuery& query) {
    CheckSqlSize(request.sql);
    if (!options.result_cache) {
      return Execute(request, principal, version, query);
    }
    std::string key = fmt::format("{} {} {} {} {} {}", principal.Key(), Position(request.dialect),
                                  request.surroundings != nullptr ? request.surroundings->Key() : "",
                                  Position(request.route), request.row_limit, request.sql);
    if (std::optional<sql::QueryResult> known = cache.Find(key, version)) {
      known->stats.rows_scanned = known->stats.bytes_scanned = known->stats.files_scanned = 0;
      known->stats.cached = true;
      return *std::move(known);
    }
    sql::QueryResult result = Execute(request, principal, version, query);
    if (result.stats.repeatable) {
      cache.Collect(std::move(key), version, result);
    }
    return result;
  }

  /// Puts the query into the history, the metrics and perhaps the log.
  [[nodiscard]] sql::EndListener Recorder(const QueryRequest& request) {
    catalog::QueryRecord record =
        engine::NewRecord(kChannelWords.at(Position(request.channel)), request.dialect, request.sql);
    record.user = request.user->name;
    record.user_id = request.user->id;
    return [this, record = std::move(record), project = request.project](uint64_t rows, const sql::QueryStats& stats,
                                                                         const UserError* error) mutable {
      constexpr size_t kMaxLoggedBytes = 2000;
      engine::NoteEnd(rows, stats, error, record);
      metrics.CountQuery(record);
      if (record.elapsed_ms >= options.slow_query_seconds * 1000) {
        Log(fmt::format("slow query: {:.0f} ms, route {}, user {}, project {}: {}", record.elapsed_ms, record.route,
                        record.user, project, record.sql.substr(0, kMaxLoggedBytes)));
      }
      engine.In(project)->Record(std::move(record));
    };
  }

  engine::Engine& engine;
  const ServerOptions& options;
  Metrics& metrics;
  ResultCache cache;
  SessionPool sessions;
  Scheduler scheduler;
  std::mutex mutex;
  uint64_t projects_version = 0;
  std::shared_ptr<const std::vector<std::string>> projects;
};

QueryService::QueryService(engine::Engine& engine, const ServerOptions& options, size_t threads, uint64_t cache_bytes,
                           Metrics& metrics)
    : parts_(new Parts{engine, options, metrics, ResultCache(cache_bytes), SessionPool(engine),
                       Scheduler(threads, options.max_queued)}) {
  metrics.AddGauge("kyanite_queries_running", "Now.", [this] { return parts_->scheduler.running(); });
  metrics.AddGauge("kyanite_queries_waiting", "For their turn.", [this] { return parts_->scheduler.waiting(); });
  metrics.AddGauge("kyanite_result_cache_bytes", "Held.", [this] { return parts_->cache.bytes(); });
}

QueryService::~QueryService() = default;

sql::QueryResult QueryService::Run(const QueryRequest& request) {
  const Clock::time_point start = Clock::now();
  const auto elapsed_ms = [start] { return std::chrono::duration<double, std::milli>(Clock::now() - start).count(); };
  const std::shared_ptr<RunningQuery> query = parts_->Start(*request.user, request);
  engine::DataVersion version;
  const Principal principal = query->Run([&] {
    version = parts_->engine.Version();
    return parts_->PrincipalOf(*request.user, request.project, request.time_zone, version);
  });
  sql::QueryResult result;
  try {
    result = query->Run([&] { return parts_->Answer(request, principal, version, *query); });
  } catch (const UserError& error) {
    parts_->Recorder(request)(0, {.elapsed_ms = elapsed_ms()}, &error);
    throw;
  }
  result.stats.elapsed_ms = elapsed_ms();
  sql::WhenEnded(result, parts_->Recorder(request));
  return result;
}

sql::QueryStats QueryService::Explain(const QueryRequest& request) {
  return parts_->Ask<sql::QueryStats>(*request.user, request,
                                      [&](engine::RestrictedSession& session) { return session.Explain(request.sql); });
}

sql::QueryDescription QueryService::Describe(const QueryRequest& request) {
  return parts_->Ask<sql::QueryDescription>(
      *request.user, request, [&](engine::RestrictedSession& session) { return session.Describe(request.sql); });
}

std::vector<std::string> QueryService::Projects(const catalog::User& user) {
  std::vector<std::string> projects = *RunActivity([this] { return parts_->ProjectNames(parts_->engine.Version()); },
                                                   parts_->options.query_timeout_seconds);
  std::erase_if(projects, [&user](const std::string& project) { return user.AccessTo(project).grants.empty(); });
  return projects;
}

void QueryService::CheckProject(const catalog::User& user, const std::string& project) {
  RunActivity([&] { parts_->PrincipalOf(user, project, "", parts_->engine.Version()); },
              parts_->options.query_timeout_seconds);
}

std::vector<sql::VisibleTable> QueryService::Tables(const catalog::User& user, const std::string& project) {
  return parts_->Ask<std::vector<sql::VisibleTable>>(user, {.project = project}, &engine::RestrictedSession::Tables);
}

std::string QueryService::TimeZone(const catalog::User& user, const std::string& project,
                                   const std::string& time_zone) {
  return parts_->Ask<std::string>(user, {.project = project, .time_zone = time_zone},
                                  &engine::RestrictedSession::TimeZone);
}

void QueryService::Stop() {
  parts_->scheduler.Stop();
}

}  // namespace kyanite::server
