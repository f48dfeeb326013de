#pragma once

#include <duckdb/planner/operator/logical_get.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "cube/interner.h"
#include "scan/ranking.h"
#include "scan/scan_plan.h"
#include "sql/duckdb/internal.h"
#include "sql/fast_paths.h"

// The operator through which indexes and snapshots take part in DuckDB's plans.
namespace kyanite::sql {

struct CubeRead;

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

/// Says that a join will drop the rows in which a column has none of these values.
struct KeyFilter {
  size_t column;
  const cube::Interner* keys;
  bool matches_null;  ///< Then NULL counts as one of them.
};

/// The rows of a scan, for threads to share out.
struct ScanParts {
  size_t count = 0;
  std::function<std::unique_ptr<CubeCursor>(size_t part)> open;
};

/// What a scan operator of Kyanite's gives.
struct ScanSource {
  std::string label;  ///< For DuckDB's EXPLAIN.
  dd::vector<dd::LogicalType> types;
  uint64_t estimated_rows = 0;
  std::function<std::unique_ptr<CubeCursor>()> open;
  std::shared_ptr<const CubeRead> read;  ///< Set when it is one read.
  uint64_t rows_read = 0;                ///< At most. It stands for the scan's cost.
  bool is_filtered = false;
  std::vector<uint64_t> distinct_values;  ///< Before any filter, of the first columns; 0 where that is not known.
  size_t most_parts = 1;
  /// If set, it takes the place of `open`. The keys outlive the parts.
  std::function<ScanParts(std::span<const KeyFilter>)> split;
  /// If set, gives a source that tests some of the predicates itself, and takes those out. A column's index is its
  /// position in `types`.
  std::function<ScanSource(dd::ClientContext&, std::vector<ExpressionPointer>& predicates)> narrow;
};

[[nodiscard]] dd::unique_ptr<dd::LogicalGet> MakeScan(dd::idx_t table_index, ScanSource source,
                                                      const ScanEnvironment& environment);
/// The rows of each source in turn, with its number as a further column. They have the same types.
[[nodiscard]] ScanSource Numbered(std::vector<ScanSource> sources);

/// Null for an operator that MakeScan did not make.
[[nodiscard]] const ScanSource* SourceIn(const dd::LogicalOperator& node);
/// Has such an operator go on with a cursor of its source that is open and unread.
void HandOver(dd::LogicalOperator& node, std::unique_ptr<CubeCursor> cursor);

/// Gives all the keys that a join has for a column, or null if they are too many. It is called when the scan starts.
using KeySupplier = std::function<const cube::Interner*()>;
/// False if such an operator has no use for them.
bool OfferKeys(dd::LogicalOperator& node, size_t column, bool matches_null, KeySupplier keys);

}  // namespace kyanite::sql
