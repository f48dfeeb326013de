#include "engine/definitions/guess_statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "engine/project_models.h"

namespace kyanite::engine {
namespace {

using Dimensions = std::vector<DimensionId>;
/// The number of combinations of some dimensions, which are in ascending order.
using Counts = std::map<Dimensions, double>;

constexpr double kUnbounded = 1e18;

/// A function of a date or a time. Its values repeat after `cycle`, or else each lasts at least `days`.
struct CalendarFunction {
  std::string_view name;
  double cycle = kUnbounded;
  double days = 0;
};

constexpr std::array<CalendarFunction, 13> kCalendarFunctions{{{"year", kUnbounded, 365},
                                                               {"quarter", 4, 90},
                                                               {"month", 12, 28},
                                                               {"monthname", 12, 28},
                                                               {"week", 53, 7},
                                                               {"day", 31, 1},
                                                               {"dayofmonth", 31, 1},
                                                               {"dayofyear", 366, 1},
                                                               {"dayofweek", 7, 1},
                                                               {"isodow", 7, 1},
                                                               {"dayname", 7, 1},
                                                               {"hour", 24},
                                                               {"minute", 60}}};

/// Null unless the expression is just one call of such a function.
const CalendarFunction* CalendarFunctionOf(const Expression& value) {
  const size_t open = value.sql.find('(');
  if (open == std::string::npos || value.sql.find(')') + 1 != value.sql.size()) {
    return nullptr;
  }
  std::string name = Lower(value.sql.substr(0, open));
  std::erase(name, '"');
  const auto* found = std::ranges::find(kCalendarFunctions, name, &CalendarFunction::name);
  return found == kCalendarFunctions.end() ? nullptr : found;
}

/// How many periods of `days` the column's dates can touch.
double PeriodsIn(const catalog::ColumnStatistics& column, double days) {
  constexpr size_t kDateLength = 10;
  const std::optional<model::Day> first = model::ParseDay(column.min.value_or("").substr(0, kDateLength));
  const std::optional<model::Day> last = model::ParseDay(column.max.value_or("").substr(0, kDateLength));
  return first && last && days > 0 ? std::ceil((*last - *first) / days) + 1 : kUnbounded;
}

/// The most values that an expression can have, by the statistics of the columns that it reads. NULL counts.
double MostValues(std::span<const catalog::TableStatistics* const> tables, const Expression& value) {
  const CalendarFunction* function = CalendarFunctionOf(value);
  const bool is_date = value.type.kind == TypeKind::kDate;
  const double days = function != nullptr ? function->days : static_cast<double>(is_date);
  double product = 1;
  for (const StarColumn& read : value.columns) {
    const catalog::TableStatistics& table = *tables[read.table];
    const auto column = std::ranges::find(table.columns, read.name, &catalog::ColumnStatistics::name);
    product *= column == table.columns.end()
                   ? static_cast<double>(table.rows)
                   : std::min(static_cast<double>(column->cardinality), PeriodsIn(*column, days)) +
                         (column->nulls != 0 ? 1 : 0);
  }
  if (value.type.kind == TypeKind::kBoolean) {
    return std::min(product, 3.0);
  }
  return std::min(product, function != nullptr ? function->cycle : kUnbounded);
}

/// Values that are given, and those that follow from them.
class Given {
 public:
  void AddTable(size_t table) { tables_.insert(table); }
  void AddColumn(const StarColumn& column) { columns_.emplace(column.table, column.name); }
  void Add(const Expression& value) {
    if (value.is_column) {
      AddColumn(value.columns.front());
    } else {
      expressions_.insert(value.sql);
    }
  }

  /// Adds each lookup whose join's key is given.
  void FollowJoins(const model::Star& star) {
    for (size_t join = 0; join < star.joins.size(); ++join) {
      if (std::ranges::all_of(star.joins[join].AllKeys(),
                              [this](const model::JoinKey& key) { return Has(key.foreign); })) {
        AddTable(join + 1);
      }
    }
  }

