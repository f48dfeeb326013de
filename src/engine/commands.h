#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "engine/engine.h"
#include "engine/home.h"
#include "engine/jobs/job_run.h"

// The larger of Engine's methods, each in a file of its own.

namespace kyanite::engine {

[[nodiscard]] DefinitionFile ReadDefinitionFile(const std::filesystem::path& file);
[[nodiscard]] ApplyReport ApplyDefinition(Home& home, const DefinitionFile& file, const ApplyOptions& options);
[[nodiscard]] std::vector<TableReport> AnalyzeProject(Home& home, const std::optional<std::string>& only,
                                                      const ProgressListener& progress);
[[nodiscard]] PlanReport PlanModel(Home& home, const std::string& name);
[[nodiscard]] PlanReport PreviewModel(Home& home, const DefinitionFile& file);
[[nodiscard]] BuildReport RunJob(Home& home, JobRun& job);
[[nodiscard]] std::vector<ModelStatus> StatusOf(Home& home, const std::optional<std::string>& only);
[[nodiscard]] std::vector<model::DayRange> EditModelSegments(Home& home, const std::string& name, SegmentEdit edit,
                                                             SegmentChoice choice, bool allow_data_loss);
[[nodiscard]] VerifyReport VerifyFiles(Home& home, const std::optional<std::string>& only,
                                       const ProgressListener& progress);
[[nodiscard]] uint64_t BackUp(Home& home, const std::filesystem::path& folder);
[[nodiscard]] uint64_t MoveIntoCluster(Home& home);
[[nodiscard]] std::unique_ptr<Session> OpenSession(Home& home);
[[nodiscard]] std::unique_ptr<RestrictedSession> OpenRestrictedSession(const Home& home, const catalog::Access& access,
                                                                       const std::string& time_zone);
[[nodiscard]] sql::QueryStats ExplainUnder(const Home& home, const catalog::Access& access, dialect::Dialect dialect,
                                           const std::string& sql);
void RecordQuery(Home& home, catalog::QueryRecord record);

}  // namespace kyanite::engine
