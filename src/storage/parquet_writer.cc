#include "storage/parquet_writer.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_dict.h>
#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <arrow/io/memory.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/column_writer.h>
#include <parquet/exception.h>
#include <parquet/file_writer.h>

#include <limits>
#include <utility>

#include "base/error.h"
#include "storage/files.h"
#include "storage/integrity.h"
#include "storage/parquet_format.h"

namespace kyanite::storage {
namespace {

using parquet::LogicalType;
using Physical = parquet::Type;

std::pair<std::shared_ptr<const LogicalType>, Physical::type> ParquetTypeOf(const ValueType& type) {
  const auto unit = type.scale == 3   ? LogicalType::TimeUnit::MILLIS
                    : type.scale == 9 ? LogicalType::TimeUnit::NANOS
                                      : LogicalType::TimeUnit::MICROS;
  if (type.storage() == Storage::kInt128) {
    return {LogicalType::Decimal(type.kind == TypeKind::kDecimal ? type.precision : 38, type.scale),
            Physical::FIXED_LEN_BYTE_ARRAY};
  }
  switch (type.kind) {
    case TypeKind::kBoolean:
      return {LogicalType::None(), Physical::BOOLEAN};
    case TypeKind::kSigned:
      return {LogicalType::Int(type.bits, true), type.bits == 64 ? Physical::INT64 : Physical::INT32};
    case TypeKind::kUnsigned:
      return {LogicalType::Int(type.bits, false), Physical::INT32};
    case TypeKind::kDecimal:
      return {LogicalType::Decimal(type.precision, type.scale), Physical::INT64};
    case TypeKind::kFloat:
      return {LogicalType::None(), type.bits == 64 ? Physical::DOUBLE : Physical::FLOAT};
    case TypeKind::kDate:
      return {LogicalType::Date(), Physical::INT32};
    case TypeKind::kTime:
      return {LogicalType::Time(false, unit), Physical::INT64};
    case TypeKind::kTimestamp:
    case TypeKind::kInstant:
      return {LogicalType::Timestamp(type.kind == TypeKind::kInstant, unit), Physical::INT64};
    case TypeKind::kBlob:
      return {LogicalType::None(), Physical::BYTE_ARRAY};
    default:
      return {LogicalType::String(), Physical::BYTE_ARRAY};
  }
}

std::unique_ptr<parquet::ParquetFileWriter> OpenWriter(std::shared_ptr<arrow::io::OutputStream> sink,
                                                       const std::vector<ParquetColumn>& columns, bool is_for_duckdb) {
  parquet::WriterProperties::Builder properties;
  properties.enable_page_checksum();
  // Row groups are small and the footer's note describes them, so page indexes and most statistics only cost time.
  properties.disable_write_page_index()->set_size_statistics_level(parquet::SizeStatisticsLevel::None);
  properties.disable_statistics()->max_rows_per_page(1 << 15);
  properties.write_batch_size(is_for_duckdb ? 1 << 12 : 1 << 15);  // A dictionary is given up only between batches.
  properties.dictionary_pagesize_limit(is_for_duckdb ? 256 << 10 : std::numeric_limits<int32_t>::max());
  parquet::schema::NodeVector fields;
  for (const ParquetColumn& column : columns) {
    const auto [logical, physical] = ParquetTypeOf(column.type);
    fields.push_back(parquet::schema::PrimitiveNode::Make(
        column.name, column.nullable ? parquet::Repetition::OPTIONAL : parquet::Repetition::REQUIRED, logical, physical,
        physical == Physical::FIXED_LEN_BYTE_ARRAY ? static_cast<int>(sizeof(Int128)) : -1));
    // Arrow sets zstd up anew for each page, which costs more than a small page does.
    if (is_for_duckdb && physical != Physical::BYTE_ARRAY) {
      properties.enable_statistics(column.name);
    }
    if (column.coded || (is_for_duckdb && physical == Physical::BYTE_ARRAY)) {
      properties.compression(column.name, parquet::Compression::SNAPPY);
    } else if (physical == Physical::INT32 || physical == Physical::INT64) {
      properties.disable_dictionary(column.name)->encoding(column.name, parquet::Encoding::DELTA_BINARY_PACKED);
      properties.compression(column.name, parquet::Compression::SNAPPY);
    } else {
      properties.disable_dictionary(column.name)
          ->compression(column.name, is_for_duckdb ? parquet::Compression::SNAPPY : parquet::Compression::ZSTD);
    }
  }
  const auto schema = parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, fields);
  return parquet::ParquetFileWriter::Open(std::move(sink), std::static_pointer_cast<parquet::schema::GroupNode>(schema),
                                          properties.build());
}

/// Writes the rows that are not NULL, each as `convert` gives it.
template <typename ParquetType, typename Held, typename Convert>
void WriteAs(parquet::ColumnWriter& writer, const Column& column, Convert convert) {
  const std::vector<Held>& held = column.values<Held>();
  const auto values =
      std::make_unique_for_overwrite<typename ParquetType::c_type[]>(held.size());  // NOLINT(*-c-arrays)
  std::vector<int16_t> levels(writer.descr()->max_definition_level() == 0 ? 0 : held.size(), 1);
  if (levels.empty() || column.nulls().empty()) {
    std::ranges::transform(held, values.get(), convert);
  } else {
    for (size_t row = 0, count = 0; row < held.size(); ++row) {
      values[count] = convert(held[row]);
      levels[row] = column.IsNull(row) ? 0 : 1;
      count += levels[row];
    }
  }
  static_cast<parquet::TypedColumnWriter<ParquetType>&>(writer).WriteBatch(held.size(), levels.data(), nullptr,
                                                                           values.get());
}

template <typename ParquetType, typename Held>
void WriteNumbers(parquet::ColumnWriter& writer, const Column& column) {
  WriteAs<ParquetType, Held>(writer, column, [](Held value) { return static_cast<ParquetType::c_type>(value); });
}

void WriteWide(parquet::ColumnWriter& writer, const Column& column) {
  Column swapped(Storage::kInt128);
  swapped.Append(column, 0, column.size());
  std::ranges::transform(swapped.values<Int128>(), swapped.values<Int128>().begin(), SwapBytes);
  WriteAs<parquet::FLBAType, Int128>(writer, swapped, [](const Int128& value) {
    return parquet::FixedLenByteArray(reinterpret_cast<const uint8_t*>(&value));
  });
}

void WriteValues(parquet::ColumnWriter& writer, const Column& column) {
  switch (writer.type()) {
    case Physical::BOOLEAN:
      WriteNumbers<parquet::BooleanType, int64_t>(writer, column);
      break;
    case Physical::INT32:
      WriteNumbers<parquet::Int32Type, int64_t>(writer, column);
      break;
    case Physical::INT64:
      WriteNumbers<parquet::Int64Type, int64_t>(writer, column);
      break;
    case Physical::FLOAT:
      WriteNumbers<parquet::FloatType, double>(writer, column);
      break;
    case Physical::DOUBLE:
      WriteNumbers<parquet::DoubleType, double>(writer, column);
      break;
    case Physical::FIXED_LEN_BYTE_ARRAY:
      WriteWide(writer, column);
      break;
    default:
      WriteAs<parquet::ByteArrayType, std::string_view>(writer, column,
                                                        [](std::string_view text) { return parquet::ByteArray(text); });
  }
}

/// An Arrow dictionary array goes into the file as it is, where plain text would be hashed row by row.
void WriteCodedText(parquet::ColumnWriter& writer, const Column& distinct, std::span<const uint32_t> positions) {
  const size_t values = distinct.size() - (distinct.IsNull(distinct.size() - 1) ? 1 : 0);
  std::vector<int64_t> offsets{0};
  std::string bytes;
  for (const std::string_view text : std::span(distinct.values<std::string_view>()).first(values)) {
    offsets.push_back(static_cast<int64_t>(bytes.append(text).size()));
  }
  const bool nullable = writer.descr()->max_definition_level() != 0;
  std::vector<int16_t> levels(nullable ? positions.size() : 0);
  std::vector<uint8_t> valid_bits((levels.size() + 7) / 8);
  for (size_t row = 0; row < levels.size(); ++row) {
    levels[row] = positions[row] < values ? 1 : 0;
    valid_bits[row / 8] |= levels[row] << (row % 8);
  }
  const auto indices =
      std::make_shared<arrow::Int32Array>(positions.size(), arrow::Buffer::Wrap(positions.data(), positions.size()),
                                          nullable ? arrow::Buffer::Wrap(valid_bits) : nullptr);
  const auto dictionary = std::make_shared<arrow::LargeBinaryArray>(
      values, arrow::Buffer::FromVector(std::move(offsets)), arrow::Buffer::FromString(std::move(bytes)));
  const arrow::DictionaryArray array(arrow::dictionary(arrow::int32(), arrow::large_binary()), indices, dictionary);
  parquet::ArrowWriteContext context(arrow::default_memory_pool(), parquet::default_arrow_writer_properties().get());
  PARQUET_THROW_NOT_OK(writer.WriteArrow(levels.data(), nullptr, positions.size(), array, &context, nullable));
}

/// Takes the checksum of what passes through it.
class SummingOutput final : public arrow::io::OutputStream {  // NOLINT(misc-multiple-inheritance): Arrow's bases.
 public:
  SummingOutput(std::shared_ptr<OutputStream> output, Checksum& checksum)
      : output_(std::move(output)), checksum_(checksum) {}

