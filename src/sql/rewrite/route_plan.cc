#include "sql/rewrite/route_plan.h"

#include <duckdb/optimizer/column_binding_replacer.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <duckdb/planner/operator/logical_comparison_join.hpp>
#include <duckdb/planner/operator/logical_cross_product.hpp>
#include <duckdb/planner/operator/logical_filter.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "sql/execute/code_predicate.h"
#include "sql/execute/snapshot_read.h"
#include "sql/functions/merge_aggregates.h"
#include "sql/functions/sketch_aggregates.h"
#include "sql/rewrite/cell_values.h"
#include "sql/rewrite/derived_columns.h"
#include "sql/rewrite/grouping_sets.h"

namespace kyanite::sql {
namespace {

template <typename Id>
size_t AddOnce(std::vector<Id>& ids, Id id) {
  const size_t position = std::ranges::find(ids, id) - ids.begin();
  if (position == ids.size()) {
    ids.push_back(id);
  }
  return position;
}

std::optional<DimensionId> DimensionOf(dd::ColumnBinding column) {
  return column.table_index == kDimensionTable ? std::optional(IdAt<DimensionId>(column.column_index)) : std::nullopt;
}

/// Puts `other` in the place of `node`, and points those that read it at `columns`.
void Replace(OperatorPointer other, std::span<const dd::ColumnBinding> columns, OperatorPointer& root,
             OperatorPointer& node) {
  dd::ColumnBindingReplacer replacer;
  for (size_t column = 0; const dd::ColumnBinding old : node->GetColumnBindings()) {
    replacer.replacement_bindings.emplace_back(old, columns[column++]);
  }
  node = std::move(other);
  replacer.VisitOperator(*root);
}

/// The columns of a snapshot that the plan reads.
struct LookupScan {
  dd::idx_t table_index;
  std::vector<size_t> columns;  // Of the table.
  dd::vector<dd::LogicalType> types;
};

class RoutePlanner {
 public:
  RoutePlanner(dd::Binder& binder, Route& route)
      : binder_(binder),
        context_(binder.context),
        match_(route.columns),
        cube_(*route.cube),
        schema_(cube_.schema),
        table_index_(binder.GenerateTableIndex()) {
    read_->name = route.model->name() + "/" + route.indexes.front()->id;
    read_->joins_by_shard = route.model->definition.settings.shard_join;
    read_->plan = {.example = cube_.example, .states = {model::kRowsState}, .counts_rows = match_.request.detail};
    for (size_t number = 0; number < cube_.packs.size(); ++number) {
      const scan::CoveredPack& pack = cube_.packs[number];
      read_->plan.Add({pack.reader, route.indexes[number], pack.parts, pack.RowsOf(*route.indexes[number])},
                      match_.request.shape.dimensions, [&](const scan::ScanPart& other) {
                        return SnapshotsOf(*other.reader) == SnapshotsOf(*pack.reader) &&
                               (!match_.built_only || pack.reader != cube_.pending_rows);
                      });
    }
  }

  std::shared_ptr<const CubeRead> Apply(const ScanEnvironment& environment, OperatorPointer& root,
                                        OperatorPointer& node, std::optional<uint64_t> leaders) {
    DerivedColumns derived(match_, environment, read_->plan);
    ForEachExpression([&derived](ExpressionPointer& expression) { derived.Rewrite(expression); });
    std::ranges::for_each(match_.cell_sums, [&derived](CellSum& sum) { derived.Rewrite(sum.value); });
    PushFilters();
    std::ranges::for_each(read_->plan.groups, &scan::ScanGroup::ChooseFiles);
    if (environment.fast_paths.cell_values) {
      TestInScan(context_, match_, read_->plan);
      SumInScan(context_, match_, read_->plan);
    }
    read_->rows = match_.request.detail  ? CubeRead::Rows::kDetail
                  : ScanCanFinish(*node) ? CubeRead::Rows::kFinal
                                         : CubeRead::Rows::kPartial;
    if (leaders && read_->rows != CubeRead::Rows::kFinal) {
      return nullptr;
    }
    const bool has_plain_sets = environment.fast_paths.streaming && HasPlainSets(*node);
    // Dimensions take the scan's first columns, so all of them are placed before any measure.
    ForEachExpression([this](ExpressionPointer& expression) { PlaceDimensions(*expression); });
    ForEachExpression([this](ExpressionPointer& expression) {
      Rebind(expression, [this](const ColumnReference& column) { return Place(column); });
    });
    if (read_->rows == CubeRead::Rows::kPartial && has_plain_sets && IsWorthAScanForEachSet(*node)) {
      read_->rows = CubeRead::Rows::kFinal;
      const dd::vector<ExpressionPointer> outputs = PlaceOutputs();
      OperatorPointer sets = ScanEachSet(binder_, node->Cast<dd::LogicalAggregate>(), *read_, outputs, environment);
      const dd::vector<dd::ColumnBinding> columns = sets->GetColumnBindings();
      Replace(std::move(sets), columns, root, node);
      return read_;
    }
    if (read_->rows != CubeRead::Rows::kFinal) {
      ReplaceInput(environment, *node);
      return read_;
    }
    dd::vector<ExpressionPointer> outputs = PlaceOutputs();
    if (leaders && !read_->FindLeaders(*leaders, environment.context)) {
      return nullptr;
    }
    ReplaceAggregate(MakeScan(table_index_, SourceOf(read_, environment), environment), std::move(outputs), root, node);
    return read_;
  }

