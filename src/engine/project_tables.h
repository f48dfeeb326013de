#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/project.h"
#include "source/backlog.h"
#include "source/source.h"
#include "sql/database.h"

// A project's tables as their sources now are.

namespace kyanite::engine {

/// The models that use a table, and what follows for it.
class TableUse {
 public:
  TableUse(const model::TableDefinition& table, std::vector<const catalog::ProjectModel*> models);
  TableUse(const model::TableDefinition& table, const catalog::Project& project);

  std::vector<const model::ModelDefinition*> definitions;
  /// Those of the table's paths that may name no file: the ones that fed a frozen segment, and no other.
  std::vector<std::string> archived_paths;
  bool keeps_types = false;  ///< A model's rows outlive the table's files, so its columns may only widen.
};

enum class Refreshing : uint8_t {
  kGlance,   ///< Only if its pieces have changed, and then it opens only the new ones. The result is not to be stored.
  kChanges,  ///< The same, with the versions that builds need.
  kApply,    ///< In any case, and takes the columns as they are.
  kAll,      ///< It opens every file.
};

struct TableQuestion {
  const catalog::ProjectTable& stored;
  const TableUse& use;
  const std::string& time_zone;
  Refreshing refreshing = Refreshing::kGlance;
  std::shared_ptr<const model::Table> latest;  ///< A later description than the stored one, if there is one.
};

struct TableAnswer {
  source::Contents contents;
  std::shared_ptr<const model::Table> table;  ///< Of those contents; the stored one if they cannot be read.
  std::optional<UserError> error;
  std::vector<std::string> notes;  ///< What a user should know of how it is read.
};

/// Describes what the table's source was `seen` to have. `database` is called only if a piece has to be opened.
[[nodiscard]] TableAnswer DescribeTable(const TableQuestion& question, const source::Source& source,
                                        std::span<const FileStamp> seen,
                                        const std::function<const sql::Database&()>& database, ThreadPool& pool);

/// Gives the table its present description. Throws UserError. `coming` are models that are about to join the project,
/// or to replace those of their names.
TableAnswer RefreshTable(const catalog::Project& project, catalog::ProjectTable& table, const sql::Database& database,
                         ThreadPool& pool, Refreshing refreshing = Refreshing::kChanges,
                         std::span<const model::ModelDefinition> coming = {});

/// The model against the pieces that its tables have now. A table whose source cannot be looked at has none.
[[nodiscard]] source::Backlog CurrentBacklog(const catalog::Project& project, catalog::ProjectModel model,
                                             const model::Star& star, ThreadPool& pool);

}  // namespace kyanite::engine
