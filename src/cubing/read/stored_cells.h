#pragma once

#include "cubing/aggregate/roll_up.h"
#include "measure/sketch.h"
#include "storage/segment_reader.h"

namespace kyanite::cubing {

/// The dictionaries of a built segment, valid while `reader` is.
[[nodiscard]] CodeSpace CodesOf(const storage::SegmentReader& reader);

/// Merges a state of all the segment's cells into `sketch`.
void MergeStored(const storage::SegmentReader& reader, StateId state, measure::Sketch& sketch);

/// What takes the codes of a segment to those of its dictionaries in wider types.
struct Recoding {
  CodeSpace codes;
  std::vector<CodeMap> maps;  ///< By dimension; empty where the codes stay.
};
[[nodiscard]] Recoding WidenCodes(const storage::SegmentReader& reader, const model::CubeSchema& wider);

/// Aggregates some parts of a built index to a shape that it covers. With `recoding`, the context's schema is a wider
/// one.
[[nodiscard]] RunPointer RollUpStored(const storage::SegmentReader& reader, const catalog::StoredIndex& parent,
                                      std::span<const uint32_t> parts, const RunShape& shape,
                                      const RollUpContext& context, const Recoding* recoding = nullptr);

}  // namespace kyanite::cubing
