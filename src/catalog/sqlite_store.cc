#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <optional>
#include <thread>
#include <utility>

#include "base/activity.h"
#include "base/error.h"
#include "base/names.h"
#include "base/private_folder.h"
#include "catalog/connection_pool.h"
#include "catalog/sql_store.h"

namespace kyanite::catalog {
namespace {

class SqliteConnection final : public SqlConnection {
 public:
  SqliteConnection(std::filesystem::path file, bool durable) : file_(std::move(file)), patience_(durable ? 120 : 2) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open(file_.c_str(), &opened);
    connection_.reset(opened);
    Check(status == SQLITE_OK);
    sqlite3_busy_handler(opened, WaitForLock, this);
    // A commit is the journal's removal, which only EXTRA syncs.
    Run(durable ? "PRAGMA synchronous = EXTRA" : "PRAGMA synchronous = OFF");
  }

  /// The statement stays prepared.
  Rows RunWith(std::string_view sql, std::span<const std::string_view> parameters) override {
    auto prepared = statements_.find(sql);
    if (prepared == statements_.end()) {
      sqlite3_stmt* made = nullptr;
      Check(sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &made, nullptr) ==
            SQLITE_OK);
      prepared = statements_.try_emplace(std::string(sql), made, sqlite3_finalize).first;
    }
    sqlite3_stmt* statement = prepared->second.get();
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> reset_afterwards(statement, sqlite3_reset);
    int number = 0;
    for (const std::string_view parameter : parameters) {
      const int position = sqlite3_bind_parameter_index(statement, fmt::format("${}", ++number).c_str());
      Check(sqlite3_bind_text64(statement, position, parameter.data(), parameter.size(), nullptr, SQLITE_UTF8) ==
            SQLITE_OK);
    }
    Rows rows;
    int status = SQLITE_OK;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
      std::vector<std::string>& row = rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(statement); ++column) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
        row.emplace_back(text, text + sqlite3_column_bytes(statement, column));
      }
    }
    Check(status == SQLITE_DONE);
    return rows;
  }

  /// Taking and releasing a lock would cost a server's small query a tenth of its time.
  uint64_t Poll(std::string_view select) override {
    const std::optional<ChangeMark> mark = ReadChangeMark();
    if (const auto known = polled_.find(select); mark && known != polled_.end() && known->second.first == *mark) {
      return known->second.second;
    }
    const uint64_t number = Number(select);
    if (mark && mark == ReadChangeMark()) {  // Else it was of a commit that was rolled back, or is outdated.
      polled_.insert_or_assign(std::string(select), std::pair(*mark, number));
    }
    return number;
  }

  bool HasTable(std::string_view name) override {
    return !Run("SELECT 1 FROM sqlite_schema WHERE name = $1", {name}).empty();
  }
  int FormatVersion() override { return static_cast<int>(Number("PRAGMA user_version")); }
  void SetFormatVersion(int version) override { Run(fmt::format("PRAGMA user_version = {}", version)); }

  /// Whether another file has taken the place of its own, as after a restore.
  bool IsOrphaned() {
    int has_moved = 0;
    sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    return is_orphaned_ = has_moved != 0 && access(file_.c_str(), F_OK) == 0;
  }

  /// Rolls back what was not committed.
  bool IsReusable() {
    return !is_orphaned_ && (sqlite3_get_autocommit(connection_.get()) != 0 ||
                             sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr) == SQLITE_OK);
  }

 private:
  /// The bytes of the file's header that every commit changes, and by which SQLite checks its own cache.
  using ChangeMark = std::array<char, 16>;

  /// Without a lock. Nothing for a file with a write-ahead log, whose commits leave the header alone.
  [[nodiscard]] std::optional<ChangeMark> ReadChangeMark() const {
    constexpr size_t kJournalKind = 18;
    constexpr size_t kMarkStart = 24;
    std::array<char, kMarkStart + sizeof(ChangeMark)> header{};
    sqlite3_file* file = nullptr;
    sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
    if (file == nullptr || file->pMethods == nullptr ||
        file->pMethods->xRead(file, header.data(), header.size(), 0) != SQLITE_OK || header[kJournalKind] != 1) {
      return std::nullopt;
    }
    ChangeMark mark;
    std::ranges::copy(std::span(header).subspan(kMarkStart), mark.begin());
    return mark;
  }

  /// Returns whether SQLite is to try again.
  static int WaitForLock(void* connection, int attempts) {
    auto& self = *static_cast<SqliteConnection*>(connection);
    const auto now = Activity::Clock::now();
    self.waiting_since_ = attempts == 0 ? now : self.waiting_since_;
    if (now - self.waiting_since_ > self.patience_ || (IsTimed() && Activity::Current()->IsStopped())) {
      return 0;
    }
    std::this_thread::sleep_for(std::min(std::chrono::milliseconds(attempts + 1), kWaitStep));
    return 1;
  }

  void Check(bool succeeded) const {
    if (!succeeded) {
      CheckStopped();
      throw UserError(ErrorCode::kStorage, "Cannot use the catalog {}: {}", file_.string(),
                      sqlite3_errmsg(connection_.get()));
    }
  }

  std::filesystem::path file_;
  std::chrono::seconds patience_;  // With another writer.
  Activity::Clock::time_point waiting_since_;
  bool is_orphaned_ = false;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close};
  std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>, std::less<>> statements_;
  std::map<std::string, std::pair<ChangeMark, uint64_t>, std::less<>> polled_;
};

