#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kyanite::catalog {

/// Runs the SQL that SQLite and PostgreSQL share, with all values as text and the parameters $1, $2 and so on.
class SqlConnection {
 public:
  using Rows = std::vector<std::vector<std::string>>;

  virtual ~SqlConnection() = default;

  virtual Rows RunWith(std::string_view sql, std::span<const std::string_view> parameters) = 0;
  Rows Run(std::string_view sql, std::initializer_list<std::string_view> parameters = {}) {
    return RunWith(sql, parameters);
  }
  /// Of a statement that gives one.
  uint64_t Number(std::string_view sql, std::initializer_list<std::string_view> parameters = {}) {
    return std::stoull(Run(sql, parameters).at(0).at(0));
  }

  /// The same outside a transaction, for a SELECT that is asked far more often than the database changes.
  virtual uint64_t Poll(std::string_view select) { return Number(select); }

  [[nodiscard]] virtual bool HasTable(std::string_view name) = 0;
  /// That of the store's tables; 0 while it has none.
  [[nodiscard]] virtual int FormatVersion() = 0;
  virtual void SetFormatVersion(int version) = 0;
};

/// A database with a pool of connections. Failures are UserErrors that name it. Threads may share it.
class SqlStore {
 public:
  enum class Access : uint8_t {
    kStatements,  ///< Each at its own moment. They do no harm if they run twice.
    kRead,        ///< All at one moment.
    kWrite,       ///< In one transaction that shuts other writers out.
    kBriefWrite,  ///< The same for quick work that does no harm if it is done twice.
  };

  virtual ~SqlStore() = default;

  /// For messages. It holds no password.
  [[nodiscard]] virtual std::string Name() const = 0;
  /// False for a file that no write has made yet.
  [[nodiscard]] virtual bool Exists() = 0;
  /// After a lost connection `work` runs again, unless it is kWrite. If it throws, nothing is stored.
  virtual void Use(Access access, const std::function<void(SqlConnection&)>& work) = 0;
  /// If it is a file that cannot be written, a temporary copy that can; else null.
  [[nodiscard]] virtual std::shared_ptr<SqlStore> CopyIfReadOnly() { return nullptr; }
  /// Tells it from a copy of it elsewhere. A file's place is told from `storage`, so the two may be moved together.
  [[nodiscard]] virtual std::string Place(const std::filesystem::path& storage) = 0;
};

/// A store that is not `durable` is not synced, waits only briefly for other writers, and does not create its folder.
[[nodiscard]] std::shared_ptr<SqlStore> OpenSqlite(const std::filesystem::path& file, bool durable = true);

/// The tables of one schema. Writers of the same schema shut each other out. Connects at first use.
[[nodiscard]] std::shared_ptr<SqlStore> OpenPostgres(const std::string& url, const std::string& schema);

}  // namespace kyanite::catalog
