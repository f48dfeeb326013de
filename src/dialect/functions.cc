#include "dialect/functions.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "dialect/time_templates.h"
#include "dialect/time_words.h"

// The functions named kylin_* depend on their arguments' types, and are in sql/functions/dialect_functions.cc. Most
// vanish as they are bound, so that the router sees the expressions that a model would be written with.

namespace kyanite::dialect {
namespace {

using Kind = CallArgument::Kind;
using Sql = std::optional<std::string>;

constexpr size_t kAnyCount = SIZE_MAX;

struct Rule {
  std::string_view name;
  size_t argument_count;
  std::string_view sql;
  Sql (*write)(const Call&) = nullptr;  // In place of `sql`, where that depends on the arguments.
};

Sql TimestampAdd(const Call& call) {
  const NamedUnit unit = UnitNamed(call.arguments[0].text);
  return unit.whole_days ? fmt::format("kylin_add_days(kylin_time($3), INTERVAL ($2) {})", unit.name)
                         : fmt::format("kylin_time($3) + INTERVAL ($2) {}", unit.name);
}

Sql TimestampDiff(const Call& call) {
  return fmt::format("date_sub('{}', kylin_time($2), kylin_time($3))", UnitNamed(call.arguments[0].text).name);
}

Sql FloorTo(const Call& call) {
  return fmt::format("date_trunc('{}', kylin_time($1))", UnitNamed(call.arguments[1].text).name);
}

Sql CeilTo(const Call& call) {
  return fmt::format("date_trunc('{0}', kylin_time($1) - INTERVAL 1 microsecond) + INTERVAL 1 {0}",
                     UnitNamed(call.arguments[1].text).name);
}

/// With anything but a format, it is DuckDB's trunc of a number.
Sql TruncDate(const Call& call) {
  const auto unit = call.arguments[1].kind == Kind::kText ? UnitOfTruncFormat(call.arguments[1].text) : std::nullopt;
  return unit ? Sql(fmt::format("CAST(date_trunc('{}', kylin_time($1)) AS DATE)", *unit)) : std::nullopt;
}

/// Whole if the days of the month agree or both are the last; else every month counts 31 days.
Sql MonthsBetween(const Call& /*call*/) {
  return fmt::format(
      "round(date_diff('month', {1}, {0}) + CASE WHEN day({0}) = day({1}) OR (day({0} + INTERVAL 1 day) = 1 AND "
      "day({1} + INTERVAL 1 day) = 1) THEN 0 ELSE (day({0}) - day({1}) + (epoch({0}::TIME) - epoch({1}::TIME)) / "
      "86400) / 31 END, 8)",
      "kylin_time($1)::TIMESTAMP", "kylin_time($2)::TIMESTAMP");
}

const std::string& PatternOf(const Call& call) {
  if (call.arguments[1].kind != Kind::kText) {
    throw UserError(ErrorCode::kInvalidQuery, "The pattern of {} must be a string constant, such as 'yyyy-MM-dd'.",
                    call.name);
  }
  return call.arguments[1].text;
}

std::string ParsedTime(const Call& call) {
  return call.arguments.size() == 1 ? "kylin_time($1)"
                                    : fmt::format("kylin_time($1, {})", QuoteText(StrftimeFormat(PatternOf(call))));
}

Sql ToDate(const Call& call) {
  return fmt::format("CAST({} AS DATE)", ParsedTime(call));
}

Sql ToTimestamp(const Call& call) {
  return fmt::format("CAST({} AS TIMESTAMP)", ParsedTime(call));
}

Sql UnixTimestamp(const Call& call) {
  return fmt::format("CAST(floor(epoch(CAST({} AS TIMESTAMPTZ))) AS BIGINT)",
                     call.arguments.empty() ? "now()" : ParsedTime(call));
}

Sql FromUnixTime(const Call& call) {
  return fmt::format("strftime(to_timestamp(CAST($1 AS DOUBLE)), {})",
                     QuoteText(StrftimeFormat(call.arguments.size() == 1 ? "yyyy-MM-dd HH:mm:ss" : PatternOf(call))));
}

/// The name of a unit stands for its field.
Sql DateFormat(const Call& call) {
  constexpr auto kFields = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"year", "y"}, {"month", "M"}, {"day", "d"}, {"hour", "h"}, {"minute", "m"}, {"second", "s"}});
  std::string_view pattern = PatternOf(call);
  for (const auto& [unit, field] : kFields) {
    pattern = SameName(pattern, unit) || SameName(pattern, std::string(unit) + 's') ? field : pattern;
  }
  return fmt::format("strftime(kylin_time($1), {})", QuoteText(StrftimeFormat(pattern)));
}

