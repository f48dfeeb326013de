#include "catalog/catalog.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/activity.h"
#include "base/names.h"
#include "base/text.h"
#include "catalog/administration_rows.h"
#include "catalog/format1.h"
#include "catalog/leases.h"
#include "catalog/project_rows.h"
#include "catalog/serialization.h"
#include "catalog/tables.h"

namespace kyanite::catalog {
namespace {

using Work = std::function<void(SqlConnection&)>;
using enum SqlStore::Access;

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

/// Of a column of `version`.
uint64_t RenewVersion(SqlConnection& sql, std::string_view column) {
  const uint64_t version = NewVersion();
  sql.Run(fmt::format("UPDATE version SET {} = $1", column), {std::to_string(version)});
  return version;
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

bool HoldsNothing(SqlConnection& sql) {
  return sql.Run("SELECT 1 FROM tables UNION ALL SELECT 1 FROM jobs UNION ALL SELECT 1 FROM users LIMIT 1").empty();
}

void StoreJob(SqlConnection& sql, const std::string& project, uint64_t id, const Job& job) {
  sql.Run("INSERT INTO jobs VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO UPDATE SET has_ended = $3, job = $4",
          {std::to_string(id), Lower(project), job.ended_at.empty() ? "0" : "1", Serialize(job)});
}

/// The change that this thread is making. A manifest that it needs is read on its connection, since others may be
/// waiting for it with all the rest.
thread_local std::pair<const void*, SqlConnection*> open_change;  // NOLINT(*-avoid-non-const-global-variables)

}  // namespace

struct Catalog::Parts : std::enable_shared_from_this<Parts> {
  using Stored = std::shared_ptr<const StoredProject>;

  Parts(std::shared_ptr<SqlStore> own, std::filesystem::path folder) : store(std::move(own)), home(std::move(folder)) {}

  std::shared_ptr<SqlStore> store;
  std::filesystem::path home;
  std::atomic<bool> is_known = false;  // To have tables of the present format.
  std::mutex advancing;
  std::mutex mutex;
  std::map<std::string, Stored> snapshots;
  std::shared_ptr<SqlStore> stand_in;  // A migrated copy of a store that cannot be written.

  [[nodiscard]] UserError Absence() const {
    return {ErrorCode::kNotFound,
            "There is no catalog at {}. If it was moved, put it back. A backup has one only once it is finished.",
            store->Name()};
  }

  [[nodiscard]] std::shared_ptr<SqlStore> Readable() {
    const std::scoped_lock lock(mutex);
    return stand_in ? stand_in : store;
  }

  static void Prepare(SqlConnection& sql) {
    const int version = sql.FormatVersion();
    CheckFormatVersion(version);
    if (version == 0) {
      CreateTables(sql);
      SetNote(sql, "name", UniqueSuffix());
    } else if (version == 1) {
      MigrateFormat1(sql);
    }
  }

  void Migrate() {
    const std::shared_ptr<SqlStore> copy = store->CopyIfReadOnly();
    (copy ? copy : store)->Use(kWrite, Prepare);
    const std::scoped_lock lock(mutex);
    stand_in = stand_in ? stand_in : copy;
  }

  /// Does nothing while there are no tables.
  void Read(const Work& work) {
    int version = 0;
    if (store->Exists()) {
      Readable()->Use(kRead, [&](SqlConnection& sql) {
        CheckFormatVersion(version = sql.FormatVersion());
        if (version == kFormatVersion) {
          is_known = true;
          work(sql);
        }
      });
    }
    if (version != 0 && version != kFormatVersion) {
      Migrate();
      Read(work);
    }
  }

  /// In one round trip, once it is known to have tables.
  uint64_t Counter(std::string_view select) {
    uint64_t count = 0;
    if (is_known) {
      try {
        Readable()->Use(kStatements, [&](SqlConnection& sql) { count = sql.Poll(select); });
        return count;
      } catch (const UserError& error) {
        if (error.code() != ErrorCode::kStorage) {
          throw;
        }
        is_known = false;  // It may have been restored from a dump of an earlier format.
      }
    }
    Read([&](SqlConnection& sql) { count = sql.Number(select); });
    return count;
  }

  void Write(SqlStore::Access access, const Work& work) const {
    store->Use(access, [&work](SqlConnection& sql) {
      Prepare(sql);
      work(sql);
    });
  }

  Manifest ReadManifest(const std::string& id) {
    SqlConnection::Rows rows;
    const Work work = [&](SqlConnection& sql) { rows = sql.Run("SELECT manifest FROM manifests WHERE id = $1", {id}); };
    open_change.first == this ? work(*open_change.second) : Read(work);
    if (rows.empty()) {
      throw UserError(ErrorCode::kConflict, "The model's segments were replaced meanwhile. Try again.");
    }
    return Deserialize<Manifest>(rows[0][0]);
  }

  Stored Known(const std::string& project) {
    static const Stored none = std::make_shared<StoredProject>();
    const std::scoped_lock lock(mutex);
    const auto found = snapshots.find(Lower(project));
    return found == snapshots.end() ? none : found->second;
  }

  void Keep(const std::string& project, Stored stored) {
    const std::scoped_lock lock(mutex);
    if (stored->tables.empty()) {  // Anyone may ask for any name.
      snapshots.erase(Lower(project));
    } else {
      snapshots[Lower(project)].swap(stored);
    }
  }

