#include "cubing/read/global_dictionary.h"

#include <algorithm>
#include <utility>

#include "base/names.h"
#include "base/text.h"
#include "cubing/write/snapshot.h"
#include "storage/id_finder.h"
#include "storage/index_writer.h"
#include "storage/integrity.h"
#include "storage/parquet_writer.h"

namespace kyanite::cubing {
namespace {

/// A smaller file is read whole sooner than its finder.
constexpr uint64_t kLeastBytesWithFinder = 256 << 10;

/// DuckDB does not check the pages' checksums.
void RefuseDamage(const std::filesystem::path& root, const catalog::DataFile& file) {
  if (const std::optional<std::string> damage = storage::VerifyFile(root, file)) {
    throw storage::DamagedFile(root / file.path, *damage);
  }
}

/// Nothing if the SELECT of `value` and `id` has no rows.
std::optional<catalog::DictionaryFile> WriteValues(const std::string& select, SourceReader& reader,
                                                   const std::filesystem::path& root, const std::string& path) {
  const model::Table table{.columns = {{"value", ValueType::Named("VARCHAR")}, {"id", ValueType::Named("BIGINT")}},
                           .select = select};
  catalog::StoredSnapshot written = *WriteSnapshot(root / path, table, reader);
  written.path = path;
  return written.rows == 0 ? std::nullopt
                           : std::optional(catalog::DictionaryFile{static_cast<catalog::DataFile&>(written)});
}

std::string NewValuesSql(const catalog::GlobalDictionary& dictionary, const std::string& values,
                         const std::string& known, ValueShare share) {
  return fmt::format(
      "SELECT value, (row_number() OVER () - 1) * {} + {} AS id FROM (SELECT value FROM ({}) ANTI JOIN ({}) USING "
      "(value) ORDER BY value)",
      share.count, dictionary.size + share.number, values, known);
}

void AddFile(catalog::GlobalDictionary& dictionary, const catalog::DictionaryFile& file, SourceReader& reader,
             const std::filesystem::path& root) {
  dictionary.files.push_back(file);
  const std::vector<Column> last =
      reader.Fetch(fmt::format("SELECT max(id) FROM ({})", DictionarySql({.files = {file}}, root)));
  dictionary.size = std::max<uint64_t>(dictionary.size, last.front().values<int64_t>().front() + 1);
}

/// Streams `column` of the SELECT in the order of its values' hashes. The salt keeps anyone from choosing two values
/// with the same hash, and by chance 126 bits are as good as never the same.
void StreamByHash(const std::string& select, std::string_view column, const std::string& salt, SourceReader& reader,
                  const std::function<void(const Column&, size_t row, storage::ValueHash)>& take) {
  reader.StreamInOrder(
      fmt::format(
          "SELECT {0}, (h >> 65)::BIGINT AS high, (h & 9223372036854775807::UHUGEINT)::BIGINT AS low FROM (SELECT "
          "{0}, md5_number({1} || value) AS h FROM ({2})) ORDER BY high, low",
          column, QuoteText(salt), select),
      [&take](std::span<const Column> columns, size_t rows, size_t /*worker*/) {
        for (size_t row = 0; row < rows; ++row) {
          take(columns[0], row, {columns[1].values<int64_t>()[row], columns[2].values<int64_t>()[row]});
        }
      });
}

/// Writes each of the values with its number, or with NULL if no finder has it, and returns the SELECT of them.
std::string FindValues(const catalog::GlobalDictionary& dictionary, const std::string& values, SourceReader& reader,
                       const DictionaryFolder& folder) {
  std::vector<storage::IdFinder> finders;
  for (const catalog::DictionaryFile& file : dictionary.files) {
    if (file.finder) {
      finders.emplace_back(folder.root, *file.finder);
    }
  }
  storage::ParquetWriter parquet(folder.root / folder.scratch,
                                 {{"value", ValueType::Named("VARCHAR")}, {"id", ValueType::Named("BIGINT"), true}});
  Column texts(Storage::kText);
  Column ids(Storage::kInt64);
  const auto flush = [&] {
    parquet.BeginRowGroup();
    parquet.Write(std::exchange(texts, Column(Storage::kText)));
    parquet.Write(std::exchange(ids, Column(Storage::kInt64)));
  };
  StreamByHash(values, "value", dictionary.salt, reader, [&](const Column& own, size_t row, storage::ValueHash hash) {
    std::optional<int64_t> id;
    for (auto finder = finders.begin(); !id && finder != finders.end(); ++finder) {
      id = finder->Find(hash);
    }
    texts.Append(own, row, 1);
    ids.Pad(texts.size(), !id);
    ids.values<int64_t>().back() = id.value_or(0);
    if (texts.size() == storage::kRowGroupRows) {
      flush();
    }
  });
  if (!texts.empty()) {
    flush();
  }
  parquet.Finish();
  return DictionarySql({.files = {{{folder.scratch}}}}, folder.root);
}

}  // namespace

std::string DistinctValuesSql(const measure::State& state, const StarSource& source) {
  FactSelect values(source);
  values.AddValue(state);
  return fmt::format("SELECT DISTINCT c0 AS value FROM ({}) WHERE c0 IS NOT NULL", values.Sql());
}

void ExtendShare(catalog::GlobalDictionary& dictionary, const std::string& values, SourceReader& reader,
                 const std::filesystem::path& root, const std::string& path, ValueShare share) {
  constexpr size_t kMaxFiles = 32;
  for (size_t file = share.number; file < dictionary.files.size(); file += share.count) {
    RefuseDamage(root, dictionary.files[file]);
  }
  const std::string known =
      fmt::format("FROM ({}) WHERE {} = {}", DictionarySql(dictionary, root), share.Sql(), share.number);
  std::string select = NewValuesSql(dictionary, values, known, share);
  if (dictionary.files.size() + 1 >= kMaxFiles + share.count) {
    select = known + " UNION ALL " + select;
    dictionary.files.clear();
  }
  if (const std::optional<catalog::DictionaryFile> file = WriteValues(select, reader, root, path)) {
    AddFile(dictionary, *file, reader, root);
  }
}

std::string ExtendDictionary(catalog::GlobalDictionary& dictionary, const std::string& values, SourceReader& reader,
                             const DictionaryFolder& folder) {
  catalog::GlobalDictionary read = dictionary;  // The files that are read whole.
  const bool has_finders =
      std::erase_if(read.files, [](const catalog::DictionaryFile& file) { return file.finder; }) != 0;
  std::ranges::for_each(read.files, [&folder](const catalog::DataFile& file) { RefuseDamage(folder.root, file); });
  const std::string found = has_finders ? FindValues(dictionary, values, reader, folder) : "";
  const std::string others = has_finders ? fmt::format("FROM ({}) WHERE id IS NULL", found) : values;
  if (const std::optional<catalog::DictionaryFile> file =
          WriteValues(NewValuesSql(dictionary, others, DictionarySql(read, folder.root), {}), reader, folder.root,
                      folder.new_path("parquet"))) {
    AddFile(dictionary, *file, reader, folder.root);
    read.files.push_back(*file);
  }
  return DictionarySql(read, folder.root) +
         (has_finders ? fmt::format(" UNION ALL FROM ({}) WHERE id IS NOT NULL", found) : "");
}

void CompactDictionary(catalog::GlobalDictionary& dictionary, SourceReader& reader, const DictionaryFolder& folder) {
  std::vector<catalog::DictionaryFile>& files = dictionary.files;
  size_t first = files.size();  // Of those to merge.
  uint64_t later_bytes = 0;
  for (size_t file = files.size(); file-- > 0; later_bytes += files[file].bytes) {
    first = files[file].bytes <= later_bytes ? file : first;
  }
  if (first != files.size()) {
    const catalog::GlobalDictionary merged{.files = {files.begin() + first, files.end()}};
    std::ranges::for_each(merged.files, [&folder](const catalog::DataFile& file) { RefuseDamage(folder.root, file); });
    const catalog::DictionaryFile file =
        *WriteValues(DictionarySql(merged, folder.root), reader, folder.root, folder.new_path("parquet"));
    files.resize(first);
    files.push_back(file);
  }
  for (catalog::DictionaryFile& file : files) {
    if (file.finder || file.bytes < kLeastBytesWithFinder) {
      continue;
    }
    dictionary.salt = dictionary.salt.empty() ? UniqueSuffix() : dictionary.salt;
    const std::string path = folder.new_path("ids");
    storage::IdFinderWriter finder(folder.root / path);
    StreamByHash(DictionarySql({.files = {file}}, folder.root), "id", dictionary.salt, reader,
                 [&finder](const Column& ids, size_t row, storage::ValueHash hash) {
                   finder.Add({hash, ids.values<int64_t>()[row]});
                 });
    file.finder = finder.Finish();
    file.finder->path = path;
  }
}

catalog::GlobalDictionary NumberByValue(const Column& integers, const ValueType& type,
                                        const std::filesystem::path& root, const std::string& path) {
  constexpr int64_t kExactInDouble = int64_t{1} << 53;
  const std::vector<int64_t>& values = integers.values<int64_t>();
  if (values.empty()) {
    return {};
  }
  const auto [least, greatest] = std::ranges::minmax(values);
  const int64_t limit = type.kind == TypeKind::kFloat ? kExactInDouble : INT64_MAX - UINT32_MAX;
  if (least < -limit || greatest > limit) {
    throw UserError(
        ErrorCode::kDataLoss,
        "A built segment counts integers that are too large to become {}. Give the column its old type in `columns`.",
        type.name);
  }
  storage::ParquetWriter parquet(root / path, {{.name = "value", .type = ValueType::Named("VARCHAR")},
                                               {.name = "id", .type = ValueType::Named("BIGINT")}});
  for (size_t first = 0; first < values.size(); first += storage::kRowGroupRows) {
    Column ids(Storage::kInt64);
    ids.Append(integers, first, std::min<size_t>(storage::kRowGroupRows, values.size() - first));
    Column texts(Storage::kText);
    for (const int64_t id : ids.values<int64_t>()) {
      texts.values<std::string_view>().push_back(
          texts.Keep(fmt::format("{}{}", id, type.kind == TypeKind::kFloat ? ".0" : "")));
    }
    parquet.BeginRowGroup();
    parquet.Write(texts);
    parquet.Write(ids);
  }
  catalog::DataFile file = parquet.Finish();
  file.path = path;
  return {static_cast<uint64_t>(std::max<int64_t>(greatest + 1, 0)), {{file}}};
}

std::string DictionarySql(const catalog::GlobalDictionary& dictionary, const std::filesystem::path& root) {
  std::vector<std::string> paths;
  paths.reserve(dictionary.files.size());
  for (const catalog::DataFile& file : dictionary.files) {
    paths.push_back(AbsolutePath(root / file.path));
  }
  return paths.empty() ? "SELECT '' AS value, 0::BIGINT AS id WHERE false"
                       : fmt::format("SELECT value, id FROM read_parquet({}, hive_partitioning = false)",
                                     model::FileListSql(paths));
}

}  // namespace kyanite::cubing
