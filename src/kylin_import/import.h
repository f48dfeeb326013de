#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kyanite::kylin_import {

struct KylinImportOptions {
  std::filesystem::path dump;
  std::optional<std::filesystem::path> data;  ///< Where the tables' files are. When absent, paths are placeholders.
  std::optional<std::string> project;         ///< Of the definition; and of the dump, if that has one of this name.
  std::optional<std::string> metastore;  ///< In place of `data`: the URL of the Hive metastore that has the tables.
};

struct KylinImport {
  std::string yaml;                ///< A definition file, which starts with the notes as comments.
  std::vector<std::string> notes;  ///< What was not carried over, or not as it is. One line each.
  size_t models = 0;
  size_t tables = 0;
};

/// Turns a dump of the metadata of Kylin 1.5 to 5 into a definition: a model for each cube, or for each model of
/// Kylin 5. One that cannot be carried over becomes a note. Throws UserError if none can, or the dump cannot be read.
[[nodiscard]] KylinImport ImportKylin(const KylinImportOptions& options);

}  // namespace kyanite::kylin_import
