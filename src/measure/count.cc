#include <algorithm>
#include <array>
#include <vector>

#include "measure/accumulator.h"

namespace kyanite::measure {
namespace {

class RowCount final : public Accumulator {
 public:
  [[nodiscard]] size_t words() const override { return 1; }
  [[nodiscard]] bool adds_integers() const override { return true; }

  void Merge(const Column& states, size_t first, Slots slots, CellWords cells) override {
    const int64_t* counts = states.values<int64_t>().data() + first;
    for (size_t row = 0; row < slots.size(); ++row) {
      cells[slots[row]] += counts[row];
    }
  }

  [[nodiscard]] Column Encode(Slots slots, CellWords cells) const override {
    Column counts;
    counts.values<int64_t>().resize(slots.size());
    std::ranges::transform(slots, counts.values<int64_t>().begin(), [cells](uint32_t slot) { return cells[slot]; });
    return counts;
  }
};

/// Costs nothing until it meets a NULL.
class NullCount final : public Accumulator {
 public:
  [[nodiscard]] size_t words() const override { return 0; }
  [[nodiscard]] size_t side_bytes() const override { return counts_.capacity() * sizeof(int64_t); }

  void Add(Arguments arguments, Slots slots, CellWords cells) override {
    if (const std::vector<uint8_t>& nulls = arguments.front()->nulls(); !nulls.empty()) {
      Count(nulls.data(), slots, cells);
    }
  }

  void Merge(const Column& states, size_t first, Slots slots, CellWords cells) override {
    Count(states.values<int64_t>().data() + first, slots, cells);
  }

  [[nodiscard]] Column Encode(Slots slots, CellWords /*cells*/) const override {
    Column counts;
    if (!counts_.empty()) {
      counts.values<int64_t>().resize(slots.size());
      std::ranges::transform(slots, counts.values<int64_t>().begin(),
                             [this](uint32_t slot) { return slot < counts_.size() ? counts_[slot] : 0; });
    }
    return counts;
  }

 private:
  template <typename T>
  void Count(const T* nulls, Slots slots, CellWords cells) {
    if (std::all_of(nulls, nulls + slots.size(), [](T count) { return count == 0; })) {
      return;
    }
    counts_.resize(cells.cells);
    for (size_t row = 0; row < slots.size(); ++row) {
      if (nulls[row] != 0) {
        counts_[slots[row]] += nulls[row];
      }
    }
  }

  std::vector<int64_t> counts_;
};

ValueType CountType(const State& /*state*/, bool /*wide*/) {
  return ValueType::Named("BIGINT");
}

constexpr std::array kFunctions{&kCountFunction};

}  // namespace

constexpr MeasureFunction kCountFunction{.names = {"count", "count_star"}, .kind = &kNullCountKind};

constexpr StateKind kRowCountKind{
    .name = "rows",
    .tag = "0",
    .widening = Widening::kAlways,
    .estimate_bytes = [](const State& /*state*/, double /*rows*/) { return 0.5; },
    .make_accumulator = [](const State& /*state*/) -> std::unique_ptr<Accumulator> {
      return std::make_unique<RowCount>();
    },
    .stored_type = CountType,
};

constexpr StateKind kNullCountKind{
    .name = "nulls",
    .tag = "1",
    .functions = kFunctions,
    .widening = Widening::kAlways,
    .estimate_bytes = [](const State& /*state*/, double /*rows*/) { return 0.0; },
    .make_accumulator = [](const State& /*state*/) -> std::unique_ptr<Accumulator> {
      return std::make_unique<NullCount>();
    },
    .stored_type = CountType,
};

}  // namespace kyanite::measure
