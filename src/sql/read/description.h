#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/definition.h"
#include "model/table.h"

namespace kyanite::source {
struct Layout;
}  // namespace kyanite::source

namespace kyanite::sql {

struct DescriptionRequest {
  const model::TableDefinition& definition;
  std::vector<Piece> files;
  std::string time_zone = "UTC";
  std::span<const model::ModelDefinition* const> models;  ///< What they do with its columns helps to read its files.

  /// The catalog's description, under the same `format`, `csv` and `json`. Columns keep their names and spellings.
  const model::Table* stored = nullptr;
  /// The newest such description. The files that it has are not opened again.
  const model::Table* latest = nullptr;
  bool keeps_types = false;  ///< Built rows outlive their files, so `stored`'s columns stay, and only widen.
  bool is_applied = false;   ///< The columns are taken as they are, and not for others that were renamed.
  /// For `init`, whose user reads the result: what looks like a title is one, and `NA` is NULL among numbers or dates.
  bool is_guessing = false;

  // In place of `files`, either what a log or a catalog lists, or the tables that a view reads.
  const source::Layout* layout = nullptr;
  std::vector<std::shared_ptr<const model::Table>> inputs;
};

struct Description {
  model::Table table;
  std::vector<std::string> notes;  ///< Of each way to read a column that `stored` did not have.
  model::CsvOptions options;       ///< The definition's `csv`, with those added that say the same.
};

}  // namespace kyanite::sql
