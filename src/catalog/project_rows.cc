#include "catalog/project_rows.h"

#include <algorithm>
#include <ranges>

#include "base/names.h"
#include "base/text.h"
#include "catalog/relocation.h"
#include "catalog/serialization.h"
#include "model/definition_reader.h"
#include "model/definition_writer.h"

namespace kyanite::catalog {
namespace {

model::TableDefinition DefinitionOf(const std::string& name, const std::string& yaml) {
  return model::ReadDefinition(yaml, fmt::format("{} table '{}'>", model::kAppliedPlace, name), "/").tables.at(0);
}

ProjectTable TableOf(const std::string& name, const std::vector<std::string>& row) {
  return {DefinitionOf(name, row[0]), std::make_shared<model::Table>(Deserialize<model::Table>(row[1])),
          row[2].empty() ? nullptr : std::make_shared<TableStatistics>(Deserialize<TableStatistics>(row[2])),
          row[3].empty() ? std::nullopt : std::optional(Deserialize<Anchor>(row[3]))};
}

constexpr const char* kConnectionsId = "connections";

std::string CopyId(const std::string& table) {
  return "copy of " + table;
}

std::string TextOf(const Connections& connections) {
  model::Definition definition;
  std::ranges::copy(connections | std::views::values, std::back_inserter(definition.connections));
  return connections.empty() ? "" : model::WriteDefinition(definition);
}

Connections ConnectionsIn(const std::string& yaml) {
  Connections connections;
  if (!yaml.empty()) {
    for (const model::ConnectionDefinition& connection :
         model::ReadDefinition(yaml, fmt::format("{} connections>", model::kAppliedPlace), "/").connections) {
      connections[Lower(connection.name.text)] = connection;
    }
  }
  return connections;
}

const StoredModel* FindModel(const StoredProject& project, const std::string& name) {
  const auto found = project.stored_models.find(name);
  return found == project.stored_models.end() ? nullptr : found->second.get();
}

}  // namespace

Project StoredProject::Copy(const std::string& name, const std::optional<std::string>& only) const {
  Project project{.name = name, .time_zone = time_zone, .connections = connections};
  for (const auto& [key, model] : models) {
    if (!only || SameName(*only, key)) {
      project.models.emplace(key, *model);
    }
  }
  const std::vector<std::string> used = only && !project.models.empty()
                                            ? SourceKeys(*this, project.models.begin()->second.definition)
                                            : std::vector<std::string>();
  for (const auto& [key, table] : tables) {
    if (!only || std::ranges::binary_search(used, key)) {
      project.tables.emplace(key, *table);
    }
  }
  return project;
}

ProjectRows::ProjectRows(SqlConnection& sql, const std::string& project) : sql_(sql), project_(Lower(project)) {}

std::string ProjectRows::ReadDocument(const std::string& id) {
  const SqlConnection::Rows rows =
      sql_.Run("SELECT document FROM shared WHERE project = $1 AND model = '' AND id = $2", {project_, id});
  return rows.empty() ? "" : rows[0][0];
}

void ProjectRows::WriteDocument(const std::string& id, const std::string& document, const std::string& paths) {
  sql_.Run("DELETE FROM shared WHERE project = $1 AND model = '' AND id = $2", {project_, id});
  if (!document.empty()) {
    sql_.Run("INSERT INTO shared VALUES ($1, '', $2, 0, $3, $4)", {project_, id, paths, document});
  }
}

StoredProject ProjectRows::Read(const StoredProject& known, const std::filesystem::path& home,
                                const ManifestReader& read_manifest) {
  StoredProject project;
  for (const auto& row : sql_.Run("SELECT time_zone FROM projects WHERE project = $1", {project_})) {
    project.time_zone = row[0];
  }
  project.connections = ConnectionsIn(ReadDocument(kConnectionsId));
  for (const auto& row : sql_.Run("SELECT name, revision FROM tables WHERE project = $1", {project_})) {
    const std::string& name = row[0];
    project.table_revisions[name] = row[1];
    if (const auto old = known.table_revisions.find(name);
        old != known.table_revisions.end() && old->second == row[1]) {
      project.tables[name] = known.tables.at(name);
      continue;
    }
    ProjectTable table = TableOf(
        name,
        sql_.Run("SELECT definition, description, statistics, anchor FROM tables WHERE project = $1 AND name = $2",
                 {project_, name})[0]);
    FollowHome(table, home);
    if (table.definition.connection) {
      table.connection = project.connections.at(Lower(table.definition.connection->text));
      const std::string copy = ReadDocument(CopyId(name));
      table.copy = copy.empty() ? nullptr : std::make_shared<TableCopy>(Deserialize<TableCopy>(copy));
    }
    project.tables[name] = std::make_shared<ProjectTable>(std::move(table));
  }
  for (const auto& row : sql_.Run("SELECT name, revision FROM models WHERE project = $1", {project_})) {
    const std::string& name = row[0];
    const StoredModel* old = FindModel(known, name);
    project.stored_models[name] =
        old != nullptr && old->revision == row[1]
            ? known.stored_models.at(name)
            : std::make_shared<StoredModel>(ModelRows(sql_, project_, name, old).Read(project, read_manifest));
    project.models[name] = project.stored_models[name]->model;
  }
  return project;
}

void ProjectRows::WriteTable(const std::string& name, const ProjectTable& table, StoredProject& stored) {
  const std::string text = DefinitionText(table);
  std::shared_ptr<const ProjectTable>& old = stored.tables[name];
  if (old && old->table == table.table && old->statistics == table.statistics && old->anchor == table.anchor &&
      old->copy == table.copy && DefinitionText(old->connection) == DefinitionText(table.connection) &&
      DefinitionText(*old) == text) {
    return;
  }
  if (table.copy != (old ? old->copy : nullptr)) {
    std::string paths;
    for (const DataFile* file : table.copy ? table.copy->Files() : std::vector<const DataFile*>()) {
      paths += file->path + '\n';
    }
    WriteDocument(CopyId(name), table.copy ? Serialize(*table.copy) : "", paths);
  }
  const auto kept = std::make_shared<ProjectTable>(table);
  kept->definition = DefinitionOf(name, text);  // Its faults are placed in the stored text.
  old = kept;
  sql_.Run("DELETE FROM tables WHERE project = $1 AND name = $2", {project_, name});
  sql_.Run("INSERT INTO tables VALUES ($1, $2, $3, $4, $5, $6, $7)",
           {project_, name, stored.table_revisions[name] = UniqueSuffix(), text,
            table.anchor ? Serialize(*table.anchor) : "", table.statistics ? Serialize(*table.statistics) : "",
            Serialize(*table.table)});
}

void ProjectRows::Write(const Project& before, const Project& after, StoredProject& stored) {
  if (before.time_zone != after.time_zone) {
    sql_.Run("INSERT INTO projects VALUES ($1, $2) ON CONFLICT (project) DO UPDATE SET time_zone = $2",
             {project_, stored.time_zone = after.time_zone});
  }
  if (const std::string text = TextOf(after.connections); text != TextOf(before.connections)) {
    WriteDocument(kConnectionsId, text);
    stored.connections = ConnectionsIn(text);
  }
  for (const auto& [name, table] : before.tables) {
    if (!after.tables.contains(name)) {
      WriteDocument(CopyId(name), "");
      sql_.Run("DELETE FROM tables WHERE project = $1 AND name = $2", {project_, name});
      stored.tables.erase(name);
      stored.table_revisions.erase(name);
    }
  }
  for (const auto& [name, table] : after.tables) {
    WriteTable(name, table, stored);
  }
  for (const auto& [name, model] : before.models) {
    if (!after.models.contains(name)) {
      ModelRows(sql_, project_, name, FindModel(stored, name)).Remove();
      stored.models.erase(name);
      stored.stored_models.erase(name);
    }
  }
  for (const auto& [name, model] : after.models) {
    auto written = std::make_shared<StoredModel>(ModelRows(sql_, project_, name, FindModel(stored, name)).Write(model));
    stored.models[name] = written->model;
    stored.stored_models[name] = std::move(written);
  }
}

std::set<std::string> ReadReferencedPaths(SqlConnection& sql, const std::function<bool(std::string_view)>& is_wanted) {
  std::set<std::string> paths;
  for (const auto& row :
       sql.Run("SELECT paths FROM manifests WHERE unused_since = 0 UNION ALL SELECT paths FROM shared "
               "UNION ALL SELECT paths FROM models")) {
    for (const auto line : std::views::split(row[0], '\n')) {
      if (const std::string_view path(line.begin(), line.end()); !path.empty() && (!is_wanted || is_wanted(path))) {
        paths.emplace(path);
      }
    }
  }
  return paths;
}

}  // namespace kyanite::catalog
