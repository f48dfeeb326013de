#include <algorithm>
#include <set>
#include <utility>

#include "advisor/recommended_part.h"
#include "base/file.h"
#include "base/text.h"
#include "catalog/relocation.h"
#include "cubing/archive.h"
#include "cubing/carry_over.h"
#include "cubing/widening.h"
#include "engine/admin/grants.h"
#include "engine/commands.h"
#include "engine/data_loss.h"
#include "engine/project_models.h"
#include "engine/project_tables.h"
#include "engine/sources/copies.h"
#include "engine/status.h"
#include "model/connection.h"
#include "model/definition_reader.h"

namespace kyanite::engine {
namespace {

template <typename Stored>
void CheckRevisions(const std::map<std::string, std::string>& expected, const std::map<std::string, Stored>& stored,
                    std::string_view kind) {
  for (const auto& [name, revision] : expected) {
    const auto found = stored.find(Lower(name));
    if (revision != (found == stored.end() ? "" : StableDigest(catalog::DefinitionText(found->second)))) {
      throw UserError(ErrorCode::kConflict, "The {} '{}' {}. Load it again, and repeat your change.", kind, name,
                      revision.empty() ? "exists already" : "was changed by someone else meanwhile");
    }
  }
}

/// Whether a table's description and built data carry over to its new definition. Which files it has, and which types
/// and names their columns get, is for the next build to find out, like any other change to the files.
bool ReadsAlike(const catalog::ProjectTable& old, catalog::ProjectTable table) {
  table.definition.paths = old.definition.paths;
  table.definition.changed_at = old.definition.changed_at;
  table.definition.renamed = old.definition.renamed;
  table.definition.computed_columns = old.definition.computed_columns;
  if (table.definition.csv.header != false) {
    table.definition.columns = old.definition.columns;
  }
  return catalog::DefinitionText(old) == catalog::DefinitionText(table);
}

/// Works out what a definition file makes of a project.
class Applier {
 public:
  Applier(Home& home, const DefinitionFile& file, const model::Definition& definition, const ApplyOptions& options,
          FirstCopies& copies, catalog::Project& project)
      : home_(home),
        file_(file),
        definition_(definition),
        options_(options),
        copies_(copies),
        project_(project),
        before_(project.models) {}

  ApplyReport Apply() && {
    CheckRevisions(options_.table_revisions, project_.tables, "table");
    CheckRevisions(options_.model_revisions, project_.models, "model");
    report_.project = project_.name;
    report_.warnings = definition_.warnings;
    const std::string zone = definition_.has_time_zone ? definition_.time_zone.text : project_.time_zone;
    if (project_.time_zone != zone && !project_.models.empty()) {
      report_.warnings.push_back(fmt::format("Queries now start in time zone {}, not {}.", zone, project_.time_zone));
    }
    is_zone_new_ = project_.time_zone != zone;
    project_.time_zone = zone;
    std::set<std::string> tables;
    std::set<std::string> models;
    std::ranges::for_each(definition_.connections, std::bind_front(&Applier::ApplyConnection, this));
    for (const model::TableDefinition& table : definition_.tables) {
      tables.insert(Lower(table.name.text));
    }
    const std::set<std::string> touched = ApplyTables(tables);
    for (const model::ModelDefinition& model : definition_.models) {
      ApplyModel(*models.insert(Lower(model.name.text)).first, {model, zone, {}});
    }
    if (options_.prune) {
      Prune(tables, models);
    }
    // Models of other files are checked too, if a table of this one is theirs.
    const auto analyzer = home_.database().MakeAnalyzer();
    for (auto& [key, model] : project_.models) {
      const auto is_applied = [&touched](const std::string& table) { return touched.contains(table); };
      if (models.contains(key) || std::ranges::any_of(catalog::TableKeys(model.definition), is_applied)) {
        DropBrokenIndexes(key, model, *analyzer);
        Reconcile(key, model, *analyzer);
      }
    }
    return std::move(report_);
  }

