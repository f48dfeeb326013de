#include "cubing/write/index_output.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/names.h"
#include "cube/shard.h"
#include "measure/registry.h"
#include "measure/top_list.h"
#include "storage/files.h"
#include "storage/index_writer.h"

namespace kyanite::cubing {
namespace {

/// Smaller files reach the disk sooner if they are synced together.
constexpr uint64_t kEarlySyncBytes = 1 << 20;

uint64_t DivideUp(uint64_t amount, uint64_t unit) {
  return (amount + unit - 1) / unit;
}

/// Cells on their way into a block of another size.
struct CellBuffer {
  size_t words;
  std::vector<uint64_t> keys;
  std::vector<Column> states;

  explicit CellBuffer(const RunShape& shape) : words(shape.layout.words()), states(shape.states.size()) {}

  [[nodiscard]] size_t rows() const { return states.front().size(); }

  /// The cells with these keys have their states from row `first` on.
  void Append(std::span<const uint64_t> added_keys, std::span<const Column> added, size_t first) {
    const size_t count = added_keys.size() / words;
    keys.insert(keys.end(), added_keys.begin(), added_keys.end());
    const size_t before = rows();
    for (size_t state = 0; state < states.size(); ++state) {
      if (!added[state].empty()) {
        if (states[state].empty()) {
          states[state] = Column(added[state].storage());
          states[state].Pad(before, false);
        }
        states[state].Append(added[state], first, count);
      } else if (!states[state].empty()) {
        states[state].Pad(before + count, false);
      }
    }
  }
};

/// Of each cell of a block.
std::vector<uint64_t> HashesOf(const CellBlock& block, const RunShape& shape, const Spread& spread,
                               const CodeSpace& space) {
  std::vector<uint32_t> codes(block.rows());
  const auto unpack = [&](DimensionId id) {
    shape.layout.Unpack(std::ranges::find(shape.order, id) - shape.order.begin(), block.keys(), codes);
  };
  if (spread.shard_by) {
    unpack(*spread.shard_by);
    return cube::ShardHashes(space[*spread.shard_by].Decode(codes));
  }
  std::vector<uint64_t> hashes(codes.size());
  for (const DimensionId id : spread.dimensions) {
    unpack(id);
    std::ranges::transform(hashes, codes, hashes.begin(), [](uint64_t hash, uint32_t code) {
      const uint64_t mixed = (hash + code) * 0x9E3779B97F4A7C15;
      return mixed ^ (mixed >> 32);
    });
  }
  return hashes;
}

class CopyWriter {
 public:
  /// `stored` are the positions of the stored states among the run's.
  CopyWriter(const Run& run, std::span<const size_t> stored, const OutputContext& context)
      : run_(run), stored_(stored), context_(context) {
    const model::CubeSchema& schema = context.cube.schema;
    for (const DimensionId dimension : run.shape().order) {
      columns_.dimensions.push_back({&schema[dimension], &context.cube.codes[dimension]});
    }
    for (const size_t position : stored) {
      const measure::State& state = schema[run.shape().states[position]];
      columns_.states.push_back(
          {state.name, measure::StoredType(state, run.IsWide(position)), measure::MayBeNull(state)});
    }
  }

  /// From one row group in the middle, where the size could matter to the count of files.
  [[nodiscard]] uint64_t EstimateBytes() const {
    if (run_.bytes() <= uint64_t{context_.settings.shard_size_mb} << 19) {
      return run_.bytes();
    }
    const uint64_t rows = std::min<uint64_t>(storage::kRowGroupRows, run_.rows());
    const uint64_t first = (run_.rows() - rows) / 2;
    return WriteRows(run_, first, first + rows, std::nullopt).bytes * run_.rows() / rows;
  }

  [[nodiscard]] catalog::StoredCopy Write(const std::string& name, std::optional<DimensionId> shard_by,
                                          uint32_t files) const {
    catalog::StoredCopy copy{.order = run_.shape().order, .shard_by = shard_by, .shards = files};
    const std::vector<Run> shards = shard_by && files > 1
                                        ? SplitIntoShards(run_, {.shard_by = shard_by}, files, context_.cube)
                                        : std::vector<Run>();
    copy.files.resize(files);
    context_.pool.ParallelFor(files, [&](size_t shard, size_t /*worker*/) {
      const Run& run = shards.empty() ? run_ : shards[shard];
      const uint64_t first = shards.empty() ? run.rows() * shard / files : 0;
      const uint64_t end = shards.empty() ? run.rows() * (shard + 1) / files : run.rows();
      if (first != end) {
        const std::string path = fmt::format("{}/{}-{}.parquet", context_.folder, name, shard);
        copy.files[shard] = WriteRows(run, first, end, context_.data_root / path);
        copy.files[shard].path = path;
        copy.files[shard].shard = shard;
        if (context_.will_sync && copy.files[shard].bytes >= kEarlySyncBytes) {
          storage::BeginSync(context_.data_root / path);
        }
      }
    });
    std::erase_if(copy.files, [](const catalog::StoredFile& file) { return file.rows == 0; });
    return copy;
  }

