#include "sql/workload.h"

#include <duckdb/parser/keyword_helper.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/planner/planner.hpp>

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "base/text.h"
#include "sql/bind/table_catalog.h"
#include "sql/dialects/translation.h"
#include "sql/duckdb/expression_parts.h"
#include "sql/execute/code_predicate.h"
#include "sql/match/column_match.h"
#include "sql/rewrite/cte_copies.h"
#include "sql/rewrite/early_aggregation.h"
#include "sql/rewrite/plan_analysis.h"
#include "sql/workload_columns.h"

namespace kyanite::sql {
namespace {

using Kind = dd::LogicalOperatorType;
using Test = dd::ExpressionType;

/// Tables without models.
class BareProject final : public ProjectView {
 public:
  explicit BareProject(std::vector<std::shared_ptr<const model::Table>> tables) : tables_(std::move(tables)) {}

  std::vector<std::string> TableNames() override {
    std::vector<std::string> names(tables_.size());
    std::ranges::transform(tables_, names.begin(), &model::Table::name);
    return names;
  }
  std::shared_ptr<const model::Table> FindTable(const std::string& name) override {
    const auto found = std::ranges::find_if(tables_, [&name](const auto& one) { return SameName(one->name, name); });
    return found == tables_.end() ? nullptr : *found;
  }
  const UserError* FindFault(const std::string& /*table*/) override { return nullptr; }
  std::span<const ServedModel* const> ModelsOfFact(const std::string& /*table*/) override { return {}; }
  std::span<const ServedModel* const> ModelsOfLookup(const std::string& /*table*/) override { return {}; }
  const scan::ModelFreshness& FreshnessOf(const ServedModel& /*model*/,
                                          std::span<const route::JoinUse> /*joins*/) override {
    FailCheck("there is a model");
  }
  scan::ReaderPointer FindCubed(const PendingRows& /*rows*/) override { return nullptr; }
  scan::ReaderPointer CubePending(const PendingRows& /*rows*/, const std::function<void()>& /*check*/) override {
    FailCheck("there is a model");
  }

 private:
  std::vector<std::shared_ptr<const model::Table>> tables_;
};

/// A segment without files, for the matcher to look at.
class ImaginedSegment {
 public:
  explicit ImaginedSegment(const ImaginedCube& cube) {
    catalog::Manifest manifest{std::vector<catalog::StoredDictionary>(cube.schema.dimensions.size()),
                               {cube.magnitudes, std::vector<catalog::TimeStep>(cube.schema.dimensions.size())}};
    manifest.extremes.magnitudes.resize(cube.schema.states.size(), std::numeric_limits<double>::infinity());
    auto lookups = std::make_shared<catalog::Lookups>();
    for (const model::Join& join : cube.schema.star.joins) {
      lookups->versions.push_back({join.table.name, {}});
    }
    auto segment =
        std::make_shared<catalog::Segment>(catalog::SegmentRows{.fact_rows = 1, .unmatched_rows = cube.unmatched_rows});
    segment->lookups = std::move(lookups);
    segment->pack =
        std::make_shared<catalog::Pack>(std::make_shared<model::CubeSchema>(cube.schema), std::move(manifest));
    const scan::OpenModel model({.definition = cube.definition, .segments = {segment}}, folder_, cache_, nullptr);
    freshness_.emplace(model, model, [](const std::string&) { return std::span<const Piece>(); });
    coverage_ = std::make_unique<scan::Coverage>(model, *freshness_, std::vector<model::Day>(),
                                                 std::span<const route::JoinUse>());
    coverage_->AddPending(model.readers.front());
  }

  [[nodiscard]] const scan::Coverage& coverage() const { return *coverage_; }

