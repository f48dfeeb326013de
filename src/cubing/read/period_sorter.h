#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/ledger.h"
#include "cube/interner.h"
#include "cubing/read/star_sql.h"

namespace kyanite::cubing {

/// Some files of the fact table, and where their rows go.
struct FactInput {
  std::vector<Piece> files;  ///< Sorted.
  /// The range of the segment that takes a file's rows of a period; nothing to leave them out.
  std::function<std::optional<model::DayRange>(const Piece& file, model::Day period)> target;
};

/// The periods and segments in which a pass's files have rows.
struct PeriodMap {
  struct Fed {
    model::DayRange range;
    uint64_t rows = 0;
    std::vector<Piece> files;
    std::map<model::Day, uint64_t> periods;  ///< Their rows.
  };

  std::vector<Fed> segments;  ///< By their numbers in the pass.
  std::vector<catalog::FilePeriods> files;
  std::map<model::Day, catalog::PeriodBounds> bounds;

  void AddTo(catalog::Ledger& ledger) const;
};

/// Finds the segment of each row of a pass, and notes which periods each file has rows in.
class PeriodSorter {
 public:
  /// Adds the columns that it needs to `select`, whose fact table must name its files if NamesFiles says so. The
  /// arguments must outlive it.
  PeriodSorter(const model::Star& star, const FactInput& fact_input, FactSelect& select, size_t workers);

  [[nodiscard]] static bool NamesFiles(const model::Star& star, const FactInput& fact_input) {
    return star.partition && fact_input.files.size() > 1;
  }

  /// Sets JoinedBatch::segments. Throws UserError for a value that does not fit the partition's format.
  void Sort(std::span<const Column> columns, size_t rows, size_t worker, std::vector<uint32_t>& segments);

  [[nodiscard]] PeriodMap Finish() &&;

 private:
  struct Period {
    model::Day first;
    uint64_t rows = 0;                 // In the worker's current file.
    uint32_t segment = cube::kAbsent;  // For that file; set when `rows` leaves zero.
    int64_t min = INT64_MAX;
    int64_t max = INT64_MIN;
    catalog::PeriodBounds bounds;
  };
  struct Worker {
    std::unique_ptr<cube::Interner> days;
    std::vector<uint32_t> period_of_day;
    std::map<model::Day, uint32_t> period_numbers;
    std::vector<Period> periods;
    size_t file = 0;
    uint64_t rows = 0;  // Without a partition.
  };

  void NumberPeriods(std::span<const Column> columns, Worker& worker, std::span<uint32_t> numbers) const;
  [[nodiscard]] model::Day DayOf(const Column& days, size_t number, std::span<const Column> columns,
                                 std::span<const uint32_t> numbers) const;
  [[nodiscard]] size_t FileAt(std::span<const Column> columns, size_t row) const;
  [[nodiscard]] uint32_t SegmentFor(size_t file, model::Day period);
  /// Records what the worker saw of its current file.
  void LeaveFile(Worker& worker);

  const std::optional<model::Partition>& partition_;
  const FactInput& fact_input_;
  size_t value_column_ = 0;
  size_t day_column_ = 0;
  std::optional<size_t> file_column_;
  std::vector<Worker> workers_;
  std::mutex mutex_;
  std::map<model::Day, uint32_t> segment_numbers_;
  PeriodMap period_map_;
};

}  // namespace kyanite::cubing
