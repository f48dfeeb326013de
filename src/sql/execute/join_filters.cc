#include "sql/execute/join_filters.h"

#include <duckdb/planner/operator/logical_comparison_join.hpp>
#include <duckdb/planner/operator/logical_set_operation.hpp>

#include <algorithm>
#include <mutex>
#include <utility>

#include "sql/duckdb/expressions.h"
#include "sql/execute/scan_operator.h"

namespace kyanite::sql {
namespace {

using Kind = dd::LogicalOperatorType;
using Join = dd::JoinType;

/// Whether some scan under `node` runs in a pipeline that ends before `node`'s own starts.
bool HasEarlierPipeline(const dd::LogicalOperator& node) {
  const auto is_earlier = [](const OperatorPointer& child) { return HasEarlierPipeline(*child); };
  switch (node.type) {
    case Kind::LOGICAL_PROJECTION:
    case Kind::LOGICAL_FILTER:
    case Kind::LOGICAL_UNION:
      return std::ranges::any_of(node.children, is_earlier);
    case Kind::LOGICAL_COMPARISON_JOIN:
      return is_earlier(node.children.front());
    default:
      return !node.children.empty();
  }
}

/// With two inequalities DuckDB may choose a join that takes in both sides before it gives a row.
const dd::LogicalComparisonJoin* AsHashJoin(const dd::LogicalOperator& node) {
  if (node.type != Kind::LOGICAL_COMPARISON_JOIN) {
    return nullptr;
  }
  const auto& join = node.Cast<dd::LogicalComparisonJoin>();
  const size_t equalities = std::ranges::count_if(join.conditions, [](const dd::JoinCondition& condition) {
    return condition.comparison == dd::ExpressionType::COMPARE_EQUAL ||
           condition.comparison == dd::ExpressionType::COMPARE_NOT_DISTINCT_FROM;
  });
  return equalities != 0 && join.conditions.size() <= equalities + 1 ? &join : nullptr;
}

bool IsAnyOf(Join type, std::initializer_list<Join> types) {
  return std::ranges::count(types, type) != 0;
}

struct ScanColumn {
  dd::LogicalOperator* scan;
  size_t column;
};

/// Finds the columns of Kyanite's scans that a value of `node` is, where the scan is in `node`'s pipeline and each of
/// its rows goes its own way.
void Trace(dd::LogicalOperator& node, const dd::Expression& value, std::vector<ScanColumn>& found) {
  if (const auto* cast = As<dd::BoundCastExpression>(value);
      cast != nullptr && IsWidening(cast->child->return_type, cast->return_type) &&
      TypeOf(cast->child->return_type).storage() == TypeOf(cast->return_type).storage()) {
    Trace(node, *cast->child, found);
  }
  const auto* column = As<ColumnReference>(value);
  if (column == nullptr) {
    return;
  }
  const auto [table, position] = column->binding;
  const bool is_own = node.GetTableIndex() == dd::vector<dd::idx_t>{table};
  const dd::LogicalComparisonJoin* join = AsHashJoin(node);
  if (is_own && SourceIn(node) != nullptr) {
    found.push_back({&node, position});
  } else if (is_own && node.type == Kind::LOGICAL_PROJECTION) {
    Trace(*node.children[0], *node.expressions[position], found);
  } else if (is_own && node.type == Kind::LOGICAL_UNION && node.Cast<dd::LogicalSetOperation>().setop_all) {
    for (const OperatorPointer& branch : node.children) {
      Trace(*branch, ColumnReference(value.return_type, branch->GetColumnBindings()[position]), found);
    }
  } else if (node.type == Kind::LOGICAL_FILTER ||
             (join != nullptr &&
              IsAnyOf(join->join_type, {Join::INNER, Join::LEFT, Join::SEMI, Join::ANTI, Join::MARK}))) {
    Trace(*node.children[0], value, found);
  }
}

/// The keys that a join has taken in. Threads may share it.
class KeySet {
 public:
  KeySet(Storage storage, uint64_t most_rows) : keys_(cube::Interner::For(storage)), room_(most_rows) {}

  void Add(dd::Vector& keys, size_t rows) {
    const std::scoped_lock lock(mutex_);
    KYANITE_CHECK(!is_taken_);  // A scan that started early would lose rows.
    if (!keys_ || rows > room_) {
      keys_.reset();
      return;
    }
    room_ -= rows;
    ReadHeld(keys, rows, read_);
    numbers_.resize(rows);
    keys_->Insert(read_, numbers_);
  }

