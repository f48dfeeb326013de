#include "source/hive/hive_source.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <regex>

#include "base/activity.h"
#include "base/names.h"
#include "base/number_text.h"
#include "base/text.h"
#include "source/files/file_version.h"
#include "source/files/folder_walk.h"
#include "source/files/table_formats.h"
#include "source/hive/metastore.h"
#include "source/lake/delta_table.h"
#include "source/lake/iceberg_table.h"
#include "source/lake/uri.h"
#include "source/layout.h"
#include "storage/files.h"

namespace kyanite::source {
namespace {

using Parameters = std::map<std::string, std::string>;

std::string ValueOf(const Parameters& parameters, const std::string& name, const std::string& otherwise = "") {
  const auto found = parameters.find(name);
  return found == parameters.end() ? otherwise : found->second;
}

/// At the commas that lie outside brackets.
std::vector<std::string> SplitTypes(std::string_view list) {
  std::vector<std::string> parts(1);
  int depth = 0;
  for (const char letter : list) {
    depth += letter == '<' || letter == '(' ? 1 : letter == '>' || letter == ')' ? -1 : 0;
    letter == ',' && depth == 0 ? void(parts.emplace_back()) : parts.back().push_back(letter);
  }
  return parts;
}

Field FieldOf(const std::string& table, const std::string& name, const std::string& spelled, int depth = 0) {
  constexpr int kMostDepth = 100;
  static const Parameters kTypes{{"tinyint", "TINYINT"}, {"smallint", "SMALLINT"},   {"int", "INTEGER"},
                                 {"integer", "INTEGER"}, {"bigint", "BIGINT"},       {"float", "FLOAT"},
                                 {"double", "DOUBLE"},   {"boolean", "BOOLEAN"},     {"string", "VARCHAR"},
                                 {"varchar", "VARCHAR"}, {"char", "VARCHAR"},        {"binary", "BLOB"},
                                 {"date", "DATE"},       {"timestamp", "TIMESTAMP"}, {"decimal", "DECIMAL(10,0)"}};
  static const std::regex kDecimal(R"(decimal\(\d\d?, ?\d\d?\))");
  const size_t open = spelled.find_first_of("<(");
  const std::string kind = Lower(spelled.substr(0, open));
  const std::vector<std::string> inner =
      SplitTypes(open == std::string::npos ? "" : spelled.substr(open + 1, spelled.size() - open - 2));
  Field field{.name = name, .stored_names = {name}};
  if (depth < kMostDepth &&
      (kind == "struct" || (kind == "array" && inner.size() == 1) || (kind == "map" && inner.size() == 2))) {
    field.type = kind == "struct" ? Field::kStruct : kind == "array" ? Field::kList : Field::kMap;
    for (const std::string& part : inner) {
      const size_t colon = kind == "struct" ? part.find(':') : std::string::npos;
      field.children.push_back(
          FieldOf(table, kind == "struct" ? part.substr(0, colon) : name, part.substr(colon + 1), depth + 1));
    }
  } else if (kind == "decimal" && open != std::string::npos) {
    field.type = spelled.size() < 20 && std::regex_match(Lower(spelled), kDecimal) ? spelled : "";
  } else {
    field.type = ValueOf(kTypes, kind);
  }
  return field.type.empty() ? throw Unsupported(table, fmt::format("the column '{}' of type {}", name, spelled))
                            : field;
}

/// The files of a table that is neither Iceberg's nor Delta's.
class HiveLister {
 public:
  HiveLister(const std::string& name, const HiveTable& table) : name_(name), table_(table) {}

  Layout List() && {
    for (const HiveColumns* columns : {&table_.columns, &table_.partition_keys}) {
      for (const auto& [name, type] : *columns) {
        layout_.fields.emplace_back(FieldOf(name_, name, type)).is_partition = columns == &table_.partition_keys;
      }
    }
    root_ = PathOfUri(table_.storage.location);
    if (IsRemote(root_) && !table_.partitions.empty()) {  // One listing is quicker than one for each partition.
      under_root_ = storage::ListFiles(root_);
    }
    for (const HiveStorage& stored :
         table_.partition_keys.empty() ? std::span(&table_.storage, 1) : std::span(table_.partitions)) {
      Add(stored);
    }
    return std::move(layout_);
  }

 private:
  [[nodiscard]] model::CsvOptions TextOptions(const HiveStorage& stored) const {
    Parameters all = table_.parameters;
    all.insert(stored.parameters.begin(), stored.parameters.end());
    for (const char* setting :
         {"escape.delim", "skip.footer.line.count", "serialization.last.column.takes.rest", "timestamp.formats"}) {
      if (const std::string value = ValueOf(all, setting, "0"); value != "0" && value != "false") {
        throw Unsupported(name_, fmt::format("the setting {}", setting));
      }
    }
    if (!SameName(ValueOf(all, "serialization.encoding", "utf-8"), "utf-8") ||
        ValueOf(all, "line.delim", "\n") != "\n") {
      throw Unsupported(name_, "text in another encoding or with other line ends");
    }
    // Hive takes a number for the byte's value.
    const std::string delimiter = ValueOf(all, "field.delim", ValueOf(all, "serialization.format", "1"));
    const std::optional<int8_t> byte = ParseNumber<int8_t>(delimiter);
    return {.delimiter = byte ? std::string(1, static_cast<char>(*byte)) : delimiter.substr(0, 1),
            .null_text = ValueOf(all, "serialization.null.format", "\\N"),
            .skip = ParseNumber<uint32_t>(ValueOf(all, "skip.header.line.count", "0"))};
  }

