#include "cubing/packing.h"

#include <algorithm>

namespace kyanite::cubing {

PackLimits::PackLimits(const model::Model& model) {
  constexpr uint64_t kMostCells = 2'000'000;
  constexpr uint64_t kMostCellsOfAll = 64'000'000;  // A pack's indexes are all held until it is written.
  constexpr uint64_t kLeastParts = 8;
  if (model.settings.min_shards > 1) {
    return;
  }
  pack = std::min(kMostCells, kMostCellsOfAll / std::max<uint64_t>(model.indexes.size(), 1));
  for (const model::Index& index : model.indexes) {
    const uint64_t of_file = model::ShardRows(model.schema, index, model.settings);
    // A cell of sketches may have any size.
    const bool has_sketch =
        std::ranges::any_of(index.shape.states, [&](StateId id) { return model.schema[id].kind->is_sketch(); });
    pack = std::min(pack, has_sketch ? of_file / kLeastParts : of_file);
  }
  part = pack / kLeastParts;
}

std::vector<std::vector<size_t>> DivideAmongPacks(std::span<const PackItem> items, PackLimits limits) {
  std::vector<std::vector<size_t>> packs;
  std::optional<model::DayRange> open_year;  // Of the last pack, if it may take more.
  uint64_t cells = 0;
  for (size_t number = 0; number < items.size(); ++number) {
    const PackItem& item = items[number];
    const std::optional<model::DayRange> year = item.cells < limits.part ? YearOf(item.range) : std::nullopt;
    if (!year || year != open_year || cells + item.cells > limits.pack) {
      packs.emplace_back();
      cells = 0;
    }
    packs.back().push_back(number);
    cells += item.cells;
    open_year = year;
  }
  return packs;
}

std::optional<model::DayRange> YearOf(model::DayRange range) {
  const model::DayRange year = model::PeriodOf(range.first, model::CalendarUnit::kYear);
  return range.is_dated() && year.Holds(range) ? std::optional(year) : std::nullopt;
}

}  // namespace kyanite::cubing
