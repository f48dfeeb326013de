#include "sql/rewrite/cell_values.h"

#include <duckdb/execution/expression_executor.hpp>

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "measure/registry.h"
#include "sql/rewrite/early_aggregation.h"

namespace kyanite::sql {
namespace {

/// Runs an expression over at most one vector of cells.
class CellExecutor {
 public:
  CellExecutor(dd::ClientContext& context, std::shared_ptr<const ExpressionOverChunk> value)
      : context_(context), value_(std::move(value)), executor_(context, *value_->expression) {
    input_.Initialize(context, value_->types);
    output_.Initialize(context, {value_->expression->return_type});
  }

  Column Run(const std::vector<Column>& values) {
    input_.Reset();
    output_.Reset();
    input_.SetCardinality(values.front().size());
    for (size_t column = 0; column < values.size(); ++column) {
      LendVector(context_, nullptr, values[column], 0, input_.size(), input_.data[column]);
    }
    executor_.Execute(input_, output_);
    Column numbers;
    ReadHeld(output_.data.front(), input_.size(), numbers);
    return numbers;
  }

 private:
  dd::ClientContext& context_;
  std::shared_ptr<const ExpressionOverChunk> value_;
  dd::ExpressionExecutor executor_;
  dd::DataChunk input_;
  dd::DataChunk output_;
};

scan::CellValue CellValueOf(dd::ClientContext& context, const dd::Expression& value) {
  const auto over_chunk = std::make_shared<const ExpressionOverChunk>(value);
  scan::CellValue cell_value;
  for (const dd::ColumnBinding column : over_chunk->columns) {
    cell_value.dimensions.push_back(IdAt<DimensionId>(column.column_index));
  }
  cell_value.make_evaluator = [&context, over_chunk]() -> scan::CellValue::Evaluator {
    if (As<dd::BoundReferenceExpression>(*over_chunk->expression) != nullptr) {
      return [](std::vector<Column> values) { return std::move(values.front()); };
    }
    return std::bind_front(&CellExecutor::Run, std::make_shared<CellExecutor>(context, over_chunk));
  };
  return cell_value;
}

/// None if it reads any other column.
std::set<DimensionId> OnlyDimensionsOf(const dd::Expression& value) {
  std::set<DimensionId> dimensions;
  bool reads_others = false;
  ForEachColumn(value, [&](const ColumnReference& column) {
    reads_others = reads_others || column.binding.table_index != kDimensionTable;
    dimensions.insert(IdAt<DimensionId>(column.binding.column_index));
  });
  return reads_others ? std::set<DimensionId>() : dimensions;
}

/// Whether they can have so many values together, or not far fewer than a small index has cells.
bool HaveManyValues(const std::set<DimensionId>& dimensions, double many, const scan::ScanPlan& plan) {
  constexpr double kFewCellsPerValue = 16;
  return !dimensions.empty() && std::ranges::any_of(plan.groups, [&](const scan::ScanGroup& group) {
    double values = 1;
    std::ranges::for_each(dimensions, [&](DimensionId id) { values *= group.dictionary(id).size(); });
    return values >= std::min(many, plan.rows() / kFewCellsPerValue);
  });
}

}  // namespace

void TestInScan(dd::ClientContext& context, ColumnMatch& match, scan::ScanPlan& plan) {
  constexpr double kManyValues = 10'000;
  std::erase_if(match.predicates, [&](const ExpressionPointer& predicate) {
    // DuckDB might never run one that fails, since it tests the cheapest first.
    const bool is_taken = HaveManyValues(OnlyDimensionsOf(*predicate), kManyValues, plan) && !predicate->CanThrow() &&
                          !RefusesSomeValues(*predicate);
    if (is_taken) {
      plan.tests.push_back(CellValueOf(context, *predicate));
    }
    return is_taken;
  });
}

void SumInScan(dd::ClientContext& context, ColumnMatch& match, scan::ScanPlan& plan) {
  constexpr double kManyValues = 200;
  // An expression may fail on a row that is dropped after the scan, by these or with its group.
  const bool keeps_all = match.predicates.empty() && match.extras.empty();
  std::erase_if(match.cell_sums, [keeps_all](const CellSum& sum) {
    return OnlyDimensionsOf(*sum.value).empty() || RefusesSomeValues(*sum.value) ||
           (!keeps_all && As<ColumnReference>(*sum.value) == nullptr);
  });
  std::set<DimensionId> dimensions;
  std::ranges::for_each(match.cell_sums, [&](const CellSum& sum) { dimensions.merge(OnlyDimensionsOf(*sum.value)); });
  if (!HaveManyValues(dimensions, kManyValues, plan)) {
    return;
  }
  std::vector<const dd::Expression*> values;  // One for each of the plan's.
  for (auto& [output, measure, value] : match.cell_sums) {
    const size_t number =
        std::ranges::find_if(values, [&own = *value](const auto* other) { return other->Equals(own); }) -
        values.begin();
    const size_t first_state = plan.schema().states.size() + (2 * number);
    measure.states = {IdAt<StateId>(first_state), IdAt<StateId>(first_state + 1)};
    if (number == values.size()) {
      values.push_back(value.get());
      const measure::State sum{&measure::kSumKind, "sum", {.type = TypeOf(value->return_type)}};
      plan.summed.push_back(std::make_shared<scan::SummedValue>(
          CellValueOf(context, *value), std::array{measure::State{&measure::kNullCountKind}, sum}));
      plan.states.insert(plan.states.end(), measure.states.begin(), measure.states.end());
    }
    match.outputs[output] = measure;
  }
  plan.counts_rows = true;
}

}  // namespace kyanite::sql
