#include "sql/rewrite/plan_rewriter.h"

#include <duckdb/planner/operator/logical_projection.hpp>

#include <algorithm>
#include <utility>

#include "base/activity.h"
#include "base/names.h"
#include "base/text.h"
#include "source/source.h"
#include "sql/bind/scan_substitute.h"
#include "sql/bind/stored_settings.h"
#include "sql/bind/table_catalog.h"
#include "sql/execute/snapshot_read.h"
#include "sql/read/remote_file_system.h"
#include "sql/rewrite/early_aggregation.h"
#include "sql/rewrite/plan_analysis.h"
#include "sql/rewrite/route_plan.h"
#include "sql/rewrite/shard_join.h"
#include "storage/files.h"

namespace kyanite::sql {
namespace {

using Kind = dd::LogicalOperatorType;

/// DuckDB answers min and max from Parquet's statistics, of which it keeps only a text's first eight bytes.
void DistrustStatistics(dd::LogicalOperator& node) {
  std::ranges::for_each(node.children, [](const OperatorPointer& child) { DistrustStatistics(*child); });
  if (node.type == Kind::LOGICAL_GET) {
    node.Cast<dd::LogicalGet>().function.get_partition_stats = nullptr;
  }
}

bool ReadsFiles(const dd::LogicalGet& scan) {
  return scan.function.name.starts_with("read_") || scan.function.name == "parquet_scan";
}

/// The conditions that every row of a scan has to pass, over its table as number 0.
ExpressionList PredicatesOn(dd::ClientContext& context, const dd::LogicalOperator& scan,
                            std::span<dd::LogicalOperator* const> above) {
  ExpressionList own;
  for (dd::LogicalOperator* root : above) {
    if (root->type != Kind::LOGICAL_AGGREGATE_AND_GROUP_BY && root->type != Kind::LOGICAL_PROJECTION) {
      continue;
    }
    auto flattened = FlattenStar(context, *root);
    auto* query = std::get_if<StarQuery>(&flattened);
    for (size_t position = 0; query != nullptr && position < query->inputs.size(); ++position) {
      const StarQuery::Input& input = query->inputs[position];
      if (input.table == nullptr || input.place->get() != &scan || input.link != StarQuery::Link::kCross) {
        continue;
      }
      for (ExpressionPointer& predicate : query->predicates) {
        bool reads_others = false;
        ForEachColumn(*predicate,
                      [&](const ColumnReference& column) { reads_others |= column.binding.table_index != position; });
        if (!reads_others) {
          Rebind(predicate,
                 [](const ColumnReference& column) { return dd::ColumnBinding(0, column.binding.column_index); });
          own.push_back(std::move(predicate));
        }
      }
    }
  }
  return own;
}

/// Adds the scans under `node` that read the source.
void FindSourceScans(OperatorPointer& node, std::vector<OperatorPointer*>& scans) {
  for (OperatorPointer& child : node->children) {
    FindSourceScans(child, scans);
  }
  if (node->type == Kind::LOGICAL_GET &&
      (ScannedTable(node->Cast<dd::LogicalGet>()) != nullptr || ReadsFiles(node->Cast<dd::LogicalGet>()))) {
    scans.push_back(&node);
  }
}

}  // namespace

void PlanRewriter::Begin(RoutePolicy policy, bool runs) {
  takes_pending_ = runs && policy != RoutePolicy::kCube;
  policy_ = policy;
  weighs_source_ = takes_pending_;
  cost_.reset();
  stats_ = {};
  open_.clear();
  copied_ctes_.clear();
  early_groupings_.clear();
  reads_source_ = false;
  miss_.reset();
  unproven_.clear();
  environment_.context.counters.rows = 0;
  environment_.context.counters.bytes = 0;
}

void PlanRewriter::RouteToCube(dd::Binder& binder, OperatorPointer& plan) {
  if (policy_ == RoutePolicy::kSource) {
    miss_ = miss_.value_or(route::Miss{"the source was asked for"});
    return;
  }
  if (weighs_source_) {
    cost_.emplace(view_, *plan, environment_.context.pool.threads(), policy_ == RoutePolicy::kAutoOnce);
  }
  copied_ctes_ = InlineCtes(binder, plan);
  DropNeedlessSorts(*plan);
  BlankUnusedOutputs(binder.context, *plan);
  ranking_.reset();
  Visit(binder, plan, plan, false);
}

bool PlanRewriter::Visit(dd::Binder& binder, OperatorPointer& root, OperatorPointer& node, bool ignores_repeats) {
  CheckStopped();
  if (node->type == Kind::LOGICAL_GET && ScannedTable(node->Cast<dd::LogicalGet>()) != nullptr) {
    return false;
  }
  if (const std::optional<Ranking> ranking = FindRanking(*node)) {
    ranking_ = ranking;
  } else if (ranking_ && ranking_->aggregate == node.get()) {
    const uint64_t groups = std::exchange(ranking_, std::nullopt)->groups;
    if (Routing routing = router_.Find(binder.context, *node, {.ranks = true, .takes_pending = takes_pending_});
        std::holds_alternative<Route>(routing.found)) {
      open_.push_back({&node, ignores_repeats, std::move(routing), groups});
      return true;
    }
  }
  if (node->type != Kind::LOGICAL_AGGREGATE_AND_GROUP_BY && node->type != Kind::LOGICAL_PROJECTION) {
    return VisitChildren(binder, root, *node, ignores_repeats);
  }
  Choice choice{
      &node, ignores_repeats,
      router_.Find(binder.context, *node,
                   {.ignores_repeats = ignores_repeats, .takes_pending = takes_pending_, .takes_edges = true})};
  if (choice.routing.complete) {
    open_.push_back(std::move(choice));
    return true;
  }
  return Take(binder, root, std::move(choice));
}

bool PlanRewriter::Take(dd::Binder& binder, OperatorPointer& root, Choice choice) {
  OperatorPointer& node = *choice.node;
  auto* route = std::get_if<Route>(&choice.routing.found);
  if (route != nullptr && route->cube->pending_cause && choice.routing.lacking && !miss_) {
    miss_ = *choice.routing.lacking;
    miss_->reason = fmt::format("{}, and in {}", *route->cube->pending_cause, miss_->reason);
  }
  for (size_t lookup = 0; route != nullptr && lookup < route->columns.lookups.size(); ++lookup) {
    stats_.notes.push_back(
        fmt::format("Columns of {} are derived from its snapshot.", route->columns.lookups[lookup].table->name));
  }
  if (route != nullptr && cost_) {
    cost_->AddLookups(*route);
  }
  if (const std::shared_ptr<const CubeRead> read =
          route != nullptr ? ApplyRoute(binder, *route, environment_, root, node, choice.leaders) : nullptr) {
    Record(*route, *read);
    return route->columns.extras.empty() || VisitChildren(binder, root, *node, choice.ignores_repeats);
  }
  if (choice.leaders) {
    if (route != nullptr) {
      unproven_ = fmt::format("the top_n lists of model {} do not prove this ranking", route->model->name());
    }
    return Visit(binder, root, node, choice.ignores_repeats);
  }
  auto& miss = std::get<route::Miss>(choice.routing.found);
  const bool aggregates = node->type == Kind::LOGICAL_AGGREGATE_AND_GROUP_BY;
  GroupFactsFirst(binder, *node, choice.ignores_repeats, miss);
  const bool all_routed = VisitChildren(binder, root, *node, choice.ignores_repeats);
  // The reason given is the innermost aggregate's, since that is what a cube is for. One that names a model says more.
  if (!all_routed && !miss.reason.empty() &&
      (!miss_ || (aggregates && (!miss_is_aggregate_ || (miss_->model.empty() && !miss.model.empty()))))) {
    miss_ = std::move(miss);
    miss_is_aggregate_ = aggregates;
  }
  return all_routed;
}

void PlanRewriter::GroupFactsFirst(dd::Binder& binder, dd::LogicalOperator& node, bool ignores_repeats,
                                   route::Miss& miss) {
  const auto role_of = [this](const model::Table& table) {
    return view_.ModelsOfFact(table.name).empty()     ? FactJudge::Role::kOther
           : view_.ModelsOfLookup(table.name).empty() ? FactJudge::Role::kFact
                                                      : FactJudge::Role::kFactAndLookup;
  };
  const auto has_route = [&](dd::LogicalOperator& grouping) {
    Routing routing = router_.Find(binder.context, grouping, {.takes_pending = false});
    auto* own = std::get_if<route::Miss>(&routing.found);
    if (own != nullptr && miss.model.empty() && !own->model.empty()) {  // The query's shape is then not the obstacle.
      miss = std::move(*own);
    }
    return own == nullptr;
  };
  if (AggregateEarly(binder, node, ignores_repeats,
                     {role_of, has_route, [this](dd::idx_t table) { early_groupings_.insert(table); }})) {
    miss = {};
  }
}

bool PlanRewriter::VisitChildren(dd::Binder& binder, OperatorPointer& root, dd::LogicalOperator& node,
                                 bool ignores_repeats) {
  bool all_routed = true;
  for (size_t child = 0; child < node.children.size(); ++child) {
    all_routed =
        Visit(binder, root, node.children[child], IgnoresRepeatsOf(node, child, ignores_repeats)) && all_routed;
  }
  return all_routed;
}

std::optional<QueryCost> PlanRewriter::CostOfOpenRoutes() const {
  constexpr uint64_t kBytesPerRow = 8;
  QueryCost cost = 0;
  for (const Choice& choice : open_) {
    const auto& route = std::get<Route>(choice.routing.found);
    cost += choice.leaders ? route.Cost() : 0;
    for (const source::PendingFile& file : route.cube->pending) {
      cost += choice.routing.complete ? file.piece.size / kBytesPerRow : 0;
    }
  }
  return open_.empty() ? std::nullopt : std::optional(cost);
}

void PlanRewriter::ConfirmOpenRoutes(dd::Binder& binder, OperatorPointer& plan) {
  for (Choice& choice : std::exchange(open_, {})) {
    if (Routing& routing = choice.routing; routing.complete) {
      routing.found = routing.complete(ReadPending(std::get<Route>(routing.found)));
    }
    ranking_.reset();
    Take(binder, plan, std::move(choice));
  }
}

std::variant<scan::ReaderPointer, UserError> PlanRewriter::ReadPending(const Route& route) {
  const auto check = [this] {
    if (environment_.context.interrupted) {
      throw UserError(ErrorCode::kStopped, "Interrupted.");
    }
  };
  try {
    const scan::ReaderPointer known = view_.FindCubed(PendingRowsOf(route));  // For another operator of the plan.
    return known ? known : view_.CubePending(PendingRowsOf(route), check);
  } catch (const UserError& error) {
    if (error.code() == ErrorCode::kStopped) {
      throw;
    }
    return error;
  }
}

void PlanRewriter::RouteRest(dd::Binder& binder, OperatorPointer& plan, bool bind) {
  if (policy_ != RoutePolicy::kSource) {
    SimplifyJoins(binder, plan, plan);
    RouteToCopies(binder, plan);
  }
  RouteToSource(binder, plan, bind);
}

void PlanRewriter::SimplifyJoins(dd::Binder& binder, OperatorPointer& root, OperatorPointer& node) {
  for (OperatorPointer& child : node->children) {
    SimplifyJoins(binder, root, child);
  }
  if (node->type == Kind::LOGICAL_PROJECTION &&
      early_groupings_.contains(node->Cast<dd::LogicalProjection>().table_index)) {
    SkipNeedlessGrouping(*node);
  }
  if (std::optional<std::string> note = JoinByShard(binder, environment_, root, node)) {
    stats_.notes.push_back(*std::move(note));
  }
}

void PlanRewriter::RouteToCopies(dd::Binder& binder, OperatorPointer& plan) {
  std::vector<OperatorPointer*> scans;
  FindSourceScans(plan, scans);
  std::vector<OperatorPointer> rows(scans.size());  // That the routes to table indexes point into.
  std::vector<std::variant<SnapshotRoute, Route>> routes;
  for (const OperatorPointer* place : scans) {
    const auto& scan = (*place)->Cast<dd::LogicalGet>();
    const model::Table* table = ScannedTable(scan);
    if (auto snapshot = table != nullptr ? router_.FindSnapshot(binder.context, scan) : std::nullopt) {
      routes.emplace_back(*std::move(snapshot));
      continue;
    }
    if (table == nullptr || view_.ModelsOfFact(table->name).empty()) {
      return;
    }
    rows[routes.size()] = ProjectColumnsRead(binder, *plan, scan);
    Routing routing = router_.Find(binder.context, *rows[routes.size()], {.takes_pending = false});
    auto* route = std::get_if<Route>(&routing.found);
    if (route == nullptr && miss_ && miss_->model.empty() && !miss_is_aggregate_) {
      miss_ = std::get<route::Miss>(std::move(routing.found));
    }
    if (route == nullptr || routing.complete || route->cube->lacks_rows()) {
      return;
    }
    routes.emplace_back(std::move(*route));
  }
  for (size_t number = 0; number < scans.size(); ++number) {
    if (auto* route = std::get_if<Route>(&routes[number])) {
      Record(*route, *ApplyRoute(binder, *route, environment_, rows[number], rows[number], std::nullopt));
      *scans[number] = std::move(rows[number]);
      continue;
    }
    const auto& snapshot = std::get<SnapshotRoute>(routes[number]);
    const auto& scan = (*scans[number])->Cast<dd::LogicalGet>();
    std::vector<size_t> columns;
    dd::vector<dd::LogicalType> types;
    for (const dd::ColumnIndex& id : scan.GetColumnIds()) {
      columns.push_back(id.GetPrimaryIndex());
      types.push_back(scan.GetColumnType(id));
    }
    *scans[number] = MakeScan(
        scan.table_index, SnapshotSource(snapshot.snapshot.reader, *ScannedTable(scan), columns, types, environment_),
        environment_);
    Record(snapshot);
    if (cost_) {
      cost_->Add(snapshot, columns.size());
    }
  }
}

void PlanRewriter::Record(const Route& route, const CubeRead& read) {
  if (cost_) {
    cost_->Add(read);
  }
  const scan::Coverage& cube = *route.cube;
  const catalog::StoredIndex& index = *route.indexes.front();
  IndexUse& use = stats_.indexes.emplace_back(read.name, std::vector<std::string>(), read.plan.rows());
  const catalog::StoredCopy& copy =
      read.plan.groups.empty() ? index.copies.front() : *read.plan.groups[0].parts[0].files.copy;
  for (const DimensionId dimension : copy.order) {
    use.dimensions.push_back(cube.schema[dimension].name);
  }
  if (read.rows == CubeRead::Rows::kPartial) {
    stats_.notes.push_back(fmt::format("The groups of {} are filtered and aggregated further by DuckDB.", read.name));
  }
  for (const scan::ScanPart& part : read.plan.parts()) {
    stats_.files_scanned += part.reader == cube.pending_rows ? 0 : part.files.files.size() * part.segments.size();
  }
  stats_.files_total += route.model->CountFiles(index.id);
  if (!cube.restoring.empty()) {
    stats_.notes.push_back(fmt::format("The rows that inner joins of {} dropped are added.", route.model->name()));
  }
  stats_.approximate = stats_.approximate || route.columns.approximates;
  RecordAge(*route.model, cube.built_at, cube.change);
  if (cube.pending_cause) {
    if (!miss_) {
      miss_ = route::Miss{fmt::format("model {}: {}", route.model->name(), scan::DescribePending(cube))};
      miss_is_aggregate_ = false;
    }
    NeedSource();
  }
}

void PlanRewriter::Record(const SnapshotRoute& route) {
  const auto& [reader, snapshot, change, built_at] = route.snapshot;
  IndexUse& use = stats_.indexes.emplace_back(route.model->name() + "/snapshot:" + snapshot->table,
                                              std::vector<std::string>(), snapshot->rows);
  std::ranges::transform(snapshot->columns, std::back_inserter(use.dimensions), &model::TableColumn::name);
  RecordAge(*route.model, built_at, change);
  constexpr uint64_t kLargeSnapshotRows = 250'000;
  if (snapshot->rows >= kLargeSnapshotRows && miss_) {
    stats_.full_scan = true;
  }
}

void PlanRewriter::RecordAge(const ServedModel& model, const std::string& built_at,
                             const std::optional<std::string>& change) {
  stats_.built_at = std::min(built_at, stats_.built_at.value_or(built_at));
  if (change) {
    stats_.stale_warning =
        fmt::format("Model {} answered as built at {}, although {}.", model.name(), built_at, *change);
  }
}

void PlanRewriter::RefuseArchivedRows(dd::ClientContext& context, dd::LogicalOperator& node,
                                      std::vector<dd::LogicalOperator*>& above) {
  above.push_back(&node);
  for (const OperatorPointer& child : node.children) {
    RefuseArchivedRows(context, *child, above);
  }
  above.pop_back();
  const model::Table* table = node.type == Kind::LOGICAL_GET ? ScannedTable(node.Cast<dd::LogicalGet>()) : nullptr;
  if (table == nullptr || view_.FindFault(table->name) != nullptr || !router_.FindArchivedRows(context, *table, {})) {
    return;
  }
  if (const auto cause = router_.FindArchivedRows(context, *table, PredicatesOn(context, node, above))) {
    throw UserError(
        ErrorCode::kDataLoss,
        "The answer would lack rows: {}. Leave that range out with a condition on the partition column, ask "
        "only for what the cube holds, or put the file back.\nThe source is needed because {}.",
        *cause, miss_->reason);
  }
}

void PlanRewriter::NeedSource() {
  reads_source_ = true;
  if (policy_ == RoutePolicy::kCube) {
    throw UserError(ErrorCode::kNoRoute, "The cube cannot answer: {}.", miss_->reason);
  }
}

void PlanRewriter::RouteToSource(dd::Binder& binder, OperatorPointer& plan, bool bind) {
  std::vector<OperatorPointer*> scans;
  FindSourceScans(plan, scans);
  local_files_.clear();
  ranges_.clear();
  RecordOpenedFiles(binder.context);
  if (scans.empty()) {
    return;
  }
  if (!miss_) {
    const model::Table* table = ScannedTable((*scans.front())->Cast<dd::LogicalGet>());
    miss_ = route::Miss{table == nullptr ? "the query names files itself"
                                         : fmt::format("the query reads rows of {} one by one", table->name)};
  }
  NeedSource();
  if (!bind) {
    return;
  }
  std::vector<dd::LogicalOperator*> above;
  RefuseArchivedRows(binder.context, *plan, above);
  for (CopiedCte& cte : std::exchange(copied_ctes_, {})) {
    ShareCopies(binder, std::move(cte), plan);
  }
  scans.clear();
  FindSourceScans(plan, scans);
  for (OperatorPointer* place : scans) {
    const auto& scan = (*place)->Cast<dd::LogicalGet>();
    if (const model::Table* table = ScannedTable(scan)) {
      if (const UserError* fault = view_.FindFault(table->name)) {
        throw UserError(fault->code(), "{}\nThe source is needed because {}.", fault->what(), miss_->reason);
      }
      binder.SetCatalogLookupCallback([table](dd::CatalogEntry& used) {
        if (used.type == dd::CatalogType::MACRO_ENTRY && !used.internal &&
            used.ParentCatalog().GetName() != SYSTEM_CATALOG) {
          throw dd::BinderException("The macro %s would change what table %s means. Drop it.", used.name, table->name);
        }
      });
      for (const Piece& file : table->FilesBehind(table->files)) {
        if (file.is_listed && file.modified_ns == 0) {
          continue;
        }
        if (RangeOf(file.path)) {
          ranges_.push_back(file);
        } else if (std::optional<FileStamp> now = IsRemote(file.path) ? std::nullopt : FileStamp::Of(file.path)) {
          local_files_.push_back(*std::move(now));
        }
      }
      const StoredSettings settings(binder.context, table->time_zone);
      *place = Substitute(binder, scan, *table, table->select);
    }
    DistrustStatistics(**place);
  }
}

void PlanRewriter::RefuseChangedSource(dd::ClientContext& context) const {
  const auto check = [](const FileStamp& file) {
    // A file that is gone was read whole, or its reader has failed. A local one is read through one descriptor.
    if (const std::optional<FileStamp> now = storage::StampOf(file.path);
        now && (IsRemote(file.path) ? *now != file : !now->LooksLike(file))) {
      throw UserError(ErrorCode::kConflict, "The source changed during the query: {} was written. Ask again.",
                      file.path);
    }
  };
  std::ranges::for_each(local_files_, check);
  source::RefuseChanges(ranges_, "query");
  if (const std::vector<FileStamp> remote = OpenedRemoteFiles(context); !remote.empty()) {
    environment_.context.pool.ParallelFor(remote.size(), [&](size_t file, size_t /*worker*/) { check(remote[file]); });
  }
}

QueryStats PlanRewriter::Stats() const {
  QueryStats stats = stats_;
  stats.rows_scanned = environment_.context.counters.rows;
  stats.bytes_scanned = environment_.context.counters.bytes;
  if (reads_source_) {
    stats.full_scan = false;
    stats.served_by = stats.indexes.empty() ? ServedBy::kSource : ServedBy::kMixed;
  }
  if (reads_source_ || stats.full_scan) {
    stats.reason = unproven_.empty() ? miss_->reason : unproven_ + ", and in " + miss_->reason;
    if (!miss_->additions.empty()) {
      stats.addition = {miss_->model, miss_->additions};
    }
  }
  return stats;
}

}  // namespace kyanite::sql
