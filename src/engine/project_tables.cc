#include "engine/project_tables.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.h"
#include "base/warning.h"
#include "catalog/relocation.h"
#include "cubing/archive.h"
#include "engine/home.h"
#include "source/files/file_listing.h"
#include "source/layout.h"
#include "sql/read/view_inputs.h"

namespace kyanite::engine {
namespace {

std::vector<const catalog::ProjectModel*> ModelsUsing(const catalog::Project& project, const std::string& table) {
  std::vector<const catalog::ProjectModel*> models;
  for (const auto& [key, model] : project.models) {
    if (std::ranges::binary_search(catalog::SourceKeys(project, model.definition), Lower(table))) {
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
  // A folder that was a lake table has a description of another kind.
  const std::shared_ptr<const model::Table> stored =
      question.stored.table && question.stored.table->state.empty() ? question.stored.table : nullptr;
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

const model::Table* LatestOf(const TableQuestion& question) {
  return question.refreshing == Refreshing::kAll ? nullptr
                                                 : (question.latest ? question.latest : question.stored.table).get();
}

/// The known description that `holds`, unless the table is to be described in any case.
template <typename Test>
std::shared_ptr<const model::Table> FindKnown(const TableQuestion& question, Test holds) {
  for (const std::shared_ptr<const model::Table>& known : {question.latest, question.stored.table}) {
    if (known && question.refreshing <= Refreshing::kChanges && known->time_zone == question.time_zone &&
        holds(*known)) {
      return known;
    }
  }
  return nullptr;
}

/// `describe` gives the table, or throws UserError.
template <typename Describe>
TableAnswer AnswerBy(const TableQuestion& question, Describe describe) {
  TableAnswer answer{.table = question.stored.table};
  try {
    answer.table = describe();
    answer.contents.pieces = answer.table->files;
  } catch (const UserError& error) {
    answer.error = error;
  }
  return answer;
}

TableAnswer DescribeListed(const TableQuestion& question, const source::Sight& seen,
                           const std::function<const sql::Database&()>& database) {
  TableAnswer answer = AnswerBy(question, [&]() -> std::shared_ptr<const model::Table> {
    if (auto known = FindKnown(question, [&seen](const model::Table& one) { return one.state == seen.state; })) {
      return known;
    }
    const std::string now = model::NowText();
    const source::Layout layout = seen.read(LatestOf(question));
    auto table = std::make_shared<model::Table>(database()
                                                    .Describe({.definition = question.stored.definition,
                                                               .time_zone = question.time_zone,
                                                               .stored = question.stored.table.get(),
                                                               .latest = LatestOf(question),
                                                               .layout = &layout})
                                                    .table);
    table->state = seen.state;
    table->listed_at = now;
    return table;
  });
  if (question.stored.copy) {
    answer.as_of = question.stored.copy->as_of;
  }
  return answer;
}

/// `above` are the views that read it.
TableAnswer Refresh(Home& home, catalog::Project& project, const std::string& key, const sql::Database& database,
                    Refreshing refreshing, std::span<const model::ModelDefinition> coming,
                    std::vector<std::string> above);

std::vector<TableAnswer> RefreshInputs(Home& home, catalog::Project& project, const std::string& key,
                                       const sql::Database& database, Refreshing refreshing,
                                       std::vector<std::string> above) {
  constexpr size_t kMostDepth = 16;
  const catalog::ProjectTable& view = project.tables.at(key);
  if (const bool is_cycle = std::ranges::count(above, key) != 0; is_cycle || above.size() == kMostDepth) {
    throw model::ErrorAt(view.definition.sql->place, ErrorCode::kInvalidDefinition, "View '{}' {}.",
                         view.definition.name.text,
                         is_cycle ? "reads itself" : fmt::format("lies under {} other views", kMostDepth));
  }
  above.push_back(key);
  std::vector<std::string> keys(project.tables.size());
  std::ranges::copy(std::views::keys(project.tables), keys.begin());
  std::vector<TableAnswer> inputs;
  for (const std::string& input : sql::TablesReadBy(view.definition, keys)) {
    inputs.push_back(Refresh(home, project, input, database,
                             refreshing == Refreshing::kApply ? Refreshing::kChanges : refreshing, {}, above));
  }
  return inputs;
}

TableAnswer Refresh(Home& home, catalog::Project& project, const std::string& key, const sql::Database& database,
                    Refreshing refreshing, std::span<const model::ModelDefinition> coming,
                    std::vector<std::string> above) {
  catalog::ProjectTable& table = project.tables.at(key);
  TableUse use(table.definition, project);
  for (const model::ModelDefinition& model : coming) {
    std::erase_if(use.definitions,
                  [&model](const model::ModelDefinition* own) { return SameName(own->name.text, model.name.text); });
  }
  for (const model::ModelDefinition& model : std::views::reverse(coming)) {
    if (catalog::Uses(model, key)) {
      use.definitions.insert(use.definitions.begin(), &model);
      use.is_built_from = true;
    }
  }
  const TableQuestion question{table, use, project.time_zone, refreshing};
  const auto own_database = [&database]() -> const sql::Database& { return database; };
  TableAnswer answer;
  if (table.definition.sql) {
    const std::vector<TableAnswer> inputs = RefreshInputs(home, project, key, database, refreshing, std::move(above));
    std::vector<const TableAnswer*> addresses(inputs.size());
    std::ranges::transform(inputs, addresses.begin(), [](const TableAnswer& input) { return &input; });
    answer = DescribeView(question, addresses, own_database);
  } else {
    const auto source =
        source::OpenSource(table, {home.data().root(), table.table ? use.archived_paths : std::vector<std::string>(),
                                   refreshing == Refreshing::kApply});
    answer = DescribeTable(question, *source, source->Look(), own_database, home.pool());
  }
  if (answer.error) {
    throw UserError(*answer.error);
  }
  table.table = answer.table;
  for (const std::string& file : answer.contents.unfinished) {
    answer.notes.push_back(fmt::format("{} is still being written, and is left out until it is whole.", file));
  }
  return answer;
}

}  // namespace

TableUse::TableUse(const model::TableDefinition& table, const catalog::Project& project)
    : TableUse(table, ModelsUsing(project, table.name.text)) {}

TableUse::TableUse(const model::TableDefinition& table, std::vector<const catalog::ProjectModel*> models) {
  for (const catalog::ProjectModel* model : models) {
    if (catalog::Uses(model->definition, table.name.text)) {
      definitions.push_back(&model->definition);
    }
    is_built_from = true;
    keeps_types = keeps_types || cubing::IsIrreplaceable(model->segments);
  }
  std::erase_if(models, [&table](const catalog::ProjectModel* model) {
    return catalog::Uses(model->definition, table.name.text) && !SameName(model->definition.fact.text, table.name.text);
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

TableAnswer DescribeTable(const TableQuestion& question, const source::Source& source, const source::Sight& seen,
                          const std::function<const sql::Database&()>& database, ThreadPool& pool) {
  if (seen.read) {
    return DescribeListed(question, seen, database);
  }
  const auto pieces_of = [](const std::shared_ptr<const model::Table>& table) {
    return table && table->state.empty() ? std::span(table->files) : std::span<const Piece>();
  };
  const std::vector<Piece> followed = catalog::FollowedPieces(question.stored);
  source::Inquiry inquiry{followed.empty() ? pieces_of(question.stored.table) : followed, pieces_of(question.latest),
                          question.refreshing != Refreshing::kGlance && question.use.is_built_from};
  TableAnswer answer{.table = question.stored.table};
  std::vector<std::string> doubted;  // Files without which no fault is left.
  for (const source::Doubt doubt : {source::Doubt::kNone, source::Doubt::kUnfinished, source::Doubt::kAppended}) {
    inquiry.doubt = doubt;
    source::Contents contents = source.Identify(seen.files, inquiry, pool);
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
    TableAnswer trial{.contents = source.Identify(seen.files, wider, pool)};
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

TableAnswer DescribeView(const TableQuestion& question, std::span<const TableAnswer* const> inputs,
                         const std::function<const sql::Database&()>& database) {
  TableAnswer answer = AnswerBy(question, [&]() -> std::shared_ptr<const model::Table> {
    std::vector<std::shared_ptr<const model::Table>> tables;
    for (const TableAnswer* input : inputs) {
      tables.push_back(input->error ? throw UserError(*input->error) : input->table);
    }
    const auto is_same = [](const model::ViewInput& old, const std::shared_ptr<const model::Table>& now) {
      const auto stamp = [](const Piece& piece) { return std::pair(piece.modified_ns, piece.identity); };
      return old.table->files == now->files && old.table->select == now->select &&
             std::ranges::equal(old.table->files, now->files, {}, stamp, stamp) &&
             std::ranges::equal(old.table->columns, now->columns, {}, &model::TableColumn::revision,
                                &model::TableColumn::revision);
    };
    if (auto known = FindKnown(
            question, [&](const model::Table& one) { return std::ranges::equal(one.inputs, tables, is_same); })) {
      return known;
    }
    return std::make_shared<model::Table>(database()
                                              .Describe({.definition = question.stored.definition,
                                                         .time_zone = question.time_zone,
                                                         .stored = question.stored.table.get(),
                                                         .is_applied = question.refreshing == Refreshing::kApply,
                                                         .inputs = std::move(tables)})
                                              .table);
  });
  for (const TableAnswer* input : inputs) {
    std::ranges::copy(input->contents.unfinished, std::back_inserter(answer.contents.unfinished));
    answer.as_of =
        answer.as_of && input->as_of ? std::min(answer.as_of, input->as_of) : std::max(answer.as_of, input->as_of);
  }
  return answer;
}

TableAnswer RefreshTable(Home& home, catalog::Project& project, const std::string& key, const sql::Database& database,
                         Refreshing refreshing, std::span<const model::ModelDefinition> coming) {
  return Refresh(home, project, key, database, refreshing, coming, {});
}

std::shared_ptr<const model::Table> PresentPieces(Home& home, const catalog::Project& project, const std::string& key) {
  const catalog::ProjectTable& table = project.tables.at(key);
  if (source::KindOf(table) == source::SourceKind::kFiles) {
    const auto source = source::OpenSource(table, {.archived = TableUse(table.definition, project).archived_paths});
    return std::make_shared<model::Table>(
        model::Table{.files = source->Identify(source->Look().files, {table.table->files}, home.pool()).pieces});
  }
  try {
    catalog::Project scratch = project;
    return RefreshTable(home, scratch, key, home.database(), Refreshing::kGlance).table;
  } catch (const UserError& error) {
    if (error.code() != ErrorCode::kBusy) {
      throw;
    }
    Warn(fmt::format("Table {} is taken as it last was. {}", key, error.what()));
    return table.table;
  }
}

std::vector<Piece> FollowMoves(const catalog::Project& project, catalog::ProjectModel& model) {
  return source::FollowMoves(
      model, [&project](const std::string& table) { return std::span(project.tables.at(Lower(table)).table->files); },
      project.tables.at(Lower(model.definition.fact.text)).table->rewrites);
}

source::Backlog CurrentBacklog(Home& home, const catalog::Project& project, catalog::ProjectModel model,
                               const model::Star& star) {
  catalog::Project present;
  for (const std::string& key : catalog::TableKeys(model.definition)) {
    std::shared_ptr<const model::Table>& own = present.tables[key].table = std::make_shared<model::Table>();
    try {
      own = PresentPieces(home, project, key);
    } catch (const UserError& error) {
      if (error.code() != ErrorCode::kNotFound) {
        Warn(fmt::format("Table {} counts as having no files. {}", key, error.what()));
      }
    }
  }
  FollowMoves(present, model);
  return {model, star,
          [&present](const std::string& table) { return std::span(present.tables.at(Lower(table)).table->files); }};
}

}  // namespace kyanite::engine
