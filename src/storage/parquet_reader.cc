#include "storage/parquet_reader.h"

#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <numeric>
#include <optional>
#include <utility>

#include "base/names.h"
#include "catalog/segment.h"
#include "storage/disk_cache.h"
#include "storage/integrity.h"
#include "storage/parquet_format.h"

namespace kyanite::storage {
namespace {

using Physical = parquet::Type;

/// Appends Parquet's values to a column of the storage that HeldStorage gives.
template <typename T>
void AppendHeld(std::span<const T> values, const parquet::ColumnDescriptor& descriptor, Column& column) {
  if constexpr (std::is_same_v<T, parquet::ByteArray>) {
    for (const T& value : values) {
      column.values<std::string_view>().push_back(column.Keep(std::string_view(value)));
    }
  } else if constexpr (std::is_same_v<T, parquet::FixedLenByteArray>) {
    for (const T& value : values) {
      Int128 swapped = 0;
      std::memcpy(&swapped, value.ptr, std::min<size_t>(sizeof swapped, descriptor.type_length()));
      column.values<Int128>().push_back(SwapBytes(swapped));
    }
  } else if constexpr (std::is_floating_point_v<T>) {
    column.values<double>().insert(column.values<double>().end(), values.begin(), values.end());
  } else {
    std::vector<int64_t>& held = column.values<int64_t>();
    const auto added = held.insert(held.end(), values.begin(), values.end());
    if (descriptor.converted_type() == parquet::ConvertedType::UINT_32) {
      std::transform(added, held.end(), added, [](int64_t value) { return static_cast<uint32_t>(value); });
    }
  }
}

Storage HeldStorage(Physical::type type) {
  switch (type) {
    case Physical::BYTE_ARRAY:
      return Storage::kText;
    case Physical::FIXED_LEN_BYTE_ARRAY:
      return Storage::kInt128;
    case Physical::FLOAT:
    case Physical::DOUBLE:
      return Storage::kDouble;
    default:
      return Storage::kInt64;
  }
}

/// Moves the positions of the rows that have a value to those rows, and points the others at a NULL.
void SpreadOverNulls(const std::vector<int16_t>& levels, size_t values, ParquetReader::Coded& coded) {
  const auto null_position = static_cast<uint32_t>(coded.distinct.size());
  coded.distinct.Pad(null_position + 1, true);
  for (size_t row = levels.size(); row-- > 0;) {
    coded.positions[row] = levels[row] != 0 ? coded.positions[--values] : null_position;
  }
}

/// Without a dictionary, `distinct` gets every value, and `positions` stays empty unless there are NULLs.
template <typename ParquetType>
ParquetReader::Coded ReadAs(parquet::ColumnReader& untyped, size_t rows) {
  using T = ParquetType::c_type;
  auto& reader = static_cast<parquet::TypedColumnReader<ParquetType>&>(untyped);
  const bool has_dictionary = reader.GetExposedEncoding() == parquet::ExposedEncoding::DICTIONARY;
  ParquetReader::Coded coded{Column(HeldStorage(reader.type())), std::vector<uint32_t>(has_dictionary ? rows : 0)};
  std::vector<int16_t> levels(reader.descr()->max_definition_level() == 0 ? 0 : rows);
  const auto buffer = std::make_unique_for_overwrite<T[]>(has_dictionary ? 0 : rows);  // NOLINT(*-c-arrays)
  size_t values = 0;
  for (size_t done = 0; done < rows;) {
    int16_t* next_levels = levels.empty() ? nullptr : &levels[done];
    int64_t read = 0;
    int64_t batch = 0;
    if (has_dictionary) {
      const T* dictionary = nullptr;
      int32_t size = 0;
      batch = reader.ReadBatchWithDictionary(rows - done, next_levels, nullptr,
                                             reinterpret_cast<int32_t*>(&coded.positions[values]), &read, &dictionary,
                                             &size);
      AppendHeld(std::span(dictionary, done == 0 ? size : 0), *reader.descr(), coded.distinct);
    } else {
      batch = reader.ReadBatch(rows - done, next_levels, nullptr, buffer.get(), &read);
      AppendHeld(std::span<const T>(buffer.get(), read), *reader.descr(), coded.distinct);
    }
    if (batch <= 0) {
      throw parquet::ParquetException("a column ends early");
    }
    done += batch;
    values += read;
  }
  if (values < rows) {
    if (!has_dictionary) {
      coded.positions.resize(rows);
      std::iota(coded.positions.begin(), coded.positions.end(), 0U);
    }
    SpreadOverNulls(levels, values, coded);
  }
  uint32_t highest = 0;
  for (const uint32_t position : coded.positions) {
    highest = std::max(highest, position);
  }
  if (highest >= coded.distinct.size()) {
    throw parquet::ParquetException("a row lies outside its dictionary page");
  }
  return coded;
}

ParquetReader::Coded ReadAny(parquet::ColumnReader& reader, size_t rows) {
  switch (reader.type()) {
    case Physical::BOOLEAN:
      return ReadAs<parquet::BooleanType>(reader, rows);
    case Physical::INT32:
      return ReadAs<parquet::Int32Type>(reader, rows);
    case Physical::INT64:
      return ReadAs<parquet::Int64Type>(reader, rows);
    case Physical::FLOAT:
      return ReadAs<parquet::FloatType>(reader, rows);
    case Physical::DOUBLE:
      return ReadAs<parquet::DoubleType>(reader, rows);
    case Physical::FIXED_LEN_BYTE_ARRAY:
      return ReadAs<parquet::FLBAType>(reader, rows);
    case Physical::BYTE_ARRAY:
      return ReadAs<parquet::ByteArrayType>(reader, rows);
    default:
      throw parquet::ParquetException("a column has an unknown type");
  }
}

/// Opening a small file again for each column would take longer than decoding it.
std::optional<std::string> ReadIfSmallAndIntact(const std::filesystem::path& path, const catalog::DataFile& file) {
  constexpr uint64_t kMaxHeldBytes = 64 << 10;
  if (file.bytes > kMaxHeldBytes) {
    return std::nullopt;
  }
  std::string bytes(file.bytes + 1, '\0');
  bytes.resize(std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)).gcount());
  Checksum checksum;
  checksum.Add(bytes.data(), bytes.size());
  return bytes.size() == file.bytes && checksum.value() == file.checksum ? std::optional(std::move(bytes))
                                                                         : std::nullopt;
}

}  // namespace