 private:
  /// Tells apart the versions that segments have of the lookups whose columns are derived.
  [[nodiscard]] std::string SnapshotsOf(const storage::SegmentReader& reader) const {
    std::string paths;
    for (const DerivedLookup& lookup : match_.lookups) {
      paths += reader.segment().lookups->FindSnapshot(lookup.table->name)->path;
    }
    return paths;
  }

  /// Turns the predicates over one dimension into sets of codes. The others stay in the match.
  void PushFilters() {
    std::vector<scan::ScanGroup>& groups = read_->plan.groups;
    PushPredicates(context_, match_.predicates, DimensionOf, read_->plan, groups);
    if (match_.built_only) {  // The pending rows come last.
      ExpressionList inside;
      inside.push_back(std::move(match_.built_only));
      PushPredicates(context_, inside, DimensionOf, read_->plan,
                     std::span(groups).first(groups.size() - (cube_.pending_rows ? 1 : 0)));
      KYANITE_CHECK(inside.empty());
    }
  }

  /// Whether it is an aggregate that needs nothing but the scan's cells.
  [[nodiscard]] bool ReadsScanAlone(const dd::LogicalOperator& node) const {
    return node.type == dd::LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY && match_.predicates.empty() &&
           match_.lookups.empty() && match_.extras.empty();
  }

  /// Whether it has several grouping sets, each of which a scan could finish.
  [[nodiscard]] bool HasPlainSets(const dd::LogicalOperator& node) const {
    const auto is_plain = [&plan = read_->plan](const auto& output) {
      const auto* group = std::get_if<ExpressionPointer>(&output);
      const auto* column = group != nullptr ? As<ColumnReference>(**group) : nullptr;
      const auto is_distinct = [column](const scan::ScanGroup& one) {
        return one.IsDistinct(*DimensionOf(column->binding));
      };
      return group == nullptr || (column != nullptr && plan.TypeOf(*DimensionOf(column->binding)).ComparesAsHeld() &&
                                  std::ranges::all_of(plan.groups, is_distinct));
    };
    return ReadsScanAlone(node) && node.Cast<dd::LogicalAggregate>().grouping_sets.size() > 1 &&
           std::ranges::all_of(match_.outputs, is_plain);
  }

  /// DuckDB would hash each of the finest groups once for each set.
  [[nodiscard]] bool IsWorthAScanForEachSet(const dd::LogicalOperator& node) const {
    constexpr uint64_t kManyGroups = 50'000;
    constexpr uint64_t kMostRowsPerGroup = 16;
    constexpr size_t kMostSets = 16;
    const uint64_t groups = read_->EstimateRows();
    return groups >= kManyGroups && groups * kMostRowsPerGroup >= read_->plan.rows() &&
           node.Cast<dd::LogicalAggregate>().grouping_sets.size() <= kMostSets;
  }

