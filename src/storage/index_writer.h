#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/segment.h"
#include "cube/code_set.h"
#include "cube/dictionary.h"
#include "storage/parquet_writer.h"

namespace kyanite::storage {

/// Small enough that a first query decodes little, large enough to compress well.
inline constexpr size_t kRowGroupRows = cube::Dictionary::kMaxSmallSize;
/// A row group of large states ends at about this size instead.
inline constexpr size_t kRowGroupBytes = 4 << 20;

/// Whether index files store a dimension's codes beside its values. Finding the values of a row group in such a
/// dictionary would take long, and read all of it.
[[nodiscard]] bool StoresCodes(const cube::Dictionary::Shape& dictionary);
/// Whether they give a dimension a dictionary page in each row group, where one has so many of its values. That takes
/// more than it saves where integers seldom repeat.
[[nodiscard]] bool TakesDictionaryPages(const cube::Dictionary::Shape& dictionary, size_t values);

struct IndexFileColumns {
  struct Coded {
    const model::Dimension* dimension;
    const cube::Dictionary* dictionary;
  };

  std::vector<Coded> dimensions;  ///< In sort order.
  std::vector<ParquetColumn> states;
};

/// Writes one file of an index, laid out as StoredCopy says. Its footer's note holds a CodeSummary of each dimension
/// in each row group.
class IndexWriter {
 public:
  /// Without a path the bytes are only counted.
  IndexWriter(std::optional<std::filesystem::path> path, const IndexFileColumns& columns);

  /// One row group: the codes of each dimension, and each state.
  void Write(std::span<const std::vector<uint32_t>> codes, std::span<const Column> states);

  /// Fills in all but the path and the shard.
  [[nodiscard]] catalog::StoredFile Finish();

 private:
  /// The first row group's codes, if there is one, decide how the dimensions are encoded.
  void Open(std::span<const std::vector<uint32_t>> codes);
  void WriteWithDictionary(const cube::Dictionary& dictionary, std::span<const uint32_t> codes,
                           const cube::CodeSummary& summary);

  std::optional<std::filesystem::path> path_;
  const IndexFileColumns& columns_;
  std::vector<ParquetColumn> layout_;
  std::optional<ParquetWriter> parquet_;
  catalog::StoredFile file_;
  std::vector<cube::CodeSummary> summaries_;
};

/// Writes a dictionary as a one-column file with a row group for each page. Fills in all but the path.
[[nodiscard]] catalog::StoredDictionary WriteDictionary(const std::filesystem::path& path,
                                                        const model::Dimension& dimension,
                                                        const cube::Dictionary& dictionary);

}  // namespace kyanite::storage
