#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <initializer_list>
#include <random>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "engine/test_home.h"

namespace kyanite::engine {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

class Dialects : public testing::Test {
 protected:
  /// Each case is what follows SELECT, and its one row.
  void ExpectRows(dialect::Dialect dialect, std::initializer_list<std::pair<const char*, const char*>> cases) {
    home_.session().SetDialect(dialect);
    for (const auto& [select, row] : cases) {
      EXPECT_EQ(Answer(std::string("SELECT ") + select), row) << select;
    }
  }

  void ExpectRowsInBoth(std::initializer_list<std::pair<const char*, const char*>> cases) {
    ExpectRows(dialect::Dialect::kDuckDb, cases);
    ExpectRows(dialect::Dialect::kKylin, cases);
  }

  /// The rows, or the error.
  std::string Answer(const std::string& sql) {
    try {
      std::string text;
      for (const std::string& row : home_.Rows(sql)) {
        text.append(text.empty() ? "" : ";").append(row);
      }
      return text;
    } catch (const UserError& error) {
      return error.what();
    }
  }

  std::vector<std::string> Header(const std::string& sql) {
    std::vector<std::string> header;
    for (const sql::ResultColumn& column : home_.session().Execute(sql, sql::RoutePolicy::kAuto).columns) {
      header.push_back(column.name + " " + column.type);
    }
    return header;
  }

