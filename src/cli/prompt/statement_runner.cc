#include "cli/prompt/statement_runner.h"

#include <exception>
#include <stdexcept>
#include <utility>

#include "base/activity.h"
#include "cli/output/report_text.h"
#include "cli/output/table_format.h"
#include "report/csv_format.h"
#include "report/json_format.h"

namespace kyanite::cli {

bool StatementRunner::Run(const std::string& sql, std::string_view place, bool is_only) {
  const sql::RoutePolicy policy = is_only && policy_ == sql::RoutePolicy::kAuto ? sql::RoutePolicy::kAutoOnce : policy_;
  try {
    RunActivity([&] { Print(session_.Execute(sql, policy)); });
    return true;
  } catch (const report::OutputError&) {
    throw;
  } catch (const std::exception& error) {
    const std::string message = place.empty() ? error.what() : std::string(place) + ": " + error.what();
    out_.Abandon();
    if (format_ == Format::kJson) {
      report::WriteErrorJson(message, out_);
    }
    out_.Flush();
    PrintError(message);
    return false;
  }
}

void StatementRunner::Interrupt() {
  session_.Interrupt();
}

void StatementRunner::Print(sql::QueryResult result) {
  switch (format_) {
    case Format::kTable:
      WriteTable(result, out_);
      break;
    case Format::kCsv:
      report::WriteCsv(result, report::Formulas::kAsTheyAre, out_);
      break;
    case Format::kJson:
      report::WriteJson(result, out_);
      break;
  }
  out_.Flush();
  if (format_ == Format::kTable) {
    PrintNote(DescribeAnswer(result));
  }
  if (result.stats.stale_warning) {
    PrintWarning(*result.stats.stale_warning);
  }
}

}  // namespace kyanite::cli
