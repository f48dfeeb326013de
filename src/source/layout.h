#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/piece.h"
#include "model/definition.h"

// What a log or a catalog says of a table: its columns, its files, and the rows that are deleted from those.
// sql/read/listed_table.cc writes the SQL that reads it.

namespace kyanite::source {

struct Field {
  static constexpr const char* kStruct = "STRUCT";
  static constexpr const char* kList = "LIST";
  static constexpr const char* kMap = "MAP";

  std::string name;
  std::string type;                       ///< DuckDB's name for a scalar, or one of the three above.
  std::vector<Field> children;            ///< A struct's fields, a list's element, or a map's key and value.
  std::optional<int32_t> id;              ///< If it has one, that finds it in a file whose columns have ids.
  std::vector<std::string> stored_names;  ///< Else one of these does.
  std::optional<std::string> initial;     ///< As text, its value in a file that lacks it.
  bool is_partition = false;              ///< Its value is each file's constant, whatever the file holds.
};

/// Where the positions of a file's deleted rows are.
struct Deletion {
  enum class Kind : uint8_t { kPositionFile, kVector, kInlineVector };

  Kind kind = Kind::kPositionFile;
  std::string path;  ///< Or an inline vector itself.
  uint64_t offset = 0;
  uint64_t size = 0;      ///< Of a vector, without the length before it and the checksum after it.
  std::string data_file;  ///< As a position file names it.
};

struct ListedFile {
  Piece piece;
  model::SourceFormat format = model::SourceFormat::kParquet;
  model::CsvOptions text;  ///< Of Hive's text files, which have no quotes.
  /// By field's name, as text. Each stands for a column that the file lacks.
  std::map<std::string, std::optional<std::string>> constants;
  std::vector<Deletion> deletions;
  int64_t sequence = 0;
  std::string partition;
  bool has_equality_deletes = false;
};

/// Deletes the rows with its values in `keys` from the files of a lower sequence number.
struct EqualityDeletes {
  std::string path;
  std::vector<Field> keys;
  int64_t sequence = 0;
  std::optional<std::string> partition;  ///< When absent, all.
};

struct Layout {
  std::vector<Field> fields;
  std::vector<ListedFile> files;
  std::vector<EqualityDeletes> equality_deletes;
  std::vector<Rewrite> rewrites;
};

}  // namespace kyanite::source
