#include "advisor/recommended_part.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "model/definition_writer.h"

namespace kyanite::advisor {
namespace {

bool Names(const std::vector<model::Located>& list, const std::string& name) {
  return std::ranges::any_of(list, [&name](const model::Located& entry) { return SameName(entry.text, name); });
}

bool Defines(const std::vector<model::NamedSql>& list, const std::string& name) {
  return std::ranges::any_of(list, [&name](const model::NamedSql& entry) { return SameName(entry.name, name); });
}

void DropUnused(model::RecommendedDefinition& part) {
  std::erase_if(part.computed_columns, [&part](const model::NamedSql& column) {
    return std::ranges::none_of(part.indexes, [&](const auto& index) { return Names(index.dimensions, column.name); });
  });
  std::erase_if(part.measures, [&part](const model::NamedSql& measure) {
    return std::ranges::none_of(
        part.indexes, [&](const auto& index) { return index.measures && Names(*index.measures, measure.name); });
  });
}

/// The id of the index that one of the part's entries yields.
std::string IdOf(const model::ModelDefinition& model, const model::IndexDefinition& entry, const Resolver& resolve) {
  model::ModelDefinition alone = WithoutIndexes(model);
  alone.table_indexes.clear();
  alone.layout = {};
  alone.recommended.indexes = {entry};
  DropUnused(alone.recommended);
  std::erase_if(alone.measures, [&entry](const model::NamedSql& measure) {
    return !entry.measures || !Names(*entry.measures, measure.name);
  });
  return resolve(alone).indexes.back().id;
}

std::string IdOf(const model::ModelDefinition& model, const model::TableIndexDefinition& entry,
                 const Resolver& resolve) {
  model::ModelDefinition alone = WithoutIndexes(model);
  alone.table_indexes.clear();
  alone.layout = {};
  alone.recommended = {.table_indexes = {entry}};
  return resolve(alone).indexes.back().id;
}

std::string DeclaredText(model::ModelDefinition model) {
  model.recommended = {};
  return model::WriteDefinition({.models = {std::move(model)}});
}

}  // namespace

model::ModelDefinition WithoutIndexes(model::ModelDefinition model) {
  model.aggregate_groups.clear();
  model.indexes = {{.measures = std::vector<model::Located>()}};
  model.recommended.indexes.clear();
  model.recommended.table_indexes.clear();
  model.recommended.removed.clear();
  return model;
}

void MergeRecommended(model::ModelDefinition& model, const model::RecommendedDefinition& change,
                      const Resolver& resolve) {
  model::RecommendedDefinition& part = model.recommended;
  for (const auto list : {&model::RecommendedDefinition::computed_columns, &model::RecommendedDefinition::measures}) {
    for (const model::NamedSql& entry : change.*list) {
      if (!Defines(part.*list, entry.name)) {
        (part.*list).push_back(entry);
      }
    }
  }
  std::vector<model::Located> ids;
  const auto merge = [&](auto& list, const auto& added) {
    auto entries = std::exchange(list, {});
    entries.insert(entries.end(), added.begin(), added.end());
    const size_t first = ids.size();
    for (auto& entry : entries) {
      std::string id = IdOf(model, entry, resolve);
      if (const auto same = std::ranges::find(ids, id, &model::Located::text); same != ids.end()) {
        list[same - ids.begin() - first] = std::move(entry);
      } else if (!Names(change.removed, id)) {
        ids.push_back({std::move(id)});
        list.push_back(std::move(entry));
      }
    }
  };
  merge(part.indexes, change.indexes);
  merge(part.table_indexes, change.table_indexes);
  DropUnused(part);

  model::ModelDefinition declared = model;
  declared.recommended = {};
  std::vector<model::Located> removed;
  for (const model::Index& index : resolve(declared).indexes) {
    if ((Names(part.removed, index.id) || Names(change.removed, index.id)) && !Names(ids, index.id)) {
      removed.push_back({index.id});
    }
  }
  part.removed = std::move(removed);
}

void InheritRecommended(model::ModelDefinition& model, const model::ModelDefinition& before) {
  model::RecommendedDefinition& part = model.recommended = before.recommended;
  if (DeclaredText(model) != DeclaredText(before)) {
    part.removed.clear();
  }
  // A name that the user has since declared means what the user says.
  std::erase_if(part.computed_columns,
                [&](const model::NamedSql& one) { return Defines(model.computed_columns, one.name); });
  std::erase_if(part.measures, [&](const model::NamedSql& one) { return Defines(model.measures, one.name); });
}

size_t DropBrokenRecommended(model::ModelDefinition& model, const Resolver& resolve) {
  const auto fails = [](const auto& attempt) {
    try {
      attempt();
      return false;
    } catch (const UserError&) {
      return true;
    }
  };
  if (model.recommended.empty() || !fails([&] { resolve(model); })) {
    return 0;
  }
  const model::ModelDefinition whole = model;
  const auto is_broken = [&](const auto& entry) { return fails([&] { IdOf(whole, entry, resolve); }); };
  const size_t dropped =
      std::erase_if(model.recommended.indexes, is_broken) + std::erase_if(model.recommended.table_indexes, is_broken);
  DropUnused(model.recommended);
  model.recommended.removed.clear();  // What stood in for them may be among the dropped.
  return dropped;
}

}  // namespace kyanite::advisor
