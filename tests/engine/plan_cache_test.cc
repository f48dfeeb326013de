#include "engine/shop_home.h"

namespace kyanite::engine {
namespace {

using testing::ElementsAre;

class PlanReuse : public ShopHome {
 protected:
  static constexpr auto kYaml = R"(tables: [{name: facts, path: facts.parquet}]
models:
  - {name: all, fact: facts, dimensions: [small, label, day, price], measures: {total: sum(amount)}}
)";

  PlanReuse() {
    WriteFacts("i");
    Apply(kYaml);
    Build();
  }

  void WriteFacts(const std::string& amount) const {
    WriteParquet(
        "facts.parquet",
        "SELECT (i % 5)::TINYINT AS small, ['a', 'b', 'it''s'][i % 3 + 1] AS label, DATE '2024-01-01' + i::INT AS "
        "day, (i / 4)::DECIMAL(5, 2) AS price, " +
            amount + " AS amount FROM range(30) t(i)");
  }

  /// Whether the cube answered with a plan that it had. The answer must be the source's.
  bool Reuses(const std::string& sql) {
    const sql::QueryResult result = session().Execute(sql, sql::RoutePolicy::kCube);
    const std::unique_ptr<Session> other = engine().Connect();
    const sql::QueryResult expected = other->Execute(sql, sql::RoutePolicy::kSource);
    EXPECT_EQ(RowsOf(result), RowsOf(expected)) << sql;
    EXPECT_EQ(result.columns.back().name + result.columns.back().type,
              expected.columns.back().name + expected.columns.back().type);
    return result.stats.reused_plan;
  }