  [[nodiscard]] bool ScanCanFinish(const dd::LogicalOperator& node) const {
    if (!ReadsScanAlone(node)) {
      return false;
    }
    std::vector<DimensionId> groups;
    std::vector<DimensionId> operands;  // Of the groups that are expressions.
    bool has_expression = false;
    for (const auto& output : match_.outputs) {
      const auto* group = std::get_if<ExpressionPointer>(&output);
      if (group != nullptr && (*group)->IsAggregate()) {
        return false;
      }
      if (group != nullptr) {
        has_expression = has_expression || As<ColumnReference>(**group) == nullptr;
        std::vector<DimensionId>& list = As<ColumnReference>(**group) != nullptr ? groups : operands;
        ForEachColumn(**group,
                      [&list](const ColumnReference& column) { list.push_back(*DimensionOf(column.binding)); });
      }
    }
    const scan::ScanPlan& plan = read_->plan;
    const auto follows_from_group = [&](DimensionId id) {
      return std::ranges::any_of(groups, [&](DimensionId group) { return plan.Determines(group, id); });
    };
    const auto has_a_code_for_each_value = [&](DimensionId id) {
      const auto is_distinct = [id](const scan::ScanGroup& group) { return group.IsDistinct(id); };
      return plan.TypeOf(id).ComparesAsHeld() &&
             (std::ranges::all_of(plan.groups, is_distinct) || follows_from_group(id));
    };
    // A key may lead to other values in another version of its lookup.
    const bool has_one_version = std::ranges::all_of(plan.parts(), [&plan](const scan::ScanPart& part) {
      return part.reader->segment().lookups == plan.groups.front().parts.front().reader->segment().lookups;
    });
    const auto& aggregate = node.Cast<dd::LogicalAggregate>();
    return aggregate.grouping_sets.size() <= 1 && aggregate.grouping_functions.empty() &&
           (!groups.empty() || !has_expression) && std::ranges::all_of(groups, has_a_code_for_each_value) &&
           std::ranges::all_of(operands, follows_from_group) && (operands.empty() || has_one_version);
  }

  template <typename Visitor>
  void ForEachExpression(Visitor visit) {
    for (auto& output : match_.outputs) {
      if (auto* expression = std::get_if<ExpressionPointer>(&output)) {
        visit(*expression);
      }
    }
    std::ranges::for_each(match_.predicates, visit);
    for (DerivedLookup& lookup : match_.lookups) {
      std::ranges::for_each(lookup.equalities, visit);
    }
    for (StarQuery::Input& extra : match_.extras) {
      std::ranges::for_each(extra.conditions, visit);
    }
  }

  void PlaceDimensions(const dd::Expression& expression) {
    ForEachColumn(expression, [this](const ColumnReference& column) {
      const auto [table, position] = column.binding;
      if (table == kDimensionTable &&
          AddOnce(read_->plan.dimensions, IdAt<DimensionId>(position)) == read_->types.size()) {
        read_->types.push_back(column.return_type);
      }
    });
  }

  /// Where a column of the match is in the new plan.
  dd::ColumnBinding Place(const ColumnReference& column) {
    const auto [table, position] = column.binding;
    if (table == kDimensionTable) {
      return {table_index_, AddOnce(read_->plan.dimensions, IdAt<DimensionId>(position))};
    }
    if (table == kPartTable) {
      const StoredMeasure& part = match_.parts[position];
      return AddMeasure(part.function, part, part.type)->binding;
    }
    if (table >= match_.first_extra) {
      return match_.extras[table - match_.first_extra].BindingOf(position);
    }
    LookupScan& scan = lookups_.contains(table) ? lookups_.at(table) : lookups_[table] = {binder_.GenerateTableIndex()};
    const size_t placed = AddOnce(scan.columns, position);
    if (placed == scan.types.size()) {
      scan.types.push_back(column.return_type);
    }
    return {scan.table_index, placed};
  }

  /// A column of the scan. A count reads only the first of the measure's states.
  dd::unique_ptr<ColumnReference> AddMeasure(const measure::MeasureFunction* function, const StoredMeasure& measure,
                                             const dd::LogicalType& type) {
    CubeRead::Finished& finished = read_->measures.emplace_back(function, measure.argument);
    finished.fractions = measure.fractions;
    finished.field = measure.field;
    for (const StateId state : measure.states) {
      finished.states.push_back(AddOnce(read_->plan.states, state));
    }
    read_->plan.counts_rows = read_->plan.counts_rows || NeedsRowCount(function, measure);
    read_->types.push_back(type);
    return dd::make_uniq<ColumnReference>(type, dd::ColumnBinding(table_index_, read_->types.size() - 1));
  }

  /// A sum needs it only to tell that all its values were NULL.
  [[nodiscard]] bool NeedsRowCount(const measure::MeasureFunction* function, const StoredMeasure& measure) const {
    if (function == &measure::kSumFunction) {
      return std::ranges::any_of(read_->plan.parts(), [&measure](const scan::ScanPart& part) {
        const std::vector<StateId>& stored = part.index->stored_states;
        return std::ranges::find(stored, measure.states.front()) != stored.end();
      });
    }
    return function == &measure::kCountFunction || function == &measure::kAverageFunction;
  }

