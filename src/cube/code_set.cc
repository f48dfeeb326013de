#include "cube/code_set.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace kyanite::cube {
namespace {

using Buckets = std::array<uint64_t, 4>;

int BucketShift(uint32_t cardinality) {
  return std::max(std::bit_width(std::max(cardinality, 1U) - 1) - 8, 0);
}

void Mark(Buckets& buckets, uint64_t first, uint64_t end) {
  for (uint64_t bucket = first; bucket < end; ++bucket) {
    buckets[bucket / 64] |= uint64_t{1} << (bucket % 64);
  }
}

}  // namespace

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
    Mark(summary.buckets, bucket, bucket + (seen[bucket] ? 1 : 0));
  }
  return summary;
}

CodeSet::CodeSet(std::vector<CodeRange> ranges, uint32_t cardinality) : cardinality_(cardinality) {
  std::erase_if(ranges, [](CodeRange range) { return range.first >= range.end; });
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
  const int shift = BucketShift(cardinality);
  const auto rounded_up = [shift](uint64_t code) { return (code + (uint64_t{1} << shift) - 1) >> shift; };
  for (const auto [first, end] : ranges_) {
    Mark(touched_buckets_, first >> shift, rounded_up(end));
    Mark(full_buckets_, rounded_up(first), end == cardinality ? rounded_up(end) : end >> shift);
  }
}

uint32_t CodeSet::size() const {
  uint32_t codes = 0;
  for (const auto [first, end] : ranges_) {
    codes += end - first;
  }
  return codes;
}

bool CodeSet::Contains(uint32_t code) const {
  const auto range = RangeFrom(code);
  return range != ranges_.end() && range->first <= code;
}

CodeSet CodeSet::Complement() const {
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
  std::vector<CodeRange> both = ranges_;
  both.insert(both.end(), other.ranges_.begin(), other.ranges_.end());
  return {std::move(both), cardinality_};
}

CodeSet CodeSet::Intersection(const CodeSet& other) const {
  std::vector<CodeRange> common;
  for (const auto [first, end] : other.ranges_) {
    for (auto range = RangeFrom(first); range != ranges_.end() && range->first < end; ++range) {
      common.push_back({std::max(first, range->first), std::min(end, range->end)});
    }
  }
  return {std::move(common), cardinality_};
}

std::vector<CodeRange>::const_iterator CodeSet::RangeFrom(uint32_t code) const {
  return std::ranges::upper_bound(ranges_, code, {}, &CodeRange::end);
}

bool CodeSet::MayMatch(const CodeSummary& block) const {
  const auto disjoint = [](uint64_t held, uint64_t wanted) { return (held & wanted) == 0; };
  if (std::ranges::equal(block.buckets, touched_buckets_, disjoint)) {
    return false;
  }
  const auto range = RangeFrom(block.min);
  return range != ranges_.end() && range->first <= block.max;
}

bool CodeSet::MatchesAll(const CodeSummary& block) const {
  const auto within = [](uint64_t held, uint64_t wanted) { return (held & ~wanted) == 0; };
  const auto range = RangeFrom(block.min);
  return std::ranges::equal(block.buckets, full_buckets_, within) ||
         (range != ranges_.end() && range->first <= block.min && block.max < range->end);
}

}  // namespace kyanite::cube
