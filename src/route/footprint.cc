#include "route/footprint.h"

#include <algorithm>
#include <functional>

namespace kyanite::route {
namespace {

ColumnSet ColumnsOf(const model::Star& star, const std::optional<Expression>& expression) {
  ColumnSet set;
  for (size_t column = 0; expression && column < expression->columns.size(); ++column) {
    set.Add(star.table(expression->columns[column].table).name, expression->columns[column].name);
  }
  return set;
}

/// Either side of a join's key gives the other side, and all the lookup's columns.
struct JoinColumns {
  ColumnSet foreign;
  ColumnSet primary;
  ColumnSet derived;
};

JoinColumns ColumnsOf(const catalog::Segment& segment, const model::Join& join) {
  JoinColumns columns;
  for (const model::JoinKey& key : join.AllKeys()) {
    columns.foreign.Add(ColumnsOf(segment.schema().star, key.foreign));
    columns.primary.Add(ColumnsOf(segment.schema().star, key.primary));
  }
  columns.derived = columns.foreign;
  if (const catalog::StoredSnapshot* snapshot = segment.lookups->FindSnapshot(join.table.name)) {
    for (const model::TableColumn& column : snapshot->columns) {
      columns.derived.Add(join.table.name, column.name);
    }
  }
  return columns;
}

}  // namespace

void ColumnSet::Add(std::string_view table, std::string_view column) {
  const std::hash<std::string_view> hash;
  bits_.set(((hash(table) >> 1) ^ hash(column)) % bits_.size());
}

Footprint::Footprint(const catalog::Segment& segment)
    : required_(ColumnsOf(segment.schema().star, segment.schema().star.filter)) {
  const model::CubeSchema& schema = segment.schema();
  std::ranges::transform(schema.dimensions, std::back_inserter(dimensions_),
                         [&](const model::Dimension& dimension) { return ColumnsOf(schema.star, dimension.value); });
  states_.resize(schema.states.size());
  for (size_t state = 0; state < states_.size(); ++state) {
    states_[state] = ColumnsOf(schema.star, schema.states[state].argument);
    states_[state].Add(ColumnsOf(schema.star, schema.states[state].filter));
    for (const Expression& partner : schema.states[state].partners) {
      states_[state].Add(ColumnsOf(schema.star, partner));
    }
  }
  std::vector<JoinColumns> joins(schema.star.joins.size());
  std::ranges::transform(schema.star.joins, joins.begin(),
                         [&](const model::Join& join) { return ColumnsOf(segment, join); });

  for (const catalog::StoredIndex& index : segment.manifest().indexes) {
    ColumnSet& columns = indexes_.emplace_back(index.rows, indexes_.size(), required_).columns;
    for (const DimensionId id : index.shape.dimensions) {
      columns.Add(dimensions_[Position(id)]);
    }
    for (const JoinColumns& join : joins) {
      if (columns.Holds(join.foreign) || columns.Holds(join.primary)) {
        columns.Add(join.derived);
      }
    }
    for (const StateId id : index.shape.states) {
      columns.Add(states_[Position(id)]);
    }
    all_.Add(columns);
  }
  std::ranges::sort(indexes_, {}, &Entry::rows);
}

std::vector<size_t> Footprint::MightGive(const model::IndexShape& shape, uint64_t below_rows) const {
  ColumnSet columns;
  std::ranges::for_each(shape.dimensions, [&](DimensionId id) { columns.Add(dimensions_[Position(id)]); });
  std::ranges::for_each(shape.states, [&](StateId id) { columns.Add(states_[Position(id)]); });
  std::vector<size_t> positions;
  for (auto index = indexes_.begin(); index != indexes_.end() && index->rows < below_rows; ++index) {
    if (index->columns.Holds(columns)) {
      positions.push_back(index->position);
    }
  }
  return positions;
}

uint64_t Footprint::LeastRows(const ColumnSet& columns) const {
  if (!columns.Holds(required_) || !all_.Holds(columns)) {
    return UINT64_MAX;
  }
  const auto found = std::ranges::find_if(indexes_, [&](const Entry& index) { return index.columns.Holds(columns); });
  return found == indexes_.end() ? UINT64_MAX : found->rows;
}

}  // namespace kyanite::route
