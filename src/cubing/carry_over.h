#pragma once

#include <vector>

#include "catalog/project.h"
#include "model/schema.h"

namespace kyanite::cubing {

/// What an edit has done to the built indexes.
struct Retirement {
  size_t indexes = 0;  ///< That were the model's, and are no longer.
  /// As they were, the segments that have something which none of the model's indexes is to have.
  std::vector<catalog::SegmentPointer> losing;
};

/// Brings a model's segments and its ledger under the ids and names of its edited self. No file changes. An index that
/// the model no longer has stays, with what it holds of the model's, until its pack has all of the model's. One that
/// has no successor goes at once, unless it `keeps_retired`.
Retirement CarryOver(catalog::ProjectModel& stored, const model::Model& model, bool keeps_retired);

/// Puts the model's indexes in its order. If none of them is lacking, drops the others, and their dictionaries.
void ArrangeIndexes(catalog::Manifest& manifest, const model::Model& model);

}  // namespace kyanite::cubing
