// PostgreSQL's tables, read on several connections that share one snapshot.

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <ranges>
#include <unordered_map>

#include "base/text.h"
#include "source/connections.h"
#include "source/database/postgres_link.h"
#include "source/database/postgres_values.h"

namespace kyanite::source {
namespace {

constexpr const char* kBegin =
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '60s'; "
    "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL jit = off; SET LOCAL TimeZone = 'UTC'; "
    "SET LOCAL DateStyle = 'ISO'; SET LOCAL extra_float_digits = 3";

/// Modulo 2^64.
uint64_t Wrapped(const std::string& integer) {
  uint64_t value = 0;
  std::ranges::for_each(integer, [&value](char digit) { value = digit == '-' ? 0 : (10 * value) + (digit - '0'); });
  return integer.starts_with('-') ? -value : value;
}

/// The connections of one snapshot.
class Snapshot {
 public:
  Snapshot(model::ConnectionDefinition connection, std::function<void()> check)
      : connection_(std::move(connection)), check_(std::move(check)) {
    constexpr int kLeastVersion = 130'000;
    if (links_.emplace_back(connection_, check_).version() < kLeastVersion) {
      throw FaultOf(connection_, ErrorCode::kNotSupported, "Kyanite needs PostgreSQL 13 or newer.");
    }
  }

  [[nodiscard]] const model::ConnectionDefinition& connection() const { return connection_; }
  [[nodiscard]] PostgresLink& link(size_t number = 0) { return links_[number]; }

  /// Returns how many it has then. A role may be allowed fewer.
  size_t Grow(size_t wanted) {
    while (links_.size() < wanted && !is_full_) {
      const std::string name = *link().Run("SELECT pg_export_snapshot()")[0][0];
      const size_t before = links_.size();
      try {
        links_.emplace_back(connection_, check_)
            .Run(fmt::format("{}; SET TRANSACTION SNAPSHOT {}", kBegin, link().Literal(name)));
      } catch (const UserError& error) {
        if (error.code() == ErrorCode::kStopped) {
          throw;
        }
        is_full_ = true;
        if (links_.size() != before) {
          links_.pop_back();
        }
      }
    }
    return std::min(wanted, links_.size());
  }

 private:
  model::ConnectionDefinition connection_;
  std::function<void()> check_;
  std::deque<PostgresLink> links_;
  bool is_full_ = false;
};

struct Relation {
  std::string oid;
  std::string sql;
  bool can_be_locked = false;
};

class PostgresTable final : public DatabaseTable {
 public:
  PostgresTable(Snapshot& snapshot, const model::TableDefinition& definition, Relation relation)
      : snapshot_(snapshot), name_(definition.table->text), relation_(std::move(relation)) {
    // A restart may be a restore, after which the same transaction numbers stand for other rows.
    const std::vector<std::optional<std::string>> facts = snapshot_.link().Run(fmt::format(
        "WITH RECURSIVE family(id) AS (SELECT {0}::oid UNION SELECT inhrelid FROM pg_inherits JOIN family "
        "ON inhparent = id) "
        "SELECT bool_and(relkind IN ('r', 'p', 'm') AND NOT relrowsecurity) AND "
        "has_table_privilege({0}::oid, 'SELECT'), "
        "max(pg_relation_size(id)) / current_setting('block_size')::int, "
        "concat_ws(' ', pg_postmaster_start_time(), (SELECT sum(hashtext(oid || enumlabel)) FROM pg_enum)), "
        "sum(greatest(reltuples, pg_relation_size(id) / 200))::int8 "
        "FROM family JOIN pg_class ON oid = id",
        relation_.oid))[0];
    is_heap_ = facts[0] == "t";
    pages_ = std::stoull(facts[1].value_or("0"));
    likely_rows = std::stoull(facts[3].value_or("0"));
    epoch = is_heap_ ? *facts[2] : "";
    for (const auto& row : snapshot_.link().Run(fmt::format(
             "WITH RECURSIVE own AS (SELECT attnum, attname, format_type(atttypid, atttypmod) AS shown, atttypid AS "
             "id, "
             "atttypmod AS modifier FROM pg_attribute WHERE attrelid = {} AND attnum > 0 AND NOT attisdropped AND "
             "has_column_privilege(attrelid, attnum, 'SELECT') UNION ALL SELECT attnum, attname, shown, typbasetype, "
             "typtypmod FROM own JOIN pg_type ON oid = id WHERE typtype = 'd') "
             "SELECT attname, shown, typname, typtype = 'e', typcategory = 'A', modifier, attnum "
             "FROM own JOIN pg_type ON oid = id WHERE typtype <> 'd' ORDER BY attnum",
             relation_.oid))) {
      selected_.push_back(SelectAs({*row[2], row[3] == "t", row[4] == "t", std::stoi(*row[5])},
                                   DeclarationOf(definition, *row[0]), columns.emplace_back(*row[0], *row[1])));
      epoch += " " + *row[6];
    }
    if (columns.empty()) {
      throw FaultOf(snapshot_.connection(), ErrorCode::kBadSource,
                    fmt::format("its user may read no column of {}.", name_));
    }
  }

