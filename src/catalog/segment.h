#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/piece.h"
#include "catalog/pack.h"
#include "model/table.h"

namespace kyanite::catalog {

/// A lookup's rows as the build found them, in their order.
struct StoredSnapshot : DataFile {
  std::string table;
  std::vector<model::TableColumn> columns;  ///< All but the nested ones.
  uint64_t rows = 0;

  /// The position of the column with this name and type.
  [[nodiscard]] std::optional<size_t> Find(const model::TableColumn& column) const;
};

/// The version of a lookup that a segment agrees with.
struct LookupVersion {
  std::string table;
  std::vector<Piece> files;  ///< None when its rows were joined to several versions.

  /// How the lookup differs, which has these files now; nothing when it does not.
  [[nodiscard]] std::optional<std::string> ChangeTo(std::span<const Piece> now) const;
};

/// The lookups that a segment's rows were joined to. Most of a model's segments share one.
struct Lookups {
  std::vector<LookupVersion> versions;
  std::vector<StoredSnapshot> snapshots;

  [[nodiscard]] const LookupVersion& VersionOf(const std::string& lookup) const;
  [[nodiscard]] const StoredSnapshot* FindSnapshot(const std::string& table) const;
  /// Whether both are of one and the same version of each lookup.
  [[nodiscard]] bool Agree(const Lookups& other) const;
};

using LookupsPointer = std::shared_ptr<const Lookups>;
[[nodiscard]] const LookupsPointer& NoLookups();

/// Which rows of the fact table a segment has.
struct SegmentRows {
  model::DayRange range;
  std::vector<Piece> fact_files;  ///< It has all their rows that lie in its range, and no others.
  uint64_t fact_rows = 0;         ///< That passed the model's filter.
  /// For each join, the rows without a match among those that earlier inner joins kept.
  std::vector<uint64_t> unmatched_rows;
  /// Of a folded segment (cubing/folding.h), the rows of each of its periods; else empty.
  std::map<model::Day, uint64_t> folded_periods;

  /// Takes in the other's files and counts.
  void AddRowsOf(const SegmentRows& other);
};

struct Segment : SegmentRows {
  std::string built_at;  ///< ISO 8601, UTC.
  bool frozen = false;
  uint64_t job = 0;  ///< That last read the source for all of it.
  /// Segments of one range are its stack, each at a level. Each has rows that were joined to one version of the
  /// lookups, and between them they have all the rows of their `fact_files`.
  uint32_t level = 0;
  LookupsPointer lookups = NoLookups();
  PackPointer pack;
  uint32_t part = 0;

  [[nodiscard]] const model::CubeSchema& schema() const { return *pack->schema(); }
  /// Of its pack.
  [[nodiscard]] const Manifest& manifest() const { return pack->manifest(); }
  [[nodiscard]] bool is_folded() const { return !folded_periods.empty(); }
  [[nodiscard]] bool IsFedBy(const Piece& file) const { return Contains(fact_files, file); }
  /// Those that users know it by: the periods of a folded one, and else its own.
  [[nodiscard]] std::vector<model::DayRange> ShownRanges() const;
  /// Of its largest index.
  [[nodiscard]] uint64_t CountCells() const;
};

/// Some of what is to become a segment with a pack of its own.
struct Fragment : SegmentRows, Manifest {};  // NOLINT(misc-multiple-inheritance): both are plain data.

using SegmentPointer = std::shared_ptr<const Segment>;

/// The segments of the range that holds the day, among segments in their order; none if no range does.
[[nodiscard]] std::span<const SegmentPointer> StackAt(std::span<const SegmentPointer> segments, model::Day day);
/// The stack of each range.
[[nodiscard]] std::vector<std::span<const SegmentPointer>> ByRange(std::span<const SegmentPointer> segments);
/// The segments of each pack, in the order in which they come.
[[nodiscard]] std::vector<std::vector<SegmentPointer>> ByPack(std::span<const SegmentPointer> segments);
[[nodiscard]] bool IsFedBy(std::span<const SegmentPointer> stack, const Piece& file);

/// Those of their packs and their snapshots, each once.
[[nodiscard]] std::vector<const DataFile*> FilesOf(std::span<const SegmentPointer> segments);
[[nodiscard]] uint64_t BytesOf(std::span<const SegmentPointer> segments);

}  // namespace kyanite::catalog
