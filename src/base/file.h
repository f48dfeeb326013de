#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>

struct stat;  // NOLINT(readability-identifier-naming): the C library's.

namespace kyanite {

/// An open file or folder. Failures are UserErrors that name the path.
class File {
 public:
  /// Nothing when the path does not exist.
  [[nodiscard]] static std::optional<File> Open(const std::filesystem::path& path);
  /// A file in `folder` that has no name, and so is gone when it is closed or the process dies.
  [[nodiscard]] static File Temporary(const std::filesystem::path& folder);
  /// Creates an empty file, and its folder, unless it exists.
  [[nodiscard]] static File OpenOrCreate(const std::filesystem::path& path);
  /// Returns once the file, or the folder's list of names, is on the disk.
  static void Sync(const std::filesystem::path& path);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  /// Advisory locks between processes, held until the file is closed.
  void LockShared() const;
  [[nodiscard]] bool TryLockExclusive() const;

  /// Shared advisory locks on positions, which need not lie in the file. A folder has them too.
  void Share(uint64_t position) const;
  void Unshare(uint64_t position) const noexcept;
  /// By way of another opening of the file, in any process.
  [[nodiscard]] bool IsShared(uint64_t position) const;

  void WriteAt(uint64_t offset, std::span<const std::byte> bytes) const;
  void ReadAt(uint64_t offset, std::span<std::byte> bytes) const;
  /// Gives the disk space of a range back, where the file system can.
  void Discard(uint64_t offset, uint64_t size) const noexcept;

 private:
  File(int descriptor, std::filesystem::path path);

  int descriptor_;
  std::filesystem::path path_;
};

/// The first `bytes` of a file that the user named, or all of a shorter one. It may be a pipe. Throws UserError.
[[nodiscard]] std::string ReadStart(const std::filesystem::path& path, size_t bytes);

/// What shows, without reading a file, that it may have changed.
struct FileStamp {
  std::string path;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  /// A digest of the inode and the change time, or of the ETag: `cp -p` and `tar` can keep the other two. It is 0 on
  /// HDFS and in stamps of the first release, and then equals any.
  uint64_t identity = 0;

  /// Nothing when the path is not a regular file. Throws UserError when that cannot be told.
  [[nodiscard]] static std::optional<FileStamp> Of(const std::string& path);
  [[nodiscard]] static FileStamp Of(std::string path, const struct stat& status);

  [[nodiscard]] bool LooksLike(const FileStamp& other) const {
    return size == other.size && modified_ns == other.modified_ns;
  }
  bool operator==(const FileStamp& other) const {
    return path == other.path && LooksLike(other) &&
           (identity == other.identity || identity == 0 || other.identity == 0);
  }
  std::weak_ordering operator<=>(const FileStamp& other) const {
    return std::tie(path, size, modified_ns) <=> std::tie(other.path, other.size, other.modified_ns);
  }
};

}  // namespace kyanite
