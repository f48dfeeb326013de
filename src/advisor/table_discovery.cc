#include "advisor/table_discovery.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "advisor/column_names.h"
#include "base/names.h"
#include "base/text.h"
#include "model/connection.h"
#include "source/files/file_listing.h"
#include "source/lake/lake_source.h"
#include "source/layout.h"
#include "source/source.h"
#include "sql/read/column_typing.h"
#include "storage/files.h"

namespace kyanite::advisor {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostTables = 200;

/// "sales" for sales.csv.gz, sales/, sales/*.csv and sales-*.csv.
std::string NameOf(const std::string& absolute) {
  const bool is_file = storage::StampOf(absolute).has_value();
  const std::string text =
      is_file || storage::FolderExists(absolute) ? absolute : absolute.substr(0, absolute.find_first_of("*?["));
  fs::path path = text;
  path = path.has_filename() ? path : path.parent_path();
  if (absolute.ends_with(".metadata.json")) {
    path = path.parent_path().parent_path();
  } else if (is_file) {
    path = IsCompressed(path) ? path.stem().stem() : path.stem();
  }
  return PlainName(path.filename().native());
}

/// Of the files and folders right inside it.
std::set<std::string> NamesIn(const std::string& folder) {
  std::set<std::string> names;
  if (IsRemote(folder)) {
    for (const FileStamp& file : storage::ListFiles(folder)) {
      const size_t start = folder.size() + (folder.ends_with('/') ? 0 : 1);
      names.insert(file.path.substr(start, file.path.find('/', start) - start));
    }
    return names;
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    names.insert(entry.path().filename());
  }
  return names;
}

/// A comment for each column that is text although most of its first values look like numbers, and so gets no measure.
void NoteNumbersAsText(DiscoveredTable& found, const sql::Database& database) {
  constexpr size_t kRows = 2000;
  constexpr std::string_view kNumber = R"(\s*[-+]?\d*\.?\d+\s*)";
  constexpr std::string_view kAmount = R"(\s*[-+(−]?[$€£¥]? ?\pN+([ .,'']\pN{3})*([.,]\pN+)? ?[%$€£)-]?\s*)";
  const model::Table& table = *found.profile.table;
  std::vector<std::string> names;
  std::vector<std::string> strays;
  for (const model::TableColumn& column : table.columns) {
    if (column.type.kind == TypeKind::kText &&
        std::ranges::find(found.definition.columns, column.name, &model::NamedSql::name) ==
            found.definition.columns.end()) {
      names.push_back(column.name);
      strays.push_back(
          fmt::format("CASE WHEN avg(regexp_full_match({0}, '{1}')::INT) > 0.8 THEN min(left({0}, 40)) FILTER (NOT "
                      "regexp_full_match({0}, '{2}')) END",
                      QuoteName(column.name), kAmount, kNumber));
    }
  }
  if (names.empty()) {
    return;
  }
  const std::vector<Column> values = database.MakeSourceReader("UTC")->Fetch(
      fmt::format("SELECT {} FROM (FROM ({}) LIMIT {})", fmt::join(strays, ", "), table.select, kRows));
  for (size_t position = 0; position < names.size(); ++position) {
    if (!values[position].IsNull(0)) {
      found.comments.push_back(fmt::format(
          "Column '{}' is left as text. It looks like numbers, but has the value '{}'. Mend such values, or "
          "convert it in a computed column.",
          names[position], values[position].values<std::string_view>().front()));
    }
  }
}

class Discoverer {
 public:
  Discoverer(const InferenceOptions& options, const sql::Database& database, const statistics::Sampler& sampler,
             std::vector<std::string>& warnings)
      : folder_(options.folder), csv_(options.csv), database_(database), sampler_(sampler), warnings_(warnings) {}

