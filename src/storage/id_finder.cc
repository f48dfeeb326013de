#include "storage/id_finder.h"

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "base/names.h"
#include "storage/disk_cache.h"
#include "storage/files.h"

namespace kyanite::storage {
namespace {

constexpr size_t kPageBytes = 4096;
constexpr size_t kPageEntries = (kPageBytes - sizeof(uint64_t)) / sizeof(NumberedHash);

uint64_t ChecksumOf(std::string_view bytes) {
  Checksum checksum;
  checksum.Add(bytes.data(), bytes.size());
  return checksum.value();
}

/// The entries, and then their checksum.
template <typename Entry>
void AppendBlock(const std::vector<Entry>& entries, std::string& bytes) {
  const std::string_view own(reinterpret_cast<const char*>(entries.data()), std::span(entries).size_bytes());
  const uint64_t checksum = ChecksumOf(own);
  bytes.append(own).append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
}

void CheckWritten(const arrow::Status& status, const std::filesystem::path& path) {
  if (!status.ok()) {
    throw UserError(ErrorCode::kStorage, "Cannot write {}: {}", path.string(), status.message());
  }
}

}  // namespace

IdFinderWriter::IdFinderWriter(std::filesystem::path path) : path_(std::move(path)), output_(OpenOutput(path_)) {}

void IdFinderWriter::Add(NumberedHash entry) {
  if (page_.size() == kPageEntries) {
    WritePage();
  }
  page_.push_back(entry);
}

void IdFinderWriter::WritePage() {
  constexpr size_t kBufferBytes = 1 << 20;
  firsts_.push_back(page_.front().hash);
  page_.resize(kPageEntries, NumberedHash(page_.back()));
  const size_t end = waiting_.size() + kPageBytes;
  AppendBlock(page_, waiting_);
  waiting_.resize(end);
  page_.clear();
  if (waiting_.size() >= kBufferBytes) {
    Flush();
  }
}

void IdFinderWriter::Flush() {
  checksum_.Add(waiting_.data(), waiting_.size());
  CheckWritten(output_->Write(waiting_.data(), std::ssize(waiting_)), path_);
  bytes_ += waiting_.size();
  waiting_.clear();
}

catalog::DataFile IdFinderWriter::Finish() {
  if (!page_.empty()) {
    WritePage();
  }
  AppendBlock(firsts_, waiting_);
  Flush();
  CheckWritten(output_->Close(), path_);
  return {.bytes = bytes_,
          .checksum = checksum_.value(),
          .modified_ns = FileStamp::Of(path_).value_or(FileStamp()).modified_ns};
}

IdFinder::IdFinder(const std::filesystem::path& root, const catalog::DataFile& file)
    : path_(root / file.path),
      input_(IsRemote(path_.native()) ? OpenCached(path_, file.bytes) : OpenInput(path_, file.bytes)),
      firsts_(file.bytes / (kPageBytes + sizeof(ValueHash))),
      page_(kPageEntries) {
  ReadBlock(firsts_.size() * kPageBytes, firsts_);
}

template <typename Entry>
void IdFinder::ReadBlock(uint64_t offset, std::vector<Entry>& entries) {
  const size_t bytes = std::span(entries).size_bytes();
  uint64_t checksum = 0;
  buffer_.resize(bytes + sizeof checksum);
  const int64_t count = input_->ReadAt(static_cast<int64_t>(offset), std::ssize(buffer_), buffer_.data()).ValueOr(0);
  std::memcpy(&checksum, &buffer_[bytes], sizeof checksum);
  if (count != std::ssize(buffer_) || checksum != ChecksumOf(std::string_view(buffer_).substr(0, bytes))) {
    throw DamagedFile(path_, "a page does not have its checksum");
  }
  std::copy_n(buffer_.data(), bytes, reinterpret_cast<char*>(entries.data()));
}

std::optional<int64_t> IdFinder::Find(ValueHash hash) {
  const auto after = std::ranges::upper_bound(firsts_, hash);
  if (after == firsts_.begin()) {
    return std::nullopt;
  }
  if (const size_t number = after - firsts_.begin() - 1; number != number_) {
    ReadBlock(number * kPageBytes, page_);
    number_ = number;
  }
  const auto found = std::ranges::lower_bound(page_, hash, {}, &NumberedHash::hash);
  return found != page_.end() && found->hash == hash ? std::optional(found->id) : std::nullopt;
}

}  // namespace kyanite::storage
