#include "sql/read/remote_file_system.h"

#include <arrow/io/interfaces.h>
#include <arrow/result.h>
#include <duckdb/common/file_opener.hpp>
#include <duckdb/common/file_system.hpp>
#include <duckdb/main/database.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/names.h"
#include "source/files/file_listing.h"
#include "sql/duckdb/extensions.h"
#include "sql/duckdb/internal.h"
#include "storage/files.h"

// Lets DuckDB read s3:// and hdfs:// through the clients that also serve the index files.

namespace kyanite::sql {
namespace {

constexpr const char* kOpenedKey = "kyanite_opened_files";

struct OpenedFiles final : dd::ClientContextState {
  std::mutex mutex;
  std::map<std::string, FileStamp> by_path;
};

void NoteOpened(dd::optional_ptr<dd::FileOpener> opener, const FileStamp& file) {
  auto context = dd::FileOpener::TryGetClientContext(opener);
  if (const auto opened = context ? context->registered_state->Get<OpenedFiles>(kOpenedKey) : nullptr) {
    const std::scoped_lock lock(opened->mutex);
    opened->by_path.emplace(file.path, file);
  }
}

/// Turns our errors into DuckDB's.
template <typename Function>
auto Translated(Function function) {
  try {
    return function();
  } catch (const UserError& error) {
    throw dd::IOException(std::string(error.what()));
  }
}

struct RemoteHandle final : dd::FileHandle {
  RemoteHandle(dd::FileSystem& owner, FileStamp found, dd::FileOpenFlags open_flags)
      : FileHandle(owner, found.path, open_flags),
        stamp(std::move(found)),
        input(storage::OpenInput(stamp.path, stamp.size)) {}

  void Close() override {}

  FileStamp stamp;
  std::shared_ptr<arrow::io::RandomAccessFile> input;
  uint64_t position = 0;
};

class RemoteFileSystem final : public dd::FileSystem {
 public:
  [[nodiscard]] std::string GetName() const override { return "KyaniteRemote"; }
  bool CanHandleFile(const std::string& path) override { return IsRemote(path); }
  bool CanSeek() override { return true; }
  bool OnDiskFile(dd::FileHandle& /*handle*/) override { return false; }
  bool IsPipe(const std::string& /*path*/, dd::optional_ptr<dd::FileOpener> /*opener*/) override { return false; }

  dd::unique_ptr<dd::FileHandle> OpenFile(const std::string& path, dd::FileOpenFlags flags,
                                          dd::optional_ptr<dd::FileOpener> opener) override {
    if (flags.OpenForWriting()) {
      throw dd::NotImplementedException("SQL cannot write to %s", path);
    }
    return Translated([&]() -> dd::unique_ptr<dd::FileHandle> {
      std::optional<FileStamp> stamp = storage::StampOf(path);
      if (!stamp && !flags.ReturnNullIfNotExists()) {
        throw dd::IOException("No file found at %s", path);
      }
      if (!stamp) {
        return nullptr;
      }
      NoteOpened(opener, *stamp);
      return dd::make_uniq<RemoteHandle>(*this, *std::move(stamp), flags);
    });
  }

  void Read(dd::FileHandle& handle, void* buffer, int64_t count, dd::idx_t offset) override {
    Translated([&] {
      storage::ReadRemote(Own(handle).input, handle.path, offset,
                          {static_cast<std::byte*>(buffer), static_cast<size_t>(count)});
    });
  }

  int64_t Read(dd::FileHandle& handle, void* buffer, int64_t count) override {
    RemoteHandle& own = Own(handle);
    own.position = std::min(own.position, own.stamp.size);
    count = std::min(count, static_cast<int64_t>(own.stamp.size - own.position));
    Read(handle, buffer, count, own.position);
    own.position += count;
    return count;
  }

  void Seek(dd::FileHandle& handle, dd::idx_t offset) override { Own(handle).position = offset; }
  dd::idx_t SeekPosition(dd::FileHandle& handle) override { return Own(handle).position; }
  int64_t GetFileSize(dd::FileHandle& handle) override { return static_cast<int64_t>(Own(handle).stamp.size); }
  dd::FileType GetFileType(dd::FileHandle& /*handle*/) override { return dd::FileType::FILE_TYPE_REGULAR; }
  dd::timestamp_t GetLastModifiedTime(dd::FileHandle& handle) override {
    return dd::timestamp_t(Own(handle).stamp.modified_ns / 1000);
  }

  bool FileExists(const std::string& path, dd::optional_ptr<dd::FileOpener> /*opener*/) override {
    return Translated([&path] { return storage::StampOf(path).has_value(); });
  }
  bool DirectoryExists(const std::string& path, dd::optional_ptr<dd::FileOpener> /*opener*/) override {
    return Translated([&path] { return storage::FolderExists(path); });
  }

  dd::vector<dd::OpenFileInfo> Glob(const std::string& pattern, dd::FileOpener* /*opener*/) override {
    if (!HasGlob(pattern)) {
      return {dd::OpenFileInfo(pattern)};
    }
    dd::vector<dd::OpenFileInfo> matches;
    for (const FileStamp& file : Translated([&pattern] { return source::MatchRemoteFiles(pattern); })) {
      matches.emplace_back(file.path);
    }
    return matches;
  }

 private:
  static RemoteHandle& Own(dd::FileHandle& handle) { return handle.Cast<RemoteHandle>(); }
};

}  // namespace

void RecordOpenedFiles(dd::ClientContext& context) {
  const auto opened = context.registered_state->GetOrCreate<OpenedFiles>(kOpenedKey);
  const std::scoped_lock lock(opened->mutex);
  opened->by_path.clear();
}

std::vector<FileStamp> OpenedRemoteFiles(dd::ClientContext& context) {
  const auto opened = context.registered_state->GetOrCreate<OpenedFiles>(kOpenedKey);
  const std::scoped_lock lock(opened->mutex);
  const auto files = std::views::values(opened->by_path);
  return {files.begin(), files.end()};
}

void RegisterRemoteFiles(dd::DatabaseInstance& database) {
  database.GetFileSystem().RegisterSubSystem(dd::make_uniq<RemoteFileSystem>());
}

}  // namespace kyanite::sql
