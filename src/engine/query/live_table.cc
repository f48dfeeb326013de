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
  return listing.seen.size() > kMaxFilesListedEachTime ||
         std::ranges::any_of(table.paths, IsRemote, &model::Located::text);
}

/// An unfinished file turns into an error by its age alone, and a fault may pass with no change of the files.
bool MayHaveLapsed(const TableState& state) {
  constexpr std::chrono::seconds kPause(30);
  return (state.error || !state.contents.unfinished.empty()) && Clock::now() - state.described_at > kPause;
}

}  // namespace

std::shared_ptr<const source::Listing> LiveTable::Listing(Home& home, bool looks) {
  source::Watcher* watcher = home.watcher();
  if (!watch_) {
    std::vector<const catalog::ProjectModel*> models(models_.size());
    std::ranges::transform(models_, models.begin(), [](const auto& model) { return model.get(); });
    auto source =
        source::OpenSource(stored_->definition, use_.emplace(stored_->definition, std::move(models)).archived_paths);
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

TableStatePointer LiveTable::Now(Home& home, bool looks) {
  const auto lock = LockInTime(mutex_);
  const std::shared_ptr<const source::Listing> listing = Listing(home, looks);
  if (state_ && state_->listing == listing && !MayHaveLapsed(*state_)) {
    return state_;
  }
  TableAnswer answer{.table = stored_->table, .error = listing->error};
  if (!listing->error) {
    answer = DescribeTable(
        {*stored_, *use_, time_zone_, Refreshing::kGlance, state_ ? state_->table : nullptr}, watch_->source(),
        listing->seen, [&home]() -> const sql::Database& { return home.database(); }, home.pool());
  }
  return state_ = std::make_shared<TableState>(std::move(answer), listing, Clock::now());
}

}  // namespace kyanite::engine
