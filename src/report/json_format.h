#pragma once

#include <string_view>

#include "engine/reports.h"
#include "report/output.h"
#include "sql/query_result.h"

// Bytes that are not UTF-8 become U+FFFD.

namespace kyanite::report {

void WriteJsonString(std::string_view text, Output& out);
/// What WriteJson puts between its braces.
void WriteResultKeys(sql::QueryResult& result, Output& out);

// Each of the rest writes one line that holds one JSON object.

/// Numbers keep every digit; those that JSON lacks, such as inf, are strings.
void WriteJson(sql::QueryResult& result, Output& out);
void WriteErrorJson(std::string_view message, Output& out);

void WriteExplanationJson(const sql::QueryStats& stats, Output& out);
void WriteStatisticsJson(const std::vector<engine::TableReport>& tables, Output& out);
void WritePlanJson(const engine::PlanReport& plan, Output& out);
void WriteBuildJson(const engine::BuildReport& report, Output& out);
void WriteBuildErrorJson(std::string_view model, std::string_view message, Output& out);

void WriteStatusJson(const std::vector<engine::ModelStatus>& models, const std::vector<engine::SourceStatus>& sources,
                     Output& out);
void WriteJobsJson(const std::vector<catalog::Job>& jobs, Output& out);
void WriteVerifyJson(const engine::VerifyReport& report, Output& out);

}  // namespace kyanite::report
