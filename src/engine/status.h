#pragma once

#include "catalog/project.h"
#include "engine/reports.h"
#include "source/backlog.h"

namespace kyanite::engine {

/// A model's segments, built or missing, and why it needs a build.
[[nodiscard]] ModelStatus Assess(const catalog::ProjectModel& stored, const model::Model& model,
                                 const source::Backlog& backlog);

}  // namespace kyanite::engine
