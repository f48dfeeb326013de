// The tables of MySQL and MariaDB, read as text on one connection.

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <mariadb/errmsg.h>
#include <mariadb/mysql.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <ranges>

#include "base/number_text.h"
#include "base/text.h"
#include "source/connections.h"
#include "source/database/database.h"
#include "source/database/rows.h"

namespace kyanite::source {
namespace {

constexpr int64_t kMicrosecondsPerDay = 86'400'000'000;

using Fields = std::span<const std::optional<std::string_view>>;

std::string Backquoted(std::string_view name) {
  std::string quoted = "`";
  std::ranges::for_each(name, [&quoted](char letter) { quoted.append(letter == '`' ? 2 : 1, letter); });
  return quoted + "`";
}

class MysqlLink {
 public:
  explicit MysqlLink(const model::ConnectionDefinition& definition)
      : definition_(definition), address_(model::AddressOf(definition)) {
    static const int started = mysql_library_init(0, nullptr, nullptr);
    KYANITE_CHECK(started == 0);
    const std::string mode = address_.Option("sslmode", "prefer");
    const auto lacks_tls = [this] {
      return mysql_errno(connection_.get()) == CR_SSL_CONNECTION_ERROR &&
             (connection_->server_capabilities & CLIENT_SSL) == 0;
    };
    if (!Connect(mode) && !(mode == "prefer" && lacks_tls() && Connect("disable"))) {
      throw FaultOf(definition_, ErrorCode::kBusy, mysql_error(connection_.get()));
    }
    Run("SET time_zone = '+00:00', sql_mode = '', net_write_timeout = 3600, sql_select_limit = 18446744073709551615");
  }

  [[nodiscard]] const std::string& database() const { return address_.path; }

  void Run(const std::string& sql, const std::function<void(Fields)>& consume = {}) {
    if (mysql_real_query(connection_.get(), sql.data(), sql.size()) != 0) {
      Fail();
    }
    const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_use_result(connection_.get()),
                                                                  mysql_free_result);
    std::vector<std::optional<std::string_view>> fields(mysql_field_count(connection_.get()));
    try {
      while (char* const* row = result ? mysql_fetch_row(result.get()) : nullptr) {
        const auto* lengths = mysql_fetch_lengths(result.get());
        for (size_t field = 0; field < fields.size(); ++field) {
          fields[field] =
              row[field] == nullptr ? std::nullopt : std::optional(std::string_view(row[field], lengths[field]));
        }
        consume(fields);
      }
    } catch (...) {
      mariadb_cancel(connection_.get());  // Freeing the result would read all its rows.
      throw;
    }
    if (mysql_errno(connection_.get()) != 0) {
      Fail();
    }
  }

  [[nodiscard]] std::string Literal(const std::string& text) const {
    std::string escaped((2 * text.size()) + 1, '\0');
    escaped.resize(mysql_real_escape_string(connection_.get(), escaped.data(), text.data(), text.size()));
    return "'" + escaped + "'";
  }

 private:
  bool Connect(const std::string& mode) {
    connection_.reset(mysql_init(nullptr));
    const auto set = [this](mysql_option option, auto value) { mysql_options(connection_.get(), option, &value); };
    const auto set_text = [this](mysql_option option, const std::string& text) {
      if (!text.empty()) {
        mysql_options(connection_.get(), option, text.c_str());
      }
    };
    Dl_info library{};
    dladdr(dlsym(RTLD_DEFAULT, "mysql_init"), &library);
    set_text(MYSQL_PLUGIN_DIR, std::filesystem::path(library.dli_fname).parent_path() / "plugin");
    set_text(MYSQL_SET_CHARSET_NAME, "utf8mb4");
    set(MYSQL_OPT_PROTOCOL, unsigned{MYSQL_PROTOCOL_TCP});
    set(MYSQL_OPT_CONNECT_TIMEOUT, 10U);
    set(MYSQL_OPT_READ_TIMEOUT, 4 * 3600U);
    set(MYSQL_OPT_LOCAL_INFILE, 0U);  // A server could ask for any file.
    // Unless it is told to verify, the library goes on without TLS, and sends the password as if it had some.
    set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, my_bool{mode != "disable"});
    if (mode != "verify-full") {
      static thread_local NET* connecting = nullptr;
      connecting = &connection_->net;
      const auto trust_any = +[](void* /*tls*/, unsigned /*checks*/) {
        connecting->tls_verify_status = 0;  // The handshake has left its own verdict there.
        connecting->last_errno = 0;
        return 0;
      };
      mysql_optionsv(connection_.get(), MARIADB_OPT_TLS_VERIFICATION_CALLBACK, trust_any);
    }
    set(MYSQL_OPT_SSL_ENFORCE, my_bool{mode != "disable"});
    if (mode != "disable") {
      set_text(MYSQL_OPT_SSL_CA, address_.Option("sslrootcert"));
      set_text(MYSQL_OPT_SSL_CERT, address_.Option("sslcert"));
      set_text(MYSQL_OPT_SSL_KEY, address_.Option("sslkey"));
    }
    return mysql_real_connect(connection_.get(), address_.host.c_str(), address_.user.c_str(),
                              SecretOf(definition_).c_str(), address_.path.empty() ? nullptr : address_.path.c_str(),
                              address_.port, nullptr, 0) != nullptr;
  }

