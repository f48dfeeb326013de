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

class Home;

/// The models that use a table, directly or through views, and what follows for it.
class TableUse {
 public:
  TableUse(const model::TableDefinition& table, std::vector<const catalog::ProjectModel*> models);
  TableUse(const model::TableDefinition& table, const catalog::Project& project);

  std::vector<const model::ModelDefinition*> definitions;  ///< Of those that name it.
  bool is_built_from = false;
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
  std::vector<std::string> notes;    ///< What a user should know of how it is read.
  std::optional<std::string> as_of;  ///< Of a copy, and of a list whose catalog does not answer.
};

/// Describes what the table's source was `seen` to have. `database` is called only if a piece has to be opened.
[[nodiscard]] TableAnswer DescribeTable(const TableQuestion& question, const source::Source& source,
                                        const source::Sight& seen,
                                        const std::function<const sql::Database&()>& database, ThreadPool& pool);

/// The same for a view over tables that are as `inputs` say.
[[nodiscard]] TableAnswer DescribeView(const TableQuestion& question, std::span<const TableAnswer* const> inputs,
                                       const std::function<const sql::Database&()>& database);

/// Gives one of the project's tables its present description, and so the tables that it is a view of. Throws UserError.
/// `coming` are models that are about to join the project, or to replace those of their names.
TableAnswer RefreshTable(Home& home, catalog::Project& project, const std::string& key, const sql::Database& database,
                         Refreshing refreshing = Refreshing::kChanges,
                         std::span<const model::ModelDefinition> coming = {});

/// The pieces that a table has now, with its rewrites, and no more of a description than it takes to tell. Throws
/// UserError. While its catalog does not answer, they are those that it last had.
[[nodiscard]] std::shared_ptr<const model::Table> PresentPieces(Home& home, const catalog::Project& project,
                                                                const std::string& key);

/// As source::FollowMoves, by the descriptions that the project has.
std::vector<Piece> FollowMoves(const catalog::Project& project, catalog::ProjectModel& model);

/// The model against the pieces that its tables have now. A table whose source cannot be looked at has none.
[[nodiscard]] source::Backlog CurrentBacklog(Home& home, const catalog::Project& project, catalog::ProjectModel model,
                                             const model::Star& star);

}  // namespace kyanite::engine
