#include "engine/project_tables.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.h"
#include "base/warning.h"
#include "catalog/relocation.h"
#include "cubing/archive.h"
#include "source/files/file_listing.h"

namespace kyanite::engine {
namespace {

std::vector<const catalog::ProjectModel*> ModelsUsing(const catalog::Project& project, const std::string& table) {
  std::vector<const catalog::ProjectModel*> models;
  for (const auto& [key, model] : project.models) {
    if (catalog::Uses(model.definition, table)) {
      models.push_back(&model);
    }
  }
  return models;
}

/// Whether the description holds for the pieces.
bool Describes(const model::Table* table, std::span<const Piece> pieces, const std::string& time_zone) {
  return table != nullptr && !table->profile.empty() && table->time_zone == time_zone &&
         std::ranges::equal(table->files, pieces);
}

/// With the present stamps, which spare the next look a reading of the files.
std::shared_ptr<const model::Table> Restamped(const std::shared_ptr<const model::Table>& table,
                                              std::span<const Piece> pieces) {
  const auto stamp = [](const Piece& piece) { return std::pair(piece.modified_ns, piece.identity); };
  if (std::ranges::equal(table->files, pieces, {}, stamp, stamp)) {
    return table;
  }
  auto restamped = std::make_shared<model::Table>(*table);
  for (size_t number = 0; number < pieces.size(); ++number) {
    std::tie(restamped->files[number].modified_ns, restamped->files[number].identity) = stamp(pieces[number]);
  }
  return restamped;
}

void Describe(const TableQuestion& question, const std::function<const sql::Database&()>& database,
              TableAnswer& answer) {
  const std::shared_ptr<const model::Table>& stored = question.stored.table;
  const std::vector<Piece>& pieces = answer.contents.pieces;
  for (const std::shared_ptr<const model::Table>& known : {question.latest, stored}) {
    if (question.refreshing <= Refreshing::kChanges && Describes(known.get(), pieces, question.time_zone)) {
      answer.table = Restamped(known, pieces);
      return;
    }
  }
  sql::Description description = database().Describe(
      {.definition = question.stored.definition,
       .files = pieces,
       .time_zone = question.time_zone,
       .models = question.use.definitions,
       .stored = stored.get(),
       .latest = question.refreshing == Refreshing::kAll ? nullptr : (question.latest ? question.latest : stored).get(),
       .keeps_types = question.use.keeps_types,
       .is_applied = question.refreshing == Refreshing::kApply});
  answer.table = std::make_shared<model::Table>(std::move(description.table));
  answer.notes = std::move(description.notes);
}

}  // namespace

TableUse::TableUse(const model::TableDefinition& table, const catalog::Project& project)
    : TableUse(table, ModelsUsing(project, table.name.text)) {}

TableUse::TableUse(const model::TableDefinition& table, std::vector<const catalog::ProjectModel*> models) {
  for (const catalog::ProjectModel* model : models) {
    definitions.push_back(&model->definition);
    keeps_types = keeps_types || cubing::IsIrreplaceable(model->segments);
  }
  std::erase_if(models, [&table](const catalog::ProjectModel* model) {
    return !SameName(model->definition.fact.text, table.name.text);
  });
  const auto fed = [&models](const std::string& path, bool frozen) {
    const auto is_named = [&path](const Piece& file) { return source::Names(path, file.path); };
    return std::ranges::any_of(models, [&](const catalog::ProjectModel* model) {
      return std::ranges::any_of(model->segments, [&](const catalog::SegmentPointer& segment) {
        return segment->frozen == frozen && std::ranges::any_of(segment->fact_files, is_named);
      });
    });
  };
  for (const model::Located& path : table.paths) {
    if (fed(path.text, true) && !fed(path.text, false)) {
      archived_paths.push_back(path.text);
    }
  }
}

TableAnswer DescribeTable(const TableQuestion& question, const source::Source& source, std::span<const FileStamp> seen,
                          const std::function<const sql::Database&()>& database, ThreadPool& pool) {
  const auto pieces_of = [](const std::shared_ptr<const model::Table>& table) {
    return table ? std::span(table->files) : std::span<const Piece>();
  };
  const std::vector<Piece> followed = catalog::FollowedPieces(question.stored);
  source::Inquiry inquiry{followed.empty() ? pieces_of(question.stored.table) : followed, pieces_of(question.latest),
                          question.refreshing != Refreshing::kGlance && !question.use.definitions.empty()};
  TableAnswer answer{.table = question.stored.table};
  std::vector<std::string> doubted;  // Files without which no fault is left.
  for (const source::Doubt doubt : {source::Doubt::kNone, source::Doubt::kUnfinished, source::Doubt::kAppended}) {
    inquiry.doubt = doubt;
    source::Contents contents = source.Identify(seen, inquiry, pool);
    doubted = contents.pieces.empty() ? contents.unfinished : std::vector<std::string>();
    if (answer.error && (contents.pieces == answer.contents.pieces || contents.pieces.empty())) {
      continue;
    }
    answer.contents = std::move(contents);
    try {
      Describe(question, database, answer);
      answer.error.reset();
      doubted = answer.contents.unfinished;
      break;
    } catch (const UserError& error) {
      answer.error = error;
    }
  }
  // A last line without its line feed is common in whole files. They do not wait because another file is unreadable.
  const std::function<void(std::span<const std::string>)> admit = [&](std::span<const std::string> files) {
    source::Inquiry wider = inquiry;
    wider.readable.insert(files.begin(), files.end());
    TableAnswer trial{.contents = source.Identify(seen, wider, pool)};
    try {
      Describe(question, database, trial);
      inquiry = std::move(wider);
      answer = std::move(trial);
    } catch (const UserError&) {
      if (files.size() > 1) {
        admit(files.first(files.size() / 2));
        admit(files.subspan(files.size() / 2));
      }
    }
  };
  if (doubted.size() > 1) {
    admit(doubted);
  }
  return answer;
}

TableAnswer RefreshTable(const catalog::Project& project, catalog::ProjectTable& table, const sql::Database& database,
                         ThreadPool& pool, Refreshing refreshing, std::span<const model::ModelDefinition> coming) {
  TableUse use(table.definition, project);
  for (const model::ModelDefinition& model : coming) {
    std::erase_if(use.definitions,
                  [&model](const model::ModelDefinition* own) { return SameName(own->name.text, model.name.text); });
  }
  for (const model::ModelDefinition& model : std::views::reverse(coming)) {
    if (catalog::Uses(model, table.definition.name.text)) {
      use.definitions.insert(use.definitions.begin(), &model);
    }
  }
  const auto source =
      source::OpenSource(table.definition, table.table ? use.archived_paths : std::vector<std::string>());
  TableAnswer answer = DescribeTable(
      {table, use, project.time_zone, refreshing}, *source, source->Look(),
      [&database]() -> const sql::Database& { return database; }, pool);
  if (answer.error) {
    throw UserError(*answer.error);
  }
  table.table = answer.table;
  for (const std::string& file : answer.contents.unfinished) {
    answer.notes.push_back(fmt::format("{} is still being written, and is left out until it is whole.", file));
  }
  return answer;
}

source::Backlog CurrentBacklog(const catalog::Project& project, catalog::ProjectModel model, const model::Star& star,
                               ThreadPool& pool) {
  std::map<std::string, std::vector<Piece>> pieces;
  for (const std::string& key : catalog::TableKeys(model.definition)) {
    const catalog::ProjectTable& table = project.tables.at(key);
    std::vector<Piece>& own = pieces[key];
    try {
      const auto source = source::OpenSource(table.definition, TableUse(table.definition, project).archived_paths);
      own = source->Identify(source->Look(), {table.table->files}, pool).pieces;
    } catch (const UserError& error) {
      if (error.code() != ErrorCode::kNotFound) {
        Warn(fmt::format("Table {} counts as having no files. {}", key, error.what()));
      }
    }
  }
  const source::FileLister files = [&pieces](const std::string& table) { return std::span(pieces.at(Lower(table))); };
  source::FollowMoves(model, files);
  return {model, star, files};
}

}  // namespace kyanite::engine
