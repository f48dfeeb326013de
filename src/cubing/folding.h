#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "cubing/aggregate/code_space.h"
#include "cubing/read/period_sorter.h"
#include "cubing/read/source_reader.h"
#include "model/definition.h"

// An index that does not hold the month has nearly the same cells in every month. Where that would make a cube much
// larger, the past periods of a calendar year are folded: they are stored as one segment, which remembers them. To
// take one of them apart from the others, the year is read again. So only a model whose segments can always be built
// again is folded.

namespace kyanite::cubing {

[[nodiscard]] bool MayFold(const model::ModelDefinition& model);

/// Whether a range ended long enough before the origin of ages. The newest files are the ones that get replaced.
[[nodiscard]] bool IsSettled(model::DayRange range, model::Day origin);

/// In cells of all indexes.
[[nodiscard]] bool FoldingPays(double apart, double folded);

struct FoldRules {
  /// The range that a period's rows would otherwise go to; nothing if it may not be folded.
  std::function<std::optional<model::DayRange>(model::Day period)> unit_of;
  /// Whether one segment may take the place of all in the range.
  std::function<bool(model::DayRange)> is_free;
  std::optional<model::Day> origin;
};

struct FoldEvidence {
  const model::Model& model;
  const StarSource& source;                 ///< Its fact table has the rows that are to be built.
  std::span<const uint64_t> cardinalities;  ///< By dimension.
  const Dependencies& dependencies;
};

/// The ranges to fold, in order, before the rows are cubed. It reads the partition column, and estimates the cells as
/// if values were spread evenly, which errs against folding.
[[nodiscard]] std::vector<model::DayRange> PlanFolds(const FoldEvidence& evidence, const FoldRules& rules,
                                                     SourceReader& reader);

}  // namespace kyanite::cubing