 private:
  [[nodiscard]] catalog::StoredFile WriteRows(const Run& run, uint64_t row, uint64_t end,
                                              const std::optional<std::filesystem::path>& path) const {
    const cube::KeyLayout& layout = run.shape().layout;
    storage::IndexWriter writer(path, columns_);
    std::vector<std::vector<uint32_t>> codes(layout.fields());
    while (row < end) {
      CellBuffer group(run.shape());
      while (row < end && group.rows() < storage::kRowGroupRows && BytesOf(group.states) < storage::kRowGroupBytes) {
        const auto [number, first] = run.Locate(row);
        const CellBlock block = run.block(number);
        const size_t count = std::min({block.rows() - first, storage::kRowGroupRows - group.rows(), end - row});
        group.Append({block.keys() + (first * group.words), count * group.words}, block.states(), first);
        row += count;
      }
      const size_t rows = group.rows();
      for (size_t field = 0; field < codes.size(); ++field) {
        codes[field].resize(rows);
        layout.Unpack(field, group.keys.data(), codes[field]);
      }
      std::vector<Column> states;
      for (const size_t position : stored_) {
        Column& column = states.emplace_back(std::move(group.states[position]));
        column.Pad(rows, false);
        if (const measure::State& state = context_.cube.schema[run.shape().states[position]];
            state.kind == &measure::kTopListKind) {
          column = measure::CutTopLists(state, column);
        }
      }
      writer.Write(codes, states);
    }
    return writer.Finish();
  }

