#include "source/lake/metadata_files.h"

#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "base/activity.h"
#include "storage/files.h"

namespace kyanite::source {
namespace {

constexpr size_t kMostBytes = size_t{1} << 30;

template <typename T>
T Unwrap(arrow::Result<T> result, const std::string& path) {
  if (!result.ok()) {
    throw Damaged(path, result.status().message());
  }
  return std::move(result).ValueUnsafe();
}

Json ValueAt(const arrow::Array& array, int64_t row);

Json ObjectOf(const arrow::FieldVector& fields, const arrow::ArrayVector& arrays, int64_t row) {
  Json object = Json::object();
  for (size_t field = 0; field < fields.size(); ++field) {
    if (!arrays[field]->IsNull(row)) {
      object[fields[field]->name()] = ValueAt(*arrays[field], row);
    }
  }
  return object;
}

// NOLINTBEGIN(*-static-cast-downcast): the type's id says which class it is.
Json ValueAt(const arrow::Array& array, int64_t row) {
  if (array.IsNull(row)) {
    return nullptr;
  }
  switch (array.type_id()) {
    case arrow::Type::STRUCT:
      return ObjectOf(array.type()->fields(), static_cast<const arrow::StructArray&>(array).fields(), row);
    case arrow::Type::MAP: {
      const auto& map = static_cast<const arrow::MapArray&>(array);
      Json object = Json::object();
      for (int64_t entry = map.value_offset(row); entry < map.value_offset(row + 1); ++entry) {
        object[ValueAt(*map.keys(), entry).get<std::string>()] = ValueAt(*map.items(), entry);
      }
      return object;
    }
    case arrow::Type::LIST: {
      const auto& list = static_cast<const arrow::ListArray&>(array);
      Json items = Json::array();
      for (int64_t item = list.value_offset(row); item < list.value_offset(row + 1); ++item) {
        items.push_back(ValueAt(*list.values(), item));
      }
      return items;
    }
    case arrow::Type::INT32:
      return static_cast<const arrow::Int32Array&>(array).Value(row);
    case arrow::Type::INT64:
      return static_cast<const arrow::Int64Array&>(array).Value(row);
    case arrow::Type::BOOL:
      return static_cast<const arrow::BooleanArray&>(array).Value(row);
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return static_cast<const arrow::BinaryArray&>(array).GetView(row);
    default:
      return array.GetScalar(row).ValueOrDie()->ToString();
  }
}
// NOLINTEND(*-static-cast-downcast)

/// Its length comes first, in groups of seven bits.
std::string Unsnap(std::string_view bytes, const std::string& path) {
  uint64_t size = 0;
  for (size_t at = 0; at < std::min<size_t>(bytes.size(), 5) && (at == 0 || (bytes[at - 1] & 0x80) != 0); ++at) {
    size |= static_cast<uint64_t>(bytes[at] & 0x7f) << (7 * at);
  }
  std::string text(std::min<uint64_t>(size, 32 * bytes.size()), '\0');
  Unwrap(Unwrap(arrow::util::Codec::Create(arrow::Compression::SNAPPY), path)
             ->Decompress(std::ssize(bytes), reinterpret_cast<const uint8_t*>(bytes.data()), std::ssize(text),
                          reinterpret_cast<uint8_t*>(text.data())),
         path);
  return text;
}

}  // namespace

Json ParseJson(std::string_view text) {
  constexpr int kMostDepth = 200;
  int depth = 0;
  bool is_quoted = false;
  for (size_t at = 0; at < text.size(); at += is_quoted && text[at] == '\\' ? 2 : 1) {
    is_quoted = is_quoted != (text[at] == '"');
    depth += is_quoted ? 0 : text[at] == '{' || text[at] == '[' ? 1 : text[at] == '}' || text[at] == ']' ? -1 : 0;
    if (depth > kMostDepth) {
      throw UserError(ErrorCode::kLimitExceeded, "A table's metadata nests more than {} deep.", kMostDepth);
    }
  }
  return Json::parse(text);
}

Json ReadJson(const std::string& path) {
  const std::string bytes = storage::ReadBytes(path);
  return Reading(path,
                 [&] { return ParseJson(bytes.starts_with("\x1f\x8b") ? Decompress(bytes, "gzip", path) : bytes); });
}

std::string Decompress(std::string_view bytes, std::string_view codec, const std::string& path) {
  if (codec == "snappy") {
    return Unsnap(bytes, path);
  }
  if (codec != "zstandard" && codec != "deflate" && codec != "gzip") {
    throw Unsupported(path, fmt::format("the compression '{}'", codec));
  }
  arrow::util::GZipCodecOptions options;
  options.gzip_format = codec == "gzip" ? arrow::util::GZipFormat::GZIP : arrow::util::GZipFormat::DEFLATE;
  const auto decompressor =
      Unwrap(Unwrap(arrow::util::Codec::Create(
                        codec == "zstandard" ? arrow::Compression::ZSTD : arrow::Compression::GZIP, options),
                    path)
                 ->MakeDecompressor(),
             path);
  std::string text;
  while (!decompressor->IsFinished()) {
    const size_t start = text.size();
    text.resize(start + std::max({start, 4 * bytes.size(), size_t{4096}}));
    const auto step = Unwrap(
        decompressor->Decompress(std::ssize(bytes), reinterpret_cast<const uint8_t*>(bytes.data()),
                                 static_cast<int64_t>(text.size() - start), reinterpret_cast<uint8_t*>(&text[start])),
        path);
    bytes.remove_prefix(step.bytes_read);
    text.resize(start + step.bytes_written);
    if (text.size() > kMostBytes || (step.bytes_read == 0 && step.bytes_written == 0 && !decompressor->IsFinished())) {
      throw Damaged(path, "a compressed block is cut short, or larger than 1 GiB");
    }
  }
  return text;
}

void ReadParquet(const std::string& path, const std::function<bool(const std::string&)>& is_wanted,
                 const RecordVisitor& visit) {
  const auto file = Unwrap(parquet::arrow::OpenFile(storage::OpenInput(path), arrow::default_memory_pool()), path);
  const std::shared_ptr<parquet::FileMetaData> metadata = file->parquet_reader()->metadata();
  std::vector<int> columns;
  for (int column = 0; column < metadata->num_columns(); ++column) {
    if (is_wanted(metadata->schema()->Column(column)->path()->ToDotString())) {
      columns.push_back(column);
    }
  }
  std::vector<int> groups(metadata->num_row_groups());
  std::iota(groups.begin(), groups.end(), 0);
  const auto batches = Unwrap(file->GetRecordBatchReader(groups, columns), path);
  while (const std::shared_ptr<arrow::RecordBatch> batch = Unwrap(batches->Next(), path)) {
    CheckStopped();
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      Reading(path, [&] { visit(ObjectOf(batch->schema()->fields(), batch->columns(), row)); });
    }
  }
}