  [[nodiscard]] bool Has(const Expression& value) const {
    return expressions_.contains(value.sql) || std::ranges::all_of(value.columns, [this](const StarColumn& column) {
             return tables_.contains(column.table) || columns_.contains({column.table, column.name});
           });
  }

 private:
  std::set<size_t> tables_;
  std::set<std::pair<uint32_t, std::string>> columns_;
  std::set<std::string> expressions_;
};

/// Collects sets of a model's dimensions with the most combinations that each can have, and covers an index with them.
class Bounds {
 public:
  /// Borrows the model. `cardinalities` are by dimension.
  Bounds(const model::Model& model, std::vector<double> cardinalities)
      : model_(model), cardinalities_(std::move(cardinalities)), holders_(cardinalities_.size()) {}

  [[nodiscard]] double cardinality(DimensionId id) const { return cardinalities_[Position(id)]; }

  /// All that follows from `given` has at most this many combinations.
  void Add(Given given, double combinations) {
    given.FollowJoins(model_.schema.star);
    for (size_t position = 0; position < cardinalities_.size(); ++position) {
      if (given.Has(model_.schema.dimensions[position].value)) {
        holders_[position].push_back(weights_.size());
        cardinalities_[position] = std::min(cardinalities_[position], combinations);
      }
    }
    weights_.push_back(Weight(combinations));
  }

  void Add(std::span<const DimensionId> dimensions, double combinations) {
    Given given;
    for (const DimensionId id : dimensions) {
      given.Add(model_.schema[id].value);
    }
    Add(std::move(given), combinations);
  }

  /// Takes the set that saves the most for as long as one does. The sets, and the dimensions left, are independent.
  [[nodiscard]] double Combinations(Dimensions left, double rows) const {
    std::vector<double> factors;
    while (!weights_.empty()) {
      std::vector<double> excess = weights_;
      for (const DimensionId id : left) {
        const double weight = Weight(cardinality(id));
        for (const size_t bound : holders_[Position(id)]) {
          excess[bound] -= weight;
        }
      }
      const auto best = std::ranges::min_element(excess);
      if (*best >= 0) {
        break;
      }
      const auto bound = static_cast<size_t>(best - excess.begin());
      factors.push_back(weights_[bound]);
      std::erase_if(left, [&](DimensionId id) { return std::ranges::binary_search(holders_[Position(id)], bound); });
    }
    for (const DimensionId id : left) {
      factors.push_back(Weight(cardinality(id)));
    }
    double cells = 1;
    double largest = 1;
    for (const double factor : factors) {
      cells = std::min(cells * std::exp(factor), kUnbounded);
      largest = std::max(largest, std::exp(factor));
    }
    // The rows fall into the cells at random, but into each of any one factor's.
    return std::max(-cells * std::expm1(-rows / cells), std::min(largest, rows));
  }

 private:
  static double Weight(double combinations) { return std::log(std::max(combinations, 1.0)); }

