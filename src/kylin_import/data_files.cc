#include "kylin_import/data_files.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "base/text.h"
#include "source/files/file_listing.h"
#include "source/source.h"
#include "sql/read/csv_layout.h"

namespace kyanite::kylin_import {
namespace {

namespace fs = std::filesystem;

/// In lower case, and for a data file without its extensions.
std::string BareName(const fs::path& path) {
  static const std::set<std::string> kExtensions = {".gz",    ".zst",    ".parquet", ".parq",  ".pq",  ".csv",
                                                    ".tsv",   ".txt",    ".psv",     ".tbl",   ".dat", ".json",
                                                    ".jsonl", ".ndjson", ".orc",     ".snappy"};
  fs::path name = Lower(path.filename().native());
  while (kExtensions.contains(name.extension())) {
    name = name.stem();
  }
  return name;
}

std::string FirstBytes(const std::string& path) {
  std::string bytes(size_t{64} << 10, '\0');
  std::ifstream stream(path, std::ios::binary);
  stream.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  bytes.resize(stream.gcount());
  return bytes;
}

template <typename Test>
std::vector<model::NamedSql> Declarations(const model::Table& shape, const Test& is_declared) {
  std::vector<model::NamedSql> columns;
  for (const model::TableColumn& column : shape.columns) {
    if (is_declared(column)) {
      columns.push_back({column.name, {column.type.kind == TypeKind::kNested ? "varchar" : Lower(column.type.name)}});
    }
  }
  return columns;
}

/// Hive's tables have no header, and mark NULL as \N.
void DefineCsv(model::TableDefinition& definition, const model::Table& shape, const Piece& file,
               const sql::Database& database) {
  const std::string bytes = FirstBytes(file.path);
  std::vector<sql::NamedColumn> named(shape.columns.size());
  std::ranges::transform(shape.columns, named.begin(),
                         [](const model::TableColumn& column) { return sql::NamedColumn{column.name}; });
  const sql::CsvLayout layout = sql::FindCsvLayout(file, {}, named, *database.MakeSourceReader("UTC"));
  if (layout.first_row.find('\x01') != std::string::npos) {
    definition.csv = {.delimiter = "\x01", .null_text = "\\N", .quote = ""};
  } else if (bytes.find(layout.delimiter + "\\N") != std::string::npos) {
    definition.csv.null_text = "\\N";
  }
  if (!layout.names_columns) {
    definition.csv.header = false;
    definition.columns = Declarations(shape, [path = Lower(file.path)](const model::TableColumn& column) {
      return path.find("/" + Lower(column.name) + "=") == std::string::npos;
    });
    return;
  }
  definition.columns = Declarations(shape, [&layout](const model::TableColumn& column) {
    return std::ranges::find(layout.first_fields, sql::FoldName(column.name), sql::FoldName) !=
           layout.first_fields.end();
  });
}

/// Files of these formats have types, which need a cast only where they are not Kylin's.
void DefineTyped(model::TableDefinition& definition, const model::Table& shape, const std::vector<Piece>& files,
                 const sql::Database& database, const Notes& notes) {
  const model::Table found = database.Describe({definition, files}).table;
  std::vector<std::string> absent;
  definition.columns = Declarations(shape, [&](const model::TableColumn& column) {
    const auto same = std::ranges::find_if(
        found.columns, [&](const model::TableColumn& own) { return SameName(own.name, column.name); });
    if (same == found.columns.end()) {
      absent.push_back(column.name);
    }
    return same != found.columns.end() && same->type != column.type && column.type.kind != TypeKind::kNested;
  });
  if (!absent.empty()) {
    notes.Add("its files lack the columns {}.", fmt::join(absent, ", "));
  }
}

/// Hive gives its files no extension.
model::SourceFormat ChooseFormat(model::TableDefinition& definition, std::span<const Piece> files,
                                 const Piece& example) {
  try {
    return source::FormatOf(definition, files);
  } catch (const UserError&) {
    const std::string bytes = FirstBytes(example.path);
    definition.format = bytes.starts_with("PAR1") ? model::SourceFormat::kParquet
                        : bytes.starts_with("ORC") && bytes.find('\0') != std::string::npos ? model::SourceFormat::kOrc
                                                                                            : model::SourceFormat::kCsv;
    return *definition.format;
  }
}

}  // namespace

model::TableDefinition PlaceholderFor(const KylinTable& table) {
  return {.name = {table.shape.name},
          .paths = {{"data/" + table.shape.name}},
          .columns = Declarations(
              table.shape, [](const model::TableColumn& column) { return column.type.kind != TypeKind::kNested; }),
          .computed_columns = table.computed_columns};
}

DataFiles::DataFiles(const fs::path& folder, const sql::Database& database)
    : paths_(ListTree(fs::absolute(folder).lexically_normal())), database_(database) {
  // The data may lie beside the dump, whose files have the tables' names too.
  std::erase_if(paths_, [](const fs::path& path) {
    const std::string parent = Lower(path.parent_path().filename().native());
    return path.extension() == ".json" && (parent == "table" || parent == "table_exd" || parent == "table_info");
  });
}

/// Those that name the database as well if there are any, and the least deep first.
std::vector<fs::path> DataFiles::Find(const std::string& table) const {
  const std::string database = Lower(table.substr(0, table.find('.')));
  const std::string name = Lower(table.substr(table.find('.') + 1));
  std::vector<fs::path> qualified;
  std::vector<fs::path> bare;
  for (const fs::path& path : paths_) {
    const std::string own = BareName(path);
    const std::string parent = Lower(path.parent_path().filename().native());
    const bool in_database = parent == database || parent == database + ".db";
    if (own == fmt::format("{}.{}", database, name) || own == fmt::format("{}_{}", database, name) ||
        (own == name && in_database)) {
      qualified.push_back(path);
    } else if (own == name && !parent.ends_with(".db")) {
      bare.push_back(path);
    }
  }
  std::vector<fs::path> found = qualified.empty() ? bare : qualified;
  std::ranges::stable_sort(found, {}, [](const fs::path& path) { return std::distance(path.begin(), path.end()); });
  return found;
}

std::optional<model::TableDefinition> DataFiles::Define(const KylinTable& table, const Notes& notes) const {
  const std::vector<fs::path> found = Find(table.shape.name);
  if (found.empty()) {
    return std::nullopt;
  }
  for (const fs::path& other : std::span(found).subspan(1)) {
    if (!other.native().starts_with(found.front().native() + "/")) {
      notes.Add("it reads {}, and not {}, which has its name too.", found.front().string(), other.string());
    }
  }
  model::TableDefinition definition{.name = {table.shape.name, {found.front(), 1}}, .paths = {{found.front()}}};
  try {
    const std::vector<Piece> files = source::ListPieces(definition);
    const Piece& largest = *std::ranges::max_element(files, {}, &Piece::size);
    if (ChooseFormat(definition, files, largest) == model::SourceFormat::kCsv) {
      DefineCsv(definition, table.shape, largest, database_);
    } else {
      DefineTyped(definition, table.shape, files, database_, notes);
    }
  } catch (const UserError& error) {
    notes.Add("its files cannot be read yet: {}", error.what());
    definition.columns = PlaceholderFor(table).columns;
  }
  definition.computed_columns = table.computed_columns;
  return definition;
}

}  // namespace kyanite::kylin_import
