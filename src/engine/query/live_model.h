#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/query/live_table.h"
#include "sql/project_view.h"

namespace kyanite::engine {

/// A built model against its tables at one moment, for the queries that see the same of its lookups. Threads may share
/// it.
class Assessment {
 public:
  /// `tables` are by their numbers in the star, and `is_seen` is by join.
  Assessment(Home& home, const sql::ServedModel& model, std::vector<TableStatePointer> tables,
             const std::vector<bool>& is_seen);

  [[nodiscard]] const scan::ModelFreshness& freshness() const { return freshness_; }

  /// As in sql::ProjectView. Sessions that need the same rows at once wait for one of them to cube those.
  [[nodiscard]] scan::ReaderPointer FindCubed(const sql::PendingRows& rows);
  [[nodiscard]] scan::ReaderPointer CubePending(Home& home, const sql::PendingRows& rows,
                                                const std::function<void()>& check);

 private:
  std::vector<TableStatePointer> tables_;
  scan::ModelFreshness freshness_;
  std::mutex cubing_;
  std::mutex mutex_;
  std::deque<std::pair<std::string, scan::ReaderPointer>> cubed_;  // The last few, by their files and periods.
};

/// A model as all the sessions of a process see it. Threads may share it.
class LiveModel : public sql::ServedModel {
 public:
  using ServedModel::ServedModel;

  /// Made once for these tables and joins.
  [[nodiscard]] std::shared_ptr<Assessment> Assess(Home& home, std::vector<TableStatePointer> tables,
                                                   std::span<const route::JoinUse> joins) const;

 private:
  mutable std::mutex mutex_;
  mutable std::vector<TableStatePointer> tables_;  // That the assessments are of.
  mutable std::vector<bool> has_changed_;          // By join: whether some segment has another version of its lookup.
  mutable std::map<std::vector<bool>, std::shared_ptr<Assessment>> assessments_;
};

}  // namespace kyanite::engine
