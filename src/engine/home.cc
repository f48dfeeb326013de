#include "engine/home.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "base/activity.h"
#include "base/machine.h"
#include "base/names.h"
#include "base/private_folder.h"
#include "base/text.h"
#include "base/warning.h"
#include "catalog/sql_store.h"
#include "engine/query/shared_project.h"
#include "source/watcher.h"
#include "storage/disk_cache.h"

namespace kyanite::engine {
namespace {

// The percentages of the memory limit at which each part spills or evicts. MemoryLimit holds their sum to the limit.
constexpr uint64_t kQueryDuckDb = 45;
constexpr uint64_t kBlockCache = 25;
constexpr uint64_t kScans = 20;
constexpr uint64_t kLeastBuildDuckDb = 15;
constexpr uint64_t kMostBuildDuckDb = 45;

/// What DuckDB needs to read a CSV file or a Parquet row group at all.
constexpr uint64_t kDuckDbPerThread = 64 << 20;

uint64_t LimitOf(const EngineOptions& options) {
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
  Parts(const EngineOptions& options, const ClusterOptions& cluster)
      : folder(options.home),
        memory_limit(LimitOf(options)),
        catalog(cluster.catalog.empty() ? catalog::OpenSqlite(options.home / kCatalogFile)
                                        : catalog::OpenPostgres(cluster.catalog, "kyanite"),
                cluster.catalog.empty() ? std::filesystem::absolute(options.home) : std::filesystem::path()),
        leases(cluster.catalog.empty() ? catalog::OpenFileLeases(options.home / "locks")
                                       : catalog::OpenPostgresLeases(cluster.catalog, cluster.lease)),
        data(cluster.storage.empty() ? options.home / "data" : std::filesystem::path(cluster.storage),
             options.home / "scratch", !cluster.catalog.empty() && !cluster.storage.empty()),
        pool(options.threads.value_or(AvailableCores())),
        cache(memory_limit / 100 * kBlockCache),
        history(cluster.catalog.empty() ? catalog::OpenSqlite(options.home / "queries.sqlite", false)
                                        : catalog::OpenPostgres(cluster.catalog, "kyanite_history")) {
    if (options.watch_interval) {
      watcher.emplace(*options.watch_interval);
      catalog_watcher.emplace(*options.watch_interval);
    }
    if (data.is_shared()) {
      CreatePrivateFolder(options.home);
      storage::UseDiskCache(options.home / "cache", cluster.cache_bytes);
    }
  }

  std::filesystem::path folder;
  uint64_t memory_limit;
  catalog::Catalog catalog;
  std::unique_ptr<catalog::Leases> leases;
  std::mutex administration_mutex;
  uint64_t administration_version = 0;
  std::shared_ptr<const catalog::Administration> administration = std::make_shared<catalog::Administration>();
  storage::DataFolder data;
  ThreadPool pool;
  storage::BlockCache cache;
  scan::ScanMemory scans{memory_limit / 100 * kScans, folder};
  catalog::QueryHistory history;
  std::optional<source::Watcher> watcher;
  std::optional<source::Watcher> catalog_watcher;
  std::mutex database_mutex;
  std::unique_ptr<sql::Database> database;
  std::mutex projects_mutex;
  std::map<std::string, std::shared_ptr<SharedProject>> projects;
};

Home::Home(EngineOptions options)
    : options_(std::move(options)), parts_(std::make_shared<Parts>(options_, options_.cluster)) {}

Home::Home(const Home& other, const std::string& project) : options_(other.options_), parts_(other.parts_) {
  options_.project = project;
}

catalog::Catalog& Home::catalog() const {
  return parts_->catalog;
}

catalog::Leases& Home::leases() const {
  return *parts_->leases;
}

storage::StoragePair Home::storage() const {
  return {catalog(), data().root(), options_.cluster.catalog.empty() && options_.cluster.storage.empty()};
}

uint64_t Home::CollectGarbage(const std::optional<std::string>& model) {
  try {
    AdvanceProjects();  // This process's last snapshots would pin what they replaced.
    if (storage::CheckOwnership(storage()) != storage::Ownership::kProven) {
      return 0;
    }
    storage::MarkStorage(storage(), false);  // A job may have died between publishing and marking.
    return data().CollectGarbage(catalog(), options_.cluster.grace, model);
  } catch (const UserError& error) {
    Warn(fmt::format("Unused files were not deleted this time. {}", error.what()));
    return 0;
  }
}

void Home::DropOrphanedSchedules(const std::string& project) {
  const std::shared_ptr<const catalog::Administration> current = CurrentAdministration();
  if (current->schedules.empty()) {
    return;
  }
  const catalog::Project stored = catalog().Load(project);
  const auto is_orphaned = [&](const catalog::Schedule& schedule) {
    return SameName(schedule.project, project) && !stored.models.contains(Lower(schedule.model));
  };
  if (std::ranges::any_of(current->schedules, is_orphaned)) {
    catalog().UpdateAdministration(
        [&](catalog::Administration& latest) { std::erase_if(latest.schedules, is_orphaned); });
  }
}

const storage::DataFolder& Home::data() const {
  return parts_->data;
}

ThreadPool& Home::pool() {
  return parts_->pool;
}

storage::BlockCache& Home::cache() {
  return parts_->cache;
}

catalog::QueryHistory& Home::history() {
  return parts_->history;
}

source::Watcher* Home::watcher(bool of_catalogs) {
  return !parts_->watcher ? nullptr : of_catalogs ? &*parts_->catalog_watcher : &*parts_->watcher;
}

std::shared_ptr<SharedProject> Home::shared_project() {
  const std::scoped_lock lock(parts_->projects_mutex);
  std::shared_ptr<SharedProject>& shared = parts_->projects[Lower(project())];
  return shared = shared ? shared : std::make_shared<SharedProject>();
}

void Home::AdvanceProjects() {
  std::unique_lock lock(parts_->projects_mutex);
  const auto projects = parts_->projects;
  lock.unlock();
  for (const auto& [name, shared] : projects) {
    Home own(*this, name);
    std::ignore = shared->Current(own);
  }
}

DataVersion Home::Version() {
  return {catalog().Version(), parts_->watcher ? parts_->watcher->changes() + parts_->catalog_watcher->changes() : 0};
}

std::shared_ptr<const catalog::Administration> Home::CurrentAdministration() {
  const uint64_t version = catalog().AdministrationVersion();
  if (const std::scoped_lock lock(parts_->administration_mutex); version == parts_->administration_version) {
    return parts_->administration;
  }
  const auto loaded = std::make_shared<catalog::Administration>(catalog().LoadAdministration());
  const std::scoped_lock lock(parts_->administration_mutex);
  parts_->administration_version = version;
  return parts_->administration = loaded;
}

std::unique_ptr<sql::Database> Home::OpenDatabase(uint64_t memory) const {
  return std::make_unique<sql::Database>(
      sql::DatabaseOptions{.threads = std::clamp<size_t>(memory / kDuckDbPerThread, 1, parts_->pool.threads()),
                           .memory_limit = std::max(memory, kDuckDbPerThread),
                           .spill_folder = options_.home / ("spill-" + UniqueSuffix())});
}

const sql::Database& Home::database() {
  const std::scoped_lock lock(parts_->database_mutex);
  if (!parts_->database) {
    parts_->database = OpenDatabase(parts_->memory_limit / 100 * kQueryDuckDb);
  }
  return *parts_->database;
}

std::unique_ptr<sql::Database> Home::OpenBuildDatabase(uint64_t build_memory) const {
  return OpenDatabase(parts_->memory_limit - build_memory);
}

scan::ScanMemory& Home::scan_memory() const {
  return parts_->scans;
}

uint64_t Home::build_memory() const {
  return parts_->memory_limit - std::clamp(kDuckDbPerThread * parts_->pool.threads(),
                                           parts_->memory_limit / 100 * kLeastBuildDuckDb,
                                           parts_->memory_limit / 100 * kMostBuildDuckDb);
}

}  // namespace kyanite::engine
