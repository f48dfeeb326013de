#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "advisor/recommended_part.h"
#include "catalog/project.h"
#include "cubing/read/star_sql.h"
#include "engine/reports.h"
#include "source/backlog.h"
#include "sql/database.h"

// Questions about a project's models that several commands ask.

namespace kyanite::engine {

/// Each throws UserError, with the nearest name, if there is none.
[[nodiscard]] const catalog::ProjectModel& FindModel(const catalog::Project& project, const std::string& name);
[[nodiscard]] const catalog::ProjectTable& FindTable(const catalog::Project& project, const model::Located& name);

[[nodiscard]] model::Model Resolve(const catalog::Project& project, const catalog::ProjectModel& model,
                                   model::SqlAnalyzer& analyzer);
/// Borrows the project and the analyzer.
[[nodiscard]] advisor::Resolver ResolverOf(const catalog::Project& project, const std::string& time_zone,
                                           model::SqlAnalyzer& analyzer);

/// Removes all but one model and its tables.
void KeepOnlyModel(catalog::Project& project, const std::string& name);

/// Null unless they were taken from the project's tables as those were last described.
[[nodiscard]] const catalog::ModelStatistics* CurrentStatistics(const catalog::Project& project,
                                                                const catalog::ProjectModel& stored,
                                                                const model::Model& model);

/// Borrows from both.
[[nodiscard]] cubing::StarSource SourceOf(const catalog::Project& project, const model::Star& star);

/// Which of a model's indexes its segments lack. It borrows the model.
class IndexGaps {
 public:
  explicit IndexGaps(const model::Model& model);

  /// Those that the segment lacks, or has in another layout.
  [[nodiscard]] const std::vector<const model::Index*>& Missing(const catalog::Segment& segment);
  /// Whether each of those can be derived from an index that the segment has.
  [[nodiscard]] bool AreCovered(const catalog::Segment& segment);

 private:
  const model::Model& model_;
  std::vector<std::string> layouts_;  // By index.
  std::map<catalog::PackPointer, std::vector<const model::Index*>> missing_;
};

/// Forgets the former selves of models that used the table, whose rows no longer mean the same.
void DropFormerModels(catalog::Project& project, const std::string& table);

}  // namespace kyanite::engine
