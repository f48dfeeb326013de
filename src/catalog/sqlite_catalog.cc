#include <optional>
#include <utility>

#include <algorithm>
#include <mutex>
#include <unordered_map>
#include "base/text.h"
#include "catalog/catalog.h"
#include "catalog/serialization.h"
#include "catalog/sqlite.h"
#include "model/definition_reader.h"

namespace kyanite {
namespace {

/// Absent statistics are empty text.
template <typename T>
std::string DocumentOf(const std::shared_ptr<const T>& statistics) {
  return statistics ? Serialize(*statistics) : "";
}

template <typename T>
std::shared_ptr<const T> StatisticsIn(const std::string& document) {
  return document.empty() ? nullptr : std::make_shared<T>(Deserialize<T>(document));
}

/// Parses a document only if it was not in recent use. A command loads its project several times, and a build once for
/// each segment that it stores. Threads may share it.
template <typename T>
class ParsedDocuments {
 public:
  std::shared_ptr<const T> Parse(const std::string& document) {
    const std::scoped_lock lock(mutex_);
    Entry& entry = parsed_[document];
    if (!entry.value) {
      entry.value = std::make_shared<const T>(Deserialize<T>(document));
    }
    entry.is_recent = true;
    return entry.value;
  }

  std::string Write(const std::shared_ptr<const T>& value) {
    std::string document = Serialize(*value);
    const std::scoped_lock lock(mutex_);
    parsed_[document] = {value, true};
    return document;
  }

  /// Those that were not asked for since the last call, and that nothing else holds.
  void ForgetUnused() {
    const std::scoped_lock lock(mutex_);
    for (auto entry = parsed_.begin(); entry != parsed_.end();) {
      const bool stays = std::exchange(entry->second.is_recent, false) || entry->second.value.use_count() > 1;
      entry = stays ? std::next(entry) : parsed_.erase(entry);
    }
  }

 private:
  struct Entry {
    std::shared_ptr<const T> value;
    bool is_recent = false;
  };

  std::mutex mutex_;
  std::unordered_map<std::string, Entry> parsed_;
};

struct Documents {
  ParsedDocuments<Table> tables;
  ParsedDocuments<Segment> segments;
  ParsedDocuments<Ledger> ledgers;
};

class SqliteCatalog final : public Catalog {
 public:
  SqliteCatalog(std::filesystem::path file, std::shared_ptr<Documents> documents)
      : file_(std::move(file)), documents_(std::move(documents)) {}

  [[nodiscard]] std::unique_ptr<Catalog> Reopen() const override {
    return std::make_unique<SqliteCatalog>(file_, documents_);
  }

  uint64_t Version() override {
    if (!OpenIfPresent() || !(has_tables_ || HasTables())) {
      return 0;
    }
    return std::stoull(database_->Run("SELECT changes FROM version")[0][0]);
  }

  std::vector<std::string> ProjectNames() override {
    std::vector<std::string> names;
    if (OpenIfPresent() && HasTables()) {
      for (const auto& row : database_->Run("SELECT DISTINCT project FROM tables ORDER BY project")) {
        names.push_back(row[0]);
      }
    }
    return names;
  }

  Project Load(const std::string& project) override {
    if (!OpenIfPresent()) {
      return {.name = project};
    }
    const Sqlite::Transaction reading(*database_, false);
    return HasTables() ? Read(project) : Project{.name = project};
  }

  void Update(const std::string& project, const std::function<void(Project&)>& change) override {
    OpenOrCreate();
    Sqlite::Transaction writing(*database_, true);
    const bool is_new = !HasTables();
    const Project before = is_new ? Project{.name = project} : Read(project);
    Project after = before;
    change(after);
    if (is_new) {
      CreateTables();
    }
    Write(before, after);
    database_->Run("UPDATE version SET changes = changes + 1");
    writing.Commit();
  }

  std::set<std::string> ReferencedPaths() override {
    std::set<std::string> paths;
    if (!OpenIfPresent() || !HasTables()) {
      return paths;
    }
    ProjectModel model;
    const auto add = [&] { std::ranges::transform(model.Files(), std::inserter(paths, paths.end()), &DataFile::path); };
    const Sqlite::Transaction reading(*database_, false);
    for (const auto& row : database_->Run("SELECT ledger FROM models")) {
      model.ledger = documents_->ledgers.Parse(row[0]);
      add();
    }
    for (const auto& row : database_->Run("SELECT manifest FROM segments")) {
      model.segments.push_back(documents_->segments.Parse(row[0]));
    }
    add();
    return paths;
  }

  std::vector<Job> Jobs(const std::string& project) override {
    std::vector<Job> jobs;
    if (OpenIfPresent() && HasTables()) {
      for (const auto& row :
           database_->Run("SELECT id, job FROM jobs WHERE project = ? ORDER BY id", {Lower(project)})) {
        jobs.emplace_back(Deserialize<Job>(row[1])).id = std::stoull(row[0]);
      }
    }
    return jobs;
  }