  TestHome home_;
};

TEST_F(Dialects, AcceptEscapes) {
  ExpectRowsInBoth({
      {"{d '2024-01-02'} + 1, {t '10:30:00'}, {ts '2024-01-02 03:04:05'}", "2024-01-03|10:30:00|2024-01-02 03:04:05"},
      {"{fn LOG(exp(2))}, {fn CHAR(65)}, {fn OCTET_LENGTH('é')}, {fn UCASE('a')}", "2.0|A|2|A"},
      {"{fn CONCAT('a', 1)}, {fn CONCAT('a', NULL)}, {fn INSERT('abcd', 2, 2, 'X')}", "a1|NULL|aXd"},
      {"{fn DAYOFWEEK({d '2024-01-07'})}, {fn CURDATE()} = current_date, {fn CURRENT_TIMESTAMP(0)} = now()",
       "1|true|true"},
      {"typeof({fn CONVERT('1', SQL_BIGINT)}), typeof({fn CONVERT(1, SQL_FLOAT)})", "BIGINT|DOUBLE"},
      {"'a%' LIKE 'a!%' {escape '!'}, 'ab' LIKE 'a!%' {escape '!'}", "true|false"},
  });
}

TEST_F(Dialects, AcceptTimeFunctions) {
  ExpectRowsInBoth({
      {"TIMESTAMPADD(SQL_TSI_MONTH, 1, DATE '2024-01-31'), TIMESTAMPADD(HOUR, -1, DATE '2024-01-01')",
       "2024-02-29|2023-12-31 23:00:00"},
      {"TIMESTAMPADD('quarter', 1, '2024-01-01 10:00:00'), TIMESTAMPADD(DAY, 1, NULL)", "2024-04-01 10:00:00|NULL"},
      {"TIMESTAMPDIFF(MONTH, DATE '2024-01-20', DATE '2024-02-19'), TIMESTAMPDIFF(DAY, '2024-01-03', '2024-01-01 "
       "01:00:00'), TIMESTAMPDIFF(FRAC_SECOND, '2024-01-01', '2024-01-01 00:00:01')",
       "0|-1|1000"},
      {"FLOOR(DATE '2024-05-15' TO WEEK), CEIL(DATE '2024-05-15' TO MONTH), CEILING(DATE '2024-05-01' TO MONTH)",
       "2024-05-13 00:00:00|2024-06-01 00:00:00|2024-05-01 00:00:00"},
      {"ADD_MONTHS('2024-03-31', -1), DATE_SUB('2024-03-01', 1), DATEDIFF('2024-01-03', '2024-01-01 23:00:00')",
       "2024-02-29|2024-02-29|2"},
      {"MONTHS_BETWEEN('2024-02-29', '2023-11-30'), MONTHS_BETWEEN('2024-02-16 12:00:00', '2024-01-01')", "3.0|1.5"},
      {"TRUNC(DATE '2024-05-15', 'MM'), TRUNC('2024-05-15', 'year')", "2024-05-01|2024-01-01"},
      {"UNIX_TIMESTAMP('1970-01-02'), UNIX_TIMESTAMP('02/01/1970', 'dd/MM/yyyy'), UNIX_TIMESTAMP('x')",
       "86400|86400|NULL"},
      {"FROM_UNIXTIME(86401), FROM_UNIXTIME(0, 'yyyyMM'), TO_CHAR(DATE '2024-05-15', 'month')",
       "1970-01-02 00:00:01|197001|5"},
      {"TO_DATE('20240102', 'yyyyMMdd'), TO_TIMESTAMP(DATE '2024-01-02', 'yyyy')", "2024-01-02|2024-01-02 00:00:00"},
      {"FROM_UTC_TIMESTAMP('2024-01-02', 'Asia/Tokyo'), TO_UTC_TIMESTAMP('2024-01-02', 'Asia/Tokyo')",
       "2024-01-02 09:00:00|2024-01-01 15:00:00"},
      {"INTERVAL '100' DAY(3), INTERVAL '1-2' YEAR TO MONTH", "100 days|1 year 2 months"},
  });
}

TEST_F(Dialects, AcceptOtherFunctions) {
  ExpectRowsInBoth({
      {"NVL(NULL, 1), ISNULL(NULL), ISNULL(1), RAND() < 1, RAND_INTEGER(1)", "1|true|false|true|0"},
      {"TRUNCATE(-1.59), TRUNCATE(0.29::DOUBLE, 2), TRUNCATE(-1.259::DOUBLE, 2), TRUNCATE(125, -1)",
       "-1|0.29|-1.25|120"},
      {"RINT(2.5), BROUND(3.5::DOUBLE, 0), HYPOT(3, 4), LOG1P(0), EXPM1(0)", "2.0|4.0|5.0|0.0|0.0"},
      {"INITCAP('éA  b-c'), INITCAPB('aB'), INITCAP(NULL), SPACE(2)", "Éa  B-c|Ab|NULL|  "},
      {"LOCATE('a', 'aba'), LOCATE('a', 'aba', 2), LOCATE('c', 'aba', 2), INSTR('aba', 'a', 2)", "1|3|0|3"},
      {"POSITION('a' IN 'aba' FROM 2), FIND_IN_SET('b', 'a,b'), FIND_IN_SET('c', 'a'), FIND_IN_SET(NULL, 'a')",
       "3|2|0|NULL"},
      {"SUBSTRING_INDEX('a.b.c', '.', 2), SUBSTRING_INDEX('a.b.c', '.', -1), SUBSTRING_INDEX('a.b', '.', -9), "
       "SUBSTRING_INDEX('a.b', '.', 0)",
       "a.b|c|a.b|"},
      {"OVERLAY('abcd' PLACING 'XY' FROM 2), OVERLAY('abcd' PLACING 'XY' FROM 2 FOR 0)", "aXYd|aXYbcd"},
      {"RLIKE('abc', 'b'), REGEXP_LIKE('abc', '^b'), 'abc' RLIKE 'x|b', 'abc' NOT RLIKE '^b'", "true|false|true|true"},
      {"count(DISTINCT a, b), count(a, b) FILTER (a = 1) FROM (VALUES (1, 1), (1, 1), (2, 1), (1, NULL)) t(a, b)",
       "2|2"},
  });
}

TEST_F(Dialects, AnswerOrRefuseQueriesWhoseWordsAreMixedUp) {
  std::vector<std::vector<std::string>> queries;
  for (const std::string_view sql : {
           "WITH RECURSIVE r ( a ) AS ( SELECT 1 UNION SELECT pi / 2 FROM r ) SELECT r . a , pi FROM r LIMIT 1",
           "SELECT to_char ( now ( ) , 'Q' ) , 'a' !~* 'b' COLLATE pg_catalog . default , current_user ORDER BY 1",
           "SELECT 1 = ANY ( '{1}' ) , '{2}' :: pg_catalog . float [ ] FROM generate_series ( 1 , 2 ) AS g",
           "FROM ( UNPIVOT ( SELECT 7 / 2 AS pi , 1 AS b ) ON pi , b ) SELECT * , list_apply ( [ 1 ] , x -> pi )",
           "SELECT count ( 1 , pi ) , sum ( x ) / 2 AS x FROM ( VALUES ( 1 ) ) AS v ( x ) GROUP BY ALL HAVING pi > 1",
       }) {
    queries.emplace_back();
    for (const auto word : std::views::split(sql, ' ')) {
      queries.back().emplace_back(word.begin(), word.end());
    }
  }
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp)
  size_t answered = 0;
  for (size_t round = 0; round < 3000; ++round) {
    std::vector<std::string> words = queries[random() % queries.size()];
    const std::vector<std::string>& other = queries[random() % queries.size()];
    const size_t place = random() % words.size();
    words[place] = round % 2 == 0 ? "" : other[random() % other.size()];
    const std::string sql = fmt::to_string(fmt::join(words, " "));
    home_.session().SetDialect(static_cast<dialect::Dialect>(round % dialect::kDialectWords.size()));
    const std::string answer = Answer(sql);
    EXPECT_THAT(answer, testing::Not(HasSubstr("INTERNAL"))) << sql;
    answered += answer.find("Error") == std::string::npos ? 1 : 0;
  }
  EXPECT_GT(answered, 100U);
}