class SqliteStore final : public SqlStore {
 public:
  SqliteStore(std::filesystem::path file, bool durable)
      : file_(std::move(file)),
        durable_(durable),
        pool_(SIZE_MAX, [this] { return std::make_unique<SqliteConnection>(file_, durable_); }) {}

  [[nodiscard]] std::string Name() const override { return file_; }

  bool Exists() override {
    if (!exists_ && std::filesystem::exists(file_)) {
      exists_ = true;
    }
    return exists_;
  }

  void Use(Access access, const std::function<void(SqlConnection&)>& work) override {
    if (access >= Access::kWrite && !is_private_ && (durable_ || std::filesystem::exists(file_.parent_path()))) {
      CreatePrivateFolder(file_.parent_path());
      is_private_ = true;
    }
    auto connection = pool_.Borrow();
    while (connection->IsOrphaned()) {
      connection.reset();
      connection = pool_.Borrow();
    }
    if (access != Access::kStatements) {
      connection->Run(access == Access::kRead ? "BEGIN" : "BEGIN IMMEDIATE");
    }
    work(*connection);
    if (access != Access::kStatements) {
      connection->Run("COMMIT");
    }
  }

  std::shared_ptr<SqlStore> CopyIfReadOnly() override {
    if (::access(file_.c_str(), W_OK) == 0 &&
        ::access(std::filesystem::absolute(file_).parent_path().c_str(), W_OK) == 0) {
      return nullptr;
    }
    const std::filesystem::path folder = std::filesystem::temp_directory_path() / ("kyanite-" + UniqueSuffix());
    CreatePrivateFolder(folder);
    const std::shared_ptr<SqlStore> copy(new SqliteStore(folder / "catalog.sqlite", false), [folder](SqlStore* store) {
      delete store;  // NOLINT(cppcoreguidelines-owning-memory)
      std::error_code ignored;
      std::filesystem::remove_all(folder, ignored);
    });
    Use(Access::kStatements, [&copy](SqlConnection& sql) { sql.Run("VACUUM INTO $1", {copy->Name()}); });
    return copy;
  }

  std::string Place(const std::filesystem::path& storage) override {
    const std::filesystem::path folder = std::filesystem::weakly_canonical(AbsolutePath(file_)).parent_path();
    return IsRemote(storage.native()) ? folder : std::filesystem::relative(folder, AbsolutePath(storage));
  }

 private:
  std::filesystem::path file_;
  bool durable_;
  std::atomic<bool> exists_ = false;
  std::atomic<bool> is_private_ = false;
  ConnectionPool<SqliteConnection> pool_;
};

}  // namespace

std::shared_ptr<SqlStore> OpenSqlite(const std::filesystem::path& file, bool durable) {
  return std::make_shared<SqliteStore>(file, durable);
}

}  // namespace kyanite::catalog
