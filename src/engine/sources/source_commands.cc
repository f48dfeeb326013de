// The engine's commands for copies: bringing them up to date, following topics, and telling their lag.

#include <algorithm>
#include <ctime>
#include <ranges>
#include <thread>

#include "base/activity.h"
#include "base/names.h"
#include "base/text.h"
#include "engine/project_models.h"
#include "engine/sources/topic_copy.h"
#include "model/moment.h"

namespace kyanite::engine {
namespace {

using Clock = std::chrono::steady_clock;

uint64_t CountRows(std::span<const catalog::CopiedFile> files) {
  uint64_t rows = 0;
  std::ranges::for_each(files, [&rows](const catalog::CopiedFile& file) { rows += file.rows; });
  return rows;
}

ProgressListener Stoppable(ProgressListener progress, const std::atomic<bool>* stop) {
  return [progress = std::move(progress), stop](std::string_view step, double done) {
    if (stop != nullptr && *stop) {
      throw UserError(ErrorCode::kStopped, "Stopped while {}.", step);
    }
    if (progress) {
      progress(step, done);
    }
  };
}

class Follower final : public TopicFollower {
 public:
  Follower(const Home& home, std::string key, std::unique_ptr<catalog::Lease> lease, const std::atomic<bool>& stop)
      : home_(home, home.project()), key_(std::move(key)), lease_(std::move(lease)), stop_(stop) {}

  bool Step(CopyReport& report) override {
    constexpr std::chrono::milliseconds kPause(400);
    constexpr std::chrono::milliseconds kPausePerFile(1);  // Publishing takes longer the more files there are.
    constexpr std::chrono::seconds kRenewal(10);
    const Clock::time_point start = Clock::now();
    const std::shared_ptr<const catalog::Snapshot> project = home_.catalog().Current(home_.project());
    const auto found = project->tables.find(key_);
    if (found == project->tables.end() || !found->second->definition.topic) {
      return false;
    }
    const catalog::ProjectTable& table = *found->second;
    const std::string basis =
        catalog::DefinitionText(table) + catalog::DefinitionText(table.connection) + table.copy->origin;
    if (!copier_) {
      storage::MarkStorage(home_.storage(), false);
      copier_.emplace(home_, table, project->time_zone, CopyOptions{key_, Stoppable({}, &stop_)});
      basis_ = basis;
    } else if (basis != basis_) {
      return false;
    }
    const bool renews = start - renewed_at_ >= kRenewal;
    RunActivity([&] {
      copier_->CatchUp(report, renews);
      // The builds of a table's models merge its files.
      if (renews && std::ranges::none_of(project->models | std::views::values, [&](const auto& model) {
            return !model->segments.empty() &&
                   std::ranges::binary_search(catalog::SourceKeys(*project, model->definition), key_);
          })) {
        MergeTopicFiles(home_, {&key_, 1});
      }
    });
    renewed_at_ = renews ? start : renewed_at_;
    while (!stop_ && Clock::now() < start + kPause + (kPausePerFile * table.copy->files.size())) {
      std::this_thread::sleep_for(kWaitStep);
    }
    return true;
  }

 private:
  Home home_;
  std::string key_;
  std::unique_ptr<catalog::Lease> lease_;
  const std::atomic<bool>& stop_;
  std::optional<TopicCopier> copier_;
  std::string basis_;
  Clock::time_point renewed_at_;
};

}  // namespace

CopyReport Engine::UpdateCopies(const JobControl& control, bool allow_data_loss) {
  std::vector<std::string> keys;
  for (const auto& [key, table] : home_->catalog().Current(home_->project())->tables) {
    if (table->copy && !control.copied.contains(key)) {
      keys.push_back(key);
    }
  }
  CopyReport report{.copied = control.copied};
  RunActivity([&] {
    engine::UpdateCopies(*home_, keys, {"copy", Stoppable(control.progress, control.stop), allow_data_loss}, report);
    if (!keys.empty()) {
      MergeTopicFiles(*home_, keys);
    }
  });
  return report;
}

std::vector<SourceStatus> Engine::Sources(const std::optional<std::string>& model) {
  catalog::Project project = home_->catalog().Load(home_->project());
  if (model) {
    KeepOnlyModel(project, *model);
  }
  std::vector<SourceStatus> all;
  std::map<std::string, std::string> failures;  // By connection, so that an outage is waited for once.
  for (const catalog::ProjectTable& table : project.tables | std::views::values) {
    if (!table.copy) {
      continue;
    }
    const catalog::TableCopy& copy = *table.copy;
    SourceStatus& status = all.emplace_back(table.definition.name.text, table.connection->name.text, copy.as_of,
                                            std::max<int64_t>(std::time(nullptr) - model::SecondsOf(copy.as_of), 0),
                                            CountRows(copy.files));
    if (!table.definition.topic) {
      continue;
    }
    status.messages_set_aside = CountRows(copy.set_aside);
    for (const catalog::CopiedFile& file : copy.set_aside) {
      status.set_aside_files.push_back(AbsolutePath(home_->data().root() / file.path));
    }
    if (failures.contains(status.connection)) {
      status.error = failures.at(status.connection);
      continue;
    }
    try {
      status.messages_behind = source::CountBehind(
          copy.next_offsets, source::TopicReader(*table.connection, table.definition.topic->text).Look().end);
    } catch (const UserError& error) {
      status.error = error.what();
      if (error.code() != ErrorCode::kNotFound) {
        failures[status.connection] = error.what();
      }
    }
  }
  return all;
}

std::map<std::string, std::vector<std::string>> Engine::Topics() {
  const std::shared_ptr<const catalog::Snapshot> project = home_->catalog().Current(home_->project());
  std::map<std::string, std::vector<std::string>> topics;
  for (const auto& [key, table] : project->tables) {
    if (!table->definition.topic) {
      continue;
    }
    std::vector<std::string>& models = topics[key];
    for (const auto& model : project->models | std::views::values) {
      if (std::ranges::binary_search(catalog::SourceKeys(*project, model->definition), key)) {
        models.push_back(model->definition.name.text);
      }
    }
  }
  return topics;
}

std::unique_ptr<TopicFollower> Engine::Follow(const std::string& table, const std::atomic<bool>& stop) {
  auto lease = home_->leases().TryTake("follow-" + StableDigest(QuoteName(Lower(home_->project())) + QuoteName(table)));
  return lease ? std::make_unique<Follower>(*home_, table, std::move(lease), stop) : nullptr;
}

}  // namespace kyanite::engine
