// Lets DuckDB read a range of a local file's bytes, below the file's header, as a file of its own (base/piece.h).

#include <duckdb/common/file_system.hpp>
#include <duckdb/main/database.hpp>

#include <regex>

#include "base/error.h"
#include "base/piece.h"
#include "sql/duckdb/extensions.h"

namespace kyanite::sql {
namespace {

namespace dd = duckdb;

struct RangeHandle final : dd::FileHandle {
  RangeHandle(dd::FileSystem& owner, const std::string& range_path, dd::FileOpenFlags open_flags,
              dd::unique_ptr<dd::FileHandle> whole)
      : FileHandle(owner, range_path, open_flags), range(*RangeOf(range_path)), file(std::move(whole)) {}

  void Close() override {}
  [[nodiscard]] uint64_t size() const { return range.header + range.end - range.start; }

  ByteRange range;
  dd::unique_ptr<dd::FileHandle> file;
  uint64_t position = 0;
};

class RangeFileSystem final : public dd::FileSystem {
 public:
  [[nodiscard]] std::string GetName() const override { return "KyaniteRange"; }
  bool CanHandleFile(const std::string& path) override { return RangeOf(path).has_value(); }
  bool CanSeek() override { return true; }
  bool OnDiskFile(dd::FileHandle& /*handle*/) override { return true; }
  bool IsPipe(const std::string& /*path*/, dd::optional_ptr<dd::FileOpener> /*opener*/) override { return false; }

  dd::unique_ptr<dd::FileHandle> OpenFile(const std::string& path, dd::FileOpenFlags flags,
                                          dd::optional_ptr<dd::FileOpener> /*opener*/) override {
    if (flags.OpenForWriting()) {
      throw dd::NotImplementedException("SQL cannot write to %s", path);
    }
    return dd::make_uniq<RangeHandle>(*this, path, flags,
                                      local_->OpenFile(std::string(FileOf(path)), dd::FileFlags::FILE_FLAGS_READ));
  }

  void Read(dd::FileHandle& handle, void* buffer, int64_t count, dd::idx_t offset) override {
    const RangeHandle& own = Own(handle);
    const uint64_t of_header =
        std::min<uint64_t>(count, own.range.header - std::min<uint64_t>(own.range.header, offset));
    own.file->Read(buffer, of_header, offset);
    own.file->Read(static_cast<char*>(buffer) + of_header, count - of_header,
                   own.range.start + offset + of_header - std::min<uint64_t>(own.range.header, offset + of_header));
  }

  int64_t Read(dd::FileHandle& handle, void* buffer, int64_t count) override {
    RangeHandle& own = Own(handle);
    count = std::min(count, static_cast<int64_t>(own.size() - std::min(own.size(), own.position)));
    Read(handle, buffer, count, own.position);
    own.position += count;
    return count;
  }

  void Seek(dd::FileHandle& handle, dd::idx_t offset) override { Own(handle).position = offset; }
  dd::idx_t SeekPosition(dd::FileHandle& handle) override { return Own(handle).position; }
  int64_t GetFileSize(dd::FileHandle& handle) override { return static_cast<int64_t>(Own(handle).size()); }
  dd::FileType GetFileType(dd::FileHandle& /*handle*/) override { return dd::FileType::FILE_TYPE_REGULAR; }
  dd::timestamp_t GetLastModifiedTime(dd::FileHandle& handle) override {
    return local_->GetLastModifiedTime(*Own(handle).file);
  }
  bool FileExists(const std::string& path, dd::optional_ptr<dd::FileOpener> /*opener*/) override {
    return local_->FileExists(std::string(FileOf(path)));
  }
  bool DirectoryExists(const std::string& /*path*/, dd::optional_ptr<dd::FileOpener> /*opener*/) override {
    return false;
  }

  /// Such a path has no wildcard but those that model::EscapeGlob has put in brackets.
  dd::vector<dd::OpenFileInfo> Glob(const std::string& pattern, dd::FileOpener* /*opener*/) override {
    static const std::regex escaped(R"(\[([*?[])\])");
    return {dd::OpenFileInfo(HasGlob(pattern) ? std::regex_replace(pattern, escaped, "$1") : pattern)};
  }

 private:
  static RangeHandle& Own(dd::FileHandle& handle) { return handle.Cast<RangeHandle>(); }

  dd::unique_ptr<dd::FileSystem> local_ = CreateLocal();
};

}  // namespace

void RegisterFileRanges(dd::DatabaseInstance& database) {
  database.GetFileSystem().RegisterSubSystem(dd::make_uniq<RangeFileSystem>());
}

}  // namespace kyanite::sql
