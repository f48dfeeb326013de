#include "catalog/ledger.h"

#include <algorithm>

namespace kyanite::catalog {
namespace {

template <typename T>
void WidenPair(std::optional<std::pair<T, T>>& own, const std::optional<std::pair<T, T>>& other) {
  if (own && other) {
    own = std::pair(std::min(own->first, other->first), std::max(own->second, other->second));
  } else if (other) {
    own = other;
  }
}

void AddToSample(std::vector<uint64_t>& sample, uint64_t hash) {
  constexpr size_t kSize = 12;
  if (sample.size() < kSize || hash < sample.back()) {
    sample.insert(std::ranges::upper_bound(sample, hash), hash);
    sample.resize(std::min(sample.size(), kSize));
  }
}

}  // namespace

void PeriodBounds::Widen(const PeriodBounds& other) {
  has_null = has_null || other.has_null;
  WidenPair(numbers, other.numbers);
  WidenPair(texts, other.texts);
}

void RowsDigest::Add(uint64_t hash) {
  ++rows;
  sum += hash;
  AddToSample(sample, hash);
}

void RowsDigest::Add(const RowsDigest& other) {
  rows += other.rows;
  sum += other.sum;
  std::ranges::for_each(other.sample, [this](uint64_t hash) { AddToSample(sample, hash); });
}

const FilePeriods* Ledger::Find(const Piece& file) const {
  const auto found = std::ranges::lower_bound(files, file, {}, &FilePeriods::piece);
  return found != files.end() && found->piece == file ? &*found : nullptr;
}

std::vector<const DataFile*> Ledger::Files() const {
  std::vector<const DataFile*> all;
  for (const auto& [name, dictionary] : dictionaries) {
    for (const DictionaryFile& file : dictionary.files) {
      all.push_back(&file);
      if (file.finder) {
        all.push_back(&*file.finder);
      }
    }
  }
  for (const DroppedRows& rows : dropped) {
    all.push_back(&rows);
  }
  return all;
}

}  // namespace kyanite::catalog
