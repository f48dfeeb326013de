#include "catalog/model_rows.h"

#include <algorithm>
#include <ctime>
#include <set>

#include "base/names.h"
#include "base/text.h"
#include "catalog/pack_head.h"
#include "catalog/relocation.h"
#include "catalog/serialization.h"
#include "model/definition_reader.h"

namespace kyanite::catalog {
namespace {

/// Starts the key of a pack of the former model. The two may have the same pack.
constexpr std::string_view kFormer = "former ";
/// How long a manifest outlasts its pack, for the statements that have yet to read it.
constexpr int64_t kManifestSeconds = 3600;

const StoredModel& NoModel() {
  static const StoredModel none{.model = std::make_shared<ProjectModel>()};
  return none;
}

std::map<std::string, std::vector<SegmentPointer>> PacksOf(const ProjectModel& model) {
  std::map<std::string, std::vector<SegmentPointer>> packs;
  for (const ProjectModel* own : {&model, model.former.get()}) {
    for (std::vector<SegmentPointer>& segments :
         ByPack(own != nullptr ? own->segments : std::span<const SegmentPointer>())) {
      const std::string key = fmt::format("{}{}", own == &model ? "" : kFormer, segments.front()->pack->summary().id);
      packs[key] = std::move(segments);
    }
  }
  return packs;
}

std::set<std::string> IdsOf(const std::map<std::string, std::vector<SegmentPointer>>& packs) {
  std::set<std::string> ids;
  for (const auto& [key, segments] : packs) {
    ids.insert(segments.front()->pack->summary().id);
  }
  return ids;
}

model::Definition DefinitionOf(const std::string& name, const std::string& yaml) {
  return model::ReadDefinition(yaml, fmt::format("{} model '{}'>", model::kAppliedPlace, name), "/");
}

ProjectModel ModelOf(const std::string& name, const std::string& yaml, const std::string& ledger) {
  model::Definition stored = DefinitionOf(name, yaml);
  return {.definition = std::move(stored.models.at(0)),
          .time_zone = stored.time_zone.text,
          .ledger = std::make_shared<Ledger>(Deserialize<Ledger>(ledger))};
}

std::string PathsIn(const model::CubeSchema& /*schema*/) {
  return "";
}

std::string PathsIn(const Lookups& lookups) {
  std::vector<const DataFile*> files(lookups.snapshots.size());
  std::ranges::transform(lookups.snapshots, files.begin(), [](const StoredSnapshot& one) { return &one; });
  return PathLines(files);
}

}  // namespace

std::string PathLines(const std::vector<const DataFile*>& files) {
  std::string lines;
  for (const DataFile* file : files) {
    lines += file->path + '\n';
  }
  return lines;
}

ModelRows::ModelRows(SqlConnection& sql, std::string project, std::string model, const StoredModel* before)
    : sql_(sql),
      project_(std::move(project)),
      name_(std::move(model)),
      before_(before != nullptr ? *before : NoModel()),
      old_packs_(PacksOf(*before_.model)) {}

template <typename T>
std::shared_ptr<const T> ModelRows::ReadShared(const std::string& id,
                                               std::map<std::string, std::shared_ptr<const T>> StoredModel::* all) {
  std::shared_ptr<const T>& value = (after_.*all)[id];
  if (const auto known = (before_.*all).find(id); known != (before_.*all).end()) {
    value = known->second;
  } else if (!value) {
    value = std::make_shared<T>(Deserialize<T>(
        sql_.Run("SELECT document FROM shared WHERE project = $1 AND model = $2 AND id = $3", {project_, name_, id})
            .at(0)[0]));
  }
  return value;
}

std::vector<SegmentPointer> ModelRows::ReadPack(const std::string& key, const ManifestReader& read_manifest) {
  const auto head = Deserialize<PackHead>(
      sql_.Run("SELECT head FROM packs WHERE project = $1 AND model = $2 AND name = $3", {project_, name_, key})[0][0]);
  const auto old = old_packs_.find(key);
  const PackPointer pack =
      old != old_packs_.end()
          ? old->second.front()->pack
          : std::make_shared<Pack>(ReadShared(head.schema, &StoredModel::schemas), head.summary,
                                   [read_manifest, id = head.summary.id] { return read_manifest(id); });
  return head.Segments(pack, [this](const std::string& id) { return ReadShared(id, &StoredModel::lookups); });
}

StoredModel ModelRows::Read(const Snapshot& tables, const ManifestReader& read_manifest) && {
  const std::vector<std::string> row = std::move(
      sql_.Run("SELECT revision, definition, ledger, statistics, former_definition, former_ledger FROM models "
               "WHERE project = $1 AND name = $2",
               {project_, name_})[0]);
  after_.revision = row[0];
  ProjectModel model = ModelOf(name_, row[1], row[2]);
  model.statistics = row[3].empty() ? nullptr : std::make_shared<ModelStatistics>(Deserialize<ModelStatistics>(row[3]));
  ProjectModel former = row[4].empty() ? ProjectModel() : ModelOf(name_, row[4], row[5]);
  for (const auto& shared :
       sql_.Run("SELECT id, is_schema FROM shared WHERE project = $1 AND model = $2", {project_, name_})) {
    shared[1] == "1" ? void(ReadShared(shared[0], &StoredModel::schemas))
                     : void(ReadShared(shared[0], &StoredModel::lookups));
  }
  for (const auto& pack :
       sql_.Run("SELECT name, revision FROM packs WHERE project = $1 AND model = $2", {project_, name_})) {
    const std::string& key = pack[0];
    const auto known = before_.pack_revisions.find(key);
    const bool is_same = known != before_.pack_revisions.end() && known->second == pack[1] && !before_.has_moved;
    std::ranges::copy(is_same ? old_packs_.at(key) : ReadPack(key, read_manifest),
                      std::back_inserter((key.starts_with(kFormer) ? former : model).segments));
    after_.pack_revisions[key] = pack[1];
  }
  for (ProjectModel* own : {&model, &former}) {
    std::ranges::sort(own->segments, {},
                      [](const SegmentPointer& one) { return std::pair(one->range.first, one->level); });
    after_.has_moved |= FollowTables(*own, tables);
  }
  model.former = row[4].empty() ? nullptr : std::make_shared<ProjectModel>(std::move(former));
  after_.model = std::make_shared<ProjectModel>(std::move(model));
  return std::move(after_);
}

template <typename T>
std::string ModelRows::WriteShared(const std::shared_ptr<const T>& value,
                                   std::map<std::string, std::shared_ptr<const T>> StoredModel::* all) {
  std::string& id = ids_[value.get()];
  if (!id.empty()) {
    return id;
  }
  const auto known = std::ranges::find(before_.*all, value, [](const auto& entry) { return entry.second; });
  if (known != (before_.*all).end()) {
    id = known->first;
  } else {
    const std::string document = Serialize(*value);
    id = StableDigest(document);
    sql_.Run("INSERT INTO shared VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
             {project_, name_, id, std::is_same_v<T, Lookups> ? "0" : "1", PathsIn(*value), document});
  }
  (after_.*all).emplace(id, value);
  return id;
}

void ModelRows::WritePacks(const Packs& packs) {
  std::set<std::string> stored = IdsOf(old_packs_);
  const auto id_of = [this](const LookupsPointer& lookups) { return WriteShared(lookups, &StoredModel::lookups); };
  for (const auto& [key, segments] : packs) {
    const Pack& pack = *segments.front()->pack;
    std::string schema = WriteShared(pack.schema(), &StoredModel::schemas);
    std::ranges::for_each(segments, id_of, &Segment::lookups);
    if (const auto old = old_packs_.find(key);
        old != old_packs_.end() && old->second == segments && !before_.has_moved) {
      after_.pack_revisions[key] = before_.pack_revisions.at(key);
      continue;
    }
    if (stored.insert(pack.summary().id).second) {
      sql_.Run("INSERT INTO manifests VALUES ($1, 0, $2, $3) ON CONFLICT (id) DO UPDATE SET unused_since = 0",
               {pack.summary().id, PathLines(pack.manifest().Files()), Serialize(pack.manifest())});
    }
    sql_.Run(
        "INSERT INTO packs VALUES ($1, $2, $3, $4, $5) ON CONFLICT (project, model, name) DO UPDATE SET revision = $4, "
        "head = $5",
        {project_, name_, key, after_.pack_revisions[key] = UniqueSuffix(),
         Serialize(PackHead::Of(segments, std::move(schema), id_of))});
  }
}

void ModelRows::RemoveUnused(const Packs& packs) {
  for (const auto& [key, segments] : old_packs_) {
    if (!packs.contains(key)) {
      sql_.Run("DELETE FROM packs WHERE project = $1 AND model = $2 AND name = $3", {project_, name_, key});
    }
  }
  const int64_t now = std::time(nullptr);
  const std::set<std::string> used = IdsOf(packs);
  for (const std::string& id : IdsOf(old_packs_)) {
    if (!used.contains(id)) {
      sql_.Run("UPDATE manifests SET unused_since = $1 WHERE id = $2", {std::to_string(now), id});
    }
  }
  sql_.Run("DELETE FROM manifests WHERE unused_since BETWEEN 1 AND $1", {std::to_string(now - kManifestSeconds)});
  const auto remove = [this](const auto& before, const auto& after) {
    for (const auto& [id, value] : before) {
      if (!after.contains(id)) {
        sql_.Run("DELETE FROM shared WHERE project = $1 AND model = $2 AND id = $3", {project_, name_, id});
      }
    }
  };
  remove(before_.schemas, after_.schemas);
  remove(before_.lookups, after_.lookups);
}

StoredModel ModelRows::Write(const ProjectModel& model) && {
  const ProjectModel& old = *before_.model;
  const std::string text = DefinitionText(model);
  const bool is_same = !before_.revision.empty() && old.statistics == model.statistics && old.ledger == model.ledger &&
                       old.former == model.former && DefinitionText(old) == text;
  if (is_same && old.segments == model.segments) {
    return before_;
  }
  after_.revision = UniqueSuffix();
  const auto kept = std::make_shared<ProjectModel>(model);
  if (!is_same) {  // Its faults are placed in the stored text, as they are for any other process.
    kept->definition = DefinitionOf(name_, text).models.at(0);
  }
  after_.model = kept;
  if (is_same) {
    sql_.Run("UPDATE models SET revision = $3 WHERE project = $1 AND name = $2", {project_, name_, after_.revision});
  } else {
    const ProjectModel* former = model.former.get();
    sql_.Run("DELETE FROM models WHERE project = $1 AND name = $2", {project_, name_});
    sql_.Run("INSERT INTO models VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
             {project_, name_, after_.revision,
              PathLines(model.ledger->Files()) + (former != nullptr ? PathLines(former->ledger->Files()) : ""), text,
              model.statistics ? Serialize(*model.statistics) : "", Serialize(*model.ledger),
              former != nullptr ? DefinitionText(*former) : "", former != nullptr ? Serialize(*former->ledger) : ""});
  }
  const Packs packs = PacksOf(model);
  WritePacks(packs);
  RemoveUnused(packs);
  return std::move(after_);
}

void ModelRows::Remove() && {
  sql_.Run("DELETE FROM models WHERE project = $1 AND name = $2", {project_, name_});
  RemoveUnused({});
}

}  // namespace kyanite::catalog