  [[noreturn]] void Fail() const {
    throw FaultOf(definition_,
                  mysql_errno(connection_.get()) >= CR_MIN_ERROR && mysql_errno(connection_.get()) <= CR_MAX_ERROR
                      ? ErrorCode::kBusy
                      : ErrorCode::kBadSource,
                  mysql_error(connection_.get()));
  }

  model::ConnectionDefinition definition_;
  model::Address address_;
  std::unique_ptr<MYSQL, void (*)(MYSQL*)> connection_{nullptr, mysql_close};
};

/// Empty for a type that has no exact counterpart. `fields` are its name, its whole spelling, its precision and scale.
std::string TypeOf(Fields fields, Declared declared) {
  constexpr int kMostDigits = 38;
  static const std::map<std::string_view, std::string_view> kIntegers{{"tinyint", "TINYINT"},
                                                                      {"smallint", "SMALLINT"},
                                                                      {"mediumint", "INTEGER"},
                                                                      {"int", "INTEGER"},
                                                                      {"bigint", "BIGINT"}};
  static const std::map<std::string_view, std::string_view> kOthers{
      {"float", "FLOAT"},   {"double", "DOUBLE"}, {"bit", "UBIGINT"},        {"year", "SMALLINT"},
      {"date", "DATE"},     {"time", "TIME"},     {"datetime", "TIMESTAMP"}, {"timestamp", "TIMESTAMP WITH TIME ZONE"},
      {"json", "JSON"},     {"enum", "VARCHAR"},  {"set", "VARCHAR"},        {"uuid", "VARCHAR"},
      {"inet4", "VARCHAR"}, {"inet6", "VARCHAR"}};
  const std::string_view name = *fields[0];
  if (declared == Declared::kText || name.ends_with("char") || name.ends_with("text")) {
    return "VARCHAR";
  }
  if (name == "decimal") {
    return declared == Declared::kFloat                  ? "DOUBLE"
           : ParseNumber<int>(*fields[2]) <= kMostDigits ? fmt::format("DECIMAL({},{})", *fields[2], *fields[3])
                                                         : "";
  }
  if (const auto integer = kIntegers.find(name); integer != kIntegers.end()) {
    return fmt::format("{}{}", fields[1]->find("unsigned") != std::string_view::npos ? "U" : "", integer->second);
  }
  return std::string(name.ends_with("binary") || name.ends_with("blob") ? "BLOB"
                     : kOthers.contains(name)                           ? kOthers.at(name)
                                                                        : "");
}

/// Of YYYY-MM-DD, which may be no date: MySQL takes zeros for its parts.
std::optional<int64_t> DayOf(std::string_view text) {
  const auto part = [text](size_t start, size_t size) {
    return ParseNumber<unsigned>(text.substr(start, size)).value_or(0);
  };
  const std::chrono::year_month_day date(std::chrono::year(static_cast<int>(part(0, 4))),
                                         std::chrono::month(part(5, 2)), std::chrono::day(part(8, 2)));
  return date.ok() && part(0, 4) != 0 ? std::optional<int64_t>(std::chrono::sys_days(date).time_since_epoch().count())
                                      : std::nullopt;
}

/// Of HH:MM:SS and up to six more digits, within one day.
std::optional<int64_t> MicrosecondsOf(std::string_view text) {
  constexpr size_t kWhole = 8;
  if (text.size() < kWhole || text[2] != ':') {
    return std::nullopt;
  }
  int64_t time = 0;
  for (const size_t start : {0, 3, 6}) {
    time = (60 * time) + ParseNumber<int64_t>(text.substr(start, 2)).value_or(0);
  }
  for (size_t digit = kWhole + 1; digit <= kWhole + 6; ++digit) {
    time = (10 * time) + (digit < text.size() ? text[digit] - '0' : 0);
  }
  return time <= kMicrosecondsPerDay ? std::optional(time) : std::nullopt;
}