 private:
  void ApplyConnection(const model::ConnectionDefinition& connection) {
    const auto old = project_.connections.find(Lower(connection.name.text));
    const Action action = old == project_.connections.end() ? Action::kAdded
                          : catalog::DefinitionText(old->second) == catalog::DefinitionText(connection)
                              ? Action::kUnchanged
                              : Action::kChanged;
    if (action != Action::kUnchanged && options_.offered_variables) {
      model::RefuseUnoffered(connection, *options_.offered_variables);
    }
    report_.changes.push_back({Subject::kConnection, connection.name.text, action});
    project_.connections[Lower(connection.name.text)] = connection;
  }

  /// Returns the keys of the file's tables, and of those others that their connections or inputs make different.
  std::set<std::string> ApplyTables(std::set<std::string> keys) {
    std::vector<model::TableDefinition> tables = definition_.tables;
    for (const auto& [key, table] : project_.tables) {
      const auto is_applied = [&keys](const std::string& input) { return keys.contains(input); };
      const bool is_moved =
          table.connection && catalog::DefinitionText(table.connection) !=
                                  catalog::DefinitionText(project_.connections.at(Lower(table.connection->name.text)));
      if (!options_.prune && !keys.contains(key) &&
          (is_moved || (is_zone_new_ && table.definition.topic) ||
           std::ranges::any_of(catalog::InputKeys(*table.table), is_applied))) {
        tables.push_back(table.definition);
      }
    }
    std::map<std::string, Action> actions;
    for (size_t number = 0; number < tables.size(); ++number) {
      const Action action = actions[*keys.insert(Lower(tables[number].name.text)).first] = PutTable({tables[number]});
      if (number < definition_.tables.size()) {
        report_.changes.push_back({Subject::kTable, tables[number].name.text, action});
      }
    }
    std::ranges::stable_partition(tables, [](const model::TableDefinition& table) { return !table.sql; });
    for (const model::TableDefinition& table : tables) {
      const std::string key = Lower(table.name.text);
      TolerateAbsence(key, actions.at(key), [&] {
        std::ranges::move(
            RefreshTable(home_, project_, key, home_.database(), Refreshing::kApply, definition_.models).notes,
            std::back_inserter(report_.warnings));
      });
    }
    for (const std::string& key : keys) {
      const auto is_redefined = [this](const std::string& input) { return redefined_tables_.contains(input); };
      if (is_redefined(key) || std::ranges::any_of(catalog::InputKeys(*project_.tables.at(key).table), is_redefined)) {
        redefined_tables_.insert(key);
        DropFormerModels(project_, key);
      }
    }
    return keys;
  }

  /// A cube may outlive its source, and must not block changes to the rest of its file.
  void TolerateAbsence(const std::string& key, Action action, const std::function<void()>& read) {
    try {
      read();
    } catch (const UserError& error) {
      const catalog::ProjectTable& table = project_.tables.at(key);
      const bool is_absent =
          error.code() == ErrorCode::kBusy || (error.code() == ErrorCode::kNotFound && IsBuiltFrom(key));
      if (!is_absent || action != Action::kUnchanged || !table.table || moved_tables_.contains(key)) {
        throw;
      }
      report_.warnings.push_back(fmt::format("{} Its columns are taken as they last were.", error.what()));
    }
  }

  [[nodiscard]] model::ConnectionDefinition ConnectionOf(const model::TableDefinition& table) const {
    const auto found = project_.connections.find(Lower(table.connection->text));
    if (found == project_.connections.end()) {
      throw model::ErrorAt(table.connection->place, ErrorCode::kInvalidDefinition,
                           "Unknown connection '{}'. Define it under `connections`.", table.connection->text);
    }
    model::CheckTableOf(found->second, table);
    return found->second;
  }

