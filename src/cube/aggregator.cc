#include "cube/aggregator.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace kyanite::cube {
namespace {

constexpr uint64_t kMaxArraySize = uint64_t{1} << 31;
/// Clearing and searching an array must be small beside the work on its rows.
constexpr uint64_t kArrayCellsPerRow = 8;
/// An array may be this many times larger than its cells need, unless it is small anyway.
constexpr uint64_t kArrayCellsPerUsedCell = 32;
constexpr uint64_t kSmallArraySize = 1 << 16;

}  // namespace

Aggregator::Aggregator(std::vector<uint32_t> cardinalities, StateList states, AggregatorLimits limits)
    : radixes_(std::move(cardinalities)),
      states_(std::move(states)),
      limits_(limits),
      cells_(states_),
      layout_(radixes_),
      map_(layout_.words()),
      array_size_(ArraySizeFor(limits.expected_rows, limits.expected_rows)) {
  cells_.Reserve(array_size_);
}

/// Zero when a hash table is the better choice.
uint64_t Aggregator::ArraySizeFor(uint64_t rows, uint64_t cells) const {
  const uint64_t limit =
      std::min({kMaxArraySize, limits_.max_array_bytes / cells_.cell_bytes(), (rows + 32) * kArrayCellsPerRow,
                std::max(kSmallArraySize, cells * kArrayCellsPerUsedCell)});
  uint64_t size = 1;
  for (const uint32_t radix : radixes_) {
    size *= std::max(radix, 1U);
    if (size > limit) {
      return 0;
    }
  }
  return size <= limit ? size : 0;
}

void Aggregator::Rebuild(std::vector<uint32_t> radixes, uint64_t cells) {
  Aggregator rebuilt(std::move(radixes), states_, {.max_array_bytes = 0});
  rebuilt.limits_ = limits_;
  rebuilt.array_size_ = rebuilt.ArraySizeFor(rows_, cells);
  rebuilt.cells_.Reserve(rebuilt.array_size_);
  if (limits_.pool != nullptr) {
    rebuilt.cells_.words().TouchPages(*limits_.pool);
  }
  rebuilt.Absorb(*this);
  rebuilt.rows_ = rows_;
  *this = std::move(rebuilt);
}

void Aggregator::Admit(std::span<const uint32_t> cardinalities) {
  if (std::ranges::equal(cardinalities, radixes_, std::less_equal())) {
    return;
  }
  std::vector<uint32_t> radixes = radixes_;
  for (size_t field = 0; field < fields(); ++field) {
    if (cardinalities[field] > radixes[field]) {  // Doubling keeps rebuilds rare.
      radixes[field] = std::max(cardinalities[field], std::min(radixes[field], kAbsent / 2) * 2);
    }
  }
  Rebuild(std::move(radixes), UsedSlots().size());
}

measure::Slots Aggregator::Locate(FieldCodes codes, size_t rows) {
  if (!is_array() && ArraySizeFor(rows_, map_.size()) != 0) {
    Rebuild(radixes_, map_.size());
  }
  rows_ += rows;
  slots_.assign(rows, 0);
  if (is_array()) {
    uint32_t* slots = slots_.data();
    for (size_t field = 0; field < fields(); ++field) {
      const uint32_t radix = radixes_[field];
      const uint32_t* field_codes = codes[field];
      for (size_t row = 0; row < rows; ++row) {
        slots[row] = (slots[row] * radix) + field_codes[row];
      }
    }
  } else {
    keys_.assign(rows * layout_.words(), 0);
    for (size_t field = 0; field < fields(); ++field) {
      layout_.Pack(field, {codes[field], rows}, keys_.data());
    }
    map_.Insert(keys_.data(), slots_);
    cells_.Reserve(map_.size());
  }
  return slots_;
}

void Aggregator::Add(FieldCodes codes, std::span<const Column* const> arguments, size_t rows) {
  const measure::Slots slots = Locate(codes, rows);
  cells_.Add(arguments, slots);
}

void Aggregator::Merge(FieldCodes codes, std::span<const Column* const> states, size_t rows) {
  const measure::Slots slots = Locate(codes, rows);
  cells_.Merge(states, 0, slots);
}

void Aggregator::Absorb(const Aggregator& other) {
  constexpr size_t kBatch = 2048;
  const std::vector<uint32_t> used = other.UsedSlots();
  std::vector<uint32_t> buffer(fields() * kBatch);
  std::vector<const uint32_t*> codes(fields());
  for (size_t first = 0; first < used.size(); first += kBatch) {
    const measure::Slots slots = measure::Slots(used).subspan(first, std::min(kBatch, used.size() - first));
    for (size_t field = 0; field < fields(); ++field) {
      other.Codes(field, slots, {&buffer[field * kBatch], slots.size()});
      codes[field] = &buffer[field * kBatch];
    }
    Merge(codes, AddressesOf(other.States(slots)), slots.size());
  }
}

std::vector<uint32_t> Aggregator::UsedSlots() const {
  std::vector<uint32_t> used(is_array() ? std::min(array_size_, rows_) + 1 : map_.size());
  if (!is_array()) {
    std::iota(used.begin(), used.end(), 0U);
    return used;
  }
  size_t count = 0;
  for (uint32_t slot = 0; slot < array_size_; ++slot) {
    used[count] = slot;
    count += cells_.HasRows(slot) ? 1 : 0;
  }
  used.resize(count);
  return used;
}

void Aggregator::Codes(size_t field, measure::Slots slots, std::span<uint32_t> codes) const {
  if (is_array()) {
    const uint32_t divisor = std::reduce(radixes_.begin() + field + 1, radixes_.end(), 1U, std::multiplies());
    std::ranges::transform(slots, codes.begin(),
                           [divisor, radix = radixes_[field]](uint32_t slot) { return slot / divisor % radix; });
    return;
  }
  for (size_t row = 0, end = 0; row < slots.size(); row = end) {
    for (end = row + 1; end < slots.size() && slots[end] == slots[end - 1] + 1;) {
      ++end;
    }
    layout_.Unpack(field, &map_.keys()[slots[row] * layout_.words()], codes.subspan(row, end - row));
  }
}

}  // namespace kyanite::cube
