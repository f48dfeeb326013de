#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "advisor/recommended_part.h"
#include "build/star_sql.h"
#include "catalog/backlog.h"
#include "catalog/project.h"
#include "engine/reports.h"
#include "sql/database.h"

// Questions about a project's models that several commands ask.

namespace kyanite {

/// Each throws UserError, with the nearest name, if there is none.
[[nodiscard]] const ProjectModel& FindModel(const Project& project, const std::string& name);
[[nodiscard]] const ProjectTable& FindTable(const Project& project, const Located& name);

/// The keys, in the project, of the tables that a model uses; each once.
[[nodiscard]] std::vector<std::string> TableKeys(const ModelDefinition& model);

[[nodiscard]] Model Resolve(const Project& project, const ProjectModel& model, SqlAnalyzer& analyzer);
/// Borrows the project and the analyzer.
[[nodiscard]] Resolver ResolverOf(const Project& project, const std::string& time_zone, SqlAnalyzer& analyzer);

/// Removes all but one model and its tables.
void KeepOnlyModel(Project& project, const std::string& name);

/// Whether frozen segments hold rows of the table.
[[nodiscard]] bool HasArchive(const Project& project, const TableDefinition& table);
/// Those of its paths that may name no file: with an archive, the ones that fed no segment that is not frozen.
[[nodiscard]] std::vector<std::string> ArchivedPaths(const Project& project, const TableDefinition& table);

/// Describes the table again, unless its files are as they were. Only with `afresh` are the old ones opened too.
/// `coming` are models that are about to join the project, or to replace those of their names.
void RefreshTable(const Project& project, ProjectTable& table, const Database& database, bool afresh = false,
                  std::span<const ModelDefinition> coming = {});

/// The model against the files that its tables have now. A table whose files cannot be listed has none.
[[nodiscard]] Backlog CurrentBacklog(const Project& project, const ProjectModel& model, const Star& star);

/// A model's segments, built or missing, and why it needs a build.
[[nodiscard]] ModelStatus Assess(const ProjectModel& stored, const Model& model, const Backlog& backlog);

/// Null unless they were taken from the project's tables as those were last described.
[[nodiscard]] const ModelStatistics* CurrentStatistics(const Project& project, const ProjectModel& stored,
                                                       const Model& model);

/// Borrows from both.
[[nodiscard]] StarSource SourceOf(const Project& project, const Star& star);

/// The model's indexes that the segment lacks, or has in another layout.
[[nodiscard]] std::vector<const Index*> MissingIndexes(const Segment& segment, const Model& model);

/// Throws UserError if source files of the segments are gone. `action` would lose their rows.
void RefuseDataLoss(std::span<const SegmentPointer> segments, const std::string& model, std::string_view action);

}  // namespace kyanite