  Tallies Count(ThreadPool& pool) override {
    std::string scales;
    for (size_t column = 0; column < columns.size(); ++column) {
      // A quotient has many zeros at its end.
      scales += columns[column].has_open_scale
                    ? fmt::format(", max(CASE WHEN scale({0}) <= 9 THEN scale({0}) ELSE min_scale({0}) END)",
                                  selected_[column])
                    : "";
    }
    const std::vector<std::string> slices = Slices(pool);
    std::vector<PostgresLink::Rows> results(slices.size());
    pool.ParallelFor(slices.size(), [&](size_t slice, size_t /*worker*/) {
      results[slice] = snapshot_.link(slice).Run(fmt::format(
          "SELECT {}, * FROM (SELECT {} AS grain, count(*), sum({}){} FROM {} WHERE {} GROUP BY 1) AS grains",
          has_days() ? "CASE WHEN isfinite(grain) THEN grain - DATE '1970-01-01' END" : "grain", GrainSql(), HashSql(),
          scales, relation_.sql, slices[slice]));
    });
    Tallies tallies;
    for (const auto& row : std::views::join(results)) {
      Tally& tally = tallies[row[0] ? std::stoll(*row[0]) : kNoGrain];
      tally.rows += std::stoull(*row[2]);
      tally.sum += Wrapped(row[3].value_or("0"));
      size_t next = 4;
      for (DatabaseColumn& column : columns) {
        if (const int scale = column.has_open_scale ? std::stoi(row[next++].value_or("0")) : 0;
            scale > column.type.scale) {
          column.type = ValueType::Named(
              fmt::format("DECIMAL({},{})", column.type.precision, std::min<int>(scale, column.type.precision)));
        }
      }
    }
    return tallies;
  }

  void Read(const GrainRanges& ranges, ThreadPool& pool, const RowConsumer& consume) override {
    Copy(ranges, pool, consume, nullptr);
  }

  std::optional<Tallies> CountAndRead(ThreadPool& pool, const RowConsumer& consume) override {
    if (std::ranges::any_of(columns, &DatabaseColumn::has_open_scale)) {
      return std::nullopt;
    }
    Tallies tallies;
    Copy({}, pool, consume, &tallies);
    return tallies;
  }

  std::vector<ForeignKey> ForeignKeys() override {
    std::map<std::string, ForeignKey> keys;
    for (const auto& row : snapshot_.link().Run(
             fmt::format("SELECT k.oid, nspname || '.' || relname, f.attname, p.attname FROM pg_constraint k "
                         "CROSS JOIN unnest(conkey, confkey) AS pair(own, other) JOIN pg_class c ON c.oid = confrelid "
                         "JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute f ON (f.attrelid, f.attnum) = "
                         "(conrelid, own) "
                         "JOIN pg_attribute p ON (p.attrelid, p.attnum) = (confrelid, other) "
                         "WHERE contype = 'f' AND conrelid = {} AND NOT relispartition",
                         relation_.oid))) {
      keys[*row[0]].lookup = *row[1];
      keys[*row[0]].columns.emplace_back(*row[2], *row[3]);
    }
    const auto values = std::views::values(keys);
    return {values.begin(), values.end()};
  }

 private:
  /// Ends one connection's part of a read of which another part has failed.
  struct Abandoned : std::exception {};