 private:
  storage::DataFolder folder_{""};
  storage::BlockCache cache_{0};
  std::optional<scan::ModelFreshness> freshness_;
  std::unique_ptr<scan::Coverage> coverage_;
};

/// Nothing unless it reads one of the project's tables, and no other input.
std::optional<std::pair<size_t, KeySide>> AsKeySide(const StarQuery& query, const dd::Expression& side) {
  std::vector<dd::ColumnBinding> read;
  ForEachColumn(side, [&read](const ColumnReference& column) { read.push_back(column.binding); });
  const model::Table* table = read.empty() ? nullptr : query.inputs[read.front().table_index].table;
  if (table == nullptr || ChangesOverTime(side) ||
      std::ranges::count(read, read.front().table_index, &dd::ColumnBinding::table_index) != std::ssize(read)) {
    return std::nullopt;
  }
  const auto name_of = [table](dd::ColumnBinding column) {
    return KeySide::Of(table->columns[column.column_index].name).sql;
  };
  return std::pair(read.front().table_index,
                   KeySide{table->columns[read.front().column_index].name, PrintWith(Unwidened(side), name_of)});
}

/// With `only_to`, the conditions are those of that input's left join.
void AddEqualities(const StarQuery& query, const ExpressionList& conditions, std::optional<size_t> only_to,
                   QueriedTables& tables) {
  for (const ExpressionPointer& condition : conditions) {
    if (condition->GetExpressionType() != Test::COMPARE_EQUAL) {
      continue;
    }
    const auto& equality = condition->Cast<dd::BoundComparisonExpression>();
    auto from = AsKeySide(query, *equality.left);
    auto to = AsKeySide(query, *equality.right);
    for (int turn = 0; turn < 2 && from && to && from->first != to->first; ++turn, std::swap(from, to)) {
      if (only_to ? to->first == *only_to : query.inputs[to->first].link == StarQuery::Link::kCross) {
        tables.equalities.push_back({from->first, to->first, from->second, to->second});
      }
    }
  }
}

std::set<DimensionId> DimensionsOf(const dd::Expression& expression) {
  std::set<DimensionId> dimensions;
  ForEachColumn(expression, [&dimensions](const ColumnReference& column) {
    if (column.binding.table_index == kDimensionTable) {
      dimensions.insert(IdAt<DimensionId>(column.binding.column_index));
    }
  });
  return dimensions;
}

/// As DimensionTest counts them.
uint32_t ListedValues(const dd::Expression& test) {
  const auto is_column = [](const ExpressionPointer& side) { return As<ColumnReference>(Unwidened(*side)) != nullptr; };
  if (test.GetExpressionType() == Test::COMPARE_EQUAL) {
    const auto& equality = test.Cast<dd::BoundComparisonExpression>();
    return is_column(equality.left) && equality.right->IsFoldable() ? 1 : 0;
  }
  if (test.GetExpressionType() == Test::COMPARE_IN) {
    const auto& children = test.Cast<dd::BoundOperatorExpression>().children;
    return is_column(children.front()) ? children.size() - 1 : 0;
  }
  if (test.GetExpressionType() != Test::CONJUNCTION_OR) {
    return 0;
  }
  const auto& choices = test.Cast<dd::BoundConjunctionExpression>().children;
  const bool lists = std::ranges::all_of(choices, [](const auto& choice) { return ListedValues(*choice) != 0; });
  return lists ? choices.size() : 0;
}

void NoteUses(const ColumnMatch& match, AggregationNeeds& found) {
  found.needs.shape = match.request.shape;
  for (const ExpressionPointer& predicate : match.predicates) {
    const std::set<DimensionId> tested = DimensionsOf(*predicate);
    if (tested.size() == 1 &&
        std::ranges::find(found.tests, *tested.begin(), &DimensionTest::dimension) == found.tests.end()) {
      found.tests.push_back({*tested.begin(), ListedValues(*predicate)});
    }
  }
  std::ranges::sort(found.tests);
  std::set<DimensionId> groups;
  for (const auto& output : match.outputs) {
    const auto* value = std::get_if<ExpressionPointer>(&output);
    if (value != nullptr && !(*value)->IsAggregate()) {
      groups.merge(DimensionsOf(**value));
    }
  }
  found.groups.assign(groups.begin(), groups.end());
}

std::map<std::string, std::optional<uint32_t>> ColumnsReadOf(const StarQuery& query, size_t fact) {
  std::map<std::string, std::optional<uint32_t>> columns;
  const auto add = [&](const ExpressionPointer& expression) {
    ForEachColumn(*expression, [&](const ColumnReference& column) {
      if (column.binding.table_index == fact) {
        columns.try_emplace(query.inputs[fact].table->columns[column.binding.column_index].name);
      }
    });
  };
  std::ranges::for_each(query.outputs, add);
  std::ranges::for_each(query.predicates, add);
  std::ranges::for_each(query.inputs, [&add](const auto& input) { std::ranges::for_each(input.conditions, add); });
  for (const ExpressionPointer& predicate : query.predicates) {
    if (const std::optional<dd::ColumnBinding> only = OnlyColumnOf(*predicate); only && only->table_index == fact) {
      columns[query.inputs[fact].table->columns[only->column_index].name] = ListedValues(*predicate);
    }
  }
  return columns;
}

struct Aggregation {
  StarQuery query;
  std::optional<size_t> rows_of;  // The input, if it only reads a fact table's rows.
};

AggregationNeeds MatchOne(dd::ClientContext& context, const Aggregation& aggregation, const ImaginedCube& cube,
                          const BoundSchema& bound, const scan::Coverage& coverage) {
  const StarQuery& query = aggregation.query;
  const model::Star& star = cube.schema.star;
  const size_t fact =
      std::ranges::find(query.inputs, bound.tables.front(), &StarQuery::Input::table) - query.inputs.begin();
  if (fact == query.inputs.size()) {
    return {};
  }
  AggregationNeeds found{.reads_fact = true};
  auto matched = query.inputs[fact].link == StarQuery::Link::kCross
                     ? MatchStar(context, query, fact, star, bound)
                     : route::Miss{"an outer join keeps rows that match no fact row"};
  auto* joined = std::get_if<StarMatch>(&matched);
  std::optional<route::Miss> miss =
      joined != nullptr ? KeepMatchedRows(*joined, star, bound, cube.unmatched_rows) : std::get<route::Miss>(matched);
  if (!miss && !cube.keeps_dropped_rows) {
    miss = route::FindDroppedRows(star, cube.unmatched_rows, joined->joins);
  }
  if (miss) {
    found.obstacle = miss->reason;
    return found;
  }
  found.fact_columns = ColumnsReadOf(query, fact);
  if (aggregation.rows_of) {
    found.obstacle = "it reads rows one by one";
    found.needs_rows = true;
    return found;
  }
  const Withheld nothing;
  const MatchScope scope{context, coverage, bound, *joined, nothing, false, cube.definition.settings.approximate,
                         false};
  auto columns = MatchColumns(scope);
  if (const auto* match = std::get_if<ColumnMatch>(&columns)) {
    NoteUses(*match, found);
    SuggestGrains(scope, found);
  } else {
    found.needs = std::get<ColumnMiss>(columns).needs;
    found.obstacle = std::get<ColumnMiss>(columns).obstacle;
    found.needs_rows = !found.obstacle.empty();
    SuggestComputedColumns(scope, found);
  }
  return found;
}

}  // namespace

std::string SqlName(const std::string& name) {
  return dd::KeywordHelper::WriteOptionallyQuoted(name);
}

KeySide KeySide::Of(const std::string& column) {
  return {column, fmt::format("{}.{}", kAliasMark, SqlName(column))};
}

std::string KeySide::Sql(const std::string& alias) const {
  std::string text;
  for (const char letter : sql) {
    text += letter == kAliasMark ? SqlName(alias) : std::string(1, letter);
  }
  return text;
}

struct Workload::Parts {
  BareProject project;
  std::unique_ptr<dd::Connection> connection;
  dd::ClientContext& context = *connection->context;
  std::vector<OperatorPointer> plans;  // That the aggregations point into.
  std::vector<Aggregation> aggregations;
  std::set<std::string> scanned;
  FactJudge judge{[](const model::Table& /*table*/) { return FactJudge::Role::kOther; },
                  [](dd::LogicalOperator& /*aggregate*/) { return true; }};

