#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "catalog/model_rows.h"

namespace kyanite::catalog {

/// A snapshot, with what it takes to advance it.
struct StoredProject : Snapshot {
  std::map<std::string, std::string> table_revisions;
  std::map<std::string, std::shared_ptr<const StoredModel>> stored_models;
  Connections connections;

  /// With all its models, or with one and its tables.
  [[nodiscard]] Project Copy(const std::string& name, const std::optional<std::string>& only = std::nullopt) const;
};

/// One project as rows of the catalog's tables, within one transaction.
class ProjectRows {
 public:
  ProjectRows(SqlConnection& sql, const std::string& project);

  /// Reads only the rows that differ from `known`. `home` is empty unless the catalog lies in one.
  [[nodiscard]] StoredProject Read(const StoredProject& known, const std::filesystem::path& home,
                                   const ManifestReader& read_manifest);
  /// Stores how `after` differs from `before`, which is a Copy of `stored`.
  void Write(const Project& before, const Project& after, StoredProject& stored);

 private:
  void WriteTable(const std::string& name, const ProjectTable& table, StoredProject& stored);
  /// Of the documents in `shared` that belong to no model. An empty one is none.
  [[nodiscard]] std::string ReadDocument(const std::string& id);
  void WriteDocument(const std::string& id, const std::string& document, const std::string& paths = "");

  SqlConnection& sql_;
  std::string project_;
};

/// The data files of all projects; or those for which `is_wanted` holds.
[[nodiscard]] std::set<std::string> ReadReferencedPaths(SqlConnection& sql,
                                                        const std::function<bool(std::string_view)>& is_wanted);

}  // namespace kyanite::catalog
