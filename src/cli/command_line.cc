#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <sys/resource.h>

#include <cmath>
#include <cstdlib>
#include <exception>
#include <functional>
#include <map>
#include <new>
#include <string>
#include <vector>

#include "base/activity.h"
#include "base/error.h"
#include "base/ids.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/warning.h"
#include "cli/commands/advisor_commands.h"
#include "cli/commands/commands.h"
#include "cli/commands/completion.h"
#include "cli/commands/migration_commands.h"
#include "cli/commands/query_command.h"
#include "cli/commands/segment_commands.h"
#include "cli/commands/server_commands.h"
#include "cli/environment.h"
#include "cli/option_types.h"
#include "cli/output/output.h"
#include "model/definition_words.h"
#include "spark/task.h"
#include "storage/files.h"

namespace kyanite::cli {
namespace {

constexpr const char* kSparkTask = "spark-task";

constexpr int kMaxThreads = 4096;

/// Declares the commands and holds what they are given. CLI11 keeps references into it.
class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(0, 1);
    AddPlace(app_);
    AddInit();
    AddApply();
    AddExport();
    AddAnalyze();
    AddPlan();
    AddBuild();
    AddSegmentJobs();
    AddStatus();
    AddSegmentEdits();
    AddJobs();
    AddBackupCommands();
    AddDrop();
    AddQuery();
    AddExplain();
    AddRecommend();
    AddSample();
    AddMigration();
    AddServe();
    AddUser();
    AddHistory();
    AddSparkTask();
    DeclareCompletion(
        AddCommand("completion", "Print a shell's completion script", [this] { RunCompletion(app_, out_); }));
    app_.set_version_flag("--version", "kyanite " KYANITE_VERSION);
  }

