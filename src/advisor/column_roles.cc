#include "advisor/column_roles.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "advisor/column_names.h"
#include "base/text.h"

namespace kyanite::advisor {
namespace {

constexpr size_t kMostDimensions = 80;
constexpr size_t kMostOfFact = 32;
constexpr size_t kMostOfLookup = 10;
constexpr size_t kMostMeasures = 16;
constexpr uint64_t kMostValues = 10'000;
constexpr uint64_t kFewValues = 60;
constexpr uint64_t kSmallTable = 100;  // In which a label need not repeat.

bool IsTimestamp(const ValueType& type) {
  return type.kind == TypeKind::kTimestamp || type.kind == TypeKind::kInstant;
}

bool IsInteger(const ValueType& type) {
  return type.kind == TypeKind::kSigned || type.kind == TypeKind::kUnsigned;
}

size_t TablesWith(const InferredStar& star, std::span<const ProfiledTable> tables, const std::string& column) {
  size_t count = 0;
  for (size_t number = 0; number <= star.joins.size(); ++number) {
    count += std::ranges::count_if(tables[star.table(number)].table->columns,
                                   [&column](const model::TableColumn& other) { return SameName(other.name, column); });
  }
  return count;
}

struct DateRange {
  model::Day first;
  model::Day last;
  std::string format;
};

/// Nothing unless the column's least and greatest values are dates.
std::optional<DateRange> RangeOf(const model::TableColumn& column, const catalog::ColumnStatistics& statistics) {
  constexpr size_t kIsoLength = 10;
  const bool is_time = column.type.kind == TypeKind::kDate || IsTimestamp(column.type);
  const bool is_packed = IsInteger(column.type) && column.type.storage() == Storage::kInt64;
  if (!statistics.min || !statistics.max || (!is_time && !is_packed && column.type.kind != TypeKind::kText)) {
    return std::nullopt;
  }
  const std::string format = is_packed ? "%Y%m%d" : "%Y-%m-%d";
  const auto parse = [&](const std::string& text) {
    return is_packed && text.size() != std::string_view("20240131").size()
               ? std::nullopt
               : model::ParseDay(is_time ? text.substr(0, kIsoLength) : text, format);
  };
  const std::optional<model::Day> first = parse(*statistics.min);
  const std::optional<model::Day> last = parse(*statistics.max);
  return first && last ? std::optional(DateRange{*first, *last, is_time ? "" : format}) : std::nullopt;
}

/// Every segment has every index, so many small ones cost space and time.
std::optional<model::CalendarUnit> UnitFor(const DateRange& range, uint64_t rows) {
  constexpr uint64_t kLeastSegmentRows = 250'000;
  constexpr uint64_t kMostSegments = 12;
  constexpr uint64_t kMostYears = 30;
  for (const model::CalendarUnit unit :
       {model::CalendarUnit::kMonth, model::CalendarUnit::kQuarter, model::CalendarUnit::kYear}) {
    uint64_t segments = 1;
    for (model::Day day = model::PeriodOf(range.first, unit).end; day <= range.last && segments <= kMostYears;
         ++segments) {
      day = model::PeriodOf(day, unit).end;
    }
    if (segments <=
        (unit == model::CalendarUnit::kYear ? kMostYears : std::min(kMostSegments, rows / kLeastSegmentRows))) {
      return unit;
    }
  }
  return std::nullopt;
}

class ColumnGuesser {
 public:
  ColumnGuesser(const InferredStar& star, std::span<const ProfiledTable> tables, model::ModelDefinition& model)
      : star_(star), tables_(tables), model_(model) {}

