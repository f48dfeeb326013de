#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "catalog/project.h"
#include "catalog/sql_store.h"

namespace kyanite::catalog {

/// Reads a manifest by its pack's id, at any later time.
using ManifestReader = std::function<Manifest(const std::string& id)>;

/// A model as its rows have it. A row's revision is a random text that every write replaces, so it also tells a row
/// from one that was restored from a dump.
struct StoredModel {
  std::string revision;
  std::shared_ptr<const ProjectModel> model;
  std::map<std::string, std::string> pack_revisions;  ///< By the key of the pack's row.
  std::map<std::string, SchemaPointer> schemas;       ///< By id, as are the lookups.
  std::map<std::string, LookupsPointer> lookups;
  bool has_moved = false;  ///< The rows name pieces by the paths that they had before the project moved.
};

/// One model's rows of the catalog's tables, within one transaction. Both ways it touches only those that differ from
/// `before`, which is null for a model that is not known.
class ModelRows {
 public:
  ModelRows(SqlConnection& sql, std::string project, std::string model, const StoredModel* before);

  /// `tables` has the project's tables.
  [[nodiscard]] StoredModel Read(const Snapshot& tables, const ManifestReader& read_manifest) &&;
  [[nodiscard]] StoredModel Write(const ProjectModel& model) &&;
  void Remove() &&;

 private:
  using Packs = std::map<std::string, std::vector<SegmentPointer>>;

  template <typename T>
  [[nodiscard]] std::shared_ptr<const T> ReadShared(const std::string& id,
                                                    std::map<std::string, std::shared_ptr<const T>> StoredModel::* all);
  /// Returns its id.
  template <typename T>
  std::string WriteShared(const std::shared_ptr<const T>& value,
                          std::map<std::string, std::shared_ptr<const T>> StoredModel::* all);
  [[nodiscard]] std::vector<SegmentPointer> ReadPack(const std::string& key, const ManifestReader& read_manifest);
  void WritePacks(const Packs& packs);
  /// Deletes the rows that `after_` no longer has.
  void RemoveUnused(const Packs& packs);

  SqlConnection& sql_;
  std::string project_;
  std::string name_;
  const StoredModel& before_;
  Packs old_packs_;
  StoredModel after_;
  std::map<const void*, std::string> ids_;  // Of the schemas and lookups that were written.
};

/// A line for each, as the rows list their data files.
[[nodiscard]] std::string PathLines(const std::vector<const DataFile*>& files);

}  // namespace kyanite::catalog