  /// Without its piece.
  [[nodiscard]] ListedFile FileIn(const HiveStorage& stored) const {
    ListedFile file;
    if (stored.serde.ends_with(".LazySimpleSerDe") && stored.input_format.ends_with(".TextInputFormat")) {
      file.format = model::SourceFormat::kCsv;
      file.text = TextOptions(stored);
    } else if (stored.input_format.ends_with(".OrcInputFormat")) {
      file.format = model::SourceFormat::kOrc;
    } else if (!stored.input_format.ends_with(".MapredParquetInputFormat")) {
      throw Unsupported(name_, fmt::format("the format {} with {}", stored.input_format, stored.serde));
    }
    for (size_t key = 0; key < std::min(stored.values.size(), table_.partition_keys.size()); ++key) {
      file.constants[table_.partition_keys[key].first] =
          stored.values[key] == "__HIVE_DEFAULT_PARTITION__" ? std::nullopt : std::optional(stored.values[key]);
      file.partition += QuoteText(stored.values[key]);
    }
    return file;
  }

  [[nodiscard]] std::vector<FileStamp> FilesIn(const std::string& folder) const {
    if (under_root_ && folder.starts_with(root_ + "/")) {
      return {std::ranges::lower_bound(*under_root_, folder + "/", {}, &FileStamp::path),
              std::ranges::lower_bound(*under_root_, folder + "0", {}, &FileStamp::path)};
    }
    if (!folder.starts_with("s3://") && !storage::FolderExists(folder)) {
      throw UserError(ErrorCode::kNotFound, "{} has its rows in {}, which is gone. Put it back, or drop its partition.",
                      name_, folder);
    }
    return storage::ListFiles(folder);
  }

  void Add(const HiveStorage& stored) {
    CheckStopped();
    const ListedFile alike = FileIn(stored);
    const std::string folder = PathOfUri(stored.location);
    for (const FileStamp& listed : FilesIn(folder)) {
      const std::filesystem::path names = listed.path.substr(folder.size() + 1);
      std::ranges::for_each(names,
                            [&folder](const std::filesystem::path& name) { RefuseFormatOf(name.native(), folder); });
      const std::optional<FileStamp> stamp = IsRemote(folder) ? listed : FileStamp::Of(listed.path);
      if (!stamp || stamp->size == 0 ||
          std::ranges::any_of(names, [](const auto& name) { return IsHidden(name.native()); })) {
        continue;
      }
      for (const char* ending : {".bz2", ".deflate", ".lz4", ".lzo", ".snappy"}) {
        if (alike.format == model::SourceFormat::kCsv && stamp->path.ends_with(ending)) {
          throw Unsupported(name_, fmt::format("text in {} files", ending));
        }
      }
      const uint64_t version = StableHash(fmt::format("{} {} {} {} {} {}", StampVersion(*stamp), alike.partition,
                                                      static_cast<int>(alike.format), alike.text.delimiter.value_or(""),
                                                      alike.text.null_text.value_or(""), alike.text.skip.value_or(0)));
      layout_.files.emplace_back(alike).piece = {.path = stamp->path,
                                                 .size = stamp->size,
                                                 .version = version,
                                                 .modified_ns = stamp->modified_ns,
                                                 .identity = stamp->identity,
                                                 .is_listed = true};
    }
  }

  const std::string& name_;
  const HiveTable& table_;
  std::string root_;
  std::optional<std::vector<FileStamp>> under_root_;
  Layout layout_;
};

class HiveSource final : public Source {
 public:
  HiveSource(model::ConnectionDefinition connection, std::string table)
      : connection_(std::move(connection)), table_(std::move(table)) {}

  [[nodiscard]] Sight Look() const override {
    const HiveTable table =
        CallInTime([connection = connection_, name = table_] { return FetchHiveTable(connection, name); });
    const std::string name = "Table " + table_;
    const std::string provider = Lower(ValueOf(table.parameters, "spark.sql.sources.provider", "hive"));
    if (SameName(ValueOf(table.parameters, "table_type"), "iceberg")) {
      return SeeIcebergFile(PathOfUri(ValueOf(table.parameters, "metadata_location")));
    }
    if (provider == "delta") {
      return OpenDeltaTable(PathOfUri(ValueOf(table.storage.parameters, "path", table.storage.location)), nullptr)
          ->Look();
    }
    if (table.is_view) {
      throw UserError(ErrorCode::kNotSupported,
                      "{} is a view of Hive's. Define its tables, and its SELECT as a table's `sql`.", name);
    }
    if (SameName(ValueOf(table.parameters, "transactional"), "true")) {
      throw Unsupported(name, "Hive's transactional format");
    }
    // Spark leaves the partitions of its older tables out of the metastore.
    const bool hides_partitions = ValueOf(table.parameters, "spark.sql.sources.schema.numPartCols", "0") != "0" &&
                                  provider != "hive" &&
                                  ValueOf(table.parameters, "spark.sql.partitionProvider") != "catalog";
    if ((provider != "hive" && provider != "parquet" && provider != "orc") || hides_partitions) {
      throw Unsupported(name, fmt::format("a layout of Spark's own for the format '{}'", provider));
    }
    const auto layout = std::make_shared<const Layout>(HiveLister(name, table).List());
    std::string state = fmt::format("{} {}", table.columns, table.partition_keys);
    std::ranges::for_each(layout->files,
                          [&state](const ListedFile& file) { state += fmt::format(" {}", file.piece.version); });
    return {.state = "hive " + StableDigest(state),
            .read = [layout](const model::Table* /*known*/) { return *layout; }};
  }

 private:
  model::ConnectionDefinition connection_;
  std::string table_;
};

}  // namespace

std::unique_ptr<Source> OpenHiveTable(const model::ConnectionDefinition& connection, const std::string& table) {
  return std::make_unique<HiveSource>(connection, table);
}

}  // namespace kyanite::source