  /// Null if there were too many.
  const cube::Interner* keys() {
    const std::scoped_lock lock(mutex_);
    is_taken_ = true;
    return keys_.get();
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<cube::Interner> keys_;
  uint64_t room_;
  bool is_taken_ = false;
  Column read_;
  std::vector<uint32_t> numbers_;
};

/// The key itself, which is added to the set on its way into the join.
ExpressionPointer Noting(ExpressionPointer key, const std::shared_ptr<KeySet>& set) {
  const dd::LogicalType type = key->return_type;
  dd::ScalarFunction function("noted", {type}, type,
                              [set](dd::DataChunk& keys, dd::ExpressionState&, dd::Vector& same) {
                                set->Add(keys.data[0], keys.size());
                                same.Reference(keys.data[0]);
                              });
  function.SetVolatile();
  dd::vector<ExpressionPointer> arguments;
  arguments.push_back(std::move(key));
  return dd::make_uniq<dd::BoundFunctionExpression>(type, std::move(function), std::move(arguments), nullptr);
}

/// Beyond this, gathering the keys for a scan of so many rows takes longer than they save, or too much memory.
uint64_t MostKeys(uint64_t rows, uint64_t scan_memory) {
  constexpr uint64_t kLeastKeys = 1 << 10;
  constexpr uint64_t kManyKeys = 1 << 18;
  constexpr uint64_t kRowsPerKey = 4;
  constexpr uint64_t kRowsPerKeyOfMany = 16;
  constexpr uint64_t kMemoryPerKey = 256;
  return std::max(std::clamp(rows / kRowsPerKey, kLeastKeys, kManyKeys),
                  std::min(rows / kRowsPerKeyOfMany, scan_memory / kMemoryPerKey));
}

void HandKeysToScans(dd::LogicalComparisonJoin& join, uint64_t scan_memory) {
  for (dd::JoinCondition& condition : join.conditions) {
    const ValueType type = TypeOf(condition.right->return_type);
    const bool matches_null = condition.comparison == dd::ExpressionType::COMPARE_NOT_DISTINCT_FROM;
    const bool is_plain = (matches_null || condition.comparison == dd::ExpressionType::COMPARE_EQUAL) &&
                          type.ComparesAsHeld() && condition.left->return_type == condition.right->return_type;
    std::vector<ScanColumn> columns;
    if (is_plain) {
      Trace(*join.children[0], *condition.left, columns);
    }
    if (columns.empty()) {
      continue;
    }
    uint64_t rows = 0;
    std::ranges::for_each(columns, [&rows](const ScanColumn& one) { rows += SourceIn(*one.scan)->rows_read; });
    const auto set = std::make_shared<KeySet>(type.storage(), MostKeys(rows, scan_memory));
    bool is_wanted = false;
    for (const auto [scan, column] : columns) {
      is_wanted = OfferKeys(*scan, column, matches_null, [set] { return set->keys(); }) || is_wanted;
    }
    if (is_wanted) {
      condition.right = Noting(std::move(condition.right), set);
    }
  }
}

void Wire(dd::LogicalOperator& node, bool runs_once, uint64_t scan_memory) {
  runs_once = runs_once && node.type != Kind::LOGICAL_RECURSIVE_CTE;
  auto* join = dynamic_cast<dd::LogicalComparisonJoin*>(&node);
  // A scan under an aggregate is running while DuckDB's filter is half made, which loses rows.
  if (join != nullptr && HasEarlierPipeline(*node.children.front())) {
    join->filter_pushdown.reset();
  }
  if (runs_once && AsHashJoin(node) != nullptr &&
      IsAnyOf(join->join_type, {Join::INNER, Join::SEMI, Join::RIGHT, Join::RIGHT_SEMI, Join::RIGHT_ANTI})) {
    HandKeysToScans(*join, scan_memory);
  }
  std::ranges::for_each(node.children, [&](const OperatorPointer& child) { Wire(*child, runs_once, scan_memory); });
}

}  // namespace

void WireJoinFilters(dd::LogicalOperator& plan, uint64_t scan_memory) {
  Wire(plan, true, scan_memory);
}

}  // namespace kyanite::sql
