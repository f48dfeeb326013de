#pragma once

#include <duckdb/main/client_context_state.hpp>

#include <optional>

#include "sql/access/guard.h"
#include "sql/rewrite/plan_rewriter.h"

namespace kyanite::sql {

/// The stages between a bound plan and one that can run: rights, routing and admission. A session takes its queries
/// through them. DuckDB binds the other statements itself, such as COPY, and calls them from its optimiser.
class Planning final : public dd::ClientContextState {
 public:
  /// The connection owns it. The references must outlive the connection.
  static Planning& Install(dd::ClientContext& context, const Database& database, ProjectView& view, ThreadPool& pool,
                           scan::ScanMemory& scan_memory, FastPaths fast_paths);

  Planning(dd::ClientContext& context, const Database& database, ProjectView& view, ThreadPool& pool,
           scan::ScanMemory& scan_memory, FastPaths fast_paths);

  void set_admission(Admission admit) { admit_ = std::move(admit); }
  void set_row_limit(std::optional<uint64_t> rows) { row_limit_ = rows; }

  /// Forgets the last statement. Unless the next one `runs`, no source file is read for it.
  void Begin(RoutePolicy policy, bool runs = true);
  /// Returns when the plan may run.
  void Prepare(dd::Binder& binder, OperatorPointer& plan);
  /// Call after the last row. Throws UserError if the rows cannot be trusted.
  void Finish() const;
  /// Says whether DuckDB's next plan has been prepared already.
  void set_prepared(bool is_prepared) { is_prepared_ = is_prepared; }

  // DuckDB's optimiser calls these.
  void BeforeOptimizer(dd::Binder& binder, OperatorPointer& plan);
  void AfterOptimizer(OperatorPointer& plan) const;

  [[nodiscard]] PlanRewriter& router() { return router_; }
  /// Without what the user may not know.
  [[nodiscard]] QueryStats Stats() const;
  [[nodiscard]] QueryStats UnredactedStats() const { return router_.Stats(); }
  [[nodiscard]] const ScanEnvironment& environment() const { return environment_; }

 private:
  dd::ClientContext& context_;
  scan::ScanCounters counters_;
  FailureSlot failure_;
  ScanEnvironment environment_;
  Admission admit_ = [](QueryCost /*cost*/) {};
  PlanRewriter router_;
  std::optional<uint64_t> row_limit_;
  bool runs_ = true;
  bool is_prepared_ = false;
};

}  // namespace kyanite::sql