  bool ReusesWhere(const std::string& condition) { return Reuses("SELECT sum(amount) FROM facts WHERE " + condition); }
};

TEST_F(PlanReuse, TakesOtherConstantsInWhere) {
  for (const auto& [first, second] : std::vector<std::pair<std::string, std::string>>{
           {"small = 1", "small = 3"},
           {"small BETWEEN 1 AND 2", "small BETWEEN 0 AND 100"},
           {"label IN ('a', 'b') OR label = ''", "label IN ('it''s', 'zebra') OR label = 'b'"},
           {"day >= DATE '2024-01-05' AND day < '2024-01-09'", "day >= DATE '2024-01-02' AND day < '2024-01-20'"},
           {"year(day) = 2023", "year(day) = 2024"}}) {
    EXPECT_FALSE(ReusesWhere(first));
    EXPECT_TRUE(ReusesWhere(second)) << second;
    EXPECT_TRUE(ReusesWhere(first));
  }
}

TEST_F(PlanReuse, TakesNestedQueries) {
  for (const std::string_view pattern :
       {"WITH few AS (SELECT label, sum(amount) AS total FROM facts WHERE small = {} GROUP BY 1) "
        "SELECT a.label, rank() OVER (ORDER BY b.total, a.label) FROM few a FULL JOIN few b USING (label) ORDER BY 1",
        "SELECT DISTINCT label FROM facts WHERE small = 0 EXCEPT SELECT label FROM facts WHERE small = {} AND price < "
        "2.5 ORDER BY 1",
        "SELECT sum(amount) FROM facts a WHERE EXISTS (SELECT 1 FROM facts b WHERE b.day = a.day AND b.small = {})"}) {
    EXPECT_FALSE(Reuses(fmt::format(fmt::runtime(pattern), 1)));
    EXPECT_TRUE(Reuses(fmt::format(fmt::runtime(pattern), 3))) << pattern;
  }
}

TEST_F(PlanReuse, TellsALiteralFromOneAtItsPlaceInAnotherText) {
  const std::string head = "SELECT sum(amount) FROM facts WHERE small=";
  const std::string inner = fmt::format("{:<{}}1", "SELECT small FROM facts WHERE small>=", head.size());
  EXPECT_THAT(Rows(fmt::format("{}1 AND small - 1 IN (FROM query('{}'))", head, inner)), ElementsAre("NULL"));
  EXPECT_THAT(Rows(fmt::format("{}2 AND small - 1 IN (FROM query('{}'))", head, inner)), ElementsAre("87"));
}

TEST_F(PlanReuse, BindsAgainALiteralThatIsComparedInSeveralTypes) {
  const std::string sql = "SELECT count(*) FROM (SELECT small, small::BIGINT AS wide FROM facts) WHERE COLUMNS(*) < ";
  EXPECT_THAT(Rows(sql + "100"), ElementsAre("30"));
  EXPECT_THAT(Rows(sql + "200"), ElementsAre("30"));
}

TEST_F(PlanReuse, BindsAgainWhereTheValueCouldMatter) {
  for (const auto& [first, second] : std::vector<std::pair<std::string, std::string>>{
           {"small < 2", "small < 300"},
           {"small > -1", "small > -0"},
           {"price < 1.5", "price < 1.125"},
           {"label = 'i'\n't''s'", "label = 'a'\n''"},
           {"label LIKE 'a%'", "label LIKE '%'"},
           {"small = 1 GROUP BY label ORDER BY 1 LIMIT 1", "small = 1 GROUP BY label ORDER BY 1 LIMIT 2"}}) {
    EXPECT_FALSE(ReusesWhere(first));
    EXPECT_FALSE(ReusesWhere(second)) << second;
  }
  EXPECT_FALSE(Reuses("SELECT sum(amount) + 1 FROM facts"));
  EXPECT_FALSE(Reuses("SELECT sum(amount) + 2 FROM facts"));
  EXPECT_FALSE(ReusesWhere("day < current_date"));
  EXPECT_FALSE(ReusesWhere("day < current_date"));
}

TEST_F(PlanReuse, TakesEachDialectsQueriesAndKeepsThemApart) {
  const auto ask = [this](dialect::Dialect dialect, const std::string& label) {
    session().SetDialect(dialect);
    const sql::QueryResult result =
        session().Execute("SELECT SUM(AMOUNT) / 2 AS HALF FROM FACTS WHERE SMALL = 1 AND LABEL = '" + label + "'",
                          sql::RoutePolicy::kCube);
    return RowsOf(result).front() + (result.stats.reused_plan ? " again" : "");
  };
  EXPECT_EQ(ask(dialect::Dialect::kKylin, "a"), "13");
  EXPECT_EQ(ask(dialect::Dialect::kDuckDb, "a"), "13.5");
  EXPECT_EQ(ask(dialect::Dialect::kPostgres, "a"), "13.5");
  EXPECT_EQ(ask(dialect::Dialect::kKylin, "b"), "8 again");
  EXPECT_EQ(ask(dialect::Dialect::kPostgres, "b"), "8.5 again");
}

TEST_F(PlanReuse, ABadConstantIsStillAnError) {
  EXPECT_FALSE(ReusesWhere("day = '2024-01-05'"));
  EXPECT_THAT([&] { std::ignore = Rows("SELECT sum(amount) FROM facts WHERE day = 'never'"); },
              IsRefused(ErrorCode::kInvalidQuery, "never"));
}

TEST_F(PlanReuse, FollowsSettingsAndTables) {
  const std::string sql = "SELECT small, sum(amount) FROM facts WHERE small < 2 GROUP BY 1 ORDER BY 1";
  EXPECT_THAT(Rows(sql), ElementsAre("0|75", "1|81"));
  std::ignore = Rows("SET default_order = 'DESC'; SELECT 1");
  EXPECT_THAT(Rows(sql), ElementsAre("1|81", "0|75"));
  WriteFacts("i * 0.5");
  EXPECT_THAT(Rows(sql), ElementsAre("1|40.5", "0|37.5"));
}

TEST_F(PlanReuse, TakesAViewsQueryAgainUntilTheViewChanges) {
  const std::string sql = "SELECT sum(amount) FROM few WHERE small = 1";
  std::ignore = Rows("CREATE TEMP VIEW few AS FROM facts WHERE label = 'a'");
  EXPECT_FALSE(Stats(sql).reused_plan);
  EXPECT_TRUE(Stats(sql).reused_plan);
  EXPECT_THAT(Rows(sql), ElementsAre("27"));
  EXPECT_THAT(Rows("SELECT sum(amount) FROM few WHERE small = 0"), ElementsAre("15"));
  std::ignore = Rows("CREATE OR REPLACE TEMP VIEW few AS FROM facts WHERE label = 'b'");
  EXPECT_THAT(Rows(sql), ElementsAre("17"));
}

TEST_F(PlanReuse, HasASwitch) {
  EngineOptions without = options();
  without.fast_paths.plan_cache = false;
  Engine other(without);
  const std::unique_ptr<Session> plain = other.Connect();
  for (int round = 0; round < 2; ++round) {
    EXPECT_FALSE(plain->Execute("SELECT sum(amount) FROM facts", sql::RoutePolicy::kCube).stats.reused_plan);
  }
}

TEST_F(PlanReuse, SeesEachChangeToManyFilesAtOnce) {
  const auto write = [this](int file, int amount) {
    WriteParquet(fmt::format("part{}.parquet", file), fmt::format("SELECT 1 AS one, {} AS amount", amount));
  };
  const auto apply = [this](const std::string& files) {
    Apply("tables: [{name: parts, path: '" + files + R"('}]
models: [{name: many, fact: parts, dimensions: [one], measures: {total: sum(amount)}}])");
  };
  const auto total = [this] { return Rows("SELECT sum(amount) FROM parts").front(); };
  for (int file = 0; file < 20; ++file) {
    write(file, 1);
  }
  apply("part*.parquet");
  std::ignore = engine().Build("many", {});
  EXPECT_EQ(total(), "20");
  EXPECT_TRUE(Reuses("SELECT sum(amount) FROM parts"));
  write(20, 100);
  EXPECT_EQ(total(), "120");
  std::ignore = engine().Build("many", {});
  EXPECT_TRUE(session().Execute("SELECT sum(amount) FROM parts", sql::RoutePolicy::kCube).stats.served_by ==
              sql::ServedBy::kCube);
  EXPECT_TRUE(Reuses("SELECT sum(amount) FROM parts"));
  apply("part1*.parquet");
  EXPECT_EQ(total(), "11");
}

TEST_F(PlanReuse, FindsANewTableOfKylinsSchemaAtOnce) {
  EXPECT_FALSE(ReusesWhere("small = 1"));
  Apply("tables: [{name: default.more, path: facts.parquet}]");
  EXPECT_THAT(Rows("SELECT count(*) FROM more"), ElementsAre("30"));
}

TEST_F(PlanReuse, KeepsAUserToTheGrantedRows) {
  const auto session = engine().ConnectRestricted({{{.table = "facts", .row_filter = "label = 'a'"}}}, "");
  std::ignore = session->Execute("SELECT sum(amount) FROM facts WHERE small = 0", sql::RoutePolicy::kCube);
  const sql::QueryResult result =
      session->Execute("SELECT sum(amount) FROM facts WHERE small = 1", sql::RoutePolicy::kCube);
  EXPECT_TRUE(result.stats.reused_plan);
  EXPECT_THAT(RowsOf(result), ElementsAre("27"));
}

}  // namespace
}  // namespace kyanite::engine
