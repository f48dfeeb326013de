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

/// What is found once about a column.
template <typename Value>
struct Finding {
  Value value;
  size_t held_bytes = 0;

  [[nodiscard]] size_t bytes() const { return sizeof(*this) + held_bytes; }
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
  KeyIndex(const storage::SegmentReader& reader, const LookupStep& step) : none_(step.snapshot->rows) {
    std::vector<std::shared_ptr<const Column>> pages(RowGroupsOf(*step.snapshot));
    for (size_t row_group = 0; row_group < pages.size(); ++row_group) {
      CheckStopped();
      pages[row_group] = reader.Values(*step.snapshot, row_group, step.key);
    }
    if (const Storage storage = step.snapshot->columns[step.key].type.storage();
        storage != Storage::kInt64 || !Span(pages)) {
      keys_ = cube::Interner::For(storage);
    }
    std::vector<uint32_t> numbers;
    for (uint32_t row = 0; const std::shared_ptr<const Column>& values : pages) {
      CheckStopped();
      numbers.resize(values->size());
      if (keys_) {
        keys_->Insert(*values, numbers);
        rows_.resize(keys_->size());
      } else {
        Find(*values, numbers);
      }
      for (const uint32_t number : numbers) {
        if (number != cube::kAbsent) {
          rows_[number] = row;
        }
        ++row;
      }
    }
  }

  void AppendRows(const Column& values, std::vector<uint32_t>& rows) const {
    rows.resize(rows.size() + values.size());
    const std::span<uint32_t> added = std::span(rows).last(values.size());
    Find(values, added);
    for (uint32_t& number : added) {
      number = number == cube::kAbsent ? none_ : rows_[number];
    }
  }

 private:
  /// Numbers integers by their distance from the least, if that leaves few numbers unused.
  bool Span(std::span<const std::shared_ptr<const Column>> pages) {
    constexpr uint64_t kMostNumbersPerKey = 8;
    int64_t greatest = INT64_MIN;
    for (const std::shared_ptr<const Column>& values : pages) {
      const auto [low, high] = std::ranges::minmax(values->values<int64_t>());
      least_ = std::min(least_, low);
      greatest = std::max(greatest, high);
    }
    const uint64_t range = static_cast<uint64_t>(greatest) - static_cast<uint64_t>(least_);
    if (range >= std::min<uint64_t>(none_ * kMostNumbersPerKey, cube::kAbsent)) {
      return false;
    }
    rows_.assign(range + 1, none_);
    return true;
  }

  void Find(const Column& values, std::span<uint32_t> numbers) const {
    if (keys_) {
      keys_->Find(values, numbers);
      return;
    }
    for (size_t row = 0; const int64_t value : values.values<int64_t>()) {
      const uint64_t number = static_cast<uint64_t>(value) - static_cast<uint64_t>(least_);
      numbers[row] = number < rows_.size() && !values.IsNull(row) ? number : cube::kAbsent;
      ++row;
    }
  }

  std::unique_ptr<cube::Interner> keys_;  // Null for integers that are numbered from `least_`.
  int64_t least_ = INT64_MAX;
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

/// `name` stands for the map and the dictionary.
cube::CodeSet HostsWithValue(const storage::SegmentReader& reader, const std::string& name,
                             const cube::Dictionary& dictionary, const std::vector<uint32_t>& code_of_host) {
  return reader
      .Remember<Finding<cube::CodeSet>>(
          name + " not null",
          [&] {
            std::vector<uint8_t> is_null;
            for (size_t number = 0; number < dictionary.page_count(); ++number) {
              const cube::Dictionary::Page page = dictionary.page(number);
              is_null.resize(is_null.size() + page->size());
              std::ranges::copy(page->nulls(), is_null.end() - std::ssize(*page));
            }
            const auto has_value = [&](size_t host) { return is_null[code_of_host[host]] == 0; };
            return std::make_shared<Finding<cube::CodeSet>>(cube::CodeSet::Where(code_of_host.size(), has_value),
                                                            code_of_host.size() / 8);
          })
      ->value;
}

bool IsUnique(const storage::SegmentReader& reader, const LookupStep& step) {
  const auto find = [&] {
    const auto distinct = cube::Interner::For(step.snapshot->columns[step.column].type.storage());
    std::vector<uint32_t> numbers;
    for (size_t row_group = 0; row_group < RowGroupsOf(*step.snapshot); ++row_group) {
      CheckStopped();
      const std::shared_ptr<const Column> values = reader.Values(*step.snapshot, row_group, step.column);
      numbers.resize(values->size());
      distinct->Insert(*values, numbers);
      if (distinct->size() != (row_group * kRowGroupRows) + values->size()) {
        return false;
      }
    }
    return std::ranges::count(distinct->values().nulls(), 1) == 0;
  };
  return reader
      .Remember<Finding<bool>>(fmt::format("{}\nunique {}", step.snapshot->path, step.column),
                               [&] { return std::make_shared<Finding<bool>>(find()); })
      ->value;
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
  std::ranges::for_each(own.Codes(), [&passes](uint32_t code) { passes[code] = 1; });
  return cube::CodeSet::Where(code_of_host->size(), [test = passes.data(), map = code_of_host->data()](size_t code) {
    return test[map[code]];
  });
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
  const std::string name = fmt::format("{} to {}", NameOf(*reader, host, steps), last.column);
  const std::shared_ptr<const CodeMap> map =
      coded ? reader->Remember<CodeMap>(name, compose) : RowsOf(*reader, host, steps);
  const cube::Dictionary dictionary = coded ? coded->dictionary : RowsAsDictionary(reader, last);
  return {host,
          dictionary,
          coded != nullptr,
          {map, &map->codes},
          [reader, name, dictionary, map] { return HostsWithValue(*reader, name, dictionary, map->codes); },
          [reader, last] { return IsUnique(*reader, last); }};
}

}  // namespace kyanite::scan
