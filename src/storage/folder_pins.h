#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "base/file.h"

namespace kyanite::storage {

/// Tells the processes of one machine which folders under a root are in use. A pin is a shared lock on a position of
/// the root itself, so any number of them take one descriptor, and end with their process. Threads may share it. Make
/// it with std::make_shared.
class FolderPins : public std::enable_shared_from_this<FolderPins> {
 public:
  explicit FolderPins(std::filesystem::path root) : root_(std::move(root)) {}

  /// Until the result is dropped. The folder need not exist yet. Null if the root does not.
  [[nodiscard]] std::shared_ptr<const void> Pin(std::string_view folder);
  /// By any process, this one included.
  [[nodiscard]] bool IsPinned(std::string_view folder) const;

 private:
  void Unpin(uint64_t position);

  std::filesystem::path root_;
  std::mutex mutex_;
  std::optional<File> locks_;  // Open while there are any.
  std::map<uint64_t, size_t> counts_;
};

}  // namespace kyanite::storage
