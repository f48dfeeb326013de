#include "scan/derived_dimension.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/activity.h"
#include "cube/interner.h"
#include "storage/index_writer.h"

namespace kyanite::scan {
namespace {

using storage::kRowGroupRows;

struct CodeMap {
  std::vector<uint32_t> codes;

  [[nodiscard]] size_t bytes() const { return std::span(codes).size_bytes(); }
};

size_t RowGroupsOf(const catalog::StoredSnapshot& snapshot) {
  return (snapshot.rows + kRowGroupRows - 1) / kRowGroupRows;
}

Column OneNull(Storage storage) {
  Column column(storage);
  column.Pad(1, true);
  return column;
}

/// Finds the rows of a snapshot by their keys. What finds none gets the row after the last.
class KeyIndex {
 public:
  KeyIndex(const storage::SegmentReader& reader, const LookupStep& step)
      : keys_(cube::Interner::For(step.snapshot->columns[step.key].type.storage())), none_(step.snapshot->rows) {
    std::vector<uint32_t> numbers;
    for (size_t row_group = 0; row_group < RowGroupsOf(*step.snapshot); ++row_group) {
      CheckStopped();
      const std::shared_ptr<const Column> values = reader.Values(*step.snapshot, row_group, step.key);
      numbers.resize(values->size());
      keys_->Insert(*values, numbers);
      rows_.resize(keys_->size());
      for (size_t row = 0; row < numbers.size(); ++row) {
        rows_[numbers[row]] = (row_group * kRowGroupRows) + row;
      }
    }
  }

  void AppendRows(const Column& values, std::vector<uint32_t>& rows) const {
    rows.resize(rows.size() + values.size());
    const std::span<uint32_t> added = std::span(rows).last(values.size());
    keys_->Find(values, added);
    for (uint32_t& number : added) {
      number = number == cube::kAbsent ? none_ : rows_[number];
    }
  }

