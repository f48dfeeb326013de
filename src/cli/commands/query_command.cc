#include "cli/commands/query_command.h"

#include <unistd.h>

#include <vector>

#include "cli/prompt/prompt.h"
#include "cli/prompt/script_reader.h"
#include "cli/prompt/statement_buffer.h"
#include "cli/prompt/statement_runner.h"

namespace kyanite::cli {
namespace {

/// Empty where it would tell the user nothing.
std::string PlaceOf(const sql::ScriptStatement& statement, const QueryArguments& arguments, bool is_one_of_several) {
  const std::string line = std::to_string(statement.line);
  if (arguments.file) {
    return *arguments.file + ":" + line;
  }
  return is_one_of_several ? "line " + line : "";
}

/// Returns whether every statement succeeded.
bool RunStatements(StatementRunner& runner, const std::vector<sql::ScriptStatement>& statements,
                   const QueryArguments& arguments, bool has_others) {
  bool succeeded = true;
  const bool is_only = !has_others && statements.size() == 1;
  for (const sql::ScriptStatement& statement : statements) {
    if (!runner.Run(statement.sql, PlaceOf(statement, arguments, !is_only), is_only)) {
      succeeded = false;
      if (!arguments.keep_going) {
        break;
      }
    }
  }
  return succeeded;
}

bool RunText(StatementRunner& runner, const std::string& text, const QueryArguments& arguments) {
  StatementBuffer buffer;
  buffer.Append(text);
  return RunStatements(runner, buffer.TakeAll(), arguments, /*has_others=*/false);
}

bool RunStream(StatementRunner& runner, const QueryArguments& arguments) {
  ScriptReader reader(arguments.file);
  bool succeeded = true;
  for (bool is_first = true; succeeded || arguments.keep_going; is_first = false) {
    const std::vector<sql::ScriptStatement> statements = reader.Next();
    if (statements.empty()) {
      break;
    }
    succeeded = RunStatements(runner, statements, arguments, !is_first || reader.HasMore()) && succeeded;
  }
  return succeeded;
}

}  // namespace

ExitStatus RunQuery(const engine::EngineOptions& options, const QueryArguments& arguments, report::Output& out) {
  engine::Engine engine(options);
  const std::unique_ptr<engine::Session> session = engine.Connect();
  session->SetDialect(arguments.dialect);
  StatementRunner runner(*session, arguments.route, arguments.format, out);
  if (!arguments.sql && !arguments.file && isatty(STDIN_FILENO) != 0) {
    RunPrompt(runner, options.home / "history");
    return ExitStatus::kSuccess;
  }
  const bool succeeded = arguments.sql ? RunText(runner, *arguments.sql, arguments) : RunStream(runner, arguments);
  return succeeded ? ExitStatus::kSuccess : ExitStatus::kFailure;
}

}  // namespace kyanite::cli
