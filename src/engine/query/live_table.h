#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/project_tables.h"
#include "source/watcher.h"
#include "storage/data_folder.h"

namespace kyanite::engine {

class Home;

/// A table as its source was at one moment.
struct TableState : TableAnswer {
  std::shared_ptr<const source::Listing> listing;
  std::chrono::steady_clock::time_point described_at;
};

using TableStatePointer = std::shared_ptr<const TableState>;

/// Follows a table's source for all the sessions of a process, for as long as the catalog has the same of the table and
/// of the models that use it. Threads may share it.
class LiveTable {
 public:
  using Models = std::vector<std::shared_ptr<const catalog::ProjectModel>>;

  using Inputs = std::vector<std::shared_ptr<LiveTable>>;

  /// `inputs` are those of a view.
  LiveTable(std::shared_ptr<const catalog::ProjectTable> stored, Models models, std::string time_zone, Inputs inputs)
      : stored_(std::move(stored)),
        models_(std::move(models)),
        time_zone_(std::move(time_zone)),
        inputs_(std::move(inputs)) {}

  /// Keeps the files of its copy for as long as it lives.
  void Pin(const storage::DataFolder& data);

  [[nodiscard]] const std::string& name() const { return stored_->table->name; }
  [[nodiscard]] bool IsOf(const LiveTable& other) const {
    return stored_ == other.stored_ && models_ == other.models_ && time_zone_ == other.time_zone_ &&
           inputs_ == other.inputs_;
  }

  /// The same object for as long as nothing changes. Unless it `looks` anew, it may be as old as a watcher's last look,
  /// or for a source that is costly to look at, a second.
  [[nodiscard]] TableStatePointer Now(Home& home, bool looks = false);

 private:
  [[nodiscard]] std::shared_ptr<const source::Listing> Listing(Home& home, bool looks);
  [[nodiscard]] TableStatePointer ViewNow(Home& home, bool looks);
  [[nodiscard]] TableQuestion Question();

  std::shared_ptr<const catalog::ProjectTable> stored_;
  Models models_;
  std::string time_zone_;
  Inputs inputs_;
  storage::DataFolder::Pins pins_;
  std::mutex mutex_;  // Held while the table is described, so that this is done once.
  std::optional<TableUse> use_;
  std::shared_ptr<source::Watch> watch_;
  std::chrono::steady_clock::time_point looked_at_;
  TableStatePointer state_;
  std::vector<TableStatePointer> input_states_;  // That `state_` is of.
};

}  // namespace kyanite::engine