  ExitStatus Run(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
      RunChosenCommand();
    } catch (const CLI::CallForVersion& version) {
      out_.WriteLine(version.what());
    } catch (const CLI::Success&) {
      out_.Write(app_.help());
    } catch (const CLI::ParseError& error) {
      ReportWrongUsage(error);
      return ExitStatus::kWrongUsage;
    }
    out_.Flush();
    return status_;
  }

 private:
  void RunChosenCommand() {
    if (app_.get_subcommands().empty()) {
      throw CLI::RequiredError("A command");
    }
    if (uses_spark_ == engine_.cluster.spark_master.empty()) {
      throw CLI::ValidationError(uses_spark_ ? "--engine spark needs --master" : "--master needs --engine spark");
    }
    const MemoryLimit limit(engine_.memory_limit.value_or(DefaultMemoryLimit()));
    RunActivity(actions_.at(app_.get_subcommands().front()->get_name()));
  }

  void ReportWrongUsage(const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    const std::vector<std::string> unknown = app_.remaining();
    if (chosen.empty() && !unknown.empty() && !unknown.front().starts_with('-')) {
      std::vector<std::string> names;
      names.reserve(actions_.size());
      for (const auto& [name, action] : actions_) {
        if (name != kSparkTask) {
          names.push_back(name);
        }
      }
      PrintError(fmt::format("Unknown command '{}'.{}", unknown.front(), Suggest(unknown.front(), names)));
    } else {
      PrintError(error.what());
    }
    PrintNote(fmt::format("See `kyanite {}--help`.", chosen.empty() ? "" : chosen.front()->get_name() + " "));
  }

  CLI::App& AddCommand(const std::string& name, const std::string& help, std::function<void()> action) {
    CLI::App& command = *app_.add_subcommand(name, help)->group("COMMANDS");
    AddPlace(command);
    actions_[name] = std::move(action);
    return command;
  }

  void AddPlace(CLI::App& command) {
    AddText(command, "--home", engine_.home, "Where state is kept. Default: $KYANITE_HOME, else ./.kyanite")
        ->type_name("DIR");
    AddText(command, "--project", engine_.project, "The project to work in. Default: default")->type_name("NAME");
  }

  void AddResources(CLI::App& command) {
    const auto store_threads = [this](int threads) { engine_.threads = threads; };
    command.add_option_function<int>("--threads", store_threads, "Default: one for each core")
        ->check(CLI::Range(1, kMaxThreads).description(""))
        ->type_name("N");
    AddSize(command, "--memory-limit", engine_.memory_limit, "Such as 2GB, 512MB or 1.5GiB");
  }

  void AddEngine(CLI::App& command) {
    AddChoice(command, "--engine", uses_spark_, {{"local", false}, {"spark", true}},
              "Where the source is cubed. Default: local");
    AddText(command, "--master", engine_.cluster.spark_master, "Spark's, such as spark://host:7077 or yarn")
        ->type_name("URL");
    AddSize(command, "--task-memory", engine_.cluster.task_memory, "For each of Spark's tasks. Default: 2GB");
  }

  void AddInit() {
    CLI::App& command = AddCommand("init", "Print a definition file inferred from data files or a connection",
                                   [this] { RunInit(engine_, init_, out_); });
    command.add_option("PATH", init_.options.paths, "A file, folder or glob for each table; or a connection's URL")
        ->required()
        ->type_name("");
    command
        .add_option("--table", init_.options.chosen_tables, "One of the connection's tables or topics. Default: all")
        ->allow_extra_args(false)
        ->type_name("NAME");
    AddText(command, "--password-env,--token-env", init_.options.secret_variable,
            "The variable that holds the connection's secret")
        ->type_name("NAME");
    AddText(command, "--queries", init_.queries_file, "Fit the model to this file of SQL")->type_name("FILE");
    AddDialect(command, init_.options.dialect);
    AddText(command, "--fact", init_.options.fact, "The fact table. Default: inferred")->type_name("TABLE");
    AddText(command, "--csv", init_.csv, "Options for the CSV files, such as 'encoding: latin-1'")->type_name("YAML");
    AddSize(command, "--budget", init_.options.budget_bytes, "For the cube. Default: the source's size");
    AddResources(command);
  }

  void AddRecommend() {
    CLI::App& command = AddCommand("recommend", "Propose indexes from the query history",
                                   [this] { RunRecommend(engine_, recommend_, out_); });
    AddText(command, "MODEL", recommend_.model, "The model's name")->required();
    AddSize(command, "--budget", recommend_.budget_bytes,
            "For the whole cube. Default: the declared indexes' size plus the source's");
    CLI::Option* const apply = command.add_flag("--apply", recommend_.apply, "Take the recommendations");
    command.add_option("--only", recommend_.only, "Take only these")->delimiter(',')->type_name("ID")->needs(apply);
    AddReportFormat(command, recommend_.format);
    AddResources(command);
  }

  void AddApply() {
    CLI::App& command = AddCommand("apply", "Add or update the tables and models of a definition file",
                                   [this] { status_ = RunApply(engine_, apply_, out_); });
    AddText(command, "FILE", apply_.file, "The definition file")->required();
    command.add_flag("--prune", apply_.options.prune,
                     "Remove the tables, models and recommended indexes that the file lacks");
    command.add_flag("--build", apply_.builds, "Then build the models that need it")
        ->excludes(command.add_flag("--dry-run", apply_.options.dry_run, "Show what would change, and change nothing"));
    command.add_flag("--allow-data-loss", apply_.options.allow_data_loss, "Give up built data whose source is gone");
    AddResources(command);
  }

  void AddExport() {
    CLI::App& command = AddCommand("export", "Print the project as a definition file",
                                   [this] { RunExport(engine_, exported_model_, out_); });
    AddText(command, "MODEL", exported_model_, "Only this model and its tables");
  }

  void AddAnalyze() {
    CLI::App& command = AddCommand("analyze", "Read tables and show their statistics; plan then estimates each index",
                                   [this] { RunAnalyze(engine_, analyze_, out_); });
    AddText(command, "MODEL", analyze_.model, "Only this model and its tables");
    AddReportFormat(command, analyze_.format);
    AddResources(command);
  }

  void AddPlan() {
    CLI::App& command = AddCommand("plan", "List the indexes of a model, without building them",
                                   [this] { RunPlan(engine_, plan_, out_); });
    AddText(command, "MODEL", plan_.model, "The model's name")->required();
    AddReportFormat(command, plan_.format);
  }

  void AddRange(CLI::App& command) {
    const auto add = [&command](const std::string& name, std::optional<model::Day>& day, const std::string& help) {
      const auto store = [&day, name](const std::string& text) {
        day = model::ParseDay(text);
        if (!day || text.size() != std::string_view("2024-01-31").size()) {
          throw CLI::ValidationError(name, fmt::format("'{}' is no date like 2024-01-31", text));
        }
      };
      return command.add_option_function<std::string>(name, store, help)->type_name("DATE");
    };
    CLI::Option* const from = add("--from", from_, "The range's first day");
    CLI::Option* const to = add("--to", to_, "The day after its last");
    command.add_flag("--undated", undated_, "Only the segment of the rows without a date")->excludes(from, to);
  }

  [[nodiscard]] model::DayRange ChosenRange() const {
    if (from_ && to_ && *from_ >= *to_) {
      throw CLI::ValidationError("--to", "must be after --from; the range ends before that day");
    }
    return undated_ ? model::PeriodOf(model::kUndated, model::CalendarUnit::kDay) : model::RangeBetween(from_, to_);
  }

  CLI::App& AddBuilder(const std::string& name, const std::string& help, bool forces) {
    CLI::App& command = AddCommand(name, help, [this, forces] {
      build_.options.force = build_.options.force || forces;
      build_.options.range = ChosenRange();
      status_ = RunBuild(engine_, build_, out_);
    });
    AddText(command, "MODEL", build_.model, forces ? "The model's name" : "Default: every model")->required(forces);
    AddRange(command);
    command.add_flag("--allow-data-loss", build_.options.allow_data_loss,
                     "Drop the rows of a folder that is gone; with on_stale: cube, of any file");
    AddReportFormat(command, build_.format);
    AddResources(command);
    AddEngine(command);
    const auto choose = [this](const std::string& word) {
      build_.options.algorithm =
          IdAt<model::Algorithm>(std::ranges::find(model::kAlgorithmWords, word) - model::kAlgorithmWords.begin());
    };
    Restrict(command.add_option_function<std::string>("--algorithm", choose, "How to cube. Default: the model's"),
             CLI::IsMember(std::vector<std::string>(model::kAlgorithmWords.begin(), model::kAlgorithmWords.end())));
    return command;
  }

  void AddBuild() {
    CLI::App& command = AddBuilder("build", "Build what is missing or stale", false);
    command.add_flag("--force", build_.options.force, "Build what is fresh as well, but not what is frozen");
  }

  void AddSegmentJobs() {
    AddBuilder("refresh", "Build a model's segments anew, fresh or not", true);
    CLI::App& merge = AddCommand("merge", "Make one segment of those in a range, without reading the source", [this] {
      build_.options.range = ChosenRange();
      RunMerge(engine_, build_, out_);
    });
    AddText(merge, "MODEL", build_.model, "The model's name")->required();
    AddRange(merge);
    AddReportFormat(merge, build_.format);
    AddResources(merge);
  }

  CLI::App& AddListing(const std::string& name, const std::string& help, std::function<void()> action) {
    CLI::App& command = AddCommand(name, help, std::move(action));
    AddText(command, "MODEL", listing_.model, "Default: every model");
    AddReportFormat(command, listing_.format);
    return command;
  }

  void AddStatus() {
    AddListing("status", "Show which models need a build, and why", [this] {
      status_ = RunStatus(engine_, listing_, out_);
    }).add_flag("--check", listing_.check, "Exit with 1 if any does");
    AddListing("segments", "List segments, built or missing", [this] { RunSegments(engine_, listing_, out_); });
  }

  void AddSegmentEdit(const std::string& name, const std::string& help, engine::SegmentEdit edit) {
    CLI::App& command = AddCommand(name, help, [this, edit] {
      edit_.choice.range = ChosenRange();
      if (edit_.choice.range.is_all() && edit_.choice.older_than_days == 0 && !all_) {
        throw CLI::RequiredError("One of --from, --to, --undated, --older-than and --all");
      }
      RunEdit(engine_, edit, edit_, out_);
    });
    AddText(command, "MODEL", edit_.model, "The model's name")->required();
    AddRange(command);
    command.add_option("--older-than", edit_.choice.older_than_days, "Those that end this long before the newest does")
        ->check(CLI::Range(1, 1'000'000).description(""))
        ->type_name("DAYS");
    command.add_flag("--all", all_, "Every segment");
    if (edit != engine::SegmentEdit::kFreeze) {
      command.add_flag("--allow-data-loss", edit_.allow_data_loss, "Give up built data whose source is gone");
    }
  }

  void AddSegmentEdits() {
    AddSegmentEdit("freeze", "Keep segments as they are, so that their source can be archived",
                   engine::SegmentEdit::kFreeze);
    AddSegmentEdit("thaw", "Let frozen segments follow the source again", engine::SegmentEdit::kThaw);
    AddSegmentEdit("drop-segments", "Delete segments; their ranges are read from the source until built",
                   engine::SegmentEdit::kDrop);
  }

  void AddJobs() {
    const auto add = [this](const std::string& name, const std::string& help,
                            std::function<void()> action) -> CLI::App& {
      CLI::App& command = AddCommand(name, help, std::move(action));
      command.add_option_function<uint64_t>(
                 "JOB", [this](uint64_t id) { job_.id = id; }, "The job's number")
          ->type_name("")
          ->required(name != "jobs");
      return command;
    };
    AddReportFormat(
        add("jobs", "List jobs, or show one with its steps and log", [this] { RunJobs(engine_, job_, out_); }),
        job_.format);
    add("pause", "Stop a job so that it can be resumed",
        [this] { RunHalt(engine_, *job_.id, catalog::JobState::kStopped, out_); });
    CLI::App& resume = add("resume", "Run what is left of a paused or failed job",
                           [this] { RunResume(engine_, *job_.id, job_.format, out_); });
    AddReportFormat(resume, job_.format);
    AddResources(resume);
    AddEngine(resume);
    add("discard", "Stop a job for good", [this] { RunHalt(engine_, *job_.id, catalog::JobState::kDiscarded, out_); });
  }

  void AddBackupCommands() {
    AddListing("verify", "Check the data files against their checksums, and delete unused ones",
               [this] { status_ = RunVerify(engine_, listing_, out_); });
    CLI::App& backup = AddCommand("backup", "Copy the home to a new folder, even while it is in use",
                                  [this] { RunBackup(engine_, backup_folder_, out_); });
    AddText(backup, "DIR", backup_folder_, "The folder")->required();
    AddCommand("move-home", "Copy the home to $KYANITE_CATALOG and $KYANITE_STORAGE",
               [this] { RunMoveHome(engine_, out_); });
    AddCommand("claim-storage", "Make the data files this catalog's, after it was restored or moved without them",
               [this] { RunClaimStorage(engine_, out_); });
  }

  /// Only Spark's driver calls it.
  void AddSparkTask() {
    CLI::App& command = *AddCommand(kSparkTask, "", [this] { spark::RunSparkTask(task_); }).group("");
    command.add_flag("--reduce", task_.reduces);
    command.add_option("--split", task_.split);
    command.add_option("--threads", task_.threads);
    command.add_option("--scratch", task_.scratch)->required();
  }

  void AddDrop() {
    CLI::App& command =
        AddCommand("drop", "Remove a model with its built data, or a table or connection that nothing uses",
                   [this] { RunDrop(engine_, drop_, out_); });
    AddText(command, "NAME", drop_.name, "The model, table or connection")->required();
    CLI::Option* const table =
        command.add_flag_callback("--table", [this] { drop_.subject = engine::Subject::kTable; }, "NAME is a table");
    command.add_flag_callback(
               "--model", [this] { drop_.subject = engine::Subject::kModel; }, "NAME is a model")
        ->excludes(table);
    command.add_flag("--allow-data-loss", drop_.allow_data_loss, "Give up built data whose source is gone");
  }

  void AddQuery() {
    CLI::App& command = AddCommand("query", "Run SQL from an argument, a file, standard input or a prompt",
                                   [this] { status_ = RunQuery(engine_, query_, out_); });
    CLI::Option* const sql = AddText(command, "SQL", query_.sql, "Statements, separated by semicolons");
    AddText(command, "-f,--file", query_.file, "Read the statements from a file")->type_name("FILE")->excludes(sql);
    AddChoice(command, "--format", query_.format,
              {{"table", Format::kTable}, {"csv", Format::kCsv}, {"json", Format::kJson}}, "Default: table");
    AddChoice(
        command, "--route", query_.route,
        {{"auto", sql::RoutePolicy::kAuto}, {"cube", sql::RoutePolicy::kCube}, {"source", sql::RoutePolicy::kSource}},
        "Default: auto. cube fails where auto would read the source");
    command.add_flag("--keep-going", query_.keep_going, "Go on after a statement fails");
    AddResources(command);
    AddDialect(command, query_.dialect);
  }

  void AddExplain() {
    CLI::App& command = AddCommand("explain", "Show which index would answer a query, or why none can",
                                   [this] { RunExplain(engine_, explain_, out_); });
    AddText(command, "SQL", explain_.sql, "One statement")->required();
    AddText(command, "--user", explain_.user, "Route it under this user's grants")->type_name("NAME");
    AddReportFormat(command, explain_.format);
    AddDialect(command, explain_.dialect);
  }

  void AddMigration() {
    CLI::App& import = AddCommand("import-kylin", "Print a definition file made from a dump of Kylin's metadata",
                                  [this] { RunImport(engine_, import_, out_); });
    AddText(import, "DIR", import_.dump, "The dump, of Kylin 1.5 to 5")->required();
    CLI::Option* const data =
        AddText(import, "--data", import_.data, "Find each table's files here, by its name")->type_name("DIR");
    AddText(import, "--metastore", import_.metastore, "Or in this Hive metastore, such as hive://host:9083")
        ->type_name("URL")
        ->excludes(data);
    CLI::App& compare = AddCommand("compare", "Run a file of queries from the cube, the source and Kylin, and compare",
                                   [this] { status_ = RunCompare(engine_, compare_, out_); });
    AddText(compare, "FILE", compare_.file, "Queries, separated by semicolons")->required();
    AddText(compare, "--kylin", compare_.kylin,
            "Such as http://host:7070/project; with $KYLIN_USER and $KYLIN_PASSWORD")
        ->type_name("URL");
    AddChoice(compare, "--dialect", compare_.dialect,
              {{"duckdb", dialect::Dialect::kDuckDb}, {"kylin", dialect::Dialect::kKylin}},
              "Default: kylin with --kylin, else duckdb");
    AddReportFormat(compare, compare_.format);
    AddResources(compare);
  }

  void AddSample() {
    CLI::App& command =
        AddCommand("sample", "Write sample data and its definition file", [this] { RunSample(sample_, out_); });
    Restrict(command.add_option("NAME", "The Star Schema Benchmark")->required(), CLI::IsMember({"ssb"}));
    const auto store_scale = [this](double scale) {
      if (!std::isfinite(scale) || scale <= 0) {
        throw CLI::ValidationError("--scale", "must be a number above 0");
      }
      sample_.scale = scale;
    };
    command.add_option_function<double>("--scale", store_scale, "Default: 1, which is six million fact rows")
        ->type_name("N");
    AddText(command, "--output", sample_.folder, "Default: ./ssb")->type_name("DIR");
  }

  void AddServe() {
    CLI::App& command = AddCommand("serve", "Serve the web UI, REST, Kylin's API and the PostgreSQL protocol",
                                   [this] { RunServe(engine_, server_, out_); });
    const auto add = [&command](const std::string& name, auto& target, const std::string& type, const CLI::Range& range,
                                const std::string& help) {
      command.add_option(name, target, fmt::format("{}. Default: {}", help, target))
          ->check(range.description(""))
          ->type_name(type);
    };
    AddText(command, "--host", server_.host, "The address to listen on. Default: 127.0.0.1")->type_name("HOST");
    add("--http-port", server_.http_port, "PORT", CLI::Range(0, 65'535), "0 takes any free one");
    add("--pg-port", server_.pg_port, "PORT", CLI::Range(0, 65'535), "For the PostgreSQL protocol");
    CLI::Option* const key = AddText(command, "--tls-key", server_.tls_key, "Its private key")->type_name("FILE");
    key->needs(AddText(command, "--tls-cert", server_.tls_certificate, "A PEM chain; both ports then require TLS")
                   ->type_name("FILE")
                   ->needs(key));
    command.add_flag("--behind-tls-proxy", server_.is_behind_tls_proxy,
                     "A proxy ends TLS, and names each client in X-Forwarded-For");
    command
        .add_option("--offer-env", server_.offered_variables,
                    "A variable that connections sent over REST may name; may be repeated")
        ->allow_extra_args(false)
        ->type_name("NAME");
    command.add_flag_callback("--no-result-cache", [this] { server_.result_cache = false; }, "Run every query anew");
    add("--max-connections", server_.max_connections, "N", CLI::Range(1, 100'000), "On each port");
    add("--max-queued", server_.max_queued, "N", CLI::Range(0, 100'000), "Queries that may wait their turn");
    add("--max-rows", server_.max_rows, "N", CLI::Range(0, 1'000'000'000), "Of a result; 0 is no limit");
    add("--query-timeout", server_.query_timeout_seconds, "SECONDS", CLI::Range(0.001, 1e7), "Waiting included");
    add("--slow-query", server_.slow_query_seconds, "SECONDS", CLI::Range(0.0, 1e7), "Log those that take this long");
    add("--freshness", server_.freshness_seconds, "SECONDS", CLI::Range(0.01, 1e7),
        "How often to look at source files");
    AddSize(command, "--auto-recommend", server_.auto_recommend_bytes,
            "Take and build the recommendations for each model, with this budget");
    add("--auto-recommend-every", server_.auto_recommend_seconds, "SECONDS", CLI::Range(0.1, 1e7), "How often");
    AddChoice(command, "--role", server_.role,
              {{"all", server::NodeRole::kAll}, {"query", server::NodeRole::kQuery}, {"job", server::NodeRole::kJob}},
              "Whether it answers requests, runs jobs, or both. Default: all");
    AddEngine(command);
    AddResources(command);
  }

  void AddUser() {
    CLI::App& command = AddCommand("user", "Manage the server's users, their grants and their tokens", [this] {
      RunUser(engine_, app_.get_subcommands().front()->get_subcommands().front()->get_name(), user_, out_);
    });
    command.require_subcommand(1);
    const auto add = [&](const std::string& verb, const std::string& help) -> CLI::App& {
      CLI::App& one = *command.add_subcommand(verb, help)->group("COMMANDS");
      AddPlace(one);
      if (verb != "list") {
        AddText(one, "NAME", user_.name, "The user")->required();
      }
      return one;
    };
    for (CLI::App* one : {&add("add", "Add a user; by default an analyst with a random password"),
                          &add("change", "Change a user's role or password")}) {
      AddChoice(*one, "--role", user_.role, {{"admin", catalog::Role::kAdmin}, {"analyst", catalog::Role::kAnalyst}},
                "");
      one->add_flag("--password-stdin", user_.reads_password, "Read the password from standard input");
    }
    add("remove", "Remove a user");
    AddReportFormat(add("list", "List users"), user_.format);
    CLI::App& grant = add("grant", "Let an analyst read the project, or one table");
    CLI::Option* const table = AddText(grant, "--table", user_.grant.table, "Default: all")->type_name("TABLE");
    grant.add_option("--hide", user_.grant.hidden_columns, "A column to hide; may be repeated")
        ->allow_extra_args(false)
        ->type_name("COLUMN")
        ->needs(table);
    AddText(grant, "--where", user_.grant.row_filter, "Show only the rows that pass")->type_name("SQL")->needs(table);
    grant.add_flag("--replace", user_.replaces, "Lift the limits of the table's last grant that this one lacks");
    AddText(add("revoke", "Take back a table's grant, or all in the project"), "--table", user_.grant.table,
            "Default: all")
        ->type_name("TABLE");
    AddText(add("add-token", "Print a new API token"), "--label", user_.token, "What it is for")->type_name("TEXT");
    AddText(add("remove-token", "Remove an API token"), "ID", user_.token, "As `user list` shows it")->required();
  }

  void AddHistory() {
    CLI::App& command =
        AddCommand("history", "List the newest queries", [this] { RunHistory(engine_, history_, out_); });
    command.add_option("--limit", history_.filter.limit, "Default: 100")
        ->check(CLI::Range(size_t{1}, catalog::QueryHistory::kMaxRecords).description(""))
        ->type_name("N");
    AddText(command, "--user", history_.filter.user, "Only this user's")->type_name("NAME");
    Restrict(AddText(command, "--route", history_.filter.route, "Only those that were answered so"),
             CLI::IsMember({"cube", "source", "mixed", "error"}));
    command.add_option("--slower-than", history_.filter.min_elapsed_ms, "Only those that took this long")
        ->check(CLI::Range(0.0, 1e12).description(""))
        ->type_name("MS");
    AddReportFormat(command, history_.format);
  }

  CLI::App app_{"Kyanite builds OLAP cubes from data files and answers SQL from them.", "kyanite"};
  std::map<std::string, std::function<void()>> actions_;
  report::Output out_ = StandardOutput();
  ExitStatus status_ = ExitStatus::kSuccess;

  engine::EngineOptions engine_ = OptionsFromEnvironment();
  bool uses_spark_ = false;
  spark::TaskOptions task_;
  InitArguments init_;
  RecommendArguments recommend_;
  ApplyArguments apply_;
  std::optional<std::string> exported_model_;
  AnalyzeArguments analyze_;
  PlanArguments plan_;
  BuildArguments build_;
  std::optional<model::Day> from_;
  std::optional<model::Day> to_;
  bool undated_ = false;
  bool all_ = false;
  StatusArguments listing_;
  EditArguments edit_;
  JobArguments job_;
  std::string backup_folder_;
  DropArguments drop_;
  QueryArguments query_;
  ExplainArguments explain_;
  SampleArguments sample_;
  ImportArguments import_;
  CompareArguments compare_;
  server::ServerOptions server_;
  UserArguments user_;
  HistoryArguments history_;
};

}  // namespace

ExitStatus RunCommandLine(int argc, const char* const* argv) {
  // Each segment in use holds a lock on its folder, and there may be thousands.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  SetWarningHandler(PrintWarning);
  ExitStatus status = ExitStatus::kFailure;
  try {
    status = CommandLine().Run(argc, argv);
  } catch (const std::bad_alloc&) {
    PrintError("Out of memory. Try a lower --memory-limit or fewer --threads.");
  } catch (const std::exception& error) {
    PrintError(error.what());
  }
  storage::CloseRemoteStores();
  return status;
}

}  // namespace kyanite::cli
