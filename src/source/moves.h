#pragma once

#include <functional>
#include <span>
#include <string>

#include "catalog/project.h"

namespace kyanite::source {

/// The pieces that a table has now.
using FileLister = std::function<std::span<const Piece>(const std::string& table)>;

/// Gives the pieces that the model was built from their present paths, where one is gone and another of its version
/// has come. Then puts in their place those that the fact table's `rewrites` have made of them, where the model has all
/// that went into one. Returns those, which count as having rows in each period of the pieces that they stand for.
std::vector<Piece> FollowMoves(catalog::ProjectModel& model, const FileLister& files,
                               std::span<const Rewrite> rewrites);

/// Takes the pieces out of the segments in whose ranges they have no rows after all. `found` is sorted.
void NarrowPeriods(catalog::ProjectModel& model, std::span<const catalog::FilePeriods> found);

}  // namespace kyanite::source
