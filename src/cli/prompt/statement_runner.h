#pragma once

#include <string>
#include <string_view>

#include "cli/output/format.h"
#include "cli/output/output.h"
#include "engine/engine.h"

namespace kyanite::cli {

/// Runs statements and prints their answers. The session and the output must outlive it.
class StatementRunner {
 public:
  StatementRunner(engine::Session& session, sql::RoutePolicy policy, Format format, report::Output& out)
      : session_(session), policy_(policy), format_(format), out_(out) {}

  /// Prints and flushes the answer; or prints the error, after `place` unless that is empty, and returns false.
  /// Throws OutputError. `is_only` says that the process runs no other statement.
  [[nodiscard]] bool Run(const std::string& sql, std::string_view place, bool is_only = false);

  /// Stops the running statement, or the printing of its rows. May be called from a signal handler.
  void Interrupt();

 private:
  void Print(sql::QueryResult result);

  engine::Session& session_;
  sql::RoutePolicy policy_;
  Format format_;
  report::Output& out_;
};

}  // namespace kyanite::cli
