#include "sql/database.h"

#include <duckdb/main/config.hpp>

#include "sql/bind/stored_settings.h"
#include "sql/duckdb/extensions.h"
#include "sql/duckdb/internal.h"
#include "sql/read/csv_encodings.h"

namespace kyanite::sql {

Database::Database(const DatabaseOptions& options) {
  dd::DBConfig config;
  config.options.maximum_threads = options.threads;
  config.options.maximum_memory = options.memory_limit;
  config.options.temporary_directory = options.spill_folder;
  // Files are checked for changes by their size and time to the nanosecond; DuckDB's cache of them is coarser.
  config.SetOptionByName("enable_external_file_cache", false);
  duckdb_ = OpenDuckDb(config);
  RegisterStreamSink(*duckdb_->instance);
  RegisterDialectFunctions(*duckdb_->instance);
  RegisterSketchAggregates(*duckdb_->instance);
  RegisterCsvEncodings(*duckdb_->instance);
  RegisterRemoteFiles(*duckdb_->instance);
  RegisterFileRanges(*duckdb_->instance);
  RegisterOrcReader(*duckdb_->instance);
  RegisterFileFunctions(*duckdb_->instance);
  RegisterViewFunction(*duckdb_->instance);
  NameFilesInParquetErrors(*duckdb_->instance);
  RegisterPlanning(*duckdb_->instance);
  AttachTableCatalog(*duckdb_);
}

Database::~Database() = default;

std::unique_ptr<dd::Connection> Database::Connect(const std::string& time_zone) const {
  std::unique_ptr<dd::Connection> connection = ConnectUser(time_zone);
  PinSettings(*connection->context, time_zone);
  return connection;
}

std::unique_ptr<dd::Connection> Database::ConnectUser(const std::string& time_zone) const {
  auto connection = std::make_unique<dd::Connection>(*duckdb_);
  try {
    if (time_zone != "UTC") {
      SetTimeZone(*connection->context, time_zone);
    }
  } catch (const dd::Exception& error) {
    throw SourceError(dd::ErrorData(error), ErrorCode::kInvalidDefinition);
  }
  return connection;
}

void Database::CheckTimeZone(const model::Located& time_zone) const {
  try {
    Connect(time_zone.text).reset();
  } catch (const UserError& error) {
    throw model::ErrorAt(time_zone.place, error.code(), "{}", error.what());
  }
}

}  // namespace kyanite::sql