  /// Counts the rows too, unless `tallies` is null.
  void Copy(const GrainRanges& ranges, ThreadPool& pool, const RowConsumer& consume, Tallies* tallies) {
    constexpr int64_t kMicrosecondsPerDay = 86'400'000'000;
    const TypeKind kind = split_column ? columns[*split_column].type.kind : TypeKind::kText;
    const bool selects_grain = kind == TypeKind::kInstant || date_letters != 0;
    const DatabaseColumn day{.type = ValueType::Named(has_days() ? "DATE" : "BIGINT")};
    const DatabaseColumn hash{.type = ValueType::Named("BIGINT")};
    const std::string select =
        fmt::format("SELECT {}{}{} FROM {} WHERE ", fmt::join(selected_, ", "), selects_grain ? ", " + GrainSql() : "",
                    tallies != nullptr ? ", " + HashSql() : "", relation_.sql);
    const std::vector<std::string> slices = ranges.empty() ? Slices(pool) : std::vector{RangesSql(ranges)};
    std::atomic<bool> has_failed = false;
    std::vector<std::unordered_map<Grain, Tally>> counted(slices.size());
    pool.ParallelFor(slices.size(), [&](size_t slice, size_t worker) {
      RowWriter out;
      std::pair<const Grain, Tally>* last = nullptr;
      const auto decode = [&](std::string_view bytes) {
        if (has_failed.load(std::memory_order_relaxed)) {
          throw Abandoned();
        }
        PostgresRow row(bytes);
        Grain grain = kNoGrain;
        out.Clear();
        for (size_t column = 0; column < columns.size(); ++column) {
          const int64_t value = row.Read(name_, columns[column], out);
          grain = column == split_column ? value : grain;
        }
        const size_t size = out.row().size();
        if (selects_grain) {
          grain = row.Read(name_, day, out);
        } else if (kind == TypeKind::kTimestamp && grain != kNoGrain) {
          grain = (grain / kMicrosecondsPerDay) - (grain % kMicrosecondsPerDay < 0 ? 1 : 0);
        }
        if (tallies != nullptr) {
          last = last != nullptr && last->first == grain ? last : &*counted[slice].try_emplace(grain).first;
          ++last->second.rows;
          last->second.sum += static_cast<uint64_t>(row.Read(name_, hash, out));
        }
        consume(worker, grain, out.row().substr(0, size));
      };
      try {
        snapshot_.link(slice).Copy(select + slices[slice], decode);
      } catch (const Abandoned&) {
        return;
      } catch (...) {
        has_failed = true;
        throw;
      }
    });
    for (const auto& [grain, tally] : std::views::join(counted)) {
      (*tallies)[grain].rows += tally.rows;
      (*tallies)[grain].sum += tally.sum;
    }
  }

  [[nodiscard]] std::string GrainSql() const {
    if (!split_column) {
      return "NULL::int";
    }
    const std::string& column = selected_[*split_column];
    if (date_letters != 0) {
      return fmt::format("CASE WHEN ltrim({0}, '0123456789') = '' THEN nullif({0}, '')::int8 END",
                         fmt::format(R"(translate(left({} COLLATE "C", {}), '-/', ''))", column, date_letters));
    }
    return columns[*split_column].type.kind == TypeKind::kInstant
               ? fmt::format("({} AT TIME ZONE {})::date", column, snapshot_.link().Literal(time_zone))
               : column + (has_days() ? "::date" : "");
  }

  /// Each write gives a row the number of its transaction, xmin, which is cheaper to hash than its values.
  [[nodiscard]] std::string HashSql() const {
    if (is_heap_) {
      return "hashint8extended((age(xmin)::int8 - (SELECT age('3'::xid))) & 4294967295, tableoid::int8)";
    }
    return fmt::format("hashtextextended(ROW({})::text, 0)",
                       changed_at ? selected_[*changed_at] : fmt::to_string(fmt::join(selected_, ", ")));
  }

  /// Conditions that share the table's pages out, one for each connection.
  std::vector<std::string> Slices(const ThreadPool& pool) {
    constexpr uint64_t kLeastPages = 1000;
    constexpr size_t kMostLinks = 8;
    constexpr int kScansPageRanges = 140'000;
    const bool can_slice = is_heap_ && snapshot_.link().version() >= kScansPageRanges;
    const size_t count = snapshot_.Grow(
        can_slice ? std::clamp<size_t>(pages_ / kLeastPages, 1, std::min(pool.threads(), kMostLinks)) : 1);
    std::vector<std::string> slices(count, "true");
    for (size_t slice = 1; slice < count; ++slice) {
      slices[slice - 1] += fmt::format(" AND ctid < '({},0)'", pages_ * slice / count);
      slices[slice] += fmt::format(" AND ctid >= '({},0)'", pages_ * slice / count);
    }
    return slices;
  }

