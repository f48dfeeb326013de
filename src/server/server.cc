#include "server/server.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/machine.h"
#include "base/pause.h"
#include "base/text.h"
#include "server/auto_advisor.h"
#include "server/dispatcher.h"
#include "server/http_listener.h"
#include "server/kylin/kylin_api.h"
#include "server/log.h"
#include "server/postgres/listener.h"
#include "server/rest/rest_api.h"
#include "server/services.h"
#include "server/web_routes.h"

namespace kyanite {
namespace {

// Percentages of the memory limit.
constexpr uint64_t kQueries = 55;
constexpr uint64_t kJobs = 40;
constexpr uint64_t kResultCache = 5;

constexpr std::chrono::seconds kTimeToStop(45);
constexpr uint64_t kLeastMemory = 250'000'000;
constexpr uint64_t kMaxResultCacheBytes = 512 << 20;

HttpApi SingleRoute(const std::string& path, Audience audience,
                    std::function<HttpResponse(const HttpRequest&)> handle) {
  return {path, {{"GET", path, audience, std::move(handle)}}, PlainRefusal};
}

std::vector<HttpApi> AllApis(const Services& services, Metrics& metrics) {
  std::vector<HttpApi> apis = {
      SingleRoute("/health", Audience::kAnyone,
                  [](const HttpRequest&) { return HttpResponse{.body = R"({"status":"ok"})"}; }),
      SingleRoute("/metrics", Audience::kUser,
                  [&metrics](const HttpRequest&) {
                    return HttpResponse{.content_type = "text/plain; version=0.0.4", .body = metrics.Text()};
                  }),
  };
  if (services.options.role != NodeRole::kJob) {
    apis.insert(apis.begin(), {RestApi(services), KylinApi(services)});
    apis.push_back(WebApi());
  }
  return apis;
}

}  // namespace

void Serve(const EngineOptions& engine_options, const ServerOptions& options, const std::atomic<bool>& stop,
           const std::function<void(const std::string&)>& announce) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const size_t threads = engine_options.threads.value_or(AvailableCores());
  const uint64_t memory = engine_options.memory_limit.value_or(DefaultMemoryLimit());
  if (memory < kLeastMemory) {
    throw UserError(ErrorCode::kLimitExceeded, "A memory limit of {} is too low for a server; the least is {}.",
                    FormatBytes(memory), FormatBytes(kLeastMemory));
  }
  std::jthread deadline;  // Declared first, so that it outlives all that has to stop.
  const uint64_t for_queries = options.role == NodeRole::kQuery ? kQueries + kJobs : kQueries;
  const uint64_t for_jobs = options.role == NodeRole::kJob ? kQueries + kJobs : kJobs;
  Engine engine({.home = engine_options.home,
                 .threads = threads,
                 .memory_limit = memory / 100 * for_queries,
                 .concurrent_queries = 2 * Dispatcher::HeavySlots(threads),
                 .watch_interval = std::chrono::milliseconds(static_cast<int64_t>(options.freshness_seconds * 1000)),
                 .cluster = engine_options.cluster});
  Metrics metrics;
  Accounts accounts(engine);
  QueryService queries(engine, options, threads, std::min(memory / 100 * kResultCache, kMaxResultCacheBytes), metrics);
  JobQueue jobs({.home = engine_options.home,
                 .threads = threads,
                 .memory_limit = memory / 100 * for_jobs,
                 .cluster = engine_options.cluster},
                options.role);
  metrics.AddGauge("kyanite_jobs_queued", "That wait or run.", [&jobs] { return jobs.size(); });
  std::optional<AutoAdvisor> advisor;
  if (options.auto_recommend_bytes != 0 && options.role != NodeRole::kQuery) {
    advisor.emplace(engine, jobs, options.auto_recommend_bytes, options.auto_recommend_seconds);
  }
  const Services services{options, engine, accounts, queries, jobs};

  const HttpListener http(options, HttpRouter(accounts, AllApis(services, metrics)), metrics);
  std::optional<const PostgresListener> postgres;
  if (options.role != NodeRole::kJob) {
    postgres.emplace(services);
  }

  if (const std::optional<std::string> password = accounts.AddFirstAdmin()) {
    announce(fmt::format("Added the user admin, with the password {} (shown only this once)", *password));
  }
  const std::string host = options.host.find(':') == std::string::npos ? options.host : "[" + options.host + "]";
  announce(fmt::format("HTTP on {}://{}:{}", options.tls_certificate.empty() ? "http" : "https", host, http.port()));
  if (postgres) {
    announce(fmt::format("PostgreSQL on {}:{}", host, postgres->port()));
  }
  announce("Ready");

  while (!stop) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  Log("stopping");
  deadline = std::jthread([](const std::stop_token& done) {
    if (PauseUnlessStopped(done, kTimeToStop)) {
      Log("something does not stop, so the server exits without it");
      std::_Exit(1);
    }
  });
  postgres.reset();  // First, or a client would hear that its query was cancelled, and not why.
  queries.Stop();
}

}  // namespace kyanite
