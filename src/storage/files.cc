#include "storage/files.h"

#include <arrow/buffer.h>
#include <arrow/filesystem/localfs.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/io/file.h>
#include <arrow/io/interfaces.h>
#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <map>
#include <mutex>
#include <utility>

#include "base/activity.h"
#include "base/error.h"
#include "base/names.h"
#include "storage/s3_stamps.h"

namespace kyanite::storage {
namespace {

namespace afs = arrow::fs;

/// The library's own strategies give up after two seconds, or pause for up to twenty.
class PatientRetries final : public afs::S3RetryStrategy {
 public:
  bool ShouldRetry(const AWSErrorDetail& error, int64_t retries) override {
    return error.should_retry && MayRetryS3(retries);
  }
  int64_t CalculateDelayBeforeNextRetry(const AWSErrorDetail& /*error*/, int64_t retries) override {
    return S3Pause(retries);
  }
};

void Check(const arrow::Status& status, std::string_view verb, const std::string& path) {
  if (!status.ok()) {
    CheckStopped();
    throw UserError(ErrorCode::kStorage, "Cannot {} {}: {}", verb, path, status.message());
  }
}

template <typename T>
T Unwrap(arrow::Result<T> result, std::string_view verb, const std::string& path) {
  Check(result.status(), verb, path);
  return std::move(result).ValueUnsafe();
}

struct Store {
  std::shared_ptr<afs::FileSystem> files;
  std::shared_ptr<const S3Stamps> stamps;  // Of S3 only.
};

Store Connect(const std::string& origin) {
  if (!origin.starts_with("s3://")) {
    return {Unwrap(afs::FileSystemFromUri(origin + "/"), "reach", origin)};
  }
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));  // A store that goes away must not end the process.
  if (!afs::IsS3Initialized()) {
    Check(afs::InitializeS3({afs::S3LogLevel::Off}), "reach", origin);  // Its log would show signed requests.
  }
  afs::S3Options options = Unwrap(afs::S3Options::FromUri(origin), "reach", origin);
  options.retry_strategy = std::make_shared<PatientRetries>();
  options.request_timeout = 30;
  options.allow_delayed_open = true;
  options.background_writes = false;
  return {Unwrap(afs::S3FileSystem::Make(options), "reach", origin), std::make_shared<S3Stamps>(options)};
}

struct Stores {
  std::mutex mutex;
  std::map<std::string, Store> by_origin;
};

Stores& AllStores() {
  static Stores stores;
  return stores;
}

struct Location {
  std::shared_ptr<afs::FileSystem> store;
  std::shared_ptr<const S3Stamps> stamps;
  std::string prefix;  // That makes a whole path of one in the store.
  std::string path;

  explicit Location(const std::string& whole) {
    if (!IsRemote(whole)) {
      store = std::make_shared<afs::LocalFileSystem>();
      path = AbsolutePath(whole);
      return;
    }
    const std::string origin = whole.substr(0, whole.find('/', whole.find("://") + 3));
    if (HasCredentials(whole) || origin.find('?') != std::string::npos) {
      throw UserError(
          ErrorCode::kBadSource,
          "A URL may hold neither credentials nor options. They come from the usual AWS or Hadoop settings.");
    }
    prefix = whole.starts_with("s3://") ? "s3://" : origin;
    path = whole.substr(prefix.size(), whole.find_last_not_of('/') + 1 - prefix.size());
    const std::scoped_lock lock(AllStores().mutex);
    Store& known = AllStores().by_origin[origin];
    known = known.files ? known : Connect(origin);
    store = known.files;
    stamps = known.stamps;
  }

  [[nodiscard]] afs::FileInfo Info() const { return Unwrap(store->GetFileInfo(path), "read", prefix + path); }

  /// A listing and a single request tell the time to different precisions.
  [[nodiscard]] FileStamp Stamp(const afs::FileInfo& file) const {
    const std::chrono::nanoseconds time = file.mtime().time_since_epoch();
    return {prefix + file.path(), static_cast<uint64_t>(file.size()),
            (prefix.empty() ? time : std::chrono::floor<std::chrono::seconds>(time)).count()};
  }
};

/// Has `write` fill a new file.
template <typename Write>
void Create(const std::string& path, Write write) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  if (!IsRemote(path)) {
    const Location local(folder);
    Check(local.store->CreateDir(local.path), "create", folder);
  }
  const std::shared_ptr<arrow::io::OutputStream> output = OpenOutput(path);
  try {
    write(*output);
  } catch (...) {
    std::ignore = output->Abort();
    throw;
  }
  Check(output->Close(), "write", path);
  SyncFile(path);
  SyncFile(folder);
}

