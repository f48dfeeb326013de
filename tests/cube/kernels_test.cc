#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <string>

#include "base/thread_pool.h"
#include "cube/aggregator.h"
#include "cube/code_block.h"
#include "cube/dictionary.h"
#include "cube/integer_codes.h"
#include "cube/interner.h"
#include "cube/shard.h"
#include "cube/state_block.h"

// Each kernel against a plain twin, on data drawn from a seed that rapidcheck prints on failure.

namespace kyanite::cube {
namespace {

using Codes = std::vector<uint32_t>;

class Draw {
 public:
  explicit Draw(uint64_t seed) : random_(seed) {}

  uint32_t Below(uint64_t bound) { return static_cast<uint32_t>(random_() % bound); }

  /// Around the edges of one-, two- and four-byte codes.
  uint32_t Cardinality() {
    constexpr auto kSizes = std::to_array<uint32_t>({1, 2, 7, 255, 256, 257, 65'536, 65'537, 300'000});
    return kSizes.at(Below(kSizes.size()));
  }

  /// In runs of a random mean length.
  Codes Column(size_t rows, uint32_t cardinality) {
    const uint32_t longest_run = Below(2) == 0 ? 1 : 900;
    Codes codes;
    while (codes.size() < rows) {
      codes.resize(std::min(rows, codes.size() + 1 + Below(longest_run)), Below(cardinality));
    }
    return codes;
  }

  std::vector<CodeRange> Ranges(uint32_t cardinality) {
    std::vector<CodeRange> ranges(Below(30));
    const uint32_t longest = 1 + (cardinality / (1 + Below(60)));
    for (CodeRange& range : ranges) {
      range.first = Below(cardinality);
      range.end = std::min(cardinality, range.first + 1 + Below(longest));
    }
    return ranges;
  }

  CodeSet Set(uint32_t cardinality) { return {Ranges(cardinality), cardinality}; }

  /// Of any magnitude up to `bits`.
  int64_t Integer(int bits) { return static_cast<int64_t>(random_()) >> (64 - bits); }

 private:
  std::mt19937_64 random_;
};

RC_GTEST_PROP(CodeFilter, SimdEqualsItsPlainTwin, (uint64_t seed)) {
  Draw draw(seed);
  const uint32_t cardinality = draw.Cardinality();
  const size_t first = draw.Below(70);
  const size_t rows = draw.Below(700);
  const CodeVector codes(draw.Column(first + rows, cardinality), cardinality);
  const CodeSet set = draw.Below(2) == 0 ? draw.Set(cardinality) : draw.Set(cardinality).Complement();
  const bool is_sparse = draw.Below(2) == 0;
  std::vector<uint64_t> fast((rows + 63) / 64);
  for (size_t row = 0; row < rows; ++row) {
    fast[row / 64] |= uint64_t{(draw.Below(5) != 0) != is_sparse} << (row % 64);
  }
  std::vector<uint64_t> plain = fast;
  FilterCodes(set, codes, first, rows, fast);
  FilterCodesPlainly(set, codes, first, rows, plain);
  RC_ASSERT(fast == plain);
}

RC_GTEST_PROP(CodeSet, OperationsAndSummariesAgreeWithMembership, (uint64_t seed)) {
  Draw draw(seed);
  const uint32_t cardinality = draw.Cardinality();
  const std::vector<CodeRange> ranges = draw.Ranges(cardinality);
  const CodeSet left(ranges, cardinality);
  const CodeSet right = draw.Set(cardinality);
  const Codes codes = draw.Column(1 + draw.Below(20), cardinality);
  for (const uint32_t code : codes) {
    RC_ASSERT(left.Contains(code) ==
              std::ranges::any_of(ranges, [code](CodeRange range) { return range.first <= code && code < range.end; }));
    RC_ASSERT(left.Complement().Contains(code) != left.Contains(code));
    RC_ASSERT(left.Union(right).Contains(code) == (left.Contains(code) || right.Contains(code)));
    RC_ASSERT(left.Intersection(right).Contains(code) == (left.Contains(code) && right.Contains(code)));
  }
  const Codes all = left.Codes();
  const CodeRange within{std::ranges::min(codes), std::ranges::max(codes) + 1};
  RC_ASSERT(left.size() == all.size());
  RC_ASSERT(left.CountIn(within) ==
            std::ranges::lower_bound(all, within.end) - std::ranges::lower_bound(all, within.first));
  RC_ASSERT(CodeSet::Where(cardinality, [&left](size_t code) { return left.Contains(code); }).Codes() == all);
  const CodeSummary summary = CodeSummary::Of(codes, cardinality);
  const size_t members = std::ranges::count_if(codes, [&](uint32_t code) { return left.Contains(code); });
  RC_ASSERT(left.MayMatch(summary) || members == 0);
  RC_ASSERT(!left.MatchesAll(summary) || members == codes.size());
  RC_ASSERT(cardinality > 256 || left.MayMatch(summary) == (members != 0));
}

RC_GTEST_PROP(IntegerCodes, FindWhatASearchOfTheDictionaryDoes, (uint64_t seed)) {
  Draw draw(seed);
  const int bits = 1 + static_cast<int>(draw.Below(64));
  std::set<int64_t> values;
  for (uint32_t left = draw.Below(300); left > 0; --left) {
    values.insert(draw.Integer(draw.Below(10) == 0 ? bits : (bits + 1) / 2));
  }
  Column sorted;
  sorted.values<int64_t>().assign(values.begin(), values.end());
  sorted.Pad(values.size() + draw.Below(2), true);
  const Dictionary dictionary(sorted.Copy());
  const IntegerCodes finder(dictionary);
  Column wanted = sorted.Copy();
  wanted.Pad(wanted.size() + 1, true);
  for (int other = 0; other < 20; ++other) {
    wanted.Pad(wanted.size() + 1, false);
    wanted.values<int64_t>().back() = draw.Integer(bits);
  }
  for (uint32_t row = 0; row < wanted.size(); ++row) {
    Codes fast(1);
    Codes plain(1);
    RC_ASSERT(finder.Encode(wanted.Take({&row, 1}), fast) == dictionary.Encode(wanted.Take({&row, 1}), plain));
    RC_ASSERT(fast == plain);
  }
}

RC_GTEST_PROP(CodeBlock, SearchAndGatherEqualARowByRowLook, (uint64_t seed)) {
  Draw draw(seed);
  const uint32_t cardinality = draw.Cardinality();
  Codes codes = draw.Column(1 + draw.Below(5000), cardinality);
  if (!CodeBlock(codes, cardinality).has_runs()) {
    std::ranges::sort(codes);
  }
  const CodeBlock block(codes, cardinality);
  const CodeSet set = draw.Set(cardinality);
  const uint32_t first = draw.Below(codes.size());
  const std::vector<RowRange> within{{first, first + 1 + draw.Below(codes.size() - first)}};
  Codes found;
  for (auto [row, end] : block.Search(set, within)) {
    for (; row < end; ++row) {
      found.push_back(row);
    }
  }
  Codes rows;
  Codes their_codes;
  for (uint32_t row = first; row < within[0].end; ++row) {
    if (set.Contains(codes[row])) {
      rows.push_back(row);
      their_codes.push_back(codes[row]);
    }
  }
  RC_ASSERT(found == rows);
  block.Gather(rows, found.data());
  RC_ASSERT(found == their_codes);
}

TEST(KeyLayout, ManyKeysAreSortedOnSeveralThreads) {
  constexpr size_t kKeys = 600'001;
  ThreadPool pool(3);
  Draw draw(1);
  for (const uint32_t distinct : {2U, 1'000U, 1U << 30}) {
    for (const int shift : {0, 34}) {  // With and without spare bits.
      const Codes codes = draw.Column(kKeys, distinct);
      std::vector<uint64_t> keys(kKeys);
      std::ranges::transform(codes, keys.begin(), [shift](uint64_t code) { return code << shift; });
      Codes origins = SortKeys(keys, 1, pool);
      EXPECT_TRUE(std::ranges::is_sorted(keys));
      EXPECT_TRUE(
          std::ranges::equal(keys, origins, {}, {}, [&](uint32_t row) { return uint64_t{codes[row]} << shift; }));
      std::ranges::sort(origins);
      EXPECT_EQ(std::ranges::adjacent_find(origins), origins.end());
    }
  }
}

RC_GTEST_PROP(KeyLayout, SortedKeysAreSortedTuplesAtAnyWidth, (uint64_t seed)) {
  Draw draw(seed);
  Codes cardinalities(draw.Below(12));
  std::ranges::generate(cardinalities, [&] { return draw.Cardinality(); });
  const KeyLayout layout(cardinalities);
  std::vector<Codes> tuples(draw.Below(1500));
  std::vector<uint64_t> keys(tuples.size() * layout.words());
  for (size_t field = 0; field < cardinalities.size(); ++field) {
    const Codes codes = draw.Column(tuples.size(), cardinalities[field]);
    layout.Pack(field, codes, keys.data());
    for (size_t row = 0; row < tuples.size(); ++row) {
      tuples[row].push_back(codes[row]);
    }
  }
  const Codes origins = SortKeys(keys, layout.words());
  std::vector<Codes> sorted = tuples;
  std::ranges::sort(sorted);
  RC_ASSERT(std::set(origins.begin(), origins.end()).size() == tuples.size());
  for (size_t row = 0; row < tuples.size(); ++row) {
    Codes unpacked(cardinalities.size());
    for (size_t field = 0; field < unpacked.size(); ++field) {
      layout.Unpack(field, &keys[row * layout.words()], std::span(unpacked).subspan(field, 1));
    }
    RC_ASSERT(unpacked == sorted[row]);
    RC_ASSERT(tuples[origins[row]] == sorted[row]);
  }
}

TEST(Interner, KeepsValuesApartThatLieBetweenTheEndsOfTheRange) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  const auto interner = Interner::For(Storage::kInt64);
  const auto insert = [&interner](std::vector<int64_t> values) {
    Column column;
    column.values<int64_t>() = std::move(values);
    Codes numbers(column.size());
    interner->Insert(column, numbers);
    return numbers;
  };
  EXPECT_EQ(insert({kMost - 1, kMost}), (Codes{0, 1}));
  EXPECT_EQ(insert({-kMost - 1, kMost / 2}), (Codes{2, 3}));
  EXPECT_EQ(insert({kMost - 1, kMost, -kMost - 1, kMost / 2}), (Codes{0, 1, 2, 3}));
}

/// Takes every value for new, and notes the most that it is handed at once.
class WatchingInterner final : public Interner {
 public:
  WatchingInterner() : Interner(Storage::kInt64) {}

  [[nodiscard]] size_t bytes() const override { return values().bytes(); }
  [[nodiscard]] size_t most_rows() const { return most_rows_; }

 private:
  void FindValues(const Column& /*rows*/, std::span<uint32_t> numbers) const override {
    std::ranges::fill(numbers, kAbsent);
  }

  void InsertValues(const Column& rows, std::span<uint32_t> numbers, Column& values) override {
    most_rows_ = std::max(most_rows_, rows.size());
    std::iota(numbers.begin(), numbers.end(), size());
    values.Append(rows, 0, rows.size());
  }

  size_t most_rows_ = 0;
};

TEST(Interner, CopiesOnlyAPartOfALongColumnAtATime) {
  Column column;
  column.values<int64_t>().resize(500'001);
  std::iota(column.values<int64_t>().begin(), column.values<int64_t>().end(), 0);
  Codes numbers(column.size());
  WatchingInterner interner;
  interner.Insert(column, numbers);
  EXPECT_LT(interner.most_rows(), column.size() / 10);
  EXPECT_TRUE(std::ranges::equal(numbers, column.values<int64_t>()));
  EXPECT_EQ(interner.values().values<int64_t>(), column.values<int64_t>());
}

RC_GTEST_PROP(Interner, NumbersValuesAsAMapDoes, (uint64_t seed)) {
  Draw draw(seed);
  const bool text = draw.Below(3) == 0;
  const auto interner = Interner::For(text ? Storage::kText : Storage::kInt64);
  std::map<std::optional<int64_t>, uint32_t> twin;
  for (int batch = 0; batch < 5; ++batch) {
    const int bits = 2 + static_cast<int>(draw.Below(draw.Below(4) == 0 ? 63 : 14));
    std::vector<std::optional<int64_t>> values(draw.Below(300));
    Column column(interner->values().storage());
    for (auto& value : values) {
      value = draw.Below(20) == 0 ? std::nullopt : std::optional(draw.Integer(bits));
      column.Pad(column.size() + 1, !value);
      if (value && text) {
        column.values<std::string_view>().back() = column.Keep(*value == 0 ? "" : std::to_string(*value));
      } else if (value) {
        column.values<int64_t>().back() = *value;
      }
    }
    Codes numbers(values.size());
    interner->Find(column, numbers);
    for (size_t row = 0; row < values.size(); ++row) {
      RC_ASSERT(numbers[row] == (values[row] && twin.contains(values[row]) ? twin[values[row]] : kAbsent));
    }
    interner->Insert(column, numbers);
    for (size_t row = 0; row < values.size(); ++row) {
      RC_ASSERT(twin.emplace(values[row], numbers[row]).first->second == numbers[row]);
    }
    RC_ASSERT(interner->size() == twin.size());
  }
}

struct PlainCell {
  int64_t rows = 0;
  int64_t nulls = 0;
  Int128 sum = 0;
  std::optional<int64_t> max;

  bool operator==(const PlainCell&) const = default;
};

std::map<Codes, PlainCell> CellsOf(const Aggregator& aggregator) {
  const Codes slots = aggregator.UsedSlots();
  std::vector<Column> states = aggregator.States(slots);
  states[1].Pad(slots.size(), false);
  states[2].Widen();
  std::map<Codes, PlainCell> cells;
  for (size_t row = 0; row < slots.size(); ++row) {
    Codes key(aggregator.fields());
    for (size_t field = 0; field < key.size(); ++field) {
      aggregator.Codes(field, measure::Slots(slots).subspan(row, 1), std::span(key).subspan(field, 1));
    }
    cells[key] = {states[0].values<int64_t>()[row], states[1].values<int64_t>()[row], states[2].values<Int128>()[row],
                  states[3].IsNull(row) ? std::nullopt : std::optional(states[3].values<int64_t>()[row])};
  }
  return cells;
}

// Dictionaries grow between batches, so the cells move between the array and the hash table; sums overflow 64 bits.
RC_GTEST_PROP(Aggregator, EqualsAMapOfCells, (uint64_t seed)) {
  Draw draw(seed);
  const Expression argument{.type = ValueType::Named("BIGINT")};
  const std::vector<measure::State> states{{&measure::kRowCountKind},
                                           {&measure::kNullCountKind},
                                           {&measure::kSumKind, "s", argument},
                                           {&measure::kMaxKind, "m", argument}};
  const StateList list{states.data(), &states[1], &states[2], &states[3]};
  Codes cardinalities(draw.Below(7), 1);
  std::array halves{Aggregator(cardinalities, list, {}), Aggregator(cardinalities, list, {.max_array_bytes = 0})};
  std::map<Codes, PlainCell> twin;
  for (int batch = 0; batch < 6; ++batch) {
    const size_t rows = 1 + draw.Below(400);
    std::vector<Codes> columns;
    std::vector<const uint32_t*> fields;
    for (uint32_t& cardinality : cardinalities) {
      cardinality += draw.Below(8) == 0 ? draw.Cardinality() : draw.Below(2);
      fields.push_back(columns.emplace_back(draw.Column(rows, cardinality)).data());
    }
    const int bits = draw.Below(3) == 0 ? 64 : 20;
    Column values;
    for (size_t row = 0; row < rows; ++row) {
      Codes key(columns.size());
      std::ranges::transform(columns, key.begin(), [row](const Codes& column) { return column[row]; });
      PlainCell& cell = twin[key];
      ++cell.rows;
      values.Pad(row + 1, draw.Below(10) == 0);
      if (values.IsNull(row)) {
        ++cell.nulls;
      } else {
        cell.sum += values.values<int64_t>()[row] = draw.Integer(bits);
        cell.max = std::max(cell.max, std::optional(values.values<int64_t>()[row]));
      }
    }
    std::ranges::for_each(halves, [&](Aggregator& half) { half.Admit(cardinalities); });
    halves.at(draw.Below(2)).Add(fields, std::vector<const Column*>(states.size(), &values), rows);
  }
  halves[0].Absorb(halves[1]);
  RC_ASSERT(CellsOf(halves[0]) == twin);
}

RC_GTEST_PROP(StateBlock, GivesBackWhatItNarrowed, (uint64_t seed)) {
  Draw draw(seed);
  const int bits = std::to_array({8, 9, 16, 17, 32, 33, 64}).at(draw.Below(7));
  Column column;
  column.Pad(draw.Below(50), false);
  std::ranges::generate(column.values<int64_t>(), [&] { return draw.Integer(bits); });
  Codes rows(column.size());
  std::iota(rows.begin(), rows.end(), 0U);
  Column gathered;
  StateBlock(column.Copy()).Gather(rows, gathered);
  RC_ASSERT(gathered.values<int64_t>() == column.values<int64_t>());
}

RC_GTEST_PROP(Dictionary, PagesAreSearchedAndDecodedAsOneList, (uint64_t seed)) {
  Draw draw(seed);
  const uint32_t size = Dictionary::kMaxSmallSize + 1 + draw.Below(2000);
  const uint32_t page_size = 1 + draw.Below(1000);
  const Dictionary evens({.size = size}, page_size, [=](size_t page) {
    auto values = std::make_shared<Column>();
    for (size_t code = page * page_size; code < std::min<size_t>(size, (page + 1) * page_size); ++code) {
      values->values<int64_t>().push_back(static_cast<int64_t>(code) * 2);
    }
    return values;
  });
  const Codes codes = draw.Column(50, size);
  const Column decoded = evens.Decode(codes);
  RC_ASSERT(std::ranges::equal(decoded.values<int64_t>(), codes,
                               [](int64_t value, int64_t code) { return value == code * 2; }));
  for (const uint32_t wanted : {0U, (page_size * 2) - 1, page_size * 2, draw.Below(size * 2), (size * 2) - 1}) {
    Column value;
    value.values<int64_t>().push_back(wanted);
    RC_ASSERT((evens.EqualRange(value) == CodeRange{(wanted + 1) / 2, (wanted / 2) + 1}));
  }
}

TEST(ShardHashes, AreThoseOfTheStoredFormat) {
  Column texts(Storage::kText);
  texts.values<std::string_view>() = {"", "x"};
  texts.SetNull(1);
  EXPECT_EQ(ShardHashes(texts), (std::vector<uint64_t>{0x2D06'8005'38D3'94C2, 0}));  // XXH3 of no bytes.
  Column narrow;
  narrow.values<int64_t>() = {-5, 7};
  Column wide = narrow.Copy();
  wide.Widen();
  EXPECT_EQ(ShardHashes(narrow), ShardHashes(wide));
}

}  // namespace
}  // namespace kyanite::cube