  arrow::Status Write(const void* bytes, int64_t size) override {
    checksum_.Add(bytes, size);
    return output_->Write(bytes, size);
  }
  arrow::Status Close() override { return output_->Close(); }
  arrow::Status Abort() override { return output_->Abort(); }
  [[nodiscard]] arrow::Result<int64_t> Tell() const override { return output_->Tell(); }
  [[nodiscard]] bool closed() const override { return output_->closed(); }

 private:
  std::shared_ptr<OutputStream> output_;
  Checksum& checksum_;
};

}  // namespace

struct ParquetWriter::Parts {
  std::optional<std::filesystem::path> path;
  Checksum checksum;
  std::shared_ptr<arrow::io::OutputStream> sink;
  std::unique_ptr<parquet::ParquetFileWriter> file;
  parquet::RowGroupWriter* row_group = nullptr;

  template <typename Function>
  auto Guarded(Function function) {
    try {
      return function();
    } catch (const parquet::ParquetException& error) {
      throw UserError(ErrorCode::kStorage, "Cannot write {}: {}", path.value_or("a sample").string(), error.what());
    }
  }
};

ParquetWriter::ParquetWriter(const std::optional<std::filesystem::path>& path,
                             const std::vector<ParquetColumn>& columns, Reader reader)
    : parts_(std::make_unique<Parts>(path)) {
  parts_->Guarded([&] {
    if (path) {
      constexpr int64_t kBufferBytes = 1 << 18;
      const auto file = std::make_shared<SummingOutput>(OpenOutput(*path), parts_->checksum);
      PARQUET_ASSIGN_OR_THROW(
          parts_->sink, arrow::io::BufferedOutputStream::Create(kBufferBytes, arrow::default_memory_pool(), file));
    } else {
      parts_->sink = std::make_shared<arrow::io::MockOutputStream>();
    }
    parts_->file = OpenWriter(parts_->sink, columns, reader == Reader::kDuckDb);
  });
}