  std::vector<GuessedDimension> Guess() && {
    for (size_t number = 0; number <= star_.joins.size(); ++number) {
      const ProfiledTable& table = tables_[star_.table(number)];
      const size_t first = guessed_.size();
      const size_t most = std::min(kMostDimensions, first + (number == 0 ? kMostOfFact : kMostOfLookup));
      for (size_t column = 0; column < table.table->columns.size(); ++column) {
        if (guessed_.size() < most) {
          TryDimension(number, table.table->columns[column], table.statistics.columns[column]);
        }
        if (number == 0 && model_.measures.size() < kMostMeasures) {
          TryMeasure(table.table->columns[column], table.statistics.columns[column]);
        }
      }
      // A table's columns share its part in queries, and its second role has a smaller one.
      const bool is_second_role =
          std::ranges::any_of(std::span(star_.joins).first(std::max<size_t>(number, 1) - 1),
                              [&](const auto& join) { return join.reference.to == star_.table(number); });
      for (GuessedDimension& dimension : std::span(guessed_).subspan(first)) {
        dimension.popularity *= (is_second_role ? 0.5 : 1) / std::sqrt(guessed_.size() - first);
      }
    }
    return std::move(guessed_);
  }

 private:
  /// On either side of a join.
  [[nodiscard]] bool IsKey(size_t number, const std::string& column) const {
    return std::ranges::any_of(star_.joins, [&](const InferredJoin& join) {
      const bool is_own = std::cmp_equal(&join - star_.joins.data() + 1, number);
      return std::ranges::any_of(join.reference.keys, [&](const auto& key) {
        return (join.parent == number && key.first.column == column) || (is_own && key.second.column == column);
      });
    });
  }

  [[nodiscard]] std::string SqlOf(const std::string& column) const {
    return TablesWith(star_, tables_, column) > 1 ? sql::KeySide::Of(column).Sql(star_.fact_alias)
                                                  : sql::SqlName(column);
  }

  void AddDay(const model::TableColumn& column) {
    const std::string name = FreeName(PlainName(column.name) + "_day", [this](const std::string& wanted) {
      return TablesWith(star_, tables_, wanted) != 0 ||
             std::ranges::any_of(model_.computed_columns, [&](const auto& one) { return SameName(one.name, wanted); });
    });
    model_.computed_columns.push_back({name, {fmt::format("CAST({} AS DATE)", SqlOf(column.name))}});
    model_.dimensions.push_back({name});
    guessed_.push_back({model_.computed_columns.size() == 1 ? 3.0 : 0.5});
  }

  void TryDimension(size_t number, const model::TableColumn& column, const catalog::ColumnStatistics& own) {
    constexpr uint64_t kManyValues = 1000;
    const ProfiledTable& table = tables_[star_.table(number)];
    const Words name = WordsOf(*table.table, column.name);
    const TypeKind kind = column.type.kind;
    const bool is_key = IsKey(number, column.name);
    if (own.cardinality + (own.nulls != 0 ? 1 : 0) < 2 || (is_key && number != 0)) {
      return;
    }
    if (IsTimestamp(column.type) && number == 0) {
      AddDay(column);
      return;
    }
    const bool is_word = kind == TypeKind::kText || kind == TypeKind::kBoolean || column.type.name.starts_with("ENUM");
    const bool is_label =
        is_word || (kind == TypeKind::kDate && number == 0) ||
        (IsInteger(column.type) && (NamesKey(name) || NamesLabel(name) || (number != 0 && !NamesAmount(name))));
    const bool repeats =
        own.cardinality < table.statistics.rows * 0.9 ||
        (table.statistics.rows <= kSmallTable && !NamesKey(name) && (is_word || kind == TypeKind::kDate));
    const bool is_small_number =
        IsInteger(column.type) && own.cardinality <= kFewValues && own.cardinality * 2 <= table.statistics.rows;
    const uint64_t most = NamesKey(name) ? kManyValues : kMostValues;
    if (is_key || (is_label && repeats && own.cardinality <= most) || is_small_number) {
      model_.dimensions.push_back({ListedName(star_, tables_, number, column.name)});
      const double usual = kind == TypeKind::kDate || (!name.empty() && name.back() == "year") ? 3
                           : is_word                                                           ? 1.5
                                                                                               : 0.6;
      guessed_.push_back({own.cardinality > kManyValues && kind != TypeKind::kDate ? usual / 4 : usual, is_key});
    }
  }

