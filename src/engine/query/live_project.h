#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/home.h"
#include "engine/query/shared_project.h"
#include "sql/project_view.h"

namespace kyanite::engine {

/// One session's view of a project. It holds still during a statement, and takes all else from what the sessions share.
class LiveProject final : public sql::ProjectView {
 public:
  explicit LiveProject(Home& home);

  void Refresh() override;
  [[nodiscard]] const std::string& time_zone() const { return snapshot_->outline->time_zone; }

  /// Looks at the sources of the statement's tables anew. Returns whether any is not as the statement saw it.
  [[nodiscard]] bool LookAgain();
  /// A test of whether all that the statement has read is still the same. It may outlive the session.
  [[nodiscard]] std::function<bool()> Witness();

  std::shared_ptr<const void> Outline() override { return snapshot_->outline; }
  std::vector<std::string> TableNames() override { return snapshot_->outline->table_names; }
  std::span<const sql::ViewOutline> Views() override { return snapshot_->outline->views; }
  std::optional<std::string> AsOf() override;
  std::shared_ptr<const model::Table> FindTable(const std::string& name) override;
  const UserError* FindFault(const std::string& table) override;
  std::span<const sql::ServedModel* const> ModelsOfFact(const std::string& table) override;
  std::span<const sql::ServedModel* const> ModelsOfLookup(const std::string& table) override;
  const scan::ModelFreshness& FreshnessOf(const sql::ServedModel& model,
                                          std::span<const route::JoinUse> joins) override;
  scan::ReaderPointer FindCubed(const sql::PendingRows& rows) override;
  scan::ReaderPointer CubePending(const sql::PendingRows& rows, const std::function<void()>& check) override;

 private:
  /// Null if there is no such table.
  const TableStatePointer* StateOf(const std::string& table);

  std::shared_ptr<Home> home_;
  std::shared_ptr<SharedProject> shared_;
  std::shared_ptr<const LiveSnapshot> snapshot_;
  // What the statement has asked for.
  std::map<std::string, TableStatePointer> tables_;
  std::map<const scan::ModelFreshness*, std::shared_ptr<Assessment>> assessments_;
};

}  // namespace kyanite::engine
