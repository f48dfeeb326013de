#include "statistics/size_model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "cube/dictionary.h"
#include "cube/shard.h"
#include "cubing/aggregate/sort_order.h"
#include "measure/registry.h"
#include "model/definition_words.h"
#include "statistics/estimates.h"
#include "storage/index_writer.h"

namespace kyanite::statistics {
namespace {

constexpr double kRowGroup = cube::Dictionary::kMaxSmallSize;

uint64_t Mix(uint64_t hash, uint64_t code) {
  constexpr uint64_t kOddConstant = 0xD6E8'FEB8'6659'FD93;
  hash = (hash + code + 1) * kOddConstant;
  return (hash ^ (hash >> 32)) * kOddConstant;
}

/// The start of each row's period, as a dimension.
model::Dimension PeriodDimension(const model::Partition& partition) {
  const std::string& value = partition.value.sql;
  const std::string time = partition.format.empty() ? value
                                                    : fmt::format("try_strptime(CAST({} AS VARCHAR), {})", value,
                                                                  QuoteText(partition.format));
  return {.value = {.sql = fmt::format("CAST(date_trunc('{}', {}) AS DATE)",
                                       model::kCalendarUnitWords.at(Position(partition.every)), time),
                    .type = ValueType::Named("DATE"),
                    .tables = {0}}};
}

/// Of the values that are not NULL, around their mean or around zero.
double Deviation(const Column& column, bool around_mean) {
  return column.Visit([&](const auto& values) {
    double sum = 0;
    double squares = 0;
    if constexpr (!std::is_same_v<ElementOf<decltype(values)>, std::string_view>) {
      for (const auto value : values) {
        sum += static_cast<double>(value);
        squares += static_cast<double>(value) * static_cast<double>(value);
      }
    }
    const double count =
        std::max<double>(1, std::ssize(values) - (around_mean ? std::ranges::count(column.nulls(), 1) : 0));
    return std::sqrt(std::max(0.0, (squares / count) - (around_mean ? std::pow(sum / count, 2) : 0)));
  });
}

/// Of a delta-packed integer that varies by about so much from cell to cell.
double PackedBytes(double deviation) {
  constexpr double kSpread = 8;  // A block's width is that of its largest and its smallest step.
  return std::log2(1 + (kSpread * deviation)) / 8;
}

}  // namespace

SamplingContext Sampler::For(std::string step) const {
  const auto report = [this, step = std::move(step)](double done) {
    if (progress) {
      progress(step, done);
    }
  };
  report(0);
  return {reader, threads, report};
}

uint64_t Sampler::Count(const std::string& select) const {
  return reader.Fetch(select).front().values<int64_t>().front();
}

uint64_t SourceBytes(std::span<const model::Table* const> tables) {
  uint64_t bytes = 0;
  for (const model::Table* table : std::set(tables.begin(), tables.end())) {
    std::ranges::for_each(table->files, [&bytes](const Piece& file) { bytes += file.size; });
  }
  return bytes;
}

std::string SampleSql(const model::Table& table, uint64_t rows, uint64_t wanted) {
  return rows <= wanted ? table.select
                        : fmt::format("SELECT * FROM ({}) USING SAMPLE {:.12f} PERCENT (bernoulli, 1)", table.select,
                                      100.0 * wanted / rows);
}

SizeModel::SizeModel(const model::CubeSchema& schema, const cubing::StarSource& source, const model::IndexShape& used,
                     const Sampler& sampler)
    : schema_(schema),
      source_(source),
      sampler_(sampler),
      columns_(schema.dimensions.size()),
      states_(schema.states.size()) {
  constexpr uint64_t kMostRows = 1 << 16;
  constexpr uint64_t kMostValues = 1 << 23;
  std::ignore = sampler.For("sampling " + schema.star.fact.name);
  const uint64_t rows = sampler.Count(fmt::format("SELECT count(*) FROM ({})", source.tables.front()->select));
  const uint64_t wanted = std::min(kMostRows, kMostValues / (used.dimensions.size() + used.states.size() + 1));
  fraction_ = rows <= wanted ? 1 : static_cast<double>(wanted) / rows;
  const model::Table part{.select = SampleSql(*source.tables.front(), rows, wanted)};
  cubing::StarSource sampled = source;
  sampled.tables.front() = &part;

  cubing::FactSelect select(sampled);
  select.Add(schema.star.partition ? PeriodDimension(*schema.star.partition).value : Expression{.sql = "0"});
  std::map<DimensionId, size_t> dimensions;
  std::map<StateId, size_t> states;
  for (const DimensionId id : used.dimensions) {
    dimensions[id] = select.Add(schema[id].value);
  }
  for (const StateId id : used.states) {
    if (id != model::kRowsState) {
      states[id] = select.AddValue(schema[id]);
    }
  }
  const std::vector<Column> sample = sampler.reader.Fetch(select.Sql());
  const size_t size = sample.front().size();
  fact_rows_ = size / fraction_;
  periods_ = Encode(sample.front());
  periods_.distinct = periods_.seen;
  for (const auto [id, position] : dimensions) {
    columns_[Position(id)] = Encode(sample[position]);
  }
  for (const auto [id, position] : states) {
    const Column& values = sample[position];
    const bool is_integer = values.storage() == Storage::kInt64 || values.storage() == Storage::kInt128;
    states_[Position(id)] = {schema[id].kind == &measure::kBitmapKind ? Encode(values).distinct
                             : is_integer                             ? Deviation(values, false)
                                                                      : 0,
                             static_cast<double>(std::ranges::count(values.nulls(), 1)) / std::max<size_t>(size, 1)};
  }
}

SizeModel::SampledColumn SizeModel::Encode(const Column& values) const {
  constexpr double kNumberBytes = 3;
  constexpr double kTextCompression = 0.8;
  std::vector<uint64_t> hashes = cube::ShardHashes(values);
  SampledColumn column{.width = values.storage() == Storage::kInt64 ? kNumberBytes : sizeof(double)};
  std::unordered_map<uint64_t, uint32_t> codes;
  for (uint64_t& hash : hashes) {
    column.codes.push_back(codes.try_emplace(hash, codes.size()).first->second);
    hash = Mix(0, column.codes.back());
  }
  column.seen = std::max<size_t>(codes.size(), 1);
  column.distinct = Extrapolate(hashes);
  column.deviation = values.storage() == Storage::kInt64 ? std::optional(Deviation(values, true)) : std::nullopt;
  if (values.storage() == Storage::kText && !values.empty()) {
    double letters = 0;
    std::ranges::for_each(values.values<std::string_view>(), [&letters](auto text) { letters += text.size(); });
    column.width = 1 + (kTextCompression * letters / values.size());
  }
  return column;
}

/// Chao and Lin's estimate, from the values that the sample has once and twice. It is low for skewed data.
double SizeModel::Extrapolate(std::span<const uint64_t> hashes) const {
  constexpr uint64_t kCount = 3;  // A slot's two lowest bits count its hash, up to three times.
  const int bits = std::bit_width((hashes.size() * 3 / 2) + 1);
  std::vector<uint64_t> slots(size_t{1} << bits);
  std::array<double, kCount + 1> at_least{};
  for (const uint64_t hash : hashes) {
    size_t at = hash >> (64 - bits);
    while (slots[at] != 0 && (slots[at] | kCount) != (hash | kCount)) {
      at = (at + 1) & (slots.size() - 1);
    }
    if (const uint64_t count = (slots[at] & kCount) + 1; count <= kCount) {
      slots[at] = (hash & ~kCount) | count;
      ++at_least.at(count);
    }
  }
  const double once = at_least[1] - at_least[2];
  const double twice = at_least[2] - at_least[3];
  const double unseen =
      once == 0 || fraction_ == 1 ? 0 : once * once / ((2 * twice) + (once * fraction_ / (1 - fraction_)));
  return std::max(1.0, at_least[1] + unseen);
}

bool SizeModel::Determines(DimensionId from, DimensionId to) {
  constexpr size_t kEnoughRepeats = 200;
  constexpr size_t kValuesPerException = 20;
  const auto [entry, is_new] = dependencies_.try_emplace({from, to}, false);
  const SampledColumn& finer = columns_[Position(from)];
  const SampledColumn& coarser = columns_[Position(to)];
  const size_t rows = finer.codes.size();
  if (!is_new || from == to || rows == 0 || coarser.codes.empty() || finer.seen < coarser.seen ||
      rows - finer.seen < std::min(kEnoughRepeats, (rows + 2) / 3)) {
    return entry->second;
  }
  constexpr uint32_t kUnseen = UINT32_MAX;
  constexpr uint32_t kSeveral = UINT32_MAX - 1;
  size_t exceptions_left = std::min<size_t>(finer.seen, rows - finer.seen) / kValuesPerException;
  std::vector<uint32_t> partners(finer.seen, kUnseen);
  for (size_t row = 0; row < rows; ++row) {
    uint32_t& partner = partners[finer.codes[row]];
    if (partner == kUnseen) {
      partner = coarser.codes[row];
    } else if (partner != coarser.codes[row] && partner != kSeveral) {
      if (exceptions_left-- == 0) {
        return false;
      }
      partner = kSeveral;
    }
  }
  return entry->second = true;
}

std::vector<double> SizeModel::Branching(std::span<const DimensionId> order) {
  std::vector<double> parts;
  for (const DimensionId id : order) {
    double known = 1;
    for (const DimensionId earlier : order.first(parts.size())) {
      known = std::max(known, Determines(earlier, id)   ? Cardinality(id)
                              : Determines(id, earlier) ? Cardinality(earlier)
                                                        : 1);
    }
    parts.push_back(std::max(1.0, Cardinality(id) / known));
  }
  return parts;
}

std::vector<DimensionId> SizeModel::OrderOf(const model::IndexShape& shape, const model::IndexLayout& layout) const {
  std::vector<uint64_t> cardinalities(columns_.size());
  for (const DimensionId id : shape.dimensions) {
    cardinalities[Position(id)] = std::llround(Cardinality(id));
  }
  return cubing::ChooseSortOrder({.shape = shape, .layout = layout}, cardinalities);
}

std::vector<uint64_t> SizeModel::HashRows(const std::vector<DimensionId>& dimensions) const {
  std::vector<uint64_t> hashes(periods_.codes.size());
  std::ranges::transform(hashes, periods_.codes, hashes.begin(), Mix);
  for (const DimensionId id : dimensions) {
    std::ranges::transform(hashes, columns_[Position(id)].codes, hashes.begin(),
                           [](uint64_t hash, uint32_t code) { return Mix(hash, code); });
  }
  return hashes;
}

double SizeModel::Rows(const std::vector<DimensionId>& dimensions) {
  if (const auto counted = counted_.find(dimensions); counted != counted_.end()) {
    return counted->second;
  }
  const auto [entry, is_new] = estimated_.try_emplace(dimensions);
  if (is_new) {
    entry->second = Extrapolate(HashRows(dimensions));
  }
  return entry->second;
}

bool SizeModel::IsCounted(const std::vector<DimensionId>& dimensions) const {
  return fraction_ == 1 || dimensions.empty() || counted_.contains(dimensions);
}

void SizeModel::CountRows(std::span<const std::vector<DimensionId>> indexes) {
  model::Model model{.schema = schema_};
  for (const std::vector<DimensionId>& dimensions : indexes) {
    model::Index& index =
        model.indexes.emplace_back(std::to_string(model.indexes.size()), model::IndexShape{dimensions});
    if (schema_.star.partition) {
      index.shape.dimensions.push_back(IdAt<DimensionId>(schema_.dimensions.size()));
    }
  }
  if (schema_.star.partition) {
    model.schema.dimensions.push_back(PeriodDimension(*schema_.star.partition));
  }
  const catalog::ModelStatistics found = SampleModel(model, source_, sampler_.For("counting the rows of indexes"));
  for (size_t number = 0; number < indexes.size(); ++number) {
    counted_[indexes[number]] = std::max<double>(1, found.index_rows.at(model.indexes[number].id));
  }
}

double SizeModel::StateBytes(StateId id, double rows) const {
  constexpr double kUnpackedBytes = 7.5;
  constexpr double kBitmapBytesPerCell = 6;
  constexpr double kBitmapBytesPerValue = 2.5;
  const measure::State& state = schema_[id];
  const auto [magnitude, nulls] = states_[Position(id)];
  const double facts = std::max(1.0, fact_rows_ / rows);  // In a cell.
  if (state.kind == &measure::kRowCountKind || state.kind == &measure::kNullCountKind) {
    return rows * PackedBytes(std::sqrt(state.kind == &measure::kRowCountKind ? facts - 1 : facts * nulls));
  }
  if (!state.kind->is_sketch()) {
    return rows * (state.argument.type.storage() != Storage::kInt64
                       ? kUnpackedBytes
                       : PackedBytes(magnitude * (state.kind == &measure::kSumKind ? std::sqrt(facts) : 1)));
  }
  if (state.kind == &measure::kBitmapKind) {  // Its `magnitude` is the count of values.
    return rows * (kBitmapBytesPerCell + (kBitmapBytesPerValue * std::min(facts, magnitude)));
  }
  const model::Index alone{.shape = {.states = {id}}};
  const catalog::ModelStatistics statistics{.rows = static_cast<uint64_t>(fact_rows_),
                                            .index_rows = {{alone.id, static_cast<uint64_t>(rows)}}};
  return static_cast<double>(EstimateIndex(schema_, alone, &statistics)->bytes);
}

double SizeModel::ShareOfChanges(const std::vector<DimensionId>& alike, DimensionId id) {
  constexpr size_t kEnoughPairs = 100;
  const auto [entry, is_new] = pairs_.try_emplace(alike);
  if (is_new) {
    std::unordered_map<uint64_t, uint32_t> last_rows;
    for (uint32_t row = 0; const uint64_t hash : HashRows(alike)) {
      if (const auto [last, is_first] = last_rows.try_emplace(hash, row); !is_first) {
        entry->second.emplace_back(std::exchange(last->second, row), row);
      }
      ++row;
    }
  }
  const auto differs = [&codes = columns_[Position(id)].codes](auto pair) {
    return codes[pair.first] != codes[pair.second];
  };
  return entry->second.size() < kEnoughPairs
             ? 1
             : 1.0 * std::ranges::count_if(entry->second, differs) / entry->second.size();
}

double SizeModel::ColumnBytes(const SampledColumn& column, double rows, double runs, double stretches) const {
  constexpr double kBytesPerRun = 1;
  constexpr double kBytesPerPackedRun = 5;
  constexpr double kPackedBlock = 128;  // Its width is that of its largest step.
  const auto packed = [&](double deviation) {
    const double within = PackedBytes(deviation * stretches / std::max(runs, stretches));
    const double row = within + ((PackedBytes(deviation) - within) * std::min(1.0, kPackedBlock * stretches / rows));
    return std::min(rows * row, runs * kBytesPerPackedRun);
  };
  const double row_groups = segments() * std::ceil(rows / segments() / kRowGroup);
  const double page_values = std::min(runs, row_groups * column.distinct);
  const double code = std::ceil(std::log2(column.distinct)) / 8;
  const cube::Dictionary::Shape shape{column.deviation ? Storage::kInt64 : Storage::kText,
                                      static_cast<uint32_t>(column.distinct)};
  if (storage::TakesDictionaryPages(shape, static_cast<size_t>(page_values / row_groups))) {
    return std::min(rows * code, runs * (code + kBytesPerRun)) + (page_values * column.width);
  }
  return (column.deviation ? packed(*column.deviation) : std::min(rows, 2 * runs) * column.width) +
         (storage::StoresCodes(shape) ? packed(column.distinct / 4) : 0);
}

double SizeModel::Bytes(const model::IndexShape& shape, const model::IndexLayout& layout) {
  constexpr double kFooterBytes = 300;
  constexpr double kBytesPerColumnChunk = 190;
  const double rows = Rows(shape.dimensions);
  const double row_groups = segments() * std::ceil(rows / segments() / kRowGroup);
  double bytes = (segments() * kFooterBytes) +
                 (row_groups * kBytesPerColumnChunk * (shape.dimensions.size() + shape.states.size()));
  const std::vector<DimensionId> order = OrderOf(shape, layout);
  const std::vector<double> parts = Branching(order);
  double runs = segments();  // In which the columns so far are constant.
  for (size_t position = 0; position < order.size(); ++position) {
    const double stretches = std::exchange(runs, std::min(rows, runs * parts[position]));
    double own = runs;
    if (!layout.sort_by.empty() && position >= layout.sort_by.size()) {  // It may follow from those, or nearly.
      std::vector<DimensionId> first(layout.sort_by);
      std::ranges::sort(first);
      own = std::min(runs, Rows(first) + (rows * ShareOfChanges(first, order[position])));
    }
    bytes += ColumnBytes(columns_[Position(order[position])], rows, own, stretches);
  }
  for (const StateId id : shape.states) {
    bytes += StateBytes(id, rows);
  }
  return bytes * (layout.reverse_copy ? 2 : 1);
}

double SizeModel::DictionaryBytes(DimensionId id) const {
  constexpr double kFileBytes = 400;
  return kFileBytes + (Cardinality(id) * columns_[Position(id)].width);
}

}  // namespace kyanite::statistics
