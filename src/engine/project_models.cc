#include "engine/project_models.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "cubing/write/segment_writer.h"
#include "statistics/sampling.h"

namespace kyanite::engine {
namespace {

template <typename Entries>
std::string SuggestFrom(const Entries& entries, const std::string& name) {
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const auto& [key, entry] : entries) {
    names.push_back(entry.definition.name.text);
  }
  return Suggest(name, names);
}

}  // namespace

const catalog::ProjectModel& FindModel(const catalog::Project& project, const std::string& name) {
  const auto found = project.models.find(Lower(name));
  if (found == project.models.end()) {
    throw UserError(
        ErrorCode::kNotFound, "Project '{}' has no model '{}'.{}", project.name, name,
        project.models.empty() ? " Define one with `kyanite apply FILE`." : SuggestFrom(project.models, name));
  }
  return found->second;
}

const catalog::ProjectTable& FindTable(const catalog::Project& project, const model::Located& name) {
  const auto found = project.tables.find(Lower(name.text));
  if (found == project.tables.end()) {
    throw model::ErrorAt(name.place, ErrorCode::kNotFound, "Unknown table '{}'.{}", name.text,
                         SuggestFrom(project.tables, name.text));
  }
  return found->second;
}

model::Model Resolve(const catalog::Project& project, const catalog::ProjectModel& model,
                     model::SqlAnalyzer& analyzer) {
  return ResolverOf(project, model.time_zone, analyzer)(model.definition);
}

advisor::Resolver ResolverOf(const catalog::Project& project, const std::string& time_zone,
                             model::SqlAnalyzer& analyzer) {
  return [&project, time_zone, &analyzer](const model::ModelDefinition& definition) {
    return model::ResolveModel(
        definition, time_zone,
        [&project](const model::Located& name) -> const model::Table& { return *FindTable(project, name).table; },
        analyzer);
  };
}

void KeepOnlyModel(catalog::Project& project, const std::string& name) {
  const std::vector<std::string> used = catalog::SourceKeys(project, FindModel(project, name).definition);
  std::erase_if(project.tables, [&used](const auto& entry) { return !std::ranges::binary_search(used, entry.first); });
  std::erase_if(project.models, [&name](const auto& entry) { return entry.first != Lower(name); });
}

const catalog::ModelStatistics* CurrentStatistics(const catalog::Project& project, const catalog::ProjectModel& stored,
                                                  const model::Model& model) {
  const bool current =
      stored.statistics && stored.statistics->basis == statistics::BasisOf(SourceOf(project, model.schema.star));
  return current ? stored.statistics.get() : nullptr;
}

cubing::StarSource SourceOf(const catalog::Project& project, const model::Star& star) {
  cubing::StarSource source{star, {}};
  for (size_t number = 0; number < star.table_count(); ++number) {
    source.tables.push_back(project.tables.at(Lower(star.table(number).name)).table.get());
  }
  return source;
}

IndexGaps::IndexGaps(const model::Model& model) : model_(model) {
  for (const model::Index& index : model.indexes) {
    layouts_.push_back(model::LayoutIdentity(model, index));
  }
}

const std::vector<const model::Index*>& IndexGaps::Missing(const catalog::Segment& segment) {
  const std::vector<catalog::StoredIndex>& built = segment.manifest().indexes;
  const auto [entry, is_new] = missing_.try_emplace(segment.pack);
  auto stored = built.begin();  // They are in the model's order.
  for (size_t number = 0; is_new && number < layouts_.size(); ++number) {
    const bool is_built = stored != built.end() && stored->id == model_.indexes[number].id;
    if (!is_built || (stored++)->layout != layouts_[number]) {
      entry->second.push_back(&model_.indexes[number]);
    }
  }
  return entry->second;
}

bool IndexGaps::AreCovered(const catalog::Segment& segment) {
  return std::ranges::all_of(Missing(segment), [&segment](const model::Index* index) {
    return cubing::SmallestCover(segment.manifest(), index->shape) != nullptr;
  });
}

void DropFormerModels(catalog::Project& project, const std::string& table) {
  for (auto& [key, model] : project.models) {
    if (model.former && catalog::Uses(model.former->definition, table)) {
      model.former.reset();
    }
  }
}

}  // namespace kyanite::engine