/// NULL if any argument is.
Sql Concat(const Call& call) {
  std::string sql = "CAST($1 AS VARCHAR)";
  for (size_t argument = 2; argument <= call.arguments.size(); ++argument) {
    sql += fmt::format(" || CAST(${} AS VARCHAR)", argument);
  }
  return call.arguments.empty() ? std::nullopt : Sql(fmt::format("CAST({} AS VARCHAR)", sql));
}

bool IsNonZeroNumber(const CallArgument& argument) {
  return argument.kind == Kind::kNumber && argument.text.find_first_of("123456789") != std::string::npos;
}

Sql Divide(const Call& call) {
  return IsNonZeroNumber(call.arguments[1]) ? std::nullopt : Sql("$1 / kylin_divisor($2)");
}

Sql Remainder(const Call& call) {
  return IsNonZeroNumber(call.arguments[1]) ? std::nullopt : Sql("$1 % CASE WHEN $2 <> 0 THEN $2 END");
}

Sql MoveDate(const Call& call) {
  if (call.arguments[1].kind != Kind::kDaysOrMonths) {
    return std::nullopt;
  }
  return call.name == "+" ? "kylin_add_days(kylin_time($1), $2)" : "kylin_add_days(kylin_time($1), -$2)";
}

Sql DatePart(const Call& call) {
  const CallArgument& part = call.arguments[0];
  const bool weekday = part.kind == Kind::kText && (SameName(part.text, "dow") || SameName(part.text, "dayofweek"));
  return weekday ? "dayofweek(kylin_time($2)) + 1" : "date_part($1, kylin_time($2))";
}

/// The parser's form of list(x ORDER BY x).
Sql SortedList(const Call& call) {
  if (call.arguments[2].text != "ORDER_DEFAULT") {
    return std::nullopt;
  }
  return fmt::format("list_sort($1, $2, 'NULLS {}')", call.arguments[1].text.starts_with("DESC") ? "LAST" : "FIRST");
}

Sql PartOfTime(const Call& call) {
  return call.name + "(kylin_time($1))";
}

/// For a text and numbers of letters, which may be quotients. Position 0 means 1.
Sql WithWholeNumbers(const Call& call) {
  std::string sql = QuoteName(call.name) + "($1";
  for (size_t argument = 1; argument < call.arguments.size(); ++argument) {
    const bool from_zero = call.name.starts_with("substr") && argument == 1 && call.arguments[1].text == "0";
    sql += from_zero ? ", 1" : fmt::format(", kylin_cast(${}, NULL::BIGINT)", argument + 1);
  }
  return sql + ")";
}

/// PostgreSQL's. Only a statement that is being described has parameters, and any template gives it the same types.
std::string_view TemplateOf(const Call& call) {
  const CallArgument& pattern = call.arguments[1];
  if (pattern.kind != Kind::kText && pattern.kind != Kind::kParameter) {
    throw UserError(ErrorCode::kNotSupported, "The template of a time must be a constant, such as 'YYYY-MM-DD'.");
  }
  return pattern.kind == Kind::kText ? std::string_view(pattern.text) : "YYYY";
}

Sql PrintByTemplate(const Call& call) {
  return PrintingSql("$1", TemplateOf(call));
}

Sql ReadByTemplate(const Call& call) {
  const std::string time = fmt::format("strptime($1, {})", QuoteText(ReadingFormat(TemplateOf(call))));
  return call.name == kComparedTimestamp
             ? time
             : fmt::format("CAST({} AS {})", time, call.name == "to_date" ? "DATE" : "TIMESTAMPTZ");
}

constexpr std::string_view kInitcap =
    "list_aggr(list_transform(string_split(lower($1), ' '), lambda word: upper(word[1]) || word[2:]), 'string_agg', "
    "' ')";
constexpr std::string_view kSubstringIndex =
    "CASE WHEN $3 = 0 THEN left($1, 0) WHEN $3 > 0 THEN array_to_string(string_split($1, $2)[:$3], $2) "
    "ELSE array_to_string(string_split($1, $2)[$3:], $2) END";
