#pragma once

#include <functional>

#include "cubing/read/star_sql.h"
#include "engine/home.h"
#include "sql/project_view.h"

namespace kyanite::engine {

struct PendingRequest : sql::PendingRows {
  cubing::StarSource source;
  const std::function<void()>& check;  ///< Called now and again.
};

/// Builds an index that a query needs of the rows that the cube lacks, so that it merges with the built segments as any
/// of those does. A server builds, of few rows, what any query on the model may need. The files are never published,
/// and are deleted with their reader.
[[nodiscard]] scan::ReaderPointer CubePendingRows(Home& home, const PendingRequest& pending);

}  // namespace kyanite::engine