  const Run& run_;
  std::span<const size_t> stored_;
  const OutputContext& context_;
  storage::IndexFileColumns columns_;
};

/// Notes the states that the files are to hold, and returns their positions among the run's.
std::vector<size_t> ChooseStates(const Run& run, bool takes_all, catalog::StoredIndex& stored) {
  std::vector<size_t> positions;
  for (size_t position = 0; position < stored.shape.states.size(); ++position) {
    if (run.HasValues(position) || takes_all) {
      positions.push_back(position);
      stored.stored_states.push_back(stored.shape.states[position]);
    }
  }
  return positions;
}

/// Null unless the index is to have such a copy.
RunPointer Reverse(const model::Index& index, const Run& run, const RollUpContext& context) {
  const std::vector<DimensionId>& order = run.shape().order;
  return index.layout.reverse_copy && order.size() > 1
             ? RollUp(run, context.codes.ShapeOf({order.rbegin(), order.rend()}, index.shape.states), context)
             : nullptr;
}

/// One after another, so the whole is not sorted. Null if there is no run. `ends` gets the row at which each ends.
RunPointer Concatenate(std::span<const RunPointer> parts, SpillArea& area, std::vector<uint32_t>& ends) {
  const auto first = std::ranges::find_if(parts, [](const RunPointer& part) { return part != nullptr; });
  if (first == parts.end()) {
    return nullptr;
  }
  auto whole = std::make_shared<Run>((*first)->shape(), area);
  for (const RunPointer& part : parts) {
    for (size_t number = 0; part && number < part->blocks(); ++number) {
      const CellBlock block = part->block(number);
      std::vector<Column> states(block.states().size());
      std::ranges::transform(block.states(), states.begin(), &Column::Copy);
      whole->Append({block.keys(), block.rows() * whole->shape().layout.words()}, std::move(states));
    }
    ends.push_back(whole->rows());
  }
  return whole;
}

}  // namespace

uint32_t FileCount(uint64_t rows, uint64_t bytes, const model::ModelSettings& settings) {
  const uint64_t by_size = DivideUp(bytes, uint64_t{settings.shard_size_mb} << 20);
  const uint64_t files = DivideUp(by_size + DivideUp(rows, settings.shard_rows), 2);
  return static_cast<uint32_t>(std::clamp<uint64_t>(files, settings.min_shards, settings.max_shards));
}

std::vector<Run> SplitIntoShards(const Run& run, const Spread& spread, uint32_t count, const RollUpContext& context) {
  constexpr size_t kBufferedRows = 1 << 18;
  constexpr size_t kBufferedBytes = 32 << 20;
  const RunShape& shape = run.shape();
  const size_t words = shape.layout.words();
  const size_t block_rows = std::clamp<size_t>(kBufferedRows / count, 1, Run::kBlockRows);
  std::vector<Run> shards;
  std::vector<CellBuffer> buffers;
  for (uint32_t shard = 0; shard < count; ++shard) {
    shards.emplace_back(shape, context.area);
    buffers.emplace_back(shape);
  }
  const auto flush = [&](size_t shard) {
    CellBuffer full = std::exchange(buffers[shard], CellBuffer(shape));
    if (full.rows() != 0) {
      shards[shard].Append(full.keys, std::move(full.states));
    }
  };
  std::vector<uint64_t> keys;
  std::vector<Column> states(shape.states.size());
  for (size_t number = 0; number < run.blocks(); ++number) {
    const CellBlock block = run.block(number);
    std::vector<std::vector<uint32_t>> rows_of_shard(count);
    for (uint32_t row = 0; const uint64_t hash : HashesOf(block, shape, spread, context.codes)) {
      rows_of_shard[hash % count].push_back(row++);
    }
    for (uint32_t shard = 0; shard < count; ++shard) {
      const std::vector<uint32_t>& rows = rows_of_shard[shard];
      if (rows.empty()) {
        continue;
      }
      keys.resize(rows.size() * words);
      for (size_t word = 0; word < keys.size(); ++word) {
        keys[word] = block.keys()[words == 1 ? rows[word] : (rows[word / words] * words) + (word % words)];
      }
      std::ranges::transform(block.states(), states.begin(),
                             [&rows](const Column& state) { return state.empty() ? Column() : state.Take(rows); });
      buffers[shard].Append(keys, states, 0);
      if (buffers[shard].rows() >= block_rows || BytesOf(buffers[shard].states) * count > kBufferedBytes) {
        flush(shard);
      }
    }
  }
  for (uint32_t shard = 0; shard < count; ++shard) {
    flush(shard);
  }
  return shards;
}

catalog::StoredIndex WriteIndex(const model::Index& index, const Run& run, const OutputContext& context,
                                const std::optional<ShardOfIndex>& part) {
  catalog::StoredIndex stored{.id = index.id, .shape = index.shape, .is_table = index.is_table, .rows = run.rows()};
  // All files of an index have the same columns.
  const std::vector<size_t> positions = ChooseStates(run, part && part->count > 1, stored);
  const CopyWriter writer(run, positions, context);
  model::ModelSettings settings = context.settings;
  settings.shard_rows = model::ShardRows(context.cube.schema, index, settings);
  const uint32_t files = part ? 1 : FileCount(run.rows(), writer.EstimateBytes(), settings);
  const std::string name = part ? fmt::format("{}-{}", index.id, UniqueSuffix()) : index.id;
  stored.copies.push_back(writer.Write(name, index.layout.shard_by, files));
  if (const RunPointer reversed = Reverse(index, run, context.cube)) {
    stored.copies.push_back(
        CopyWriter(*reversed, positions, context).Write(name + "-reverse", index.layout.shard_by, files));
  }
  for (catalog::StoredCopy& copy : part ? std::span(stored.copies) : std::span<catalog::StoredCopy>()) {
    copy.shards = part->count;
    copy.files.front().shard = part->number;
  }
  return stored;
}

catalog::StoredIndex WriteSharedIndex(const model::Index& index, std::span<const RunPointer> parts,
                                      const OutputContext& context) {
  catalog::StoredIndex stored{.id = index.id, .shape = index.shape, .is_table = index.is_table};
  std::vector<size_t> positions;
  const auto write = [&](std::span<const RunPointer> runs, const std::string& name) {
    std::vector<uint32_t> ends;
    const RunPointer whole = Concatenate(runs, context.cube.area, ends);
    if (!whole) {
      return;
    }
    positions = stored.copies.empty() ? ChooseStates(*whole, false, stored) : positions;
    stored.rows = whole->rows();
    for (catalog::StoredFile& file :
         stored.copies.emplace_back(CopyWriter(*whole, positions, context).Write(name, index.layout.shard_by, 1))
             .files) {
      file.part_ends = ends;
    }
  };
  write(parts, index.id);
  std::vector<RunPointer> reversed(parts.size());
  std::ranges::transform(parts, reversed.begin(),
                         [&](const RunPointer& part) { return part ? Reverse(index, *part, context.cube) : nullptr; });
  write(reversed, index.id + "-reverse");
  return stored;
}

}  // namespace kyanite::cubing
