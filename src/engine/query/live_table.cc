#include "engine/query/live_table.h"

#include <algorithm>

#include "base/activity.h"
#include "base/names.h"
#include "engine/home.h"

namespace kyanite::engine {
namespace {

using Clock = std::chrono::steady_clock;

/// Listing many files, or remote ones, would cost more than the query.
bool IsCostlyToList(const model::TableDefinition& table, const source::Listing& listing) {
  constexpr size_t kMaxFilesListedEachTime = 100;
  return listing.seen.files.size() > kMaxFilesListedEachTime || table.connection ||
         std::ranges::any_of(table.paths, IsRemote, &model::Located::text);
}

/// An unfinished file turns into an error by its age alone, and a fault may pass with no change of the files.
bool MayHaveLapsed(const TableState& state) {
  constexpr std::chrono::seconds kPause(30);
  return (state.error || !state.contents.unfinished.empty()) && Clock::now() - state.described_at > kPause;
}

}  // namespace

void LiveTable::Pin(const storage::DataFolder& data) {
  pins_ = stored_->copy ? data.Pin(stored_->copy->Folders()) : storage::DataFolder::Pins();
}

TableQuestion LiveTable::Question() {
  if (!use_) {
    std::vector<const catalog::ProjectModel*> models(models_.size());
    std::ranges::transform(models_, models.begin(), [](const auto& model) { return model.get(); });
    use_.emplace(stored_->definition, std::move(models));
  }
  return {*stored_, *use_, time_zone_, Refreshing::kGlance, state_ ? state_->table : nullptr};
}

std::shared_ptr<const source::Listing> LiveTable::Listing(Home& home, bool looks) {
  if (stored_->copy && watch_) {
    return watch_->Latest();  // It changes only with the catalog.
  }
  source::Watcher* watcher = stored_->copy ? nullptr : home.watcher(stored_->connection.has_value());
  if (!watch_) {
    auto source = source::OpenSource(*stored_, {home.data().root(), Question().use.archived_paths});
    watch_ =
        watcher != nullptr ? watcher->Follow(std::move(source)) : std::make_shared<source::Watch>(std::move(source));
  }
  if (std::shared_ptr<const source::Listing> latest = watch_->Latest();
      latest && !looks &&
      (watcher != nullptr ||
       (IsCostlyToList(stored_->definition, *latest) && Clock::now() - looked_at_ < std::chrono::seconds(1)))) {
    return latest;
  }
  looked_at_ = Clock::now();
  return watch_->Look();
}

TableStatePointer LiveTable::ViewNow(Home& home, bool looks) {
  std::vector<TableStatePointer> states;
  std::vector<const TableAnswer*> inputs;
  for (const std::shared_ptr<LiveTable>& input : inputs_) {
    inputs.push_back(states.emplace_back(input->Now(home, looks)).get());
  }
  if (!state_ || states != input_states_) {
    state_ = std::make_shared<TableState>(
        DescribeView(Question(), inputs, [&home]() -> const sql::Database& { return home.database(); }),
        std::make_shared<source::Listing>(), Clock::now());
    input_states_ = std::move(states);
  }
  return state_;
}

TableStatePointer LiveTable::Now(Home& home, bool looks) {
  const auto lock = LockInTime(mutex_);
  if (stored_->definition.sql) {
    return ViewNow(home, looks);
  }
  const std::shared_ptr<const source::Listing> listing = Listing(home, looks);
  if (state_ && state_->listing == listing && !MayHaveLapsed(*state_)) {
    return state_;
  }
  TableAnswer answer{.table = stored_->table, .error = listing->error};
  if (!listing->error) {
    answer = DescribeTable(
        Question(), watch_->source(), listing->seen, [&home]() -> const sql::Database& { return home.database(); },
        home.pool());
  } else if (listing->error->code() == ErrorCode::kBusy) {  // Its catalog does not answer, and the cube goes on.
    const std::shared_ptr<const model::Table> last = state_ ? state_->table : stored_->table;
    answer = {.contents = {last->files}, .table = last, .as_of = last->listed_at};
  }
  return state_ = std::make_shared<TableState>(std::move(answer), listing, Clock::now());
}

}  // namespace kyanite::engine
