#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/progress.h"
#include "catalog/administration.h"
#include "catalog/history.h"
#include "dialect/dialect.h"
#include "engine/reports.h"
#include "model/definition.h"
#include "sql/admission.h"
#include "sql/fast_paths.h"
#include "sql/query_result.h"

namespace kyanite::engine {

class Home;
struct ModelOutline;

/// What puts a home's parts on other machines.
struct ClusterOptions {
  std::string catalog;                    ///< The URL of a PostgreSQL database. When empty, SQLite files in the home.
  std::string storage;                    ///< A folder or a URL for the index files. When empty, the home's `data`.
  std::string spark_master;               ///< When set, jobs cube the source on Spark.
  uint64_t task_memory = 2'000'000'000;   ///< The limit of each task there.
  uint64_t cache_bytes = 10'000'000'000;  ///< On this machine's disk, for remote index files.
  std::chrono::seconds lease{30};         ///< After which a process that has not reached PostgreSQL counts as dead.
  std::chrono::seconds grace{3600};       ///< For which a file stays once it is unused.
};

struct EngineOptions {
  std::filesystem::path home;
  std::optional<std::string> project;    ///< When absent, the one that an applied file names, else "default".
  std::optional<size_t> threads;         ///< When absent, one for each core.
  std::optional<uint64_t> memory_limit;  ///< Bytes. When absent, most of the machine's or its cgroup's.
  /// When set, a thread looks at the source files this often, and statements go by what it last saw.
  std::optional<std::chrono::milliseconds> watch_interval;
  ClusterOptions cluster;
  sql::FastPaths fast_paths;
};

struct ApplyOptions {
  bool prune = false;
  bool dry_run = false;
  bool allow_data_loss = false;
  /// It fails with kConflict unless the tables and models of these names have these revisions. That of an absent one
  /// is empty.
  std::map<std::string, std::string> table_revisions;
  std::map<std::string, std::string> model_revisions;
  /// When set, a connection that is new or changed may name only these environment variables.
  std::optional<std::vector<std::string>> offered_variables;
  ProgressListener progress;  ///< Of the first copy of a database's table or a topic.
};

/// The text of a definition file.
struct DefinitionFile {
  std::string yaml;
  std::string name;              ///< For errors.
  std::filesystem::path folder;  ///< That relative paths start in; absolute.
};

/// How the caller follows a job, and stops it.
struct JobControl {
  ProgressListener progress;
  std::function<void(const std::string&)> on_wait;  ///< Told once, if another process has the model.
  const std::atomic<bool>* stop = nullptr;          ///< Setting it pauses the job.
  bool keeps_idle_job = false;                      ///< Else a new job that finds nothing to do leaves no entry.
  std::set<std::string> copied;                     ///< The keys of tables that the caller has just brought up to date.
};

struct BuildOptions {
  bool force = false;
  std::optional<model::Algorithm> algorithm;  ///< Overrides the model's setting.
  bool allow_data_loss = false;  ///< Lets it drop rows whose source has gone in a way that may be a mishap.
  model::DayRange range;         ///< Widened to whole segments.
  JobControl control;
};

enum class SegmentEdit : uint8_t { kFreeze, kThaw, kDrop };

/// The segments that lie wholly in the range, and are at least this old.
struct SegmentChoice {
  model::DayRange range;
  uint32_t older_than_days = 0;
};

/// A job that the catalog shows as pending, for as long as this object lives without being run.
class PendingJob {
 public:
  virtual ~PendingJob() = default;

  [[nodiscard]] virtual uint64_t id() const = 0;
  /// Once, on any thread.
  virtual BuildReport Run() = 0;
  /// In place of Run: leaves it paused.
  virtual void Pause() = 0;
};

/// Copies a topic's messages as they come. For one thread at a time.
class TopicFollower {
 public:
  virtual ~TopicFollower() = default;

  /// Waits a moment for messages, and publishes them. Returns false once the table is gone or has another definition.
  virtual bool Step(CopyReport& report) = 0;
};

/// One connection, with settings of its own. Each statement sees the newest definitions, cubes and source files.
/// For one thread at a time.
class Session {
 public:
  virtual ~Session() = default;

  /// For the statements that follow. A session starts in DuckDB's.
  virtual void SetDialect(dialect::Dialect dialect) = 0;

  /// Runs one statement, until its first rows are computed. That ends any earlier result that is not complete.
  [[nodiscard]] virtual sql::QueryResult Execute(const std::string& sql, sql::RoutePolicy policy) = 0;