constexpr std::string_view kFindFrom =
    "CASE WHEN $3 < 1 OR instr(substr($1, $3), $2) = 0 THEN 0 ELSE instr(substr($1, $3), $2) + $3 - 1 END";

/// Calls that DuckDB refuses. The odbc_ names are what escapes become whose functions DuckDB has with other meanings.
constexpr auto kAdded = std::to_array<Rule>({
    {"add_months", 2, "CAST(kylin_time($1) + INTERVAL ($2) month AS DATE)"},
    {"bround", 2, "round_even($1, $2)"},
    {"ceil", 2, {}, CeilTo},
    {"ceil_datetime", 2, {}, CeilTo},
    {"ceiling", 2, {}, CeilTo},
    {"curdate", 0, "current_date()"},
    {"current_time", 0, "get_current_time()"},
    {"current_time", 1, "get_current_time()"},
    {"current_timestamp", 0, "now()"},
    {"current_timestamp", 1, "now()"},
    {"curtime", 0, "current_localtime()"},
    {"database", 0, "current_database()"},
    {"date_format", 2, {}, DateFormat},
    {"date_sub", 2, "CAST(kylin_time($1) AS DATE) - CAST($2 AS INTEGER)"},
    {"datediff", 2, "CAST(kylin_time($1) AS DATE) - CAST(kylin_time($2) AS DATE)"},
    {"expm1", 1, "exp($1) - 1"},
    {"find_in_set", 2, "CASE WHEN $1 || $2 IS NOT NULL THEN coalesce(list_position(string_split($2, ','), $1), 0) END"},
    {"floor", 2, {}, FloorTo},
    {"floor_datetime", 2, {}, FloorTo},
    {"from_unixtime", 1, {}, FromUnixTime},
    {"from_unixtime", 2, {}, FromUnixTime},
    {"from_utc_timestamp", 2, "timezone($2, timezone('UTC', CAST(kylin_time($1) AS TIMESTAMP)))"},
    {"hypot", 2, "sqrt(pow($1, 2) + pow($2, 2))"},
    {"initcap", 1, kInitcap},
    {"initcapb", 1, kInitcap},
    {"instr", 3, kFindFrom},
    {"isnull", 1, "$1 IS NULL"},
    {"locate", 2, "instr($2, $1)"},
    {"locate", 3,
     "CASE WHEN $3 < 1 OR instr(substr($2, $3), $1) = 0 THEN 0 ELSE instr(substr($2, $3), $1) + $3 - 1 END"},
    {"log1p", 1, "ln(1 + CAST($1 AS DOUBLE))"},
    {"months_between", 2, {}, MonthsBetween},
    {"nvl", 2, "coalesce($1, $2)"},
    {"odbc_concat", kAnyCount, {}, Concat},
    {"odbc_dayofweek", 1, "dayofweek(kylin_time($1)) + 1"},
    {"odbc_insert", 4, "substr($1, 1, $2 - 1) || $4 || substr($1, $2 + $3)"},
    {"overlay", 3, "substr($1, 1, $3 - 1) || $2 || substr($1, $3 + length($2))"},
    {"overlay", 4, "substr($1, 1, $3 - 1) || $2 || substr($1, $3 + $4)"},
    {"rand", 0, "random()"},
    {"rand", 1, "random()"},
    {"rand_integer", 1, "CAST(floor(random() * $1) AS INTEGER)"},
    {"regexp_like", 2, "regexp_matches($1, $2)"},
    {"rint", 1, "round_even(CAST($1 AS DOUBLE), 0)"},
    {"rlike", 2, "regexp_matches($1, $2)"},
    {"sha", 1, "sha1($1)"},
    {"space", 1, "repeat(' ', $1)"},
    {"strpos", 3, kFindFrom},
    {"substring_index", 3, kSubstringIndex},
    {"timestampadd", 3, {}, TimestampAdd},
    {"timestampdiff", 3, {}, TimestampDiff},
    {"to_char", 2, {}, DateFormat},
    {"to_date", 1, {}, ToDate},
    {"to_date", 2, {}, ToDate},
    {"to_timestamp", 2, {}, ToTimestamp},
    {"to_utc_timestamp", 2, "timezone('UTC', timezone($2, CAST(kylin_time($1) AS TIMESTAMP)))"},
    {"trunc", 2, {}, TruncDate},
    {"truncate", 1, "trunc($1)"},
    // trunc alone gives 0.28 for the DOUBLE 0.29, which lies just below it.
    {"truncate", 2, "CASE WHEN round($1, $2) = $1 THEN $1 ELSE trunc($1, $2) END"},
    {"unbase64", 1, "from_base64($1)"},
    {"unix_timestamp", 0, {}, UnixTimestamp},
    {"unix_timestamp", 1, {}, UnixTimestamp},
    {"unix_timestamp", 2, {}, UnixTimestamp},
});

