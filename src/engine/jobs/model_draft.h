#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cubing/archive.h"
#include "cubing/remote_cuber.h"
#include "cubing/segment_builder.h"
#include "engine/data_loss.h"
#include "engine/home.h"
#include "engine/jobs/job_run.h"
#include "engine/project_models.h"
#include "engine/reports.h"
#include "source/backlog.h"

namespace kyanite::engine {

/// A job's working copy of a model, with its tables as their files now are. The job has the model's lock. Nothing that
/// it changes is seen by others until Publish.
class ModelDraft {
 public:
  /// Throws UserError if the source cannot be read. The segments are under the model's ids only after FollowSource.
  ModelDraft(Home& home, JobRun& job);

  [[nodiscard]] const model::Model& model() const { return model_; }
  [[nodiscard]] const catalog::ProjectModel& stored() {
    SyncLedger();
    return stored_;
  }
  [[nodiscard]] const std::vector<catalog::SegmentPointer>& segments() const { return stored_.segments; }
  [[nodiscard]] const cubing::StarSource& source() const { return source_; }
  [[nodiscard]] const catalog::JobRequest& request() const { return job_.request(); }
  [[nodiscard]] bool is_resumed() const { return job_.is_resumed(); }
  [[nodiscard]] uint64_t job_id() const { return job_.id(); }
  [[nodiscard]] const std::filesystem::path& data_root() const { return home_.data().root(); }
  [[nodiscard]] cubing::SourceReader& reader() { return *reader_; }
  [[nodiscard]] BuildReport& report() { return report_; }

  [[nodiscard]] const catalog::Ledger& ledger() const { return ledger_; }
  /// To change it.
  [[nodiscard]] catalog::Ledger& EditLedger();
  [[nodiscard]] std::optional<model::Day> origin() const {
    return source::AgeOrigin(stored_.definition, ledger_, segments());
  }

  [[nodiscard]] Fates fates() const { return {home_, project_, stored_.definition}; }
  /// As source::FollowMoves, and finds the periods of what a rewrite has made.
  void FollowMoves(catalog::ProjectModel& model);
  [[nodiscard]] const model::Table& TableNamed(const std::string& name) const;
  /// Of the segments as they now are. Those that a refresh still has to redo count as stale.
  [[nodiscard]] source::Backlog MakeBacklog();
  [[nodiscard]] IndexGaps& gaps() { return gaps_; }
  /// Whether they are the lookups as those are now.
  [[nodiscard]] bool IsCurrent(const catalog::LookupsPointer& lookups);
  /// Whether the source would give the segment's rows as they were built.
  [[nodiscard]] bool CanReadAgain(const catalog::Segment& segment);

  /// Made at the first call, with the folders that it writes to.
  [[nodiscard]] cubing::SegmentBuilder& builder();

  [[nodiscard]] cubing::ArchiveReader archive_reader();

  /// Takes the place of the segments that it overlaps, but for the other levels of its range.
  void Put(catalog::Segment segment);
  /// The same for some whose indexes were written, and publishes them.
  void PutBuilt(cubing::Segments segments);
  void Remove(model::DayRange range);
  /// Takes the place of the segments and the ledger.
  void Replace(const catalog::ProjectModel& model);
  /// Once the model needs no further build.
  void DropFormer();
  /// Has a folded segment count as stale, and its periods built apart. Nothing is published before the job's end then.
  void Unfold(model::DayRange range);
  [[nodiscard]] bool IsUnfolding(model::DayRange range) const;
  /// Those that the files lack. A frozen segment is never published without.
  void TakeDigests();
  /// Stores the segments, the ledger and the tables' descriptions in one transaction, if any has changed. Throws
  /// UserError if a definition has changed meanwhile.
  void Publish();

  /// Each goes to the job's log and to the report.
  void Note(const std::string& message);
  void Warn(const std::string& message);

  /// With what is new in how the tables are read, which may be its cause.
  [[nodiscard]] UserError Explained(const UserError& error) const;

  [[nodiscard]] BuildReport Summarize() &&;

 private:
  [[nodiscard]] model::Model Describe();
  void SyncLedger();
  /// Lets the builder use the snapshots that are still right.
  void OfferSnapshots();

  Home& home_;
  JobRun& job_;
  catalog::Project project_;
  catalog::ProjectModel stored_;
  storage::DataFolder::Pins copies_;
  std::unique_ptr<sql::Database> database_;
  bool has_changes_ = false;  // Since the last Publish.
  bool ledger_changed_ = false;
  bool needs_digests_ = false;
  std::vector<std::string> table_notes_;
  model::Model model_;
  IndexGaps gaps_{model_};
  std::map<catalog::LookupsPointer, bool> are_current_;
  std::vector<model::DayRange> unfolding_;
  cubing::StarSource source_;
  catalog::Ledger ledger_;
  std::unique_ptr<cubing::SourceReader> reader_;
  uint64_t memory_;  // Besides what the database has.
  storage::BlockCache cache_;
  storage::DataFolder::Pins pins_;
  std::unique_ptr<cubing::RemoteCuber> spark_;
  std::optional<cubing::BuildContext> context_;
  statistics::AlgorithmChoice algorithm_;
  std::optional<cubing::SegmentBuilder> builder_;
  BuildReport report_;
};

}  // namespace kyanite::engine
