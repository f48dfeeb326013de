#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "catalog/ledger.h"
#include "catalog/segment.h"

// A build on Spark is two rounds of map and reduce. The first finds the files' periods and makes the dictionaries. The
// second cubes each split under those dictionaries, and then merges and writes each shard of each index.

namespace kyanite::spark {

/// What one map task reads.
struct SourceSplit {
  std::vector<uint32_t> files;  ///< Positions among the fact table's, ascending.
  uint64_t first_row = 0;       ///< Of one Parquet file that several tasks share.
  uint64_t end_row = 0;         ///< 0 for whole files.
};

struct PlannedSegment {
  model::Day first = 0;
  model::Day end = 0;
  std::string folder;
  std::vector<uint32_t> shards;    ///< By index.
  std::vector<uint32_t> reducers;  ///< By index: that of its first shard. The others follow in turn.
};

/// All that a task is told.
struct SparkPlan {
  std::string definition;           ///< Of the model.
  std::vector<std::string> tables;  ///< Serialized; the fact table first.
  std::string root;                 ///< Of the data files.
  uint64_t memory_limit = 0;        ///< Of a task.
  std::string ledger;               ///< Serialized, with the global dictionaries.
  std::vector<SourceSplit> splits;
  uint32_t reducers = 0;

  // The first round's.
  std::string shared_folder;
  uint32_t value_shares = 0;

  // The second round's.
  std::string dictionaries;  ///< A serialized Manifest that has them.
  std::vector<uint64_t> cardinalities;
  std::vector<PlannedSegment> segments;
  std::map<uint32_t, std::map<model::Day, uint32_t>> targets;  ///< By file and period, the segment that takes its rows.

  [[nodiscard]] bool is_first_round() const { return segments.empty(); }

  [[nodiscard]] std::string Text() const;
  [[nodiscard]] static SparkPlan Parse(const std::string& text);
};

/// What a task tells the job, in fragments of the manifests that it is to publish.
struct TaskReport {
  catalog::Ledger ledger;
  std::vector<catalog::Fragment> segments;
  uint64_t sent_bytes = 0;

  /// One line.
  [[nodiscard]] std::string Text() const;
  [[nodiscard]] static TaskReport Parse(const std::string& text);
};

}  // namespace kyanite::spark
