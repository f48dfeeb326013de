#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/home.h"
#include "engine/query/source_watcher.h"
#include "sql/project_view.h"

namespace kyanite::engine {

/// One session's view of a project, which follows the catalog and the source files from statement to statement.
class LiveProject final : public sql::ProjectView {
 public:
  explicit LiveProject(Home& home);

  void Refresh() override;

  [[nodiscard]] const std::string& time_zone() const { return time_zone_; }

  std::vector<std::string> TableNames() override;
  std::shared_ptr<const model::Table> FindTable(const std::string& name) override;
  const UserError* FindFault(const std::string& table) override;
  std::span<const sql::ServedModel> ModelsOfFact(const std::string& table) override;
  std::span<const sql::ServedModel* const> ModelsOfLookup(const std::string& table) override;
  const scan::ModelFreshness& FreshnessOf(const sql::ServedModel& model) override;
  scan::ReaderPointer FindCubed(const sql::PendingRows& rows) override;
  scan::ReaderPointer CubePending(const sql::PendingRows& rows, const std::function<void()>& check) override;

 private:
  struct WatchedTable {
    catalog::ProjectTable stored;
    std::vector<FileStamp> files;               // As last listed; empty if that failed.
    std::shared_ptr<const model::Table> table;  // Of `files`, unless there is an error.
    std::optional<UserError> error;
    bool keeps_types = false;
    std::vector<std::string> archived_paths;
    uint64_t changes = 0;  // How often `files` has changed.
    uint64_t statement = 0;
    std::chrono::steady_clock::time_point listed_at;
    std::shared_ptr<const SourceWatcher::Watch> watch;  // If the home has a watcher.
    std::shared_ptr<const Listing> listing;
  };

  /// What holds for a model until one of its tables' files change.
  struct Assessment {
    uint64_t changes;  // Of all those tables.
    scan::ModelFreshness freshness;
    std::deque<std::pair<std::string, scan::ReaderPointer>> pending_rows;  // The last few, by what was asked for.
  };

  void Load();
  /// Looks at the table's files, once for each statement.
  WatchedTable* Watch(const std::string& name);
  [[nodiscard]] std::shared_ptr<const model::Table> Describe(const WatchedTable& watched) const;
  [[nodiscard]] scan::ModelFreshness Assess(const sql::ServedModel& model);
  /// Null if the last one still stands.
  std::shared_ptr<const Listing> NewListing(WatchedTable& watched);

  Home& home_;
  catalog::Catalog& catalog_;
  std::optional<uint64_t> version_;
  uint64_t statement_ = 0;
  std::string time_zone_;
  std::map<std::string, WatchedTable> tables_;
  std::map<std::string, std::vector<sql::ServedModel>> models_;          // By fact table.
  std::map<std::string, std::vector<const sql::ServedModel*>> lookups_;  // By lookup.
  std::map<const sql::ServedModel*, Assessment> assessments_;
  storage::DataFolder::Pins pins_;  // Of the global dictionaries; readers pin the rest.
};

}  // namespace kyanite::engine