  /// Whether the rows of some fact table would have to be joined one by one.
  [[nodiscard]] bool HasOtherFacts(const StarQuery& query) const {
    size_t facts = 0;
    for (const StarQuery::Input& input : query.inputs) {
      const FactJudge::Role role =
          input.link == StarQuery::Link::kSubquery ? FactJudge::Role::kOther : RoleOf(**input.place, judge);
      const bool is_fact = role == FactJudge::Role::kFact;
      if (input.table == nullptr ? role != FactJudge::Role::kOther : is_fact && input.link == StarQuery::Link::kLeft) {
        return true;
      }
      facts += is_fact ? 1 : 0;
    }
    return facts > 1;
  }

  /// Adds a projection that is a star around a table with no snapshot. False for any other.
  bool CollectRows(dd::LogicalOperator& projection) {
    auto flattened = FlattenStar(context, projection);
    auto* query = std::get_if<StarQuery>(&flattened);
    if (query == nullptr || HasOtherFacts(*query)) {
      return false;
    }
    const auto fact = std::ranges::find_if(query->inputs, [this](const StarQuery::Input& input) {
      return input.table != nullptr && judge.role_of(*input.table) == FactJudge::Role::kFact;
    });
    if (fact == query->inputs.end()) {
      return false;
    }
    const size_t position = fact - query->inputs.begin();
    aggregations.push_back({std::move(*query), position});
    return true;
  }

