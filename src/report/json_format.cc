#include "report/json_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/definition_words.h"

namespace kyanite {
namespace {

using Json = nlohmann::ordered_json;

std::string Dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json TextOrNull(const std::optional<std::string>& text) {
  return text ? Json(*text) : Json(nullptr);
}

/// Adds "from" and "to", each null where the range has no such bound, and "undated".
Json WithRange(Json object, DayRange range) {
  object["from"] = range.first != DayRange().first && range.first != kUndated ? Json(FormatDay(range.first)) : Json();
  object["to"] = range.end < kUndated ? Json(FormatDay(range.end)) : Json();
  object["undated"] = range.Contains(kUndated);
  return object;
}

std::string_view NameOf(ServedBy served_by) {
  if (served_by == ServedBy::kMixed) {
    return "mixed";
  }
  return served_by == ServedBy::kCube ? "cube" : "source";
}

void WriteString(std::string_view text, Output& out) {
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

void WriteNumber(std::string_view text, Output& out) {
  const bool negative = text.starts_with('-');
  const std::string_view magnitude = text.substr(negative ? 1 : 0);
  if (magnitude.starts_with('.')) {  // A DECIMAL with no room for a whole part.
    out.Write(negative ? "-0" : "0");
    out.Write(magnitude);
  } else if (!magnitude.empty() && magnitude.front() >= '0' && magnitude.front() <= '9') {
    out.Write(text);
  } else {
    WriteString(text, out);
  }
}

void WriteCell(std::optional<std::string_view> cell, CellKind kind, Output& out) {
  if (!cell) {
    out.Write("null");
  } else if (kind == CellKind::kNumber) {
    WriteNumber(*cell, out);
  } else if (kind == CellKind::kBoolean) {
    out.Write(*cell);
  } else {
    WriteString(*cell, out);
  }
}

void WriteRows(const QueryResult& result, Output& out) {
  std::string_view opening = "[";
  result.for_each_row([&](std::span<const std::optional<std::string_view>> row) {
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

void WriteStats(const QueryStats& stats, Output& out) {
  Json indexes = Json::array();
  for (const IndexUse& index : stats.indexes) {
    indexes.push_back(index.name);
  }
  out.Write(fmt::format(R"({{"served_by":"{}","indexes":{},"rows_scanned":{},"bytes_scanned":{},"files_scanned":{},)"
                        R"("files_total":{},"elapsed_ms":{:.3f},"reason":{},"stale":{},"approximate":{},)"
                        R"("built_at":{}}})",
                        NameOf(stats.served_by), Dump(indexes), stats.rows_scanned, stats.bytes_scanned,
                        stats.files_scanned, stats.files_total, stats.elapsed_ms, Dump(TextOrNull(stats.reason)),
                        stats.stale_warning.has_value(), stats.approximate, Dump(TextOrNull(stats.built_at))));
}

}  // namespace

void WriteJson(const QueryResult& result, Output& out) {
  Json columns = Json::array();
  for (const ResultColumn& column : result.columns) {
    columns.push_back({{"name", column.name}, {"type", column.type}});
  }
  out.Write(R"({"columns":)");
  out.Write(Dump(columns));
  out.Write(R"(,"rows":[)");
  if (!result.columns.empty()) {
    WriteRows(result, out);
  }
  out.Write(R"(],"stats":)");
  WriteStats(result.stats, out);
  out.WriteLine("}");
}

void WriteErrorJson(std::string_view message, Output& out) {
  out.WriteLine(Dump({{"error", {{"message", message}}}}));
}

void WriteExplanationJson(const QueryStats& stats, Output& out) {
  Json indexes = Json::array();
  for (const IndexUse& index : stats.indexes) {
    indexes.push_back({{"name", index.name}, {"dimensions", index.dimensions}, {"rows", index.rows}});
  }
  out.WriteLine(
      Dump({{"served_by", NameOf(stats.served_by)},
            {"indexes", indexes},
            {"notes", stats.notes},
            {"reason", TextOrNull(stats.reason)},
            {"add", stats.addition ? Json{{"model", stats.addition->model}, {"yaml", stats.addition->yaml}} : Json()},
            {"stale", stats.stale_warning.has_value()},
            {"approximate", stats.approximate},
            {"built_at", TextOrNull(stats.built_at)}}));
}

void WriteStatisticsJson(const std::vector<TableReport>& tables, Output& out) {
  Json all = Json::array();
  for (const auto& [table, statistics] : tables) {
    Json columns = Json::array();
    for (const ColumnStatistics& column : statistics.columns) {
      columns.push_back({{"name", column.name},
                         {"type", column.type},
                         {"cardinality", column.cardinality},
                         {"nulls", column.nulls},
                         {"min", TextOrNull(column.min)},
                         {"max", TextOrNull(column.max)}});
    }
    all.push_back({{"name", table}, {"rows", statistics.rows}, {"columns", std::move(columns)}});
  }
  out.WriteLine(Dump({{"tables", std::move(all)}}));
}

void WritePlanJson(const PlanReport& plan, Output& out) {
  Json indexes = Json::array();
  for (const IndexSummary& index : plan.indexes) {
    indexes.push_back({{"id", index.id},
                       {"dimensions", index.dimensions},
                       {"measures", index.measures},
                       {"built", index.built},
                       {"rows", index.built ? Json(index.rows) : Json(nullptr)},
                       {"bytes", index.built ? Json(index.bytes) : Json(nullptr)},
                       {"estimated_rows", index.estimate ? Json(index.estimate->rows) : Json(nullptr)},
                       {"estimated_bytes", index.estimate ? Json(index.estimate->bytes) : Json(nullptr)}});
  }
  Json joints = Json::array();
  for (const JointSummary& joint : plan.joints) {
    joints.push_back({{"dimensions", joint.dimensions}, {"cardinality_product", joint.cardinality_product}});
  }
  const std::optional<double> rate = ExpansionRate(plan);
  out.WriteLine(Dump({{"indexes", std::move(indexes)},
                      {"estimated_expansion_rate", rate ? Json(*rate) : Json(nullptr)},
                      {"joints", std::move(joints)},
                      {"warnings", plan.warnings}}));
}

void WriteBuildJson(const BuildReport& report, Output& out) {
  Json dropped = Json::array();
  for (const DroppedRows& rows : report.dropped) {
    dropped.push_back({{"join", rows.join}, {"rows", rows.rows}});
  }
  const std::optional<double> rate = ExpansionRate(report);
  out.WriteLine(Dump({{"model", report.model},
                      {"was_fresh", report.was_fresh},
                      {"job", report.job != 0 ? Json(report.job) : Json(nullptr)},
                      {"segments", report.segments},
                      {"built", report.built},
                      {"files_read", report.files_read},
                      {"notes", report.notes},
                      {"warnings", report.warnings},
                      {"fact_rows", report.fact_rows},
                      {"indexes", report.indexes},
                      {"index_rows", report.index_rows},
                      {"bytes", report.bytes},
                      {"source_bytes", report.source_bytes},
                      {"expansion_rate", rate ? Json(*rate) : Json(nullptr)},
                      {"seconds", report.seconds},
                      {"algorithm", report.algorithm ? Json(kAlgorithmWords.at(Position(report.algorithm->algorithm)))
                                                     : Json(nullptr)},
                      {"algorithm_reason", report.algorithm ? Json(report.algorithm->reason) : Json(nullptr)},
                      {"dropped", dropped}}));
}

void WriteBuildErrorJson(std::string_view model, std::string_view message, Output& out) {
  out.WriteLine(Dump({{"model", model}, {"error", {{"message", message}}}}));
}

void WriteStatusJson(const std::vector<ModelStatus>& models, Output& out) {
  Json all = Json::array();
  for (const ModelStatus& model : models) {
    Json segments = Json::array();
    for (const SegmentReport& segment : model.segments) {
      segments.push_back(WithRange({{"range", segment.range.Label()},
                                    {"state", kSegmentStateWords.at(Position(segment.state))},
                                    {"cause", TextOrNull(segment.cause)},
                                    {"fact_rows", segment.fact_rows},
                                    {"indexes", segment.indexes},
                                    {"bytes", segment.bytes},
                                    {"files", segment.files},
                                    {"built_at", TextOrNull(segment.built_at)}},
                                   segment.range));
    }
    all.push_back({{"name", model.model},
                   {"stale", model.cause.has_value()},
                   {"cause", TextOrNull(model.cause)},
                   {"segments", std::move(segments)},
                   {"unread_files", model.unread_files}});
  }
  out.WriteLine(Dump({{"models", std::move(all)}}));
}

void WriteJobsJson(const std::vector<Job>& jobs, Output& out) {
  Json all = Json::array();
  for (const Job& job : jobs) {
    Json steps = Json::array();
    for (const JobStep& step : job.steps) {
      steps.push_back({{"name", step.name}, {"done", step.done}, {"seconds", step.seconds}});
    }
    all.push_back(WithRange({{"id", job.id},
                             {"kind", kJobKindWords.at(Position(job.request.kind))},
                             {"model", job.request.model},
                             {"state", kJobStateWords.at(Position(job.state))},
                             {"created_at", job.created_at},
                             {"ended_at", job.ended_at.empty() ? Json() : Json(job.ended_at)},
                             {"steps", std::move(steps)},
                             {"log", job.log}},
                            job.request.range));
  }
  out.WriteLine(Dump({{"jobs", std::move(all)}}));
}

void WriteVerifyJson(const VerifyReport& report, Output& out) {
  Json damaged = Json::array();
  for (const auto& [model, path, fault] : report.damaged) {
    damaged.push_back({{"model", model}, {"path", path}, {"fault", fault}});
  }
  out.WriteLine(Dump({{"files", report.files},
                      {"bytes", report.bytes},
                      {"damaged", std::move(damaged)},
                      {"collected_files", report.collected_files}}));
}

}  // namespace kyanite
