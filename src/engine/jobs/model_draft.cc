#include "engine/jobs/model_draft.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "cubing/read/fact_pass.h"
#include "cubing/write/snapshot.h"
#include "engine/project_models.h"
#include "engine/project_tables.h"
#include "spark/spark_cuber.h"
#include "storage/integrity.h"

namespace kyanite::engine {
namespace {

/// Of the build's memory. Built indexes are read once, in order.
constexpr uint64_t kCacheShare = 20;

/// DuckDB sorts and joins the global dictionaries, and needs much of the memory to do that out of core.
uint64_t OwnMemory(const Home& home, const model::Model& model) {
  const auto has_dictionary = [](const measure::State& state) { return cubing::DictionaryName(state).has_value(); };
  return home.build_memory() / (std::ranges::any_of(model.schema.states, has_dictionary) ? 2 : 1);
}

auto Overlapping(std::vector<catalog::SegmentPointer>& segments, model::DayRange range) {
  const auto first = std::ranges::partition_point(
      segments, [range](const catalog::SegmentPointer& one) { return one->range.end <= range.first; });
  return std::pair(first, std::partition_point(first, segments.end(), [range](const catalog::SegmentPointer& one) {
                     return one->range.first < range.end;
                   }));
}

}  // namespace

ModelDraft::ModelDraft(Home& home, JobRun& job)
    : home_(home),
      job_(job),
      project_(home.catalog().Load(home.project())),
      stored_(FindModel(project_, job.request().model)),
      database_(home.OpenBuildDatabase(home.build_memory())),
      model_(Describe()),
      source_(SourceOf(project_, model_.schema.star)),
      memory_(OwnMemory(home, model_)),
      cache_(memory_ / kCacheShare),
      pins_(home.data().Pin(stored_.Folders())),
      algorithm_{request().algorithm.value_or(model_.settings.algorithm), "it was asked for"},
      report_{.model = model_.name, .was_fresh = true} {
  if (memory_ != home.build_memory()) {
    database_ = home.OpenBuildDatabase(memory_);
  }
  reader_ = database_->MakeSourceReader(stored_.time_zone);
  std::ranges::for_each(table_notes_, [this](const std::string& note) { Note(note); });
  ledger_ = *stored_.ledger;
  if (algorithm_.algorithm == model::Algorithm::kAuto) {
    algorithm_ = statistics::ChooseAlgorithm(model_, CurrentStatistics(project_, stored_, model_),
                                             home.pool().threads(), memory_);
  }
}

model::Model ModelDraft::Describe() {
  std::map<std::string, std::shared_ptr<const model::Table>> before;
  for (const std::string& key : catalog::SourceKeys(project_, stored_.definition)) {
    const catalog::ProjectTable& table = project_.tables.at(key);
    before[key] = table.table;
    if (table.copy) {
      std::ranges::move(home_.data().Pin(table.copy->Folders()), std::back_inserter(copies_));
    }
  }
  const bool reads_all = request().kind == catalog::JobKind::kRefresh && request().range.is_all();
  for (const std::string& key : catalog::TableKeys(stored_.definition)) {
    std::ranges::move(
        RefreshTable(home_, project_, key, *database_, reads_all ? Refreshing::kAll : Refreshing::kChanges).notes,
        std::back_inserter(table_notes_));
  }
  has_changes_ = std::ranges::any_of(
      before, [this](const auto& entry) { return project_.tables.at(entry.first).table != entry.second; });
  try {
    return Resolve(project_, stored_, *database_->MakeAnalyzer());
  } catch (const UserError& error) {
    throw Explained(error);
  }
}

UserError ModelDraft::Explained(const UserError& error) const {
  return table_notes_.empty() ? error : UserError(error.code(), "{}\n{}", error.what(), fmt::join(table_notes_, "\n"));
}

void ModelDraft::FollowMoves(catalog::ProjectModel& model) {
  std::vector<Piece> rewritten = engine::FollowMoves(project_, model);
  if (!rewritten.empty() && model_.schema.star.partition) {
    source::NarrowPeriods(model,
                          cubing::MapPeriods(source_, std::move(rewritten), *reader_, home_.pool().threads()).files);
  }
}

const model::Table& ModelDraft::TableNamed(const std::string& name) const {
  return *project_.tables.at(Lower(name)).table;
}

catalog::Ledger& ModelDraft::EditLedger() {
  has_changes_ = ledger_changed_ = true;
  return ledger_;
}

void ModelDraft::SyncLedger() {
  if (std::exchange(ledger_changed_, false)) {
    stored_.ledger = std::make_shared<catalog::Ledger>(ledger_);
  }
}

source::Backlog ModelDraft::MakeBacklog() {
  SyncLedger();
  return {stored_,
          model_.schema.star,
          [this](const std::string& table) { return std::span(TableNamed(table).files); },
          {.is_redone = [this](const catalog::Segment& segment) {
            return (request().kind == catalog::JobKind::kRefresh && segment.range.Overlaps(request().range) &&
                    segment.job != job_.id()) ||
                   (segment.is_folded() && IsUnfolding(segment.range));
          }}};
}

bool ModelDraft::IsCurrent(const catalog::LookupsPointer& lookups) {
  const auto [entry, is_new] = are_current_.try_emplace(lookups);
  if (is_new) {
    entry->second = std::ranges::all_of(lookups->versions, [this](const catalog::LookupVersion& lookup) {
      return lookup.files == TableNamed(lookup.table).files;
    });
  }
  return entry->second;
}

bool ModelDraft::CanReadAgain(const catalog::Segment& segment) {
  const std::vector<Piece>& files = source_.tables.front()->files;
  // After a merge, levels may each have some of one file's rows.
  const auto is_its_own = [&, stack = catalog::StackAt(segments(), segment.range.first)](const Piece& file) {
    return Contains(files, file) && std::ranges::count_if(stack, [&file](const catalog::SegmentPointer& level) {
                                      return level->IsFedBy(file);
                                    }) <= 1;
  };
  return std::ranges::all_of(segment.fact_files, is_its_own) && IsCurrent(segment.lookups);
}

cubing::SegmentBuilder& ModelDraft::builder() {
  if (!builder_) {
    context_.emplace(model_, source_, *reader_, home_.pool(), home_.data(), cache_, memory_, algorithm_.algorithm,
                     [this](std::string_view step, double done) { job_.Report(step, done); });
    if (const EngineOptions& options = home_.options(); !options.cluster.spark_master.empty()) {
      spark_ = spark::MakeSparkCuber({options.cluster.spark_master, catalog::DefinitionText(stored_),
                                      options.cluster.task_memory, CurrentStatistics(project_, stored_, model_),
                                      [this](const std::string& message) { Note(message); }});
      context_->remote = spark_.get();
      algorithm_ = {model::Algorithm::kInMemory, "each of Spark's tasks cubes its own split"};
    }
    const bool has_schema = !segments().empty() && segments().back()->schema() == model_.schema;
    builder_.emplace(
        *context_, has_schema ? segments().back()->pack->schema() : std::make_shared<model::CubeSchema>(model_.schema),
        ledger_);
    if (request().kind != catalog::JobKind::kRefresh) {
      OfferSnapshots();
    }
  }
  return *builder_;
}

void ModelDraft::OfferSnapshots() {
  std::set<catalog::LookupsPointer> seen;
  for (const catalog::SegmentPointer& segment : segments()) {
    const catalog::LookupsPointer& lookups = segment->lookups;
    if (!seen.insert(lookups).second) {
      continue;
    }
    size_t offered = 0;
    for (const catalog::StoredSnapshot& snapshot : lookups->snapshots) {
      const model::Table& table = TableNamed(snapshot.table);
      if (lookups->VersionOf(snapshot.table).files == table.files && cubing::HasColumnsOf(snapshot, table) &&
          !storage::DamageCheck(data_root()).Find(snapshot)) {
        builder_->writer().Offer(snapshot);
        ++offered;
      }
    }
    if (offered == lookups->versions.size()) {
      builder_->Offer(lookups);
    }
  }
}

void ModelDraft::DropFormer() {
  has_changes_ = has_changes_ || stored_.former;
  stored_.former.reset();
}

void ModelDraft::Unfold(model::DayRange range) {
  unfolding_.push_back(range);
  EditLedger().unfolded_years.insert(cubing::YearOf(range)->first);
}

bool ModelDraft::IsUnfolding(model::DayRange range) const {
  return std::ranges::count(unfolding_, range) != 0;
}

void ModelDraft::Remove(model::DayRange range) {
  const auto [first, end] = Overlapping(stored_.segments, range);
  stored_.segments.erase(first, end);
  has_changes_ = true;
  report_.was_fresh = false;
}

void ModelDraft::Replace(const catalog::ProjectModel& model) {
  SyncLedger();
  has_changes_ = has_changes_ || stored_.segments != model.segments || stored_.ledger != model.ledger;
  stored_.segments = model.segments;
  stored_.ledger = model.ledger;
  ledger_ = *stored_.ledger;
}

cubing::ArchiveReader ModelDraft::archive_reader() {
  return {model_.schema.star, *source_.tables.front(), *reader_, home_.pool().threads()};
}

void ModelDraft::Put(catalog::Segment segment) {
  const auto [first, end] = Overlapping(stored_.segments, segment.range);
  const auto is_replaced = [&segment](const catalog::SegmentPointer& other) {
    return other->range != segment.range || other->level == segment.level;
  };
  stored_.segments.erase(std::remove_if(first, end, is_replaced), end);
  const auto place = std::ranges::lower_bound(
      stored_.segments, std::pair(segment.range.first, segment.level), {},
      [](const catalog::SegmentPointer& other) { return std::pair(other->range.first, other->level); });
  needs_digests_ |= segment.frozen;
  stored_.segments.insert(place, std::make_shared<catalog::Segment>(std::move(segment)));
  has_changes_ = true;
  report_.was_fresh = false;
}

void ModelDraft::PutBuilt(cubing::Segments segments) {
  const std::string message =
      segments.size() == 1
          ? fmt::format("Published the segment {}.", segments.front().range.Label())
          : fmt::format("Published {} segments in {}.", segments.size(),
                        model::DayRange{segments.front().range.first, segments.back().range.end}.Label());
  for (catalog::Segment& segment : segments) {
    std::ranges::transform(segment.ShownRanges(), std::back_inserter(report_.built), &model::DayRange::Label);
    Put(std::move(segment));
  }
  if (unfolding_.empty()) {
    Publish();
    job_.Log(message);
  }
}

void ModelDraft::TakeDigests() {
  needs_digests_ = false;
  if (catalog::Ledger ledger = ledger_; cubing::DigestFiles(stored(), ledger, archive_reader())) {
    EditLedger() = std::move(ledger);
  }
}

void ModelDraft::Publish() {
  if (needs_digests_) {
    TakeDigests();
  }
  if (!has_changes_) {
    return;
  }
  SyncLedger();
  home_.catalog().Publish(project_.name, model_.name, job_.lease(), [this](catalog::Project& project) {
    const auto current = project.models.find(Lower(model_.name));
    bool same =
        current != project.models.end() && catalog::DefinitionText(current->second) == catalog::DefinitionText(stored_);
    for (const std::string& key : catalog::SourceKeys(project_, stored_.definition)) {
      const catalog::ProjectTable& table = project_.tables.at(key);
      const auto now = project.tables.find(key);
      same =
          same && now != project.tables.end() && catalog::DefinitionText(now->second) == catalog::DefinitionText(table);
      if (same && !table.copy) {  // A copy is published with its own description, which may be newer.
        now->second.table = table.table;
      }
    }
    if (!same) {
      throw UserError(ErrorCode::kConflict, "The definition of '{}' changed during the build. Build again.",
                      model_.name);
    }
    current->second.segments = stored_.segments;
    current->second.ledger = stored_.ledger;
    current->second.former = stored_.former ? current->second.former : nullptr;
  });
  has_changes_ = false;
  storage::MarkStorage(home_.storage(), false);
}

void ModelDraft::Note(const std::string& message) {
  job_.Log(message);
  report_.notes.push_back(message);
}

void ModelDraft::Warn(const std::string& message) {
  job_.Log(message);
  report_.warnings.push_back(message);
}

BuildReport ModelDraft::Summarize() && {
  const model::Star& star = model_.schema.star;
  report_.was_fresh = report_.was_fresh && report_.files_read == 0;
  report_.job = report_.was_fresh ? 0 : job_.id();
  std::set<model::Day> shown;
  for (const catalog::SegmentPointer& segment : segments()) {
    std::ranges::transform(segment->ShownRanges(), std::inserter(shown, shown.end()), &model::DayRange::first);
  }
  report_.segments = shown.size();
  report_.indexes = model_.indexes.size();
  report_.bytes = BytesOf(segments());
  for (const catalog::DataFile* file : ledger_.Files()) {
    report_.bytes += file->bytes;
  }
  if (report_.files_read != 0) {
    report_.algorithm = algorithm_;
  }
  std::ranges::sort(report_.built);
  report_.built.erase(std::ranges::unique(report_.built).begin(), report_.built.end());
  std::vector<uint64_t> unmatched(star.joins.size());
  for (const catalog::SegmentPointer& segment : segments()) {
    report_.fact_rows += segment->fact_rows;
    std::ranges::transform(unmatched, segment->unmatched_rows, unmatched.begin(), std::plus());
    for (const catalog::StoredIndex& index : segment->manifest().indexes) {
      report_.index_rows += index.RowsOf(segment->part);
    }
  }
  for (size_t join = 0; join < unmatched.size(); ++join) {
    if (star.joins[join].type == model::JoinType::kInner && unmatched[join] != 0) {
      report_.dropped.push_back({star.joins[join].table.alias, unmatched[join]});
    }
  }
  for (const std::string& key : catalog::TableKeys(stored_.definition)) {
    for (const Piece& file : TableNamed(key).files) {
      report_.source_bytes += file.size;
    }
  }
  return std::move(report_);
}

}  // namespace kyanite::engine