TEST_F(Dialects, FindAComputedColumnWhoseNameIsAlsoUsedElsewhere) {
  home_.Write("facts.csv", "n\n1\n5\n");
  home_.Write("other.csv", "twice\n0\n");
  home_.Apply(
      "tables: [{name: facts, path: facts.csv}, {name: other, path: other.csv}]\n"
      "models: [{name: m, fact: facts, computed_columns: {twice: n * 2}, measures: {s: sum(twice)}}]");
  ExpectRows(dialect::Dialect::kKylin, {{"sum(f.twice) FROM facts f, other", "12"},
                                        {"sum(n) AS twice FROM facts WHERE twice > 2", "5"},
                                        {"sum(n) AS twice FROM facts HAVING twice = 6", "6"}});
}

TEST_F(Dialects, PiIsTheConstantUnlessAColumnHasTheName) {
  ExpectRowsInBoth({
      {"round(PI, 2), (SELECT pi FROM (SELECT 1 AS pi)), pi > 3 AS pi", "3.14|1|true"},
      {"upper(pi) FROM (SELECT 'a' AS pi) WHERE (SELECT 1 FROM range(1)) = 1", "A"},
      {"floor(pi * x) FROM (SELECT 2 AS x) GROUP BY pi * x HAVING sum(x) < pi ORDER BY pi", "6.0"},
      {"x AS pi, round(sum(pi)) FROM (SELECT 2 AS x) GROUP BY x HAVING pi = 2", "2|3.0"},
      {"* FROM (WITH a AS (SELECT 1 AS pi), b AS (SELECT * FROM a) SELECT pi + 1 FROM b)", "2"},
      {"pi FROM (SELECT unnest({'pi': 7}))", "7"},
      {"list_transform([1, 2], lambda pi: pi + 1), floor(pi)", "[2, 3]|3.0"},
      {"DISTINCT floor(pi) FROM duckdb_keywords()", "3.0"},
      {"floor(pi) FROM (DESCRIBE SELECT 1)", "3.0"},
      {"sum(x) AS pi FROM (SELECT 1 AS x UNION ALL SELECT 5) WHERE x < pi", "1"},
      {"b.y FROM (SELECT 1 AS pi) AS a, (SELECT pi + 1 AS y) AS b", "2"},
      {"floor(pi) AS pi UNION ALL SELECT ceil(pi) ORDER BY pi DESC", "4.0;3.0"},
  });
  EXPECT_THAT(Answer("SELECT pi, count(*) FROM (SELECT 1 AS pi)"), HasSubstr("must appear in the GROUP BY"));
  EXPECT_THAT(Answer("SELECT 1 FROM (SELECT 1 AS pi) HAVING pi > 2"), HasSubstr("must appear in the GROUP BY"));
  EXPECT_THAT(Answer("SELECT pi, nope, pi FROM range(1)"), HasSubstr("\"NOPE\" not found"));
  EXPECT_THAT(Header("SELECT pi"), ElementsAre("PI DOUBLE"));
}

TEST_F(Dialects, DuckDbKeepsItsMeanings) {
  ExpectRows(dialect::Dialect::kDuckDb,
             {{"7 / 2, 1 / 0, CAST(2.7 AS INT), concat('a', NULL), log(100), dayofweek(DATE '2024-01-07'), nvl(1, 2)",
               "3.5|inf|3|a|2.0|0|1"},
              {"date_sub('day', DATE '2024-01-01', DATE '2024-01-03'), datediff('year', DATE '2023-12-31', DATE "
               "'2024-01-01'), trunc(1.55, 1), (1.55).trunc(1), {fn: 1}.fn",
               "2|1|1.5|1.5|1"}});
  EXPECT_EQ(Answer("CREATE TEMP MACRO nvl(a, b) AS 42"), "");
  EXPECT_EQ(Answer("SELECT nvl(1, 2)"), "42");
}

