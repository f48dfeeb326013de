#include "source/files/file_version.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <vector>

#include "base/activity.h"
#include "base/names.h"
#include "base/text.h"
#include "storage/integrity.h"

namespace kyanite::source {
namespace {

std::string MeaningOf(std::string_view path) {
  const std::filesystem::path whole(path);
  std::string meaning =
      Lower((IsCompressed(whole) ? whole.stem().extension() : "").native() + whole.extension().native());
  if (path.find('=') != std::string_view::npos) {
    for (const std::filesystem::path& folder : whole.parent_path()) {
      meaning += folder.native().find('=') != std::string::npos ? "/" + folder.native() : "";
    }
  }
  return meaning;
}

std::optional<uint64_t> HashOfBytes(const std::string& path, uint64_t start, uint64_t end) {
  constexpr uint64_t kBufferBytes = 128 << 10;  // It stays in the processor's cache.
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(start));
  std::string buffer(std::min(kBufferBytes, end - start), '\0');
  storage::Checksum checksum;
  for (; file && start < end; start += buffer.size()) {
    buffer.resize(std::min(kBufferBytes, end - start));
    file.read(buffer.data(), std::ssize(buffer));
    checksum.Add(buffer.data(), buffer.size());
  }
  return file ? std::optional(checksum.value()) : std::nullopt;
}

}  // namespace

bool MeansTheSame(std::string_view path, std::string_view other) {
  return path == other || MeaningOf(path) == MeaningOf(other);
}

uint64_t StampVersion(const FileStamp& file) {
  return StableHash(fmt::format("stamp {} {} {} {}", file.size, file.modified_ns, file.identity, file.path));
}

std::optional<uint64_t> ContentVersion(const FileStamp& file, std::optional<ByteRange> range, ThreadPool& pool) {
  constexpr uint64_t kChunkBytes = 16 << 20;
  if (IsRemote(file.path)) {
    return file.identity == 0 ? StampVersion(file)
                              : StableHash(fmt::format("{} {}", file.identity, MeaningOf(file.path)));
  }
  const auto [header, start, end] = range.value_or(ByteRange{.end = file.size});
  std::vector<std::pair<uint64_t, uint64_t>> chunks;
  if (header != 0) {
    chunks.emplace_back(0, header);
  }
  for (uint64_t first = start; first < end; first += kChunkBytes) {
    chunks.emplace_back(first, std::min(first + kChunkBytes, end));
  }
  std::vector<std::optional<uint64_t>> hashes(chunks.size());
  pool.ParallelFor(chunks.size(), [&](size_t chunk, size_t /*worker*/) {
    CheckStopped();
    hashes[chunk] = HashOfBytes(file.path, chunks[chunk].first, chunks[chunk].second);
  });
  std::string all = MeaningOf(file.path);
  for (const std::optional<uint64_t> hash : hashes) {
    if (!hash) {
      return std::nullopt;
    }
    all += fmt::format(" {}", *hash);
  }
  return StableHash(all);
}

bool WasSeenAs(const Piece& piece, const FileStamp& file) {
  const std::optional<ByteRange> range = RangeOf(piece.path);
  return (range ? range->end <= file.size : piece.size == file.size) && piece.modified_ns == file.modified_ns &&
         (piece.identity == file.identity || piece.identity == 0 || file.identity == 0);
}

bool Holds(const FileStamp& file, const Piece& piece, ThreadPool& pool) {
  const std::optional<ByteRange> range = RangeOf(piece.path);
  return (range || piece.size == file.size) && ContentVersion(file, range, pool) == piece.version;
}

}  // namespace kyanite::source
