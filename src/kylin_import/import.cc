#include "kylin_import/import.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kylin_import/data_files.h"
#include "kylin_import/versions.h"
#include "model/connection.h"
#include "model/definition_reader.h"
#include "model/definition_writer.h"

namespace kyanite::kylin_import {
namespace {

/// Keeps only the project's models and cubes, if the dump has it, and lets its tables come first.
void KeepProject(Dump& dump, const std::string& project) {
  const auto is_ours = [&project](const DumpItem& item) { return SameName(item.project, project); };
  if (std::ranges::none_of(dump.models, is_ours)) {
    return;
  }
  std::erase_if(dump.models, std::not_fn(is_ours));
  std::erase_if(dump.cubes, [&dump](const DumpItem& cube) {
    return std::ranges::none_of(dump.models, [&cube](const DumpItem& model) {
      return SameName(model.json["name"].Text(), cube.json["model_name"].Text());
    });
  });
  // Kylin 4's tables may belong to every project.
  if (std::ranges::any_of(dump.tables, is_ours)) {
    std::erase_if(dump.tables,
                  [&](const DumpItem& table) { return !is_ours(table) && !dump.Project(table.project).is_null(); });
  }
  std::ranges::stable_partition(dump.tables, is_ours);
}

/// A line that cannot end a comment.
std::string OneLine(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' || letter == '\x7f'; }, ' ');
  return text;
}

class Importer {
 public:
  Importer(const KylinImportOptions& options, Dump dump)
      : options_(options), dump_(std::move(dump)), tables_(ReadKylinTables(dump_.tables, notes_)) {}

  KylinImport Run() && {
    for (const DumpItem& cube : dump_.cubes) {
      AddCube(cube.json);
    }
    std::set<std::string> projects;
    for (const DumpItem& model : dump_.models) {
      AddModel(model);
      projects.insert(model.project);
    }
    if (definition_.models.empty()) {
      throw UserError(ErrorCode::kBadSource, "Nothing in {} can be carried over.\n{}", options_.dump.string(),
                      fmt::join(notes_, "\n"));
    }
    AddTables();
    if (projects.size() > 1) {
      Notes(notes_, "dump").Add("the projects {} become one. --project picks one of them.", fmt::join(projects, ", "));
    }
    if (!dump_.others.empty()) {
      Notes(notes_, "dump").Add("its {} are not carried over.", fmt::join(dump_.others, ", "));
    }
    if (options_.project) {
      definition_.project = {*options_.project};
    }
    std::ranges::transform(notes_, notes_.begin(), OneLine);
    return {Header() + model::WriteDefinition(definition_), notes_, definition_.models.size(),
            definition_.tables.size()};
  }

 private:
  static bool IsVersion5(const Field& model) { return !model["all_named_columns"].is_null(); }

  void AddCube(const Field& cube) {
    const auto source = std::ranges::find_if(dump_.models, [&cube](const DumpItem& model) {
      return SameName(model.json["name"].Text(), cube["model_name"].RequiredText());
    });
    if (source == dump_.models.end()) {
      Notes(notes_, "cube " + cube["name"].Text())
          .Add("it is left out, since the dump lacks its model, {}.", cube["model_name"].Text());
      return;
    }
    Add(cube["name"].RequiredText(), *source,
        [&](const KylinStar& star, model::ModelDefinition& model, const Notes& notes) {
          AddKylinCube(dump_, *source, cube, star, model, notes);
        });
  }

  void AddModel(const DumpItem& source) {
    const std::string name = source.json["alias"].Or(source.json["name"]).RequiredText();
    if (!IsVersion5(source.json)) {
      if (std::ranges::none_of(dump_.cubes,
                               [&](const DumpItem& cube) { return SameName(cube.json["model_name"].Text(), name); })) {
        Notes(notes_, "model " + name).Add("it is left out, since it has no cube.");
      }
      return;
    }
    Field plan;
    for (const DumpItem& item : dump_.index_plans) {
      if (item.json["uuid"].Text() == source.json["uuid"].Text() &&
          (plan.is_null() || item.project == source.project)) {
        plan = item.json;
      }
    }
    Add(name, source, [&](const KylinStar& star, model::ModelDefinition& model, const Notes& notes) {
      AddKylinIndexPlan(dump_, source, plan, star, model, notes);
    });
  }

