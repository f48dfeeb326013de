#include "cube/code_block.h"

#include <algorithm>
#include <functional>

namespace kyanite::cube {
namespace {

/// With shorter runs, SIMD over the rows is quicker than a step for each run.
constexpr size_t kMinMeanRun = 128;

void Extend(std::vector<RowRange>& ranges, RowRange next) {
  if (!ranges.empty() && ranges.back().end == next.first) {
    ranges.back().end = next.end;
  } else if (next.first < next.end) {
    ranges.push_back(next);
  }
}

}  // namespace

CodeBlock::CodeBlock(std::span<const uint32_t> codes, uint32_t cardinality) {
  std::vector<uint32_t> run_codes;
  for (size_t row = 0; row < codes.size() && run_codes.size() * kMinMeanRun <= codes.size(); ++row) {
    if (row + 1 == codes.size() || codes[row + 1] != codes[row]) {
      run_codes.push_back(codes[row]);
      run_ends_.push_back(row + 1);
    }
  }
  if (run_codes.size() * kMinMeanRun > codes.size()) {
    run_ends_ = std::vector<uint32_t>();
  }
  codes_ = CodeVector(has_runs() ? run_codes : codes, cardinality);
}

void CodeBlock::Gather(std::span<const uint32_t> rows, uint32_t* out) const {
  if (!has_runs()) {
    codes_.Gather(rows, out);
    return;
  }
  for (auto row = rows.begin(); row != rows.end();) {
    const auto run = std::ranges::upper_bound(run_ends_, *row);
    const auto end = std::lower_bound(row, rows.end(), *run);
    out = std::fill_n(out, end - row, codes_[run - run_ends_.begin()]);
    row = end;
  }
}

std::vector<RowRange> CodeBlock::Search(const CodeSet& set, std::span<const RowRange> ranges) const {
  std::vector<RowRange> found;
  codes_.Visit([&](const auto& codes) {
    for (auto [row, end] : ranges) {
      if (has_runs()) {
        for (size_t run = std::ranges::upper_bound(run_ends_, row) - run_ends_.begin(); row < end;
             row = run_ends_[run++]) {
          if (set.Contains(codes[run])) {
            Extend(found, {row, std::min(end, run_ends_[run])});
          }
        }
        continue;
      }
      const auto first_from = [&, end](uint32_t from, uint32_t code) -> uint32_t {
        return std::lower_bound(codes.begin() + from, codes.begin() + end, code) - codes.begin();
      };
      while (row < end) {
        const CodeRange wanted = set.FirstIn({codes[row], codes[end - 1] + 1U});
        if (wanted.empty()) {
          break;
        }
        const uint32_t first = first_from(row, wanted.first);
        row = first_from(first, wanted.end);
        Extend(found, {first, row});
      }
    }
  });
  return found;
}

void CodeBlock::Filter(const CodeSet& set, RowRange range, std::span<uint64_t> selected) const {
  if (!has_runs()) {
    FilterCodes(set, codes_, range.first, range.end - range.first, selected);
    return;
  }
  std::vector<uint64_t> passing(selected.size());
  for (const auto [first, end] : Search(set, {&range, 1})) {
    SetBits(passing, first - range.first, end - range.first);
  }
  std::ranges::transform(selected, passing, selected.begin(), std::bit_and());
}

}  // namespace kyanite::cube
