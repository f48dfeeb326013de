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
        const route::DimensionFilter* filter = route::FindFilter(group.condition.filters, id);
        cells *= std::ranges::count(plan.dimensions, id) != 0 ? 1
                 : filter != nullptr ? filter->codes.size()
                                     : part.reader->segment().manifest().dictionaries[Position(id)].size;
      }
      most = std::max(most, cells);
    }
  }
  return most;
}

void CellScan::Read(const CandidateBlock& block, const GroupChooser& choose) {
  const cube::StateList states = plan_.ListStates();
  scan_.Scan(block, [&](cube::FieldCodes codes, std::span<const Column* const> stored, size_t count) {
    std::vector<uint32_t> rows(count);
    std::iota(rows.begin(), rows.end(), 0U);
    std::optional<cube::CellTable> cells;  // With a cell for each row, it gives the states the form that groups have.
    if (states.size() > 1) {
      cells.emplace(states).Reserve(count);
      cells->Merge(stored, 0, rows);
    }
    const auto states_of_rows = [&] {
      std::vector<Column> own = cells ? cells->Encode(rows) : std::vector<Column>();
      if (!cells) {
        own.push_back(stored.front()->Take(rows));
      }
      return own;
    };
    GroupBatch batch{.states = states_of_rows()};
    if (choose) {
      rows = choose(batch.states);
      if (rows.empty()) {
        return;
      }
      batch.states = states_of_rows();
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