  [[nodiscard]] std::vector<Field> ComputedColumnsOf(const Field& model) const {
    std::vector<Field> columns = model["computed_columns"].Items();
    for (const Field& uuid : columns.empty() ? model["computed_column_uuids"].Items() : std::vector<Field>()) {
      for (const DumpItem& item : dump_.computed_columns) {
        if (item.json["uuid"].Text() == uuid.Text()) {
          columns.push_back(item.json);
        }
      }
    }
    return columns;
  }

  template <typename Complete>
  void Add(const std::string& wanted_name, const DumpItem& source, const Complete& complete) {
    const std::string name =
        FreeName(wanted_name, [this](const std::string& one) { return names_.contains(Lower(one)); });
    const size_t earlier_notes = notes_.size();
    const Notes notes(notes_, "model " + name);
    try {
      if (name != wanted_name) {
        notes.Add("it is {} of {}, whose name an earlier model has.", wanted_name, source.json.file());
      }
      model::ModelDefinition model{.name = {name, InKylin()}};
      KylinStar star(source.json, ComputedColumnsOf(source.json), tables_, database_, model, notes);
      complete(star, model, notes);
      // What is past the limits of a definition file would keep the other models from being applied.
      std::ignore = model::ReadDefinition(model::WriteDefinition({.models = {model}}), InKylin().file, "/");
      star.Commit();
      names_.insert(Lower(name));
      definition_.models.push_back(std::move(model));
    } catch (const UserError& error) {
      notes_.resize(earlier_notes);
      notes.Add("it is left out. {}", Reason(error));
    }
  }

  /// Kylin's own tables are those of Hive, under the same names.
  void AddHiveTables() {
    const model::ConnectionDefinition connection{{"warehouse"}, {*options_.metastore, {"--metastore", 1}}};
    if (model::AddressOf(connection).kind != model::ConnectionKind::kHive) {
      throw UserError(ErrorCode::kBadRequest, "--metastore takes a URL such as hive://host:9083.");
    }
    definition_.connections.push_back(connection);
    for (const auto& [key, table] : tables_) {
      if (table.is_used) {
        definition_.tables.push_back({.name = {table.shape.name},
                                      .computed_columns = table.computed_columns,
                                      .connection = connection.name,
                                      .table = model::Located{Lower(table.shape.name)}});
      } else {
        Notes(notes_, "table " + table.shape.name).Add("it is left out, since no model uses it.");
      }
    }
  }

  void AddTables() {
    if (options_.metastore) {
      AddHiveTables();
      return;
    }
    const std::optional<DataFiles> data =
        options_.data ? std::optional<DataFiles>(std::in_place, *options_.data, database_) : std::nullopt;
    for (const auto& [key, table] : tables_) {
      const Notes notes(notes_, "table " + table.shape.name);
      std::optional<model::TableDefinition> found = data ? data->Define(table, notes) : std::nullopt;
      if (!found && !table.is_used) {
        notes.Add("it is left out, since no model uses it{}.", data ? " and no file has its name" : "");
        continue;
      }
      if (!found && data) {
        notes.Add("nothing in {} has its name, so its path is a placeholder.", options_.data->string());
      }
      definition_.tables.push_back(found ? *std::move(found) : PlaceholderFor(table));
    }
  }

  [[nodiscard]] std::string Header() const {
    std::string text = "# Imported from Kylin's metadata. Set time_zone to Kylin's if that is not UTC.\n";
    if (!options_.data && !options_.metastore) {
      text +=
          "# The paths are placeholders: point them at the tables' files, or import again with --data DIR.\n"
          "# CSV files without a header need `csv: {header: false}`.\n";
    }
    text += notes_.empty() ? "" : "#\n# Not carried over, or not as it was:\n";
    for (const std::string& note : notes_) {
      text += fmt::format("# - {}\n", note);
    }
    return text;
  }

  const KylinImportOptions& options_;
  Dump dump_;
  std::vector<std::string> notes_;
  KylinTables tables_;
  sql::Database database_{{.memory_limit = uint64_t{1} << 30}};
  std::set<std::string> names_;
  model::Definition definition_;
};

}  // namespace

KylinImport ImportKylin(const KylinImportOptions& options) {
  Dump dump = ReadDump(options.dump);
  if (options.project) {
    KeepProject(dump, *options.project);
  }
  return Importer(options, std::move(dump)).Run();
}

}  // namespace kyanite::kylin_import
