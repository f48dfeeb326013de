// read_orc(paths): ORC files through Arrow's reader, a stripe for each thread. Columns match by name, and the options
// mean what they mean to DuckDB's own readers.

#include <arrow/adapters/orc/adapter.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <duckdb/common/hive_partitioning.hpp>
#include <duckdb/common/multi_file/multi_file_list.hpp>
#include <duckdb/common/multi_file/multi_file_reader.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/function/table/arrow.hpp>
#include <duckdb/main/extension/extension_loader.hpp>

#include <algorithm>
#include <atomic>
#include <set>

#include "base/text.h"
#include "sql/duckdb/extensions.h"
#include "sql/duckdb/internal.h"
#include "sql/read/arrow_input.h"
#include "sql/read/orc_timestamps.h"

namespace kyanite::sql {
namespace {

void Check(const arrow::Status& status, const std::string& path) {
  if (!status.ok()) {
    throw dd::InvalidInputException("Cannot read the ORC file %s: %s", path, status.message());
  }
}

template <typename T>
T Unwrap(arrow::Result<T> result, const std::string& path) {
  Check(result.status(), path);
  return *std::move(result);
}

std::unique_ptr<arrow::adapters::orc::ORCFileReader> Open(dd::ClientContext& context, const std::string& path) {
  return Unwrap(arrow::adapters::orc::ORCFileReader::Open(OpenArrowInput(context, path), arrow::default_memory_pool()),
                path);
}

dd::ArrowTableSchema Convert(dd::ClientContext& context, const arrow::Schema& schema, const std::string& path) {
  dd::ArrowSchemaWrapper exported;
  Check(arrow::ExportSchema(schema, &exported.arrow_schema), path);
  dd::ArrowTableSchema converted;
  dd::ArrowTableFunction::PopulateArrowTableSchema(context, converted, exported.arrow_schema);
  return converted;
}

/// DuckDB hands a scan's state from thread to thread by atomics that ThreadSanitizer does not see. This shows it that
/// order, if it is the state's last member and each thread passes it before and after its turn.
class Turnstile {
 public:
  Turnstile() = default;
  Turnstile(const Turnstile&) = delete;
  Turnstile& operator=(const Turnstile&) = delete;
  ~Turnstile() { Pass(); }

  void Pass() const { ++passes_; }

 private:
  mutable std::atomic<uint64_t> passes_ = 0;
};

struct OrcFile {
  std::string path;
  dd::case_insensitive_map_t<int> columns;          // Their positions.
  dd::case_insensitive_map_t<dd::Value> constants;  // Its path, and the values of its folders.
  std::set<int> timestamps;                         // The positions of those that OrcTimestamps reads.
};

struct OrcData final : dd::TableFunctionData {
  std::vector<OrcFile> files;
  std::vector<std::pair<size_t, int64_t>> stripes;  // Each file's number, and the stripe's in it.
  dd::vector<std::string> names;
  dd::vector<dd::LogicalType> types;
  uint64_t rows = 0;
  Turnstile turnstile;

