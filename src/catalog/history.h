#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace kyanite::catalog {

class SqlStore;

struct QueryRecord {
  uint64_t id = 0;  ///< Later ones are higher.
  std::string at;   ///< ISO 8601, UTC.
  std::string project;
  std::string user;     ///< Empty on the command line.
  std::string channel;  ///< cli, rest, kylin or postgres.
  std::string dialect;  ///< duckdb or kylin.
  std::string sql;      ///< With the values of its parameters.
  std::string route;    ///< cube, source, mixed or error.
  std::string reason;   ///< Why the source was read, or the error.
  std::vector<std::string> indexes;
  uint64_t rows = 0;
  uint64_t files_scanned = 0;
  uint64_t rows_scanned = 0;
  uint64_t bytes_scanned = 0;
  double elapsed_ms = 0;
  bool cached = false;
  std::string user_id;

  /// Whether `sql` is only the start of the query.
  [[nodiscard]] bool is_truncated() const;
  /// Whether the cube answered only by going through a large snapshot.
  [[nodiscard]] bool is_full_scan() const { return route == "cube" && !reason.empty(); }
};

struct HistoryFilter {
  std::optional<std::string> user;     ///< As the user spells it.
  std::optional<std::string> user_id;  ///< Leaves out removed users of that name.
  std::optional<std::string> route;
  std::optional<uint64_t> before;  ///< Only those with a lower id.
  double min_elapsed_ms = 0;
  size_t limit = 100;
};

/// The queries of all projects and processes of a home, in a store of their own. Keeps the newest kMaxRecords. Threads
/// may share it.
class QueryHistory {
 public:
  static constexpr size_t kMaxRecords = 50'000;
  static constexpr size_t kMaxTextBytes = 16 << 10;  ///< Longer SQL and reasons are cut.

  explicit QueryHistory(std::shared_ptr<SqlStore> store) : store_(std::move(store)) {}
  ~QueryHistory();

  /// Does no I/O: another thread writes within a second. What cannot be written, as in a read-only home, is lost.
  void Add(QueryRecord record);

  /// Newest first, with all that this object was given.
  [[nodiscard]] std::vector<QueryRecord> Read(const std::string& project, const HistoryFilter& filter);

  /// Adds all its records to another's.
  void CopyTo(QueryHistory& other);

 private:
  void WritePending();

  std::shared_ptr<SqlStore> store_;
  std::mutex writing_;
  bool has_warned_ = false;
  std::mutex mutex_;
  std::vector<QueryRecord> pending_;
  std::jthread writer_;
};

}  // namespace kyanite::catalog
