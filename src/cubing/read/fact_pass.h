#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/progress.h"
#include "cubing/aggregate/layers.h"
#include "cubing/read/period_sorter.h"
#include "cubing/read/source_reader.h"
#include "cubing/read/star_encoder.h"

namespace kyanite::cubing {

/// The rows of some files, cubed.
struct CubedFacts {
  CubedSplit cubed;
  PeriodMap period_map;
  std::vector<uint64_t> unmatched_rows;  ///< By segment, then join.
  catalog::RowExtremes extremes;

  /// Moves the runs of one segment into a split of their own.
  [[nodiscard]] CubedSplit Take(uint32_t segment);
  /// Gives a segment its range, its files and its counts of rows.
  void Describe(uint32_t number, catalog::SegmentRows& segment) const;
};

struct PassContext {
  const model::CubeSchema& schema;
  const StarSource& source;  ///< Its fact table is the PartOf the input.
  SourceReader& reader;
  ThreadPool& pool;
  SpillArea& area;
  uint64_t cell_limit;  ///< For the lookups and the cells being aggregated.
  ProgressListener progress;
  std::function<void()> after_reading = [] {};  ///< As in SourcePass.
  bool holds_all_lookups = false;  ///< Spark's tasks must, since they share the codes of the lookups' values.
};

/// A table of which only `select` is set, to read the input's files.
[[nodiscard]] model::Table PartOf(const model::Table& facts, const model::Star& star, const FactInput& fact_input);

/// The periods in which the files have rows, for which it reads only what the partition and the filter do.
[[nodiscard]] PeriodMap MapPeriods(const StarSource& source, std::vector<Piece> files, SourceReader& reader,
                                   size_t threads);

/// One pass over some files of the fact table. Its arguments must outlive it.
class FactPass {
 public:
  /// Reads the lookups.
  FactPass(PassContext context, const FactInput& fact_input, const model::IndexShape& needed);

  /// By dimension, from the lookups and the first rows.
  [[nodiscard]] std::vector<uint64_t> SampleCardinalities() const;

  [[nodiscard]] const Dependencies& dependencies() const { return *encoder_.codes().dependencies; }
  /// Makes the runs of the batch's roots; with kInMemory, of all its targets.
  [[nodiscard]] CubedFacts Cube(const Batch& batch, model::Algorithm algorithm) &&;

 private:
  PassContext context_;
  const model::IndexShape& needed_;
  FactSelect select_;
  PeriodSorter sorter_;
  StarEncoder encoder_;
};

}  // namespace kyanite::cubing
