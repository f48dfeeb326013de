#include "cubing/read/period_sorter.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace kyanite::cubing {
namespace {

template <typename T>
void SortDistinct(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

}  // namespace

void PeriodMap::AddTo(catalog::Ledger& ledger) const {
  std::vector<catalog::FilePeriods> all;
  std::ranges::set_union(files, ledger.files, std::back_inserter(all), {}, &catalog::FilePeriods::piece,
                         &catalog::FilePeriods::piece);
  ledger.files = std::move(all);
  for (const auto& [period, own] : bounds) {
    ledger.bounds[period].Widen(own);
  }
}

PeriodSorter::PeriodSorter(const model::Star& star, const FactInput& fact_input, FactSelect& select, size_t workers)
    : partition_(star.partition), fact_input_(fact_input), workers_(workers) {
  if (!partition_) {
    period_map_.segments.push_back({.files = fact_input.files});
    return;
  }
  const Expression& value = partition_->value;
  const bool has_time = value.type.kind == TypeKind::kTimestamp || value.type.kind == TypeKind::kInstant;
  value_column_ = select.Add(value);
  day_column_ = has_time ? select.Add(fmt::format("CAST({} AS DATE)", value.sql), {}) : value_column_;
  if (NamesFiles(star, fact_input)) {
    file_column_ = select.Add(fmt::format("{}.{}", QuoteName(star.fact.alias), model::kFileColumn), {});
  }
  for (const Piece& file : fact_input.files) {
    period_map_.files.push_back({file});
  }
}

size_t PeriodSorter::FileAt(std::span<const Column> columns, size_t row) const {
  if (!file_column_) {
    return 0;
  }
  const std::string_view path = columns[*file_column_].values<std::string_view>()[row];
  const auto found = std::ranges::lower_bound(fact_input_.files, path, {}, &Piece::path);
  KYANITE_CHECK(found != fact_input_.files.end() && found->path == path);
  return found - fact_input_.files.begin();
}

model::Day PeriodSorter::DayOf(const Column& days, size_t number, std::span<const Column> columns,
                               std::span<const uint32_t> numbers) const {
  if (days.IsNull(number) || partition_->format.empty()) {
    return days.IsNull(number) ? model::kUndated : static_cast<model::Day>(days.values<int64_t>()[number]);
  }
  const std::string text = days.storage() == Storage::kText ? std::string(days.values<std::string_view>()[number])
                                                            : std::to_string(days.values<int64_t>()[number]);
  if (const std::optional<model::Day> day = model::ParseDay(text, partition_->format)) {
    return *day;
  }
  throw UserError(ErrorCode::kBadSource,
                  "In {}, the partition column {} has the value '{}', which is no date of the format \"{}\". Mend the "
                  "value or the format, or turn such values into NULL in a computed column.",
                  FileOf(fact_input_.files[FileAt(columns, std::ranges::find(numbers, number) - numbers.begin())].path),
                  partition_->value.sql, text, partition_->format);
}

void PeriodSorter::NumberPeriods(std::span<const Column> columns, Worker& worker, std::span<uint32_t> numbers) const {
  constexpr size_t kMaxRemembered = 1 << 16;  // Text with a time of day has as many values as rows.
  if (!worker.days || worker.days->size() > kMaxRemembered) {
    worker.days = cube::Interner::For(columns[day_column_].storage());
    worker.period_of_day.clear();
  }
  worker.days->Insert(columns[day_column_], numbers);
  const Column& days = worker.days->values();
  for (size_t number = worker.period_of_day.size(); number < days.size(); ++number) {
    const model::Day first = model::PeriodOf(DayOf(days, number, columns, numbers), partition_->every).first;
    const auto [entry, is_new] = worker.period_numbers.emplace(first, worker.periods.size());
    if (is_new) {
      worker.periods.push_back({first});
    }
    Period& period = worker.periods[worker.period_of_day.emplace_back(entry->second)];
    if (days.IsNull(number)) {
      period.bounds.has_null = true;
    } else if (days.storage() == Storage::kText) {
      const std::string text(days.values<std::string_view>()[number]);
      period.bounds.Widen({.texts = std::pair(text, text)});
    } else if (day_column_ == value_column_) {
      period.min = std::min(period.min, days.values<int64_t>()[number]);
      period.max = std::max(period.max, days.values<int64_t>()[number]);
    }
  }
  std::ranges::transform(numbers, numbers.begin(), [&worker](uint32_t day) { return worker.period_of_day[day]; });
  const Column& times = columns[value_column_];
  for (size_t row = 0; day_column_ != value_column_ && row < numbers.size(); ++row) {
    if (!times.IsNull(row)) {
      Period& period = worker.periods[numbers[row]];
      period.min = std::min(period.min, times.values<int64_t>()[row]);
      period.max = std::max(period.max, times.values<int64_t>()[row]);
    }
  }
}

void PeriodSorter::Sort(std::span<const Column> columns, size_t rows, size_t worker_number,
                        std::vector<uint32_t>& segments) {
  Worker& worker = workers_[worker_number];
  if (!partition_) {
    worker.rows += rows;
    return;
  }
  segments.resize(rows);
  NumberPeriods(columns, worker, segments);
  for (size_t first = 0, end = 0; first < rows; first = end) {
    end = rows;
    if (file_column_) {  // Rows of one file share the address of its path, unless that is short.
      const auto paths = std::span(columns[*file_column_].values<std::string_view>()).subspan(first);
      end = first +
            (std::ranges::find_if(
                 paths, [own = paths[0]](std::string_view path) { return path.data() != own.data() && path != own; }) -
             paths.begin());
    }
    if (const size_t file = FileAt(columns, first); file != worker.file) {
      LeaveFile(worker);
      worker.file = file;
    }
    for (uint32_t& number : std::span(segments).subspan(first, end - first)) {
      Period& period = worker.periods[number];
      if (period.rows++ == 0) [[unlikely]] {
        period.segment = SegmentFor(worker.file, period.first);
      }
      number = period.segment;
    }
  }
}

uint32_t PeriodSorter::SegmentFor(size_t file, model::Day period) {
  const std::scoped_lock lock(mutex_);
  const std::optional<model::DayRange> range = fact_input_.target(fact_input_.files[file], period);
  if (!range) {
    return cube::kAbsent;
  }
  const auto [entry, is_new] = segment_numbers_.emplace(range->first, period_map_.segments.size());
  if (is_new) {
    period_map_.segments.push_back({*range});
  }
  return entry->second;
}

void PeriodSorter::LeaveFile(Worker& worker) {
  const std::scoped_lock lock(mutex_);
  for (Period& period : worker.periods) {
    if (period.rows == 0) {
      continue;
    }
    catalog::FilePeriods& file = period_map_.files[worker.file];
    const auto place = std::ranges::lower_bound(file.periods, period.first);
    if (place == file.periods.end() || *place != period.first) {
      file.periods.insert(place, period.first);
      if (period.segment != cube::kAbsent) {
        period_map_.segments[period.segment].files.push_back(file.piece);
      }
    }
    if (period.segment != cube::kAbsent) {
      period_map_.segments[period.segment].rows += period.rows;
      period_map_.segments[period.segment].periods[period.first] += period.rows;
    }
    period.rows = 0;
  }
}

PeriodMap PeriodSorter::Finish() && {
  for (Worker& worker : workers_) {
    LeaveFile(worker);
    if (!partition_) {
      period_map_.segments.front().rows += worker.rows;
    }
    for (Period& period : worker.periods) {
      if (period.min <= period.max) {
        period.bounds.numbers = {period.min, period.max};
      }
      period_map_.bounds[period.first].Widen(period.bounds);
    }
  }
  for (PeriodMap::Fed& segment : period_map_.segments) {
    SortDistinct(segment.files);
  }
  return std::move(period_map_);
}

}  // namespace kyanite::cubing
