#include "base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace kyanite {
namespace {

[[noreturn]] void Fail(std::string_view verb, const std::filesystem::path& path) {
  const std::string cause = std::generic_category().message(errno);
  throw UserError(ErrorCode::kStorage, "Cannot {} {}: {}", verb, path.string(), cause);
}

struct flock LockAt(uint64_t position, int16_t type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(position), .l_len = 1};
}

/// Repeats pread or pwrite until all of `bytes` is done.
template <typename Call, typename Bytes>
bool Transfer(Call call, int descriptor, uint64_t offset, Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t done = TEMP_FAILURE_RETRY(call(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (done <= 0) {
      return false;
    }
    offset += done;
    bytes = bytes.subspan(done);
  }
  return true;
}

}  // namespace

File::File(int descriptor, std::filesystem::path path) : descriptor_(descriptor), path_(std::move(path)) {}

File::File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) {
    close(descriptor_);
  }
}

std::optional<File> File::Open(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0) {
    return File(descriptor, path);
  }
  if (errno != ENOENT) {
    Fail("open", path);
  }
  return std::nullopt;
}

File File::Temporary(const std::filesystem::path& folder) {
  std::string name = folder / "spill-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) {
    Fail("create a file in", folder);
  }
  unlink(name.c_str());
  return {descriptor, name};
}

File File::OpenOrCreate(const std::filesystem::path& path) {
  std::error_code ignored;  // Opening then fails, with the cause.
  std::filesystem::create_directories(path.parent_path(), ignored);
  const int descriptor = open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    Fail("create", path);
  }
  return {descriptor, path};
}

void File::Sync(const std::filesystem::path& path) {
  const std::optional<File> file = Open(path);
  if (!file || fsync(file->descriptor_) != 0) {
    Fail("write", path);
  }
}

void File::LockShared() const {
  if (TEMP_FAILURE_RETRY(flock(descriptor_, LOCK_SH)) != 0) {
    Fail("lock", path_);
  }
}

void File::Share(uint64_t position) const {
  if (struct flock lock = LockAt(position, F_RDLCK); fcntl(descriptor_, F_OFD_SETLK, &lock) != 0) {
    Fail("lock", path_);
  }
}

void File::Unshare(uint64_t position) const noexcept {
  struct flock lock = LockAt(position, F_UNLCK);
  fcntl(descriptor_, F_OFD_SETLK, &lock);
}

bool File::IsShared(uint64_t position) const {
  struct flock lock = LockAt(position, F_WRLCK);
  return fcntl(descriptor_, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

bool File::TryLockExclusive() const {
  return flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
}

void File::WriteAt(uint64_t offset, std::span<const std::byte> bytes) const {
  if (!Transfer(pwrite, descriptor_, offset, bytes)) {
    Fail("write", path_);
  }
}

void File::ReadAt(uint64_t offset, std::span<std::byte> bytes) const {
  if (!Transfer(pread, descriptor_, offset, bytes)) {
    Fail("read", path_);
  }
}

void File::Discard(uint64_t offset, uint64_t size) const noexcept {
  fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(size));
}

std::string ReadStart(const std::filesystem::path& path, size_t bytes) {
  std::ifstream stream(path, std::ios::binary);
  std::string text(bytes, '\0');
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!stream.is_open() || stream.bad()) {
    const std::string cause = std::generic_category().message(errno);
    throw UserError(ErrorCode::kNotFound, "Cannot read {}: {}", path.string(), cause);
  }
  text.resize(stream.gcount());
  return text;
}

std::optional<FileStamp> FileStamp::Of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) {
    return S_ISREG(status.st_mode) ? std::optional(Of(path, status)) : std::nullopt;
  }
  if (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG) {
    Fail("read", path);
  }
  return std::nullopt;
}

FileStamp FileStamp::Of(std::string path, const struct stat& status) {
  constexpr uint64_t kSpread = 0x9E3779B97F4A7C15;
  const auto nanoseconds = [](timespec time) { return (time.tv_sec * 1'000'000'000) + time.tv_nsec; };
  return {.path = std::move(path),
          .size = static_cast<uint64_t>(status.st_size),
          .modified_ns = nanoseconds(status.st_mtim),
          .identity = (status.st_ino * kSpread) + static_cast<uint64_t>(nanoseconds(status.st_ctim))};
}

}  // namespace kyanite
