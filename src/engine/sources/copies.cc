#include "engine/sources/copies.h"

#include <algorithm>
#include <ranges>
#include <thread>

#include "base/activity.h"
#include "base/names.h"
#include "base/text.h"
#include "engine/data_loss.h"
#include "engine/project_models.h"
#include "engine/sources/topic_copy.h"
#include "source/database/database_copy.h"

namespace kyanite::engine {
namespace {

using Copies = std::map<std::string, std::shared_ptr<const catalog::TableCopy>>;

/// Of the given tables, by the key of their connection.
std::map<std::string, std::vector<std::string>> ByConnection(const catalog::Project& project,
                                                             std::span<const std::string> keys) {
  std::map<std::string, std::vector<std::string>> groups;
  for (const std::string& key : keys) {
    if (const auto table = project.tables.find(key); table != project.tables.end() && table->second.copy) {
      groups[Lower(table->second.connection->name.text)].push_back(key);
    }
  }
  return groups;
}

/// By the finest partition of the models whose facts are the table's rows, or a view's that has the same column.
std::optional<source::Split> SplitOf(Home& home, const catalog::Project& project, const std::string& key) {
  std::optional<source::Split> split;
  for (const catalog::ProjectModel& model : project.models | std::views::values) {
    const model::Table& facts = *project.tables.at(Lower(model.definition.fact.text)).table;
    if (!model.definition.partition || (split && split->every <= model.definition.partition->every) ||
        (Lower(facts.name) != key && !std::ranges::binary_search(catalog::InputKeys(facts), key))) {
      continue;
    }
    try {
      const model::Partition partition =
          *Resolve(project, model, *home.database().MakeAnalyzer()).schema.star.partition;
      const std::string& read = partition.value.columns.front().name;
      const std::vector<model::TableColumn>& columns = project.tables.at(key).table->columns;
      const std::string& sql = facts.FindColumn(read)->sql;
      const auto column = std::ranges::find_if(columns, [&](const model::TableColumn& own) {
        return own.sql.empty() &&
               (sql.empty() ? SameName(own.name, read) : sql.find("." + own.name) != std::string::npos);
      });
      if (column != columns.end()) {
        split = {column->name, partition.every, partition.format, model.time_zone};
      }
    } catch (const UserError&) {
      continue;  // Its own build says why it no longer fits its tables.
    }
  }
  return split;
}

Copies CopyDatabase(Home& home, const catalog::Project& project, std::span<const std::string> keys, const Copies& olds,
                    source::CopyFolder& folder, const CopyOptions& options) {
  constexpr uint64_t kMemoryShare = 4;
  std::vector<source::CopyTask> tasks;
  for (const std::string& key : keys) {
    tasks.push_back({project.tables.at(key).definition, olds.at(key).get(), SplitOf(home, project, key)});
  }
  std::vector<catalog::TableCopy> made = source::CopyTables(*project.tables.at(keys.front()).connection, tasks,
                                                            {folder, home.pool(), home.build_memory() / kMemoryShare,
                                                             home.options().home, options.progress, options.reads_all});
  folder.Sync();
  Copies copies;
  for (size_t number = 0; number < keys.size(); ++number) {
    copies[keys[number]] = std::make_shared<catalog::TableCopy>(std::move(made[number]));
  }
  return copies;
}

std::unique_ptr<catalog::Lease> LockConnection(const Home& home, const std::string& connection,
                                               const CopyOptions& options) {
  const std::string name = "copy-" + StableDigest(QuoteName(Lower(home.project())) + QuoteName(connection));
  while (true) {
    if (std::unique_ptr<catalog::Lease> lease = home.leases().TryTake(name)) {
      return lease;
    }
    if (options.progress) {
      options.progress("waiting for another copy from " + connection, 0);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

void UpdateDatabase(Home& home, const std::string& connection, std::span<const std::string> wanted,
                    const CopyOptions& options) {
  const std::unique_ptr<catalog::Lease> lease = LockConnection(home, connection, options);
  catalog::Project project = home.catalog().Load(home.project());
  const std::vector<std::string> keys = ByConnection(project, wanted)[connection];
  if (keys.empty()) {
    return;
  }
  Copies olds;
  std::ranges::for_each(keys, [&](const std::string& key) { olds[key] = project.tables.at(key).copy; });
  source::CopyFolder folder(home.data(), options.label);
  for (const auto& [key, copy] : CopyDatabase(home, project, keys, olds, folder, options)) {
    project.tables.at(key).copy = copy;
    RefreshTable(home, project, key, home.database());
  }
  home.catalog().PublishCopies(home.project(), [&](catalog::Project& stored) {
    for (const std::string& key : keys) {
      const catalog::ProjectTable& made = project.tables.at(key);
      const auto table = stored.tables.find(key);
      if (table == stored.tables.end() || !table->second.copy ||
          table->second.copy->revision != olds.at(key)->revision ||
          catalog::DefinitionText(table->second) != catalog::DefinitionText(made)) {
        throw UserError(ErrorCode::kConflict, "The definition of '{}' changed while it was copied. Build again.", key);
      }
      table->second.copy = made.copy;
      table->second.table = made.table;
    }
  });
  storage::MarkStorage(home.storage(), false);
}

}  // namespace

void UpdateCopies(Home& home, std::span<const std::string> keys, const CopyOptions& options, CopyReport& report) {
  if (keys.empty()) {
    return;
  }
  const catalog::Project project = home.catalog().Load(home.project());
  for (const auto& [connection, own] : ByConnection(project, keys)) {
    storage::MarkStorage(home.storage(), options.allow_data_loss);
    const auto attempt = [&report](std::span<const std::string> tables, const std::function<void()>& update) {
      try {
        update();
        report.copied.insert(tables.begin(), tables.end());
      } catch (const UserError& error) {
        if (error.code() == ErrorCode::kStopped) {
          throw;
        }
        report.errors.emplace_back(error.what());
      }
    };
    if (!project.tables.at(own.front()).definition.topic) {
      attempt(own, [&] { UpdateDatabase(home, connection, own, options); });
      continue;
    }
    for (const std::string& key : own) {
      attempt({&key, 1},
              [&] { TopicCopier(home, project.tables.at(key), project.time_zone, options).CatchUp(report); });
    }
  }
}

std::shared_ptr<const catalog::TableCopy> FirstCopies::For(const catalog::ProjectTable& table,
                                                           const catalog::ProjectTable* old,
                                                           const std::string& time_zone) {
  const std::string key = Lower(table.definition.name.text);
  std::shared_ptr<const catalog::TableCopy> kept = old != nullptr ? old->copy : nullptr;
  if (!asked_.contains(key) || (!kept && !fresh_.contains(key))) {
    asked_[key] = kept;
    auto outline = std::make_shared<catalog::TableCopy>(
        table.definition.topic ? OutlineTopic(home_, table.definition, time_zone)
                               : source::OutlineCopy(*table.connection, {table.definition, kept.get()}));
    const auto is_same = [](const model::TableColumn& left, const model::TableColumn& right) {
      return left.name == right.name && left.type == right.type;
    };
    if (!kept || kept->origin != outline->origin || !std::ranges::equal(kept->columns, outline->columns, is_same)) {
      if (old != nullptr && !options_.allow_data_loss && !CanReadAgain(*old, table)) {
        RefuseLosingMessages(*old, "This change");
      }
      fresh_[key] = std::move(outline);
    }
  }
  return fresh_.contains(key) ? fresh_.at(key) : kept;
}

CopyReport FirstCopies::Make(const catalog::Project& project) {
  if (!home_.catalog().Exists()) {  // The storage has to be some catalog's before it holds a file.
    home_.catalog().UpdateAdministration([](catalog::Administration& /*none*/) {});
  }
  storage::MarkStorage(home_.storage(), options_.allow_data_loss);
  const auto folder = std::make_shared<source::CopyFolder>(home_.data(), "copy");
  folder_ = folder;
  const CopyOptions options{.progress = options_.progress};
  CopyReport report;
  std::ranges::copy(std::views::keys(fresh_), std::inserter(report.copied, report.copied.end()));
  for (const auto& [connection, keys] :
       ByConnection(project, std::vector(report.copied.begin(), report.copied.end()))) {
    if (!project.tables.at(keys.front()).definition.topic) {
      for (const auto& [key, copy] : CopyDatabase(home_, project, keys, asked_, *folder, options)) {
        fresh_[key] = copy;
      }
      continue;
    }
    for (const std::string& key : keys) {
      fresh_[key] = std::make_shared<catalog::TableCopy>(
          TopicCopier(home_, project.tables.at(key), project.time_zone, options).CopyAll(*folder, report));
    }
  }
  return report;
}

}  // namespace kyanite::engine
