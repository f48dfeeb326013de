// The first round's tasks. A record is labelled with a dimension; or with a state, after kValues, and its share.

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "base/names.h"
#include "catalog/serialization.h"
#include "cubing/read/global_dictionary.h"
#include "cubing/spill/spilled_dictionary.h"
#include "spark/task_context.h"
#include "storage/files.h"
#include "storage/index_writer.h"

namespace kyanite::spark {
namespace {

constexpr int64_t kValues = -1;

/// In sorted parts, and at least one.
void SendDictionary(const TaskContext& task, DimensionId id, const cube::Dictionary& dictionary) {
  size_t first = 0;
  do {
    std::vector<uint32_t> codes(std::min<size_t>(cube::Dictionary::kMaxSmallSize, dictionary.size() - first));
    std::iota(codes.begin(), codes.end(), first);
    const Column values = codes.empty() ? Column(dictionary.shape().storage) : dictionary.Decode(codes);
    std::string record = RecordWriter::Begin({static_cast<int64_t>(id)});
    cubing::Flatten({&values, 1}, record);
    task.output.Send(Position(id) % task.plan.reducers, record);
    first += codes.size();
  } while (first < dictionary.size());
}

void SendValues(const TaskContext& task, StateId id, const cubing::StarSource& split) {
  const uint32_t shares = task.plan.value_shares;
  std::vector<Column> waiting(shares);
  const auto flush = [&](uint32_t share) {
    std::string record = RecordWriter::Begin({kValues, static_cast<int64_t>(id), share});
    cubing::Flatten({&waiting[share], 1}, record);
    task.output.Send((Position(id) + share) % task.plan.reducers, record);
    waiting[share] = Column(Storage::kText);
  };
  std::ranges::generate(waiting, [] { return Column(Storage::kText); });
  const auto consume = [&](std::span<const Column> columns, size_t rows, size_t /*worker*/) {
    for (size_t row = 0; row < rows; ++row) {
      const auto share = static_cast<uint32_t>(columns[1].values<int64_t>()[row]);
      waiting[share].Append(columns[0], row, 1);
      if (waiting[share].bytes() > kRecordBytes) {
        flush(share);
      }
    }
  };
  task.reader.StreamInOrder(fmt::format("SELECT value, {} FROM ({})", cubing::ValueShare{.count = shares}.Sql(),
                                        cubing::DistinctValuesSql(task.model.schema[id], split)),
                            consume);
  // Even a share without values is numbered, since that may rewrite its earlier ones.
  for (uint32_t share = 0; share < shares; ++share) {
    flush(share);
  }
}

/// Unites sorted parts, a few at a time.
class DictionaryUnion {
 public:
  void Add(Column sorted, cubing::SpillArea& area) {
    constexpr size_t kMaxParts = 256;
    parts_.push_back(std::make_shared<cube::Dictionary>(std::move(sorted)));
    if (parts_.size() == kMaxParts) {
      parts_ = {Finish(area)};
    }
  }

  [[nodiscard]] std::shared_ptr<const cube::Dictionary> Finish(cubing::SpillArea& area) const {
    std::vector<const cube::Dictionary*> parts(parts_.size());
    std::ranges::transform(parts_, parts.begin(), [](const auto& part) { return part.get(); });
    return cubing::MergedDictionary(parts, area).dictionary();
  }

 private:
  std::vector<std::shared_ptr<const cube::Dictionary>> parts_;
};

std::string NewPath(const TaskContext& task, std::string_view label) {
  return fmt::format("{}/{}-{}.parquet", task.plan.shared_folder, label, UniqueSuffix());
}

}  // namespace

TaskReport MapPeriods(const TaskContext& task) {
  const model::CubeSchema& schema = task.model.schema;
  const model::IndexShape needed = model::UnionOf(cubing::AddressesOf(task.model.indexes));
  // Cubing each dimension alone yields its dictionary.
  std::vector<model::Index> singles{{.shape = {{}, {model::kRowsState}}}};
  for (const DimensionId id : needed.dimensions) {
    singles.push_back({.shape = {{id}, {model::kRowsState}}});
  }
  const cubing::FactInput fact_input{task.SplitFiles(), [&schema](const Piece& /*file*/, model::Day period) {
                                       return model::PeriodOf(period, schema.star.partition->every);
                                     }};
  const cubing::CubedFacts facts = task.CubeSplit(
      fact_input, cubing::Batch(cubing::AddressesOf(singles), std::vector<uint64_t>(schema.dimensions.size())));
  for (const DimensionId id : needed.dimensions) {
    SendDictionary(task, id, facts.cubed.codes[id]);
  }

  const model::Table part = task.SplitOf(fact_input);
  cubing::StarSource split = task.source;
  split.tables.front() = &part;
  for (const StateId id : needed.states) {
    if (cubing::DictionaryName(schema[id])) {
      SendValues(task, id, split);
    }
  }

  TaskReport report;
  facts.period_map.AddTo(report.ledger);
  for (const cubing::PeriodMap::Fed& period : facts.period_map.segments) {
    report.segments.push_back({{.range = period.range, .fact_rows = period.rows}});
  }
  return report;
}

TaskReport WriteDictionaries(const TaskContext& task) {
  const model::CubeSchema& schema = task.model.schema;
  const std::filesystem::path root = task.plan.root;
  std::map<int64_t, DictionaryUnion> unions;
  std::map<std::pair<int64_t, int64_t>, storage::ParquetWriter> values;
  const auto file_of = [&task](std::pair<int64_t, int64_t> share) -> std::string {
    return task.options.scratch / fmt::format("values-{}-{}.parquet", share.first, share.second);
  };
  while (std::optional<Record> record = ReadRecord()) {
    if (record->label[0] != kValues) {
      unions[record->label[0]].Add(std::move(record->columns.front()), task.area);
      continue;
    }
    const std::pair share(record->label[1], record->label[2]);
    const std::vector<storage::ParquetColumn> layout{{"value", ValueType::Named("VARCHAR")}};
    if (storage::ParquetWriter& file = values.try_emplace(share, file_of(share), layout).first->second;
        !record->columns.front().empty()) {
      file.BeginRowGroup();
      file.Write(record->columns.front());
    }
  }

  TaskReport report;
  std::vector<catalog::StoredDictionary>& stored = report.segments.emplace_back().dictionaries;
  stored.resize(schema.dimensions.size());
  for (const auto& [dimension, parts] : unions) {
    const std::string path = NewPath(task, "dictionary");
    stored[dimension] = storage::WriteDictionary(root / path, schema.dimensions[dimension], *parts.Finish(task.area));
    stored[dimension].path = path;
    storage::SyncFile(root / path);
  }
  auto known = catalog::Deserialize<catalog::Ledger>(task.plan.ledger);
  for (auto& [share, file] : values) {
    file.Finish();
    const std::string name = *cubing::DictionaryName(schema.states[share.first]);
    const std::string local = file_of(share);
    const std::string path = NewPath(task, "values");
    catalog::GlobalDictionary own = known.dictionaries[name];
    cubing::ExtendShare(own,
                        fmt::format("SELECT DISTINCT value FROM read_parquet({}, hive_partitioning = false)",
                                    model::FileListSql({&local, 1})),
                        task.reader, root, path, {static_cast<uint32_t>(share.second), task.plan.value_shares});
    storage::SyncFile(root / path);
    catalog::GlobalDictionary& all = report.ledger.dictionaries[name];
    all.size = std::max(all.size, own.size);
    std::ranges::move(own.files, std::back_inserter(all.files));
  }
  storage::SyncFile(root / task.plan.shared_folder);
  return report;
}

}  // namespace kyanite::spark
