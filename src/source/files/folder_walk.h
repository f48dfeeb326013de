#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace kyanite::source {

/// Whether a wildcard leaves out a file or folder of this name, as Hadoop does its jobs' leftovers and markers.
[[nodiscard]] bool IsHidden(std::string_view name);

/// Gathers the local files that some paths name. What cannot be reached is a UserError, never a file that is gone.
class FolderWalk {
 public:
  /// Takes an absolute path of a file, a folder or a glob, and returns how many files it names.
  size_t Add(const std::string& path);

  /// Of several names of one file it keeps the real one, or else the first.
  [[nodiscard]] std::vector<FileStamp> Finish() &&;

 private:
  struct Found {
    FileStamp stamp;
    std::pair<dev_t, ino_t> inode;
  };
  using Pattern = std::span<const std::string>;

  void Walk(const std::string& folder, Pattern pattern, int depth);
  /// Follows up an entry that fits a part of the pattern. `rest` is what lies after that part.
  void Visit(int folder, const std::string& prefix, const char* name, Pattern rest, bool is_recursive, int depth);

  std::vector<Found> found_;
  std::vector<std::string> links_;  // The real paths of the folders that links on the way here were in.
};

}  // namespace kyanite::source
