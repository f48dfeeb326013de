#pragma once

#include <functional>

#include "engine/engine.h"

namespace kyanite::rest {

/// Newest first, until `visit` returns false. It reads a page at a time, since the whole history is large.
inline void WalkHistory(Engine& project, HistoryFilter filter, const std::function<bool(const QueryRecord&)>& visit) {
  filter.limit = 2'000;
  for (size_t count = filter.limit; count == filter.limit;) {
    count = 0;
    for (const QueryRecord& record : project.History(filter)) {
      if (!visit(record)) {
        return;
      }
      filter.before = record.id;
      ++count;
    }
  }
}

}  // namespace kyanite::rest