  void Add(const std::string& path) {
    if (path.empty() || path.find('\0') != std::string::npos ||
        (path.find("://") != std::string::npos && !IsRemote(path))) {
      throw UserError(ErrorCode::kBadRequest,
                      "{} is not a file, folder or glob that is local, on S3 or on HDFS. A connection's URL comes "
                      "alone, and its scheme is postgresql, mysql, kafka, hive, iceberg+https or iceberg+http.",
                      model::HoldsPassword(path) ? "The URL" : "'" + path + "'");
    }
    if (!IsFolder(path) || IsLake(path)) {
      AddEntry(path);
      return;
    }
    std::vector<std::string> entries;
    std::vector<std::string> others;
    for (const std::string& name : NamesIn(PathFrom(folder_, path))) {
      if (!name.starts_with('_') && !name.starts_with('.')) {
        const std::string own = PathFrom({}, fs::path(path) / name);
        (IsData(own) ? entries : others).push_back(own);
      }
    }
    const bool has_lake = std::ranges::any_of(entries, [this](const std::string& entry) { return IsLake(entry); });
    if (!has_lake && (entries.size() > 1 ? AreAlike(entries) : others.empty() || entries.empty())) {
      AddFolder(path, entries, others);
      return;
    }
    for (const auto* list : {&entries, &others}) {
      std::ranges::for_each(*list, [this](const std::string& entry) { AddEntry(entry); });
    }
  }

  std::vector<DiscoveredTable> tables;

 private:
  [[nodiscard]] bool IsFolder(const std::string& path) const { return storage::FolderExists(PathFrom(folder_, path)); }

  [[nodiscard]] bool IsLake(const std::string& path) const { return source::IsLakeTable(PathFrom(folder_, path)); }

  /// With an absolute path.
  [[nodiscard]] model::TableDefinition DefinitionOf(const std::string& path) const {
    const model::Place place{fmt::format("{} '{}'>", model::kAppliedPlace, path)};
    const std::string absolute = PathFrom(folder_, path);
    return {.name = {NameOf(absolute), place}, .paths = {{absolute, place}}};
  }

  /// An error's text without the place, which is in no file.
  static std::string Cause(const UserError& error) {
    const std::string_view text = error.what();
    const size_t end = text.starts_with(model::kAppliedPlace) ? text.find("'>: ") : std::string_view::npos;
    return std::string(end == std::string_view::npos ? text : text.substr(end + 4));
  }

  /// Whether it is, or holds, a file of a known format. Throws UserError if it names nothing at all.
  [[nodiscard]] bool IsData(const std::string& path) const {
    const model::TableDefinition definition = DefinitionOf(path);
    std::vector<Piece> files;
    if (IsLake(path)) {
      return true;
    }
    try {
      files = source::ListPieces(definition);
    } catch (const UserError& error) {
      if (error.code() == ErrorCode::kNotFound && !IsFolder(path) && !fs::exists(fs::symlink_status(folder_ / path))) {
        throw UserError(ErrorCode::kNotFound, "No file found at {}.", path);
      }
      return error.code() != ErrorCode::kNotFound;
    }
    return std::ranges::any_of(files, [&definition](const Piece& file) {
      try {
        std::ignore = source::FormatOf(definition, {&file, 1});
        return true;
      } catch (const UserError&) {
        return false;
      }
    });
  }

  /// Whether they are parts of one table, going by the columns of some of them.
  [[nodiscard]] bool AreAlike(std::span<const std::string> entries) const {
    constexpr size_t kMostCompared = 32;
    constexpr double kLeastSharedColumns = 0.7;
    if (std::ranges::all_of(entries, [](const std::string& entry) {
          return fs::path(entry).filename().native().find('=') != std::string::npos;
        })) {
      return true;
    }
    std::set<std::string> all;
    std::set<std::string> stems;
    size_t fewest = SIZE_MAX;
    for (size_t number = 0; number < entries.size(); number += 1 + (entries.size() / kMostCompared)) {
      DiscoveredTable entry{DefinitionOf(entries[number])};
      std::string stem = entry.definition.name.text;
      std::erase_if(stem, [](char letter) { return letter >= '0' && letter <= '9'; });
      stems.insert(stem);
      try {
        const model::Table table = Describe(entry);
        std::ranges::for_each(table.columns,
                              [&all](const model::TableColumn& column) { all.insert(Lower(column.name)); });
        fewest = std::min(fewest, table.columns.size());
      } catch (const UserError&) {
        fewest = 0;
      }
    }
    return stems.size() == 1 || fewest >= all.size() * kLeastSharedColumns;
  }

  /// A glob leaves out the other files, if one can.
  void AddFolder(const std::string& path, std::span<const std::string> entries, std::span<const std::string> others) {
    const auto has_same_ending = [&](const std::string& entry) {
      return !IsFolder(entry) && fs::path(entry).extension() == fs::path(entries.front()).extension();
    };
    const bool needs_glob = !others.empty() && !entries.empty() && std::ranges::all_of(entries, has_same_ending);
    AddEntry(needs_glob ? (fs::path(path) / ("*" + fs::path(entries.front()).extension().native())).native() : path);
  }

