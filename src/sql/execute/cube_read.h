#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "measure/sketch.h"
#include "model/measure_functions.h"
#include "scan/group_scan.h"
#include "sql/execute/scan_operator.h"

namespace kyanite::sql {

/// Some rows of a read.
struct ReadBatch {
  std::vector<Column> columns;
  size_t rows = 0;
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
  std::shared_ptr<const ReadBatch> leaders;  ///< The whole output, where that comes from top lists.
  bool joins_by_shard = true;                ///< As its model's settings have it.
  /// What groups have to pass before they are decoded. It refers to `measures` by position.
  std::shared_ptr<const dd::Expression> having;

  /// Runs a read of top lists, and sets `leaders` if they prove which groups are the `wanted` first.
  bool FindLeaders(uint64_t wanted, const scan::ScanContext& context);
  /// Takes the values of each dimension to be evenly spread.
  [[nodiscard]] uint64_t EstimateRows() const;
};

[[nodiscard]] ScanSource SourceOf(const std::shared_ptr<const CubeRead>& read, const ScanEnvironment& environment);

/// The read of an operator that scans the SourceOf one. Null for any other operator.
[[nodiscard]] const CubeRead* ReadOf(const dd::LogicalOperator& node);
/// Runs a read of groups, perhaps over one shard's files.
[[nodiscard]] std::unique_ptr<CubeCursor> OpenGroups(const CubeRead& read, std::optional<uint32_t> shard,
                                                     const scan::ScanContext& context);

}  // namespace kyanite::sql
