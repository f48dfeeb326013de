#include "engine/home.h"

#include <algorithm>
#include <random>
#include <utility>

#include <mutex>
#include "base/machine.h"
#include "base/text.h"
#include "engine/source_watcher.h"

namespace kyanite {
namespace {

// Percentages of the memory limit.
constexpr uint64_t kQueryDuckDb = 45;
constexpr uint64_t kBlockCache = 25;
constexpr uint64_t kScan = 30;
constexpr uint64_t kLeastBuildDuckDb = 15;
constexpr uint64_t kMostBuildDuckDb = 45;

/// What DuckDB needs to read a CSV file or a Parquet row group at all.
constexpr uint64_t kDuckDbPerThread = 64 << 20;

uint64_t MemoryLimit(const EngineOptions& options) {
  constexpr uint64_t kLeast = 100'000'000;
  const uint64_t limit = options.memory_limit.value_or(DefaultMemoryLimit());
  if (limit < kLeast) {
    throw UserError(ErrorCode::kLimitExceeded, "A memory limit of {} is too low; the least is {}.", FormatBytes(limit),
                    FormatBytes(kLeast));
  }
  return limit;
}

}  // namespace

struct Home::Parts {
  explicit Parts(const EngineOptions& options)
      : memory_limit(MemoryLimit(options)),
        catalog(OpenSqliteCatalog(options.home / kCatalogFile)),
        data(options.home / "data"),
        pool(options.threads.value_or(AvailableCores())),
        cache(memory_limit / 100 * kBlockCache),
        history(options.home / "queries.sqlite") {
    if (options.watch_interval) {
      watcher.emplace(*options.watch_interval);
    }
  }

  uint64_t memory_limit;
  std::mutex catalog_mutex;
  std::unique_ptr<Catalog> catalog;
  uint64_t administration_version = 0;
  std::shared_ptr<const Administration> administration = std::make_shared<Administration>();
  DataFolder data;
  ThreadPool pool;
  BlockCache cache;
  QueryHistory history;
  std::optional<SourceWatcher> watcher;
  std::mutex database_mutex;
  std::unique_ptr<Database> database;
};

Home::Home(EngineOptions options) : options_(std::move(options)), parts_(std::make_shared<Parts>(options_)) {}

Home::Home(const Home& other, const std::string& project) : options_(other.options_), parts_(other.parts_) {
  options_.project = project;
}

std::unique_ptr<Catalog> Home::OpenCatalog() const {
  return parts_->catalog->Reopen();
}

const DataFolder& Home::data() const {
  return parts_->data;
}

ThreadPool& Home::pool() {
  return parts_->pool;
}

BlockCache& Home::cache() {
  return parts_->cache;
}

QueryHistory& Home::history() {
  return parts_->history;
}

SourceWatcher* Home::watcher() {
  return parts_->watcher ? &*parts_->watcher : nullptr;
}

DataVersion Home::Version() {
  const std::scoped_lock lock(parts_->catalog_mutex);
  return {parts_->catalog->Version(), parts_->watcher ? parts_->watcher->changes() : 0};
}

std::shared_ptr<const Administration> Home::CurrentAdministration() {
  const std::scoped_lock lock(parts_->catalog_mutex);
  if (const uint64_t version = parts_->catalog->AdministrationVersion(); version != parts_->administration_version) {
    parts_->administration = std::make_shared<Administration>(parts_->catalog->LoadAdministration());
    parts_->administration_version = version;
  }
  return parts_->administration;
}

std::unique_ptr<Database> Home::OpenDatabase(uint64_t memory) const {
  std::random_device random;
  return std::make_unique<Database>(
      DatabaseOptions{.threads = std::clamp<size_t>(memory / kDuckDbPerThread, 1, parts_->pool.threads()),
                      .memory_limit = std::max(memory, kDuckDbPerThread),
                      .spill_folder = options_.home / fmt::format("spill-{:08x}{:08x}", random(), random())});
}

const Database& Home::database() {
  const std::scoped_lock lock(parts_->database_mutex);
  if (!parts_->database) {
    parts_->database = OpenDatabase(parts_->memory_limit / 100 * kQueryDuckDb);
  }
  return *parts_->database;
}

std::unique_ptr<Database> Home::OpenBuildDatabase(uint64_t build_memory) const {
  return OpenDatabase(parts_->memory_limit - build_memory);
}

uint64_t Home::scan_memory() const {
  return parts_->memory_limit / 100 * kScan / options_.concurrent_queries;
}

uint64_t Home::build_memory() const {
  return parts_->memory_limit - std::clamp(kDuckDbPerThread * parts_->pool.threads(),
                                           parts_->memory_limit / 100 * kLeastBuildDuckDb,
                                           parts_->memory_limit / 100 * kMostBuildDuckDb);
}

}  // namespace kyanite
