#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/file.h"

namespace kyanite {

/// Some rows of a table that never change: one version of a file, or of the lines that were appended to it. Lists of
/// pieces are sorted.
struct Piece {
  static constexpr int32_t kClosed = -1;

  std::string path;  ///< What DuckDB reads: the file's, or the RangePath of some of its bytes.
  uint64_t size = 0;
  uint64_t version = 0;  ///< Pieces of the same size and version have the same rows, wherever they lie.

  // The rest is no part of what the piece is.
  int64_t modified_ns = 0;  ///< With `identity`, the stamp of its file when that was last seen to hold it.
  uint64_t identity = 0;
  int32_t header_lines = kClosed;  ///< That lines appended to it are read below; kClosed if they cannot be read alone.
  /// A log or a catalog says whether the table has it, so its file may go without a row being lost. Unless it has a
  /// stamp, the file is never written again.
  bool is_listed = false;

  /// For a piece whose version was never taken from its bytes, the time has to do.
  [[nodiscard]] bool LooksLike(const Piece& other) const {
    return size == other.size && (version == other.version || modified_ns == other.modified_ns);
  }

  bool operator==(const Piece& other) const {
    return version == other.version && size == other.size && path == other.path;
  }
  std::strong_ordering operator<=>(const Piece& other) const {
    return std::tie(path, size, version) <=> std::tie(other.path, other.size, other.version);
  }
};

/// Says that some pieces took the place of others, and hold the same rows. It names them by their versions.
struct Rewrite {
  std::vector<uint64_t> before;
  std::vector<uint64_t> after;
};

/// The bytes from `start` to `end` of a file, read below its first `header` bytes.
struct ByteRange {
  uint64_t header = 0;
  uint64_t start = 0;
  uint64_t end = 0;
};

/// The paths of one file's ranges sort by their starts.
[[nodiscard]] std::string RangePath(std::string_view file, ByteRange range);
/// Nothing for the path of a whole file.
[[nodiscard]] std::optional<ByteRange> RangeOf(std::string_view path);
/// The file that the path is of.
[[nodiscard]] std::string_view FileOf(std::string_view path);

/// The first piece of this path; null if there is none.
[[nodiscard]] const Piece* FindPath(std::span<const Piece> pieces, std::string_view path);
[[nodiscard]] bool Contains(std::span<const Piece> pieces, const Piece& piece);

/// "PATH is new", or "PATH has new rows".
[[nodiscard]] std::string DescribeArrival(const Piece& piece);
/// Of a piece that is not among `now`: "PATH is gone", or "PATH has changed".
[[nodiscard]] std::string DescribeLoss(const Piece& piece, std::span<const Piece> now);
/// One way in which the lists differ; nothing when they do not.
[[nodiscard]] std::optional<std::string> DescribeChange(std::span<const Piece> before, std::span<const Piece> now);

}  // namespace kyanite