  /// Puts it into the project with what carries over from its old self.
  Action PutTable(catalog::ProjectTable table) {
    const std::string key = Lower(table.definition.name.text);
    const std::optional<catalog::ProjectTable> old =
        project_.tables.contains(key) ? std::optional(project_.tables.at(key)) : std::nullopt;
    const Action action = !old                                                              ? Action::kAdded
                          : catalog::DefinitionText(*old) == catalog::DefinitionText(table) ? Action::kUnchanged
                                                                                            : Action::kChanged;
    table.anchor =
        catalog::AnchorOf(table.definition, file_.folder, file_.name, home_.options().home, old ? &*old : nullptr);
    table.connection = table.definition.connection ? std::optional(ConnectionOf(table.definition)) : std::nullopt;
    if (old && ReadsAlike(*old, table)) {
      table.table = old->table;
      table.statistics = old->statistics;
    } else if (old) {
      redefined_tables_.insert(key);
    }
    if (old && catalog::DefinitionText(old->connection) != catalog::DefinitionText(table.connection)) {
      moved_tables_.insert(key);
    }
    catalog::ProjectTable& stored = project_.tables[key] = std::move(table);
    if (const source::SourceKind kind = source::KindOf(stored);
        kind == source::SourceKind::kDatabase || kind == source::SourceKind::kTopic) {
      stored.copy = old ? old->copy : nullptr;
      TolerateAbsence(key, action,
                      [&] { stored.copy = copies_.For(stored, old ? &*old : nullptr, project_.time_zone); });
    } else if (old && !options_.allow_data_loss) {
      RefuseLosingMessages(*old, "This change");
    }
    return action;
  }

  [[nodiscard]] bool IsBuiltFrom(const std::string& table) const {
    return std::ranges::any_of(project_.models, [&](const auto& entry) {
      return !entry.second.segments.empty() &&
             std::ranges::binary_search(catalog::SourceKeys(project_, entry.second.definition), table);
    });
  }

  void ApplyModel(const std::string& key, catalog::ProjectModel model) {
    Action action = Action::kAdded;
    if (const auto old = project_.models.find(key); old != project_.models.end()) {
      if (!options_.prune && model.definition.recommended.empty()) {
        advisor::InheritRecommended(model.definition, old->second.definition);
      }
      model.time_zone = definition_.has_time_zone ? model.time_zone : old->second.time_zone;
      action = catalog::DefinitionText(old->second) == catalog::DefinitionText(model) ? Action::kUnchanged
                                                                                      : Action::kChanged;
      model.segments = old->second.segments;
      model.ledger = old->second.ledger;
      model.statistics = old->second.statistics;
      model.former = old->second.former;
    }
    report_.changes.push_back({Subject::kModel, model.definition.name.text, action});
    project_.models[key] = std::move(model);
  }

  /// A recommended index must not stand in the way of an edit, unless the file itself lists it.
  void DropBrokenIndexes(const std::string& key, catalog::ProjectModel& model, model::SqlAnalyzer& analyzer) {
    const auto lists_it = [&key](const model::ModelDefinition& own) {
      return Lower(own.name.text) == key && !own.recommended.empty();
    };
    const size_t dropped =
        std::ranges::any_of(definition_.models, lists_it)
            ? 0
            : advisor::DropBrokenRecommended(model.definition, ResolverOf(project_, model.time_zone, analyzer));
    if (dropped != 0) {
      report_.warnings.push_back(
          fmt::format("Model {} loses {} of its recommended indexes, whose columns or measures are gone.",
                      model.definition.name.text, dropped));
    }
  }

  void Prune(const std::set<std::string>& tables, const std::set<std::string>& models) {
    std::erase_if(project_.models, [&](const auto& entry) {
      if (models.contains(entry.first)) {
        return false;
      }
      GuardLoss(entry.second, "--prune");
      report_.changes.push_back({Subject::kModel, entry.second.definition.name.text, Action::kRemoved});
      return true;
    });
    std::erase_if(project_.tables, [&](const auto& entry) {
      if (!tables.contains(entry.first)) {
        if (!options_.allow_data_loss) {
          RefuseLosingMessages(entry.second, "--prune");
        }
        report_.changes.push_back({Subject::kTable, entry.second.definition.name.text, Action::kRemoved});
        DropFormerModels(project_, entry.first);
      }
      return !tables.contains(entry.first);
    });
    std::set<std::string> connections;
    std::ranges::for_each(definition_.connections, [&](const auto& one) { connections.insert(Lower(one.name.text)); });
    for (const model::TableDefinition& table : definition_.tables) {
      for (const std::string& input : catalog::InputKeys(*project_.tables.at(Lower(table.name.text)).table)) {
        std::ignore = FindTable(project_, {input, table.name.place});
      }
      if (table.connection) {
        connections.insert(Lower(table.connection->text));
      }
    }
    std::erase_if(project_.connections, [&](const auto& entry) {
      if (!connections.contains(entry.first)) {
        report_.changes.push_back({Subject::kConnection, entry.second.name.text, Action::kRemoved});
      }
      return !connections.contains(entry.first);
    });
  }

