#pragma once

#include <duckdb/planner/operator/logical_get.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "measure/sketch.h"
#include "model/measure_functions.h"
#include "scan/detail_scan.h"
#include "scan/group_scan.h"
#include "scan/ranking.h"
#include "sql/duckdb/internal.h"
#include "sql/fast_paths.h"

namespace kyanite::sql {

/// What the scans of one statement share.
struct ScanEnvironment {
  scan::ScanContext context;
  FailureSlot& failure;
  FastPaths fast_paths;
};

/// Gives the rows of a read, a chunk at a time.
class CubeCursor {
 public:
  virtual ~CubeCursor() = default;

  /// Fills a fresh chunk; it stays empty at the end.
  virtual void Next(dd::ClientContext& context, dd::DataChunk& chunk) = 0;
  /// How many rows it has in all, if it knows.
  [[nodiscard]] virtual std::optional<size_t> rows() const { return std::nullopt; }
  /// Before Next: lets it leave out the rows that cannot be among the first by this column.
  virtual void Rank(size_t /*column*/, const scan::Cutoff& /*cutoff*/) {}
};

/// A read of an index, as an operator of a plan.
struct CubeRead {
  enum class Rows : uint8_t {
    kFinal,    ///< The groups that the query asks for.
    kPartial,  ///< Finer groups, for DuckDB to filter and to aggregate again.
    kDetail,   ///< The rows of a table index, with their repeats.
  };

  struct Finished {
    const measure::MeasureFunction* function;
    ValueType argument;
    std::vector<size_t> states;  ///< Positions in the plan's states.
    std::vector<double> fractions;
    size_t field = 0;  ///< As in StoredMeasure.
  };

  std::string name;  ///< Of the index.
  scan::ScanPlan plan;
  Rows rows = Rows::kFinal;
  /// The plan's dimensions come first in the output, and these follow.
  std::vector<Finished> measures;
  dd::vector<dd::LogicalType> types;
  std::optional<scan::DetailScan::Batch> leaders;  ///< The whole output, where that comes from top lists.
  bool joins_by_shard = true;                      ///< As its model's settings have it.

  /// Runs a read of top lists, and sets `leaders` if they prove which groups are the `wanted` first.
  bool FindLeaders(uint64_t wanted, const scan::ScanContext& context);
  /// At most the index's rows, and at most one for each combination of values.
  [[nodiscard]] uint64_t EstimateRows() const;
};

/// What a scan operator of Kyanite's gives.
struct ScanSource {
  std::string label;  ///< For DuckDB's EXPLAIN.
  dd::vector<dd::LogicalType> types;
  uint64_t estimated_rows = 0;
  std::function<std::unique_ptr<CubeCursor>()> open;
  std::shared_ptr<const CubeRead> read;  ///< Set when it is one read.
  uint64_t rows_read = 0;                ///< At most. It stands for the scan's cost.
  /// If there are several, threads open these in place of the whole.
  size_t parts = 1;
  std::function<std::unique_ptr<CubeCursor>(size_t part)> open_part;
};

[[nodiscard]] dd::unique_ptr<dd::LogicalGet> MakeScan(dd::idx_t table_index, ScanSource source,
                                                      const ScanEnvironment& environment);
/// The rows of each source in turn, with its number as a further column. They have the same types.
[[nodiscard]] ScanSource Numbered(std::vector<ScanSource> sources);

[[nodiscard]] ScanSource SourceOf(const std::shared_ptr<const CubeRead>& read, const ScanEnvironment& environment);

/// The read of an operator that scans the SourceOf one. Null for any other operator.
[[nodiscard]] const CubeRead* ReadOf(const dd::LogicalOperator& node);
/// Null for an operator that MakeScan did not make.
[[nodiscard]] const ScanSource* SourceIn(const dd::LogicalOperator& node);
/// Has such an operator go on with a cursor of its source that is open and unread.
void HandOver(dd::LogicalOperator& node, std::unique_ptr<CubeCursor> cursor);
/// Runs a read of groups, perhaps over one shard's files.
[[nodiscard]] std::unique_ptr<CubeCursor> OpenGroups(const CubeRead& read, std::optional<uint32_t> shard,
                                                     const scan::ScanContext& context);

}  // namespace kyanite::sql