  const model::Model& model_;
  std::vector<double> cardinalities_;
  std::vector<std::vector<size_t>> holders_;  ///< By dimension: the sets that hold it, ascending.
  std::vector<double> weights_;               ///< By set.
};

/// A lookup's columns have no more combinations than it has rows, or than its join's key has values.
void BoundLookups(const model::Star& star, std::span<const catalog::TableStatistics* const> tables, Bounds& bounds) {
  for (size_t number = 1; number < star.table_count(); ++number) {
    const model::Join& join = star.joins[number - 1];
    Given row;
    row.AddTable(number);
    bounds.Add(std::move(row),
               static_cast<double>(tables[number]->rows + (join.type == model::JoinType::kInner ? 0 : 1)));
    Given keys;
    double values = 1;
    for (const model::JoinKey& key : join.AllKeys()) {
      values *= keys.Has(key.foreign) ? 1 : MostValues(tables, key.foreign);
      keys.Add(key.foreign);
    }
    bounds.Add(std::move(keys), std::min(values, kUnbounded));
  }
}

/// Nor have expressions of one column more than it has values.
void BoundExpressions(const model::CubeSchema& schema, std::span<const catalog::TableStatistics* const> tables,
                      Bounds& bounds) {
  Given seen;
  for (const model::Dimension& dimension : schema.dimensions) {
    if (!dimension.value.is_column && dimension.value.columns.size() == 1) {
      const Expression column{.columns = dimension.value.columns, .is_column = true};
      if (!seen.Has(column)) {
        seen.Add(column);
        Given given;
        given.Add(column);
        bounds.Add(std::move(given), MostValues(tables, column));
      }
    }
  }
}

/// A level is taken to determine the one above it, unless it may repeat under each, as months do under years.
void BoundHierarchies(const model::Model& model, Bounds& bounds) {
  constexpr double kMostRepeatingNumbers = 366;
  constexpr double kMostRepeatingNames = 12;
  for (const Dimensions& levels : std::set(model.hierarchies.begin(), model.hierarchies.end())) {
    size_t top = 0;
    for (size_t level = 1; level < levels.size(); ++level) {
      const TypeKind kind = model.schema[levels[level]].value.type.kind;
      const bool is_number = kind == TypeKind::kSigned || kind == TypeKind::kUnsigned;
      const double values = bounds.cardinality(levels[level]);
      if (values < bounds.cardinality(levels[level - 1]) ||
          values <= (is_number ? kMostRepeatingNumbers : kMostRepeatingNames)) {
        top = level;
      } else {
        bounds.Add(std::span(levels).subspan(top, level + 1 - top), values);
      }
    }
  }
}

/// Those of the saved model's indexes, in terms of the draft's dimensions.
class SavedCounts {
 public:
  explicit SavedCounts(const model::CubeSchema& draft) {
    for (size_t position = 0; position < draft.dimensions.size(); ++position) {
      ids_.emplace(draft.dimensions[position].value.sql, static_cast<DimensionId>(position));
    }
  }

  [[nodiscard]] const Counts& counts() const { return counts_; }

  void AddSampled(const model::Model& saved, const catalog::ModelStatistics& statistics) {
    for (const model::Index& index : saved.indexes) {
      if (const auto rows = statistics.index_rows.find(index.id); rows != statistics.index_rows.end()) {
        Add(saved.schema, index.shape, rows->second);
      }
    }
  }

  /// Of the indexes that all segments have. A combination counts once in each segment.
  void AddBuilt(std::span<const catalog::SegmentPointer> segments) {
    std::map<std::string, std::pair<size_t, uint64_t>> totals;
    for (const catalog::SegmentPointer& segment : segments) {
      for (const catalog::StoredIndex& index : segment->manifest().indexes) {
        auto& [holders, rows] = totals[index.id];
        rows += index.RowsOf(segment->part);
        if (++holders == segments.size()) {
          Add(segment->schema(), index.shape, rows);
        }
      }
    }
  }

 private:
  void Add(const model::CubeSchema& schema, const model::IndexShape& shape, uint64_t rows) {
    Dimensions kept;
    for (const DimensionId id : shape.dimensions) {
      if (const auto found = ids_.find(schema[id].value.sql); found != ids_.end()) {
        kept.push_back(found->second);
      }
    }
    std::ranges::sort(kept);
    double& count = counts_.try_emplace(std::move(kept), kUnbounded).first->second;
    count = std::min(count, static_cast<double>(rows));
  }

