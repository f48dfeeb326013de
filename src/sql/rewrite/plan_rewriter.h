#pragma once

#include <duckdb/planner/binder.hpp>

#include <optional>
#include <vector>

#include "sql/admission.h"
#include "sql/execute/cube_read.h"
#include "sql/match/model_router.h"
#include "sql/rewrite/cte_copies.h"
#include "sql/rewrite/plan_analysis.h"
#include "sql/rewrite/route_cost.h"

namespace kyanite::sql {

/// The routing stage of a session: it replaces what the cube can answer with reads of indexes, and every table scan
/// that is left with a read of the source. It knows nothing of users. It also keeps the figures of the current
/// statement.
class PlanRewriter {
 public:
  /// The references must outlive it.
  PlanRewriter(const Database& database, ProjectView& view, const ScanEnvironment& environment)
      : view_(view), router_(database, view), environment_(environment) {}

  /// Forgets the last statement. Unless the next one `runs`, no source file is read for it.
  void Begin(RoutePolicy policy, bool runs = true);
  /// Keeps routing from throwing SourceIsQuicker, for a statement that cannot be planned again.
  void KeepToCube() { weighs_source_ = false; }
  /// Says why the policy is kSource.
  void Blame(std::string reason) { miss_ = route::Miss{std::move(reason)}; }

  /// Puts in the reads of indexes. It reads no rows, so it leaves open each route that only rows can confirm: one over
  /// files that are not built yet, or through top lists.
  void RouteToCube(dd::Binder& binder, OperatorPointer& plan);
  /// What confirming the open routes costs. Nothing if there are none.
  [[nodiscard]] std::optional<QueryCost> CostOfOpenRoutes() const;
  /// Reads those rows, once the cost is admitted. Where a route does not hold, the next best may be open in turn.
  void ConfirmOpenRoutes(dd::Binder& binder, OperatorPointer& plan);
  /// Has snapshots and table indexes, or else the source, stand for the scans that are left. Without `bind` the source
  /// is only noted.
  void RouteRest(dd::Binder& binder, OperatorPointer& plan, bool bind);
  /// Throws UserError if a source file has been written while the last plan read it.
  void RefuseChangedSource(dd::ClientContext& context) const;

  [[nodiscard]] QueryStats Stats() const;

 private:
  /// An operator of the plan, and what the router has found for it.
  struct Choice {
    OperatorPointer* node;
    bool ignores_repeats;
    Routing routing;
    std::optional<uint64_t> leaders;  // For a route to top lists: how many groups the plan keeps.
  };

  // These return whether no table scan is left under the operator, if the open routes hold.
  bool Visit(dd::Binder& binder, OperatorPointer& root, OperatorPointer& node, bool ignores_repeats);
  bool Take(dd::Binder& binder, OperatorPointer& root, Choice choice);
  bool VisitChildren(dd::Binder& binder, OperatorPointer& root, dd::LogicalOperator& node, bool ignores_repeats);

  /// For an operator that has missed. It leaves in `miss` what is still to be said of that.
  void GroupFactsFirst(dd::Binder& binder, dd::LogicalOperator& node, bool ignores_repeats, route::Miss& miss);
  /// Throws only if the query is to end. The query itself may not touch what else is at fault.
  [[nodiscard]] std::variant<scan::ReaderPointer, UserError> ReadPending(const Route& route);
  /// Takes out needless groupings before joins, and joins shard by shard where it can.
  void SimplifyJoins(dd::Binder& binder, OperatorPointer& root, OperatorPointer& node);
  void RouteToSource(dd::Binder& binder, OperatorPointer& plan, bool bind);
  /// Replaces the scans that are left, if snapshots and table indexes can stand in for them all.
  void RouteToCopies(dd::Binder& binder, OperatorPointer& plan);

  void Record(const Route& route, const CubeRead& read);
  void Record(const SnapshotRoute& route);
  void RecordAge(const ServedModel& model, const std::string& built_at, const std::optional<std::string>& change);
  /// Throws UserError if a scan under `node` would miss rows that only frozen segments hold. `above` are the operators
  /// on the way to it.
  void RefuseArchivedRows(dd::ClientContext& context, dd::LogicalOperator& node,
                          std::vector<dd::LogicalOperator*>& above);
  /// Notes that the statement reads the source, which the policy may forbid.
  void NeedSource();

  ProjectView& view_;
  ModelRouter router_;
  const ScanEnvironment& environment_;
  RoutePolicy policy_ = RoutePolicy::kAuto;
  bool takes_pending_ = true;
  bool weighs_source_ = false;
  std::optional<RouteCost> cost_;
  std::optional<Ranking> ranking_;  // The last one met on the way down.
  std::vector<Choice> open_;
  std::vector<CopiedCte> copied_ctes_;
  std::set<dd::idx_t> early_groupings_;  // By the tables of their projections.
  QueryStats stats_;
  bool reads_source_ = false;
  std::vector<FileStamp> local_files_;
  std::vector<Piece> ranges_;
  std::optional<route::Miss> miss_;
  std::string unproven_;  // Set when top lists were tried in vain.
  bool miss_is_aggregate_ = false;
};

}  // namespace kyanite::sql
