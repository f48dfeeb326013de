#include "engine/query/live_project.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/names.h"
#include "base/text.h"
#include "cubing/archive.h"
#include "engine/project_models.h"
#include "engine/query/pending_rows.h"

namespace kyanite::engine {
namespace {

/// Listing many files, or remote ones, would cost more than the query, so it is done at most once a second.
bool IsCostlyToList(const model::TableDefinition& table, size_t files) {
  constexpr size_t kMaxFilesListedEachTime = 100;
  return files > kMaxFilesListedEachTime || std::ranges::any_of(table.paths, IsRemote, &model::Located::text);
}

std::string KeyOf(const sql::PendingRows& rows) {
  const auto positions = [](const auto& ids) {
    return fmt::to_string(fmt::join(ids | std::views::transform([](auto id) { return Position(id); }), ","));
  };
  const route::CubeRequest& request = rows.request;
  std::string key =
      fmt::format("{} {} {}", positions(request.shape.dimensions), positions(request.shape.states), request.detail);
  for (const auto& [stamp, periods] : rows.files) {
    key += fmt::format("\n{} {}", QuoteText(stamp.path), fmt::join(periods.value_or(std::vector<model::Day>()), ","));
  }
  return key;
}

}  // namespace

LiveProject::LiveProject(Home& home) : home_(home), catalog_(home.catalog()) {
  Refresh();
}

void LiveProject::Refresh() {
  ++statement_;
  // Asking again after loading shows that the segments were still the catalog's when their files were pinned.
  for (uint64_t version = catalog_.Version(); version != version_; version = catalog_.Version()) {
    Load();
    version_ = version;
  }
}

void LiveProject::Load() {
  catalog::Project project = catalog_.Load(home_.project());
  time_zone_ = project.time_zone;
  tables_.clear();
  models_.clear();
  lookups_.clear();
  assessments_.clear();
  for (auto& [key, table] : project.tables) {
    tables_[key] = {.stored = table,
                    .files = table.table->files,
                    .table = table.table,
                    .keeps_types = KeepsTypes(project, table.definition),
                    .archived_paths = ArchivedPaths(project, table.definition)};
  }
  std::vector<const catalog::DataFile*> dictionaries;
  for (auto& [key, model] : project.models) {
    sql::ServedModel& served = models_[Lower(model.definition.fact.text)].emplace_back(sql::ServedModel{model});
    for (const catalog::SegmentPointer& segment : model.segments) {
      served.readers.push_back(std::make_shared<storage::SegmentReader>(segment, home_.data(), home_.cache()));
    }
    served.has_frozen = std::ranges::any_of(model.segments, &catalog::Segment::frozen);
    if (!model.segments.empty()) {
      served.footprint = route::Footprint(*model.segments.back());
    }
    std::ranges::copy(model.ledger->Files(), std::back_inserter(dictionaries));
  }
  pins_ = home_.data().Pin(dictionaries);
  for (const auto& [fact, models] : models_) {
    for (const sql::ServedModel& model : models) {
      for (size_t number = 0; !model.segments.empty() && number < model.segments.back()->snapshots.size(); ++number) {
        lookups_[Lower(model.segments.back()->snapshots[number].table)].push_back(&model);
      }
    }
  }
}

std::shared_ptr<const Listing> LiveProject::NewListing(WatchedTable& watched) {
  if (SourceWatcher* watcher = home_.watcher()) {
    if (!watched.watch) {
      watched.watch = watcher->Follow(watched.stored.definition, watched.archived_paths);
    }
    std::shared_ptr<const Listing> latest = watched.watch->Latest();
    return latest == watched.listing ? nullptr : latest;
  }
  const auto now = std::chrono::steady_clock::now();
  if (watched.listing && IsCostlyToList(watched.stored.definition, watched.files.size()) &&
      now - watched.listed_at < std::chrono::seconds(1)) {
    return nullptr;
  }
  watched.listed_at = now;
  return std::make_shared<Listing>(Listing::Of(watched.stored.definition, watched.archived_paths));
}

std::shared_ptr<const model::Table> LiveProject::Describe(const WatchedTable& watched) const {
  const std::shared_ptr<const model::Table>& stored = watched.stored.table;
  if (watched.files == stored->files && !IsOutdated(*stored, time_zone_)) {
    return stored;
  }
  std::vector<const model::ModelDefinition*> models;
  for (const auto& [fact, own] : models_) {
    std::ranges::transform(own, std::back_inserter(models),
                           [](const sql::ServedModel& model) { return &model.definition; });
  }
  return std::make_shared<model::Table>(home_.database()
                                            .Describe({.definition = watched.stored.definition,
                                                       .files = watched.files,
                                                       .time_zone = time_zone_,
                                                       .models = models,
                                                       .stored = stored.get(),
                                                       .latest = watched.table.get(),
                                                       .keeps_types = watched.keeps_types})
                                            .table);
}

LiveProject::WatchedTable* LiveProject::Watch(const std::string& name) {
  const auto found = tables_.find(Lower(name));
  if (found == tables_.end()) {
    return nullptr;
  }
  WatchedTable& watched = found->second;
  const std::shared_ptr<const Listing> listing =
      std::exchange(watched.statement, statement_) == statement_ ? nullptr : NewListing(watched);
  if (!listing) {
    return &watched;
  }
  watched.listing = listing;
  const std::vector<FileStamp> before = std::exchange(watched.files, listing->files);
  try {
    if (listing->error) {
      throw UserError(*listing->error);
    }
    if (watched.files != before || (watched.error && watched.files.empty()) ||
        (!watched.error && IsOutdated(*watched.table, time_zone_))) {
      watched.table = Describe(watched);
      watched.error.reset();
    }
  } catch (const UserError& error) {
    watched.error = error;
    watched.table = watched.stored.table;
  } catch (...) {  // The statement was stopped, and the next has to look again.
    watched.files = before;
    watched.listing.reset();
    throw;
  }
  watched.changes += watched.files != before ? 1 : 0;
  return &watched;
}

std::vector<std::string> LiveProject::TableNames() {
  std::vector<std::string> names;
  names.reserve(tables_.size());
  for (const auto& [key, watched] : tables_) {
    names.push_back(watched.table->name);
  }
  return names;
}

std::shared_ptr<const model::Table> LiveProject::FindTable(const std::string& name) {
  const WatchedTable* watched = Watch(name);
  return watched != nullptr ? watched->table : nullptr;
}

const UserError* LiveProject::FindFault(const std::string& table) {
  const std::optional<UserError>& error = Watch(table)->error;
  return error ? &*error : nullptr;
}

std::span<const sql::ServedModel> LiveProject::ModelsOfFact(const std::string& table) {
  const auto found = models_.find(Lower(table));
  return found == models_.end() ? std::span<const sql::ServedModel>() : found->second;
}

std::span<const sql::ServedModel* const> LiveProject::ModelsOfLookup(const std::string& table) {
  const auto found = lookups_.find(Lower(table));
  return found == lookups_.end() ? std::span<const sql::ServedModel* const>() : found->second;
}

scan::ModelFreshness LiveProject::Assess(const sql::ServedModel& model) {
  const auto files = [this](const std::string& table) { return std::span(Watch(table)->files); };
  const model::Star& star = model.schema().star;
  const WatchedTable& facts = *Watch(star.fact.name);
  const auto is_as_built = [&facts](const StarColumn& built) {
    const model::TableColumn* column = facts.table->FindColumn(built.name);
    return column != nullptr && column->Signature() == built.type;
  };
  // A model whose partition column has changed its type does not answer before the next build anyway.
  if (facts.error || !cubing::HasLostFiles(model, facts.files) ||
      (star.partition && !std::ranges::all_of(star.partition->value.columns, is_as_built))) {
    return {model, model.readers, files};
  }
  catalog::ProjectModel recognised{model.definition, model.time_zone, model.segments, model.ledger};
  std::map<model::Day, std::string> conflicts = cubing::RecogniseFiles(
      recognised, {star, *facts.table, *home_.database().MakeSourceReader(model.time_zone), home_.pool().threads()});
  scan::ModelFreshness freshness(recognised, model.readers, files);
  freshness.conflicts = std::move(conflicts);
  return freshness;
}

const scan::ModelFreshness& LiveProject::FreshnessOf(const sql::ServedModel& model) {
  const model::Star& star = model.schema().star;
  uint64_t changes = 0;
  for (size_t number = 0; number < star.table_count(); ++number) {
    changes += Watch(star.table(number).name)->changes;
  }
  auto known = assessments_.find(&model);
  if (known == assessments_.end() || known->second.changes != changes) {
    known = assessments_.insert_or_assign(&model, Assessment{changes, Assess(model)}).first;
  }
  return known->second.freshness;
}

scan::ReaderPointer LiveProject::FindCubed(const sql::PendingRows& rows) {
  const auto& kept = assessments_.at(&rows.model).pending_rows;
  const auto found = std::ranges::find(kept, KeyOf(rows), [](const auto& entry) { return entry.first; });
  return found != kept.end() ? found->second : nullptr;
}

scan::ReaderPointer LiveProject::CubePending(const sql::PendingRows& rows, const std::function<void()>& check) {
  constexpr size_t kMaxKept = 8;
  auto& [changes, freshness, kept] = assessments_.at(&rows.model);
  const model::Star& star = rows.model.schema().star;
  std::vector<const model::Table*> tables;
  for (size_t number = 0; number < star.table_count(); ++number) {
    if (const UserError* fault = FindFault(star.table(number).name)) {
      throw UserError(*fault);
    }
    tables.push_back(FindTable(star.table(number).name).get());
  }
  kept.emplace_front(KeyOf(rows), CubePendingRows(home_, {rows, freshness, {star, tables}, check}));
  kept.resize(std::min(kept.size(), kMaxKept));
  return kept.front().second;
}

}  // namespace kyanite::engine
