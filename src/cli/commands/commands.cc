#include "cli/commands/commands.h"

#include <algorithm>
#include <cctype>
#include <exception>
#include <vector>

#include "base/error.h"
#include "cli/output/progress_bar.h"
#include "cli/output/report_text.h"
#include "cli/prompt/statement_buffer.h"
#include "cli/stop_signals.h"
#include "engine/definitions/sample.h"
#include "report/json_format.h"

namespace kyanite::cli {
namespace {

using JobCall = std::function<engine::BuildReport(const engine::JobControl&)>;

void RunAndReport(const JobCall& call, const std::atomic<bool>& stop, Format format, report::Output& out) {
  const engine::BuildReport report = call({MakeProgressBar(), PrintNote, &stop});
  std::ranges::for_each(report.warnings, PrintWarning);
  (format == Format::kJson ? report::WriteBuildJson : WriteBuildText)(report, out);
}

std::string QuoteForShell(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '/' || letter == '.' || letter == '_' || letter == '-';
  };
  if (std::ranges::all_of(word, is_plain)) {
    return std::string(word);
  }
  std::string quoted = "'";
  for (const char letter : word) {
    quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  }
  return quoted + "'";
}

}  // namespace

ExitStatus RunApply(const engine::EngineOptions& options, const ApplyArguments& arguments, report::Output& out) {
  const engine::ApplyReport report = [&] {
    engine::ApplyOptions own = arguments.options;
    own.progress = MakeProgressBar();
    return engine::Engine(options).Apply(arguments.file, own);
  }();
  for (const std::string& warning : report.warnings) {
    PrintWarning(warning);
  }
  WriteApplyText(report, arguments.options.dry_run, out);
  if (arguments.builds) {
    out.Flush();
    engine::EngineOptions applied = options;
    applied.project = report.project;
    const auto has_copy = [](const engine::TableSummary& table) {
      return table.source == "database" || table.source == "topic";
    };
    if (std::ranges::any_of(engine::Engine(applied).Summarize().tables,
                            has_copy)) {  // Only a build tells what is stale.
      return RunBuild(applied, {.options = {.control = {.copied = report.copied}}}, out);
    }
    ExitStatus status = ExitStatus::kSuccess;
    for (const std::string& model : report.models_to_build) {
      status = status == ExitStatus::kSuccess ? RunBuild(applied, {.model = model}, out) : status;
    }
    return status;
  }
  if (!arguments.options.dry_run && !report.models_to_build.empty()) {
    const std::string project = report.project == "default" ? "" : " --project " + QuoteForShell(report.project);
    out.WriteLine(fmt::format("Next: kyanite build{}", project));
  }
  return ExitStatus::kSuccess;
}

void RunExport(const engine::EngineOptions& options, const std::optional<std::string>& model, report::Output& out) {
  const std::string definition = engine::Engine(options).Export(model);
  out.Write(definition);
  if (!definition.ends_with('\n')) {
    out.Write('\n');
  }
}

void RunAnalyze(const engine::EngineOptions& options, const AnalyzeArguments& arguments, report::Output& out) {
  const std::vector<engine::TableReport> tables = engine::Engine(options).Analyze(arguments.model, MakeProgressBar());
  (arguments.format == Format::kJson ? report::WriteStatisticsJson : WriteStatisticsText)(tables, out);
}

void RunPlan(const engine::EngineOptions& options, const PlanArguments& arguments, report::Output& out) {
  const auto write = arguments.format == Format::kJson ? report::WritePlanJson : WritePlanText;
  const engine::PlanReport plan = engine::Engine(options).Plan(arguments.model);
  for (const std::string& warning : plan.warnings) {
    PrintWarning(warning);
  }
  write(plan, out);
}

void RunDrop(const engine::EngineOptions& options, const DropArguments& arguments, report::Output& out) {
  WriteChange(engine::Engine(options).Drop(arguments.name, arguments.subject, arguments.allow_data_loss),
              /*dry_run=*/false, out);
}