  /// Routes one statement without running it; the figures of the scan stay zero.
  [[nodiscard]] virtual sql::QueryStats Explain(const std::string& sql) = 0;

  /// Makes the running statement fail soon. May be called from a signal handler.
  virtual void Interrupt() = 0;
};

/// Stands for the definitions, the built data and the source files that a statement would see.
struct DataVersion {
  uint64_t catalog = 0;
  uint64_t files = 0;  ///< Of an engine with a `watch_interval`.

  bool operator==(const DataVersion&) const = default;
};

/// A session for SQL from the network. It runs one query at a time and nothing else, and sees only what is granted.
/// It keeps no history.
class RestrictedSession : public Session {
 public:
  /// The queries that follow may stop after this many rows.
  virtual void SetRowLimit(std::optional<uint64_t> rows) = 0;
  /// Null for none. They must live while statements begin under them.
  virtual void SetSurroundings(const dialect::Surroundings* surroundings) = 0;
  /// Of the queries that follow.
  virtual void SetAdmission(sql::Admission admit) = 0;

  [[nodiscard]] virtual sql::QueryDescription Describe(const std::string& sql) = 0;
  [[nodiscard]] virtual std::vector<sql::VisibleTable> Tables() = 0;
  [[nodiscard]] virtual std::string TimeZone() = 0;
  /// Whether the project has other tables or another time zone than it was made for.
  [[nodiscard]] virtual bool IsOutdated() = 0;
};

/// The record of a query that has failed, until NoteEnd fills in how it ended.
[[nodiscard]] catalog::QueryRecord NewRecord(std::string_view channel, dialect::Dialect dialect,
                                             const std::string& sql);
void NoteEnd(uint64_t rows, const sql::QueryStats& stats, const UserError* error, catalog::QueryRecord& record);

/// The one facade that front ends call. Faults are thrown as UserError, and lose nothing. Any number of
/// engines, in any number of processes, may share a home, and threads may share an engine.
class Engine {
 public:
  explicit Engine(EngineOptions options);
  ~Engine();

  /// An engine for another project, which shares this one's threads, memory and caches. Cheap.
  [[nodiscard]] std::unique_ptr<Engine> In(const std::string& project) const;
  /// Those of the home that have a table, in lower case and in order.
  [[nodiscard]] std::vector<std::string> ProjectNames();
  /// Opens no source file.
  [[nodiscard]] ProjectSummary Summarize();
  /// The models as they are to a reader with these rights (engine/definitions/outline.h).
  [[nodiscard]] std::vector<ModelOutline> Outline(const catalog::Access& access);

  ApplyReport Apply(const std::filesystem::path& file, const ApplyOptions& options);
  ApplyReport Apply(const DefinitionFile& file, const ApplyOptions& options);

  /// The project as a definition file; or one model with its tables.
  [[nodiscard]] std::string Export(const std::optional<std::string>& model);

  [[nodiscard]] std::vector<std::string> ModelNames();

  /// Samples every table and model, or one model with its tables, and keeps the statistics for Plan and Build. What has
  /// not changed since it was last sampled is not read.
  std::vector<TableReport> Analyze(const std::optional<std::string>& model, const ProgressListener& progress);

  [[nodiscard]] PlanReport Plan(const std::string& model);
  /// The plan of the file's one model, over the project's tables; nothing is stored. An index that is not analyzed gets
  /// a rougher estimate from its tables' statistics, if they have any.
  [[nodiscard]] PlanReport Preview(const DefinitionFile& file);

  /// Brings all of the project's copies up to date, but for those in `control.copied`. A job does so for its own model.
  CopyReport UpdateCopies(const JobControl& control, bool allow_data_loss);
  /// Asks the brokers how far their topics have come.
  [[nodiscard]] std::vector<SourceStatus> Sources(const std::optional<std::string>& model);
  /// The keys of the tables that are topics, each with the models that read it.
  [[nodiscard]] std::map<std::string, std::vector<std::string>> Topics();
  /// Null while another process follows it. It must not outlive `stop`.
  [[nodiscard]] std::unique_ptr<TopicFollower> Follow(const std::string& table, const std::atomic<bool>& stop);
  /// Its tables or topics, in order.
  [[nodiscard]] std::vector<std::string> Browse(const model::ConnectionDefinition& connection);
  [[nodiscard]] TableProposal Propose(const model::ConnectionDefinition& connection, const std::string& table);

