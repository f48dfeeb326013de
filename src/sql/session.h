#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/thread_pool.h"
#include "catalog/administration.h"
#include "dialect/dialect.h"
#include "scan/scan_plan.h"
#include "sql/admission.h"
#include "sql/database.h"
#include "sql/fast_paths.h"
#include "sql/project_view.h"
#include "sql/query_result.h"

namespace kyanite::sql {

/// A connection that answers SQL over a project from its cubes, and from the source where they cannot. Every front
/// end's queries take this one path: parse, dialect, bind, apply rights, route, admit, execute. For one thread at a
/// time. Faults are UserErrors.
class SqlSession {
 public:
  /// The references must outlive the session.
  SqlSession(const Database& database, ProjectView& view, const std::string& time_zone, ThreadPool& pool,
             scan::ScanMemory& scan_memory, FastPaths fast_paths = {});
  ~SqlSession();

  void SetDialect(dialect::Dialect dialect);
  /// Null for none. They must live while statements begin under them.
  void SetSurroundings(const dialect::Surroundings* surroundings);
  /// Restricts it for good: it then runs only queries, over what is granted.
  void Confine(catalog::Access access, bool is_in_other_zone);
  /// DuckDB stops the queries that follow after this many rows. One that it does not run may give more.
  void SetRowLimit(std::optional<uint64_t> rows);
  void SetAdmission(Admission admit);

  /// Returns when the first rows are computed. It ends any earlier result that is not complete.
  [[nodiscard]] QueryResult Execute(const std::string& sql, RoutePolicy policy);
  [[nodiscard]] QueryStats Explain(const std::string& sql);
  /// With what the rights of a confined session hide.
  [[nodiscard]] QueryStats ExplainUnredacted(const std::string& sql);
  [[nodiscard]] QueryDescription Describe(const std::string& sql);
  [[nodiscard]] std::string TimeZone() const;
  /// Throws UserError unless the grant's row filter is a condition on its table. Returns the columns that it reads.
  [[nodiscard]] std::vector<std::string> CheckRowFilter(const catalog::Grant& grant);

  /// Only sets a flag, so a signal handler may call it.
  void Interrupt();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kyanite::sql