ParquetWriter::~ParquetWriter() {
  if (!parts_->sink->closed()) {
    std::ignore = parts_->sink->Abort();  // Closing would finish an upload.
  }
}

void ParquetWriter::BeginRowGroup() {
  parts_->Guarded([&] { parts_->row_group = parts_->file->AppendRowGroup(); });
}

void ParquetWriter::Write(const Column& values) {
  parts_->Guarded([&] { WriteValues(*parts_->row_group->NextColumn(), values); });
}

void ParquetWriter::WriteCoded(const Column& distinct, std::span<const uint32_t> positions) {
  if (distinct.storage() == Storage::kText && !distinct.IsNull(0)) {
    parts_->Guarded([&] { WriteCodedText(*parts_->row_group->NextColumn(), distinct, positions); });
    return;
  }
  Column values;
  values.Gather(distinct, positions);
  Write(values);
}

catalog::DataFile ParquetWriter::Finish(const std::string& note) {
  return parts_->Guarded([&] {
    if (!note.empty()) {
      parts_->file->AddKeyValueMetadata(arrow::key_value_metadata({kNoteKey}, {note}));
    }
    parts_->file->Close();
    PARQUET_ASSIGN_OR_THROW(const int64_t size, parts_->sink->Tell());
    PARQUET_THROW_NOT_OK(parts_->sink->Close());
    const std::optional<FileStamp> local = parts_->path ? FileStamp::Of(*parts_->path) : std::nullopt;
    return catalog::DataFile{.bytes = static_cast<uint64_t>(size),
                             .checksum = parts_->checksum.value(),
                             .modified_ns = local ? local->modified_ns : 0};
  });
}

}  // namespace kyanite::storage
