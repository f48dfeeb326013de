#include "cube/dictionary.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/error.h"
#include "cube/key_layout.h"

namespace kyanite::cube {
namespace {

/// The first of a page's `count` leading values that is not below the row of `wanted`, and whether it is equal.
std::pair<uint32_t, bool> Search(const Column& page, size_t count, const Column& wanted, size_t row) {
  return page.Visit([&](const auto& values) {
    const auto& value = wanted.values<ElementOf<decltype(values)>>()[row];
    const size_t position =
        std::lower_bound(values.begin(), values.begin() + count, value, HeldLess()) - values.begin();
    return std::pair<uint32_t, bool>(position, position < count && !HeldLess()(value, values[position]));
  });
}

}  // namespace

Dictionary::Dictionary(Column sorted)
    : shape_{.storage = sorted.storage(),
             .size = static_cast<uint32_t>(sorted.size()),
             .has_null = !sorted.empty() && sorted.IsNull(sorted.size() - 1)},
      page_size_(std::max(shape_.size, 1U)),
      fetch_([only = Page(std::make_shared<Column>(std::move(sorted)))](size_t) { return only; }) {}

Dictionary::Dictionary(Shape shape, uint32_t page_size, std::function<Page(size_t)> fetch)
    : shape_(shape), page_size_(page_size), fetch_(std::move(fetch)) {
  KYANITE_CHECK(!is_small() || page_count() <= 1);
}

Dictionary::Sorting Dictionary::Sort(const Column& distinct) {
  std::vector<uint32_t> order(distinct.size());
  std::iota(order.begin(), order.end(), 0U);
  const auto nulls = std::ranges::stable_partition(order, [&](uint32_t row) { return !distinct.IsNull(row); });
  distinct.Visit([&](const auto& values) {
    std::ranges::sort(order.begin(), nulls.begin(), HeldLess(), [&values](uint32_t row) { return values[row]; });
  });
  std::vector<uint32_t> codes(order.size());
  for (uint32_t code = 0; code < order.size(); ++code) {
    codes[order[code]] = code;
  }
  return {std::move(order), std::move(codes)};
}

Column Dictionary::Decode(std::span<const uint32_t> codes) const {
  constexpr size_t kMostLentBytes = 1 << 20;
  constexpr size_t kMostHeldBytes = 8 << 20;
  Column decoded(shape_.storage);
  if (page_count() == 1) {
    Page only = page(0);
    if (shape_.storage != Storage::kText || only->bytes() > kMostLentBytes) {
      return only->Take(codes);
    }
    decoded.Gather(*only, codes);
    decoded.Hold(std::move(only));
    return decoded;
  }
  std::vector<Page> pages(page_count());
  size_t held_bytes = 0;
  const bool is_whole = decoded.Visit([&, size = page_size_](auto& values) {
    using Value = ElementOf<decltype(values)>;
    values.resize(codes.size());
    for (size_t row = 0; row < codes.size() && held_bytes <= kMostHeldBytes; ++row) {
      Page& own = pages[codes[row] / size];
      if (!own) {
        own = page(codes[row] / size);
        held_bytes += own->bytes();
      }
      values[row] = own->values<Value>()[codes[row] % size];
      if (own->IsNull(codes[row] % size)) {
        decoded.SetNull(row);
      }
    }
    return held_bytes <= kMostHeldBytes;
  });
  pages.resize(is_whole ? pages.size() : 0);
  return !is_whole ? DecodePageByPage(codes) : shape_.storage == Storage::kText ? decoded.Copy() : std::move(decoded);
}

Column Dictionary::DecodePageByPage(std::span<const uint32_t> codes) const {
  std::vector<uint64_t> sorted(codes.begin(), codes.end());
  const std::vector<uint32_t> positions = SortKeys(sorted, 1);
  Column by_code(shape_.storage);
  std::vector<uint32_t> places(codes.size());
  std::vector<uint32_t> offsets;
  for (size_t row = 0; row < sorted.size();) {
    const size_t number = sorted[row] / page_size_;
    const size_t first = number * page_size_;
    for (offsets.clear(); row < sorted.size() && sorted[row] - first < page_size_; ++row) {
      offsets.push_back(sorted[row] - first);
      places[positions[row]] = row;
    }
    const Page held = page(number);
    Column part;
    part.Gather(*held, offsets);
    by_code.Append(part, 0, part.size());
  }
  return std::ranges::is_sorted(positions) ? std::move(by_code) : by_code.Take(places);
}

CodeRange Dictionary::EqualRange(const Column& value) const {
  if (value_count() == 0) {
    return {};
  }
  const auto search = [&](uint32_t number) {
    return Search(*page(number), std::min(page_size_, value_count() - (number * page_size_)), value, 0);
  };
  const uint32_t last_page = (value_count() - 1) / page_size_;
  const auto earlier = std::views::iota(0U, last_page);
  const uint32_t number =
      std::ranges::partition_point(earlier, [&](uint32_t page) { return search(page).first == page_size_; }) -
      earlier.begin();
  const auto [position, found] = search(number);
  const uint32_t code = (number * page_size_) + position;
  return {code, code + (found ? 1 : 0)};
}

bool Dictionary::Encode(const Column& rows, std::span<uint32_t> codes) const {
  KYANITE_CHECK(page_count() == 1);
  const Page values = page(0);
  for (size_t row = 0; row < codes.size(); ++row) {
    const auto [code, found] =
        rows.IsNull(row) ? std::pair(value_count(), shape_.has_null) : Search(*values, value_count(), rows, row);
    if (!found) {
      return false;
    }
    codes[row] = code;
  }
  return true;
}

}  // namespace kyanite::cube
