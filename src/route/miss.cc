#include "route/miss.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "measure/registry.h"
#include "model/definition_writer.h"

namespace kyanite::route {
namespace {

std::vector<std::string> NamesOf(const model::CubeSchema& schema, const std::vector<DimensionId>& dimensions) {
  std::vector<std::string> names(dimensions.size());
  std::ranges::transform(dimensions, names.begin(), [&schema](DimensionId id) { return schema[id].name; });
  return names;
}

void AddOnce(std::vector<model::Located>& list, const std::string& name) {
  if (std::ranges::find(list, name, &model::Located::text) == list.end()) {
    list.push_back({.text = name});
  }
}

/// The names of the dimensions and the measures that an index lacks.
std::vector<std::string> Lacking(const model::CubeSchema& schema, const catalog::StoredIndex& index,
                                 const model::IndexShape& shape) {
  std::vector<DimensionId> dimensions;
  std::ranges::set_difference(shape.dimensions, index.shape.dimensions, std::back_inserter(dimensions));
  std::vector<std::string> names = NamesOf(schema, dimensions);
  for (const StateId state : shape.states) {
    // A sum's count of NULLs goes with it, and needs no mention.
    const bool is_helper =
        schema[state].kind == &measure::kNullCountKind && std::ranges::any_of(shape.states, [&](StateId other) {
          return schema[other].kind == &measure::kSumKind && schema[other].argument.sql == schema[state].argument.sql;
        });
    if (!is_helper && !std::ranges::binary_search(index.shape.states, state)) {
      names.push_back("the measure " + schema[state].name);
    }
  }
  return names;
}

Miss NoIndexHolds(const catalog::Segment& segment, const Needs& needs) {
  const catalog::StoredIndex* nearest = nullptr;
  std::vector<std::string> lacking;
  for (const catalog::StoredIndex& index : segment.manifest().indexes) {
    if (index.is_table != needs.detail) {
      continue;
    }
    std::vector<std::string> own = Lacking(segment.schema(), index, needs.shape);
    if (nearest == nullptr || own.size() < lacking.size()) {
      nearest = &index;
      lacking = std::move(own);
    }
  }
  std::string reason = needs.detail ? "no table index holds these columns" : "no index holds these columns together";
  if (nearest != nullptr) {
    reason +=
        fmt::format(": the nearest, {} of [{}], lacks {}", nearest->id,
                    fmt::join(NamesOf(segment.schema(), nearest->shape.dimensions), ", "), fmt::join(lacking, ", "));
  }
  return {.reason = std::move(reason), .distance = 1};
}

Miss SchemaLacks(const Needs& needs) {
  std::vector<std::string> faults;
  for (const std::string& column : needs.columns) {
    const auto computed = std::ranges::find(needs.computed_columns, column, &model::NamedSql::name);
    faults.push_back((computed == needs.computed_columns.end() ? column : computed->sql.text) +
                     (needs.detail ? " is in no table index" : " is not a dimension"));
  }
  for (const model::NamedSql& measure : needs.measures) {
    faults.push_back(measure.sql.text + " is not one of its measures");
  }
  return {.reason = fmt::to_string(fmt::join(faults, ", and ")), .distance = faults.size() + 1};
}

/// Gives each entry a name that `taken` does not have.
std::vector<model::NamedSql> Renamed(std::vector<model::NamedSql> entries, std::vector<model::NamedSql> taken) {
  for (model::NamedSql& entry : entries) {
    entry.name = FreeName(entry.name, [&taken](const std::string& name) {
      return std::ranges::any_of(taken, [&name](const model::NamedSql& other) { return SameName(other.name, name); });
    });
    taken.push_back(entry);
  }
  return entries;
}

/// A declared index has only the declared measures and computed columns, so the recommended ones are repeated.
void AddRecommended(const model::RecommendedDefinition& recommended, const model::CubeSchema& schema,
                    const model::IndexShape& shape, model::ModelDefinition& added) {
  std::ranges::copy_if(recommended.computed_columns, std::back_inserter(added.computed_columns), [&](const auto& one) {
    return std::ranges::any_of(shape.dimensions, [&](DimensionId id) { return schema[id].name == one.name; });
  });
  std::ranges::copy_if(recommended.measures, std::back_inserter(added.measures), [&](const model::NamedSql& one) {
    return std::ranges::any_of(shape.states, [&](StateId id) {
      return schema[id].name == one.name || schema[id].name == one.name + "_nulls";
    });
  });
}

model::ModelDefinition AdditionsFor(const model::ModelDefinition& model, const model::CubeSchema& schema,
                                    const Needs& needs) {
  model::ModelDefinition added{.computed_columns = Renamed(needs.computed_columns, model.computed_columns),
                               .measures = Renamed(needs.measures, model.measures)};
  std::vector<model::Located> columns;
  // A schema lists the declared dimensions, then the extended columns, then the other columns of table indexes.
  for (const DimensionId id : needs.shape.dimensions) {
    const size_t beyond = Position(id) - model.dimensions.size();
    if (needs.detail || Position(id) < model.dimensions.size()) {
      AddOnce(columns, schema[id].name);
    } else if (beyond < model.extended_columns.size()) {
      AddOnce(columns, model.extended_columns[beyond].sql.text);
    } else {
      AddOnce(columns, schema[id].name);
      AddOnce(added.dimensions, schema[id].name);
    }
  }
  for (const std::string& column : needs.columns) {
    const size_t computed =
        std::ranges::find(needs.computed_columns, column, &model::NamedSql::name) - needs.computed_columns.begin();
    const std::string& name = computed < added.computed_columns.size() ? added.computed_columns[computed].name : column;
    AddOnce(columns, name);
    if (!needs.detail) {
      AddOnce(added.dimensions, name);
    }
  }
  AddRecommended(model.recommended, schema, needs.shape, added);
  if (needs.detail) {
    added.table_indexes.push_back({.columns = std::move(columns)});
  } else if (!model.aggregate_groups.empty() || !model.indexes.empty()) {  // Else its one index takes them in.
    added.indexes.push_back({.dimensions = std::move(columns)});
  }
  return added;
}

}  // namespace

Miss DescribeNeeds(const model::ModelDefinition& model, const catalog::Segment& segment, const Needs& needs) {
  Miss miss = needs.columns.empty() && needs.measures.empty() ? NoIndexHolds(segment, needs) : SchemaLacks(needs);
  if (!needs.detail || !needs.columns.empty() || !needs.shape.dimensions.empty()) {
    miss.additions = model::WriteModelKeys(AdditionsFor(model, segment.schema(), needs));
  }
  return miss;
}

}  // namespace kyanite::route
