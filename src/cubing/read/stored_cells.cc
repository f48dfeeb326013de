#include "cubing/read/stored_cells.h"

#include <algorithm>
#include <numeric>

#include "cube/interner.h"
#include "cubing/widening.h"
#include "cubing/write/segment_writer.h"

namespace kyanite::cubing {

CodeSpace CodesOf(const storage::SegmentReader& reader) {
  CodeSpace codes{.dependencies = std::make_shared<Dependencies>()};
  const std::vector<catalog::StoredDictionary>& stored = reader.segment().manifest().dictionaries;
  for (size_t dimension = 0; dimension < stored.size(); ++dimension) {
    codes.dictionaries.push_back(stored[dimension].path.empty() ? nullptr
                                                                : std::make_shared<cube::Dictionary>(
                                                                      reader.dictionary(IdAt<DimensionId>(dimension))));
  }
  return codes;
}

void MergeStored(const storage::SegmentReader& reader, StateId state, measure::Sketch& sketch) {
  const catalog::StoredIndex* index = SmallestCover(reader.segment().manifest(), {.states = {state}});
  for (const catalog::StoredFile& stored :
       index != nullptr ? index->copies.front().files : std::span<const catalog::StoredFile>()) {
    const storage::IndexFile file = reader.Open(*index, index->copies.front(), stored);
    for (size_t group = 0; group < file.row_groups(); ++group) {
      std::vector<uint32_t> rows(file.rows(group));
      std::iota(rows.begin(), rows.end(), 0U);
      Column states(Storage::kText);
      const std::shared_ptr<const cube::StateBlock> block = file.States(group, state);
      if (block) {
        block->Gather(rows, states);
      }
      for (const std::string_view encoded : states.values<std::string_view>()) {
        if (!encoded.empty()) {
          sketch.Merge(encoded);
        }
      }
    }
  }
}

Recoding WidenCodes(const storage::SegmentReader& reader, const model::CubeSchema& wider) {
  Recoding recoding{CodesOf(reader), std::vector<CodeMap>(wider.dimensions.size())};
  for (size_t dimension = 0; dimension < wider.dimensions.size(); ++dimension) {
    const ValueType& from = reader.segment().schema().dimensions[dimension].value.type;
    const ValueType& to = wider.dimensions[dimension].value.type;
    std::shared_ptr<const cube::Dictionary>& dictionary = recoding.codes.dictionaries[dimension];
    if (!dictionary || from == to) {
      continue;
    }
    CodeMap& map = recoding.maps[dimension];
    map.resize(dictionary->size());
    std::iota(map.begin(), map.end(), 0U);
    const std::unique_ptr<cube::Interner> values = cube::Interner::For(to.storage());
    values->Insert(WidenValues(dictionary->Decode(map), from, to), map);
    const cube::Dictionary::Sorting sorting = cube::Dictionary::Sort(values->values());
    std::ranges::for_each(map, [&sorting](uint32_t& code) { code = sorting.code_of_row[code]; });
    dictionary = std::make_shared<cube::Dictionary>(values->values().Take(sorting.row_of_code));
  }
  return recoding;
}

RunPointer RollUpStored(const storage::SegmentReader& reader, const catalog::StoredIndex& parent,
                        std::span<const uint32_t> parts, const RunShape& shape, const RollUpContext& context,
                        const Recoding* recoding) {
  const catalog::StoredCopy& copy = parent.copies.front();
  KYANITE_CHECK(std::ranges::is_sorted(parts));
  uint64_t expected_rows = 0;
  std::ranges::for_each(parts, [&](uint32_t part) { expected_rows += parent.RowsOf(part); });
  RunMaker maker(shape, expected_rows, context);
  std::vector<uint32_t> rows;
  std::vector<std::vector<uint32_t>> codes(maker.key().size());
  std::vector<Column> states(shape.states.size());
  for (const catalog::StoredFile& stored : copy.files) {
    const storage::IndexFile file = reader.Open(parent, copy, stored);
    for (uint64_t group = 0, start = 0; group < file.row_groups(); start += file.rows(group++)) {
      rows.clear();
      for (const uint32_t part : parts) {
        const auto [first, end] = stored.RowsOf(part);
        for (uint64_t row = std::max(first, start), last = std::min(end, start + file.rows(group)); row < last; ++row) {
          rows.push_back(row - start);
        }
      }
      if (rows.empty()) {
        continue;
      }
      for (size_t field = 0; field < codes.size(); ++field) {
        codes[field].resize(rows.size());
        file.Codes(group, std::ranges::find(copy.order, maker.key()[field]) - copy.order.begin())
            ->Gather(rows, codes[field].data());
        if (const CodeMap* map = recoding != nullptr ? &recoding->maps[Position(maker.key()[field])] : nullptr;
            map != nullptr && !map->empty()) {
          std::ranges::for_each(codes[field], [map](uint32_t& code) { code = (*map)[code]; });
        }
      }
      std::vector<std::shared_ptr<const cube::StateBlock>> blocks;  // They own the columns' text.
      for (size_t state = 0; state < states.size(); ++state) {
        if (blocks.emplace_back(file.States(group, shape.states[state]))) {
          blocks.back()->Gather(rows, states[state]);
          if (const StateId id = shape.states[state]; recoding != nullptr) {
            states[state] = WidenState(std::move(states[state]), reader.segment().schema()[id], context.schema[id]);
          }
        }
      }
      maker.Merge(codes, AddressesOf(states));
    }
  }
  return std::move(maker).Finish();
}

}  // namespace kyanite::cubing
