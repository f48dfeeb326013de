#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/table.h"
#include "route/footprint.h"
#include "scan/coverage.h"
#include "storage/segment_reader.h"

namespace kyanite::sql {

/// Threads may share it.
class ServedModel : public scan::OpenModel {
 public:
  /// With `was_edited` it is the model as it was before an edit, and answers only what the source would.
  ServedModel(OpenModel model, bool was_edited);

  [[nodiscard]] const std::string& name() const { return definition.name.text; }
  /// Of a model that has segments.
  [[nodiscard]] const model::CubeSchema& schema() const { return segments.back()->schema(); }
  [[nodiscard]] const route::Footprint& footprint() const;

  bool is_former;
  bool has_frozen;

 private:
  mutable std::once_flag measuring_;
  mutable route::Footprint footprint_;
};

/// The rows that a query needs and a model's segments lack, and the index that it needs of them.
struct PendingRows {
  const ServedModel& model;
  const scan::Coverage& cube;
  const route::CubeRequest& request;
};

struct ViewOutline {
  std::string name;
  std::string sql;
  bool is_modelled = false;  ///< It is a model's fact table or lookup.

  bool operator==(const ViewOutline&) const = default;
};

/// What a session sees of a project. The answers do not change during a statement. Table names ignore letter case.
class ProjectView {
 public:
  virtual ~ProjectView() = default;

  /// The same object for as long as the time zone is, and what the names of tables and of models' columns stand for.
  [[nodiscard]] virtual std::shared_ptr<const void> Outline() { return nullptr; }
  [[nodiscard]] virtual std::vector<std::string> TableNames() = 0;
  /// They are part of the outline.
  [[nodiscard]] virtual std::span<const ViewOutline> Views() { return {}; }
  /// As in QueryStats, for the tables that the statement has asked for.
  [[nodiscard]] virtual std::optional<std::string> AsOf() { return std::nullopt; }

  /// The table as its files are now, or as they last were if they cannot be read. Null if there is no such table.
  [[nodiscard]] virtual std::shared_ptr<const model::Table> FindTable(const std::string& name) = 0;
  /// Why the table's files cannot be read; null if they can.
  [[nodiscard]] virtual const UserError* FindFault(const std::string& table) = 0;

  [[nodiscard]] virtual std::span<const ServedModel* const> ModelsOfFact(const std::string& table) = 0;

  /// The built models that hold a snapshot of the table.
  [[nodiscard]] virtual std::span<const ServedModel* const> ModelsOfLookup(const std::string& table) = 0;

  /// Of a model that has segments, for a query with these of its joins. Without any, no lookup's change counts, unless
  /// the model's filter reads a lookup.
  [[nodiscard]] virtual const scan::ModelFreshness& FreshnessOf(const ServedModel& model,
                                                                std::span<const route::JoinUse> joins) = 0;

  /// What CubePending has given an earlier query; else null.
  [[nodiscard]] virtual scan::ReaderPointer FindCubed(const PendingRows& rows) = 0;
  /// Reads the rows from the source into a segment with one index, and calls `check` now and again. Throws UserError as
  /// a build does.
  [[nodiscard]] virtual scan::ReaderPointer CubePending(const PendingRows& rows,
                                                        const std::function<void()>& check) = 0;

  /// Call before each statement, to have the catalog and the files looked at anew.
  virtual void Refresh() {}
};

}  // namespace kyanite::sql
