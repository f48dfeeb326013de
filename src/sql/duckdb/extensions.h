#pragma once

namespace duckdb {
class DatabaseInstance;
class DuckDB;
class TableFunction;
}  // namespace duckdb

// What Kyanite adds to DuckDB.

namespace kyanite::sql {

inline constexpr const char* kCatalogName = "kyanite";

/// DuckDB copies a plan by writing it out and looking its functions up again, and does without where a scan refuses.
void RefuseCopies(duckdb::TableFunction& scan);

/// The COPY format through which a build gets chunks on all threads.
void RegisterStreamSink(duckdb::DatabaseInstance& database);

/// The functions that Kylin's SQL is rewritten with.
void RegisterDialectFunctions(duckdb::DatabaseInstance& database);

/// The aggregates that Kylin has and DuckDB lacks, and an approx_count_distinct that agrees with the cube's.
void RegisterSketchAggregates(duckdb::DatabaseInstance& database);

/// The table function read_orc.
void RegisterOrcReader(duckdb::DatabaseInstance& database);

/// The functions by which SQL looks up a file's constants and deleted rows (sql/read/file_functions.h).
void RegisterFileFunctions(duckdb::DatabaseInstance& database);

/// The table function model::kViewFunction.
void RegisterViewFunction(duckdb::DatabaseInstance& database);

void NameFilesInParquetErrors(duckdb::DatabaseInstance& database);

/// Gives a session's Planning its turns in DuckDB's optimiser.
void RegisterPlanning(duckdb::DatabaseInstance& database);

/// A read-only catalog that shows each session the tables of its ProjectView.
void AttachTableCatalog(duckdb::DuckDB& database);

/// Reading s3:// and hdfs://.
void RegisterRemoteFiles(duckdb::DatabaseInstance& database);
/// The same for the paths that name a range of a file's bytes.
void RegisterFileRanges(duckdb::DatabaseInstance& database);

}  // namespace kyanite::sql
