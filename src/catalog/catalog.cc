#include "catalog/catalog.h"

#include <algorithm>
#include <atomic>

#include "base/names.h"
#include "base/text.h"
#include "catalog/leases.h"
#include "catalog/project_rows.h"
#include "catalog/serialization.h"

namespace kyanite::catalog {
namespace {

using Work = std::function<void(SqlConnection&)>;
using enum SqlStore::Access;

constexpr std::string_view kHasNotEnded = R"(%"ended_at":""%)";

std::string NoteIn(SqlConnection& sql, const std::string& name) {
  const SqlConnection::Rows rows = sql.Run("SELECT note FROM storage_notes WHERE name = $1", {name});
  return rows.empty() ? "" : rows[0][0];
}

void SetNote(SqlConnection& sql, std::string_view name, std::string_view note) {
  sql.Run("INSERT INTO storage_notes VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET note = $2", {name, note});
}

uint64_t GenerationIn(SqlConnection& sql) {
  return std::stoull("0" + NoteIn(sql, "generation"));
}

void AdvanceGeneration(SqlConnection& sql) {
  SetNote(sql, "generation", std::to_string(GenerationIn(sql) + 1));
}

void CreateTables(SqlConnection& sql) {
  sql.SetFormatVersion(kFormatVersion);
  sql.Run("CREATE TABLE projects (project TEXT PRIMARY KEY, time_zone TEXT NOT NULL)");
  sql.Run(
      "CREATE TABLE tables (project TEXT, name TEXT, definition TEXT NOT NULL, description TEXT NOT NULL, "
      "statistics TEXT NOT NULL, PRIMARY KEY (project, name))");
  sql.Run(
      "CREATE TABLE models (project TEXT, name TEXT, definition TEXT NOT NULL, statistics TEXT NOT NULL, ledger TEXT "
      "NOT NULL, PRIMARY KEY (project, name))");
  sql.Run(
      "CREATE TABLE segments (project TEXT, model TEXT, first_day INTEGER, manifest TEXT NOT NULL, PRIMARY KEY "
      "(project, model, first_day))");
  sql.Run("CREATE TABLE jobs (id BIGINT PRIMARY KEY, project TEXT NOT NULL, job TEXT NOT NULL)");
  sql.Run("CREATE TABLE storage_notes (name TEXT PRIMARY KEY, note TEXT NOT NULL)");
  SetNote(sql, "name", UniqueSuffix());
  sql.Run("CREATE TABLE administration (changes BIGINT NOT NULL, document TEXT NOT NULL)");
  sql.Run("INSERT INTO administration VALUES (0, $1)", {Serialize(Administration())});
  sql.Run("CREATE TABLE version (changes BIGINT NOT NULL, last_job BIGINT NOT NULL)");
  sql.Run("INSERT INTO version VALUES (0, 0)");
}

void CopyRows(SqlConnection& from, SqlConnection& to, std::string_view table) {
  for (const std::vector<std::string>& row : from.Run(fmt::format("SELECT * FROM {}", table))) {
    std::string places;
    for (size_t column = 1; column <= row.size(); ++column) {
      places += fmt::format("{}${}", column == 1 ? "" : ", ", column);
    }
    to.RunWith(fmt::format("INSERT INTO {} VALUES ({})", table, places),
               std::vector<std::string_view>(row.begin(), row.end()));
  }
}

Job JobOf(const std::vector<std::string>& row) {
  Job job = Deserialize<Job>(row[1]);
  job.id = std::stoull(row[0]);
  return job;
}

Administration AdministrationIn(SqlConnection& sql) {
  return Deserialize<Administration>(sql.Run("SELECT document FROM administration")[0][0]);
}

bool HoldsNothing(SqlConnection& sql) {
  return sql.Run("SELECT 1 FROM tables UNION ALL SELECT 1 FROM jobs LIMIT 1").empty() &&
         AdministrationIn(sql).users.empty();
}

}  // namespace

struct Catalog::Parts {
  std::shared_ptr<SqlStore> store;
  std::shared_ptr<ProjectRows::Documents> documents = ProjectRows::NewDocuments();
  std::atomic<bool> is_known = false;  // To have tables.

  static bool HasTables(SqlConnection& sql) {
    const int version = sql.FormatVersion();
    CheckFormatVersion(version);
    return version != 0;
  }

  [[nodiscard]] UserError Absence() const {
    return {ErrorCode::kNotFound,
            "There is no catalog at {}. If it was moved, put it back. A backup has one only once it is finished.",
            store->Name()};
  }

