#include "cli/commands/segment_commands.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "cli/output/progress_bar.h"
#include "cli/output/report_text.h"
#include "cli/output/table_format.h"
#include "report/json_format.h"

namespace kyanite::cli {
namespace {

std::string CountStates(const engine::ModelStatus& status) {
  // Where a build is needed and no segment is known to be the reason, none is known to be fresh either.
  const bool is_placed = !status.cause || std::ranges::any_of(status.segments, [](const engine::SegmentReport& one) {
    return one.cause.has_value();
  });
  std::map<std::pair<engine::SegmentState, bool>, size_t> counts;
  for (const engine::SegmentReport& segment : status.segments) {
    ++counts[{segment.state, segment.state == engine::SegmentState::kFrozen && segment.cause}];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [kind, count] : counts) {
    const auto [state, is_behind] = kind;
    const bool is_in_doubt = state == engine::SegmentState::kFresh && !is_placed;
    parts.push_back(fmt::format("{} {}{}", count,
                                is_in_doubt ? "built" : engine::kSegmentStateWords.at(Position(state)),
                                is_behind ? " and behind" : ""));
  }
  if (const size_t count = status.unread_files.size(); count != 0 && !parts.empty()) {
    parts.back() += fmt::format("; {} {} to read", FormatCount(count), count == 1 ? "file" : "files");
  }
  return parts.empty() ? "none" : fmt::to_string(fmt::join(parts, ", "));
}

void NameUnfinished(std::span<const engine::ModelStatus> models, report::Output& out) {
  std::set<std::string> files;
  for (const engine::ModelStatus& model : models) {
    files.insert(model.unfinished_files.begin(), model.unfinished_files.end());
  }
  for (const std::string& file : files) {
    Say(out, "{} is still being written, and is left out until it is whole.", file);
  }
}

void WriteSources(std::span<const engine::SourceStatus> sources, report::Output& out) {
  const auto count = [](std::optional<uint64_t> number) { return number ? FormatCount(*number) : ""; };
  TextRows rows;
  for (const engine::SourceStatus& source : sources) {
    rows.push_back({source.table, source.connection, source.as_of, count(source.lag_seconds) + " s", count(source.rows),
                    count(source.messages_behind), count(source.messages_set_aside)});
    if (source.error) {
      PrintWarning(*source.error);
    }
  }
  if (!rows.empty()) {
    out.WriteLine("");
    WriteRows({"table", "connection", "as of", "lag", "rows", "behind", "set aside"},
              {"lag", "rows", "behind", "set aside"}, rows, out);
  }
}

std::string CurrentStep(const catalog::Job& job) {
  const auto step = std::ranges::find_if(job.steps, [](const catalog::JobStep& one) { return one.done < 1; });
  return step == job.steps.end() ? "" : fmt::format("{} {:.0f}%", step->name, step->done * 100);
}

std::string RangeAskedFor(model::DayRange range) {
  const bool has_start = range.first != model::DayRange().first;
  return range.is_all() || range.first == model::kUndated
             ? range.Label()
             : (has_start ? model::FormatDay(range.first) : "") + ".." +
                   (range.end < model::kUndated ? model::FormatDay(range.end) : "");
}

}  // namespace

ExitStatus RunStatus(const engine::EngineOptions& options, const StatusArguments& arguments, report::Output& out) {
  engine::Engine engine(options);
  const std::vector<engine::ModelStatus> models = engine.Status(arguments.model);
  const std::vector<engine::SourceStatus> sources = engine.Sources(arguments.model);
  if (models.empty() && arguments.check) {
    throw UserError(ErrorCode::kNotFound, "Project '{}' in {} has no models to check.",
                    options.project.value_or("default"), options.home.string());
  }
  if (arguments.format == Format::kJson) {
    report::WriteStatusJson(models, sources, out);
  } else {
    TextRows rows;
    for (const engine::ModelStatus& model : models) {
      rows.push_back({model.model, model.cause ? "stale" : "fresh", CountStates(model), model.cause.value_or("")});
    }
    WriteRows({"model", "state", "segments", "cause"}, {}, rows, out);
    NameUnfinished(models, out);
    WriteSources(sources, out);
  }
  const bool is_stale =
      std::ranges::any_of(models, [](const engine::ModelStatus& model) { return model.cause.has_value(); });
  return arguments.check && is_stale ? ExitStatus::kFailure : ExitStatus::kSuccess;
}

void RunSegments(const engine::EngineOptions& options, const StatusArguments& arguments, report::Output& out) {
  const std::vector<engine::ModelStatus> models = engine::Engine(options).Status(arguments.model);
  if (arguments.format == Format::kJson) {
    report::WriteStatusJson(models, {}, out);
    return;
  }
  TextRows rows;
  for (const engine::ModelStatus& model : models) {
    for (const engine::SegmentReport& segment : model.segments) {
      rows.push_back(
          {model.model, segment.range.Label(), std::string(engine::kSegmentStateWords.at(Position(segment.state))),
           segment.built_at ? FormatCount(segment.fact_rows) : "-", segment.built_at ? FormatBytes(segment.bytes) : "-",
           FormatCount(segment.files), segment.built_at.value_or("-"), segment.cause.value_or("")});
    }
  }
  WriteRows({"model", "range", "state", "fact rows", "size", "files", "built", "cause"}, {"fact rows", "size", "files"},
            rows, out);
  for (const engine::ModelStatus& model : models) {
    if (const size_t count = model.unread_files.size(); count != 0) {
      Say(out, "Model {} has yet to read {}{}.", model.model, model.unread_files.front(),
          count == 1 ? "" : fmt::format(" and {} more", FormatCount(count - 1)));
    }
  }
  NameUnfinished(models, out);
}

void RunEdit(const engine::EngineOptions& options, engine::SegmentEdit edit, const EditArguments& arguments,
             report::Output& out) {
  constexpr std::array kVerbs{"Froze", "Thawed", "Dropped"};
  const std::vector<model::DayRange> changed =
      engine::Engine(options).EditSegments(arguments.model, edit, arguments.choice, arguments.allow_data_loss);
  for (const model::DayRange range : changed) {
    Say(out, "{} the segment {}.", kVerbs.at(Position(edit)), range.Label());
  }
  if (changed.empty()) {
    Say(out, "No segment was changed. Only those that lie wholly in the range count; `kyanite segments` lists them.");
  }
}

void RunJobs(const engine::EngineOptions& options, const JobArguments& arguments, report::Output& out) {
  std::vector<catalog::Job> jobs = engine::Engine(options).Jobs();
  std::erase_if(jobs, [&arguments](const catalog::Job& job) { return arguments.id.value_or(job.id) != job.id; });
  if (arguments.id && jobs.empty()) {
    throw UserError(ErrorCode::kNotFound, "There is no job {}. `kyanite jobs` lists them.", *arguments.id);
  }
  if (arguments.format == Format::kJson) {
    report::WriteJobsJson(jobs, out);
    return;
  }
  TextRows rows;
  for (const catalog::Job& job : jobs) {
    rows.push_back({std::to_string(job.id), std::string(catalog::kJobKindWords.at(Position(job.request.kind))),
                    job.request.model, RangeAskedFor(job.request.range),
                    std::string(catalog::kJobStateWords.at(Position(job.state))), job.created_at, CurrentStep(job)});
  }
  WriteRows({"job", "kind", "model", "range", "state", "created", "step"}, {"job"}, rows, out);
  if (arguments.id) {
    rows.clear();
    for (const catalog::JobStep& step : jobs.front().steps) {
      rows.push_back({step.name, fmt::format("{:.0f}%", step.done * 100), fmt::format("{:.2f}", step.seconds)});
    }
    out.Write('\n');
    WriteRows({"step", "done", "seconds"}, {"done", "seconds"}, rows, out);
    out.Write('\n');
    for (const std::string& line : jobs.front().log) {
      Say(out, "{}", line);
    }
  }
}

void RunHalt(const engine::EngineOptions& options, uint64_t job, catalog::JobState state, report::Output& out) {
  const catalog::Job halted = engine::Engine(options).Halt(job, state);
  Say(out, "{} job {}, of model {}.", state == catalog::JobState::kStopped ? "Paused" : "Discarded", halted.id,
      halted.request.model);
}

ExitStatus RunVerify(const engine::EngineOptions& options, const StatusArguments& arguments, report::Output& out) {
  const engine::VerifyReport report = engine::Engine(options).Verify(arguments.model, MakeProgressBar());
  if (arguments.format == Format::kJson) {
    report::WriteVerifyJson(report, out);
  } else {
    for (const auto& [model, path, fault] : report.damaged) {
      Say(out, "{}, of model {}, is damaged: {}.", path, model, fault);
    }
    Say(out, "Checked {} files, {}: {}", FormatCount(report.files), FormatBytes(report.bytes),
        report.damaged.empty() ? "all are intact."
                               : fmt::format("{} damaged. `kyanite build` repairs them.", report.damaged.size()));
    if (report.collected_files != 0) {
      Say(out, "Deleted {} files that nothing refers to.", FormatCount(report.collected_files));
    }
  }
  return report.damaged.empty() ? ExitStatus::kSuccess : ExitStatus::kFailure;
}

void RunBackup(const engine::EngineOptions& options, const std::string& folder, report::Output& out) {
  const uint64_t files = engine::Engine(options).Backup(folder);
  Say(out, "Copied the catalog and {} data files to {}, which is a home of its own.", FormatCount(files), folder);
}

void RunClaimStorage(const engine::EngineOptions& options, report::Output& out) {
  engine::Engine(options).ClaimStorage();
  Say(out, "The storage is now this catalog's. Files that it does not know are deleted after {} seconds.",
      FormatCount(options.cluster.grace.count()));
}

void RunMoveHome(const engine::EngineOptions& options, report::Output& out) {
  const uint64_t files = engine::Engine(options).MoveHome();
  Say(out, "Copied the catalog, the history and {} data files. {} is as it was, and the cluster does not need it.",
      FormatCount(files), options.home.string());
}

}  // namespace kyanite::cli
