#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "cube/cell_table.h"
#include "route/file_choice.h"
#include "scan/derived_dimension.h"
#include "storage/segment_reader.h"

namespace kyanite::scan {

/// The index of some segments of one pack.
struct ScanPart {
  std::shared_ptr<const storage::SegmentReader> reader;
  const catalog::StoredIndex* index = nullptr;
  std::vector<uint32_t> segments;  ///< Their parts of the pack, ascending. ChooseFiles leaves those that are read.
  uint64_t rows = 0;               ///< That they all have of the index.
  route::FileChoice files;

  /// In `files`.
  [[nodiscard]] uint64_t RowsToRead() const;
};

/// A test of rows by the codes of stored dimensions. A row passes if it passes all the filters, and some alternative of
/// each choice.
struct Condition {
  std::vector<route::DimensionFilter> filters;
  std::vector<std::vector<Condition>> choices;

  /// Keeps only the rows that have one of these codes too.
  void Narrow(DimensionId id, const cube::CodeSet& codes);
  void Narrow(Condition other);
  /// What passes either of at least one. The filters have all that they demand of each dimension alone.
  [[nodiscard]] static Condition AnyOf(std::vector<Condition> alternatives);
};

/// Parts that have the same dictionaries for all that a scan reads, and so the same codes.
struct ScanGroup {
  std::vector<ScanPart> parts;  ///< At least one.
  Condition condition;
  std::vector<DerivedDimension> derived;  ///< As in the plan.

  /// Null for a stored one.
  [[nodiscard]] const DerivedDimension* FindDerived(DimensionId id) const;
  [[nodiscard]] const cube::Dictionary& dictionary(DimensionId id) const;
  /// Whether the dictionary is sorted, and has each value once.
  [[nodiscard]] bool IsDistinct(DimensionId id) const;
  /// The condition that a dimension, stored or derived, has one of these codes.
  [[nodiscard]] Condition Having(DimensionId id, const cube::CodeSet& codes) const;
  [[nodiscard]] bool is_filtered() const { return !condition.filters.empty() || !condition.choices.empty(); }
  /// Of a stored dimension's codes within the files' bounds, how many pass the filters and how many there are.
  [[nodiscard]] std::pair<double, double> CountCodes(DimensionId id) const;
  /// Of the rows, if each dimension's values are evenly spread.
  [[nodiscard]] double PassingShare() const;
  /// Sets each part's `files` from its index and the filters.
  void ChooseFiles();
};

/// A value that follows from dimensions.
struct CellValue {
  /// From the values of `dimensions` in up to 2,048 cells. For one thread.
  using Evaluator = std::function<Column(std::vector<Column> values)>;

  std::vector<DimensionId> dimensions;
  std::function<Evaluator()> make_evaluator;
};

/// A number that a scan gives the two states of a sum, as if they were stored.
struct SummedValue {
  CellValue value;
  std::array<measure::State, 2> states;  ///< The count of NULLs, and the sum.
};

/// Which rows and columns of an index to read, in any number of segments.
struct ScanPlan {
  struct Derived {
    DimensionId host;
    ValueType type;
    size_t lookup;  ///< The number in the star of the table that has the column.
  };

  std::shared_ptr<const storage::SegmentReader> example;  ///< Has the schema.
  std::vector<ScanGroup> groups;
  std::vector<DimensionId> dimensions;
  std::vector<StateId> states;   ///< Starts with kRowsState.
  bool counts_rows = true;       ///< When false, the count of rows is not read, and is only above zero.
  std::vector<Derived> derived;  ///< Their ids follow those of the schema's dimensions.
  /// The ids of their states follow the schema's. They need `counts_rows`.
  std::vector<std::shared_ptr<const SummedValue>> summed;
  std::vector<CellValue> tests;  ///< Booleans that a row has to have true, after its group's condition.

  [[nodiscard]] const model::CubeSchema& schema() const { return example->segment().schema(); }
  [[nodiscard]] cube::StateList ListStates() const;
  [[nodiscard]] auto parts() const { return groups | std::views::transform(&ScanGroup::parts) | std::views::join; }
  /// Of the index, in all the parts.
  [[nodiscard]] uint64_t rows() const;
  [[nodiscard]] const ValueType& TypeOf(DimensionId id) const;
  /// A stored dimension is its own.
  [[nodiscard]] DimensionId HostOf(DimensionId id) const;
  /// Whether, within each group, rows that have one value of `from` have one code of `to`.
  [[nodiscard]] bool Determines(DimensionId from, DimensionId to) const;
  /// For a derived one of `dimensions`, the position there of its host. It then divides no group, so its codes are
  /// worked out only for the groups that are decoded.
  [[nodiscard]] std::optional<size_t> HostField(size_t field) const;
  /// The values of `dimensions`. `codes` gives those of a field that has no HostField.
  [[nodiscard]] std::vector<Column> Decode(const ScanGroup& group,
                                           const std::function<std::vector<uint32_t>(size_t field)>& codes) const;

  /// Adds a part to a group that has its dictionaries for `used`, and whose parts `may_share` one with it.
  void Add(ScanPart part, std::span<const DimensionId> used, const std::function<bool(const ScanPart&)>& may_share);
};

struct ScanCounters {
  std::atomic<uint64_t> rows = 0;
  std::atomic<uint64_t> bytes = 0;
};

/// What the groups of all running scans may take together, before a scan spills its own.
struct ScanMemory {
  uint64_t limit = 0;
  std::filesystem::path spill_folder;
  std::atomic<uint64_t> held = 0;

  /// For a scan that holds `own` bytes. None gets less than an eighth.
  [[nodiscard]] uint64_t RoomFor(uint64_t own) const {
    const uint64_t all = held;
    return std::max(limit / 8, limit - std::min(limit, all - std::min(all, own)));
  }
};

/// What a scan may use.
struct ScanContext {
  ThreadPool& pool;
  ScanMemory& memory;
  const std::atomic<bool>& interrupted;
  ScanCounters& counters;
};

}  // namespace kyanite::scan