  void TryMeasure(const model::TableColumn& column, const catalog::ColumnStatistics& own) {
    const Words name = WordsOf(*tables_[star_.fact].table, column.name);
    const bool is_number =
        IsInteger(column.type) || column.type.kind == TypeKind::kDecimal || column.type.kind == TypeKind::kFloat;
    // A sum of the widest integers could overflow, and fail the build.
    const bool is_huge = column.type.storage() == Storage::kInt128 &&
                         std::max(own.min.value_or("").size(), own.max.value_or("").size()) > 25;
    if (!is_number || is_huge || own.cardinality == 0 || IsKey(0, column.name) || NamesKey(name) || NamesLabel(name) ||
        (RangeOf(column, own) && !NamesAmount(name))) {
      return;
    }
    const std::string function = NamesRatio(name) ? "avg" : "sum";
    const std::string measure = FreeName(function + "_" + PlainName(column.name), [this](const std::string& wanted) {
      return std::ranges::any_of(model_.measures,
                                 [&](const model::NamedSql& one) { return SameName(one.name, wanted); });
    });
    model_.measures.push_back({measure, {fmt::format("{}({})", function, SqlOf(column.name))}});
  }

  const InferredStar& star_;
  std::span<const ProfiledTable> tables_;
  model::ModelDefinition& model_;
  std::vector<GuessedDimension> guessed_;
};

}  // namespace

model::ModelDefinition ModelOf(const InferredStar& star, std::span<const ProfiledTable> tables) {
  model::ModelDefinition model{.fact = {tables[star.fact].table->name}};
  for (const InferredJoin& join : star.joins) {
    const std::string& name = tables[join.reference.to].table->name;
    model.joins.push_back({.table = {name},
                           .alias = join.alias == name ? std::nullopt : std::optional(model::Located{join.alias}),
                           .type = join.type,
                           .condition = {join.reference.Condition(star.alias(join.parent), join.alias)}});
  }
  return model;
}

std::string ListedName(const InferredStar& star, std::span<const ProfiledTable> tables, size_t number,
                       const std::string& column) {
  const bool is_odd = column.empty() || column.front() == '"' || column.front() == ' ' || column.back() == ' ';
  const std::string name = is_odd ? '"' + column + '"' : column;
  return TablesWith(star, tables, column) > 1 ? star.alias(number) + "." + name : name;
}

std::optional<model::PartitionDefinition> GuessPartition(const InferredStar& star,
                                                         std::span<const ProfiledTable> tables,
                                                         const statistics::Sampler& sampler) {
  const model::Table* table = tables[star.fact].table.get();
  const catalog::TableStatistics& statistics = tables[star.fact].statistics;
  std::vector<size_t> columns;
  for (size_t column = 0; column < table->columns.size(); ++column) {
    if (statistics.columns[column].nulls * 2 < statistics.rows && !NamesAmount(WordsOf(table->columns[column].name))) {
      columns.push_back(column);
    }
  }
  std::ranges::stable_sort(columns, {}, [&](size_t column) {
    return std::pair(std::ranges::count(table->folder_keys, table->columns[column].name) == 0,
                     statistics.columns[column].nulls != 0);
  });
  for (const size_t position : columns) {
    const model::TableColumn& column = table->columns[position];
    const std::optional<DateRange> range = RangeOf(column, statistics.columns[position]);
    const std::optional<model::CalendarUnit> unit = range ? UnitFor(*range, statistics.rows) : std::nullopt;
    const auto has_other_values = [&] {
      return sampler.Count(fmt::format("SELECT count(*) FROM (SELECT DISTINCT CAST({0} AS VARCHAR) AS text FROM ({1})) "
                                       "WHERE strftime(try_strptime(text, {2}), {2}) IS DISTINCT FROM text",
                                       QuoteName(column.name), table->select, QuoteText(range->format))) != 0;
    };
    if (unit && (range->format.empty() || !has_other_values())) {
      return model::PartitionDefinition{
          {ListedName(star, tables, 0, column.name)},
          *unit,
          range->format.empty() ? std::nullopt : std::optional(model::Located{range->format})};
    }
  }
  return std::nullopt;
}

std::vector<GuessedDimension> GuessColumns(const InferredStar& star, std::span<const ProfiledTable> tables,
                                           model::ModelDefinition& model) {
  return ColumnGuesser(star, tables, model).Guess();
}

}  // namespace kyanite::advisor