/// A decimal comes with all the digits of its scale.
Int128 DigitsOf(std::string_view text) {
  Int128 value = 0;
  std::ranges::for_each(text, [&value](char digit) { value = digit < '0' ? value : (10 * value) + (digit - '0'); });
  return text.starts_with('-') ? -value : value;
}

bool AddValue(std::string_view text, const ValueType& type, RowWriter& out) {
  constexpr size_t kTimeStart = 11;
  std::optional<int64_t> moment;
  switch (type.kind) {
    case TypeKind::kSigned:
    case TypeKind::kUnsigned:
    case TypeKind::kDecimal:
      out.AddInteger(type, DigitsOf(text));
      return true;
    case TypeKind::kFloat:
      out.Add(ParseNumber<double>(text).value_or(0));
      return ParseNumber<double>(text).has_value();
    case TypeKind::kDate:
      moment = DayOf(text);
      break;
    case TypeKind::kTime:
      moment = MicrosecondsOf(text);
      break;
    case TypeKind::kTimestamp:
    case TypeKind::kInstant:
      if (const std::optional<int64_t> day = DayOf(text)) {
        moment = (*day * kMicrosecondsPerDay) + MicrosecondsOf(text.substr(kTimeStart)).value_or(0);
      }
      break;
    default:
      out.AddText(text);
      return true;
  }
  out.Add(moment.value_or(0));
  return moment.has_value();
}

class MysqlTable final : public DatabaseTable {
 public:
  MysqlTable(MysqlLink& link, const model::TableDefinition& definition) : link_(link), name_(definition.table->text) {
    const size_t dot = name_.find('.');
    const std::string schema = dot == std::string::npos ? link.database() : name_.substr(0, dot);
    const std::string table = name_.substr(dot + 1);
    sql_ = Backquoted(schema) + "." + Backquoted(table);
    is_it_ = fmt::format("table_schema = {} AND table_name = {}", link.Literal(schema), link.Literal(table));
    link.Run(fmt::format("SELECT 1 FROM {} LIMIT 0", sql_));  // Nobody can alter it from here on.
    link.Run(
        "SELECT column_name, data_type, column_type, numeric_precision, numeric_scale FROM information_schema.columns "
        "WHERE " +
            is_it_ + " ORDER BY ordinal_position",
        [&](Fields row) {
          const std::string name(*row[0]);
          const std::string type = TypeOf(row.subspan(1), DeclarationOf(definition, name));
          const ValueType& own =
              columns.emplace_back(name, std::string(*row[2]), type.empty() ? ValueType() : ValueType::Named(type))
                  .type;
          const std::string quoted = Backquoted(name);
          const bool is_shape =
              TypeOf(row.subspan(1), Declared::kOther).empty() && row[1] != "decimal" && row[1] != "vector";
          // A float's own text has only six digits.
          selected_.push_back(is_shape                       ? fmt::format("ST_AsText({})", quoted)
                              : row[1] == "bit"              ? quoted + " + 0"
                              : own.kind == TypeKind::kFloat ? quoted + " + 0e0"
                              : own.kind == TypeKind::kText && !row[1]->ends_with("char")
                                  ? fmt::format("CAST({} AS CHAR)", quoted)
                                  : quoted);
        });
  }

  Tallies Count(ThreadPool& /*pool*/) override {
    std::vector<std::string> parts;
    for (size_t column = 0; column < columns.size(); ++column) {
      if (!changed_at || column == changed_at) {
        parts.push_back(fmt::format(
            fmt::runtime(columns[column].type.kind >= TypeKind::kText ? "IFNULL(CRC32({}), '')" : "IFNULL({}, '')"),
            selected_[column]));
      }
    }
    Tallies tallies;
    // Alone, a CRC is so regular that swapping two rows' values might leave the sum as it was.
    link_.Run(fmt::format("SELECT {}, COUNT(*), SUM(CRC32(CRC32(CONCAT_WS(',', {})))) FROM {} GROUP BY 1", GrainSql(),
                          fmt::join(parts, ", "), sql_),
              [&tallies](Fields row) {
                tallies[GrainOf(row[0])] = {static_cast<uint64_t>(DigitsOf(*row[1])),
                                            static_cast<uint64_t>(DigitsOf(row[2].value_or("0")))};
              });
    return tallies;
  }

