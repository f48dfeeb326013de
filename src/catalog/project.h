#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/ledger.h"
#include "catalog/segment.h"
#include "catalog/statistics.h"
#include "catalog/table_copy.h"
#include "model/definition.h"
#include "model/table.h"

namespace kyanite::catalog {

/// Where a table's relative paths start, so that they can follow a project that is moved or copied with its home.
struct Anchor {
  std::string home;                         ///< Where the home was.
  std::string folder;                       ///< Of the definition file.
  std::string file;                         ///< Its name.
  std::vector<std::string> paths;           ///< As TableDefinition::relative_paths.
  std::vector<std::string> former_folders;  ///< In which built segments may still name files.

  bool operator==(const Anchor&) const = default;
};

struct ProjectTable {
  model::TableDefinition definition;
  std::shared_ptr<const model::Table> table;
  std::shared_ptr<const TableStatistics> statistics;  ///< Null until it is sampled.
  std::optional<Anchor> anchor;
  std::optional<model::ConnectionDefinition> connection;  ///< The one that the definition names.
  std::shared_ptr<const TableCopy> copy;                  ///< Of a database's table or a topic.
};

using Connections = std::map<std::string, model::ConnectionDefinition>;

struct ProjectModel {
  model::ModelDefinition definition;
  std::string time_zone;
  std::vector<SegmentPointer> segments;  ///< By range and level. Ranges do not overlap. They have one schema.
  std::shared_ptr<const Ledger> ledger = std::make_shared<Ledger>();
  std::shared_ptr<const ModelStatistics> statistics;  ///< Null until it is sampled.
  /// The model as it was before an edit that retired indexes. It answers until a build has made their successors.
  std::shared_ptr<const ProjectModel> former;

  /// Every data file that it and its former self refer to; some twice.
  [[nodiscard]] std::vector<const DataFile*> Files() const;
  /// The folders of those files, without reading a manifest.
  [[nodiscard]] std::vector<std::string> Folders() const;
};

/// All that the catalog holds of one project. Maps are keyed by the name in lower case.
struct Project {
  std::string name;
  std::string time_zone = "UTC";  ///< That sessions start in.
  std::map<std::string, ProjectTable> tables;
  std::map<std::string, ProjectModel> models;
  Connections connections;
};

/// A project at one moment. What has not changed is the same object from one snapshot to the next.
struct Snapshot {
  uint64_t version = 0;  ///< The catalog's.
  std::string time_zone = "UTC";
  std::map<std::string, std::shared_ptr<const ProjectTable>> tables;
  std::map<std::string, std::shared_ptr<const ProjectModel>> models;
};

/// The keys, in the project, of the tables that a model uses; each once, and in order.
[[nodiscard]] std::vector<std::string> TableKeys(const model::ModelDefinition& model);
[[nodiscard]] bool Uses(const model::ModelDefinition& model, const std::string& table);

/// The keys of the tables that a view reads, directly or through other views.
[[nodiscard]] std::vector<std::string> InputKeys(const model::Table& table);
/// As TableKeys, with the tables that its views read.
[[nodiscard]] std::vector<std::string> SourceKeys(const Project& project, const model::ModelDefinition& model);
[[nodiscard]] std::vector<std::string> SourceKeys(const Snapshot& project, const model::ModelDefinition& model);

/// Gives a piece of a table another path, and returns whether it did.
using PieceRenamer = std::function<bool(const std::string& table, Piece& piece)>;
/// In all that the model has built. Returns whether any was renamed.
bool RenamePieces(ProjectModel& model, const PieceRenamer& rename);

/// The definition alone as a definition file. Equal for definitions that mean the same.
[[nodiscard]] std::string DefinitionText(const ProjectTable& table);
[[nodiscard]] std::string DefinitionText(const ProjectModel& model);
[[nodiscard]] std::string DefinitionText(const std::optional<model::ConnectionDefinition>& connection);

}  // namespace kyanite::catalog