/// Calls to which Kylin gives another meaning than DuckDB.
constexpr auto kChanged = std::to_array<Rule>({
    {"%", 2, {}, Remainder},
    {"+", 2, {}, MoveDate},
    {"-", 2, {}, MoveDate},
    {"/", 2, {}, Divide},
    {"concat", kAnyCount, {}, Concat},
    {"date_add", 2, "CAST(kylin_time($1) AS DATE) + CAST($2 AS INTEGER)"},
    {"date_part", 2, {}, DatePart},
    {"date_trunc", 2, "date_trunc($1, kylin_time($2))"},
    {"day", 1, {}, PartOfTime},
    {"dayofmonth", 1, {}, PartOfTime},
    {"dayofweek", 1, "dayofweek(kylin_time($1)) + 1"},
    {"dayofyear", 1, {}, PartOfTime},
    {"hour", 1, {}, PartOfTime},
    {"left", 2, {}, WithWholeNumbers},
    {"list_sort", 3, {}, SortedList},
    {"log", 1, "ln($1)"},
    {"minute", 1, {}, PartOfTime},
    {"mod", 2, {}, Remainder},
    {"month", 1, {}, PartOfTime},
    {"quarter", 1, {}, PartOfTime},
    {"regexp_replace", 3, R"(regexp_replace($1, $2, regexp_replace($3, '\$(\d)', '\\\1', 'g'), 'g'))"},
    {"right", 2, {}, WithWholeNumbers},
    {"second", 1, {}, PartOfTime},
    {"substr", 2, {}, WithWholeNumbers},
    {"substr", 3, {}, WithWholeNumbers},
    {"substring", 2, {}, WithWholeNumbers},
    {"substring", 3, {}, WithWholeNumbers},
    {"to_timestamp", 1, {}, ToTimestamp},
    {"week", 1, {}, PartOfTime},
    {"weekofyear", 1, {}, PartOfTime},
    {"year", 1, {}, PartOfTime},
});

/// Calls to which PostgreSQL gives another meaning than Kylin.
constexpr auto kOfPostgres = std::to_array<Rule>({
    {"to_char", 2, {}, PrintByTemplate},
    {kComparedTimestamp, 2, {}, ReadByTemplate},
    {"to_date", 2, {}, ReadByTemplate},
    {"to_timestamp", 2, {}, ReadByTemplate},
});

static_assert(std::ranges::is_sorted(kOfPostgres, {}, &Rule::name));
static_assert(std::ranges::is_sorted(kAdded, {}, &Rule::name) && std::ranges::is_sorted(kChanged, {}, &Rule::name));

Sql Apply(std::span<const Rule> rules, const Call& call) {
  for (const Rule& rule : std::ranges::equal_range(rules, call.name, {}, &Rule::name)) {
    if (rule.argument_count == call.arguments.size() || rule.argument_count == kAnyCount) {
      return rule.write != nullptr ? rule.write(call) : Sql(rule.sql);
    }
  }
  return std::nullopt;
}

}  // namespace

bool MayExpand(std::string_view name, Dialect dialect) {
  return std::ranges::binary_search(kAdded, name, {}, &Rule::name) ||
         (dialect == Dialect::kKylin && std::ranges::binary_search(kChanged, name, {}, &Rule::name)) ||
         (dialect == Dialect::kPostgres && std::ranges::binary_search(kOfPostgres, name, {}, &Rule::name));
}

std::optional<Expansion> Expand(const Call& call, Dialect dialect) {
  if (Sql sql = dialect == Dialect::kPostgres ? Apply(kOfPostgres, call) : std::nullopt) {
    return Expansion{*std::move(sql), true};
  }
  if (Sql sql = Apply(kAdded, call)) {
    return Expansion{*std::move(sql), true};
  }
  if (Sql sql = dialect == Dialect::kKylin ? Apply(kChanged, call) : std::nullopt) {
    return Expansion{*std::move(sql), false};
  }
  return std::nullopt;
}

}  // namespace kyanite::dialect