  void Read(const GrainRanges& ranges, ThreadPool& /*pool*/, const RowConsumer& consume) override {
    std::vector<std::string> tests(ranges.empty() ? 1 : 0, "true");
    for (const auto& [first, last] : ranges) {  // They bound the column itself, so that an index can serve.
      const std::string& column = selected_[*split_column];
      const TypeKind kind = columns[*split_column].type.kind;
      const int margin = kind == TypeKind::kInstant ? 1 : 0;
      tests.push_back(first == kNoGrain ? GrainSql() + " IS NULL"
                      : !has_days() ? fmt::format("{} BETWEEN {} AND {}", GrainSql(), first, last)
                                    : fmt::format("{0} >= DATE '1970-01-01' + INTERVAL {1} DAY AND {0} <= IFNULL(DATE "
                                                  "'1970-01-01' + INTERVAL {2} DAY, '9999-12-31 23:59:59.999999')",
                                                  column, first - margin, last + 1 + margin));
    }
    RowWriter out;
    link_.Run(fmt::format("SELECT {}, {} FROM {} WHERE {}", fmt::join(selected_, ", "), GrainSql(), sql_,
                          fmt::join(tests, " OR ")),
              [&](Fields row) {
                out.Clear();
                for (size_t column = 0; column < columns.size(); ++column) {
                  if (!row[column]) {
                    out.AddNull();
                  } else if (!AddValue(*row[column], columns[column].type, out)) {
                    throw Misfit(name_, columns[column], fmt::format("the value '{}'", *row[column]));
                  }
                }
                consume(0, GrainOf(row.back()), out.row());
              });
  }

  std::vector<ForeignKey> ForeignKeys() override {
    std::map<std::string, ForeignKey> keys;
    link_.Run(
        "SELECT constraint_name, referenced_table_schema, referenced_table_name, column_name, referenced_column_name "
        "FROM "
        "information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL AND " +
            is_it_,
        [&](Fields row) {
          ForeignKey& key = keys[std::string(*row[0])];
          key.lookup = row[1] == link_.database() ? std::string(*row[2]) : fmt::format("{}.{}", *row[1], *row[2]);
          key.columns.emplace_back(*row[3], *row[4]);
        });
    const auto values = std::views::values(keys);
    return {values.begin(), values.end()};
  }

 private:
  static Grain GrainOf(std::optional<std::string_view> text) {
    return text ? static_cast<Grain>(DigitsOf(*text)) : kNoGrain;
  }

  /// A server without the tables of time zones takes an instant's day in UTC.
  [[nodiscard]] std::string GrainSql() const {
    if (!split_column) {
      return "NULL";
    }
    const std::string& column = selected_[*split_column];
    const TypeKind kind = columns[*split_column].type.kind;
    if (date_letters != 0) {
      return fmt::format("CAST(REPLACE(REPLACE(LEFT({}, {}), '-', ''), '/', '') AS SIGNED)", column, date_letters);
    }
    return kind == TypeKind::kSigned ? column
                                     : fmt::format("DATEDIFF({}, '1970-01-01')",
                                                   kind == TypeKind::kInstant && time_zone != "UTC"
                                                       ? fmt::format("IFNULL(CONVERT_TZ({0}, '+00:00', {1}), {0})",
                                                                     column, link_.Literal(time_zone))
                                                       : column);
  }

  MysqlLink& link_;
  std::string name_;
  std::string sql_;
  std::string is_it_;                  // A condition on information_schema.
  std::vector<std::string> selected_;  // By column.
};

class Mysql final : public Database {
 public:
  explicit Mysql(const model::ConnectionDefinition& connection) : link_(connection) {}

  std::vector<std::string> ListTables() override {
    std::vector<std::string> names;
    link_.Run(
        link_.database().empty()
            ? "SELECT CONCAT(table_schema, '.', table_name) FROM information_schema.tables WHERE table_schema NOT IN "
              "('mysql', 'sys', 'information_schema', 'performance_schema')"
            : "SHOW TABLES",
        [&names](Fields row) { names.emplace_back(*row[0]); });
    return names;
  }

  std::vector<std::unique_ptr<DatabaseTable>> Open(
      std::span<const model::TableDefinition* const> definitions) override {
    link_.Run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    link_.Run("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
    std::vector<std::unique_ptr<DatabaseTable>> tables;
    tables.reserve(definitions.size());
    for (const model::TableDefinition* definition : definitions) {
      tables.push_back(std::make_unique<MysqlTable>(link_, *definition));
    }
    return tables;
  }

 private:
  MysqlLink link_;
};

}  // namespace

std::unique_ptr<Database> ConnectMysql(const model::ConnectionDefinition& connection) {
  return std::make_unique<Mysql>(connection);
}

}  // namespace kyanite::source
