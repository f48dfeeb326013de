#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <string>

#include "engine/reports.h"
#include "sql/query_result.h"

// The JSON of each report, which the command line and the server share.

namespace kyanite::report {

using Json = nlohmann::ordered_json;

/// On one line. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string Dump(const Json& value);

[[nodiscard]] Json OrNull(const std::optional<std::string>& text);
[[nodiscard]] Json OrNull(std::optional<uint64_t> count);
[[nodiscard]] Json OrNull(std::optional<double> number);

[[nodiscard]] Json ExplanationJson(const sql::QueryStats& stats);
[[nodiscard]] Json StatisticsJson(const std::string& table, const catalog::TableStatistics& statistics);
[[nodiscard]] Json AnalysisJson(const std::vector<engine::TableReport>& tables);
[[nodiscard]] Json PlanJson(const engine::PlanReport& plan);
[[nodiscard]] Json BuildJson(const engine::BuildReport& report);
[[nodiscard]] Json StatusJson(const engine::ModelStatus& model);
[[nodiscard]] Json SourcesJson(const std::vector<engine::SourceStatus>& sources);
[[nodiscard]] Json JobJson(const catalog::Job& job);
[[nodiscard]] Json JobsJson(const std::vector<catalog::Job>& jobs);
[[nodiscard]] Json VerifyJson(const engine::VerifyReport& report);

}  // namespace kyanite::report
