#include "catalog/tables.h"

#include "base/names.h"
#include "catalog/serialization.h"

namespace kyanite::catalog {

void CreateTables(SqlConnection& sql) {
  sql.SetFormatVersion(kFormatVersion);
  // Long documents come last, so that SQLite reads the other columns without them.
  for (const char* table : {
           "projects (project TEXT PRIMARY KEY, time_zone TEXT NOT NULL)",
           ("tables (project TEXT, name TEXT, revision TEXT NOT NULL, definition TEXT NOT NULL, anchor TEXT NOT NULL, "
            "statistics TEXT NOT NULL, description TEXT NOT NULL, PRIMARY KEY (project, name))"),
           ("models (project TEXT, name TEXT, revision TEXT NOT NULL, paths TEXT NOT NULL, definition TEXT NOT NULL, "
            "statistics TEXT NOT NULL, ledger TEXT NOT NULL, former_definition TEXT NOT NULL, former_ledger TEXT NOT "
            "NULL, PRIMARY KEY (project, name))"),
           ("packs (project TEXT, model TEXT, name TEXT, revision TEXT NOT NULL, head TEXT NOT NULL, PRIMARY KEY "
            "(project, model, name))"),
           ("shared (project TEXT, model TEXT, id TEXT, is_schema INTEGER NOT NULL, paths TEXT NOT NULL, document TEXT "
            "NOT NULL, PRIMARY KEY (project, model, id))"),
           "manifests (id TEXT PRIMARY KEY, unused_since BIGINT NOT NULL, paths TEXT NOT NULL, manifest TEXT NOT NULL)",
           "jobs (id BIGINT PRIMARY KEY, project TEXT NOT NULL, has_ended INTEGER NOT NULL, job TEXT NOT NULL)",
           "users (name TEXT PRIMARY KEY, document TEXT NOT NULL)",
           "tokens (owner TEXT, number INTEGER, document TEXT NOT NULL, PRIMARY KEY (owner, number))",
           ("schedules (project TEXT, model TEXT, every_seconds BIGINT NOT NULL, offset_seconds BIGINT NOT NULL, "
            "PRIMARY KEY (project, model))"),
           "storage_notes (name TEXT PRIMARY KEY, note TEXT NOT NULL)",
           "version (changes BIGINT NOT NULL, administration BIGINT NOT NULL, last_job BIGINT NOT NULL)",
       }) {
    sql.Run(std::string("CREATE TABLE ") + table);
  }
  sql.Run("CREATE INDEX unused_manifests ON manifests (unused_since)");
  sql.Run("INSERT INTO version VALUES ($1, $1, 0)", {std::to_string(NewVersion())});
}

uint64_t NewVersion() {
  return (std::stoull(UniqueSuffix(), nullptr, 16) >> 1) | 1;
}

}  // namespace kyanite::catalog