  std::map<std::string, DimensionId> ids_;
  Counts counts_;
};

Counts CountsOfSaved(const catalog::Project& project, const model::Model& model,
                     const catalog::ModelStatistics* sampled, uint64_t fact_rows, model::SqlAnalyzer& analyzer) {
  const auto stored = project.models.find(Lower(model.name));
  if (stored == project.models.end()) {
    return {};
  }
  SavedCounts saved(model.schema);
  const std::vector<catalog::SegmentPointer>& segments = stored->second.segments;
  uint64_t built_rows = 0;
  for (const catalog::SegmentPointer& segment : segments) {
    built_rows += segment->fact_rows;
  }
  if (!segments.empty() && built_rows >= fact_rows &&
      model::Identity(segments.front()->schema().star) == model::Identity(model.schema.star)) {
    saved.AddBuilt(segments);
  }
  if (sampled == nullptr) {
    return saved.counts();
  }
  try {
    saved.AddSampled(Resolve(project, stored->second, analyzer), *sampled);
  } catch (const UserError&) {
    return saved.counts();  // It no longer fits its tables, which the draft may be there to mend.
  }
  return saved.counts();
}

/// Each set costs time for each index, so only some are taken: the widest, and the narrow ones that fit into many.
void BoundBySaved(const Counts& counts, Bounds& bounds) {
  constexpr size_t kMostOfEachEnd = 128;
  std::vector<const Counts::value_type*> sorted;
  for (const auto& count : counts) {
    sorted.push_back(&count);
  }
  std::ranges::stable_sort(sorted, {}, [](const auto* count) { return count->first.size(); });
  for (size_t at = 0; at < sorted.size(); ++at) {
    if (at < kMostOfEachEnd || at + kMostOfEachEnd >= sorted.size()) {
      bounds.Add(sorted[at]->first, sorted[at]->second);
    }
  }
}

}  // namespace

std::optional<catalog::ModelStatistics> GuessStatistics(const catalog::Project& project,
                                                        const catalog::ProjectModel& draft, const model::Model& model,
                                                        model::SqlAnalyzer& analyzer) {
  const catalog::ModelStatistics* sampled = CurrentStatistics(project, draft, model);
  const model::CubeSchema& schema = model.schema;
  std::vector<const catalog::TableStatistics*> tables;
  for (size_t table = 0; table < schema.star.table_count(); ++table) {
    tables.push_back(project.tables.at(Lower(schema.star.table(table).name)).statistics.get());
    if (tables.back() == nullptr) {
      return sampled != nullptr ? std::optional(*sampled) : std::nullopt;
    }
  }
  catalog::ModelStatistics guess =
      sampled != nullptr ? *sampled : catalog::ModelStatistics{.rows = tables.front()->rows};
  const auto rows = static_cast<double>(guess.rows);
  std::vector<double> cardinalities;
  for (const model::Dimension& dimension : schema.dimensions) {
    const auto known = guess.cardinalities.find(dimension.value.sql);
    cardinalities.push_back(known != guess.cardinalities.end() ? static_cast<double>(known->second)
                                                               : std::min(rows, MostValues(tables, dimension.value)));
  }

  const Counts saved = CountsOfSaved(project, model, sampled, guess.rows, analyzer);
  Bounds bounds(model, std::move(cardinalities));
  BoundLookups(schema.star, tables, bounds);
  BoundExpressions(schema, tables, bounds);
  BoundBySaved(saved, bounds);
  BoundHierarchies(model, bounds);

  for (size_t position = 0; position < schema.dimensions.size(); ++position) {
    guess.cardinalities.try_emplace(schema.dimensions[position].value.sql,
                                    std::llround(bounds.cardinality(static_cast<DimensionId>(position))));
  }
  for (const model::Index& index : model.indexes) {
    if (!guess.index_rows.contains(index.id)) {
      Dimensions held = index.shape.dimensions;
      std::ranges::sort(held);
      const auto same = saved.find(held);
      const double most = same != saved.end() ? same->second : rows;
      std::erase_if(held, [&index](DimensionId id) { return std::ranges::binary_search(index.extended, id); });
      guess.index_rows[index.id] = std::llround(std::min(most, bounds.Combinations(std::move(held), rows)));
    }
  }
  return guess;
}

}  // namespace kyanite::engine
