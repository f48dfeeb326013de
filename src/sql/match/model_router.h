#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "sql/database.h"
#include "sql/match/index_search.h"
#include "sql/match/range_edges.h"
#include "sql/project_view.h"

namespace kyanite::sql {

/// The snapshot that stands in for a scan of a lookup.
struct SnapshotRoute {
  const ServedModel* model;
  scan::ServedSnapshot snapshot;
};

/// What an operator lets its route do.
struct RouteOptions {
  bool ignores_repeats = false;  ///< A projection may give each of its rows any number of times.
  bool ranks = false;            ///< Only the groups with the largest sums are needed, and only a top list will do.
  bool takes_pending = true;     ///< When false, the rows that the route needs from the source are left out of it.
  bool takes_edges = false;      ///< Failing all else, it may take the buckets that a range cuts from the source.
};

/// What the router has found for an operator.
struct Routing {
  std::variant<Route, route::Miss> found;
  /// Set while the route lacks its pending rows. Given them, or why they cannot be had, it says whether the route
  /// holds: they may have keys that a lookup lacks, for one.
  std::function<std::variant<Route, route::Miss>(const std::variant<scan::ReaderPointer, UserError>&)> complete;
  std::optional<route::Miss> lacking;  ///< For a route that takes edges, why the cube cannot answer alone.
};

[[nodiscard]] PendingRows PendingRowsOf(const Route& route);

/// Finds routes for one session, and keeps the bound form of the models that it has met. Fresh models come before
/// stale ones. It reads no rows. A `context` is the session's.
class ModelRouter {
 public:
  ModelRouter(const Database& database, ProjectView& view) : database_(database), view_(view) {}

  /// The cheapest index, of any model, that gives `node` the same answer as the source would. A miss is the nearest
  /// model's.
  [[nodiscard]] Routing Find(dd::ClientContext& context, dd::LogicalOperator& node, RouteOptions options);

  [[nodiscard]] std::optional<SnapshotRoute> FindSnapshot(dd::ClientContext& context, const dd::LogicalGet& scan);

  /// Why the source would give a scan of the table too few rows, or nothing if it has all that the predicates may keep.
  /// These read the table as number 0.
  [[nodiscard]] std::optional<std::string> FindArchivedRows(dd::ClientContext& context, const model::Table& table,
                                                            const ExpressionList& predicates) {
    return FindArchivedRows(context, table, predicates, nullptr);
  }

 private:
  struct Attempt {
    dd::ClientContext& context;
    const StarQuery& query;
    size_t fact;
    const ServedModel& model;
    bool detail;
    bool ranks;
    const TimeGrain* cut = nullptr;  // Whose buckets the query may take in part from the source.
  };
  struct Bound {
    catalog::SchemaPointer built;
    model::OnStale on_stale = model::OnStale::kSource;
    std::vector<std::shared_ptr<const model::Table>> tables;
    std::variant<BoundSchema, route::Miss> schema;
  };

  /// A connection with the settings that a model of this time zone was built under.
  [[nodiscard]] dd::ClientContext& Builder(const std::string& time_zone);
  [[nodiscard]] const std::variant<BoundSchema, route::Miss>& Bind(const ServedModel& model);
  [[nodiscard]] std::variant<Route, route::Miss> Try(const Attempt& attempt, const scan::ReaderPointer& pending_rows);
  /// The attempt with the finest grain whose whole buckets the cube can give.
  [[nodiscard]] std::optional<std::pair<Attempt, Route>> TryWholeBuckets(Attempt attempt);
  /// Has the coverage take the edges from the source. False if it cannot.
  [[nodiscard]] bool ReadEdges(const Attempt& attempt, const RangeEdges& edges, scan::Coverage& cube);
  /// `query` is the attempt's.
  [[nodiscard]] Routing AwaitPending(const Attempt& attempt, std::shared_ptr<const StarQuery> query, Route route);
  /// The same for a route through `server`, which has the archived rows that its own frozen segments hold.
  [[nodiscard]] std::optional<std::string> FindArchivedRows(dd::ClientContext& context, const model::Table& table,
                                                            const ExpressionList& predicates,
                                                            const ServedModel* server);
  [[nodiscard]] std::optional<route::Miss> FindOtherFact(const StarMatch& star, const model::Table& fact);

  const Database& database_;
  ProjectView& view_;
  std::map<std::string, std::unique_ptr<dd::Connection>> builders_;  // By time zone.
  std::map<std::pair<std::string, bool>, Bound> bound_;              // By model, and whether it is the former one.
};

}  // namespace kyanite::sql
