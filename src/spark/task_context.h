#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cubing/read/fact_pass.h"
#include "spark/plan.h"
#include "spark/records.h"
#include "spark/task.h"
#include "sql/database.h"

namespace kyanite::spark {

/// What each kind of task works with.
struct TaskContext {
  const TaskOptions& options;
  const SparkPlan& plan;
  const model::Model& model;
  cubing::StarSource source;  ///< With the plan's global dictionaries.
  cubing::SourceReader& reader;
  ThreadPool& pool;
  cubing::SpillArea& area;
  uint64_t cell_limit;
  RecordWriter& output;

  [[nodiscard]] const model::Table& facts() const { return *source.tables.front(); }
  [[nodiscard]] std::vector<Piece> SplitFiles() const;
  /// As PartOf, for the rows of this task's split.
  [[nodiscard]] model::Table SplitOf(const cubing::FactInput& fact_input) const;
  /// Makes the runs of the batch's roots from the split.
  [[nodiscard]] cubing::CubedFacts CubeSplit(const cubing::FactInput& fact_input, const cubing::Batch& batch) const;
};

// The first round.
[[nodiscard]] TaskReport MapPeriods(const TaskContext& task);
[[nodiscard]] TaskReport WriteDictionaries(const TaskContext& task);

// The second round.
[[nodiscard]] TaskReport SendCells(const TaskContext& task);
[[nodiscard]] TaskReport WriteShards(const TaskContext& task);

}  // namespace kyanite::spark