 private:
  std::unique_ptr<cube::Interner> keys_;
  std::vector<uint32_t> rows_;  // By key number.
  uint32_t none_;
};

/// Tells apart the ways from a dictionary to the rows of the last snapshot.
std::string NameOf(const storage::SegmentReader& reader, DimensionId host, std::span<const LookupStep> steps) {
  std::string name = reader.segment().manifest().dictionaries[Position(host)].path;
  for (const LookupStep& step : steps) {
    name += fmt::format("\n{}\n{}", step.snapshot->path, step.key);
    name += &step == &steps.back() ? "" : fmt::format(" {}", step.column);
  }
  return name;
}

std::shared_ptr<const CodeMap> RowsOf(const storage::SegmentReader& reader, DimensionId host,
                                      std::span<const LookupStep> steps) {
  return reader.Remember<CodeMap>(NameOf(reader, host, steps), [&] {
    const KeyIndex index(reader, steps.back());
    auto rows = std::make_shared<CodeMap>();
    if (steps.size() == 1) {
      const cube::Dictionary& dictionary = reader.dictionary(host);
      for (size_t page = 0; page < dictionary.page_count(); ++page) {
        index.AppendRows(*dictionary.page(page), rows->codes);
      }
      return rows;
    }
    const LookupStep& parent = steps[steps.size() - 2];
    std::vector<uint32_t> by_parent_row;
    for (size_t row_group = 0; row_group < RowGroupsOf(*parent.snapshot); ++row_group) {
      index.AppendRows(*reader.Values(*parent.snapshot, row_group, parent.column), by_parent_row);
    }
    by_parent_row.push_back(steps.back().snapshot->rows);
    *rows = *RowsOf(reader, host, steps.first(steps.size() - 1));
    std::ranges::for_each(rows->codes, [&by_parent_row](uint32_t& row) { row = by_parent_row[row]; });
    return rows;
  });
}

/// The column's rows, and then a NULL.
cube::Dictionary RowsAsDictionary(const std::shared_ptr<const storage::SegmentReader>& reader, const LookupStep& step) {
  const Storage storage = step.snapshot->columns[step.column].type.storage();
  const auto fetch = [reader, step, storage](size_t page) -> cube::Dictionary::Page {
    if ((page + 1) * kRowGroupRows <= step.snapshot->rows) {
      return reader->Values(*step.snapshot, page, step.column);
    }
    return reader->Remember<Column>(fmt::format("{}\nlast {}", step.snapshot->path, step.column), [&] {
      auto last = std::make_shared<Column>(page < RowGroupsOf(*step.snapshot)
                                               ? reader->Values(*step.snapshot, page, step.column)->Copy()
                                               : Column(storage));
      last->Pad(last->size() + 1, true);
      return last;
    });
  };
  return {{storage, static_cast<uint32_t>(step.snapshot->rows + 1), true}, kRowGroupRows, fetch};
}

}  // namespace

std::shared_ptr<const CodedColumn> CodeColumn(const storage::SegmentReader& reader,
                                              const catalog::StoredSnapshot& snapshot, size_t column) {
  auto coded = reader.Remember<CodedColumn>(fmt::format("{}\ncoded {}", snapshot.path, column), [&] {
    const Storage storage = snapshot.columns[column].type.storage();
    const auto distinct = cube::Interner::For(storage);
    std::vector<uint32_t> numbers;
    for (size_t row_group = 0; row_group <= RowGroupsOf(snapshot); ++row_group) {
      CheckStopped();
      const auto values = row_group < RowGroupsOf(snapshot) ? reader.Values(snapshot, row_group, column)
                                                            : std::make_shared<const Column>(OneNull(storage));
      numbers.resize(numbers.size() + values->size());
      distinct->Insert(*values, std::span(numbers).last(values->size()));
      if (distinct->size() > cube::Dictionary::kMaxSmallSize) {
        return std::make_shared<CodedColumn>();
      }
    }
    const cube::Dictionary::Sorting sorting = cube::Dictionary::Sort(distinct->values());
    std::ranges::for_each(numbers, [&sorting](uint32_t& number) { number = sorting.code_of_row[number]; });
    return std::make_shared<CodedColumn>(cube::Dictionary(distinct->values().Take(sorting.row_of_code)),
                                         cube::CodeVector(numbers, distinct->size()));
  });
  return coded->dictionary.size() != 0 ? coded : nullptr;
}

cube::CodeSet DerivedDimension::HostCodes(const cube::CodeSet& own) const {
  std::vector<uint8_t> passes(own.cardinality());
  for (const auto [first, end] : own.ranges()) {
    std::fill(passes.begin() + first, passes.begin() + end, 1);
  }
  // The codes at which passing starts and ends, found without a branch that could be mispredicted.
  const auto hosts = static_cast<uint32_t>(code_of_host->size());
  const auto edges = std::make_unique_for_overwrite<uint32_t[]>(hosts + 1);  // NOLINT(*-avoid-c-arrays)
  size_t count = 0;
  uint8_t before = 0;
  for (uint32_t code = 0; const uint32_t mapped : *code_of_host) {
    edges[count] = code++;
    count += std::exchange(before, passes[mapped]) ^ passes[mapped];
  }
  edges[count] = hosts;
  std::vector<cube::CodeRange> ranges((count + 1) / 2);
  for (size_t range = 0; range < ranges.size(); ++range) {
    ranges[range] = {edges[2 * range], edges[(2 * range) + 1]};
  }
  return {std::move(ranges), hosts};
}

DerivedDimension Derive(const std::shared_ptr<const storage::SegmentReader>& reader, DimensionId host,
                        std::span<const LookupStep> steps) {
  const LookupStep& last = steps.back();
  const std::shared_ptr<const CodedColumn> coded = CodeColumn(*reader, *last.snapshot, last.column);
  const auto compose = [&] {
    const std::shared_ptr<const CodeMap> rows = RowsOf(*reader, host, steps);
    auto codes = std::make_shared<CodeMap>(std::vector<uint32_t>(rows->codes.size()));
    coded->codes.Gather(rows->codes, codes->codes.data());
    return codes;
  };
  const std::shared_ptr<const CodeMap> map =
      coded ? reader->Remember<CodeMap>(fmt::format("{} to {}", NameOf(*reader, host, steps), last.column), compose)
            : RowsOf(*reader, host, steps);
  return {host, coded ? coded->dictionary : RowsAsDictionary(reader, last), coded != nullptr, {map, &map->codes}};
}

}  // namespace kyanite::scan
