#include "cube/integer_codes.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace kyanite::cube {

IntegerCodes::IntegerCodes(const Dictionary& dictionary) : has_null_(dictionary.shape().has_null) {
  values_.reserve(dictionary.size());
  for (size_t number = 0; number < dictionary.page_count(); ++number) {
    const Dictionary::Page page = dictionary.page(number);
    values_.insert(values_.end(), page->values<int64_t>().begin(), page->values<int64_t>().end());
  }
  values_.resize(dictionary.value_count());
  if (values_.empty()) {
    return;
  }
  const uint64_t range = OffsetOf(values_.back());
  shift_ = std::max(0, std::bit_width(range) + 1 - std::bit_width(values_.size()));
  starts_.resize((range >> shift_) + 2);
  for (const int64_t value : values_) {
    ++starts_[(std::min(OffsetOf(value), range) >> shift_) + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

bool IntegerCodes::Encode(const Column& rows, std::span<uint32_t> codes) const {
  const std::vector<int64_t>& wanted = rows.values<int64_t>();
  for (size_t row = 0; row < codes.size(); ++row) {
    if (rows.IsNull(row) && has_null_) {
      codes[row] = values_.size();
      continue;
    }
    const int64_t value = wanted[row];
    if (rows.IsNull(row) || values_.empty() || value < values_.front() || value > values_.back()) {
      return false;
    }
    const uint64_t bucket = OffsetOf(value) >> shift_;
    const auto first = values_.begin() + starts_[bucket];
    const auto end = values_.begin() + starts_[bucket + 1];
    const auto found = shift_ == 0 ? first : std::lower_bound(first, end, value);
    if (found == end || (shift_ != 0 && *found != value)) {
      return false;
    }
    codes[row] = found - values_.begin();
  }
  return true;
}

}  // namespace kyanite::cube
