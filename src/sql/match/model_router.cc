#include "sql/match/model_router.h"

#include <algorithm>
#include <utility>

#include "base/activity.h"
#include "base/text.h"
#include "measure/registry.h"
#include "sql/bind/table_catalog.h"
#include "sql/match/period_filter.h"

namespace kyanite::sql {
namespace {

struct Candidate {
  size_t fact;  // Position in the query's inputs.
  const ServedModel* model;
  uint64_t least_rows = 0;
};

/// The columns that an index would have to know of. Those of joins it need not.
route::ColumnSet ColumnsOf(const StarQuery& query) {
  route::ColumnSet columns;
  const auto add = [&](const ColumnReference& column) {
    if (const model::Table* table = query.inputs[column.binding.table_index].table) {
      columns.Add(table->name, table->columns[column.binding.column_index].name);
    }
  };
  for (const ExpressionPointer& output : query.outputs) {
    ForEachColumn(*output, add);
  }
  for (const ExpressionPointer& predicate : query.predicates) {
    const auto* comparison = As<dd::BoundComparisonExpression>(*predicate);
    if (comparison == nullptr || comparison->left->IsFoldable() || comparison->right->IsFoldable()) {
      ForEachColumn(*predicate, add);
    }
  }
  return columns;
}

bool HasTopList(const ServedModel& model) {
  return !model.segments.empty() && std::ranges::find(model.schema().states, &measure::kTopListKind,
                                                      &measure::State::kind) != model.schema().states.end();
}

/// The most promising first.
std::vector<Candidate> FindCandidates(const StarQuery& query, ProjectView& view, bool ranks) {
  std::vector<Candidate> candidates;
  for (size_t fact = 0; fact < query.inputs.size(); ++fact) {
    const StarQuery::Input& input = query.inputs[fact];
    for (const ServedModel* model :
         input.table != nullptr ? view.ModelsOfFact(input.table->name) : std::span<const ServedModel* const>()) {
      if (input.link == StarQuery::Link::kCross && (!ranks || HasTopList(*model))) {
        candidates.push_back({fact, model});
      }
    }
  }
  if (candidates.size() > 1) {
    const route::ColumnSet columns = ColumnsOf(query);
    for (Candidate& candidate : candidates) {
      candidate.least_rows = candidate.model->footprint().LeastRows(columns);
    }
    std::ranges::stable_sort(candidates, {},
                             [](const Candidate& one) { return std::pair(one.model->is_former, one.least_rows); });
  }
  return candidates;
}

route::Miss Stale(const scan::Coverage& cube) {
  return {
      .reason = cube.pending_cause ? scan::DescribePending(cube) : "its inner joins dropped rows that this query needs",
      .distance = 0};
}

uint64_t BytesOf(const model::Table& table) {
  uint64_t bytes = 0;
  std::ranges::for_each(table.files, [&bytes](const Piece& file) { bytes += file.size; });
  return bytes;
}

/// Adds the tables whose rows reach `node` without being grouped.
void FindRowTables(const dd::LogicalOperator& node, std::vector<const model::Table*>& tables) {
  using Kind = dd::LogicalOperatorType;
  if (node.type == Kind::LOGICAL_GET && ScannedTable(node.Cast<dd::LogicalGet>()) != nullptr) {
    tables.push_back(ScannedTable(node.Cast<dd::LogicalGet>()));
  } else if (node.type != Kind::LOGICAL_AGGREGATE_AND_GROUP_BY && node.type != Kind::LOGICAL_DISTINCT) {
    std::ranges::for_each(node.children, [&tables](const OperatorPointer& child) { FindRowTables(*child, tables); });
  }
}

bool ReadsByOtherZone(const model::CubeSchema& schema, std::span<const std::shared_ptr<const model::Table>> tables) {
  bool reads = false;
  model::ForEachExpression(schema, [&](const Expression& expression) {
    for (const StarColumn& read : expression.columns) {
      const model::Table& table = *tables[read.table];
      const model::TableColumn* column = table.FindColumn(read.name);
      reads |= column != nullptr && column->zone_dependent && !table.profile.empty() &&
               !SameName(table.time_zone, schema.star.time_zone);
    }
  });
  return reads;
}

/// Whether the model's frozen segments have all the rows that an archived file had in the range.
bool HoldsRowsOf(const ServedModel& model, const Piece& file, model::DayRange range) {
  const auto holds = [&file](const catalog::SegmentPointer& segment) {
    const Piece* own = FindPath(segment->fact_files, file.path);
    return segment->frozen && own != nullptr && own->LooksLike(file);
  };
  if (const catalog::FilePeriods* file_periods = model.ledger->Find(file)) {
    return std::ranges::all_of(file_periods->periods, [&](model::Day period) {
      return !model::PeriodOf(period, model.definition.partition->every).Overlaps(range) ||
             std::ranges::any_of(catalog::StackAt(model.segments, period), holds);
    });
  }
  return std::ranges::any_of(model.segments, [&](const catalog::SegmentPointer& segment) {
    return segment->range.Overlaps(range) && holds(segment);
  });
}

/// All periods of the segments that hold some of these.
std::vector<model::Day> PeriodsRead(const ServedModel& model, std::span<const model::Day> periods) {
  const auto is_read = [periods](const catalog::SegmentPointer& segment) {
    const auto next = std::ranges::lower_bound(periods, segment->range.first);
    return next != periods.end() && *next < segment->range.end;
  };
  std::vector<model::Day> all;
  for (const auto& [period, bounds] : model.ledger->bounds) {
    if (std::ranges::any_of(catalog::StackAt(model.segments, period), is_read)) {
      all.push_back(period);
    }
  }
  return all;
}

/// In microseconds, for a grain of a column. What was measured may be a column that is computed from that one.
int64_t TimeStepOf(const TimeGrain& grain, const scan::Coverage& cube, const BoundSchema& bound) {
  const size_t position = grain.base->Cast<ColumnReference>().binding.column_index;
  const std::string& measured = cube.schema[grain.dimension].value.columns.front().name;
  return SameName(measured, bound.tables.front()->columns[position].name) ? cube.TimeStepOf(grain.dimension) : 1;
}

route::Miss NoCandidate(const StarQuery& query, ProjectView& view) {
  const model::Table* first = nullptr;
  for (const StarQuery::Input& input : query.inputs) {
    if (input.table != nullptr && !view.ModelsOfFact(input.table->name).empty()) {
      return {fmt::format("its outer join keeps rows that match no row of {}", input.table->name)};
    }
    first = first != nullptr ? first : input.table;
  }
  return {fmt::format("no model has {} as its fact table", first->name)};
}

route::Miss OfModel(route::Miss miss, const ServedModel& model, bool detail) {
  miss.model = model.name();
  miss.reason =
      fmt::format("{}model {}: {}", detail ? "the query reads rows one by one; " : "", miss.model, miss.reason);
  return miss;
}

}  // namespace

PendingRows PendingRowsOf(const Route& route) {
  return {*route.model, *route.cube, route.columns.request};
}

dd::ClientContext& ModelRouter::Builder(const std::string& time_zone) {
  std::unique_ptr<dd::Connection>& builder = builders_[time_zone];
  if (!builder) {
    builder = database_.Connect(time_zone);
    ShowTables(*builder, view_);
  }
  return *builder->context;
}

const std::variant<BoundSchema, route::Miss>& ModelRouter::Bind(const ServedModel& model) {
  const model::CubeSchema& schema = model.schema();
  std::vector<std::shared_ptr<const model::Table>> tables(schema.star.table_count());
  for (size_t number = 0; number < tables.size(); ++number) {
    tables[number] = view_.FindTable(schema.star.table(number).name);
  }
  Bound& bound = bound_[{model.name(), model.is_former}];
  const catalog::SchemaPointer& built = model.segments.back()->pack->schema();
  if (bound.built != built || bound.on_stale != model.definition.on_stale || bound.tables != tables) {
    bound = {built, model.definition.on_stale, tables,
             BindSchema(schema, *tables.front(), Builder(schema.star.time_zone))};
    if (const auto* fitting = std::get_if<BoundSchema>(&bound.schema);
        fitting != nullptr && fitting->is_retyped && model.definition.on_stale == model::OnStale::kSource) {
      bound.schema = route::Miss{kColumnsChanged};  // Pending rows would not mean what the built ones do.
    } else if (fitting != nullptr && ReadsByOtherZone(schema, tables)) {
      bound.schema =
          route::Miss{fmt::format("it was built in time zone {}, and its tables' computed columns are in the project's",
                                  schema.star.time_zone)};
    }
  }
  return bound.schema;
}

/// Joining one cube's cells to all the rows of another fact table would save little.
std::optional<route::Miss> ModelRouter::FindOtherFact(const StarMatch& star, const model::Table& fact) {
  for (const StarQuery::Input& extra : star.extras) {
    std::vector<const model::Table*> tables;
    if (extra.link != StarQuery::Link::kSubquery) {
      FindRowTables(**extra.place, tables);
    }
    for (const model::Table* table : tables) {
      const bool is_only_fact = extra.table != nullptr && view_.ModelsOfLookup(table->name).empty();
      if (!view_.ModelsOfFact(table->name).empty() && (is_only_fact || BytesOf(*table) > BytesOf(fact))) {
        return route::Miss{fmt::format("it does not join {} as the query does", table->name)};
      }
    }
  }
  return std::nullopt;
}

std::optional<std::string> ModelRouter::FindArchivedRows(dd::ClientContext& context, const model::Table& table,
                                                         const ExpressionList& predicates, const ServedModel* server) {
  for (const model::ViewInput& input : table.inputs) {
    const std::shared_ptr<const model::Table> read = view_.FindTable(input.table->name);
    if (auto cause = FindArchivedRows(context, *read, {}, input.is_split ? server : nullptr)) {
      return cause;
    }
  }
  for (const ServedModel* own : view_.ModelsOfFact(table.name)) {
    if (!own->has_frozen || own == server) {
      continue;
    }
    const ServedModel& model = *own;
    const scan::ModelFreshness& freshness = view_.FreshnessOf(model, {});
    const model::Star& star = model.schema().star;
    std::optional<std::vector<model::Day>> periods;
    if (const auto* bound = std::get_if<BoundSchema>(&Bind(model));
        bound != nullptr &&
        !FindSettingInTheWay(context, Builder(star.time_zone), star, star.partition->value.zone_dependent)) {
      periods = PossiblePeriods(context, predicates, *bound, *model.ledger);
    }
    for (size_t number = 0; number < model.segments.size(); ++number) {
      const model::DayRange range = model.segments[number]->range;
      if (freshness.backlog.by_segment()[number].archived.empty() ||
          (periods && std::ranges::none_of(*periods, [range](model::Day period) { return range.Contains(period); }))) {
        continue;
      }
      for (const Piece& file : freshness.backlog.by_segment()[number].archived) {
        if (server == nullptr || !HoldsRowsOf(*server, file, range)) {
          return fmt::format("the frozen segment {} of model {} holds rows of {}, which is archived or has changed",
                             range.Label(), model.name(), FileOf(file.path));
        }
      }
    }
  }
  return std::nullopt;
}

std::variant<Route, route::Miss> ModelRouter::Try(const Attempt& attempt, const scan::ReaderPointer& pending_rows) {
  CheckStopped();
  const auto& [context, query, fact, model, detail, ranks, cut] = attempt;
  if (model.segments.empty()) {
    return route::Miss{.reason = "it is not built; run `kyanite build`", .distance = route::Miss::kFar - 1};
  }
  const model::Star& modelled = model.schema().star;
  if (model.definition.on_stale == model::OnStale::kSource && view_.FindFault(modelled.fact.name) != nullptr) {
    return route::Miss{.reason = "it may be stale, as its source cannot be read", .distance = 0};
  }
  const auto& binding = Bind(model);
  if (const auto* miss = std::get_if<route::Miss>(&binding)) {
    const std::vector<route::JoinUse> joins(modelled.joins.size(), route::JoinUse::kLeft);
    const scan::Coverage whole(model, view_.FreshnessOf(model, joins), std::nullopt, {});
    return whole.pending_cause ? Stale(whole) : *miss;
  }
  const auto& bound = std::get<BoundSchema>(binding);
  auto matched = MatchStar(context, query, fact, modelled, bound);
  if (const auto* miss = std::get_if<route::Miss>(&matched)) {
    return *miss;
  }
  auto& star = std::get<StarMatch>(matched);
  std::optional<RangeEdges> edges =
      cut != nullptr ? FindRangeEdges(context, star.predicates, model.schema(), bound, *cut) : std::nullopt;
  const ExpressionList& whole = edges ? edges->predicates : star.predicates;
  const std::optional<std::vector<model::Day>> periods = PossiblePeriods(context, whole, bound, *model.ledger);
  const auto cube = std::make_shared<scan::Coverage>(model, view_.FreshnessOf(model, star.joins), periods, star.joins);
  const bool has_nothing = cube->packs.empty() && cube->pending_cause;
  if (cut == nullptr && cube->freshness.has_dropped_rows && !ranks &&
      route::FindDroppedRows(modelled, cube->unmatched_rows, star.joins)) {
    cube->restoring = star.joins;
  }
  if (pending_rows) {
    cube->AddPending(pending_rows);
  }
  if (auto rounded =
          edges ? RoundToBuckets(context, star.predicates, *cut, TimeStepOf(*cut, *cube, bound)) : std::nullopt) {
    star.predicates = *std::move(rounded);
    edges.reset();
  } else if (edges && ReadEdges(attempt, *edges, *cube)) {
    star.predicates = std::move(edges->predicates);
  } else if (cut != nullptr) {
    return route::Miss{"the range takes only part of a bucket of time"};
  }
  if (model.definition.on_stale == model::OnStale::kSource && !cube->obstacle) {
    cube->obstacle = FindArchivedRows(context, *bound.tables.front(), star.predicates, &model);
  }
  if (cube->obstacle) {
    return route::Miss{.reason = *cube->obstacle, .distance = 1};
  }
  std::optional<route::Miss> miss = FindOtherFact(star, *bound.tables.front());
  if (miss = miss ? miss : KeepMatchedRows(star, modelled, bound, cube->unmatched_rows); miss) {
    return *std::move(miss);
  }
  const IndexSearch search{context, Builder(modelled.time_zone), model, cube, bound, star, ranks};
  auto found = SearchIndexes(search, detail);
  if (periods && std::holds_alternative<route::Miss>(found) && !cube->lacks_rows() &&
      DropSettledPredicates(context, star.predicates, bound, *model.ledger, PeriodsRead(model, *periods))) {
    if (auto again = SearchIndexes(search, detail); std::holds_alternative<Route>(again)) {
      found = std::move(again);
    }
  }
  if (miss = route::FindDroppedRows(modelled, cube->unmatched_rows, star.joins); miss && cube->restoring.empty()) {
    miss->distance = std::holds_alternative<Route>(found) ? 1 : route::Miss::kFar / 2;
    return *std::move(miss);
  }
  if (has_nothing && std::holds_alternative<Route>(found)) {
    return Stale(*cube);
  }
  if (auto* route = edges ? std::get_if<Route>(&found) : nullptr) {
    if (!std::ranges::binary_search(route->columns.request.shape.dimensions, cut->dimension)) {
      return route::Miss();
    }
    route->columns.built_only = std::move(edges->inside);
  }
  return found;
}

bool ModelRouter::ReadEdges(const Attempt& attempt, const RangeEdges& edges, scan::Coverage& cube) {
  const ServedModel& model = attempt.model;
  const auto& bound = std::get<BoundSchema>(Bind(model));
  const model::Table& facts = *bound.tables.front();
  if (cube.pending_cause || cube.change || view_.FindFault(facts.name) != nullptr ||
      FindArchivedRows(attempt.context, facts, edges.in_edges)) {
    return false;
  }
  const std::optional<std::vector<model::Day>> periods =
      cube.freshness.backlog.trusts_ledger() ? PossiblePeriods(attempt.context, edges.in_edges, bound, *model.ledger)
                                             : std::nullopt;
  for (const Piece& file : facts.files) {
    const catalog::FilePeriods* own = periods ? model.ledger->Find(file) : nullptr;
    if (own == nullptr || std::ranges::find_first_of(own->periods, *periods) != own->periods.end()) {
      cube.pending.push_back({file});
    }
  }
  if (!cube.pending.empty()) {
    cube.pending_filter = edges.sql;
    cube.pending_cause =
        fmt::format("the range takes only part of its first or last {}", model.schema()[attempt.cut->dimension].name);
    cube.is_lasting = true;
  }
  return true;
}

std::optional<std::pair<ModelRouter::Attempt, Route>> ModelRouter::TryWholeBuckets(Attempt attempt) {
  const auto* bound = attempt.model.segments.empty() ? nullptr : std::get_if<BoundSchema>(&Bind(attempt.model));
  for (size_t grain = bound != nullptr ? bound->grains.size() : 0; grain-- > 0;) {
    attempt.cut = &bound->grains[grain];
    if (auto tried = Try(attempt, nullptr); std::holds_alternative<Route>(tried)) {
      return std::pair(attempt, std::get<Route>(std::move(tried)));
    }
  }
  return std::nullopt;
}

Routing ModelRouter::AwaitPending(const Attempt& attempt, std::shared_ptr<const StarQuery> query, Route route) {
  auto complete = [this, attempt, query = std::move(query),
                   cube = route.cube](const std::variant<scan::ReaderPointer, UserError>& rows) {
    const auto* fault = std::get_if<UserError>(&rows);
    std::variant<Route, route::Miss> found =
        fault != nullptr ? Stale(*cube) : Try(attempt, std::get<scan::ReaderPointer>(rows));
    if (auto* miss = std::get_if<route::Miss>(&found)) {
      const std::string_view cause = fault != nullptr ? fault->what() : "";
      miss->reason +=
          cause.empty() ? "" : fmt::format(" (its new rows cannot be cubed: {})", cause.substr(0, cause.find('\n')));
      *miss = OfModel(std::move(*miss), attempt.model, attempt.detail);
    }
    return found;
  };
  if (const scan::ReaderPointer rows = view_.FindCubed(PendingRowsOf(route))) {
    return {complete(rows)};
  }
  return {std::move(route), std::move(complete)};
}

Routing ModelRouter::Find(dd::ClientContext& context, dd::LogicalOperator& node, RouteOptions options) {
  auto flattened = FlattenStar(context, node);
  if (const auto* miss = std::get_if<route::Miss>(&flattened)) {
    return {*miss};
  }
  const auto query = std::make_shared<StarQuery>(std::get<StarQuery>(std::move(flattened)));
  const bool detail = node.type == dd::LogicalOperatorType::LOGICAL_PROJECTION && !options.ignores_repeats;
  const auto cost = [](const Route& route) {
    return std::tuple(route.cube->change.has_value(), route.cube->pending_cause.has_value(), route.Cost());
  };
  std::optional<Route> best;
  std::optional<Attempt> best_attempt;
  std::optional<route::Miss> nearest;
  const std::vector<Candidate> candidates = FindCandidates(*query, view_, options.ranks);
  for (const auto& [fact, model, least_rows] : candidates) {
    // A model that answers as built is meant to, whatever its former self would say.
    if (best && (cost(*best) <= std::tuple(false, false, least_rows) || (model->is_former && best->cube->change))) {
      continue;
    }
    const Attempt attempt{context, *query, fact, *model, detail, options.ranks};
    auto tried = Try(attempt, nullptr);
    if (auto* miss = std::get_if<route::Miss>(&tried)) {
      if (!nearest || (miss->distance < nearest->distance && !model->is_former)) {
        nearest = OfModel(std::move(*miss), *model, detail);
      }
    } else if (auto& route = std::get<Route>(tried); !best || cost(route) < cost(*best)) {
      best = std::move(route);
      best_attempt.emplace(attempt);
    }
  }
  for (size_t number = 0; !best && options.takes_edges && !detail && number < candidates.size(); ++number) {
    if (auto found =
            TryWholeBuckets({context, *query, candidates[number].fact, *candidates[number].model, false, false})) {
      best_attempt.emplace(found->first);
      best = std::move(found->second);
    }
  }
  if (!best) {
    return {nearest ? *std::move(nearest) : NoCandidate(*query, view_)};
  }
  const bool awaits = best->cube->lacks_rows() && (options.takes_pending || best->cube->pending.empty());
  Routing routing = awaits ? AwaitPending(*best_attempt, query, *std::move(best)) : Routing{*std::move(best)};
  routing.lacking = best_attempt->cut != nullptr ? std::move(nearest) : std::nullopt;
  return routing;
}

std::optional<SnapshotRoute> ModelRouter::FindSnapshot(dd::ClientContext& context, const dd::LogicalGet& scan) {
  const model::Table& table = *ScannedTable(scan);
  if (FindArchivedRows(context, table, {})) {
    return std::nullopt;
  }
  std::optional<SnapshotRoute> stale;
  for (const ServedModel* model : view_.ModelsOfLookup(table.name)) {
    const scan::ServedSnapshot& snapshot =
        *std::ranges::find_if(view_.FreshnessOf(*model, {}).snapshots,
                              [&table](const auto& one) { return SameName(one.stored->table, table.name); });
    bool usable = true;
    bool depends_on_zone = false;
    for (const dd::ColumnIndex& id : scan.GetColumnIds()) {
      usable = usable && snapshot.stored->Find(table.columns[id.GetPrimaryIndex()]);
      depends_on_zone = depends_on_zone || table.columns[id.GetPrimaryIndex()].zone_dependent;
    }
    const model::Star& star = model->schema().star;
    if (!usable || FindSettingInTheWay(context, Builder(star.time_zone), star, depends_on_zone)) {
      continue;
    }
    if (!snapshot.change) {
      return SnapshotRoute{model, snapshot};
    }
    if (!stale && model->definition.on_stale == model::OnStale::kCube) {
      stale = {model, snapshot};
    }
  }
  return stale;
}

}  // namespace kyanite::sql