  uint64_t AddJob(const std::string& project, const Job& job) override {
    KYANITE_CHECK(OpenIfPresent() && HasTables());
    Sqlite::Transaction writing(*database_, true);
    database_->Run(
        "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE project = ? AND job ->> 'ended_at' <> '' ORDER BY id "
        "DESC LIMIT -1 OFFSET 1000)",
        {Lower(project)});
    const std::string id = database_->Run("INSERT INTO jobs (project, job) VALUES (?, ?) RETURNING id",
                                          {Lower(project), Serialize(job)})[0][0];
    writing.Commit();
    return std::stoull(id);
  }

  Job UpdateJob(const std::string& project, uint64_t id, const std::function<void(Job&)>& change) override {
    std::optional<Sqlite::Transaction> writing;
    Sqlite::Rows rows;
    if (OpenIfPresent() && HasTables()) {
      writing.emplace(*database_, true);
      rows = database_->Run("SELECT job FROM jobs WHERE project = ? AND id = ?", {Lower(project), std::to_string(id)});
    }
    if (rows.empty()) {
      throw UserError(ErrorCode::kNotFound, "Project '{}' has no job {}. `kyanite jobs` lists them.", project, id);
    }
    Job job = Deserialize<Job>(rows[0][0]);
    job.id = id;
    change(job);
    database_->Run("UPDATE jobs SET job = ? WHERE id = ?", {Serialize(job), std::to_string(id)});
    writing->Commit();
    return job;
  }

  void RemoveJob(const std::string& project, uint64_t id) override {
    database_->Run("DELETE FROM jobs WHERE project = ? AND id = ?", {Lower(project), std::to_string(id)});
  }

  uint64_t AdministrationVersion() override {
    return HasAdministration() ? std::stoull(database_->Run("SELECT changes FROM administration")[0][0]) : 0;
  }

  Administration LoadAdministration() override {
    return HasAdministration()
               ? Deserialize<Administration>(database_->Run("SELECT document FROM administration")[0][0])
               : Administration();
  }

  void UpdateAdministration(const std::function<void(Administration&)>& change) override {
    OpenOrCreate();
    Sqlite::Transaction writing(*database_, true);
    Administration administration = LoadAdministration();
    change(administration);
    const std::string document = Serialize(administration);
    if (!HasTables()) {
      CreateTables();
    }
    if (!has_administration_) {
      database_->Run("CREATE TABLE administration AS SELECT 0 AS changes, '' AS document");
      std::error_code ignored;  // Only its owner may, and the file now holds password verifiers.
      std::filesystem::permissions(file_, std::filesystem::perms::others_all, std::filesystem::perm_options::remove,
                                   ignored);
    }
    database_->Run("UPDATE administration SET changes = changes + 1, document = ?", {document});
    writing.Commit();
  }

  void CopyTo(const std::filesystem::path& file) override {
    if (!OpenIfPresent()) {
      throw UserError(ErrorCode::kNotFound, "There is no catalog at {}.", file_.string());
    }
    database_->Run("VACUUM INTO ?", {std::filesystem::absolute(file).native()});
  }

 private:
  bool OpenIfPresent() {
    if (!database_ && std::filesystem::exists(file_)) {
      database_.emplace(file_);
    }
    return database_.has_value();
  }

  void OpenOrCreate() {
    if (database_) {
      return;
    }
    std::error_code error;
    if (std::filesystem::create_directories(file_.parent_path(), error); error) {
      throw UserError(ErrorCode::kStorage, "Cannot create the home {}: {}", file_.parent_path().string(),
                      error.message());
    }
    database_.emplace(file_);
  }

  /// The first user or schedule brings its table.
  bool HasAdministration() {
    has_administration_ =
        has_administration_ || (OpenIfPresent() && HasTables() &&
                                !database_->Run("SELECT 1 FROM sqlite_schema WHERE name = 'administration'").empty());
    return has_administration_;
  }

  bool HasTables() {
    const int version = std::stoi(database_->Run("PRAGMA user_version")[0][0]);
    CheckFormatVersion(version);
    has_tables_ = version != 0;
    return has_tables_;
  }

  void CreateTables() {
    database_->Run("CREATE TABLE projects (project TEXT PRIMARY KEY, time_zone TEXT NOT NULL)");
    database_->Run(
        "CREATE TABLE tables (project TEXT, name TEXT, definition TEXT NOT NULL, description TEXT NOT NULL, "
        "statistics TEXT NOT NULL, PRIMARY KEY (project, name))");
    database_->Run(
        "CREATE TABLE models (project TEXT, name TEXT, definition TEXT NOT NULL, statistics TEXT NOT NULL, ledger TEXT "
        "NOT NULL, PRIMARY KEY (project, name))");
    database_->Run(
        "CREATE TABLE segments (project TEXT, model TEXT, first_day INTEGER, manifest TEXT NOT NULL, PRIMARY KEY "
        "(project, model, first_day))");
    database_->Run(
        "CREATE TABLE jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT NOT NULL, job TEXT NOT NULL)");
    database_->Run("CREATE TABLE version AS SELECT 0 AS changes");
    database_->Run(fmt::format("PRAGMA user_version = {}", kFormatVersion));
  }