  /// Does nothing while there are no tables.
  void Read(const Work& work) const {
    if (store->Exists()) {
      store->Use(kRead, [&work](SqlConnection& sql) {
        if (HasTables(sql)) {
          work(sql);
        }
      });
    }
  }

  /// In one round trip, once it is known to have tables.
  uint64_t Counter(std::string_view select) {
    uint64_t count = 0;
    const bool was_known = is_known;
    const Work work = [&](SqlConnection& sql) {
      count = was_known ? sql.Poll(select) : sql.Number(select);
      is_known = true;
    };
    was_known ? store->Use(kStatements, work) : Read(work);
    return count;
  }

  void Write(SqlStore::Access access, const Work& work) const {
    store->Use(access, [&work](SqlConnection& sql) {
      if (!HasTables(sql)) {
        CreateTables(sql);
      }
      work(sql);
    });
  }

  void Change(SqlConnection& sql, const std::string& project, const std::function<void(Project&)>& change) const {
    ProjectRows rows(sql, *documents);
    const Project before = rows.Read(project);
    Project after = before;
    change(after);
    rows.Write(before, after);
    sql.Run("UPDATE version SET changes = changes + 1");
  }
};

Catalog::Catalog(std::shared_ptr<SqlStore> store) : parts_(std::make_unique<Parts>(std::move(store))) {}

Catalog::~Catalog() = default;

uint64_t Catalog::Version() {
  return parts_->Counter("SELECT changes FROM version");
}

std::vector<std::string> Catalog::ProjectNames() {
  std::set<std::string> names;
  parts_->Read([&names](SqlConnection& sql) {
    for (const auto& row : sql.Run("SELECT DISTINCT project FROM tables")) {
      names.insert(row[0]);
    }
  });
  return {names.begin(), names.end()};
}

Project Catalog::Load(const std::string& project) {
  Project loaded{.name = project};
  parts_->Read([&](SqlConnection& sql) { loaded = ProjectRows(sql, *parts_->documents).Read(project); });
  return loaded;
}

void Catalog::Update(const std::string& project, const std::function<void(Project&)>& change) {
  parts_->Write(kWrite, [&](SqlConnection& sql) { parts_->Change(sql, project, change); });
}

void Catalog::Publish(const std::string& project, const Lease& lease, const std::function<void(Project&)>& change) {
  parts_->Write(kBriefWrite, [&](SqlConnection& sql) {
    parts_->Change(sql, project, change);
    AdvanceGeneration(sql);
    lease.Confirm(sql);
  });
}

std::set<std::string> Catalog::ReferencedPaths() {
  std::set<std::string> paths;
  parts_->Read([&](SqlConnection& sql) { paths = ProjectRows(sql, *parts_->documents).ReferencedPaths(); });
  return paths;
}

std::vector<Job> Catalog::Jobs(const std::string& project) {
  SqlConnection::Rows rows;
  parts_->Read([&](SqlConnection& sql) {
    rows = sql.Run("SELECT id, job FROM jobs WHERE project = $1 ORDER BY id", {Lower(project)});
  });
  std::vector<Job> jobs(rows.size());
  std::ranges::transform(rows, jobs.begin(), JobOf);
  return jobs;
}

std::vector<std::pair<std::string, Job>> Catalog::ActiveJobs() {
  SqlConnection::Rows rows;
  parts_->Read([&rows](SqlConnection& sql) {
    rows = sql.Run("SELECT id, job, project FROM jobs WHERE job LIKE $1 ORDER BY id", {kHasNotEnded});
  });
  std::vector<std::pair<std::string, Job>> jobs;
  for (const auto& row : rows) {
    if (Job job = JobOf(row); job.is_active()) {
      jobs.emplace_back(row[2], std::move(job));
    }
  }
  return jobs;
}

uint64_t Catalog::AddJob(const std::string& project, const Job& job) {
  uint64_t id = 0;
  parts_->Write(kWrite, [&](SqlConnection& sql) {
    sql.Run(
        "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE project = $1 AND job NOT LIKE $2 ORDER BY id DESC "
        "LIMIT 1000 OFFSET 1000)",
        {Lower(project), kHasNotEnded});
    id = sql.Number("UPDATE version SET last_job = last_job + 1 RETURNING last_job");
    sql.Run("INSERT INTO jobs VALUES ($1, $2, $3)", {std::to_string(id), Lower(project), Serialize(job)});
  });
  return id;
}

Job Catalog::UpdateJob(const std::string& project, uint64_t id, const std::function<void(Job&)>& change) {
  const auto missing = [&] {
    return UserError(ErrorCode::kNotFound, "Project '{}' has no job {}. `kyanite jobs` lists them.", project, id);
  };
  if (!parts_->store->Exists() || id > INT64_MAX) {
    throw missing();
  }
  Job job;
  parts_->Write(kBriefWrite, [&](SqlConnection& sql) {
    const SqlConnection::Rows rows =
        sql.Run("SELECT id, job FROM jobs WHERE project = $1 AND id = $2", {Lower(project), std::to_string(id)});
    if (rows.empty()) {
      throw missing();
    }
    job = JobOf(rows[0]);
    change(job);
    sql.Run("UPDATE jobs SET job = $1 WHERE id = $2", {Serialize(job), std::to_string(id)});
  });
  return job;
}

void Catalog::RemoveJob(const std::string& project, uint64_t id) {
  parts_->Write(kBriefWrite, [&](SqlConnection& sql) {
    sql.Run("DELETE FROM jobs WHERE project = $1 AND id = $2", {Lower(project), std::to_string(id)});
  });
}

uint64_t Catalog::AdministrationVersion() {
  return parts_->Counter("SELECT changes FROM administration");
}

Administration Catalog::LoadAdministration() {
  Administration administration;
  parts_->Read([&administration](SqlConnection& sql) { administration = AdministrationIn(sql); });
  return administration;
}

void Catalog::UpdateAdministration(const std::function<void(Administration&)>& change) {
  parts_->Write(kWrite, [&](SqlConnection& sql) {
    Administration administration = AdministrationIn(sql);
    change(administration);
    sql.Run("UPDATE administration SET changes = changes + 1, document = $1", {Serialize(administration)});
  });
}

CatalogIdentity Catalog::Identity(const std::filesystem::path& storage) {
  std::optional<CatalogIdentity> identity;
  parts_->Read([&](SqlConnection& sql) { identity = {.name = NoteIn(sql, "name"), .generation = GenerationIn(sql)}; });
  if (!identity) {
    throw parts_->Absence();
  }
  identity->place = StableDigest(parts_->store->Place(storage));
  return *identity;
}

void Catalog::Rename(const std::string& name) {
  if (!Exists()) {
    throw parts_->Absence();
  }
  parts_->Write(kWrite, [&name](SqlConnection& sql) {
    SetNote(sql, "name", name);
    SetNote(sql, "unused", "");
  });
}

bool Catalog::Exists() {
  bool exists = false;
  parts_->Read([&exists](SqlConnection& /*sql*/) { exists = true; });
  return exists;
}

std::string Catalog::StorageNote(const std::string& name) {
  std::string note;
  parts_->Read([&](SqlConnection& sql) { note = NoteIn(sql, name); });
  return note;
}

void Catalog::UpdateStorageNote(const std::string& name, const std::function<void(std::string&)>& change) {
  parts_->Write(kBriefWrite, [&](SqlConnection& sql) {
    std::string note = NoteIn(sql, name);
    change(note);
    SetNote(sql, name, note);
  });
}

bool Catalog::IsEmpty() {
  bool is_empty = true;
  parts_->Read([&is_empty](SqlConnection& sql) { is_empty = HoldsNothing(sql); });
  return is_empty;
}

void Catalog::CopyTo(Catalog& empty) {
  bool has_tables = false;
  parts_->Read([&](SqlConnection& from) {
    has_tables = true;
    empty.parts_->Write(kWrite, [&](SqlConnection& to) {
      if (!HoldsNothing(to)) {
        throw UserError(ErrorCode::kConflict, "The catalog {} is not empty.", empty.parts_->store->Name());
      }
      for (const char* table : {"projects", "tables", "models", "segments", "jobs"}) {
        to.Run(fmt::format("DELETE FROM {}", table));
        CopyRows(from, to, table);
      }
      // The counters only ever grow, since a server may be watching them.
      to.Run("UPDATE version SET changes = changes + 1, last_job = last_job + $1",
             {from.Run("SELECT last_job FROM version")[0][0]});
      if (from.Number("SELECT changes FROM administration") != 0) {
        to.Run("UPDATE administration SET changes = changes + 1, document = $1", {Serialize(AdministrationIn(from))});
      }
      AdvanceGeneration(to);
    });
  });
  if (!has_tables) {
    throw parts_->Absence();
  }
}

}  // namespace kyanite::catalog
