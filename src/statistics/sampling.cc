#include "statistics/sampling.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "cube/distinct_sketch.h"
#include "cube/shard.h"
#include "cubing/aggregate/layers.h"
#include "cubing/read/star_encoder.h"

namespace kyanite::statistics {
namespace {

uint64_t Mix(uint64_t value) {
  constexpr uint64_t kOddConstant = 0xD6E8'FEB8'6659'FD93;
  value = (value ^ (value >> 32)) * kOddConstant;
  return (value ^ (value >> 32)) * kOddConstant;
}

/// One list of sketches for each thread.
class Sketches {
 public:
  Sketches(size_t threads, size_t count) : by_worker_(threads, std::vector<cube::DistinctSketch>(count)) {}

  cube::DistinctSketch& Of(size_t worker, size_t number) { return by_worker_[worker][number]; }

  [[nodiscard]] uint64_t Estimate(size_t number, uint64_t rows) const {
    cube::DistinctSketch all;
    for (const auto& sketches : by_worker_) {
      all.Merge(sketches[number]);
    }
    return std::min(rows, all.Estimate());
  }

 private:
  std::vector<std::vector<cube::DistinctSketch>> by_worker_;
};

std::optional<std::string> TextOf(const Column& column) {
  return column.IsNull(0) ? std::nullopt : std::optional<std::string>(column.values<std::string_view>().front());
}

struct ModelWorker {
  cubing::JoinedBatch batch;
  uint64_t rows = 0;
  std::vector<std::vector<uint64_t>> hashes;  // By dimension.

  void HashDimensions(const cubing::StarEncoder& encoder, std::span<const DimensionId> dimensions) {
    std::vector<uint32_t> codes(batch.rows);
    for (const DimensionId id : dimensions) {
      std::vector<uint64_t>& hashed = hashes[Position(id)];
      if (encoder.IsStreamed(id)) {
        hashed = cube::ShardHashes(encoder.Values(batch, id));
      } else {
        encoder.Codes(batch, id, codes.data());
        hashed.assign(codes.begin(), codes.end());
      }
      // Each dimension hashes in its own way, so that a combination's hash can be their sum.
      std::ranges::transform(hashed, hashed.begin(),
                             [salt = Mix(Position(id) + 1)](uint64_t value) { return Mix(value ^ salt); });
    }
  }

  void Sketch(std::span<const DimensionId> key, std::vector<uint64_t>& sums, cube::DistinctSketch& sketch) const {
    sums.assign(batch.rows, 0);
    for (const DimensionId id : key) {
      std::ranges::transform(sums, hashes[Position(id)], sums.begin(), std::plus());
    }
    for (const uint64_t sum : sums) {
      sketch.Add(Mix(sum));
    }
  }
};

}  // namespace

std::string BasisOf(const model::Table& table) {
  std::string basis = table.select;
  for (const Piece& file : table.files) {
    basis += fmt::format(" {} {}", file.size, file.is_listed ? file.version : file.modified_ns);
  }
  return StableDigest(basis);
}

std::string BasisOf(const cubing::StarSource& source) {
  std::string basis = model::Identity(source.star);
  for (const model::Table* table : source.tables) {
    basis += BasisOf(*table);
  }
  return StableDigest(basis);
}

catalog::TableStatistics SampleTable(const model::Table& table, const SamplingContext& context) {
  std::string totals = "SELECT count(*)";
  for (const model::TableColumn& column : table.columns) {
    totals += fmt::format(", count({0}), min({0})::VARCHAR, max({0})::VARCHAR", QuoteName(column.name));
  }
  const std::vector<Column> found = context.reader.Fetch(fmt::format("{} FROM ({})", totals, table.select));

  Sketches sketches(context.threads, table.columns.size());
  const auto consume = [&](std::span<const Column> columns, size_t rows, size_t worker) {
    for (size_t column = 0; column < columns.size(); ++column) {
      const std::vector<uint64_t> hashes = cube::ShardHashes(columns[column]);
      for (size_t row = 0; row < rows; ++row) {
        if (!columns[column].IsNull(row)) {
          sketches.Of(worker, column).Add(hashes[row]);
        }
      }
    }
  };
  context.reader.Stream(table.select, consume, context.progress);

  catalog::TableStatistics statistics{.basis = BasisOf(table),
                                      .rows = static_cast<uint64_t>(found[0].values<int64_t>().front())};
  for (size_t column = 0; column < table.columns.size(); ++column) {
    const auto own = std::span(found).subspan(1 + (column * 3), 3);
    const auto values = static_cast<uint64_t>(own[0].values<int64_t>().front());
    statistics.columns.push_back({table.columns[column].name, table.columns[column].type.name,
                                  sketches.Estimate(column, values), statistics.rows - values, TextOf(own[1]),
                                  TextOf(own[2])});
  }
  return statistics;
}

catalog::ModelStatistics SampleModel(const model::Model& model, const cubing::StarSource& source,
                                     const SamplingContext& context) {
  const std::vector<DimensionId> dimensions = model::UnionOf(cubing::AddressesOf(model.indexes)).dimensions;
  ThreadPool pool(context.threads);
  constexpr uint64_t kLookupBytes = 256 << 20;
  const cubing::StarEncoder encoder(model.schema, source, {.dimensions = dimensions}, context.reader,
                                    cubing::FactSelect(source), pool, kLookupBytes);

  // Combinations that differ only in dimensions that follow from others share a sketch.
  std::map<std::vector<DimensionId>, size_t> keys;
  const auto number_of = [&](std::span<const DimensionId> combination) {
    return keys.emplace(encoder.codes().dependencies->KeyOf(combination), keys.size()).first->second;
  };
  catalog::ModelStatistics statistics{.basis = BasisOf(source)};
  for (const DimensionId& id : dimensions) {
    statistics.cardinalities[model.schema[id].value.sql] = number_of(std::span(&id, 1));
  }
  for (const model::Index& index : model.indexes) {
    statistics.index_rows[index.id] = number_of(index.shape.dimensions);
  }

  Sketches sketches(context.threads, keys.size());
  std::vector<ModelWorker> workers(context.threads);
  const auto consume = [&](std::span<const Column> columns, size_t rows, size_t number) {
    ModelWorker& worker = workers[number];
    encoder.Join(columns, rows, worker.batch);
    worker.rows += worker.batch.rows;
    worker.hashes.resize(model.schema.dimensions.size());
    worker.HashDimensions(encoder, dimensions);
    std::vector<uint64_t> sums;
    for (const auto& [key, sketch] : keys) {
      worker.Sketch(key, sums, sketches.Of(number, sketch));
    }
  };
  context.reader.Stream(encoder.fact_select(), consume, context.progress);

  for (const ModelWorker& worker : workers) {
    statistics.rows += worker.rows;
  }
  for (auto* counts : {&statistics.cardinalities, &statistics.index_rows}) {
    for (auto& [name, count] : *counts) {
      count = sketches.Estimate(count, statistics.rows);  // Until now, the number of its sketch.
    }
  }
  return statistics;
}

}  // namespace kyanite::statistics
