#include "catalog/history.h"

#include <fmt/ranges.h>

#include <chrono>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/pause.h"
#include "base/text.h"
#include "catalog/serialization.h"
#include "catalog/sqlite.h"

namespace kyanite {
namespace {

/// Beyond it the oldest records go, however few there are.
constexpr uint64_t kMaxFileBytes = 128 << 20;

void Cut(std::string& text) {
  if (text.size() > QueryHistory::kMaxTextBytes) {
    size_t end = QueryHistory::kMaxTextBytes;
    while (end > 0 && (text[end] & 0xC0) == 0x80) {
      --end;
    }
    text = text.substr(0, end) + "\u2026";
  }
}

uint64_t Number(Sqlite& database, std::string_view sql) {
  return std::stoull(database.Run(sql)[0][0]);
}

void Append(const std::filesystem::path& file, const std::vector<QueryRecord>& records) {
  Sqlite database(file);
  database.Run("PRAGMA busy_timeout = 2000");
  database.Run("PRAGMA synchronous = OFF");
  Sqlite::Transaction writing(database, true);
  const uint64_t version = Number(database, "PRAGMA user_version");
  CheckFormatVersion(static_cast<int>(version));
  if (version == 0) {
    database.Run(
        "CREATE TABLE queries (id INTEGER PRIMARY KEY AUTOINCREMENT, at, project, user, channel, dialect, sql, route, "
        "reason, indexes, rows INT, files_scanned INT, rows_scanned INT, bytes_scanned INT, elapsed_ms REAL, cached "
        "INT)");
    database.Run(fmt::format("PRAGMA user_version = {}", kFormatVersion));
  }
  for (const QueryRecord& record : records) {
    database.Run(
        "INSERT INTO queries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {record.at, Lower(record.project), record.user, record.channel, record.dialect, record.sql, record.route,
         record.reason, fmt::to_string(fmt::join(record.indexes, "\n")), std::to_string(record.rows),
         std::to_string(record.files_scanned), std::to_string(record.rows_scanned),
         std::to_string(record.bytes_scanned), fmt::format("{:.3f}", record.elapsed_ms), record.cached ? "1" : "0"});
  }
  database.Run("DELETE FROM queries WHERE id <= last_insert_rowid() - ?", {std::to_string(QueryHistory::kMaxRecords)});
  while (Number(database,
                "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
                "pragma_page_size") > kMaxFileBytes) {
    database.Run("DELETE FROM queries WHERE id < (SELECT min(id) FROM queries) + 100");
  }
  writing.Commit();
}

QueryRecord RecordOf(std::vector<std::string>& row) {
  QueryRecord record{std::stoull(row[0]), row[1], row[2], row[3], row[4], row[5], std::move(row[6]), row[7], row[8]};
  for (const auto name : std::views::split(row[9], '\n')) {
    record.indexes.emplace_back(name.begin(), name.end());
  }
  record.rows = std::stoull(row[10]);
  record.files_scanned = std::stoull(row[11]);
  record.rows_scanned = std::stoull(row[12]);
  record.bytes_scanned = std::stoull(row[13]);
  record.elapsed_ms = std::stod(row[14]);
  record.cached = row[15] == "1";
  return record;
}

}  // namespace

QueryHistory::~QueryHistory() {
  writer_ = {};
  WritePending();
}

void QueryHistory::Add(QueryRecord record) {
  Cut(record.sql);
  Cut(record.reason);
  const std::scoped_lock lock(mutex_);
  if (pending_.size() < kMaxRecords) {
    pending_.push_back(std::move(record));
  }
  if (!writer_.joinable()) {
    writer_ = std::jthread([this](const std::stop_token& stop) {
      while (PauseUnlessStopped(stop, std::chrono::milliseconds(500))) {
        WritePending();
      }
    });
  }
}

void QueryHistory::WritePending() {
  const std::scoped_lock writing(writing_);
  std::vector<QueryRecord> records;
  {
    const std::scoped_lock lock(mutex_);
    records.swap(pending_);
  }
  try {
    if (!records.empty()) {
      Append(file_, records);
    }
  } catch (const UserError&) {
    return;  // A query must not fail for want of its record.
  }
}

std::vector<QueryRecord> QueryHistory::Read(const std::string& project, const HistoryFilter& filter) {
  WritePending();
  std::vector<QueryRecord> records;
  if (!std::filesystem::exists(file_)) {
    return records;
  }
  Sqlite database(file_);
  const uint64_t version = Number(database, "PRAGMA user_version");
  CheckFormatVersion(static_cast<int>(version));
  if (version == 0) {
    return records;
  }
  const auto count = [](uint64_t number) { return std::to_string(std::min<uint64_t>(number, INT64_MAX)); };
  for (auto& row : database.Run(
           "SELECT * FROM queries WHERE project = ?1 AND (?2 = '' OR lower(user) = ?3) AND ?4 IN ('', route) AND id < "
           "?5 AND elapsed_ms >= ?6 ORDER BY id DESC LIMIT ?7",
           {Lower(project), filter.user ? "one" : "", Lower(filter.user.value_or("")), filter.route.value_or(""),
            count(filter.before.value_or(INT64_MAX)), fmt::format("{:.3f}", filter.min_elapsed_ms),
            count(filter.limit)})) {
    records.push_back(RecordOf(row));
  }
  return records;
}

}  // namespace kyanite