  /// The aggregate's outputs over the columns of a scan that finishes it.
  dd::vector<ExpressionPointer> PlaceOutputs() {
    dd::vector<ExpressionPointer> outputs;
    for (auto& output : match_.outputs) {
      const auto* measure = std::get_if<StoredMeasure>(&output);
      outputs.push_back(measure != nullptr ? AddMeasure(measure->function, *measure, measure->type)
                                           : std::move(std::get<ExpressionPointer>(output)));
    }
    return outputs;
  }

  void ReplaceAggregate(OperatorPointer scan, dd::vector<ExpressionPointer> outputs, OperatorPointer& root,
                        OperatorPointer& node) {
    if (!std::ranges::all_of(outputs, [](const auto& one) { return As<ColumnReference>(*one); })) {
      auto projection = dd::make_uniq<dd::LogicalProjection>(binder_.GenerateTableIndex(), std::move(outputs));
      projection->AddChild(std::move(scan));
      const dd::vector<dd::ColumnBinding> columns = projection->GetColumnBindings();
      Replace(std::move(projection), columns, root, node);
      return;
    }
    dd::vector<dd::ColumnBinding> columns(outputs.size());
    std::ranges::transform(outputs, columns.begin(),
                           [](const ExpressionPointer& one) { return one->Cast<ColumnReference>().binding; });
    Replace(std::move(scan), columns, root, node);
  }

  ExpressionPointer MergeMeasure(const StoredMeasure& measure) {
    if (measure.function->is_sketch()) {
      ExpressionList encoded;
      encoded.emplace_back(AddMeasure(&measure::kEncodedFunction, measure, dd::LogicalType::BLOB));
      return MergeSketches(schema_[measure.states.front()], {measure.function, measure.fractions}, measure.type,
                           std::move(encoded), nullptr);
    }
    dd::vector<ExpressionPointer> parts;
    if (measure.function == &measure::kAverageFunction) {
      const bool exact = measure.argument.kind != TypeKind::kFloat;
      parts.push_back(
          AddMeasure(&measure::kSumFunction, measure, exact ? dd::LogicalType::HUGEINT : dd::LogicalType::DOUBLE));
      parts.push_back(AddMeasure(&measure::kCountFunction, measure, dd::LogicalType::BIGINT));
    } else {
      parts.push_back(AddMeasure(measure.function, measure, measure.type));
    }
    ExpressionPointer merged = MergeParts(context_, measure.function, measure.argument, std::move(parts), nullptr);
    KYANITE_CHECK(merged->return_type == measure.type);
    return merged;
  }

  void ReplaceInput(const ScanEnvironment& environment, dd::LogicalOperator& node) {
    const size_t groups = match_.outputs.size() - node.expressions.size();
    for (size_t output = 0; output < match_.outputs.size(); ++output) {
      ExpressionPointer& target =
          output < groups ? node.Cast<dd::LogicalAggregate>().groups[output] : node.expressions[output - groups];
      auto* measure = std::get_if<StoredMeasure>(&match_.outputs[output]);
      target =
          measure != nullptr ? MergeMeasure(*measure) : std::move(std::get<ExpressionPointer>(match_.outputs[output]));
    }
    OperatorPointer input = JoinLookups(environment);
    // An input may lie under the join of a later one, so all are taken out before any is changed.
    std::vector<OperatorPointer> extras(match_.extras.size());
    std::ranges::transform(match_.extras, extras.begin(),
                           [](StarQuery::Input& extra) { return std::move(*extra.place); });
    for (size_t extra = 0; extra < extras.size(); ++extra) {
      input = Join(std::move(input), std::move(extras[extra]), match_.extras[extra]);
    }
    if (!match_.predicates.empty()) {
      auto filter = dd::make_uniq<dd::LogicalFilter>();
      std::ranges::move(match_.predicates, std::back_inserter(filter->expressions));
      filter->AddChild(std::move(input));
      input = std::move(filter);
    }
    node.children.front() = std::move(input);
  }

  /// The read, once for each set of snapshots that its segments have of the derived lookups. There is mostly one.
  [[nodiscard]] std::vector<std::shared_ptr<const CubeRead>> SplitBySnapshots() const {
    std::map<std::string, std::shared_ptr<CubeRead>> reads;
    for (const scan::ScanGroup& group : read_->plan.groups) {
      std::shared_ptr<CubeRead>& read = reads[SnapshotsOf(*group.parts.front().reader)];
      if (!read) {
        read = std::make_shared<CubeRead>(*read_);
        read->plan.example = group.parts.front().reader;
        read->plan.groups.clear();
      }
      read->plan.groups.push_back(group);
    }
    const auto all = std::views::values(reads);
    return {all.begin(), all.end()};
  }

