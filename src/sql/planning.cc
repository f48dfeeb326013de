#include "sql/planning.h"

#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/planner/operator/logical_limit.hpp>

#include <algorithm>
#include <utility>

#include "sql/bind/scan_substitute.h"
#include "sql/duckdb/date_casts.h"
#include "sql/duckdb/extensions.h"
#include "sql/execute/join_filters.h"
#include "sql/rewrite/shard_join.h"

namespace kyanite::sql {
namespace {

using Kind = dd::LogicalOperatorType;

constexpr const char* kKey = "kyanite_planning";

/// Whether the plan gives each row as soon as it reads it, so that a limit ends it early.
bool Streams(const dd::LogicalOperator& node) {
  if (node.type == Kind::LOGICAL_GET) {
    const CubeRead* read = ReadOf(node);
    return read == nullptr || read->rows == CubeRead::Rows::kDetail;
  }
  return node.type == Kind::LOGICAL_PROJECTION && Streams(*node.children.front());
}

/// Joins may make many more rows than they read, so whoever admits a query must also watch it run.
QueryCost CostOf(dd::ClientContext& context, dd::LogicalOperator& node) {
  constexpr QueryCost kMost = kUnknownCost / 2;
  if (const ScanSource* source = SourceIn(node)) {
    return source->rows_read;
  }
  if (node.type == Kind::LOGICAL_GET) {
    const auto& scan = node.Cast<dd::LogicalGet>();
    const auto rows =
        scan.function.cardinality != nullptr ? scan.function.cardinality(context, scan.bind_data.get()) : nullptr;
    return rows ? std::min(rows->estimated_cardinality, kMost) : 0;
  }
  QueryCost cost = 0;
  for (const OperatorPointer& child : node.children) {
    cost = std::min(cost + CostOf(context, *child), kMost);
  }
  const auto* limit = dynamic_cast<const dd::LogicalLimit*>(&node);
  const bool ends_early = limit != nullptr && limit->limit_val.Type() == dd::LimitNodeType::CONSTANT_VALUE &&
                          limit->offset_val.Type() == dd::LimitNodeType::UNSET && Streams(*node.children.front());
  return ends_early ? std::min(cost, limit->limit_val.GetConstantValue()) : cost;
}

}  // namespace

Planning& Planning::Install(dd::ClientContext& context, const Database& database, ProjectView& view, ThreadPool& pool,
                            scan::ScanMemory& scan_memory, FastPaths fast_paths) {
  return *context.registered_state->GetOrCreate<Planning>(kKey, context, database, view, pool, scan_memory, fast_paths);
}

Planning::Planning(dd::ClientContext& context, const Database& database, ProjectView& view, ThreadPool& pool,
                   scan::ScanMemory& scan_memory, FastPaths fast_paths)
    : context_(context),
      environment_{{pool, scan_memory, context.interrupted, counters_}, failure_, fast_paths},
      router_(database, view, environment_) {}

void Planning::Begin(RoutePolicy policy, bool runs) {
  runs_ = runs;
  router_.Begin(policy, runs);
}

void Planning::Prepare(dd::Binder& binder, OperatorPointer& plan) {
  Guard* const guard = Guard::Of(context_);
  if (guard != nullptr) {
    guard->ApplyRights(binder, plan);
  }
  const Guard::Trust trust(guard);
  router_.RouteToCube(binder, plan);
  while (const std::optional<QueryCost> cost = router_.CostOfOpenRoutes()) {
    admit_(*cost);
    router_.ConfirmOpenRoutes(binder, plan);
  }
  router_.RouteRest(binder, plan, runs_);
  if (runs_) {
    admit_(CostOf(context_, *plan));
  }
}

void Planning::Finish() const {
  if (is_prepared_) {  // Another statement, such as COPY, may write the files itself.
    router_.RefuseChangedSource(context_);
  }
}

void Planning::BeforeOptimizer(dd::Binder& binder, OperatorPointer& plan) {
  // A prepared statement is planned again at each execution, so its first plan never runs.
  if (!is_prepared_ && plan->type != Kind::LOGICAL_PREPARE) {
    failure_.Guard([&] { Prepare(binder, plan); });
  }
}

void Planning::AfterOptimizer(OperatorPointer& plan) const {
  WireJoinFilters(*plan, environment_.context.memory.limit);
  if (row_limit_ && plan->type != Kind::LOGICAL_EXPLAIN) {
    PutUnderLimit(plan, static_cast<int64_t>(*row_limit_));
  }
}

QueryStats Planning::Stats() const {
  QueryStats stats = router_.Stats();
  if (const Guard* guard = Guard::Of(context_)) {
    guard->Redact(stats);
  }
  return stats;
}

void RegisterPlanning(dd::DatabaseInstance& database) {
  dd::DBConfig::GetConfig(database).AddExtensionOption(kShardJoinSetting,
                                                       "Join two aggregates on their shard column shard by shard",
                                                       dd::LogicalType::BOOLEAN, dd::Value::BOOLEAN(true));
  RegisterDateCasts(database);
  dd::OptimizerExtension extension;
  extension.pre_optimize_function = [](dd::OptimizerExtensionInput& input, OperatorPointer& plan) {
    if (const auto planning = input.context.registered_state->Get<Planning>(kKey)) {
      planning->BeforeOptimizer(input.optimizer.binder, plan);
    }
    HideBoundsOfDateCasts(*plan);
  };
  extension.optimize_function = [](dd::OptimizerExtensionInput& input, OperatorPointer& plan) {
    const auto planning = input.context.registered_state->Get<Planning>(kKey);
    planning ? planning->AfterOptimizer(plan) : WireJoinFilters(*plan, 0);
  };
  dd::OptimizerExtension::Register(dd::DBConfig::GetConfig(database), std::move(extension));
}

}  // namespace kyanite::sql
