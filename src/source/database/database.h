#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/thread_pool.h"
#include "base/value_type.h"
#include "model/connection.h"

// What copying needs of a database. Faults are UserErrors that name the connection.

namespace kyanite::source {

/// How a table's rows fall into periods. It decides only how much is copied again after a change.
struct Split {
  std::string column;
  model::CalendarUnit every = model::CalendarUnit::kMonth;
  std::string format;  ///< Of an integer or text that spells a date.
  std::string time_zone;
};

/// A row's day in the split's column, or the integer that spells it.
using Grain = int64_t;
inline constexpr Grain kNoGrain = std::numeric_limits<Grain>::min();

/// Changes with each insert, update and delete of the rows that it counts.
struct Tally {
  uint64_t rows = 0;
  uint64_t sum = 0;
};

using Tallies = std::map<Grain, Tally>;

struct DatabaseColumn {
  std::string name;
  std::string own_type;         ///< As the database calls it.
  ValueType type;               ///< Without a name if it cannot be copied.
  bool has_open_scale = false;  ///< Count widens its type to fit the values.
};

struct ForeignKey {
  std::string lookup;                                        ///< As ListTables names it.
  std::vector<std::pair<std::string, std::string>> columns;  ///< Foreign, then primary.
};

/// The rows whose grain lies in one of some closed ranges, of which kNoGrain is one of its own. With none, all rows.
using GrainRanges = std::vector<std::pair<Grain, Grain>>;
/// Gets a row as RowWriter makes it. Calls that overlap in time have different workers.
using RowConsumer = std::function<void(size_t worker, Grain grain, std::string_view row)>;

/// A table in a snapshot. It must not outlive its Database.
class DatabaseTable {
 public:
  virtual ~DatabaseTable() = default;

  [[nodiscard]] virtual Tallies Count(ThreadPool& pool) = 0;
  virtual void Read(const GrainRanges& ranges, ThreadPool& pool, const RowConsumer& consume) = 0;
  /// Both for all rows, in one pass. Nothing, with no row read, if it cannot.
  [[nodiscard]] virtual std::optional<Tallies> CountAndRead(ThreadPool& /*pool*/, const RowConsumer& /*consume*/) {
    return std::nullopt;
  }
  [[nodiscard]] virtual std::vector<ForeignKey> ForeignKeys() = 0;

  /// Whether a grain counts days, and does not spell one.
  [[nodiscard]] bool has_days() const {
    return split_column && date_letters == 0 && columns[*split_column].type.kind != TypeKind::kSigned;
  }

  std::vector<DatabaseColumn> columns;
  std::optional<size_t> split_column;
  size_t date_letters = 0;  ///< If that is text, how many of its first letters spell the date.
  std::optional<size_t> changed_at;
  uint64_t likely_rows = 0;  ///< For CountAndRead's progress.
  std::string time_zone;     ///< In which an instant's day is taken.
  std::string epoch;         ///< Tallies can be compared only while it stays the same.
};

class Database {
 public:
  virtual ~Database() = default;

  [[nodiscard]] virtual std::vector<std::string> ListTables() = 0;
  /// Takes a snapshot, once. A column that is declared as text, or a decimal that is declared as a float, is read so.
  [[nodiscard]] virtual std::vector<std::unique_ptr<DatabaseTable>> Open(
      std::span<const model::TableDefinition* const> tables) = 0;
};

/// `check` is called now and then during a wait, and may throw.
[[nodiscard]] std::unique_ptr<Database> ConnectDatabase(const model::ConnectionDefinition& connection,
                                                        std::function<void()> check = {});
[[nodiscard]] std::unique_ptr<Database> ConnectPostgres(const model::ConnectionDefinition& connection,
                                                        std::function<void()> check);
[[nodiscard]] std::unique_ptr<Database> ConnectMysql(const model::ConnectionDefinition& connection);

enum class Declared : uint8_t { kOther, kText, kFloat };
[[nodiscard]] Declared DeclarationOf(const model::TableDefinition& table, const std::string& column);

/// For a value that its column's type in the copy does not hold.
[[nodiscard]] UserError Misfit(const std::string& table, const DatabaseColumn& column, std::string_view value);

}  // namespace kyanite::source