  void Collect(dd::Binder& binder, dd::LogicalOperator& plan, dd::LogicalOperator& node, bool ignores_repeats,
               bool is_flattened) {
    if (node.type == Kind::LOGICAL_AGGREGATE_AND_GROUP_BY ||
        (node.type == Kind::LOGICAL_PROJECTION && ignores_repeats && !is_flattened)) {
      auto flattened = FlattenStar(context, node);
      auto* query = std::get_if<StarQuery>(&flattened);
      const bool is_star = query != nullptr && !HasOtherFacts(*query);
      is_flattened = is_star || AggregateEarly(binder, node, ignores_repeats, judge);
      if (is_star) {
        aggregations.push_back({std::move(*query)});
      }
    } else if (node.type == Kind::LOGICAL_PROJECTION && !is_flattened) {
      is_flattened = CollectRows(node);
    } else if (node.type == Kind::LOGICAL_GET && !is_flattened && RoleOf(node, judge) == FactJudge::Role::kFact) {
      CollectRows(*plans.emplace_back(ProjectColumnsRead(binder, plan, node.Cast<dd::LogicalGet>())));
    }
    for (size_t child = 0; child < node.children.size(); ++child) {
      // A subquery is routed on its own.
      const bool is_subquery = child == 1 && IgnoresRepeatsOf(node, child, false);
      Collect(binder, plan, *node.children[child], IgnoresRepeatsOf(node, child, ignores_repeats),
              is_flattened && !is_subquery);
    }
  }

