#include "cubing/folding.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <unordered_set>

#include "base/text.h"
#include "cubing/packing.h"

namespace kyanite::cubing {
namespace {

/// One day of the rows.
struct DayFacts {
  double rows = 0;
  std::vector<int64_t> hashes;  // By dimension, of those that go with the date.
};

struct Unit {
  model::DayRange range;
  std::vector<DayFacts> days;
};

/// The SELECT of one row for each day, with the partition's columns and `kyanite_rows`.
std::string DaysSql(const StarSource& source) {
  const Expression& value = source.star.partition->value;
  std::vector<std::string> columns(value.columns.size());
  std::ranges::transform(value.columns, columns.begin(), [](const StarColumn& column) {
    return fmt::format("first({0}) AS {0}", QuoteName(column.name));
  });
  const bool has_time = value.type.kind == TypeKind::kTimestamp || value.type.kind == TypeKind::kInstant;
  return fmt::format("SELECT {}, count(*) AS kyanite_rows FROM {} GROUP BY {}", fmt::join(columns, ", "),
                     source.TableSql(0), has_time ? fmt::format("CAST({} AS DATE)", value.sql) : value.sql);
}

/// By the first day of their periods.
std::map<model::Day, std::vector<DayFacts>> SurveyDays(const FoldEvidence& evidence, SourceReader& reader) {
  const model::CubeSchema& schema = evidence.model.schema;
  model::Star star = schema.star;
  star.filter.reset();
  const model::Table days{.select = DaysSql(evidence.source)};
  StarSource source{star, evidence.source.tables};
  source.tables.front() = &days;
  FactSelect select(source);
  std::vector<model::Day> periods;  // By the sorter's numbers.
  const FactInput fact_input{{Piece()}, [&](const Piece& /*file*/, model::Day period) {
                               periods.push_back(period);
                               return model::PeriodOf(period, star.partition->every);
                             }};
  PeriodSorter sorter(star, fact_input, select, 1);
  const size_t count = select.Add(QuoteName(star.fact.alias) + ".kyanite_rows", {});
  std::map<size_t, size_t> columns;  // By dimension.
  for (size_t dimension = 0; dimension < schema.dimensions.size(); ++dimension) {
    if (const Expression& value = schema.dimensions[dimension].value; GoesWithDate(star, value)) {
      columns[dimension] = select.Add(fmt::format("(hash({}) >> 1)::BIGINT", value.sql), value.tables);
    }
  }
  std::map<model::Day, std::vector<DayFacts>> found;
  std::vector<uint32_t> numbers;
  reader.StreamInOrder(select.Sql(), [&](std::span<const Column> batch, size_t rows, size_t /*worker*/) {
    sorter.Sort(batch, rows, 0, numbers);
    for (size_t row = 0; row < rows; ++row) {
      DayFacts& day = found[periods[numbers[row]]].emplace_back(batch[count].values<int64_t>()[row]);
      day.hashes.resize(schema.dimensions.size());
      for (const auto [dimension, column] : columns) {
        day.hashes[dimension] = batch[column].values<int64_t>()[row];
      }
    }
  });
  return found;
}

/// Of all indexes, were the units one segment.
double EstimateCells(const FoldEvidence& evidence, std::span<const Unit> units) {
  const model::CubeSchema& schema = evidence.model.schema;
  double rows = 0;
  std::ranges::for_each(units | std::views::transform(&Unit::days) | std::views::join,
                        [&rows](const DayFacts& day) { rows += day.rows; });
  std::map<std::vector<DimensionId>, size_t> dates;  // How many combinations some dated dimensions have.
  double cells = 0;
  for (const model::Index& index : evidence.model.indexes) {
    std::vector<DimensionId> dated;
    std::vector<DimensionId> others;
    for (const DimensionId id : index.shape.dimensions) {
      (GoesWithDate(schema.star, schema[id].value) ? dated : others).push_back(id);
    }
    const auto [entry, is_new] = dates.try_emplace(dated);
    if (is_new) {
      std::unordered_set<uint64_t> combinations;
      for (const DayFacts& day : units | std::views::transform(&Unit::days) | std::views::join) {
        uint64_t hash = 0;
        std::ranges::for_each(dated, [&](DimensionId id) { hash = (hash * 31) + day.hashes[Position(id)]; });
        combinations.insert(hash);
      }
      entry->second = combinations.size();
    }
    auto possible = static_cast<double>(entry->second);
    for (const DimensionId id : evidence.dependencies.KeyOf(others)) {
      possible = std::min(possible * std::max<double>(evidence.cardinalities[Position(id)], 1), 1e30);
    }
    cells -= possible * std::expm1(-rows / possible);
  }
  return cells;
}

std::vector<Unit> UnitsOf(std::map<model::Day, std::vector<DayFacts>> periods, const FoldRules& rules,
                          model::CalendarUnit every) {
  model::Day origin = rules.origin.value_or(model::DayRange().first / 2);
  if (const auto future = periods.upper_bound(model::Today()); future != periods.begin()) {
    origin = std::max(origin, model::PeriodOf(std::prev(future)->first, every).end);
  }
  std::vector<Unit> units;
  for (auto& [period, days] : periods) {
    const std::optional<model::DayRange> range = rules.unit_of(period);
    if (range && YearOf(*range) && IsSettled(*range, origin)) {
      Unit& unit = !units.empty() && units.back().range == *range ? units.back() : units.emplace_back(*range);
      std::ranges::move(days, std::back_inserter(unit.days));
    }
  }
  return units;
}

}  // namespace

bool MayFold(const model::ModelDefinition& model) {
  const model::ModelSettings& settings = model.settings;
  return model.partition && model.on_stale == model::OnStale::kSource && settings.auto_merge.empty() &&
         settings.freeze_after_days == 0 && settings.retention_days == 0 &&
         std::ranges::count(model.joins, model::OnChange::kKeep, &model::JoinDefinition::on_change) == 0;
}

bool IsSettled(model::DayRange range, model::Day origin) {
  constexpr model::Day kRecentDays = 28;
  return range.end <= origin - kRecentDays;
}

bool FoldingPays(double apart, double folded) {
  constexpr double kLeastSaved = 2'000'000;
  return apart - folded >= kLeastSaved && 3 * folded <= 2 * apart;
}

std::vector<model::DayRange> PlanFolds(const FoldEvidence& evidence, const FoldRules& rules, SourceReader& reader) {
  std::vector<Unit> units;
  try {
    units = UnitsOf(SurveyDays(evidence, reader), rules, evidence.model.schema.star.partition->every);
  } catch (const UserError&) {
    return {};  // The pass meets the same fault, and names its file.
  }
  std::vector<model::DayRange> folds;
  for (size_t first = 0, end = 0; first < units.size(); first = end) {
    model::DayRange range = units[first].range;
    double apart = EstimateCells(evidence, {&units[first], 1});
    for (end = first + 1; end < units.size(); ++end) {
      if (const model::DayRange wider{range.first, units[end].range.end}; !YearOf(wider) || !rules.is_free(wider)) {
        break;
      }
      range.end = units[end].range.end;
      apart += EstimateCells(evidence, {&units[end], 1});
    }
    if (FoldingPays(apart, EstimateCells(evidence, std::span(units).subspan(first, end - first)))) {
      folds.push_back(range);
    }
  }
  return folds;
}

}  // namespace kyanite::cubing
