#include "report/json_format.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "report/json_values.h"

namespace kyanite::report {
namespace {

void WriteNumber(std::string_view text, Output& out) {
  const bool negative = text.starts_with('-');
  const std::string_view magnitude = text.substr(negative ? 1 : 0);
  if (magnitude.starts_with('.')) {  // A DECIMAL with no room for a whole part.
    out.Write(negative ? "-0" : "0");
    out.Write(magnitude);
  } else if (!magnitude.empty() && magnitude.front() >= '0' && magnitude.front() <= '9') {
    out.Write(text);
  } else {
    WriteJsonString(text, out);
  }
}

void WriteCell(std::optional<std::string_view> cell, sql::CellKind kind, Output& out) {
  if (!cell) {
    out.Write("null");
  } else if (kind == sql::CellKind::kNumber) {
    WriteNumber(*cell, out);
  } else if (kind == sql::CellKind::kBoolean) {
    out.Write(*cell);
  } else {
    WriteJsonString(*cell, out);
  }
}

void WriteRows(sql::QueryResult& result, Output& out) {
  std::string_view opening = "[";
  sql::ForEachRow(result, [&](std::span<const std::optional<std::string_view>> row) {
    out.Write(std::exchange(opening, ",["));
    for (size_t column = 0; column < row.size(); ++column) {
      if (column > 0) {
        out.Write(',');
      }
      WriteCell(row[column], result.columns[column].kind, out);
    }
    out.Write(']');
  });
}

void WriteStats(const sql::QueryStats& stats, Output& out) {
  Json indexes = Json::array();
  for (const sql::IndexUse& index : stats.indexes) {
    indexes.push_back(index.name);
  }
  out.Write(fmt::format(R"({{"served_by":"{}","indexes":{},"rows_scanned":{},"bytes_scanned":{},"files_scanned":{},)"
                        R"("files_total":{},"elapsed_ms":{:.3f},"reason":{},"stale":{},"approximate":{},)"
                        R"("built_at":{},"full_scan":{},"as_of":{}}})",
                        sql::kServedByWords.at(Position(stats.served_by)), Dump(indexes), stats.rows_scanned,
                        stats.bytes_scanned, stats.files_scanned, stats.files_total, stats.elapsed_ms,
                        Dump(OrNull(stats.reason)), stats.stale_warning.has_value(), stats.approximate,
                        Dump(OrNull(stats.built_at)), stats.full_scan, Dump(OrNull(stats.as_of))));
}

}  // namespace

void WriteJsonString(std::string_view text, Output& out) {
  // Setting up the serializer costs more than most cells do, and most have nothing to escape.
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    out.Write('"');
    out.Write(text);
    out.Write('"');
  } else {
    out.Write(Dump(text));
  }
}

void WriteResultKeys(sql::QueryResult& result, Output& out) {
  out.Write(R"("columns":[)");
  std::string_view opening = R"({"name":)";
  for (const sql::ResultColumn& column : result.columns) {
    out.Write(std::exchange(opening, R"(,{"name":)"));
    WriteJsonString(column.name, out);
    out.Write(R"(,"type":)");
    WriteJsonString(column.type, out);
    out.Write('}');
  }
  out.Write(R"(],"rows":[)");
  if (!result.columns.empty()) {
    WriteRows(result, out);
  }
  out.Write(R"(],"stats":)");
  WriteStats(result.stats, out);
}

void WriteJson(sql::QueryResult& result, Output& out) {
  out.Write('{');
  WriteResultKeys(result, out);
  out.WriteLine("}");
}

void WriteErrorJson(std::string_view message, Output& out) {
  out.WriteLine(Dump({{"error", {{"message", message}}}}));
}

void WriteExplanationJson(const sql::QueryStats& stats, Output& out) {
  out.WriteLine(Dump(ExplanationJson(stats)));
}

void WriteStatisticsJson(const std::vector<engine::TableReport>& tables, Output& out) {
  out.WriteLine(Dump(AnalysisJson(tables)));
}

void WritePlanJson(const engine::PlanReport& plan, Output& out) {
  out.WriteLine(Dump(PlanJson(plan)));
}

void WriteBuildJson(const engine::BuildReport& report, Output& out) {
  out.WriteLine(Dump(BuildJson(report)));
}

void WriteBuildErrorJson(std::string_view model, std::string_view message, Output& out) {
  out.WriteLine(Dump({{"model", model}, {"error", {{"message", message}}}}));
}

void WriteStatusJson(const std::vector<engine::ModelStatus>& models, const std::vector<engine::SourceStatus>& sources,
                     Output& out) {
  Json all = Json::array();
  std::ranges::transform(models, std::back_inserter(all), StatusJson);
  Json status{{"models", std::move(all)}};
  if (!sources.empty()) {
    status["sources"] = SourcesJson(sources);
  }
  out.WriteLine(Dump(status));
}

void WriteJobsJson(const std::vector<catalog::Job>& jobs, Output& out) {
  out.WriteLine(Dump(JobsJson(jobs)));
}

void WriteVerifyJson(const engine::VerifyReport& report, Output& out) {
  out.WriteLine(Dump(VerifyJson(report)));
}

}  // namespace kyanite::report
