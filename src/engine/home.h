#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "base/thread_pool.h"
#include "catalog/catalog.h"
#include "catalog/leases.h"
#include "engine/engine.h"
#include "scan/scan_plan.h"
#include "source/watcher.h"
#include "sql/database.h"
#include "storage/block_cache.h"
#include "storage/data_folder.h"
#include "storage/ownership.h"

namespace kyanite::engine {

class SharedProject;

/// The parts that an engine's commands share, and at what share of the memory limit each spills. Threads may share it.
class Home {
 public:
  static constexpr const char* kCatalogFile = "catalog.sqlite";

  explicit Home(EngineOptions options);
  /// Shares the parts of `other`.
  Home(const Home& other, const std::string& project);

  [[nodiscard]] const EngineOptions& options() const { return options_; }
  [[nodiscard]] std::string project() const { return options_.project.value_or("default"); }

  [[nodiscard]] catalog::Catalog& catalog() const;
  [[nodiscard]] catalog::Leases& leases() const;
  [[nodiscard]] const storage::DataFolder& data() const;
  [[nodiscard]] storage::StoragePair storage() const;
  /// Returns how many files it deleted: none unless the catalog owns the storage. What fails is left for the next time.
  /// With `model`, it looks for newly unused files only among that model's.
  uint64_t CollectGarbage(const std::optional<std::string>& model = std::nullopt);
  /// Removes those of a project's schedules whose model is gone.
  void DropOrphanedSchedules(const std::string& project);

  [[nodiscard]] ThreadPool& pool();
  [[nodiscard]] storage::BlockCache& cache();
  [[nodiscard]] catalog::QueryHistory& history();
  /// Null without a `watch_interval`. Catalogs have their own, so that one that hangs holds up no look at files.
  [[nodiscard]] source::Watcher* watcher(bool of_catalogs = false);
  /// What the sessions of this project have in common.
  [[nodiscard]] std::shared_ptr<SharedProject> shared_project();
  void AdvanceProjects();

  [[nodiscard]] DataVersion Version();
  [[nodiscard]] std::shared_ptr<const catalog::Administration> CurrentAdministration();

  /// For definitions and queries. Opened at first use.
  [[nodiscard]] const sql::Database& database();
  [[nodiscard]] scan::ScanMemory& scan_memory() const;

  /// A build has a DuckDB of its own, with what `build_memory` leaves of the limit. Mostly it only streams.
  [[nodiscard]] std::unique_ptr<sql::Database> OpenBuildDatabase(uint64_t build_memory) const;
  [[nodiscard]] uint64_t build_memory() const;

 private:
  struct Parts;

  /// With as many threads as `memory` has room for.
  [[nodiscard]] std::unique_ptr<sql::Database> OpenDatabase(uint64_t memory) const;

  EngineOptions options_;
  std::shared_ptr<Parts> parts_;
};

}  // namespace kyanite::engine