void RunExplain(const engine::EngineOptions& options, const ExplainArguments& arguments, report::Output& out) {
  StatementBuffer buffer;
  buffer.Append(arguments.sql);
  const std::vector<sql::ScriptStatement> statements = buffer.TakeAll();
  if (statements.size() != 1) {
    throw UserError(ErrorCode::kInvalidQuery, "explain takes one statement, but was given {}.", statements.size());
  }
  engine::Engine engine(options);
  sql::QueryStats stats;
  if (arguments.user) {
    stats = engine.ExplainFor(*arguments.user, arguments.dialect, statements.front().sql);
  } else {
    const std::unique_ptr<engine::Session> session = engine.Connect();
    session->SetDialect(arguments.dialect);
    stats = session->Explain(statements.front().sql);
  }
  if (stats.stale_warning) {
    PrintWarning(*stats.stale_warning);
  }
  const auto write = arguments.format == Format::kJson ? report::WriteExplanationJson : WriteExplanationText;
  write(stats, out);
}

void RunSample(const SampleArguments& arguments, report::Output& out) {
  const std::filesystem::path definition = engine::WriteSsbSample(arguments.folder, arguments.scale, MakeProgressBar());
  out.Write(fmt::format(R"(Wrote the Star Schema Benchmark at scale {} to {}. Next:
  kyanite apply {}
  kyanite build
  kyanite query "SELECT count(*) FROM lineorder"
)",
                        arguments.scale, arguments.folder, QuoteForShell(definition.string())));
}

ExitStatus RunBuild(const engine::EngineOptions& options, const BuildArguments& arguments, report::Output& out) {
  engine::Engine engine(options);
  const std::vector<std::string> models = arguments.model ? std::vector{*arguments.model} : engine.ModelNames();
  const std::atomic<bool>& stop = CatchStopSignals();
  engine::CopyReport copying{.copied = arguments.options.control.copied};
  if (!arguments.model) {
    copying = engine.UpdateCopies({.progress = MakeProgressBar(), .stop = &stop, .copied = copying.copied},
                                  arguments.options.allow_data_loss);
  }
  std::ranges::for_each(copying.warnings, PrintWarning);
  std::ranges::for_each(copying.errors, PrintError);
  if (models.empty() && copying.copied.empty() && copying.errors.empty()) {
    throw UserError(ErrorCode::kNotFound,
                    "Project '{}' in {} has no models to build. Define one with `kyanite apply FILE`, or choose "
                    "another --project or --home.",
                    options.project.value_or("default"), options.home.string());
  }
  ExitStatus status = copying.errors.empty() ? ExitStatus::kSuccess : ExitStatus::kFailure;
  for (const std::string& model : models) {
    const auto build = [&](const engine::JobControl& control) {
      engine::BuildOptions own = arguments.options;
      own.control = control;
      own.control.copied = copying.copied;
      return engine.Build(model, own);
    };
    try {
      RunAndReport(build, stop, arguments.format, out);
    } catch (const report::OutputError&) {
      throw;
    } catch (const std::exception& error) {
      PrintError(arguments.model ? error.what() : fmt::format("model {}: {}", model, error.what()));
      if (arguments.format == Format::kJson) {
        report::WriteBuildErrorJson(model, error.what(), out);
      }
      status = ExitStatus::kFailure;
    }
    out.Flush();
    if (stop) {
      return ExitStatus::kFailure;
    }
  }
  return status;
}

void RunMerge(const engine::EngineOptions& options, const BuildArguments& arguments, report::Output& out) {
  engine::Engine engine(options);
  RunAndReport(
      [&](const engine::JobControl& control) {
        return engine.Merge(*arguments.model, arguments.options.range, control);
      },
      CatchStopSignals(), arguments.format, out);
}

void RunResume(const engine::EngineOptions& options, uint64_t job, Format format, report::Output& out) {
  engine::Engine engine(options);
  RunAndReport([&](const engine::JobControl& control) { return engine.Resume(job, control); }, CatchStopSignals(),
               format, out);
}

}  // namespace kyanite::cli
