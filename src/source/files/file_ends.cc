#include "source/files/file_ends.h"

#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/util/compression.h>

#include <chrono>
#include <fstream>

#include "base/activity.h"
#include "base/names.h"
#include "base/text.h"

namespace kyanite::source {
namespace {

constexpr uint64_t kEndBytes = 64 << 10;

/// Fewer if the file is shorter.
std::string BytesAt(const FileStamp& file, uint64_t start, uint64_t count) {
  std::ifstream stream(file.path, std::ios::binary);
  std::string bytes(count, '\0');
  bytes.resize(stream.seekg(static_cast<std::streamoff>(start)).read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

std::string BytesBefore(const FileStamp& file, uint64_t end) {
  return BytesAt(file, end - std::min(end, kEndBytes), std::min(end, kEndBytes));
}

arrow::Status Decompress(const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(
      const auto codec,
      arrow::util::Codec::Create(Lower(path).ends_with(".gz") ? arrow::Compression::GZIP : arrow::Compression::ZSTD));
  ARROW_ASSIGN_OR_RAISE(const auto file, arrow::io::ReadableFile::Open(path));
  ARROW_ASSIGN_OR_RAISE(const auto input, arrow::io::CompressedInputStream::Make(codec.get(), file));
  std::string buffer(kEndBytes, '\0');
  for (int64_t count = 1; count != 0; CheckStopped()) {
    ARROW_ASSIGN_OR_RAISE(count, input->Read(std::ssize(buffer), buffer.data()));
  }
  return arrow::Status::OK();
}

}  // namespace

bool IsRecent(const FileStamp& file) {
  constexpr std::chrono::minutes kPatience(10);
  return abs(std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(file.modified_ns)) <
         kPatience;
}

bool IsCutShort(const FileStamp& file, model::SourceFormat format) {
  const std::string start = BytesAt(file, 0, kEndBytes);
  const std::string end = BytesBefore(file, file.size);
  const auto starts_as = [&start](std::string_view mark) { return start.starts_with(mark) || mark.starts_with(start); };
  if (start.empty() || end.empty()) {
    return false;
  }
  if (IsCompressed(file.path)) {
    return (starts_as("\x1f\x8b") || starts_as("\x28\xb5\x2f\xfd")) && !Decompress(file.path).ok();
  }
  switch (format) {
    case model::SourceFormat::kParquet:
      return starts_as("PAR1") && (file.size < 8 || !end.ends_with("PAR1"));
    case model::SourceFormat::kOrc:  // The last byte is the length of a postscript that ends in the mark.
      return starts_as("ORC") && (file.size < 8 || !end.substr(0, end.size() - 1).ends_with("ORC"));
    case model::SourceFormat::kJson: {
      const size_t first = start.find_first_of("[{");
      const size_t last = end.find_last_not_of(" \t\r\n");
      return first != std::string::npos && last != std::string::npos &&
             (start[first] == '[' ? end[last] != ']' : !end.ends_with('\n'));
    }
    default:
      return !end.ends_with('\n');
  }
}

uint64_t EndOfLastLine(const FileStamp& file, uint64_t end) {
  const size_t last = BytesBefore(file, end).rfind('\n');
  return last == std::string::npos ? 0 : end - std::min(end, kEndBytes) + last + 1;
}

std::optional<uint64_t> BytesOfLines(const FileStamp& file, uint32_t lines) {
  const std::string start = BytesAt(file, 0, lines == 0 ? 0 : kEndBytes);
  size_t bytes = 0;
  for (uint32_t line = 0; line < lines; ++line, ++bytes) {
    if (bytes = start.find('\n', bytes); bytes == std::string::npos) {
      return std::nullopt;
    }
  }
  return bytes;
}

}  // namespace kyanite::source
