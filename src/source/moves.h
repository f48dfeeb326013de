#pragma once

#include <functional>
#include <span>
#include <string>

#include "catalog/project.h"

namespace kyanite::source {

/// The pieces that a table has now.
using FileLister = std::function<std::span<const Piece>(const std::string& table)>;

/// Gives the pieces that the model was built from their present paths, where one is gone and another of its version
/// has come. Returns whether any had moved.
bool FollowMoves(catalog::ProjectModel& model, const FileLister& files);

}  // namespace kyanite::source