UserError Damaged(const std::string& path, std::string_view cause) {
  return {ErrorCode::kBadSource, "Cannot read {}: {:.300}.", path, cause};
}

void AddRewrites(std::vector<Rewrite>& all, std::span<const Rewrite> added) {
  constexpr size_t kMostPieces = 50'000;
  std::set<uint64_t> known;
  std::ranges::for_each(all, [&known](const Rewrite& rewrite) { known.insert(rewrite.after.front()); });
  std::ranges::copy_if(added, std::back_inserter(all),
                       [&known](const Rewrite& rewrite) { return !known.contains(rewrite.after.front()); });
  size_t pieces = 0;
  const auto last_dropped = std::ranges::find_if(std::views::reverse(all), [&pieces](const Rewrite& rewrite) {
    return (pieces += rewrite.before.size() + rewrite.after.size()) > kMostPieces;
  });
  all.erase(all.begin(), last_dropped.base());
}

std::vector<Rewrite> RewritesOf(std::span<const RewrittenPiece> pieces) {
  const auto is_whole = [](const Rewrite& rewrite) { return !rewrite.before.empty() && !rewrite.after.empty(); };
  std::map<std::string, Rewrite> by_partition;
  Rewrite all;
  for (const RewrittenPiece& piece : pieces) {
    for (Rewrite* rewrite : {&all, &by_partition[piece.partition]}) {
      (piece.is_added ? rewrite->after : rewrite->before).push_back(piece.version);
    }
  }
  std::vector<Rewrite> rewrites;
  std::ranges::move(by_partition | std::views::values, std::back_inserter(rewrites));
  return std::ranges::all_of(rewrites, is_whole) ? rewrites : is_whole(all) ? std::vector{all} : std::vector<Rewrite>();
}

}  // namespace kyanite::source