  void AddColumn(dd::ClientContext& context, const std::string& name, const dd::LogicalType& type, bool overrides) {
    const auto known = std::ranges::find_if(names, [&name](const std::string& other) { return SameName(other, name); });
    if (known == names.end()) {
      names.push_back(name);
      types.push_back(type);
    } else {
      dd::LogicalType& own = types[known - names.begin()];
      own = overrides ? type : dd::LogicalType::MaxLogicalType(context, own, type);
    }
  }
};

dd::unique_ptr<dd::FunctionData> Bind(dd::ClientContext& context, dd::TableFunctionBindInput& input,
                                      dd::vector<dd::LogicalType>& types, dd::vector<std::string>& names) {
  const auto reader = dd::MultiFileReader::Create(input.table_function);
  const auto paths = reader->CreateFileList(context, input.inputs[0]);
  dd::MultiFileOptions options;
  for (const auto& [key, value] : input.named_parameters) {
    reader->ParseOption(key, value, options, context);
  }
  options.AutoDetectHivePartitioning(*paths, context);

  auto data = dd::make_uniq<OrcData>();
  for (const dd::OpenFileInfo& found : paths->GetAllFiles()) {
    const auto orc = Open(context, found.path);
    dd::ArrowTableSchema schema = Convert(context, *Unwrap(orc->ReadSchema(), found.path), found.path);
    OrcFile& file = data->files.emplace_back(found.path);
    for (size_t column = 0; column < schema.GetNames().size(); ++column) {
      const dd::LogicalType& type = schema.GetTypes()[column];
      const bool is_timestamp =
          type.id() == dd::LogicalTypeId::TIMESTAMP_NS || type.id() == dd::LogicalTypeId::TIMESTAMP_TZ;
      data->AddColumn(context, schema.GetNames()[column],
                      type.id() == dd::LogicalTypeId::TIMESTAMP_NS ? dd::LogicalType::TIMESTAMP : type, false);
      if (is_timestamp) {
        file.timestamps.insert(static_cast<int>(column));
      }
      file.columns[schema.GetNames()[column]] = column;
    }
    for (int64_t stripe = 0; stripe < orc->NumberOfStripes(); ++stripe) {
      data->stripes.emplace_back(data->files.size() - 1, stripe);
    }
    data->rows += orc->NumberOfRows();
  }
  for (OrcFile& file : data->files) {
    for (const auto& [key, text] : dd::HivePartitioning::Parse(options.hive_partitioning ? file.path : "")) {
      const dd::Value& value = file.constants[key] = options.GetHivePartitionValue(text, key, context);
      data->AddColumn(context, key, value.type(), true);
    }
    if (options.filename) {
      file.constants[options.filename_column] = file.path;
      data->AddColumn(context, options.filename_column, dd::LogicalType::VARCHAR, true);
    }
  }
  names = data->names;
  types = data->types;
  return data;
}

struct GlobalScan final : dd::GlobalTableFunctionState {
  [[nodiscard]] dd::idx_t MaxThreads() const override { return MAX_THREADS; }

