#include "catalog/project.h"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "model/definition_writer.h"

namespace kyanite::catalog {
namespace {

template <typename Entry, typename PieceOf>
bool RenameIn(std::vector<Entry>& entries, const std::string& table, const PieceRenamer& rename, PieceOf piece_of) {
  bool has_renamed = false;
  for (Entry& entry : entries) {
    has_renamed |= rename(table, std::invoke(piece_of, entry));
  }
  if (has_renamed) {
    std::ranges::sort(entries, {}, piece_of);
  }
  return has_renamed;
}

bool RenameIn(std::vector<LookupVersion>& lookups, const PieceRenamer& rename) {
  bool has_renamed = false;
  for (LookupVersion& lookup : lookups) {
    has_renamed |= RenameIn(lookup.files, lookup.table, rename, std::identity());
  }
  return has_renamed;
}

/// `find` gives the description of a table, or null.
template <typename Find>
std::vector<std::string> WithInputs(const model::ModelDefinition& model, Find find) {
  std::set<std::string> keys;
  for (const std::string& key : TableKeys(model)) {
    keys.insert(key);
    if (const model::Table* table = find(key)) {
      std::ranges::move(InputKeys(*table), std::inserter(keys, keys.end()));
    }
  }
  return {keys.begin(), keys.end()};
}

}  // namespace

std::vector<std::string> InputKeys(const model::Table& table) {
  std::set<std::string> keys;
  for (const model::ViewInput& input : table.inputs) {
    keys.insert(Lower(input.table->name));
    std::ranges::move(InputKeys(*input.table), std::inserter(keys, keys.end()));
  }
  return {keys.begin(), keys.end()};
}

std::vector<std::string> SourceKeys(const Project& project, const model::ModelDefinition& model) {
  return WithInputs(model, [&project](const std::string& key) {
    return project.tables.contains(key) ? project.tables.at(key).table.get() : nullptr;
  });
}

std::vector<std::string> SourceKeys(const Snapshot& project, const model::ModelDefinition& model) {
  return WithInputs(model, [&project](const std::string& key) {
    return project.tables.contains(key) ? project.tables.at(key)->table.get() : nullptr;
  });
}

std::string DefinitionText(const std::optional<model::ConnectionDefinition>& connection) {
  return connection ? model::WriteDefinition({.connections = {*connection}}) : "";
}

std::string DefinitionText(const ProjectTable& table) {
  return model::WriteDefinition({.tables = {table.definition}});
}

std::string DefinitionText(const ProjectModel& model) {
  return model::WriteDefinition({.time_zone = {model.time_zone}, .models = {model.definition}});
}

std::vector<const DataFile*> ProjectModel::Files() const {
  std::vector<const DataFile*> files = FilesOf(segments);
  std::ranges::copy(ledger->Files(), std::back_inserter(files));
  if (former) {
    std::ranges::copy(former->Files(), std::back_inserter(files));
  }
  return files;
}

std::vector<std::string> ProjectModel::Folders() const {
  std::vector<std::string> folders = former ? former->Folders() : std::vector<std::string>();
  std::unordered_set<const void*> owners;
  for (const SegmentPointer& segment : segments) {
    if (owners.insert(segment->pack.get()).second) {
      std::ranges::copy(segment->pack->summary().folders, std::back_inserter(folders));
    }
    if (owners.insert(segment->lookups.get()).second) {
      std::ranges::transform(segment->lookups->snapshots, std::back_inserter(folders), FolderOf, &DataFile::path);
    }
  }
  std::ranges::transform(ledger->Files(), std::back_inserter(folders), FolderOf, &DataFile::path);
  return folders;
}

std::vector<std::string> TableKeys(const model::ModelDefinition& model) {
  std::set<std::string> keys{Lower(model.fact.text)};
  for (const model::JoinDefinition& join : model.joins) {
    keys.insert(Lower(join.table.text));
  }
  return {keys.begin(), keys.end()};
}

bool Uses(const model::ModelDefinition& model, const std::string& table) {
  return SameName(model.fact.text, table) ||
         std::ranges::any_of(model.joins,
                             [&table](const model::JoinDefinition& join) { return SameName(join.table.text, table); });
}

bool RenamePieces(ProjectModel& model, const PieceRenamer& rename) {
  const std::string& facts = model.definition.fact.text;
  std::vector<SegmentPointer> old_segments;  // They keep the keys of `renamed` alive.
  std::unordered_map<const Lookups*, LookupsPointer> renamed;
  for (SegmentPointer& segment : model.segments) {
    LookupsPointer& lookups = renamed[segment->lookups.get()];
    if (!lookups) {
      const auto edited = std::make_shared<Lookups>(*segment->lookups);
      lookups = RenameIn(edited->versions, rename) ? edited : segment->lookups;
    }
    if (std::vector<Piece> files = segment->fact_files;
        RenameIn(files, facts, rename, std::identity()) || lookups != segment->lookups) {
      auto edited = std::make_shared<Segment>(*segment);
      edited->fact_files = std::move(files);
      edited->lookups = lookups;
      old_segments.push_back(std::exchange(segment, std::move(edited)));
    }
  }
  auto ledger = std::make_shared<Ledger>(*model.ledger);
  const std::array in_ledger{RenameIn(ledger->files, facts, rename, &FilePeriods::piece),
                             RenameIn(ledger->digests, facts, rename, &DigestedFile::piece),
                             RenameIn(ledger->lookups, rename)};
  if (in_ledger == std::array{false, false, false}) {
    return !old_segments.empty();
  }
  model.ledger = std::move(ledger);
  return true;
}

}  // namespace kyanite::catalog