TEST_F(Dialects, KylinHasItsOwnMeanings) {
  ExpectRows(
      dialect::Dialect::kKylin,
      {{"7 / 2, -7 / 2, 7 / 2 * 2, 7 / 2 > 3, 7.0 / 2, CAST(7 / 2 AS DOUBLE)", "3|-3|7|true|3.5|3.5"},
       {"1 / 0, 1.5 / 0, 1e0 % 0, mod(1e0, 0), 7 % (1 + 1)", "NULL|NULL|NULL|NULL|1"},
       {"CAST(2.7 AS INT), CAST(-2.7e0 AS INT), CAST('2.7' AS INT), 2.7::INT", "2|-2|2|2"},
       {"CAST('x' AS INT), CAST('x' AS DATE), CAST(300 AS TINYINT), CAST(9.99 AS DECIMAL(2,1))", "NULL|NULL|NULL|NULL"},
       {"DAYOFWEEK(DATE '2024-01-07'), EXTRACT(DOW FROM DATE '2024-01-06'), YEAR('2024-01-06')", "1|7|2024"},
       {"CONCAT('a', NULL), CONCAT('a', 1, 'b'), LOG(exp(2))", "NULL|a1b|2.0"},
       {"SUBSTRING('abc', 0, 2), SUBSTR('abcde', 5 / 2), LEFT('abc', 3 / 2)", "ab|bcde|a"},
       {"DATE '2024-01-31' + INTERVAL '1' MONTH, DATE '2024-01-01' - INTERVAL '1' DAY, DATE_ADD('2024-01-01', 1)",
        "2024-02-29|2023-12-31|2024-01-02"},
       {"x, rank() OVER (ORDER BY x) FROM (VALUES (1), (NULL)) t(x) ORDER BY x DESC", "1|2;NULL|1"},
       {"list(x ORDER BY x), list(x ORDER BY x NULLS LAST) FROM (VALUES (1), (NULL)) t(x)", "[NULL, 1]|[1, NULL]"},
       {"x / 2 AS half FROM (VALUES (3), (2), (NULL)) t(x) ORDER BY half", "NULL;1;1"}});
  EXPECT_THAT(Answer("SELECT DATE '2024-13-01'"), HasSubstr("out of range"));
}

TEST_F(Dialects, LabelColumns) {
  EXPECT_THAT(Header("SELECT nvl(1, 2), nvl(1, 2) AS a"), ElementsAre("nvl(1, 2) INTEGER", "a INTEGER"));
  home_.session().SetDialect(dialect::Dialect::kKylin);
  EXPECT_THAT(Header("SELECT 1 AS a, 2 AS \"b\", sum(1), 7 / 2, concat('a', NULL)"),
              ElementsAre("A INTEGER", "b INTEGER", "EXPR$2 BIGINT", "EXPR$3 INTEGER", "EXPR$4 VARCHAR"));
  EXPECT_THAT(Header("SELECT *, expr$1 + 1 FROM (SELECT 1 AS \"a\", 2), range(1)"),
              ElementsAre("a INTEGER", "EXPR$1 INTEGER", "RANGE BIGINT", "EXPR$3 INTEGER"));
}

TEST_F(Dialects, RewriteTheQueriesOfOtherStatements) {
  EXPECT_EQ(Answer("CREATE TEMP VIEW v AS SELECT locate('b', 'ab') AS x"), "");
  EXPECT_EQ(Answer("PREPARE p AS SELECT timestampadd(day, x, $1) FROM v"), "");
  EXPECT_EQ(Answer("EXECUTE p(DATE '2024-01-01')"), "2024-01-03");
  EXPECT_EQ(Answer("PIVOT v ON nvl(x, 0) USING sum(nvl(x, 0))"), "2");
}

TEST_F(Dialects, ErrorsPointAtWhatWasWritten) {
  EXPECT_THAT(Answer("SELECT {d '2024-01-01'},\n{fn LOG(1)}, nope"),
              EndsWith("LINE 2: {fn LOG(1)}, nope\n                     ^"));
  EXPECT_THAT(Answer("SELECT {fn LOG(1)} + FROM"),
              EndsWith("LINE 1: SELECT {fn LOG(1)} + FROM\n" + std::string(29, ' ') + "^"));
  EXPECT_THAT(Answer("SELECT 1, FLOOR(now() TO EON)"),
              testing::AllOf(HasSubstr("unit of time in place of 'EON'"), EndsWith("EON)\n                  ^")));
  EXPECT_THAT(Answer("SELECT to_date('1', 'y' || 'y')"), HasSubstr("must be a string constant"));
  EXPECT_THAT([&] { return home_.session().Explain("SELECT {fn LOG(nope)}"); },
              testing::ThrowsMessage<UserError>(EndsWith("{fn LOG(nope)}\n                       ^")));
}

TEST_F(Dialects, LimitNesting) {
  const auto nested = [](std::string_view function, size_t depth) {
    std::string sql = "1";
    for (; depth > 0; --depth) {
      sql = fmt::format("{}({}, 1)", function, sql);
    }
    return "SELECT " + sql;
  };
  EXPECT_EQ(Answer(nested("nvl", dialect::kMaxDialectNesting)), "1");
  EXPECT_THAT(Answer(nested("nvl", dialect::kMaxDialectNesting + 1)), HasSubstr("nested more than 100 deep"));
  EXPECT_EQ(Answer(nested("trunc", dialect::kMaxDialectNesting + 1)), "1");
  EXPECT_THAT(Answer(nested("truncate", 50)), HasSubstr("more than 100,000 parts"));
}

}  // namespace
}  // namespace kyanite::engine
