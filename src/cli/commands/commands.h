#pragma once

#include <optional>
#include <string>

#include "cli/exit_status.h"
#include "cli/output/format.h"
#include "cli/output/output.h"
#include "engine/engine.h"

// The commands other than `query`. Each writes its results to `out`, and throws UserError for a fault that ends it.

namespace kyanite::cli {

struct ApplyArguments {
  std::string file;
  engine::ApplyOptions options;
  bool builds = false;
};

struct PlanArguments {
  std::string model;
  Format format = Format::kTable;
};

struct AnalyzeArguments {
  std::optional<std::string> model;  ///< When absent, all tables and models.
  Format format = Format::kTable;
};

struct BuildArguments {
  std::optional<std::string> model;  ///< When absent, all of them.
  engine::BuildOptions options;
  Format format = Format::kTable;
};

struct DropArguments {
  std::string name;
  std::optional<engine::Subject> subject;
  bool allow_data_loss = false;
};

struct ExplainArguments {
  std::string sql;
  std::optional<std::string> user;
  dialect::Dialect dialect = dialect::Dialect::kDuckDb;
  Format format = Format::kTable;
};

struct SampleArguments {
  double scale = 1;
  std::string folder = "ssb";
};

[[nodiscard]] ExitStatus RunApply(const engine::EngineOptions& options, const ApplyArguments& arguments,
                                  report::Output& out);
void RunExport(const engine::EngineOptions& options, const std::optional<std::string>& model, report::Output& out);
void RunAnalyze(const engine::EngineOptions& options, const AnalyzeArguments& arguments, report::Output& out);
void RunPlan(const engine::EngineOptions& options, const PlanArguments& arguments, report::Output& out);
void RunDrop(const engine::EngineOptions& options, const DropArguments& arguments, report::Output& out);
void RunExplain(const engine::EngineOptions& options, const ExplainArguments& arguments, report::Output& out);
void RunMerge(const engine::EngineOptions& options, const BuildArguments& arguments, report::Output& out);
void RunResume(const engine::EngineOptions& options, uint64_t job, Format format, report::Output& out);
void RunSample(const SampleArguments& arguments, report::Output& out);

/// A model that fails is reported, and does not stop the others.
[[nodiscard]] ExitStatus RunBuild(const engine::EngineOptions& options, const BuildArguments& arguments,
                                  report::Output& out);

}  // namespace kyanite::cli
