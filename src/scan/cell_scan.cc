#include "scan/cell_scan.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace kyanite::scan {

double MostCellsPerGroup(const ScanPlan& plan) {
  double most = 0;
  for (const ScanGroup& group : plan.groups) {
    for (const ScanPart& part : group.parts) {
      double cells = 1;
      for (const DimensionId id : part.index->shape.dimensions) {
        const route::DimensionFilter* filter = route::FindFilter(group.filters, id);
        cells *= std::ranges::count(plan.dimensions, id) != 0 ? 1
                 : filter != nullptr ? filter->codes.set().size()
                                     : part.reader->segment().manifest().dictionaries[Position(id)].size;
      }
      most = std::max(most, cells);
    }
  }
  return most;
}

void CellScan::Read(const CandidateBlock& block, const GroupChooser& choose) {
  const cube::StateList states = cube::ListStates(plan_.schema(), plan_.states);
  scan_.Scan(block, [&](cube::FieldCodes codes, std::span<const Column* const> stored, size_t count) {
    std::vector<uint32_t> rows(count);
    std::iota(rows.begin(), rows.end(), 0U);
    // With a cell for each row, it gives the states the form that groups have.
    cube::Aggregator cells({static_cast<uint32_t>(count)}, states, {.expected_rows = count});
    cells.Merge(std::array<const uint32_t*, 1>{rows.data()}, stored, count);
    GroupBatch batch{.states = cells.States(rows)};
    if (choose) {
      rows = choose(batch.states);
      if (rows.empty()) {
        return;
      }
      batch.states = cells.States(rows);
    }
    batch.dimensions = plan_.Decode(*block.group, [&](size_t field) {
      std::vector<uint32_t> own(rows.size());
      std::ranges::transform(rows, own.begin(), [all = codes[field]](uint32_t row) { return all[row]; });
      return own;
    });
    read_.push_back(std::move(batch));
  });
}

std::optional<GroupBatch> CellScan::Next(const GroupChooser& choose) {
  for (; read_.empty() && !blocks_.empty(); blocks_ = blocks_.subspan(1)) {
    Read(blocks_.front(), choose);
  }
  if (read_.empty()) {
    return std::nullopt;
  }
  GroupBatch batch = std::move(read_.front());
  read_.pop_front();
  return batch;
}

}  // namespace kyanite::scan