  /// It bounds the column itself, so that an index or the partitions can serve.
  [[nodiscard]] std::string RangesSql(const GrainRanges& ranges) const {
    const std::string column = date_letters != 0 ? GrainSql() : selected_[*split_column];
    std::vector<std::string> tests;
    for (const auto& [first, last] : ranges) {
      const int margin = columns[*split_column].type.kind == TypeKind::kInstant ? 1 : 0;
      tests.push_back(first == kNoGrain
                          ? fmt::format(fmt::runtime(has_days() ? "{0} IS NULL OR {0} IN ('infinity', '-infinity')"
                                                                : "{0} IS NULL"),
                                        column)
                      : has_days() ? fmt::format("{0} >= DATE '1970-01-01' + {1} AND {0} < DATE '1970-01-01' + {2}",
                                                 column, first - margin, last + 1 + margin)
                                   : fmt::format("{} BETWEEN {} AND {}", column, first, last));
    }
    return fmt::to_string(fmt::join(tests, " OR "));
  }

  Snapshot& snapshot_;
  std::string name_;
  Relation relation_;
  std::vector<std::string> selected_;  // By column.
  bool is_heap_ = false;               // Its rows are stored ones, and all that there are.
  uint64_t pages_ = 0;
};

class Postgres final : public Database {
 public:
  Postgres(const model::ConnectionDefinition& connection, std::function<void()> check)
      : snapshot_(connection, std::move(check)) {}

  std::vector<std::string> ListTables() override {
    std::vector<std::string> names;
    for (const auto& row : snapshot_.link().Run(
             "SELECT nspname || '.' || relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
             "WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND nspname !~ "
             "'^(pg_|information_schema$)' "
             "AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')")) {
      names.push_back(*row[0]);
    }
    return names;
  }

  std::vector<std::unique_ptr<DatabaseTable>> Open(
      std::span<const model::TableDefinition* const> definitions) override {
    std::string begin = kBegin;
    for (const model::TableDefinition* definition : definitions) {
      // A table that is truncated or rewritten after the snapshot would look empty in it.
      if (const Relation own = Find(definition->table->text); own.can_be_locked) {
        begin += fmt::format("; LOCK {} IN ACCESS SHARE MODE", own.sql);
      }
    }
    snapshot_.link().Run(begin);
    std::vector<std::unique_ptr<DatabaseTable>> tables;
    tables.reserve(definitions.size());
    for (const model::TableDefinition* definition : definitions) {  // Another table may have taken its name meanwhile.
      tables.push_back(std::make_unique<PostgresTable>(snapshot_, *definition, Find(definition->table->text)));
    }
    return tables;
  }

 private:
  /// By its exact name, or else in any letter case.
  Relation Find(const std::string& name) {
    const PostgresLink::Rows rows = snapshot_.link().Run(fmt::format(
        "SELECT c.oid, format('%I.%I', nspname, relname), relkind IN ('r', 'p', 'v') AND has_table_privilege(c.oid, "
        "'SELECT') "
        "FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, "
        "unnest(ARRAY[nspname || '.' || relname, CASE WHEN pg_table_is_visible(c.oid) THEN relname END]) AS spelled "
        "WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(spelled) = lower({0}) ORDER BY spelled = {0} DESC, "
        "spelled = lower({0}) DESC",
        snapshot_.link().Literal(name)));
    if (rows.empty()) {
      throw FaultOf(snapshot_.connection(), ErrorCode::kNotFound,
                    fmt::format("there is no table {}.{}", name, Suggest(name, ListTables())));
    }
    return {*rows[0][0], *rows[0][1], rows[0][2] == "t"};
  }

  Snapshot snapshot_;
};

}  // namespace

std::unique_ptr<Database> ConnectPostgres(const model::ConnectionDefinition& connection, std::function<void()> check) {
  return std::make_unique<Postgres>(connection, std::move(check));
}

}  // namespace kyanite::source
