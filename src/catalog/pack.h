#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "model/schema.h"

// Built files describe themselves: nothing here refers to the definition that they were built from. Paths are relative
// to the home's data folder.

namespace kyanite::catalog {

struct DataFile {
  std::string path;
  uint64_t bytes = 0;
  uint64_t checksum = 0;    ///< XXH3.
  int64_t modified_ns = 0;  ///< Of a local file. While it is unchanged, the checksum is taken on trust.
};

/// Segments that were built together share their dictionaries.
struct StoredDictionary : DataFile {  // The path is empty when no index holds the dimension.
  uint32_t size = 0;
  bool has_null = false;
};

struct CodeBounds {
  uint32_t min = 0;
  uint32_t max = 0;
};

struct StoredFile : DataFile {
  uint32_t shard = 0;
  uint64_t rows = 0;
  std::vector<CodeBounds> bounds;  ///< Of each dimension, in the copy's order.
  /// In a pack of several parts, the row at which each part ends. Each is sorted on its own.
  std::vector<uint32_t> part_ends;

  /// The first row of the part, and the row after its last.
  [[nodiscard]] std::pair<uint64_t, uint64_t> RowsOf(uint32_t part) const {
    return part_ends.empty() ? std::pair<uint64_t, uint64_t>(0, rows)
                             : std::pair<uint64_t, uint64_t>(part == 0 ? 0 : part_ends[part - 1], part_ends[part]);
  }
};

/// All rows of an index in one sort order. A file's columns are the dimensions in that order, the stored states, and
/// then the codes of each dimension whose dictionary is not small.
struct StoredCopy {
  std::vector<DimensionId> order;
  std::optional<DimensionId> shard_by;  ///< Without it, the files divide the cells in any way.
  uint32_t shards = 1;                  ///< Shards without rows have no file.
  std::vector<StoredFile> files;
};

/// Stands, among an index's stored states, for one that the model no longer has.
inline constexpr StateId kDroppedState{UINT32_MAX};

/// How an index stands to its model's definition.
enum class Standing : uint8_t {
  kCurrent,
  kSuperseded,  ///< One of the definition's indexes holds all that it does.
  kRetired,
};

struct StoredIndex {
  std::string id;
  model::IndexShape shape;
  bool is_table = false;
  std::string layout;  ///< LayoutIdentity when it was built.
  uint64_t rows = 0;
  std::vector<StateId> stored_states;  ///< In the files' order. The shape's other states are zero in every row.
  std::vector<StoredCopy> copies;
  Standing standing = Standing::kCurrent;

  [[nodiscard]] uint64_t bytes() const;
  [[nodiscard]] uint64_t RowsOf(uint32_t part) const;
  /// The part's share of the files, by its rows.
  [[nodiscard]] uint64_t BytesOf(uint32_t part) const;
};

/// What all values of a timestamp are whole multiples of. The numbers are stored.
enum class TimeStep : uint8_t { kUnread, kSecond, kMillisecond, kAny };

/// What is true of some fact rows, and does not show in their cells.
struct RowExtremes {
  /// By state: for a sum, no row's argument, unscaled, is further from zero than this.
  std::vector<double> magnitudes;
  /// By dimension: of the one timestamp that it is computed from.
  std::vector<TimeStep> time_steps;

  /// Makes it true of those rows too.
  void Admit(const RowExtremes& other);
};

/// The files of a pack.
struct Manifest {
  std::vector<StoredDictionary> dictionaries;  ///< By dimension.
  RowExtremes extremes;
  /// In the model's order. While some of the model's are lacking, those of earlier definitions follow.
  std::vector<StoredIndex> indexes;
  uint32_t parts = 1;
  /// With several parts: by dimension, and then by part. Empty for a dimension that no index holds.
  std::vector<std::vector<CodeBounds>> part_bounds;

  [[nodiscard]] const StoredIndex* FindIndex(const std::string& id) const;
  [[nodiscard]] std::vector<const DataFile*> Files() const;
};

/// What is known of a pack before its manifest is read.
struct PackSummary {
  std::string id;
  std::vector<std::string> folders;
  std::map<std::string, uint32_t> file_counts;  ///< By index, where its copies have more or fewer files than one.
};

using SchemaPointer = std::shared_ptr<const model::CubeSchema>;

/// The index files of one segment, or of several small ones, each of which is then a part of every file. It never
/// changes. Threads may share it.
class Pack {
 public:
  Pack(SchemaPointer schema, Manifest manifest);
  /// `read` is called when the manifest is first needed.
  Pack(SchemaPointer schema, PackSummary summary, std::function<Manifest()> read)
      : schema_(std::move(schema)), summary_(std::move(summary)), read_(std::move(read)) {}

  [[nodiscard]] const SchemaPointer& schema() const { return schema_; }
  [[nodiscard]] const PackSummary& summary() const { return summary_; }
  /// Throws UserError if the catalog cannot be read.
  [[nodiscard]] const Manifest& manifest() const;

 private:
  SchemaPointer schema_;
  PackSummary summary_;
  std::function<Manifest()> read_;
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_read_ = false;
  mutable Manifest manifest_;
};

using PackPointer = std::shared_ptr<const Pack>;

/// Of a data file's path.
[[nodiscard]] std::string FolderOf(const std::string& path);

}  // namespace kyanite::catalog