  void GuardLoss(const catalog::ProjectModel& model, std::string_view action) const {
    if (!options_.allow_data_loss) {
      Fates(home_, project_, model.definition).RefuseLoss(model.segments, action);
    }
  }

  void GuardKeptValues(const catalog::ProjectModel& before, const catalog::ProjectModel& after) const {
    const auto keeps = [](const model::JoinDefinition& join) { return join.on_change == model::OnChange::kKeep; };
    if (options_.allow_data_loss || std::ranges::none_of(after.definition.joins, keeps)) {
      return;
    }
    for (const catalog::SegmentPointer& segment : before.segments) {
      const auto lookup = std::ranges::find_if(segment->lookups->versions,
                                               [](const catalog::LookupVersion& one) { return one.files.empty(); });
      if (lookup != segment->lookups->versions.end()) {
        throw UserError(
            ErrorCode::kDataLoss,
            "This change would delete built data of model '{}', whose segment {} keeps old values of {}. Put "
            "what is new into another index, or pass --allow-data-loss to take the values of today.",
            after.definition.name.text, segment->range.Label(), lookup->table);
      }
    }
  }

  /// The model as it would be if the columns that its segments read still had their types.
  [[nodiscard]] std::optional<model::Model> InBuiltTypes(const catalog::ProjectModel& model,
                                                         model::SqlAnalyzer& analyzer) const {
    const model::CubeSchema& built = model.segments.front()->schema();
    std::map<std::string, model::Table> tables;
    const auto table_named = [&](const model::Located& name) -> model::Table& {
      return tables.try_emplace(Lower(name.text), *FindTable(project_, name).table).first->second;
    };
    try {
      model::ForEachExpression(built, [&](const Expression& expression) {
        for (const StarColumn& read : expression.columns) {
          const size_t end = std::min(read.type.find_first_of("@~"), read.type.size());
          for (model::TableColumn& column : table_named({built.star.table(read.table).name}).columns) {
            if (column.name == read.name && column.Signature() != read.type) {
              column.type = ValueType::Named(read.type.substr(0, end));
              column.revision = read.type.substr(end);
            }
          }
        }
      });
      return model::ResolveModel(model.definition, model.time_zone, table_named, analyzer);
    } catch (const UserError&) {
      return std::nullopt;
    }
  }

  [[nodiscard]] static bool HasAllIndexes(const catalog::ProjectModel& stored, const model::Model& model) {
    IndexGaps gaps(model);
    return !stored.segments.empty() &&
           std::ranges::all_of(stored.segments,
                               [&gaps](const catalog::SegmentPointer& one) { return gaps.Missing(*one).empty(); });
  }

  /// Keeps the model's old self where the edit has cost it indexes, or goes back to that if the edit does.
  void SettleFormer(const std::string& key, catalog::ProjectModel& model, const model::Model& resolved,
                    bool has_lost) const {
    if (options_.allow_data_loss) {
      model.former.reset();
    } else if (model.former && !HasAllIndexes(model, resolved) && !cubing::IsIrreplaceable(model.segments)) {
      catalog::ProjectModel back{model.definition, model.time_zone, model.former->segments, model.former->ledger,
                                 model.statistics};
      if (cubing::CarryOver(back, resolved, true).indexes == 0 && HasAllIndexes(back, resolved)) {
        model = std::move(back);
      }
    } else if (has_lost && !model.former && !HasAllIndexes(model, resolved)) {
      const catalog::ProjectModel& old = before_.at(key);
      const auto is_as_it_was = [this](const std::string& table) {
        return project_.tables.contains(table) && !redefined_tables_.contains(table);
      };
      if (std::ranges::all_of(catalog::TableKeys(old.definition), is_as_it_was)) {
        model.former = std::make_shared<catalog::ProjectModel>(old.definition, old.time_zone, old.segments, old.ledger);
      }
    }
  }