  void CollectScans(const dd::LogicalOperator& node) {
    std::ranges::for_each(node.children, [this](const OperatorPointer& child) { CollectScans(*child); });
    if (const model::Table* table =
            node.type == Kind::LOGICAL_GET ? ScannedTable(node.Cast<dd::LogicalGet>()) : nullptr) {
      scanned.insert(table->name);
    }
  }
};

Workload::Workload(const Database& database, std::vector<std::shared_ptr<const model::Table>> tables,
                   const std::string& time_zone)
    : parts_(std::make_unique<Parts>(BareProject(std::move(tables)), database.Connect(time_zone))) {
  ShowTables(*parts_->connection, parts_->project);
}

Workload::~Workload() = default;

void Workload::SetRoles(std::function<Role(const std::string& table)> role_of) {
  parts_->judge.role_of = [role_of = std::move(role_of)](const model::Table& table) {
    const auto [is_fact, is_lookup] = role_of(table.name);
    return !is_fact ? FactJudge::Role::kOther : is_lookup ? FactJudge::Role::kFactAndLookup : FactJudge::Role::kFact;
  };
}

std::set<std::string> Workload::ScannedTables() const {
  return parts_->scanned;
}

size_t Workload::Add(const std::string& sql, dialect::Dialect dialect) {
  dd::ClientContext& context = parts_->context;
  const size_t before = parts_->aggregations.size();
  Translation translation(sql, dialect, parts_->project);
  try {
    dd::Parser parser(context.GetParserOptions());
    parser.ParseQuery(translation.text());
    if (parser.statements.size() != 1 || parser.statements.front()->type != dd::StatementType::SELECT_STATEMENT ||
        !parser.statements.front()->named_param_map.empty()) {
      return 0;
    }
    translation.Rewrite(context, *parser.statements.front());
    context.RunFunctionInTransaction([&] {
      dd::Planner planner(context);
      planner.CreatePlan(std::move(parser.statements.front()));
      InlineCtes(*planner.binder, planner.plan);
      DropNeedlessSorts(*planner.plan);
      BlankUnusedOutputs(context, *planner.plan);
      dd::LogicalOperator& plan = *parts_->plans.emplace_back(std::move(planner.plan));
      parts_->Collect(*planner.binder, plan, plan, false, false);
      if (parts_->aggregations.size() != before) {
        parts_->CollectScans(plan);
      }
    });
  } catch (const dd::Exception& exception) {
    parts_->aggregations.resize(before);
    throw translation.ErrorOf(dd::ErrorData(exception));
  }
  return parts_->aggregations.size() - before;
}

std::vector<QueriedTables> Workload::Tables() const {
  std::vector<QueriedTables> all;
  for (const auto& [query, rows_of] : parts_->aggregations) {
    QueriedTables& tables = all.emplace_back(QueriedTables{.fact = rows_of});
    for (const StarQuery::Input& input : query.inputs) {
      const bool is_left = input.link == StarQuery::Link::kLeft;
      if (is_left) {
        AddEqualities(query, input.conditions, tables.inputs.size(), tables);
      }
      tables.inputs.push_back({input.table != nullptr ? input.table->name : "", is_left});
    }
    AddEqualities(query, query.predicates, std::nullopt, tables);
  }
  return all;
}

std::vector<AggregationNeeds> Workload::Match(const ImaginedCube& cube) {
  dd::ClientContext& context = parts_->context;
  const auto bound = BindSchema(cube.schema, *parts_->project.FindTable(cube.schema.star.fact.name), context);
  if (const auto* miss = std::get_if<route::Miss>(&bound)) {
    throw UserError(ErrorCode::kInvalidDefinition, "Cannot match queries to model '{}': {}.", cube.definition.name.text,
                    miss->reason);
  }
  const ImaginedSegment segment(cube);
  std::vector<AggregationNeeds> found;
  for (const Aggregation& query : parts_->aggregations) {
    try {
      context.RunFunctionInTransaction(
          [&] { found.push_back(MatchOne(context, query, cube, std::get<BoundSchema>(bound), segment.coverage())); });
    } catch (const dd::Exception& exception) {
      found.push_back({.reads_fact = true, .obstacle = MessageOf(dd::ErrorData(exception))});
    }
  }
  return found;
}

}  // namespace kyanite::sql
