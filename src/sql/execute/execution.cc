#include "sql/execute/execution.h"

#include <duckdb/parser/statement/logical_plan_statement.hpp>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/memory.h"
#include "base/warning.h"

namespace kyanite::sql {
namespace {

/// DuckDB's own loop spins while other threads have all the tasks, which takes a core from the scans that they run.
void WorkUntilReady(dd::PendingQueryResult& pending) {
  using State = dd::PendingExecutionResult;
  for (State state = State::RESULT_NOT_READY; !pending.HasError() && !dd::PendingQueryResult::IsResultReady(state);) {
    state = pending.ExecuteTask();
    if (state == State::BLOCKED) {
      pending.WaitForTask();
    } else if (state == State::NO_TASKS_AVAILABLE) {
      std::this_thread::yield();
    }
  }
}

}  // namespace

Execution::Execution(dd::ClientContext& context, const ScanEnvironment& environment, bool own_transaction)
    : context_(context),
      environment_(environment),
      has_transaction_(own_transaction && context.transaction.IsAutoCommit()) {
  if (has_transaction_) {
    context.transaction.SetAutoCommit(false);
  }
}

Execution::~Execution() {
  try {
    if (result_) {
      context_.Interrupt();
      context_.CancelTransaction();  // Despite its name, it ends only the query.
    }
    environment_.failure.Forget();
    if (has_transaction_ && context_.transaction.HasActiveTransaction()) {
      context_.transaction.Rollback(nullptr);
    }
  } catch (const std::exception& error) {
    Warn(error.what());
  }
}

void Execution::Start(OperatorPointer plan, const std::string& text) {
  std::optional<Chunks> chunks;
  if (environment_.fast_paths.direct_execution) {
    chunks = RunDirectly(context_, *plan, environment_);
  }
  if (chunks) {
    direct_ = *std::move(chunks);
    std::ranges::reverse(direct_);
    return;
  }
  plan->ResolveOperatorTypes();
  auto statement = dd::make_uniq<dd::LogicalPlanStatement>(std::move(plan));
  statement->query = text;
  Start(std::move(statement));
}

std::vector<ResultColumn> Execution::Start(dd::unique_ptr<dd::SQLStatement> statement) {
  if (context_.interrupted) {  // DuckDB would clear the flag.
    throw dd::InterruptException();
  }
  dd::unique_ptr<dd::PendingQueryResult> pending;
  {
    const AbortableScope optimizing;
    pending = context_.PendingQuery(std::move(statement), dd::QueryResultOutputType::ALLOW_STREAMING);
  }
  WorkUntilReady(*pending);
  result_ = pending->HasError() ? nullptr : pending->Execute();
  if (!result_ || result_->HasError()) {
    environment_.failure.Rethrow();
    (result_ ? result_->GetErrorObject() : pending->GetErrorObject()).Throw();
  }
  const bool has_rows = result_->properties.return_type != dd::StatementReturnType::NOTHING;
  return has_rows ? ColumnsOf(result_->names, result_->types) : std::vector<ResultColumn>();
}

std::unique_ptr<dd::DataChunk> Execution::Next() {
  if (result_) {
    try {
      return FetchChunk(*result_);
    } catch (const dd::Exception&) {
      environment_.failure.Rethrow();
      throw;
    }
  }
  if (context_.interrupted) {
    throw dd::InterruptException();
  }
  if (direct_.empty()) {
    return nullptr;
  }
  std::unique_ptr<dd::DataChunk> chunk = std::move(direct_.back());
  direct_.pop_back();
  return chunk;
}

}  // namespace kyanite::sql
