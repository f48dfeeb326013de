// Looking at what a connection has, and proposing definitions for it.

#include "engine/sources/browsing.h"

#include <algorithm>
#include <utility>

#include "advisor/column_names.h"
#include "base/names.h"
#include "base/private_folder.h"
#include "base/text.h"
#include "engine/advisor.h"
#include "engine/project_tables.h"
#include "model/definition_writer.h"
#include "source/connections.h"
#include "source/database/database.h"
#include "source/kafka/topic_reader.h"

namespace kyanite::engine {
namespace {

class TemporaryFolder {
 public:
  TemporaryFolder() { CreatePrivateFolder(path); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  const std::filesystem::path path = std::filesystem::temp_directory_path() / ("kyanite-" + UniqueSuffix());
};

void ProposeDatabaseTable(const model::ConnectionDefinition& connection, TableProposal& proposal,
                          std::vector<source::ForeignKey>& keys) {
  const std::unique_ptr<source::Database> database = source::ConnectDatabase(connection);
  const std::unique_ptr<source::DatabaseTable> table =
      std::move(database->Open(std::array{&std::as_const(proposal.definition)}).front());
  for (const source::DatabaseColumn& column : table->columns) {
    proposal.columns.push_back({column.name, column.type.name.empty() ? ValueType::Named("VARCHAR") : column.type});
    if (column.type.name.empty()) {
      proposal.definition.columns.push_back({column.name, {"varchar"}});
      proposal.notes.push_back(fmt::format("Column '{}' of {} has the type {}, so it is copied as text.", column.name,
                                           proposal.definition.table->text, column.own_type));
    }
  }
  keys = table->ForeignKeys();
}

/// Types its first messages as the lines of a JSON file.
void ProposeTopic(Home& home, const model::ConnectionDefinition& connection, TableProposal& proposal) {
  constexpr size_t kSampleBytes = 4 << 20;
  const std::string& name = proposal.definition.topic->text;
  source::TopicReader reader(connection, name);
  const source::TopicState topic = reader.Look();
  const source::MessageBatch batch = reader.Read(topic.first, topic.end, kSampleBytes, [] {});
  std::string lines;
  for (const source::MessageBatch::Message& message : batch.messages) {
    std::string text(batch.TextOf(message));
    std::ranges::replace(text, '\n', ' ');
    lines += text.starts_with('{') && text.find_last_not_of(' ') == text.rfind('}') ? text + '\n' : "";
  }
  if (lines.empty()) {
    throw UserError(ErrorCode::kBadSource, "Topic {} has no JSON messages to take columns from. Declare them yourself.",
                    name);
  }
  const TemporaryFolder folder;
  WritePrivateFile(folder.path / "messages.jsonl", lines);
  const model::Place place{fmt::format("{} topic '{}'>", model::kAppliedPlace, name)};
  const model::TableDefinition sample{.name = {name, place}, .paths = {{folder.path / "messages.jsonl"}}};
  proposal.columns = home.database().Describe({sample, source::ListPieces(sample)}).table.columns;
  proposal.definition.format = model::SourceFormat::kJson;
  for (model::TableColumn& column : proposal.columns) {
    column.type = column.type.kind == TypeKind::kNested ? ValueType::Named("JSON") : column.type;
    proposal.definition.columns.push_back({column.name, {Lower(column.type.name)}});
  }
  proposal.notes.push_back(fmt::format("The columns of topic {} are those of its first {} messages.", name,
                                       FormatCount(batch.messages.size())));
}

TableProposal ProposeTable(Home& home, const model::ConnectionDefinition& connection, const std::string& name,
                           std::vector<source::ForeignKey>& keys) {
  const model::Address address = model::AddressOf(connection);
  const bool is_topic = address.kind == model::ConnectionKind::kKafka;
  const model::Place place{fmt::format("{} table '{}'>", model::kAppliedPlace, name)};
  TableProposal proposal{{.name = {advisor::PlainName(is_topic ? name : name.substr(name.rfind('.') + 1)), place},
                          .connection = connection.name}};
  (is_topic ? proposal.definition.topic : proposal.definition.table) = {name, place};
  if (is_topic) {
    ProposeTopic(home, connection, proposal);
  } else if (address.is_database()) {
    ProposeDatabaseTable(connection, proposal, keys);
  } else {
    catalog::Project project{.tables = {{"", {.definition = proposal.definition, .connection = connection}}}};
    proposal.columns = RefreshTable(home, project, "", home.database()).table->columns;
  }
  return proposal;
}

model::ConnectionDefinition ConnectionOf(const advisor::InferenceOptions& options) {
  if (options.paths.size() != 1) {
    throw UserError(ErrorCode::kBadRequest, "Give a connection's URL alone. --table chooses among its tables.");
  }
  const std::string& url = options.paths.front();
  model::ConnectionDefinition connection{{url.substr(0, url.find_first_of(":+"))},
                                         {url, {fmt::format("{} URL>", model::kAppliedPlace)}}};
  if (options.secret_variable) {
    (url.starts_with("iceberg") ? connection.token_env : connection.password_env) =
        model::Located{*options.secret_variable};
  }
  if (const model::Address address = model::AddressOf(connection); address.is_database() && !address.path.empty()) {
    connection.name.text = advisor::PlainName(address.path);
  }
  return connection;
}

}  // namespace

std::vector<std::string> Engine::Browse(const model::ConnectionDefinition& connection) {
  return source::ListTables(connection);
}

TableProposal Engine::Propose(const model::ConnectionDefinition& connection, const std::string& table) {
  std::vector<source::ForeignKey> keys;
  TableProposal proposal = ProposeTable(*home_, connection, table, keys);
  const std::shared_ptr<const catalog::Snapshot> project = home_->catalog().Current(home_->project());
  std::string& name = proposal.definition.name.text;
  name = FreeName(name, [&project](const std::string& one) { return project->tables.contains(Lower(one)); });
  return proposal;
}

advisor::Inference InferFromConnection(Home& home, const advisor::InferenceOptions& options,
                                       const ProgressListener& progress) {
  constexpr size_t kMostTables = 200;
  const model::ConnectionDefinition connection = ConnectionOf(options);
  const std::vector<std::string> names =
      options.chosen_tables.empty() ? source::ListTables(connection) : options.chosen_tables;
  if (names.empty() || names.size() > kMostTables) {
    throw UserError(ErrorCode::kBadRequest, "The connection has {} tables. init takes 1 to {}, which --table chooses.",
                    names.size(), kMostTables);
  }
  model::Definition definition{.connections = {connection}};
  advisor::InferenceOptions own = options;
  own.paths.clear();
  std::vector<std::string> warnings;
  std::map<std::string, std::string> local_names;
  for (const std::string& name : names) {
    try {
      std::vector<source::ForeignKey> keys;
      TableProposal proposal = ProposeTable(home, connection, name, keys);
      std::string& local = proposal.definition.name.text;
      local = FreeName(local, [&own](const std::string& one) { return std::ranges::count(own.tables, one) != 0; });
      local_names[name] = own.tables.emplace_back(local);
      for (const source::ForeignKey& key : keys) {
        own.keys.push_back({local, key.lookup, key.columns});
      }
      std::ranges::move(proposal.notes, std::back_inserter(warnings));
      definition.tables.push_back(std::move(proposal.definition));
    } catch (const UserError& error) {
      if (!options.chosen_tables.empty() || (definition.tables.empty() && &name == &names.back())) {
        throw;
      }
      warnings.push_back(fmt::format("{} is left out. {}", name, error.what()));
    }
  }
  for (advisor::DeclaredKey& key : own.keys) {  // --table may name it without its schema.
    key.lookup =
        local_names[local_names.contains(key.lookup) ? key.lookup : key.lookup.substr(key.lookup.find('.') + 1)];
  }
  own.definitions = model::WriteDefinition(definition);
  const TemporaryFolder folder;
  Engine scratch({.home = folder.path, .threads = home.options().threads, .memory_limit = home.options().memory_limit});
  std::ranges::move(
      scratch.Apply(DefinitionFile{own.definitions, "the proposed tables", folder.path}, {.progress = progress})
          .warnings,
      std::back_inserter(warnings));
  advisor::Inference inference = Advisor(scratch).Infer(own, progress);
  inference.warnings.insert(inference.warnings.begin(), warnings.begin(), warnings.end());
  return inference;
}

}  // namespace kyanite::engine
