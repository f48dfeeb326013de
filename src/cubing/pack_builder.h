#pragma once

#include <functional>
#include <span>
#include <vector>

#include "catalog/ledger.h"
#include "cubing/packing.h"
#include "cubing/write/segment_writer.h"

namespace kyanite::cubing {

/// The segments of one pack, or of several.
using Segments = std::vector<catalog::Segment>;
using StoredSegments = std::span<const catalog::SegmentPointer>;

/// Makes packs of cubed runs, and of built segments, without the source. Their files are written and synced, and the
/// caller publishes them. Built segments must be under the model's ids, and come in the order of their ranges.
class PackBuilder {
 public:
  /// `schema` is the model's. The other arguments must outlive it.
  PackBuilder(const BuildContext& context, SegmentWriter& writer, catalog::SchemaPointer schema)
      : context_(context), writer_(writer), schema_(std::move(schema)), limits_(context.model) {}

  [[nodiscard]] const catalog::SchemaPointer& schema() const { return schema_; }
  [[nodiscard]] PackLimits limits() const { return limits_; }

  /// Gives `segments` a pack with the batch's indexes besides those of `manifest`, which has the dictionaries. The runs
  /// of `cubed` are by the segments' positions.
  void Write(const Batch& batch, CubedSplit cubed, catalog::Manifest manifest, std::span<catalog::Segment> segments,
             const std::function<void()>& on_index);

  /// The runs of the segments, under `numbers`, merged with those of `splits`. The manifest gets their extremes and
  /// the merged dictionaries.
  [[nodiscard]] CubedSplit Load(StoredSegments segments, std::span<const uint32_t> numbers, const Batch& batch,
                                bool all, std::vector<CubedSplit> splits, catalog::Manifest& manifest);

  /// Adds indexes to segments of one pack. The runs of `added` are by the segments' positions. `manifest` has their
  /// extremes, and their dictionaries, which hold all of the pack's values.
  [[nodiscard]] Segments AddIndexes(StoredSegments segments, const Batch& batch, CubedSplit added,
                                    catalog::Manifest manifest, const std::function<void()>& on_index);
  /// The same for indexes that the pack's own cover.
  [[nodiscard]] Segments AddFromParents(StoredSegments segments, const IndexList& indexes);

  /// One segment with the rows of all, from their indexes alone. They cover all of the model's.
  [[nodiscard]] catalog::Segment Merge(StoredSegments segments, model::DayRange range);
  /// The same segments in one pack. They cover all of the model's indexes.
  [[nodiscard]] Segments Repack(StoredSegments segments);
  /// The segments, whose schema widens to the model's (cubing/widening.h), in the model's types. The ledger gains the
  /// global dictionaries that this takes.
  [[nodiscard]] Segments Widen(StoredSegments segments, catalog::Ledger& ledger);

  /// A listener for Write that reports progress, given the indexes times the segments.
  [[nodiscard]] std::function<void()> Counter(std::string_view step, size_t indexes);

 private:
  /// Writes the pack's indexes again, but for those of `others`, with the runs of `splits` for their codes.
  [[nodiscard]] catalog::Manifest Rewrite(StoredSegments segments, const IndexList& others,
                                          std::vector<CubedSplit> splits, catalog::Manifest manifest);
  void Finish(catalog::Manifest manifest, std::span<catalog::Segment> segments) const;
  void NumberWidenedValues(StoredSegments segments, catalog::Ledger& ledger);

  const BuildContext& context_;
  SegmentWriter& writer_;
  catalog::SchemaPointer schema_;
  PackLimits limits_;
};

/// By dimension, the largest dictionary of any of the segments.
[[nodiscard]] std::vector<uint64_t> Cardinalities(const model::CubeSchema& schema, StoredSegments segments);
/// Of the largest of a segment's runs.
[[nodiscard]] uint64_t CountCells(const CubedSplit& cubed, uint32_t number);
/// Takes in all that `other` says of its rows.
void AddTotals(catalog::Segment& segment, const catalog::Segment& other);

}  // namespace kyanite::cubing