std::optional<FileStamp> RemoteStampOf(const std::string& path) {
  const Location location(path);
  if (location.stamps) {
    return location.stamps->Of(location.path);
  }
  const afs::FileInfo file = location.Info();
  return file.IsFile() ? std::optional(location.Stamp(file)) : std::nullopt;
}

std::vector<FileStamp> ListAll(const std::string& folder) {
  const Location location(folder);
  if (location.stamps) {
    std::vector<FileStamp> files = location.stamps->List(location.path);
    std::ranges::sort(files);
    return files;
  }
  afs::FileSelector all;
  all.base_dir = location.path;
  all.recursive = all.allow_not_found = true;
  std::vector<FileStamp> files;
  for (const afs::FileInfo& entry : Unwrap(location.store->GetFileInfo(all), "list", folder)) {
    if (entry.IsFile()) {
      files.push_back(location.Stamp(entry));
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::optional<FileStamp> StampOf(const std::string& path) {
  return IsRemote(path) ? CallInTime([path] { return RemoteStampOf(path); }) : FileStamp::Of(path);
}

bool FolderExists(const std::string& path) {
  const auto exists = [path] { return Location(path).Info().IsDirectory(); };
  return IsRemote(path) ? CallInTime(exists) : exists();
}

std::vector<FileStamp> ListFiles(const std::string& folder) {
  return IsRemote(folder) ? CallInTime([folder] { return ListAll(folder); }) : ListAll(folder);
}

void ReadRemote(const std::shared_ptr<arrow::io::RandomAccessFile>& input, const std::string& path, uint64_t offset,
                std::span<std::byte> bytes) {
  const auto fetch = [input, offset, count = std::ssize(bytes)] {
    return input->ReadAt(static_cast<int64_t>(offset), count);
  };
  const std::shared_ptr<arrow::Buffer> read = Unwrap(CallInTime(fetch), "read", path);
  if (read->size() != std::ssize(bytes)) {
    throw UserError(ErrorCode::kStorage, "Cannot read {}: it ends early", path);
  }
  std::ranges::copy(read->span_as<std::byte>(), bytes.begin());
}

std::shared_ptr<arrow::io::RandomAccessFile> OpenInput(const std::string& path, std::optional<uint64_t> size) {
  const auto open = [path, size] {
    const Location location(path);
    afs::FileInfo file(location.path, afs::FileType::File);
    file.set_size(size ? static_cast<int64_t>(*size) : afs::kNoSize);
    return Unwrap(location.store->OpenInputFile(file), "read", path);
  };
  return IsRemote(path) ? CallInTime(open) : open();
}

std::string ReadBytes(const std::string& path, uint64_t offset, std::optional<uint64_t> size) {
  const std::shared_ptr<arrow::io::RandomAccessFile> input = OpenInput(path);
  const auto length = static_cast<uint64_t>(Unwrap(input->GetSize(), "read", path));
  if (offset > length || size.value_or(0) > length - offset) {
    throw UserError(ErrorCode::kStorage, "Cannot read {}: it ends early", path);
  }
  std::string bytes(size.value_or(length - offset), '\0');
  ReadRemote(input, path, offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::shared_ptr<arrow::io::OutputStream> OpenOutput(const std::string& path) {
  const Location location(path);
  return Unwrap(location.store->OpenOutputStream(location.path), "write", path);
}

void SyncFile(const std::string& path) {
  if (!IsRemote(path)) {
    File::Sync(path);
  }
}

void BeginSync(const std::string& path) {
  if (!IsRemote(path)) {
    const auto file = Unwrap(arrow::io::ReadableFile::Open(path), "write", path);
    sync_file_range(file->file_descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
  }
}

void CopyFile(const std::string& from, const std::string& to) {
  constexpr int64_t kPartBytes = 16 << 20;
  const std::shared_ptr<arrow::io::RandomAccessFile> input = OpenInput(from);
  Create(to, [&](arrow::io::OutputStream& output) {
    for (auto part = Unwrap(input->Read(kPartBytes), "read", from); part->size() != 0;
         part = Unwrap(input->Read(kPartBytes), "read", from)) {
      Check(output.Write(part), "write", to);
    }
  });
}

void CreateEmptyFile(const std::string& path) {
  Create(path, [](arrow::io::OutputStream& /*output*/) {});
}

void RemoveFile(const std::string& path) {
  const Location location(path);
  if (const arrow::Status status = location.store->DeleteFile(location.path);
      !status.ok() && location.Info().IsFile()) {
    Check(status, "delete", path);
  }
}

void RemoveFolder(const std::string& path) {
  const Location location(path);
  Check(location.store->DeleteDir(location.path), "delete", path);
}

void CloseRemoteStores() {
  AllStores().by_origin.clear();
  if (afs::IsS3Initialized()) {
    std::ignore = afs::FinalizeS3();
  }
}

}  // namespace kyanite::storage
