#pragma once

#include <functional>

#include "cubing/read/star_sql.h"
#include "engine/home.h"
#include "sql/project_view.h"

namespace kyanite::engine {

struct PendingRequest : sql::PendingRows {
  const scan::ModelFreshness& freshness;
  cubing::StarSource source;
  const std::function<void()>& check;  ///< Called now and again.
};

/// Builds the one index that a query needs of the rows that the cube lacks, so that it merges with the built segments
/// as any of those does. Its files are never published, and are deleted with its reader.
[[nodiscard]] scan::ReaderPointer CubePendingRows(Home& home, const PendingRequest& pending);

}  // namespace kyanite::engine
