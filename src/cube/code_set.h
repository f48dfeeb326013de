#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace kyanite::cube {

/// Half-open.
struct CodeRange {
  uint32_t first = 0;
  uint32_t end = 0;

  [[nodiscard]] bool empty() const { return first >= end; }
  bool operator==(const CodeRange&) const = default;
};

/// Which codes a block may hold. The dictionary is cut into at most 256 equal buckets, and those that occur are
/// marked; for small dictionaries that is exact.
struct CodeSummary {
  uint32_t min = 0;
  uint32_t max = 0;
  std::array<uint64_t, 4> buckets{};

  /// `codes` is not empty.
  [[nodiscard]] static CodeSummary Of(std::span<const uint32_t> codes, uint32_t cardinality);
};

/// The codes of one dictionary that pass a predicate: a few ranges, or else a bit for each code. Cheap to copy.
class CodeSet {
 public:
  /// `ranges` may be in any order, empty or overlapping.
  CodeSet(std::vector<CodeRange> ranges, uint32_t cardinality);

  /// The codes for which `passes` gives 1, not 0. It is called for each in turn.
  template <typename Test>
  [[nodiscard]] static CodeSet Where(uint32_t cardinality, Test passes) {
    std::vector<uint64_t> bits((size_t{cardinality} + 63) / 64);
    for (size_t word = 0; word < bits.size(); ++word) {
      uint64_t kept = 0;
      for (size_t bit = 0, count = std::min<size_t>(64, cardinality - (word * 64)); bit < count; ++bit) {
        kept |= static_cast<uint64_t>(passes((word * 64) + bit)) << bit;
      }
      bits[word] = kept;
    }
    return FromBits(std::move(bits), cardinality);
  }

  /// Ascending, with gaps between them. Empty for a set that has `bits`.
  [[nodiscard]] std::span<const CodeRange> few_ranges() const { return ranges_; }
  /// Null for a set of few ranges.
  [[nodiscard]] const uint64_t* bits() const { return bits_ ? bits_->data() : nullptr; }

  [[nodiscard]] uint32_t cardinality() const { return cardinality_; }
  [[nodiscard]] uint32_t size() const { return size_; }
  [[nodiscard]] bool Contains(uint32_t code) const;
  [[nodiscard]] uint32_t CountIn(CodeRange within) const;
  /// The first stretch of its codes in a range. It is empty if there is none.
  [[nodiscard]] CodeRange FirstIn(CodeRange within) const;
  /// Ascending.
  [[nodiscard]] std::vector<uint32_t> Codes() const;

  [[nodiscard]] CodeSet Complement() const;
  [[nodiscard]] CodeSet Union(const CodeSet& other) const;
  [[nodiscard]] CodeSet Intersection(const CodeSet& other) const;

  /// False when no code of such a block is in the set.
  [[nodiscard]] bool MayMatch(const CodeSummary& block) const;
  /// True when every code of such a block is in the set.
  [[nodiscard]] bool MatchesAll(const CodeSummary& block) const;

 private:
  [[nodiscard]] static CodeSet FromBits(std::vector<uint64_t> bits, uint32_t cardinality);
  [[nodiscard]] std::vector<uint64_t> ToBits() const;
  void Summarize();

  std::vector<CodeRange> ranges_;
  std::shared_ptr<const std::vector<uint64_t>> bits_;
  uint32_t cardinality_;
  uint32_t size_ = 0;
  std::array<uint64_t, 4> touched_buckets_{};
  std::array<uint64_t, 4> full_buckets_{};
};

/// Sets bits `first` to before `end`.
void SetBits(std::span<uint64_t> bits, uint64_t first, uint64_t end);

}  // namespace kyanite::cube
