#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "catalog/pack.h"
#include "storage/integrity.h"

namespace arrow::io {
class OutputStream;
class RandomAccessFile;
}  // namespace arrow::io

// A file that gives the number of a global dictionary's value, from its hash, by reading one page of 4 KiB.
// docs/storage.md has the layout. Failures are UserErrors that name the file.

namespace kyanite::storage {

struct ValueHash {
  int64_t high = 0;
  int64_t low = 0;

  auto operator<=>(const ValueHash&) const = default;
};

struct NumberedHash {
  ValueHash hash;
  int64_t id = 0;
};

class IdFinderWriter {
 public:
  explicit IdFinderWriter(std::filesystem::path path);

  /// In the order of the hashes.
  void Add(NumberedHash entry);
  /// Describes the file but for its path. It is not yet synced.
  [[nodiscard]] catalog::DataFile Finish();

 private:
  void WritePage();
  void Flush();

  std::filesystem::path path_;
  std::shared_ptr<arrow::io::OutputStream> output_;
  Checksum checksum_;
  uint64_t bytes_ = 0;
  std::string waiting_;
  std::vector<NumberedHash> page_;
  std::vector<ValueHash> firsts_;
};

/// For one thread. Hashes that come in order read no page twice.
class IdFinder {
 public:
  IdFinder(const std::filesystem::path& root, const catalog::DataFile& file);

  [[nodiscard]] std::optional<int64_t> Find(ValueHash hash);

 private:
  /// Fills `entries` from a block at `offset`, which its checksum follows.
  template <typename Entry>
  void ReadBlock(uint64_t offset, std::vector<Entry>& entries);

  std::filesystem::path path_;
  std::shared_ptr<arrow::io::RandomAccessFile> input_;
  std::string buffer_;
  std::vector<ValueHash> firsts_;  // By page.
  std::optional<size_t> number_;   // Of `page_`.
  std::vector<NumberedHash> page_;
};

}  // namespace kyanite::storage
