#include "report/json_values.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/definition_words.h"

namespace kyanite::report {
namespace {

/// Adds "from" and "to", each null where the range has no such bound, and "undated".
Json WithRange(Json object, model::DayRange range) {
  object["from"] = range.first != model::DayRange().first && range.first != model::kUndated
                       ? Json(model::FormatDay(range.first))
                       : Json();
  object["to"] = range.end < model::kUndated ? Json(model::FormatDay(range.end)) : Json();
  object["undated"] = range.Contains(model::kUndated);
  return object;
}

}  // namespace

std::string Dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json OrNull(const std::optional<std::string>& text) {
  return text ? Json(*text) : Json();
}

Json OrNull(std::optional<uint64_t> count) {
  return count ? Json(*count) : Json();
}

Json OrNull(std::optional<double> number) {
  return number ? Json(*number) : Json();
}

Json ExplanationJson(const sql::QueryStats& stats) {
  Json indexes = Json::array();
  for (const sql::IndexUse& index : stats.indexes) {
    indexes.push_back({{"name", index.name}, {"dimensions", index.dimensions}, {"rows", index.rows}});
  }
  return {{"served_by", sql::kServedByWords.at(Position(stats.served_by))},
          {"indexes", indexes},
          {"notes", stats.notes},
          {"full_scan", stats.full_scan},
          {"reason", OrNull(stats.reason)},
          {"add", stats.addition ? Json{{"model", stats.addition->model}, {"yaml", stats.addition->yaml}} : Json()},
          {"stale", stats.stale_warning.has_value()},
          {"approximate", stats.approximate},
          {"built_at", OrNull(stats.built_at)}};
}

Json StatisticsJson(const std::string& table, const catalog::TableStatistics& statistics) {
  Json columns = Json::array();
  for (const catalog::ColumnStatistics& column : statistics.columns) {
    columns.push_back({{"name", column.name},
                       {"type", column.type},
                       {"cardinality", column.cardinality},
                       {"nulls", column.nulls},
                       {"min", OrNull(column.min)},
                       {"max", OrNull(column.max)}});
  }
  return {{"name", table}, {"rows", statistics.rows}, {"columns", std::move(columns)}};
}

Json AnalysisJson(const std::vector<engine::TableReport>& tables) {
  Json all = Json::array();
  for (const auto& [table, statistics] : tables) {
    all.push_back(StatisticsJson(table, statistics));
  }
  return {{"tables", std::move(all)}};
}

Json PlanJson(const engine::PlanReport& plan) {
  Json indexes = Json::array();
  for (const engine::IndexSummary& index : plan.indexes) {
    indexes.push_back({{"id", index.id},
                       {"dimensions", index.dimensions},
                       {"measures", index.measures},
                       {"origin", engine::kIndexOriginWords.at(Position(index.origin))},
                       {"built", index.built},
                       {"rows", index.built ? Json(index.rows) : Json()},
                       {"bytes", index.built ? Json(index.bytes) : Json()},
                       {"estimated_rows", index.estimate ? Json(index.estimate->rows) : Json()},
                       {"estimated_bytes", index.estimate ? Json(index.estimate->bytes) : Json()}});
  }
  Json joints = Json::array();
  for (const engine::JointSummary& joint : plan.joints) {
    joints.push_back({{"dimensions", joint.dimensions}, {"cardinality_product", joint.cardinality_product}});
  }
  return {{"indexes", std::move(indexes)},
          {"estimated_expansion_rate", OrNull(engine::ExpansionRate(plan))},
          {"joints", std::move(joints)},
          {"warnings", plan.warnings}};
}

Json BuildJson(const engine::BuildReport& report) {
  Json dropped = Json::array();
  for (const engine::DroppedRows& rows : report.dropped) {
    dropped.push_back({{"join", rows.join}, {"rows", rows.rows}});
  }
  return {
      {"model", report.model},
      {"was_fresh", report.was_fresh},
      {"job", report.job != 0 ? Json(report.job) : Json()},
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
      {"expansion_rate", OrNull(engine::ExpansionRate(report))},
      {"seconds", report.seconds},
      {"algorithm", report.algorithm ? Json(model::kAlgorithmWords.at(Position(report.algorithm->algorithm))) : Json()},
      {"algorithm_reason", report.algorithm ? Json(report.algorithm->reason) : Json()},
      {"dropped", dropped}};
}

Json StatusJson(const engine::ModelStatus& model) {
  Json segments = Json::array();
  for (const engine::SegmentReport& segment : model.segments) {
    segments.push_back(WithRange({{"range", segment.range.Label()},
                                  {"state", engine::kSegmentStateWords.at(Position(segment.state))},
                                  {"cause", OrNull(segment.cause)},
                                  {"fact_rows", segment.fact_rows},
                                  {"indexes", segment.indexes},
                                  {"bytes", segment.bytes},
                                  {"files", segment.files},
                                  {"built_at", OrNull(segment.built_at)}},
                                 segment.range));
  }
  return {{"name", model.model},
          {"stale", model.cause.has_value()},
          {"cause", OrNull(model.cause)},
          {"segments", std::move(segments)},
          {"unread_files", model.unread_files},
          {"unfinished_files", model.unfinished_files}};
}

Json SourcesJson(const std::vector<engine::SourceStatus>& sources) {
  Json all = Json::array();
  for (const engine::SourceStatus& source : sources) {
    all.push_back({{"table", source.table},
                   {"connection", source.connection},
                   {"as_of", source.as_of},
                   {"lag_seconds", source.lag_seconds},
                   {"rows", source.rows},
                   {"messages_behind", OrNull(source.messages_behind)},
                   {"messages_set_aside", OrNull(source.messages_set_aside)},
                   {"set_aside_files", source.set_aside_files},
                   {"error", OrNull(source.error)}});
  }
  return all;
}

Json JobJson(const catalog::Job& job) {
  Json steps = Json::array();
  for (const catalog::JobStep& step : job.steps) {
    steps.push_back({{"name", step.name}, {"done", step.done}, {"seconds", step.seconds}});
  }
  return WithRange({{"id", job.id},
                    {"kind", catalog::kJobKindWords.at(Position(job.request.kind))},
                    {"model", job.request.model},
                    {"state", catalog::kJobStateWords.at(Position(job.state))},
                    {"created_at", job.created_at},
                    {"ended_at", job.ended_at.empty() ? Json() : Json(job.ended_at)},
                    {"steps", std::move(steps)},
                    {"log", job.log}},
                   job.request.range);
}

Json JobsJson(const std::vector<catalog::Job>& jobs) {
  Json all = Json::array();
  std::ranges::transform(jobs, std::back_inserter(all), JobJson);
  return {{"jobs", std::move(all)}};
}

Json VerifyJson(const engine::VerifyReport& report) {
  Json damaged = Json::array();
  for (const auto& [model, path, fault] : report.damaged) {
    damaged.push_back({{"model", model}, {"path", path}, {"fault", fault}});
  }
  return {{"files", report.files},
          {"bytes", report.bytes},
          {"damaged", std::move(damaged)},
          {"collected_files", report.collected_files}};
}

}  // namespace kyanite::report
