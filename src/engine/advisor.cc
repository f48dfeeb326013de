#include "engine/advisor.h"

#include <algorithm>
#include <set>

#include "advisor/infer.h"
#include "advisor/recommend.h"
#include "base/text.h"
#include "cubing/carry_over.h"
#include "engine/data_loss.h"
#include "engine/home.h"
#include "engine/project_models.h"
#include "engine/project_tables.h"
#include "engine/sources/browsing.h"
#include "model/connection.h"

namespace kyanite::engine {

advisor::Inference Advisor::Infer(const advisor::InferenceOptions& options, const ProgressListener& progress) {
  Home& home = *engine_.home_;
  if (std::ranges::any_of(options.paths, model::IsConnectionUrl)) {
    return InferFromConnection(home, options, progress);
  }
  catalog::Project project = home.catalog().Load(home.project());
  catalog::Project chosen{.time_zone = project.time_zone};
  if (!options.tables.empty()) {
    chosen.models = project.models;  // A definition of files takes the place of an earlier one; this joins the others.
    for (const std::string& name : options.tables) {
      std::ignore = FindTable(project, {name, {fmt::format("{} project '{}'>", model::kAppliedPlace, project.name)}});
      RefreshTable(home, project, Lower(name), home.database(), Refreshing::kGlance);
      chosen.tables[Lower(name)] = project.tables.at(Lower(name));
    }
  }
  const auto reader = home.database().MakeSourceReader(chosen.time_zone);
  return advisor::InferDefinition(options, chosen, home.database(), {*reader, home.pool().threads(), progress});
}

advisor::Advice Advisor::Recommend(const std::string& model, std::optional<uint64_t> budget_bytes,
                                   const ProgressListener& progress) {
  Home& home = *engine_.home_;
  const sql::Database& database = home.database();
  catalog::Project project = home.catalog().Load(home.project());
  const catalog::ProjectModel& stored = FindModel(project, model);
  for (const std::string& key : catalog::TableKeys(stored.definition)) {
    RefreshTable(home, project, key, database, Refreshing::kGlance);
  }
  std::vector<std::shared_ptr<const model::Table>> tables;
  tables.reserve(project.tables.size());
  for (const auto& [key, table] : project.tables) {
    tables.push_back(table.table);
  }
  const auto analyzer = database.MakeAnalyzer();
  const auto reader = database.MakeSourceReader(stored.time_zone);
  const model::Model resolved = Resolve(project, stored, *analyzer);
  const std::vector<catalog::QueryRecord> history = engine_.History({.limit = kHistoryRead});
  return advisor::Advise({.database = database,
                          .tables = std::move(tables),
                          .stored = stored,
                          .model = resolved,
                          .source = SourceOf(project, resolved.schema.star),
                          .resolve = ResolverOf(project, stored.time_zone, *analyzer),
                          .history = history,
                          .budget_bytes = budget_bytes,
                          .sampler = {*reader, home.pool().threads(), progress}});
}

size_t Advisor::Take(const advisor::Advice& advice, const std::optional<std::vector<std::string>>& ids) {
  const model::RecommendedDefinition change = advisor::ChangesOf(advice, ids);
  if (change.empty()) {
    return 0;
  }
  Home& home = *engine_.home_;
  const auto analyzer = home.database().MakeAnalyzer();
  catalog::Catalog& catalog = home.catalog();
  catalog.Update(home.project(), [&](catalog::Project& project) {
    const catalog::ProjectModel before = FindModel(project, advice.model);
    if (catalog::DefinitionText(before) != advice.basis) {
      throw UserError(ErrorCode::kConflict, "Model '{}' has changed meanwhile. Ask for the recommendations again.",
                      advice.model);
    }
    catalog::ProjectModel& model = project.models.at(Lower(advice.model));
    advisor::MergeRecommended(model.definition, change, ResolverOf(project, model.time_zone, *analyzer));
    Fates(home, project, model.definition)
        .RefuseLoss(cubing::CarryOver(model, Resolve(project, model, *analyzer), true).losing, "Removing an index");
  });
  home.CollectGarbage();
  return ids ? std::set(ids->begin(), ids->end()).size() : advice.recommendations.size();
}

}  // namespace kyanite::engine