  Stored Advanced(SqlConnection& sql, const std::string& project) {
    Stored known = Known(project);
    const uint64_t version = sql.Number("SELECT changes FROM version");
    if (version == known->version) {
      return known;
    }
    const auto read_manifest = [weak = weak_from_this()](const std::string& id) {
      return std::shared_ptr<Parts>(weak)->ReadManifest(id);
    };
    auto stored = std::make_shared<StoredProject>(ProjectRows(sql, project).Read(*known, home, read_manifest));
    stored->version = version;
    return stored;
  }

  /// Returns the project as it is once the transaction commits.
  Stored Change(SqlConnection& sql, const std::string& project, const std::optional<std::string>& only,
                const std::function<void(Project&)>& change) {
    const auto stored = std::make_shared<StoredProject>(*Advanced(sql, project));
    const Project before = stored->Copy(project, only);
    Project after = before;
    open_change = {this, &sql};
    const std::shared_ptr<void> closing(nullptr, [](void* /*nothing*/) { open_change = {}; });
    change(after);
    ProjectRows(sql, project).Write(before, after, *stored);
    stored->version = RenewVersion(sql, "changes");
    return stored;
  }
};

Catalog::Catalog(std::shared_ptr<SqlStore> store, std::filesystem::path home)
    : parts_(std::make_shared<Parts>(std::move(store), std::move(home))) {}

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

std::shared_ptr<const Snapshot> Catalog::Current(const std::string& project) {
  const uint64_t version = Version();
  Parts::Stored stored = parts_->Known(project);
  if (stored->version != version) {
    const auto alone = LockInTime(parts_->advancing);
    stored = std::make_shared<StoredProject>();
    parts_->Read([&](SqlConnection& sql) { stored = parts_->Advanced(sql, project); });
    parts_->Keep(project, stored);
  }
  return stored;
}

Project Catalog::Load(const std::string& project) {
  return std::static_pointer_cast<const StoredProject>(Current(project))->Copy(project);
}

void Catalog::Update(const std::string& project, const std::function<void(Project&)>& change) {
  Parts::Stored stored;
  parts_->Write(kWrite, [&](SqlConnection& sql) { stored = parts_->Change(sql, project, std::nullopt, change); });
  parts_->Keep(project, stored);
}

void Catalog::Publish(const std::string& project, const std::string& model, const Lease& lease,
                      const std::function<void(Project&)>& change) {
  Parts::Stored stored;
  parts_->Write(kBriefWrite, [&](SqlConnection& sql) {
    stored = parts_->Change(sql, project, model, change);
    AdvanceGeneration(sql);
    lease.Confirm(sql);
  });
  parts_->Keep(project, stored);
}

void Catalog::PublishCopies(const std::string& project, const std::function<void(Project&)>& change) {
  Parts::Stored stored;
  parts_->Write(kWrite, [&](SqlConnection& sql) {
    stored = parts_->Change(sql, project, std::nullopt, change);
    AdvanceGeneration(sql);
  });
  parts_->Keep(project, stored);
}

std::set<std::string> Catalog::ReferencedPaths(const std::function<bool(std::string_view)>& is_wanted) {
  std::set<std::string> paths;
  parts_->Read([&](SqlConnection& sql) { paths = ReadReferencedPaths(sql, is_wanted); });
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
    rows = sql.Run("SELECT id, job, project FROM jobs WHERE has_ended = 0 ORDER BY id");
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
        "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE project = $1 AND has_ended = 1 ORDER BY id DESC "
        "LIMIT 1000 OFFSET 1000)",
        {Lower(project)});
    id = sql.Number("UPDATE version SET last_job = last_job + 1 RETURNING last_job");
    StoreJob(sql, project, id, job);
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
    StoreJob(sql, project, id, job);
  });
  return job;
}

void Catalog::RemoveJob(const std::string& project, uint64_t id) {
  parts_->Write(kBriefWrite, [&](SqlConnection& sql) {
    sql.Run("DELETE FROM jobs WHERE project = $1 AND id = $2", {Lower(project), std::to_string(id)});
  });
}

uint64_t Catalog::AdministrationVersion() {
  return parts_->Counter("SELECT administration FROM version");
}

Administration Catalog::LoadAdministration() {
  Administration administration;
  parts_->Read([&administration](SqlConnection& sql) { administration = ReadAdministration(sql); });
  return administration;
}

void Catalog::UpdateAdministration(const std::function<void(Administration&)>& change) {
  parts_->Write(kWrite, [&](SqlConnection& sql) {
    const Administration before = ReadAdministration(sql);
    Administration after = before;
    change(after);
    WriteAdministration(sql, before, after);
    RenewVersion(sql, "administration");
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
      for (const char* table : kContentTables) {
        to.Run(fmt::format("DELETE FROM {}", table));
        CopyRows(from, to, table);
      }
      to.Run("UPDATE version SET last_job = last_job + $1", {from.Run("SELECT last_job FROM version")[0][0]});
      RenewVersion(to, "changes");
      RenewVersion(to, "administration");
      AdvanceGeneration(to);
    });
  });
  if (!has_tables) {
    throw parts_->Absence();
  }
}

}  // namespace kyanite::catalog
