#include "cube/code_set.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <ranges>
#include <utility>

namespace kyanite::cube {
namespace {

/// SIMD compares a code with so many as quickly as it looks up a bit.
constexpr size_t kMostRanges = 8;

int BucketShift(uint32_t cardinality) {
  return std::max(std::bit_width(std::max(cardinality, 1U) - 1) - 8, 0);
}

/// Of the word that holds bit `first`, those from there to before `end`.
uint64_t MaskOf(uint64_t first, uint64_t end) {
  const uint64_t from_first = ~uint64_t{0} << (first % 64);
  return end / 64 > first / 64 ? from_first : from_first & ~(~uint64_t{0} << (end % 64));
}

uint64_t NextWord(uint64_t bit) {
  return (bit | 63) + 1;
}

/// The first bit in the range that has this value, or else its end.
uint32_t FindBit(const uint64_t* bits, CodeRange within, bool value) {
  for (uint64_t bit = within.first; bit < within.end; bit = NextWord(bit)) {
    if (const uint64_t found = (value ? bits[bit / 64] : ~bits[bit / 64]) & MaskOf(bit, within.end); found != 0) {
      return (bit / 64 * 64) + std::countr_zero(found);
    }
  }
  return within.end;
}

CodeRange Overlap(CodeRange left, CodeRange right) {
  return {std::max(left.first, right.first), std::min(left.end, right.end)};
}

}  // namespace

void SetBits(std::span<uint64_t> bits, uint64_t first, uint64_t end) {
  for (; first < end; first = NextWord(first)) {
    bits[first / 64] |= MaskOf(first, end);
  }
}

CodeSummary CodeSummary::Of(std::span<const uint32_t> codes, uint32_t cardinality) {
  CodeSummary summary{.min = codes.front(), .max = codes.front()};
  for (const uint32_t code : codes) {
    summary.min = std::min(summary.min, code);
    summary.max = std::max(summary.max, code);
  }
  const int shift = BucketShift(cardinality);
  std::array<bool, 256> seen{};
  for (const uint32_t code : summary.min == summary.max ? codes.first(1) : codes) {
    seen[code >> shift] = true;
  }
  for (uint64_t bucket = 0; bucket < seen.size(); ++bucket) {
    SetBits(summary.buckets, bucket, bucket + (seen[bucket] ? 1 : 0));
  }
  return summary;
}

CodeSet::CodeSet(std::vector<CodeRange> ranges, uint32_t cardinality) : cardinality_(cardinality) {
  std::erase_if(ranges, [](CodeRange range) { return range.empty(); });
  if (!std::ranges::is_sorted(ranges, {}, &CodeRange::first)) {
    std::ranges::sort(ranges, {}, &CodeRange::first);
  }
  for (const CodeRange range : ranges) {
    if (!ranges_.empty() && range.first <= ranges_.back().end) {
      ranges_.back().end = std::max(ranges_.back().end, range.end);
    } else {
      ranges_.push_back(range);
    }
  }
  if (ranges_.size() > kMostRanges) {
    bits_ = std::make_shared<std::vector<uint64_t>>(ToBits());
    ranges_ = std::vector<CodeRange>();
  }
  Summarize();
}

CodeSet CodeSet::FromBits(std::vector<uint64_t> bits, uint32_t cardinality) {
  CodeSet set({}, cardinality);
  set.bits_ = std::make_shared<std::vector<uint64_t>>(std::move(bits));
  std::vector<CodeRange> ranges;
  for (CodeRange next = set.FirstIn({0, cardinality}); !next.empty(); next = set.FirstIn({next.end, cardinality})) {
    if (ranges.size() == kMostRanges) {
      set.Summarize();
      return set;
    }
    ranges.push_back(next);
  }
  return {std::move(ranges), cardinality};
}

std::vector<uint64_t> CodeSet::ToBits() const {
  std::vector<uint64_t> bits = bits_ ? *bits_ : std::vector<uint64_t>((size_t{cardinality_} + 63) / 64);
  std::ranges::for_each(ranges_, [&bits](CodeRange range) { SetBits(bits, range.first, range.end); });
  return bits;
}

void CodeSet::Summarize() {
  const int shift = BucketShift(cardinality_);
  const auto rounded_up = [shift](uint64_t code) { return (code + (uint64_t{1} << shift) - 1) >> shift; };
  for (const auto [first, end] : ranges_) {
    size_ += end - first;
    SetBits(touched_buckets_, first >> shift, rounded_up(end));
    SetBits(full_buckets_, rounded_up(first), end == cardinality_ ? rounded_up(end) : end >> shift);
  }
  for (uint64_t bucket = 0; bits_ && bucket < rounded_up(cardinality_); ++bucket) {
    const CodeRange codes(bucket << shift, std::min<uint64_t>((bucket + 1) << shift, cardinality_));
    const uint32_t count = CountIn(codes);
    size_ += count;
    SetBits(touched_buckets_, bucket, bucket + (count != 0 ? 1 : 0));
    SetBits(full_buckets_, bucket, bucket + (count == codes.end - codes.first ? 1 : 0));
  }
}

bool CodeSet::Contains(uint32_t code) const {
  return !FirstIn({code, code + 1}).empty();
}

uint32_t CodeSet::CountIn(CodeRange within) const {
  within = Overlap(within, {0, cardinality_});
  if (size_ != 0 && within == CodeRange{0, cardinality_}) {
    return size_;
  }
  uint32_t count = 0;
  for (const CodeRange range : ranges_) {
    const CodeRange common = Overlap(range, within);
    count += common.empty() ? 0 : common.end - common.first;
  }
  for (uint64_t bit = within.first; bits_ && bit < within.end; bit = NextWord(bit)) {
    count += std::popcount((*bits_)[bit / 64] & MaskOf(bit, within.end));
  }
  return count;
}

CodeRange CodeSet::FirstIn(CodeRange within) const {
  within = Overlap(within, {0, cardinality_});
  if (bits_) {
    const uint32_t first = FindBit(bits(), within, true);
    return {first, FindBit(bits(), {first, within.end}, false)};
  }
  const auto range = std::ranges::upper_bound(ranges_, within.first, {}, &CodeRange::end);
  return range != ranges_.end() ? Overlap(*range, within) : CodeRange();
}

std::vector<uint32_t> CodeSet::Codes() const {
  std::vector<uint32_t> codes;
  for (CodeRange next = FirstIn({0, cardinality_}); !next.empty(); next = FirstIn({next.end, cardinality_})) {
    std::ranges::copy(std::views::iota(next.first, next.end), std::back_inserter(codes));
  }
  return codes;
}

CodeSet CodeSet::Complement() const {
  if (bits_) {
    std::vector<uint64_t> others = CodeSet({{0, cardinality_}}, cardinality_).ToBits();
    std::ranges::transform(others, *bits_, others.begin(), std::bit_xor());
    return FromBits(std::move(others), cardinality_);
  }
  std::vector<CodeRange> gaps;
  gaps.reserve(ranges_.size() + 1);
  uint32_t next = 0;
  for (const CodeRange range : ranges_) {
    gaps.push_back({std::exchange(next, range.end), range.first});
  }
  gaps.push_back({next, cardinality_});
  return {std::move(gaps), cardinality_};
}

CodeSet CodeSet::Union(const CodeSet& other) const {
  if (bits_ || other.bits_) {
    std::vector<uint64_t> either = ToBits();
    std::ranges::transform(either, other.ToBits(), either.begin(), std::bit_or());
    return FromBits(std::move(either), cardinality_);
  }
  std::vector<CodeRange> either = ranges_;
  either.insert(either.end(), other.ranges_.begin(), other.ranges_.end());
  return {std::move(either), cardinality_};
}

CodeSet CodeSet::Intersection(const CodeSet& other) const {
  if (bits_ || other.bits_) {
    std::vector<uint64_t> both = ToBits();
    std::ranges::transform(both, other.ToBits(), both.begin(), std::bit_and());
    return FromBits(std::move(both), cardinality_);
  }
  std::vector<CodeRange> both;
  for (const CodeRange theirs : other.ranges_) {
    std::ranges::transform(ranges_, std::back_inserter(both), std::bind_front(Overlap, theirs));
  }
  return {std::move(both), cardinality_};
}

bool CodeSet::MayMatch(const CodeSummary& block) const {
  const auto disjoint = [](uint64_t held, uint64_t wanted) { return (held & wanted) == 0; };
  return !std::ranges::equal(block.buckets, touched_buckets_, disjoint) && !FirstIn({block.min, block.max + 1}).empty();
}

bool CodeSet::MatchesAll(const CodeSummary& block) const {
  const auto within = [](uint64_t held, uint64_t wanted) { return (held & ~wanted) == 0; };
  const CodeRange held{block.min, block.max + 1};
  return std::ranges::equal(block.buckets, full_buckets_, within) || FirstIn(held) == held;
}

}  // namespace kyanite::cube
