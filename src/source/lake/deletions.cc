#include "source/lake/deletions.h"

#include <roaring/roaring64map.hh>
#include <zlib.h>

#include <map>
#include <mutex>

#include "source/lake/metadata_files.h"
#include "storage/files.h"

namespace kyanite::source {
namespace {

using Positions = roaring::Roaring64Map;

uint32_t BigEndian(std::string_view bytes) {
  uint32_t value = 0;
  for (const char byte : bytes.substr(0, 4)) {
    value = (value << 8) | static_cast<uint8_t>(byte);
  }
  return value;
}

/// Delta's and Iceberg's are alike: a length, a magic number with a bitmap, and a checksum. An inline one has only the
/// middle part.
Positions ReadVector(const Deletion& vector) {
  const bool is_inline = vector.kind == Deletion::Kind::kInlineVector;
  const std::string name = is_inline ? "an inline deletion vector" : vector.path;
  const std::string stored =
      is_inline ? DecodeZ85(vector.path) : storage::ReadBytes(vector.path, vector.offset, vector.size + 8);
  const std::string_view bytes = std::string_view(stored).substr(is_inline ? 0 : 4, vector.size);
  if (!bytes.starts_with("\xd1\xd3\x39\x64") ||
      (!is_inline && (BigEndian(stored) != vector.size ||
                      BigEndian(std::string_view(stored).substr(4 + vector.size)) !=
                          crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size())))) {
    throw Damaged(name, "a deletion vector does not match its checksum");
  }
  try {
    return Positions::readSafe(bytes.substr(4).data(), bytes.size() - 4);  // NOLINT(*-stringview-data-usage)
  } catch (const std::runtime_error& error) {
    throw Damaged(name, error.what());
  }
}

}  // namespace

struct DeletedRows::Parts {
  std::mutex mutex;
  std::map<std::string, std::map<std::string, Positions>> files;  // By position file, and then by data file.

  Positions Find(const Deletion& deletion) {
    const std::scoped_lock lock(mutex);
    if (!files.contains(deletion.path)) {
      std::map<std::string, Positions> own;
      ReadParquet(
          deletion.path, [](const std::string& column) { return column == "file_path" || column == "pos"; },
          [&own](const Json& row) {
            own[row.at("file_path").get_ref<const std::string&>()].add(row.at("pos").get<uint64_t>());
          });
      files[deletion.path] = std::move(own);
    }
    return files[deletion.path][deletion.data_file];
  }
};

DeletedRows::DeletedRows() : parts_(std::make_unique<Parts>()) {}

DeletedRows::~DeletedRows() = default;

std::vector<bool> DeletedRows::Load(std::span<const Deletion> deletions) {
  constexpr uint64_t kMostRows = uint64_t{1} << 32;
  std::vector<bool> is_deleted;
  for (const Deletion& deletion : deletions) {
    for (const uint64_t position :
         deletion.kind == Deletion::Kind::kPositionFile ? parts_->Find(deletion) : ReadVector(deletion)) {
      if (position >= kMostRows) {
        throw Damaged(deletion.path, "it deletes a row far beyond its file's end");
      }
      is_deleted.resize(std::max<size_t>(is_deleted.size(), position + 1));
      is_deleted[position] = true;
    }
  }
  return is_deleted;
}

std::string DecodeZ85(std::string_view text) {
  constexpr std::string_view kDigits =
      "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
  if (text.size() % 5 != 0 || text.find_first_not_of(kDigits) != std::string_view::npos) {
    throw Damaged("a deletion vector", "it is not in the Z85 encoding");
  }
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(5)) {
    uint32_t value = 0;
    for (const char digit : text.substr(0, 5)) {
      value = (85 * value) + kDigits.find(digit);
    }
    for (int shift = 24; shift >= 0; shift -= 8) {
      bytes += static_cast<char>(value >> shift);
    }
  }
  return bytes;
}

}  // namespace kyanite::source
