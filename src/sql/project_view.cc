#include "sql/project_view.h"

#include <algorithm>

namespace kyanite::sql {

ServedModel::ServedModel(OpenModel model, bool was_edited)
    : OpenModel(std::move(model)),
      is_former(was_edited),
      has_frozen(std::ranges::any_of(segments, &catalog::Segment::frozen)) {}

const route::Footprint& ServedModel::footprint() const {
  if (!segments.empty()) {
    std::ignore = segments.back()->manifest();  // It may throw, which call_once takes badly.
    std::call_once(measuring_, [this] { footprint_ = route::Footprint(*segments.back()); });
  }
  return footprint_;
}

}  // namespace kyanite::sql