  /// Each runs as a job, after any other job of the model. Segments are published as they are finished, so a fault or a
  /// stop keeps those.
  BuildReport Build(const std::string& model, const BuildOptions& options);
  /// Makes one segment of those that lie wholly in the range.
  BuildReport Merge(const std::string& model, model::DayRange range, const JobControl& control);
  /// Runs what is left of a job that is paused or has failed.
  BuildReport Resume(uint64_t job, const JobControl& control);
  /// Adds a job, or takes over one as Resume does, to be run later. It keeps its entry even if it finds nothing to do.
  /// It must not outlive `stop`.
  [[nodiscard]] std::unique_ptr<PendingJob> Submit(catalog::JobRequest request, const std::atomic<bool>& stop);
  [[nodiscard]] std::unique_ptr<PendingJob> Resubmit(uint64_t job, const std::atomic<bool>& stop);
  /// The same two, for whichever job node takes it. It goes to another when that one dies.
  uint64_t Enqueue(catalog::JobRequest request);
  void Requeue(uint64_t job);
  /// Of all projects.
  [[nodiscard]] size_t CountQueued();
  /// The oldest of any project whose model is free; null if there is none.
  [[nodiscard]] std::unique_ptr<PendingJob> TakeQueued(const std::atomic<bool>& stop);
  /// Forgets a job that is neither pending nor running.
  void RemoveJob(uint64_t job);
  /// Oldest first. A job whose process has died is marked as failed.
  [[nodiscard]] std::vector<catalog::Job> Jobs();
  /// `state` is kStopped or kDiscarded. The job's process stops within a second or so.
  catalog::Job Halt(uint64_t job, catalog::JobState state);

  /// Reads only the source files that are new or changed, for the periods that they feed.
  [[nodiscard]] std::vector<ModelStatus> Status(const std::optional<std::string>& model);
  /// Returns the ranges of the segments that it changed.
  std::vector<model::DayRange> EditSegments(const std::string& model, SegmentEdit edit, SegmentChoice choice,
                                            bool allow_data_loss);
  /// Reads every data file of the project, or of one model, and deletes the home's files that nothing refers to.
  VerifyReport Verify(const std::optional<std::string>& model, const ProgressListener& progress);
  /// Copies the home, as it is at one moment, to a folder that is new or empty. Returns the number of data files.
  uint64_t Backup(const std::filesystem::path& folder);
  /// The same the other way: gives an empty cluster what the home itself holds, and leaves that as it is.
  uint64_t MoveHome();
  /// Makes the storage this catalog's, so that it may build and delete there and no other may.
  void ClaimStorage();
  /// Deletes the data files that have been out of use for long enough.
  void CollectGarbage();

  /// Removes a model with its built data, or a table or connection that nothing uses. Without `subject`, the name must
  /// be of one kind only. Built data whose source is gone is kept unless `allow_data_loss`.
  Change Drop(const std::string& name, std::optional<Subject> subject, bool allow_data_loss);

  /// The session must not outlive the engine. Its queries go into the history.
  [[nodiscard]] std::unique_ptr<Session> Connect();
  /// The session may outlive the engine. An empty `time_zone` stands for the project's.
  [[nodiscard]] std::unique_ptr<RestrictedSession> ConnectRestricted(const catalog::Access& access,
                                                                     const std::string& time_zone);
  /// How a user's query would be routed under that user's grants, with all that is hidden from the user.
  [[nodiscard]] sql::QueryStats ExplainFor(const std::string& user, dialect::Dialect dialect, const std::string& sql);
  /// Cheap enough to ask before each query.
  [[nodiscard]] DataVersion Version();
  /// Brings what sessions share up to date, so that the next query need not, and lets go of replaced files.
  void Advance();
  /// As in engine/admin/grants.h.
  [[nodiscard]] std::vector<catalog::Grant> SettleGrants(const std::vector<catalog::Grant>& held,
                                                         std::vector<catalog::Grant> wanted);
  void PinOldGrants();

  /// Fills in the time and the project.
  void Record(catalog::QueryRecord record);
  /// Newest first.
  [[nodiscard]] std::vector<catalog::QueryRecord> History(catalog::HistoryFilter filter);

  /// The home's users and schedules as they are now. Cheap enough to ask before each query.
  [[nodiscard]] std::shared_ptr<const catalog::Administration> Administer();
  /// In one transaction. If `change` throws, nothing is stored.
  void Administer(const std::function<void(catalog::Administration&)>& change);

 private:
  friend class Advisor;

  explicit Engine(std::unique_ptr<Home> home);

  std::unique_ptr<Home> home_;
};

}  // namespace kyanite::engine