  /// Retires what the model no longer means.
  void Reconcile(const std::string& key, catalog::ProjectModel& model, model::SqlAnalyzer& analyzer) {
    const model::Model resolved = Resolve(project_, model, analyzer);
    const catalog::ProjectModel before = model;
    const auto is_redefined = [this](const std::string& table) { return redefined_tables_.contains(table); };
    std::set<std::string> built;
    for (const std::vector<catalog::SegmentPointer>& pack : catalog::ByPack(model.segments)) {
      for (const catalog::StoredIndex& index : pack.front()->manifest().indexes) {
        if (index.standing == catalog::Standing::kCurrent) {
          built.insert(index.id);
        }
      }
    }
    cubing::Retirement retired;
    if (std::ranges::any_of(catalog::TableKeys(model.definition), is_redefined)) {
      retired = {built.size(), model.segments};
      model.segments.clear();
      model.ledger = std::make_shared<catalog::Ledger>();
    }
    // The next build converts what cannot be built again to wider types.
    const std::optional<model::Model> narrow =
        cubing::IsIrreplaceable(model.segments) ? InBuiltTypes(model, analyzer) : std::nullopt;
    const bool widens = narrow && cubing::IsRetyped(narrow->schema, resolved.schema) &&
                        !cubing::FindWideningObstacle(narrow->schema, resolved.schema);
    const cubing::Retirement carried = cubing::CarryOver(
        model, widens ? *narrow : resolved, !options_.allow_data_loss || cubing::IsIrreplaceable(model.segments));
    retired = retired.losing.empty() ? carried : retired;
    const catalog::ProjectModel losing{before.definition, before.time_zone, retired.losing};
    GuardLoss(losing, "This change");
    GuardKeptValues(losing, model);
    if (retired.indexes != 0) {
      report_.warnings.push_back(fmt::format("The change retires {} of the {} built indexes of model {}.",
                                             retired.indexes, built.size(), resolved.name));
    }
    SettleFormer(key, model, resolved, !retired.losing.empty());
    // To `status`, a frozen segment that lacks an index is no reason to build.
    if ((retired.indexes != 0 && !HasAllIndexes(model, resolved)) ||
        Assess(model, resolved, CurrentBacklog(home_, project_, model, resolved.schema.star)).cause) {
      report_.models_to_build.push_back(resolved.name);
    }
  }

  Home& home_;
  const DefinitionFile& file_;
  const model::Definition& definition_;
  const ApplyOptions& options_;
  FirstCopies& copies_;
  catalog::Project& project_;
  std::map<std::string, catalog::ProjectModel> before_;
  std::set<std::string> redefined_tables_;
  bool is_zone_new_ = false;
  std::set<std::string> moved_tables_;  // Whose connections have changed.
  ApplyReport report_;
};

}  // namespace

DefinitionFile ReadDefinitionFile(const std::filesystem::path& file) {
  constexpr size_t kBeyondAnyDefinition = 8 << 20;  // The reader refuses far less, and says so.
  return {ReadStart(file, kBeyondAnyDefinition), file, std::filesystem::absolute(file).parent_path()};
}

ApplyReport ApplyDefinition(Home& home, const DefinitionFile& file, const ApplyOptions& options) {
  const model::Definition definition = model::ReadDefinition(file.yaml, file.name, file.folder);
  const std::string name = !home.options().project && definition.project ? definition.project->text : home.project();
  home.database().CheckTimeZone(definition.time_zone);
  catalog::Catalog& catalog = home.catalog();

  // The slow part, reading the files, holds no lock, and a file that is refused creates no home.
  const uint64_t version = catalog.Version();
  catalog::Project project = catalog.Load(name);
  FirstCopies copies(home, options);
  ApplyReport report = Applier(home, file, definition, options, copies, project).Apply();
  if (!options.dry_run) {
    CopyReport copying;
    if (copies.has_any()) {  // Only now that the whole file is known to be right.
      copying = copies.Make(project);
      project = catalog.Load(name);
      report = Applier(home, file, definition, options, copies, project).Apply();
    }
    PinOldGrants(home);
    const auto store = [&](catalog::Project& stored) {
      if (catalog.Version() == version) {
        stored = std::move(project);
      } else {
        report = Applier(home, file, definition, options, copies, stored).Apply();
      }
    };
    copies.has_any() ? catalog.PublishCopies(name, store) : catalog.Update(name, store);
    report.copied = std::move(copying.copied);
    std::ranges::move(copying.warnings, std::back_inserter(report.warnings));
    home.DropOrphanedSchedules(name);
    home.CollectGarbage();
  }
  return report;
}

}  // namespace kyanite::engine
