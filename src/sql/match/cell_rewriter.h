#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "scan/coverage.h"
#include "sql/duckdb/expressions.h"
#include "sql/match/star_match.h"

namespace kyanite::sql {

/// A rewritten expression has one value for each cell of an index. In it, a column's binding is (kDimensionTable, its
/// DimensionId); or the number of a lookup, for a column of its snapshot; or that of an extra input.
inline constexpr dd::idx_t kDimensionTable = dd::DConstants::INVALID_INDEX - 1;

/// What a match has to do without, since no index holds it with the rest.
struct Withheld {
  std::set<DimensionId> dimensions;
  std::set<StateId> states;

  auto operator<=>(const Withheld&) const = default;
};

/// One attempt to answer a query from one model.
struct MatchScope {
  dd::ClientContext& context;
  const scan::Coverage& cube;
  const BoundSchema& bound;
  const StarMatch& star;
  const Withheld& withheld;
  bool detail;           ///< It is for a table index.
  bool may_approximate;  ///< Sketches may answer exact questions.
  bool ranks;            ///< It is for a top list.
};

/// Puts expressions over a star's columns in terms of dimensions: by the same expression, by the other side of a join's
/// key, by a time grain, or through a lookup's snapshot.
class CellRewriter {
 public:
  explicit CellRewriter(const MatchScope& scope);

  /// False if it needs a column that it cannot have. It then goes on, and adds to `missing`, if that is given, what
  /// would have to be dimensions.
  bool Rewrite(ExpressionPointer& node, ExpressionList* missing = nullptr);

  /// Null where Rewrite fails.
  [[nodiscard]] ExpressionPointer Rewritten(const dd::Expression& expression);

  /// Replaces `node` if `value` is a dimension as it stands.
  bool UseDimension(ExpressionPointer& node, const dd::Expression& value) const;

  /// A lookup's own column: NULL where its join found no match, which the foreign key would not be.
  bool RewriteLookupColumn(ExpressionPointer& column);

  /// The equalities that join the snapshot of the star's table `number` to the cells. Empty if there can be none.
  [[nodiscard]] const ExpressionList& SnapshotJoin(size_t number);

 private:
  [[nodiscard]] std::optional<DimensionId> FindDimension(const dd::Expression& value) const;
  bool UseOtherKey(ExpressionPointer& column) const;
  bool UseSnapshot(const ColumnReference& column);
  [[nodiscard]] ExpressionPointer DayThatWouldServe(ExpressionPointer& node) const;

  const MatchScope& scope_;
  std::vector<TimeGrain> grains_;
  std::map<size_t, ExpressionList> snapshot_joins_;
};

/// The conjuncts of a condition, of which the cells can be filtered by some. The rest must be a measure's own filter.
struct SplitFilter {
  ExpressionPointer own;         ///< Null if there are none.
  ExpressionPointer over_cells;  ///< Rewritten. Null if there are none.
};

[[nodiscard]] SplitFilter SplitByCells(CellRewriter& cells, const dd::Expression& condition);

/// The CASE with its conditions rewritten, and `part_of` each of its values. Null if any of those is.
[[nodiscard]] ExpressionPointer ChooseByCell(CellRewriter& cells, const dd::BoundCaseExpression& choice,
                                             const std::function<ExpressionPointer(const dd::Expression&)>& part_of);

}  // namespace kyanite::sql
