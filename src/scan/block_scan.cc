#include "scan/block_scan.h"

#include <algorithm>
#include <numeric>

namespace kyanite::scan {
namespace {

size_t ColumnOf(const catalog::StoredCopy& copy, DimensionId dimension) {
  return std::ranges::find(copy.order, dimension) - copy.order.begin();
}

/// Each range of codes takes a binary search, which for many is slower than a look at every row.
bool IsWorthSearching(const cube::CodeSet& set, const cube::CodeSummary& block) {
  constexpr ptrdiff_t kMostRanges = 256;
  return set.RangeFrom(block.max) - set.RangeFrom(block.min) <= kMostRanges;
}

/// Gives a block, which starts at row `start` of its file, the rows of these parts.
void FindRows(const catalog::StoredFile& file, std::span<const uint32_t> parts, uint64_t start, CandidateBlock& block) {
  const uint64_t stop = start + block.file.rows(block.row_group);
  auto part = std::ranges::partition_point(parts, [&](uint32_t one) { return file.RowsOf(one).second <= start; });
  for (; part != parts.end() && file.RowsOf(*part).first < stop; ++part) {
    const auto [first, end] = file.RowsOf(*part);
    const cube::RowRange own{static_cast<uint32_t>(std::max(first, start) - start),
                             static_cast<uint32_t>(std::min(end, stop) - start)};
    block.is_sorted = block.ranges.empty();
    if (!block.ranges.empty() && block.ranges.back().end == own.first) {
      block.ranges.back().end = own.end;
    } else {
      block.ranges.push_back(own);
    }
  }
}

}  // namespace

std::vector<CandidateBlock> FindCandidates(const ScanGroup& group, std::optional<uint32_t> shard) {
  std::vector<CandidateBlock> candidates;
  std::vector<size_t> columns(group.filters.size());
  for (const auto& [reader, index, segments, rows, choice] : group.parts) {
    std::ranges::transform(group.filters, columns.begin(),
                           [&](const auto& filter) { return ColumnOf(*choice.copy, filter.dimension); });
    for (const catalog::StoredFile* stored : choice.files) {
      if (shard.value_or(stored->shard) != stored->shard) {
        continue;
      }
      const storage::IndexFile file = reader->Open(*index, *choice.copy, *stored);
      for (uint64_t row_group = 0, start = 0; row_group < file.row_groups(); start += file.rows(row_group++)) {
        const auto may_match = [summaries = file.summaries(row_group)](const route::DimensionFilter& filter,
                                                                       size_t column) {
          return filter.codes.set().MayMatch(summaries[column]);
        };
        if (std::ranges::equal(group.filters, columns, may_match)) {
          FindRows(*stored, segments, start, candidates.emplace_back(&group, choice.copy, file, row_group));
          if (candidates.back().ranges.empty()) {
            candidates.pop_back();
          }
        }
      }
    }
  }
  return candidates;
}

BlockScan::BlockScan(const ScanPlan& plan, const ScanContext& context)
    : plan_(plan), context_(context), columns_(plan.dimensions.size()), states_(plan.states.size()) {}

void BlockScan::Enter(const CandidateBlock& block) {
  group_ = block.group;
  copy_ = block.copy;
  filters_.assign(copy_->order.size(), nullptr);
  for (const route::DimensionFilter& filter : block.group->filters) {
    filters_[ColumnOf(*copy_, filter.dimension)] = &filter.codes;
  }
  std::ranges::transform(plan_.dimensions, columns_.begin(),
                         [this](DimensionId id) { return ColumnOf(*copy_, plan_.HostOf(id)); });
}

std::shared_ptr<const cube::CodeBlock> BlockScan::Codes(const CandidateBlock& block, size_t column) {
  auto codes = block.file.Codes(block.row_group, column);
  block_bytes_ += codes->bytes();
  return codes;
}

uint64_t BlockScan::Select(const CandidateBlock& block) {
  const std::span<const cube::CodeSummary> summaries = block.file.summaries(block.row_group);
  std::vector<cube::RowRange> ranges = block.ranges;
  std::vector<std::pair<std::shared_ptr<const cube::CodeBlock>, const cube::CodeFilter*>> row_by_row;
  bool sorted = block.is_sorted;  // Within each range, since all the columns so far are constant there.
  for (size_t column = 0; column < filters_.size() && !ranges.empty(); ++column) {
    const cube::CodeFilter* filter = filters_[column];
    if (filter == nullptr || filter->set().MatchesAll(summaries[column])) {
      sorted = sorted && summaries[column].min == summaries[column].max;
    } else if (auto codes = Codes(block, column);
               codes->has_runs() || (sorted && IsWorthSearching(filter->set(), summaries[column]))) {
      ranges = codes->Search(filter->set(), ranges);
      sorted = sorted && filter->set().ranges().size() == 1 && filter->set().size() == 1;
    } else {
      row_by_row.emplace_back(std::move(codes), filter);
      sorted = false;
    }
  }
  rows_.clear();
  uint64_t looked_at = 0;
  for (const cube::RowRange range : ranges) {
    const uint32_t count = range.end - range.first;
    looked_at += count;
    if (row_by_row.empty()) {
      rows_.resize(rows_.size() + count);
      std::iota(rows_.end() - count, rows_.end(), range.first);
      continue;
    }
    selected_.assign((count + 63) / 64, ~uint64_t{0});
    selected_.back() >>= (selected_.size() * 64) - count;
    for (const auto& [codes, filter] : row_by_row) {
      codes->Filter(*filter, range, selected_);
    }
    cube::AppendSelectedRows(selected_, range.first, rows_);
  }
  return looked_at;
}

void BlockScan::Scan(const CandidateBlock& block, const Consumer& consume) {
  constexpr size_t kBatch = 2048;
  if (context_.interrupted) {
    throw UserError(ErrorCode::kStopped, "Interrupted.");
  }
  if (block.copy != copy_ || block.group != group_) {
    Enter(block);
  }
  block_bytes_ = 0;
  const uint64_t looked_at = Select(block);
  std::vector<std::shared_ptr<const cube::CodeBlock>> code_blocks(columns_.size());
  std::vector<std::shared_ptr<const cube::StateBlock>> state_blocks(states_.size());
  if (!rows_.empty()) {
    std::ranges::transform(columns_, code_blocks.begin(), [&](size_t column) { return Codes(block, column); });
    for (size_t state = plan_.counts_rows ? 0 : 1; state < states_.size(); ++state) {
      state_blocks[state] = block.file.States(block.row_group, plan_.states[state]);
      block_bytes_ += state_blocks[state] ? state_blocks[state]->bytes() : 0;
    }
  }
  context_.counters.rows += looked_at;
  context_.counters.bytes += block_bytes_ * looked_at / block.file.rows(block.row_group);

  std::vector<const uint32_t*> codes(columns_.size());
  for (size_t first = 0; first < rows_.size(); first += kBatch) {
    const auto rows = std::span(rows_).subspan(first, std::min(kBatch, rows_.size() - first));
    codes_.resize(columns_.size() * rows.size());
    for (size_t field = 0; field < columns_.size(); ++field) {
      const std::span<uint32_t> own = std::span(codes_).subspan(field * rows.size(), rows.size());
      codes[field] = own.data();
      const DerivedDimension* derived = group_->FindDerived(plan_.dimensions[field]);
      if (derived != nullptr && plan_.HostField(field)) {
        std::ranges::fill(own, 0);
        continue;
      }
      code_blocks[field]->Gather(rows, own.data());
      if (derived != nullptr) {
        std::ranges::for_each(own, [map = derived->code_of_host->data()](uint32_t& code) { code = map[code]; });
      }
    }
    if (!plan_.counts_rows) {
      states_[0].values<int64_t>().resize(rows.size(), 1);
    }
    for (size_t state = 0; state < states_.size(); ++state) {
      if (state_blocks[state]) {
        state_blocks[state]->Gather(rows, states_[state]);
      } else if (state != 0) {
        states_[state] = Column();  // Another segment may have stored it.
      }
    }
    try {
      consume(codes, AddressesOf(states_), rows.size());
    } catch (const measure::DamagedState& error) {
      throw block.file.Damaged(error.what());
    }
  }
}

}  // namespace kyanite::scan
