#include "server/server.h"

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/machine.h"
#include "base/pause.h"
#include "base/private_folder.h"
#include "base/text.h"
#include "base/warning.h"
#include "server/http/listener.h"
#include "server/http/web_routes.h"
#include "server/jobs/auto_advisor.h"
#include "server/jobs/topic_service.h"
#include "server/kylin/kylin_api.h"
#include "server/log.h"
#include "server/postgres/listener.h"
#include "server/rest/rest_api.h"
#include "server/services.h"

namespace kyanite::server {
namespace {

// Percentages of the memory limit.
constexpr uint64_t kJobsBesideQueries = 40;  // A job spills past this.
constexpr uint64_t kResultCache = 5;

constexpr std::chrono::seconds kTimeToStop(45);
constexpr uint64_t kLeastMemory = 250'000'000;
constexpr uint64_t kMaxResultCacheBytes = 512 << 20;

HttpApi SingleRoute(const HttpRoute& route) {
  return {route.pattern, {route}, PlainRefusal};
}

/// Passwords and answers would cross the network as plain text.
void RefuseOpenHost(const ServerOptions& options) {
  if (options.has_tls()) {
    return;
  }
  asio::io_context io;
  std::error_code ignored;  // Listening then fails, with the cause.
  for (const auto& found :
       asio::ip::tcp::resolver(io).resolve(options.host, "0", asio::ip::tcp::resolver::passive, ignored)) {
    if (!found.endpoint().address().is_loopback()) {
      throw UserError(ErrorCode::kBadRequest,
                      "Other machines could reach {}, and read its passwords on the way. Give --tls-cert and "
                      "--tls-key, or --behind-tls-proxy if a proxy ends TLS.",
                      options.host);
    }
  }
}

/// Returns the line to announce. A service's output goes to a log, which many may read.
std::string DeliverPassword(const std::string& password, const std::filesystem::path& home, bool shows_it) {
  if (shows_it) {
    return fmt::format("Added the user admin, with the password {} (shown only this once)", password);
  }
  CreatePrivateFolder(home);
  const std::filesystem::path file = home / "admin-password";
  WritePrivateFile(file, password + "\n");
  return fmt::format("Added the user admin. Its password is in {}; delete that file once you have it.", file.string());
}

std::vector<HttpApi> AllApis(const Services& services, Metrics& metrics) {
  std::vector<HttpApi> apis = {
      SingleRoute({"GET", "/health", Audience::kAnyone,
                   [](const HttpRequest&) { return HttpResponse{.body = R"({"status":"ok"})"}; }}),
      SingleRoute({"GET", "/metrics", Audience::kAdmin,
                   [&metrics](const HttpRequest&) {
                     return HttpResponse{.content_type = "text/plain; version=0.0.4", .body = metrics.Text()};
                   },
                   services.options.metrics_token}),
  };
  if (services.options.role != NodeRole::kJob) {
    apis.insert(apis.begin(), {RestApi(services), KylinApi(services)});
    apis.push_back(WebApi());
  }
  return apis;
}

}  // namespace

void Serve(const engine::EngineOptions& engine_options, const ServerOptions& options, const std::atomic<bool>& stop,
           const std::function<void(const std::string&)>& announce) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  RefuseOpenHost(options);
  const size_t threads = engine_options.threads.value_or(AvailableCores());
  const uint64_t memory = engine_options.memory_limit.value_or(DefaultMemoryLimit());
  if (memory < kLeastMemory) {
    throw UserError(ErrorCode::kLimitExceeded, "A memory limit of {} is too low for a server; the least is {}.",
                    FormatBytes(memory), FormatBytes(kLeastMemory));
  }
  std::jthread deadline;  // Declared first, so that it outlives all that has to stop.
  SetWarningHandler(Log);
  engine::Engine engine(
      {.home = engine_options.home,
       .threads = threads,
       .memory_limit = memory,
       .watch_interval = std::chrono::milliseconds(static_cast<int64_t>(options.freshness_seconds * 1000)),
       .cluster = engine_options.cluster,
       .fast_paths = engine_options.fast_paths});
  engine.PinOldGrants();
  Metrics metrics;
  Accounts accounts(engine, options.query_timeout_seconds);
  QueryService queries(engine, options, threads, std::min(memory / 100 * kResultCache, kMaxResultCacheBytes), metrics);
  JobQueue jobs({.home = engine_options.home,
                 .threads = threads,
                 .memory_limit = options.role == NodeRole::kJob ? memory : memory / 100 * kJobsBesideQueries,
                 .cluster = engine_options.cluster},
                options.role);
  metrics.AddGauge("kyanite_jobs_queued", "That wait or run.", [&jobs] { return jobs.size(); });
  std::optional<AutoAdvisor> advisor;
  if (options.auto_recommend_bytes != 0 && options.role != NodeRole::kQuery) {
    advisor.emplace(engine, jobs, options.auto_recommend_bytes, options.auto_recommend_seconds);
  }
  std::optional<TopicService> topics;
  if (options.role != NodeRole::kQuery) {
    topics.emplace(engine, jobs);
  }
  const Services services{options, engine, accounts, queries, jobs, engine_options.home};

  const HttpListener http(options, HttpRouter(accounts, AllApis(services, metrics)), metrics);
  std::optional<const PostgresListener> postgres;
  if (options.role != NodeRole::kJob) {
    postgres.emplace(services);
  }

  accounts.AddFirstAdmin([&](const std::string& password) {
    announce(DeliverPassword(password, engine_options.home, options.shows_password));
  });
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

}  // namespace kyanite::server
