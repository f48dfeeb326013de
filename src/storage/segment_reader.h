#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "catalog/segment.h"
#include "cube/code_block.h"
#include "cube/dictionary.h"
#include "cube/state_block.h"
#include "storage/block_cache.h"
#include "storage/data_folder.h"

namespace kyanite::storage {

class IndexFile;

/// Reads the files of a segment's pack, and its snapshots, through the block cache. It serves as well for any other
/// segment that has the same of both. The files must be pinned. Threads may share it.
class SegmentReader {
 public:
  /// The folder and the cache must outlive it. It holds `pins` for as long as it lives.
  SegmentReader(catalog::SegmentPointer segment, const DataFolder& folder, BlockCache& cache,
                std::shared_ptr<const void> pins = nullptr)
      : segment_(std::move(segment)), root_(folder.root()), cache_(cache), pins_(std::move(pins)) {}

  [[nodiscard]] const catalog::Segment& segment() const { return *segment_; }
  [[nodiscard]] uint64_t cache_capacity() const { return cache_.capacity(); }
  /// Reads nothing but the manifest until its values are asked for.
  [[nodiscard]] const cube::Dictionary& dictionary(DimensionId dimension) const;

  /// The arguments are parts of this segment, and the result must not outlive this reader.
  [[nodiscard]] IndexFile Open(const catalog::StoredIndex& index, const catalog::StoredCopy& copy,
                               const catalog::StoredFile& file) const;
  /// Whether Open would read nothing.
  [[nodiscard]] bool HasOpened(const catalog::StoredFile& file) const;

  /// One column of a snapshot's rows from `row_group * kRowGroupRows` on.
  [[nodiscard]] std::shared_ptr<const Column> Values(const catalog::StoredSnapshot& snapshot, size_t row_group,
                                                     size_t column) const;

  /// What `load` works out from immutable files, kept in the block cache. `name` has their paths.
  template <typename Block, typename Load>
  [[nodiscard]] std::shared_ptr<const Block> Remember(const std::string& name, Load load) const {
    return cache_.Get<Block>({cache_.FileNumber(name), 0, 0}, load);
  }

 private:
  friend class IndexFile;

  /// False if a value is not in the dictionary.
  [[nodiscard]] bool Encode(DimensionId dimension, const Column& values, std::span<uint32_t> codes) const;

  std::shared_ptr<const catalog::Segment> segment_;
  const std::filesystem::path& root_;
  BlockCache& cache_;
  std::shared_ptr<const void> pins_;
  mutable std::once_flag opening_;
  mutable std::vector<cube::Dictionary> dictionaries_;
};

/// One file of an index. A `column` is a position in the copy's order.
class IndexFile {
 public:
  [[nodiscard]] size_t row_groups() const;
  [[nodiscard]] uint32_t rows(size_t row_group) const;
  /// One for each column.
  [[nodiscard]] std::span<const cube::CodeSummary> summaries(size_t row_group) const;

  [[nodiscard]] std::shared_ptr<const cube::CodeBlock> Codes(size_t row_group, size_t column) const;
  /// Null when the state is zero in every row.
  [[nodiscard]] std::shared_ptr<const cube::StateBlock> States(size_t row_group, StateId state) const;
  /// The error for a file that does not hold what it should.
  [[nodiscard]] UserError Damaged(std::string_view cause) const;

 private:
  friend class SegmentReader;
  struct Footer;

  IndexFile(const SegmentReader& reader, const catalog::StoredIndex& index, const catalog::StoredCopy& copy,
            const catalog::StoredFile& file);

  /// Where the file has the codes of a column, if it does.
  [[nodiscard]] std::optional<size_t> CodeColumnOf(size_t column) const;
  [[nodiscard]] std::vector<uint32_t> ReadCodes(size_t row_group, size_t column) const;

  const SegmentReader* reader_;
  const catalog::StoredIndex* index_;
  const catalog::StoredCopy* copy_;
  uint64_t number_;
  std::shared_ptr<const Footer> footer_;
};

}  // namespace kyanite::storage
