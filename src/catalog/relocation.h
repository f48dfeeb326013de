#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "catalog/project.h"

// A project is a definition file, the source files that it names by relative paths, and a home. When they are moved or
// copied together, those paths follow. A home that goes elsewhere alone, as a backup does, keeps the absolute ones.

namespace kyanite::catalog {

/// For a table that `file` in `folder` has just defined. `before` is the table that it replaces, if any.
[[nodiscard]] std::optional<Anchor> AnchorOf(const model::TableDefinition& table, const std::filesystem::path& folder,
                                             const std::string& file, const std::filesystem::path& home,
                                             const ProjectTable* before);

/// Gives the table the paths that it has from this home.
void FollowHome(ProjectTable& table, const std::filesystem::path& home);

/// The pieces that the table was described from, at their present places. None if the project has never moved.
[[nodiscard]] std::vector<Piece> FollowedPieces(const ProjectTable& table);

/// The same for the pieces that a model was built from, and so also for those that are archived. Returns whether any
/// has moved.
bool FollowTables(ProjectModel& model, const Snapshot& project);

}  // namespace kyanite::catalog
