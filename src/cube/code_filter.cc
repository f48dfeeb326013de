#include "cube/code_filter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

// Highway includes this file again for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cube/code_filter.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace kyanite::cube::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Filters 64 codes for each word of `selected`.
template <typename T>
void KeepInRanges(const T* codes, std::span<const CodeRange> ranges, std::span<uint64_t> selected) {
  const hn::CappedTag<T, 64> tag;
  const size_t lanes = hn::Lanes(tag);
  for (uint64_t& word : selected) {
    uint64_t kept = 0;
    for (size_t lane = 0; word != 0 && lane < 64; lane += lanes) {
      const auto loaded = hn::LoadU(tag, codes + lane);
      auto inside = hn::MaskFalse(tag);
      for (const auto [first, end] : ranges) {
        // Codes below `first` wrap around to large ones, so one comparison tests both ends.
        const auto offset = hn::Sub(loaded, hn::Set(tag, static_cast<T>(first)));
        inside = hn::Or(inside, hn::Le(offset, hn::Set(tag, static_cast<T>(end - first - 1))));
      }
      std::array<uint8_t, 8> bits{};
      hn::StoreMaskBits(tag, inside, bits.data());
      kept |= std::bit_cast<uint64_t>(bits) << lane;
    }
    word &= kept;
    codes += 64;
  }
}

/// The same for a set that has a bit for each code.
template <typename T>
void KeepMembers(const T* codes, const uint64_t* members, std::span<uint64_t> selected) {
  constexpr int kFewRows = 16;
  const hn::CappedTag<uint32_t, 64> tag;
  const hn::Rebind<T, decltype(tag)> code_tag;
  const size_t lanes = hn::Lanes(tag);
  for (uint64_t& word : selected) {
    uint64_t kept = 0;
    if (hwy::PopCount(word) <= kFewRows) {
      for (uint64_t left = word; left != 0; left &= left - 1) {
        const T code = codes[std::countr_zero(left)];
        kept |= ((members[code / 64] >> (code % 64)) & 1) << std::countr_zero(left);
      }
    }
    for (size_t lane = 0; hwy::PopCount(word) > kFewRows && lane < 64; lane += lanes) {
      hn::Vec<decltype(tag)> wide;
      if constexpr (sizeof(T) == sizeof(uint32_t)) {
        wide = hn::LoadU(tag, codes + lane);
      } else {
        wide = hn::PromoteTo(tag, hn::LoadU(code_tag, codes + lane));
      }
      const auto places = hn::BitCast(hn::RebindToSigned<decltype(tag)>(), hn::ShiftRight<5>(wide));
      const auto halves = hn::GatherIndex(tag, reinterpret_cast<const uint32_t*>(members), places);
      std::array<uint8_t, 8> bits{};
      hn::StoreMaskBits(tag, hn::TestBit(hn::Shr(halves, hn::And(wide, hn::Set(tag, 31))), hn::Set(tag, 1)),
                        bits.data());
      kept |= std::bit_cast<uint64_t>(bits) << lane;
    }
    word &= kept;
    codes += 64;
  }
}

void KeepWholeWords(const CodeVector& codes, size_t first, const CodeSet& set, std::span<uint64_t> selected) {
  codes.Visit([&](const auto& held) {
    set.bits() != nullptr ? KeepMembers(held.data() + first, set.bits(), selected)
                          : KeepInRanges(held.data() + first, set.few_ranges(), selected);
  });
}

}  // namespace
}  // namespace kyanite::cube::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kyanite::cube {
namespace {

HWY_EXPORT(KeepWholeWords);

}  // namespace

void FilterCodes(const CodeSet& set, const CodeVector& codes, size_t first, size_t rows, std::span<uint64_t> selected) {
  const size_t whole_words = rows / 64;
  HWY_DYNAMIC_DISPATCH(KeepWholeWords)(codes, first, set, selected.first(whole_words));
  FilterCodesPlainly(set, codes, first + (whole_words * 64), rows % 64, selected.subspan(whole_words));
}

void FilterCodesPlainly(const CodeSet& set, const CodeVector& codes, size_t first, size_t rows,
                        std::span<uint64_t> selected) {
  for (size_t row = 0; row < rows; ++row) {
    if (!set.Contains(codes[first + row])) {
      selected[row / 64] &= ~(uint64_t{1} << (row % 64));
    }
  }
}

void AppendSelectedRows(std::span<const uint64_t> selected, uint32_t first, std::vector<uint32_t>& rows) {
  for (uint64_t word : selected) {
    for (; word != 0; word &= word - 1) {
      rows.push_back(first + std::countr_zero(word));
    }
    first += 64;
  }
}

}  // namespace kyanite::cube
#endif