  dd::vector<dd::column_t> columns;
  std::atomic<size_t> next_stripe = 0;
  Turnstile turnstile;
};

struct LocalScan final : dd::LocalTableFunctionState {
  size_t stripe = 0;
  size_t rows_left = 0;
  std::vector<int> positions;  // Of the columns that `batches` has.
  std::unique_ptr<arrow::adapters::orc::ORCFileReader> orc;
  std::shared_ptr<arrow::RecordBatchReader> batches;
  std::optional<OrcTimestamps> timestamps;
};

/// The positions, ascending, of the columns that the file has to give.
std::set<int> ColumnsToRead(const OrcData& data, const OrcFile& file, const GlobalScan& scan) {
  std::set<int> positions;
  for (const dd::column_t column : scan.columns) {
    if (column < data.names.size() && file.columns.contains(data.names[column])) {
      positions.insert(file.columns.at(data.names[column]));
    }
  }
  return positions;
}

/// False at the end.
bool OpenNextStripe(dd::ClientContext& context, const OrcData& data, GlobalScan& scan, LocalScan& local) {
  const size_t next = scan.next_stripe++;
  if (next >= data.stripes.size()) {
    return false;
  }
  const auto [number, stripe] = data.stripes[local.stripe = next];
  const OrcFile& file = data.files[number];
  local.batches.reset();
  local.timestamps.reset();
  local.positions.clear();
  local.orc = Open(context, file.path);
  local.rows_left = local.orc->GetStripeInformation(stripe).num_rows;
  std::vector<int> timestamps;
  for (const int position : ColumnsToRead(data, file, scan)) {
    (file.timestamps.contains(position) ? timestamps : local.positions).push_back(position);
  }
  if (!local.positions.empty()) {
    Check(local.orc->Seek(local.orc->GetStripeInformation(stripe).first_row_id), file.path);
    local.batches = Unwrap(local.orc->NextStripeReader(STANDARD_VECTOR_SIZE, local.positions), file.path);
  }
  if (!timestamps.empty()) {
    local.timestamps.emplace(context, file.path, stripe, std::move(timestamps));
  }
  return true;
}

void ReadChunk(dd::ClientContext& context, const OrcData& data, GlobalScan& scan, LocalScan& local,
               dd::DataChunk& output) {
  while (local.rows_left == 0) {
    if (!OpenNextStripe(context, data, scan, local)) {
      return;
    }
  }
  const OrcFile& file = data.files[data.stripes[local.stripe].first];
  dd::DataChunk read;
  size_t rows = std::min<size_t>(local.rows_left, STANDARD_VECTOR_SIZE);
  if (local.batches) {
    const std::shared_ptr<arrow::RecordBatch> batch = Unwrap(local.batches->Next(), file.path);
    Check(batch ? arrow::Status::OK() : arrow::Status::Invalid("a stripe ends early"), file.path);
    dd::ArrowTableSchema schema = Convert(context, *batch->schema(), file.path);
    dd::ArrowScanLocalState exported(dd::make_uniq<dd::ArrowArrayWrapper>(), context);
    Check(arrow::ExportRecordBatch(*batch, &exported.chunk->arrow_array), file.path);
    read.Initialize(context, schema.GetTypes());
    read.SetCardinality(rows = batch->num_rows());
    dd::ArrowTableFunction::ArrowToDuckDB(exported, schema.GetColumns(), read);
  }
  local.rows_left -= rows;
  if (local.timestamps) {
    local.timestamps->Next(rows);
  }

  output.SetCardinality(rows);
  for (size_t position = 0; position < scan.columns.size(); ++position) {
    dd::Vector& target = output.data[position];
    const std::string name = scan.columns[position] < data.names.size() ? data.names[scan.columns[position]] : "";
    if (const auto constant = file.constants.find(name); constant != file.constants.end()) {
      target.Reference(constant->second);
    } else if (const auto own = file.columns.find(name);
               own != file.columns.end() && file.timestamps.contains(own->second)) {
      FillHeld(local.timestamps->Microseconds(own->second), 0, rows, target);
    } else if (own != file.columns.end()) {
      dd::VectorOperations::Cast(context,
                                 read.data[std::ranges::find(local.positions, own->second) - local.positions.begin()],
                                 target, read.size());
    } else {
      target.Reference(dd::Value(target.GetType()));
    }
  }
}

void Scan(dd::ClientContext& context, dd::TableFunctionInput& input, dd::DataChunk& output) {
  const auto& data = input.bind_data->Cast<OrcData>();
  auto& scan = input.global_state->Cast<GlobalScan>();
  scan.turnstile.Pass();
  ReadChunk(context, data, scan, input.local_state->Cast<LocalScan>(), output);
  scan.turnstile.Pass();
  data.turnstile.Pass();
}

}  // namespace

void RegisterOrcReader(dd::DatabaseInstance& database) {
  dd::TableFunction function("read_orc", {dd::LogicalType::VARCHAR}, Scan, Bind);
  function.init_global = [](dd::ClientContext&,
                            dd::TableFunctionInitInput& input) -> dd::unique_ptr<dd::GlobalTableFunctionState> {
    auto scan = dd::make_uniq<GlobalScan>();
    scan->columns = input.column_ids;
    scan->turnstile.Pass();
    return scan;
  };
  function.init_local = [](dd::ExecutionContext&, dd::TableFunctionInitInput&,
                           dd::GlobalTableFunctionState*) -> dd::unique_ptr<dd::LocalTableFunctionState> {
    return dd::make_uniq<LocalScan>();
  };
  function.get_partition_data = [](dd::ClientContext&, dd::TableFunctionGetPartitionInput& input) {
    return dd::OperatorPartitionData(input.local_state->Cast<LocalScan>().stripe);
  };
  function.cardinality = [](dd::ClientContext&, const dd::FunctionData* data) {
    return dd::make_uniq<dd::NodeStatistics>(data->Cast<OrcData>().rows);
  };
  function.projection_pushdown = true;
  dd::MultiFileReader::AddParameters(function);
  RefuseCopies(function);
  dd::ExtensionLoader(database, kCatalogName).RegisterFunction(dd::MultiFileReader::CreateFunctionSet(function));
}

}  // namespace kyanite::sql
