#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "source/layout.h"

namespace kyanite::source {

/// Reads which rows of data files are deleted. It keeps the position files that it has read. Threads may share it.
class DeletedRows {
 public:
  DeletedRows();
  ~DeletedRows();

  /// A bit for each position in the file, up to the last deleted one. Throws UserError.
  [[nodiscard]] std::vector<bool> Load(std::span<const Deletion> deletions);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// Throws UserError unless it is in the Z85 encoding.
[[nodiscard]] std::string DecodeZ85(std::string_view text);

}  // namespace kyanite::source