struct ParquetReader::Parts {
  std::shared_ptr<arrow::io::RandomAccessFile> input;  // Null for a local file that is opened for each read.
  std::shared_ptr<parquet::FileMetaData> footer;
  size_t held_bytes = 0;

  [[nodiscard]] std::unique_ptr<parquet::ParquetFileReader> Open(const std::filesystem::path& path) const {
    parquet::ReaderProperties properties;
    properties.set_page_checksum_verification(true);
    return input ? parquet::ParquetFileReader::Open(input, properties, footer)
                 : parquet::ParquetFileReader::OpenFile(path, false, properties, footer);
  }

  [[nodiscard]] Coded ReadChunk(const ParquetReader& owner, size_t row_group, size_t column, Storage storage) const {
    try {
      const auto file = Open(owner.path_);
      const auto group = file->RowGroup(static_cast<int>(row_group));
      Coded coded =
          ReadAny(*group->ColumnWithExposeEncoding(static_cast<int>(column), parquet::ExposedEncoding::DICTIONARY),
                  group->metadata()->num_rows());
      if (std::max(coded.distinct.storage(), Storage::kInt128) != std::max(storage, Storage::kInt128)) {
        throw owner.Damaged("a column has the wrong type");
      }
      return coded;
    } catch (const parquet::ParquetException& error) {
      throw owner.Damaged(error.what());
    }
  }
};

ParquetReader::ParquetReader(const std::filesystem::path& root, const catalog::DataFile& file)
    : path_(root / file.path), parts_(std::make_unique<Parts>()) {
  if (IsRemote(path_.native())) {
    parts_->input = OpenCached(path_, file.bytes);
  } else if (std::optional<std::string> bytes = ReadIfSmallAndIntact(path_, file)) {
    parts_->held_bytes = bytes->size();
    parts_->input = std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(*std::move(bytes)));
  }
  if (parts_->held_bytes == 0) {
    CheckBeforeReading(root, file);
  }
  try {
    parts_->footer = parts_->Open(path_)->metadata();
  } catch (const parquet::ParquetException& error) {
    throw Damaged(error.what());
  }
}

ParquetReader::~ParquetReader() = default;

size_t ParquetReader::columns() const {
  return parts_->footer->num_columns();
}

size_t ParquetReader::row_groups() const {
  return parts_->footer->num_row_groups();
}

size_t ParquetReader::rows(size_t row_group) const {
  return parts_->footer->RowGroup(static_cast<int>(row_group))->num_rows();
}

size_t ParquetReader::bytes() const {
  constexpr size_t kBytesPerParsedChunk = 1000;
  return parts_->held_bytes + ((row_groups() + 1) * parts_->footer->num_columns() * kBytesPerParsedChunk);
}

std::string ParquetReader::note() const {
  const auto& entries = parts_->footer->key_value_metadata();
  return entries ? entries->Get(kNoteKey).ValueOr("") : "";
}

Column ParquetReader::Read(size_t row_group, size_t column, Storage storage) const {
  Coded coded = parts_->ReadChunk(*this, row_group, column, storage);
  return coded.positions.empty() ? std::move(coded.distinct) : coded.distinct.Take(coded.positions);
}

ParquetReader::Coded ParquetReader::ReadCoded(size_t row_group, size_t column, Storage storage) const {
  Coded coded = parts_->ReadChunk(*this, row_group, column, storage);
  if (coded.positions.empty()) {
    coded.positions.resize(coded.distinct.size());
    std::iota(coded.positions.begin(), coded.positions.end(), 0U);
  }
  return coded;
}

UserError ParquetReader::Damaged(std::string_view cause) const {
  return DamagedFile(path_, cause);
}

}  // namespace kyanite::storage
