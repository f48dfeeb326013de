#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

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

/// What tells one version of a source file from another.
struct FileStamp {
  std::string path;
  uint64_t size = 0;
  int64_t modified_ns = 0;

  /// Nothing when the path is not a regular file.
  [[nodiscard]] static std::optional<FileStamp> Of(const std::string& path);

  auto operator<=>(const FileStamp&) const = default;
};

/// How two sorted lists of files differ, as "PATH is new"; nothing when they do not.
[[nodiscard]] std::optional<std::string> DescribeChange(std::span<const FileStamp> before,
                                                        std::span<const FileStamp> now);

}  // namespace kyanite
