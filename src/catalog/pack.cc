#include "catalog/pack.h"

#include <algorithm>
#include <set>

#include "base/activity.h"
#include "base/names.h"

namespace kyanite::catalog {

uint64_t StoredIndex::bytes() const {
  uint64_t total = 0;
  for (const StoredCopy& copy : copies) {
    for (const StoredFile& file : copy.files) {
      total += file.bytes;
    }
  }
  return total;
}

uint64_t StoredIndex::RowsOf(uint32_t part) const {
  if (copies.empty() || copies.front().files.size() != 1) {  // Parts share only single files.
    return rows;
  }
  const auto [first, end] = copies.front().files.front().RowsOf(part);
  return end - first;
}

uint64_t StoredIndex::BytesOf(uint32_t part) const {
  const uint64_t own = RowsOf(part);
  return own == rows ? bytes() : bytes() * own / rows;
}

const StoredIndex* Manifest::FindIndex(const std::string& id) const {
  const auto found = std::ranges::find(indexes, id, &StoredIndex::id);
  return found == indexes.end() ? nullptr : &*found;
}

std::vector<const DataFile*> Manifest::Files() const {
  std::vector<const DataFile*> files;
  for (const StoredDictionary& dictionary : dictionaries) {
    if (!dictionary.path.empty()) {
      files.push_back(&dictionary);
    }
  }
  for (const StoredIndex& index : indexes) {
    for (const StoredCopy& copy : index.copies) {
      for (const StoredFile& file : copy.files) {
        files.push_back(&file);
      }
    }
  }
  return files;
}

void RowExtremes::Admit(const RowExtremes& other) {
  const auto raise = [](auto& own, const auto& others) {
    own.resize(std::max(own.size(), others.size()));
    std::ranges::transform(own, others, own.begin(), std::ranges::max);
  };
  raise(magnitudes, other.magnitudes);
  raise(time_steps, other.time_steps);
}

Pack::Pack(SchemaPointer schema, Manifest manifest)
    : schema_(std::move(schema)), summary_{.id = UniqueSuffix()}, is_read_(true), manifest_(std::move(manifest)) {
  std::set<std::string> folders;
  for (const DataFile* file : manifest_.Files()) {
    folders.insert(FolderOf(file->path));
  }
  summary_.folders.assign(folders.begin(), folders.end());
  for (const StoredIndex& index : manifest_.indexes) {
    uint32_t count = 0;
    std::ranges::for_each(index.copies, [&count](const StoredCopy& copy) { count += copy.files.size(); });
    if (count != 1) {
      summary_.file_counts[index.id] = count;
    }
  }
}

const Manifest& Pack::manifest() const {
  if (!is_read_) {
    if (const auto lock = LockInTime(mutex_); !is_read_) {
      manifest_ = read_();
      is_read_ = true;
    }
  }
  return manifest_;
}

std::string FolderOf(const std::string& path) {
  return path.substr(0, path.rfind('/'));
}

}  // namespace kyanite::catalog
