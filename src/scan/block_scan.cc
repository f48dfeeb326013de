#include "scan/block_scan.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace kyanite::scan {
namespace {

constexpr size_t kBatch = 2048;

size_t ColumnOf(const catalog::StoredCopy& copy, DimensionId dimension) {
  return std::ranges::find(copy.order, dimension) - copy.order.begin();
}

/// Each range of codes takes a binary search, which for many is slower than a look at every row.
bool IsWorthSearching(const cube::CodeSet& set, const cube::CodeSummary& block) {
  constexpr uint32_t kMostCodes = 256;
  return set.bits() == nullptr || set.CountIn({block.min, block.max + 1}) <= kMostCodes;
}

/// Turns each cell's value into the count of NULLs and the sum of its rows.
void Weigh(Column values, const std::vector<int64_t>& rows, Column& nulls, Column& sums) {
  nulls = Column();
  if (!values.nulls().empty()) {
    nulls.values<int64_t>().resize(rows.size());
    std::ranges::transform(values.nulls(), rows, nulls.values<int64_t>().begin(), std::multiplies());
    values.nulls().clear();
  }
  if (values.storage() == Storage::kDouble) {
    std::ranges::transform(values.values<double>(), rows, values.values<double>().begin(), std::multiplies());
  } else if (std::ranges::any_of(rows, [](int64_t count) { return count != 1; })) {
    values.Widen();
    std::ranges::transform(values.values<Int128>(), rows, values.values<Int128>().begin(), std::multiplies());
  }
  sums = std::move(values);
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
  std::vector<size_t> columns(group.condition.filters.size());
  for (const auto& [reader, index, segments, rows, choice] : group.parts) {
    std::ranges::transform(group.condition.filters, columns.begin(),
                           [&](const auto& filter) { return ColumnOf(*choice.copy, filter.dimension); });
    for (const catalog::StoredFile* stored : choice.files) {
      if (shard.value_or(stored->shard) != stored->shard) {
        continue;
      }
      const storage::IndexFile file = reader->Open(*index, *choice.copy, *stored);
      for (uint64_t row_group = 0, start = 0; row_group < file.row_groups(); start += file.rows(row_group++)) {
        const auto may_match = [summaries = file.summaries(row_group)](const route::DimensionFilter& filter,
                                                                       size_t column) {
          return filter.codes.MayMatch(summaries[column]);
        };
        if (std::ranges::equal(group.condition.filters, columns, may_match)) {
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
    : plan_(plan), context_(context), states_(plan.states.size()) {
  std::ranges::transform(plan.summed, std::back_inserter(summed_),
                         [](const auto& one) { return one->value.make_evaluator(); });
  std::ranges::transform(plan.tests, std::back_inserter(tests_),
                         [](const CellValue& one) { return one.make_evaluator(); });
}

void BlockScan::Enter(const CandidateBlock& block) {
  group_ = block.group;
  copy_ = block.copy;
  filters_.assign(copy_->order.size(), nullptr);
  for (const route::DimensionFilter& filter : block.group->condition.filters) {
    filters_[ColumnOf(*copy_, filter.dimension)] = &filter.codes;
  }
}

const cube::CodeBlock& BlockScan::Codes(const CandidateBlock& block, size_t column) {
  if (!code_blocks_[column]) {
    code_blocks_[column] = block.file.Codes(block.row_group, column);
    block_bytes_ += code_blocks_[column]->bytes();
  }
  return *code_blocks_[column];
}

void BlockScan::Choose(const CandidateBlock& block, std::span<const Condition> alternatives, cube::RowRange range,
                       std::span<uint64_t> selected) {
  std::vector<uint64_t> failed(selected.begin(), selected.end());
  std::vector<uint64_t> passed;
  for (const Condition& alternative : alternatives) {
    passed = failed;
    for (const auto& [dimension, codes] : alternative.filters) {
      Codes(block, ColumnOf(*copy_, dimension)).Filter(codes, range, passed);
    }
    std::ranges::for_each(alternative.choices, [&](const auto& choice) { Choose(block, choice, range, passed); });
    std::ranges::transform(failed, passed, failed.begin(), std::bit_xor());
  }
  std::ranges::transform(selected, failed, selected.begin(), std::bit_xor());
}

uint64_t BlockScan::Select(const CandidateBlock& block) {
  const std::span<const cube::CodeSummary> summaries = block.file.summaries(block.row_group);
  std::vector<cube::RowRange> ranges = block.ranges;
  std::vector<size_t> row_by_row;
  bool sorted = block.is_sorted;  // Within each range, since all the columns so far are constant there.
  for (size_t column = 0; column < filters_.size() && !ranges.empty(); ++column) {
    const cube::CodeSet* filter = filters_[column];
    if (filter == nullptr || filter->MatchesAll(summaries[column])) {
      sorted = sorted && summaries[column].min == summaries[column].max;
    } else if (const cube::CodeBlock& codes = Codes(block, column);
               codes.has_runs() || (sorted && IsWorthSearching(*filter, summaries[column]))) {
      ranges = codes.Search(*filter, ranges);
      sorted = sorted && filter->size() == 1;
    } else {
      row_by_row.push_back(column);
      sorted = false;
    }
  }
  // Ranges are quick to test, and each test spares the later ones the rows that it drops.
  std::ranges::sort(row_by_row, {}, [this](size_t column) {
    const cube::CodeSet& filter = *filters_[column];
    return std::pair(filter.bits() != nullptr, static_cast<double>(filter.size()) / filter.cardinality());
  });
  const std::vector<std::vector<Condition>>& choices = group_->condition.choices;
  rows_.clear();
  uint64_t looked_at = 0;
  for (const cube::RowRange range : ranges) {
    const uint32_t count = range.end - range.first;
    looked_at += count;
    if (row_by_row.empty() && choices.empty()) {
      rows_.resize(rows_.size() + count);
      std::iota(rows_.end() - count, rows_.end(), range.first);
      continue;
    }
    selected_.assign((count + 63) / 64, ~uint64_t{0});
    selected_.back() >>= (selected_.size() * 64) - count;
    for (const size_t column : row_by_row) {
      Codes(block, column).Filter(*filters_[column], range, selected_);
    }
    std::ranges::for_each(choices, [&](const auto& choice) { Choose(block, choice, range, selected_); });
    cube::AppendSelectedRows(selected_, range.first, rows_);
  }
  return looked_at;
}

void BlockScan::GatherCodes(const CandidateBlock& block, DimensionId id, std::span<const uint32_t> rows,
                            std::span<uint32_t> codes) {
  Codes(block, ColumnOf(*copy_, plan_.HostOf(id))).Gather(rows, codes.data());
  if (const DerivedDimension* derived = group_->FindDerived(id)) {
    std::ranges::for_each(codes, [map = derived->code_of_host->data()](uint32_t& code) { code = map[code]; });
  }
}

Column BlockScan::Evaluate(const CandidateBlock& block, const CellValue& value, const CellValue::Evaluator& evaluate,
                           std::span<const uint32_t> rows) {
  std::vector<uint32_t> codes(rows.size());
  std::vector<Column> values;
  for (const DimensionId id : value.dimensions) {
    GatherCodes(block, id, rows, codes);
    values.push_back(group_->dictionary(id).Decode(codes));
  }
  return evaluate(std::move(values));
}

void BlockScan::TestRows(const CandidateBlock& block) {
  for (size_t test = 0; test < tests_.size(); ++test) {
    size_t kept = 0;
    for (size_t first = 0; first < rows_.size(); first += kBatch) {
      const auto rows = std::span(rows_).subspan(first, std::min(kBatch, rows_.size() - first));
      const Column passes = Evaluate(block, plan_.tests[test], tests_[test], rows);  // A NULL holds zero.
      for (size_t row = 0; const int64_t truth : passes.values<int64_t>()) {
        rows_[kept] = rows[row++];
        kept += truth;
      }
    }
    rows_.resize(kept);
  }
}

void BlockScan::Scan(const CandidateBlock& block, const Consumer& consume) {
  if (context_.interrupted) {
    throw UserError(ErrorCode::kStopped, "Interrupted.");
  }
  if (block.copy != copy_ || block.group != group_) {
    Enter(block);
  }
  block_bytes_ = 0;
  code_blocks_.assign(copy_->order.size(), nullptr);
  const uint64_t looked_at = Select(block);
  TestRows(block);
  std::vector<std::shared_ptr<const cube::StateBlock>> state_blocks(states_.size());
  for (size_t state = plan_.counts_rows ? 0 : 1; state < states_.size() && !rows_.empty(); ++state) {
    state_blocks[state] = block.file.States(block.row_group, plan_.states[state]);
    block_bytes_ += state_blocks[state] ? state_blocks[state]->bytes() : 0;
  }

  std::vector<const uint32_t*> codes(plan_.dimensions.size());
  for (size_t first = 0; first < rows_.size(); first += kBatch) {
    const auto rows = std::span(rows_).subspan(first, std::min(kBatch, rows_.size() - first));
    codes_.resize(codes.size() * rows.size());
    for (size_t field = 0; field < codes.size(); ++field) {
      const std::span<uint32_t> own = std::span(codes_).subspan(field * rows.size(), rows.size());
      codes[field] = own.data();
      if (plan_.HostField(field)) {
        std::ranges::fill(own, 0);
      } else {
        GatherCodes(block, plan_.dimensions[field], rows, own);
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
    for (size_t number = 0; number < summed_.size(); ++number) {
      const auto id = IdAt<StateId>(plan_.schema().states.size() + (2 * number));
      const size_t nulls = std::ranges::find(plan_.states, id) - plan_.states.begin();
      Weigh(Evaluate(block, plan_.summed[number]->value, summed_[number], rows), states_[0].values<int64_t>(),
            states_[nulls], states_[nulls + 1]);
    }
    try {
      consume(codes, AddressesOf(states_), rows.size());
    } catch (const measure::DamagedState& error) {
      throw block.file.Damaged(error.what());
    }
  }
  context_.counters.rows += looked_at;
  context_.counters.bytes += block_bytes_ * looked_at / block.file.rows(block.row_group);
}

}  // namespace kyanite::scan
