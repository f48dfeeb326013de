#include "sql/execute/direct_execution.h"

#include <duckdb/execution/column_binding_resolver.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/function/create_sort_key.hpp>
#include <duckdb/planner/operator/logical_limit.hpp>
#include <duckdb/planner/operator/logical_order.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

#include "sql/duckdb/expressions.h"
#include "sql/execute/direct_aggregate.h"

namespace kyanite::sql {
namespace {

using Kind = dd::LogicalOperatorType;

bool IsConstant(const dd::BoundLimitNode& bound) {
  return bound.Type() == dd::LimitNodeType::UNSET || bound.Type() == dd::LimitNodeType::CONSTANT_VALUE;
}

bool IsSupported(const dd::LogicalOperator& node) {
  if (node.type == Kind::LOGICAL_LIMIT) {
    return IsConstant(node.Cast<dd::LogicalLimit>().limit_val) && IsConstant(node.Cast<dd::LogicalLimit>().offset_val);
  }
  if (node.type == Kind::LOGICAL_AGGREGATE_AND_GROUP_BY) {
    return CanAggregateDirectly(node.Cast<dd::LogicalAggregate>());
  }
  return node.type == Kind::LOGICAL_PROJECTION || node.type == Kind::LOGICAL_FILTER ||
         node.type == Kind::LOGICAL_ORDER_BY;
}

void Filter(dd::ClientContext& context, const dd::LogicalOperator& filter, Chunks& chunks) {
  for (const auto& predicate : filter.expressions) {
    dd::ExpressionExecutor executor(context, *predicate);
    for (const auto& chunk : chunks) {
      dd::SelectionVector kept(chunk->size());
      const dd::idx_t count = executor.SelectExpression(*chunk, kept);
      chunk->Slice(kept, count);
    }
    std::erase_if(chunks, [](const auto& chunk) { return chunk->size() == 0; });
  }
}

/// Only the first `needed` rows are kept.
void Sort(dd::ClientContext& context, const dd::LogicalOrder& order, size_t needed, Chunks& chunks) {
  std::vector<ExpressionPointer> expressions;
  dd::vector<dd::OrderModifiers> modifiers;
  for (const dd::BoundOrderByNode& key : order.orders) {
    expressions.push_back(key.expression->Copy());
    modifiers.emplace_back(key.type, key.null_order);
  }
  std::vector<dd::Vector> key_vectors;
  key_vectors.reserve(chunks.size());
  std::vector<std::string_view> keys;
  for (const auto& chunk : chunks) {
    dd::Vector& vector = key_vectors.emplace_back(dd::LogicalType::BLOB, chunk->size());
    dd::CreateSortKeyHelpers::CreateSortKey(*Evaluate(context, expressions, *chunk), modifiers, vector);
    vector.Flatten(chunk->size());
    for (const dd::string_t& key : std::span(dd::FlatVector::GetData<dd::string_t>(vector), chunk->size())) {
      keys.emplace_back(key.GetData(), key.GetSize());
    }
  }
  if (std::ranges::is_sorted(keys)) {
    return;
  }
  std::vector<dd::sel_t> rows(keys.size());
  std::iota(rows.begin(), rows.end(), 0U);
  const auto key_of = [&keys](dd::sel_t row) { return keys[row]; };
  if (needed < rows.size()) {
    std::ranges::nth_element(rows, rows.begin() + needed, {}, key_of);
    rows.resize(needed);
  }
  std::ranges::sort(rows, {}, key_of);

  std::unique_ptr<dd::DataChunk> all =
      chunks.size() == 1 ? std::move(chunks.front()) : NewChunk(context, order.types, keys.size());
  for (size_t chunk = 0; chunks.size() > 1 && chunk < chunks.size(); ++chunk) {
    all->Append(*chunks[chunk]);
  }
  chunks = TakeRows(context, *all, rows);
}

/// The first row to keep, and one past the last.
std::pair<size_t, size_t> RowsKept(const dd::LogicalLimit& limit) {
  const size_t first = limit.offset_val.Type() == dd::LimitNodeType::UNSET ? 0 : limit.offset_val.GetConstantValue();
  return {first,
          limit.limit_val.Type() == dd::LimitNodeType::UNSET ? SIZE_MAX : first + limit.limit_val.GetConstantValue()};
}

/// DuckDB's own CanThrow misses some casts.
bool CannotFail(const ExpressionPointer& expression) {
  if (const auto* cast = As<dd::BoundCastExpression>(*expression)) {
    return IsWidening(cast->child->return_type, cast->return_type) && CannotFail(cast->child);
  }
  return expression->GetExpressionClass() == dd::ExpressionClass::BOUND_REF ||
         expression->GetExpressionClass() == dd::ExpressionClass::BOUND_CONSTANT;
}

/// Tells `groups` of a limited sort by one of its columns. `above` are the operators over it, from the top.
void OfferCutoff(std::span<const dd::LogicalOperator* const> above, CubeCursor& groups) {
  const auto sort = std::ranges::find(above, Kind::LOGICAL_ORDER_BY, &dd::LogicalOperator::type);
  if (sort == above.end() || sort == above.begin() || (*std::prev(sort))->type != Kind::LOGICAL_LIMIT) {
    return;
  }
  const dd::BoundOrderByNode& key = (*sort)->Cast<dd::LogicalOrder>().orders.front();
  const auto* column = As<dd::BoundReferenceExpression>(*key.expression);
  for (const dd::LogicalOperator* node : std::span(std::next(sort), above.end())) {
    // A row that fails must fail the query, even if it would not have been among the first.
    if (column == nullptr || node->type != Kind::LOGICAL_PROJECTION ||
        !std::ranges::all_of(node->expressions, CannotFail)) {
      return;
    }
    column = As<dd::BoundReferenceExpression>(*node->expressions[column->index]);
  }
  if (column != nullptr) {
    groups.Rank(column->index, {.descending = key.type == dd::OrderType::DESCENDING,
                                .nulls_first = key.null_order == dd::OrderByNullType::NULLS_FIRST,
                                .count = RowsKept((*std::prev(sort))->Cast<dd::LogicalLimit>()).second});
  }
}

void Limit(const dd::LogicalLimit& limit, Chunks& chunks) {
  const auto [first, end] = RowsKept(limit);
  size_t start = 0;
  for (const auto& chunk : chunks) {
    const size_t stop = start + chunk->size();
    const size_t from = std::clamp(first, start, stop);
    chunk->Slice(from - start, std::clamp(end, from, stop) - from);
    start = stop;
  }
  std::erase_if(chunks, [](const auto& chunk) { return chunk->size() == 0; });
}

/// The operators over the plan's read, from the top.
std::vector<const dd::LogicalOperator*> OperatorsAbove(const dd::LogicalOperator& plan) {
  std::vector<const dd::LogicalOperator*> above;
  for (const dd::LogicalOperator* node = &plan; IsSupported(*node); node = node->children.front().get()) {
    above.push_back(node);
  }
  return above;
}

/// Undoes ColumnBindingResolver, since DuckDB's optimiser needs columns by their bindings.
void RestoreBindings(dd::LogicalOperator& plan) {
  for (dd::LogicalOperator* node = &plan; !node->children.empty(); node = node->children.front().get()) {
    const auto bindings = node->children.front()->GetColumnBindings();
    dd::LogicalOperatorVisitor::EnumerateExpressions(*node, [&bindings](ExpressionPointer* expression) {
      dd::ExpressionIterator::VisitExpressionMutable<dd::BoundReferenceExpression>(
          *expression, [&bindings](const dd::BoundReferenceExpression& column, ExpressionPointer& slot) {
            slot = dd::make_uniq<ColumnReference>(column.GetAlias(), column.return_type, bindings[column.index]);
          });
    });
  }
}

}  // namespace

std::unique_ptr<dd::DataChunk> NewChunk(dd::ClientContext& context, const dd::vector<dd::LogicalType>& types,
                                        size_t capacity) {
  auto chunk = std::make_unique<dd::DataChunk>();
  chunk->Initialize(context, types, capacity);
  return chunk;
}

Chunks TakeRows(dd::ClientContext& context, const dd::DataChunk& all, std::span<dd::sel_t> rows) {
  Chunks chunks;
  for (size_t first = 0; first < rows.size(); first += STANDARD_VECTOR_SIZE) {
    const size_t count = std::min<size_t>(STANDARD_VECTOR_SIZE, rows.size() - first);
    chunks.push_back(NewChunk(context, all.GetTypes(), count));
    all.Copy(*chunks.back(), dd::SelectionVector(&rows[first]), count);
  }
  return chunks;
}

std::unique_ptr<dd::DataChunk> Evaluate(dd::ClientContext& context, std::span<const ExpressionPointer> expressions,
                                        dd::DataChunk& input) {
  auto output = std::make_unique<dd::DataChunk>();
  output->data.reserve(expressions.size());
  for (const ExpressionPointer& expression : expressions) {
    if (expression->GetExpressionClass() == dd::ExpressionClass::BOUND_REF) {
      output->data.emplace_back(input.data[expression->Cast<dd::BoundReferenceExpression>().index]);
    } else {
      dd::ExpressionExecutor(context, *expression)
          .ExecuteExpression(input, output->data.emplace_back(expression->return_type));
    }
  }
  output->SetCardinality(input);
  return output;
}

std::optional<Chunks> RunDirectly(dd::ClientContext& context, dd::LogicalOperator& plan,
                                  const ScanEnvironment& environment) {
  // Beyond this, DuckDB's parallel operators are worth their set-up.
  constexpr size_t kMaxRows = 1 << 20;
  constexpr size_t kMaxPartialRows = 1 << 15;
  constexpr size_t kBytesPerValue = 128;
  dd::LogicalOperator* scan = &plan;
  while (IsSupported(*scan)) {
    scan = scan->children.front().get();
  }
  const CubeRead* read = ReadOf(*scan);
  if (read == nullptr || read->rows == CubeRead::Rows::kDetail ||
      (read->rows == CubeRead::Rows::kPartial && read->EstimateRows() > kMaxPartialRows)) {
    return std::nullopt;
  }
  try {
    std::unique_ptr<CubeCursor> groups = SourceIn(*scan)->open();
    plan.ResolveOperatorTypes();
    const uint64_t room = environment.context.memory.RoomFor(0) / kBytesPerValue / scan->types.size();
    if (groups->rows().value_or(SIZE_MAX) > std::min(kMaxRows, room)) {
      HandOver(*scan, std::move(groups));
      return std::nullopt;
    }
    dd::ColumnBindingResolver().VisitOperator(plan);
    if (environment.fast_paths.top_n) {
      OfferCutoff(OperatorsAbove(plan), *groups);
    }
    return RunOver(context, plan, *groups);
  } catch (const dd::Exception&) {
    // DuckDB reorders conditions and applies limits early. If it meets the fault too, it reports it.
    RestoreBindings(plan);
    return std::nullopt;
  }
}

Chunks RunOver(dd::ClientContext& context, const dd::LogicalOperator& plan, CubeCursor& groups) {
  std::vector<const dd::LogicalOperator*> above = OperatorsAbove(plan);
  const dd::LogicalOperator& scan = above.empty() ? plan : *above.back()->children.front();
  const size_t all = groups.rows().value_or(SIZE_MAX);
  Chunks chunks;
  for (size_t rows = 0; rows < all; rows += chunks.back()->size()) {
    chunks.push_back(NewChunk(context, scan.types, std::min<size_t>(STANDARD_VECTOR_SIZE, all - rows)));
    groups.Next(context, *chunks.back());
    if (chunks.back()->size() == 0) {
      chunks.pop_back();
      break;
    }
  }
  while (!above.empty()) {
    const dd::LogicalOperator& node = *above.back();
    above.pop_back();
    if (node.type == Kind::LOGICAL_PROJECTION) {
      for (auto& chunk : chunks) {
        chunk = Evaluate(context, node.expressions, *chunk);
      }
    } else if (node.type == Kind::LOGICAL_AGGREGATE_AND_GROUP_BY) {
      chunks = AggregateDirectly(context, node.Cast<dd::LogicalAggregate>(), chunks);
    } else if (node.type == Kind::LOGICAL_FILTER) {
      Filter(context, node, chunks);
    } else if (node.type == Kind::LOGICAL_LIMIT) {
      Limit(node.Cast<dd::LogicalLimit>(), chunks);
    } else {
      const bool limited = !above.empty() && above.back()->type == Kind::LOGICAL_LIMIT;
      Sort(context, node.Cast<dd::LogicalOrder>(),
           limited ? RowsKept(above.back()->Cast<dd::LogicalLimit>()).second : SIZE_MAX, chunks);
    }
  }
  return chunks;
}

}  // namespace kyanite::sql