  void AddEntry(const std::string& path) {
    if (!IsData(path)) {
      warnings_.push_back(
          fmt::format("{} is left out: its name is not that of a CSV, Parquet, JSON or ORC file, and it "
                      "holds none.",
                      path));
      return;
    }
    if (tables.size() == kMostTables) {
      throw UserError(ErrorCode::kLimitExceeded,
                      "That makes more than {} tables. Give the files of one table as a "
                      "folder, or as a glob in quotes.",
                      kMostTables);
    }
    DiscoveredTable found{DefinitionOf(path)};
    found.definition.name.text = FreeName(found.definition.name.text, [this](const std::string& name) {
      return std::ranges::any_of(tables, [&name](const auto& one) { return SameName(one.definition.name.text, name); });
    });
    bool is_csv = false;
    try {
      is_csv = !IsLake(path) &&
               source::FormatOf(found.definition, source::ListPieces(found.definition)) == model::SourceFormat::kCsv;
      found.profile.table = std::make_shared<model::Table>(Describe(found));
      found.profile.statistics =
          statistics::SampleTable(*found.profile.table, sampler_.For("reading " + found.definition.name.text));
      if (is_csv) {
        NoteNumbersAsText(found, database_);
      }
      for (const std::string& comment : found.comments) {
        warnings_.push_back(comment);
      }
    } catch (const UserError& error) {
      if (error.code() == ErrorCode::kStopped) {
        throw;
      }
      found.profile = {};
      found.comments = {Cause(error)};
      warnings_.push_back(fmt::format("{} is commented out. {}{}", path, Cause(error),
                                      is_csv ? "\n`--csv` gives such options as `header` to init." : ""));
    }
    found.definition.paths = {{path}};
    tables.push_back(std::move(found));
  }

  /// Sets the options of a CSV table that its files leave no doubt about. A column whose values could be read in two
  /// ways is declared as text, and a comment says what would settle it.
  [[nodiscard]] model::Table Describe(DiscoveredTable& found) const {
    model::TableDefinition& definition = found.definition;
    if (const std::unique_ptr<source::Source> lake = source::OpenLakeTable(definition, nullptr)) {
      const source::Layout layout = lake->Look().read(nullptr);
      return database_.Describe({.definition = definition, .layout = &layout}).table;
    }
    const std::vector<Piece> files = source::ListPieces(definition);
    const bool is_csv = source::FormatOf(definition, files) == model::SourceFormat::kCsv;
    definition.csv = is_csv ? csv_ : model::CsvOptions();
    while (true) {
      try {
        sql::Description description =
            database_.Describe({.definition = definition, .files = files, .is_guessing = true});
        for (const std::string& note : description.notes) {
          if (std::ranges::find(found.comments, note) == found.comments.end()) {
            found.comments.push_back(note);
          }
        }
        if (std::exchange(definition.csv, description.options) == description.options) {
          return std::move(description.table);
        }
      } catch (const sql::UnclearColumn& error) {
        if (std::ranges::find(definition.columns, error.column(), &model::NamedSql::name) != definition.columns.end()) {
          throw;
        }
        definition.columns.push_back({error.column(), {"varchar", definition.name.place}});
        found.comments.push_back(fmt::format("Column '{}' is left as text. {}", error.column(), Cause(error)));
      }
    }
  }

  const fs::path& folder_;
  const model::CsvOptions& csv_;
  const sql::Database& database_;
  const statistics::Sampler& sampler_;
  std::vector<std::string>& warnings_;
};

}  // namespace

std::vector<DiscoveredTable> DiscoverTables(const InferenceOptions& options, const sql::Database& database,
                                            const statistics::Sampler& sampler, std::vector<std::string>& warnings) {
  Discoverer discoverer(options, database, sampler, warnings);
  std::set<std::string> seen;
  for (const std::string& path : options.paths) {
    try {
      if (seen.insert(path).second) {
        discoverer.Add(path);
      }
    } catch (const fs::filesystem_error& error) {
      throw UserError(ErrorCode::kBadSource, "Cannot read {}: {}", path, error.code().message());
    }
  }
  return std::move(discoverer.tables);
}

}  // namespace kyanite::advisor
