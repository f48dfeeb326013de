#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "dialect/dialect.h"
#include "model/definition.h"

namespace kyanite::advisor {

/// A foreign key that a database declares.
struct DeclaredKey {
  std::string table;
  std::string lookup;
  std::vector<std::pair<std::string, std::string>> columns;  ///< Foreign, then primary.
};

struct InferenceOptions {
  std::vector<std::string> paths;   ///< Files, folders or globs, each of which gives a table; or a connection's URL.
  std::filesystem::path folder;     ///< That relative paths start in; absolute.
  std::vector<std::string> tables;  ///< In place of `paths`: tables of the project, which the answer does not repeat.
  model::CsvOptions csv;            ///< For the paths that are CSV.
  std::optional<std::string> fact;
  std::optional<std::string> queries;    ///< Statements to fit the models to.
  std::string queries_name = "queries";  ///< For errors.
  dialect::Dialect dialect = dialect::Dialect::kDuckDb;
  std::optional<uint64_t> budget_bytes;  ///< For all models together. When absent, the size of each one's source.

  // Of a connection.
  std::optional<std::string> secret_variable;  ///< Holds its password or token.
  std::vector<std::string> chosen_tables;      ///< When empty, all.
  std::vector<DeclaredKey> keys;
  std::string definitions;  ///< YAML for `tables`, which the answer starts with.
};

struct Inference {
  std::string yaml;
  std::vector<std::string> warnings;
};

}  // namespace kyanite::advisor
