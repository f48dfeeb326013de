#pragma once

#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cubing/archive.h"

namespace kyanite::cubing {

struct RowQuestion {
  std::vector<Piece> files;  ///< Sorted.
  /// The model's, an empty name, and the others. The low half of a row's hash is of the model's alone. It is the same
  /// after one has widened.
  std::vector<std::string> columns;
  std::function<bool(const Piece& file, model::Day period)> is_wanted;
  std::set<uint64_t> sought;  ///< Hashes of rows.
};

struct RowScan {
  std::vector<catalog::DigestedFile> files;         ///< Those with rows that are wanted, sorted.
  std::set<std::pair<std::string, uint64_t>> hits;  ///< Each path with the sought hashes that it has.

  [[nodiscard]] bool Has(const Piece& file, uint64_t hash) const { return hits.contains({file.path, hash}); }
};

/// The hashes are part of the stored format.
[[nodiscard]] RowScan DigestRows(const RowQuestion& question, const ArchiveReader& reader);

}  // namespace kyanite::cubing