  /// The cells, each joined to its own segment's snapshots.
  OperatorPointer JoinLookups(const ScanEnvironment& environment) {
    const auto reads = match_.lookups.empty() || read_->plan.groups.empty()
                           ? std::vector<std::shared_ptr<const CubeRead>>{read_}
                           : SplitBySnapshots();
    const auto scan = [&](dd::idx_t table_index, const auto& source_for) {
      std::vector<ScanSource> sources(reads.size());
      std::ranges::transform(reads, sources.begin(), source_for);
      return MakeScan(table_index, sources.size() == 1 ? std::move(sources.front()) : Numbered(std::move(sources)),
                      environment);
    };
    OperatorPointer input = scan(table_index_, [&](const auto& read) { return SourceOf(read, environment); });
    const std::set<size_t> matched = LookupsThatMustMatch();
    for (DerivedLookup& lookup : match_.lookups) {
      const LookupScan& own = lookups_.at(lookup.number);
      if (reads.size() > 1) {
        lookup.equalities.push_back(MakeComparison(
            dd::ExpressionType::COMPARE_EQUAL, MakeColumn(dd::LogicalType::UBIGINT, table_index_, read_->types.size()),
            MakeColumn(dd::LogicalType::UBIGINT, own.table_index, own.types.size())));
      }
      const auto snapshot_for = [&](const auto& read) {
        return SnapshotSource(read->plan.example, *lookup.table, own.columns, own.types, environment);
      };
      input = JoinOn(matched.contains(lookup.number) ? dd::JoinType::INNER : dd::JoinType::LEFT, std::move(input),
                     scan(own.table_index, snapshot_for), std::move(lookup.equalities));
    }
    return input;
  }

  /// Those without whose row a predicate drops a cell. An inner join lets their keys reach the scan.
  [[nodiscard]] std::set<size_t> LookupsThatMustMatch() const {
    std::set<size_t> numbers;
    std::vector<const ExpressionList*> conditions{&match_.predicates};
    for (const DerivedLookup& lookup : std::views::reverse(match_.lookups)) {
      const auto is_own = [table = lookups_.at(lookup.number).table_index](const ColumnReference& column) {
        return column.binding.table_index == table;
      };
      const auto needs_row = [&is_own](const ExpressionList* list) {
        return std::ranges::any_of(*list,
                                   [&is_own](const auto& condition) { return RejectsNulls(*condition, is_own); });
      };
      if (std::ranges::any_of(conditions, needs_row)) {
        numbers.insert(lookup.number);
        conditions.push_back(&lookup.equalities);
      }
    }
    return numbers;
  }

  OperatorPointer JoinOn(dd::JoinType type, OperatorPointer left, OperatorPointer right, ExpressionList conjuncts) {
    ExpressionPointer condition =
        conjuncts.empty() ? MakeConstant(dd::Value::BOOLEAN(true)) : AllOf(std::move(conjuncts));
    return dd::LogicalComparisonJoin::CreateJoin(context_, type, dd::JoinRefType::REGULAR, std::move(left),
                                                 std::move(right), std::move(condition));
  }

  OperatorPointer Join(OperatorPointer cells, OperatorPointer other, StarQuery::Input& input) {
    if (input.link == StarQuery::Link::kCross) {
      return dd::LogicalCrossProduct::Create(std::move(cells), std::move(other));
    }
    if (input.link == StarQuery::Link::kLeft) {
      return JoinOn(dd::JoinType::LEFT, std::move(cells), std::move(other), std::move(input.conditions));
    }
    auto condition = input.conditions.begin();
    dd::LogicalOperatorVisitor::EnumerateExpressions(*other,
                                                     [&](ExpressionPointer* own) { *own = std::move(*condition++); });
    other->children[0] = std::move(cells);
    return other;
  }

  dd::Binder& binder_;
  dd::ClientContext& context_;
  ColumnMatch& match_;
  const scan::Coverage& cube_;
  const model::CubeSchema& schema_;
  dd::idx_t table_index_;
  std::map<dd::idx_t, LookupScan> lookups_;  // By number in the star.
  std::shared_ptr<CubeRead> read_ = std::make_shared<CubeRead>();
};

}  // namespace

std::shared_ptr<const CubeRead> ApplyRoute(dd::Binder& binder, Route& route, const ScanEnvironment& environment,
                                           OperatorPointer& root, OperatorPointer& node,
                                           std::optional<uint64_t> leaders) {
  return RoutePlanner(binder, route).Apply(environment, root, node, leaders);
}

}  // namespace kyanite::sql
