#include <algorithm>

#include "engine/admin/grants.h"
#include "engine/commands.h"
#include "engine/project_models.h"
#include "engine/project_tables.h"
#include "statistics/sampling.h"

namespace kyanite::engine {
namespace {

cubing::SourceReader::Progress ProgressOf(const ProgressListener& listener, const std::string& name) {
  return [&listener, step = "sampling " + name](double done) {
    if (listener) {
      listener(step, done);
    }
  };
}

/// Statistics carry their basis, so it does no harm to store them after what they describe has changed.
void Store(catalog::Catalog& catalog, const catalog::Project& sampled) {
  catalog.Update(sampled.name, [&sampled](catalog::Project& project) {
    for (const auto& [key, table] : sampled.tables) {
      if (const auto stored = project.tables.find(key);
          stored != project.tables.end() && catalog::DefinitionText(stored->second) == catalog::DefinitionText(table)) {
        stored->second.table = table.table;
        stored->second.statistics = table.statistics;
      }
    }
    for (const auto& [key, model] : sampled.models) {
      if (const auto stored = project.models.find(key); stored != project.models.end()) {
        stored->second.statistics = model.statistics;
      }
    }
  });
}

}  // namespace

std::vector<TableReport> AnalyzeProject(Home& home, const std::optional<std::string>& only,
                                        const ProgressListener& progress) {
  PinOldGrants(home);
  catalog::Catalog& catalog = home.catalog();
  catalog::Project project = catalog.Load(home.project());
  if (only) {
    KeepOnlyModel(project, *only);
  }
  if (project.tables.empty()) {
    throw UserError(ErrorCode::kNotFound, "Project '{}' has no tables. Define some with `kyanite apply FILE`.",
                    project.name);
  }
  const sql::Database& database = home.database();
  std::vector<TableReport> reports;
  for (auto& [key, table] : project.tables) {
    RefreshTable(home, project, key, database);
    if (!table.statistics || table.statistics->basis != statistics::BasisOf(*table.table)) {
      table.statistics = std::make_shared<catalog::TableStatistics>(
          statistics::SampleTable(*table.table, {*database.MakeSourceReader(project.time_zone), home.pool().threads(),
                                                 ProgressOf(progress, table.table->name)}));
    }
    reports.push_back({table.table->name, *table.statistics});
  }
  for (auto& [key, stored] : project.models) {
    const model::Model model = Resolve(project, stored, *database.MakeAnalyzer());
    const catalog::ModelStatistics* known = CurrentStatistics(project, stored, model);
    if (known == nullptr || !std::ranges::all_of(model.indexes, [known](const model::Index& index) {
          return known->index_rows.contains(index.id);
        })) {
      stored.statistics = std::make_shared<catalog::ModelStatistics>(statistics::SampleModel(
          model, SourceOf(project, model.schema.star),
          {*database.MakeSourceReader(stored.time_zone), home.pool().threads(), ProgressOf(progress, model.name)}));
    }
  }
  Store(catalog, project);
  return reports;
}

}  // namespace kyanite::engine