  Project Read(const std::string& name) {
    Project project{.name = name};
    const std::string key = Lower(name);
    for (const auto& row : database_->Run("SELECT time_zone FROM projects WHERE project = ?", {key})) {
      project.time_zone = row[0];
    }
    for (const auto& row :
         database_->Run("SELECT name, definition, description, statistics FROM tables WHERE project = ?", {key})) {
      Definition stored = ReadDefinition(row[1], fmt::format("{} table '{}'>", kAppliedPlace, row[0]), "/");
      project.tables[row[0]] = {std::move(stored.tables.at(0)), documents_->tables.Parse(row[2]),
                                StatisticsIn<TableStatistics>(row[3])};
    }
    for (const auto& row :
         database_->Run("SELECT name, definition, statistics, ledger FROM models WHERE project = ?", {key})) {
      Definition stored = ReadDefinition(row[1], fmt::format("{} model '{}'>", kAppliedPlace, row[0]), "/");
      project.models[row[0]] = {.definition = std::move(stored.models.at(0)),
                                .time_zone = stored.time_zone.text,
                                .ledger = documents_->ledgers.Parse(row[3]),
                                .statistics = StatisticsIn<ModelStatistics>(row[2])};
    }
    for (const auto& row :
         database_->Run("SELECT model, manifest FROM segments WHERE project = ? ORDER BY model, first_day", {key})) {
      project.models.at(row[0]).segments.push_back(documents_->segments.Parse(row[1]));
    }
    documents_->tables.ForgetUnused();
    documents_->segments.ForgetUnused();
    documents_->ledgers.ForgetUnused();
    return project;
  }

  /// Touches only the rows that differ.
  void Write(const Project& before, const Project& after) {
    const std::string key = Lower(after.name);
    if (before.time_zone != after.time_zone) {
      database_->Run("REPLACE INTO projects VALUES (?, ?)", {key, after.time_zone});
    }
    for (const auto& [name, table] : before.tables) {
      if (!after.tables.contains(name)) {
        database_->Run("DELETE FROM tables WHERE project = ? AND name = ?", {key, name});
      }
    }
    for (const auto& [name, table] : after.tables) {
      const auto old = before.tables.find(name);
      const std::string text = DefinitionText(table);
      if (old == before.tables.end() || old->second.table != table.table ||
          old->second.statistics != table.statistics || DefinitionText(old->second) != text) {
        database_->Run("REPLACE INTO tables VALUES (?, ?, ?, ?, ?)",
                       {key, name, text, documents_->tables.Write(table.table), DocumentOf(table.statistics)});
      }
    }
    for (const auto& [name, model] : before.models) {
      if (!after.models.contains(name)) {
        database_->Run("DELETE FROM models WHERE project = ? AND name = ?", {key, name});
        WriteSegments(key, name, model.segments, {});
      }
    }
    for (const auto& [name, model] : after.models) {
      const auto old = before.models.find(name);
      const std::string text = DefinitionText(model);
      if (old == before.models.end() || old->second.statistics != model.statistics ||
          old->second.ledger != model.ledger || DefinitionText(old->second) != text) {
        database_->Run("REPLACE INTO models VALUES (?, ?, ?, ?, ?)",
                       {key, name, text, DocumentOf(model.statistics), documents_->ledgers.Write(model.ledger)});
      }
      WriteSegments(key, name, old == before.models.end() ? std::vector<SegmentPointer>() : old->second.segments,
                    model.segments);
    }
  }

  void WriteSegments(const std::string& project, const std::string& model, const std::vector<SegmentPointer>& before,
                     const std::vector<SegmentPointer>& after) {
    for (const SegmentPointer& segment : before) {
      if (std::ranges::find(after, segment) == after.end()) {
        database_->Run("DELETE FROM segments WHERE project = ? AND model = ? AND first_day = ?",
                       {project, model, std::to_string(segment->range.first)});
      }
    }
    for (const SegmentPointer& segment : after) {
      if (std::ranges::find(before, segment) == before.end()) {
        database_->Run("INSERT INTO segments VALUES (?, ?, ?, ?)",
                       {project, model, std::to_string(segment->range.first), documents_->segments.Write(segment)});
      }
    }
  }

  std::filesystem::path file_;
  std::shared_ptr<Documents> documents_;
  std::optional<Sqlite> database_;
  bool has_tables_ = false;
  bool has_administration_ = false;
};

}  // namespace

std::unique_ptr<Catalog> OpenSqliteCatalog(const std::filesystem::path& file) {
  return std::make_unique<SqliteCatalog>(file, std::make_shared<Documents>());
}

}  // namespace kyanite
