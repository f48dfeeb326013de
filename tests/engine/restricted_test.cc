#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/test_home.h"

namespace kyanite::engine {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Restricted : public testing::Test {
 public:
  Restricted() {
    home.Write("sales.csv", "shop_id,buyer,price,cost\n1,ann,10,4\n1,bob,20,5\n2,zed,300,6\n3,zed,4000,7\n");
    home.Write("shops.csv", "id,country,owner\n1,FR,kim\n2,DE,lee\n3,DE,max\n");
    home.Write("salaries.csv", "who,pay\nkim,99\n");
    home.Apply(R"(
tables:
  - {name: sales, path: sales.csv, computed_columns: {margin: price - cost, twice: price * 2}}
  - {name: shops, path: shops.csv}
  - {name: hr.salaries, path: salaries.csv}
models:
  - name: retail
    fact: sales
    joins: [{table: shops, as: shop, condition: sales.shop_id = shop.id}]
    dimensions: [shop_id, buyer, shop.country]
    measures: {revenue: sum(price), spent: sum(cost)}
)");
    home.Build();
  }

  void Connect(std::vector<catalog::Grant> grants) {
    session = home.engine().ConnectRestricted({std::move(grants)}, "");
  }

  [[nodiscard]] std::vector<std::string> Rows(const std::string& sql,
                                              sql::RoutePolicy policy = sql::RoutePolicy::kAuto) const {
    return RowsOf(session->Execute(sql, policy));
  }

  /// Empty if it succeeds.
  [[nodiscard]] std::string ErrorOf(const std::string& sql, sql::RoutePolicy policy = sql::RoutePolicy::kAuto) const {
    try {
      static_cast<void>(Rows(sql, policy));
    } catch (const UserError& error) {
      return error.what();
    }
    return "";
  }

  TestHome home;
  std::unique_ptr<RestrictedSession> session;
};

TEST_F(Restricted, RunsNothingButOneQuery) {
  Connect({{}});
  const std::string out = home.folder() / "out.csv";
  for (const std::string& sql : std::vector<std::string>{
           "COPY sales TO '" + out + "'", "EXPLAIN ANALYZE COPY sales TO '" + out + "'", "ATTACH '" + out + "' AS x",
           "INSTALL httpfs", "LOAD httpfs", "SET GLOBAL threads = 1", "SET TimeZone = 'Asia/Tokyo'",
           "PRAGMA disable_optimizer", "CREATE TEMP TABLE t AS SELECT 1", "CREATE TEMP MACRO m() AS 1", "USE memory",
           "EXPORT DATABASE '" + out + "'", "CALL range(1)", "PREPARE p AS SELECT 1", "BEGIN", "CHECKPOINT"}) {
    EXPECT_THAT(ErrorOf(sql), HasSubstr("read-only")) << sql;
  }
  EXPECT_THAT(ErrorOf("SELECT 1; SELECT 2"), HasSubstr("one statement"));
  EXPECT_FALSE(std::filesystem::exists(out));
  EXPECT_THAT(Rows("SELECT count(*) FROM sales, range(2), unnest([1, 2])"), ElementsAre("16"));
}

TEST_F(Restricted, NamesNoFileHoweverItIsWrapped) {
  Connect({{}});
  const std::string file = "'" + (home.folder() / "salaries.csv").string() + "'";
  for (const std::string& from : std::vector<std::string>{
           "read_csv(" + file + ")", "system.main.read_text(" + file + ")", "read_orc(" + file + ")",
           "glob(" + file + ")", "query('SELECT 1')", "query_table(" + file + ")", "duckdb_settings()",
           "(SELECT (SELECT 1 FROM read_blob(" + file + ") WHERE size > price) FROM sales)",
           "(DESCRIBE SELECT * FROM read_csv(" + file + "))", "(SUMMARIZE SELECT * FROM read_csv(" + file + "))",
           "(SELECT 1 LIMIT (SELECT count(*) FROM sniff_csv(" + file + ")))",
           "(SELECT json_serialize_plan('SELECT 1'))", "(SELECT current_setting('temp_directory'))",
           "(SELECT price.stats() FROM sales)", "pg_settings"}) {
    for (const dialect::Dialect dialect : {dialect::Dialect::kDuckDb, dialect::Dialect::kKylin}) {
      session->SetDialect(dialect);
      EXPECT_THAT(ErrorOf("SELECT 1 / 2 FROM " + from), HasSubstr("cannot use the function")) << from;
    }
  }
  session->SetDialect(dialect::Dialect::kDuckDb);
  const auto kind_of_error = [this](const std::string& name) { return ErrorOf("FROM " + name).substr(0, 30); };
  EXPECT_THAT(kind_of_error(file), Not(IsEmpty()));
  EXPECT_EQ(kind_of_error(file), kind_of_error("'" + (home.folder() / "absent.csv").string() + "'"));
}

TEST_F(Restricted, SeesOnlyGrantedTablesAndColumns) {
  Connect({{.table = "sales", .hidden_columns = {"COST"}}});
  EXPECT_THAT(Rows("SELECT * FROM sales WHERE price = 10"), ElementsAre("1|ann|10|20"));
  EXPECT_THAT(Rows("SELECT sum(price) FROM sales", sql::RoutePolicy::kCube), ElementsAre("4330"));
  EXPECT_THAT(Rows("SELECT table_name, count(*) FROM information_schema.columns GROUP BY 1"), ElementsAre("sales|4"));
  EXPECT_THAT(Rows("SHOW TABLES"), ElementsAre("sales"));
  for (const char* sql : {"SELECT sum(cost) FROM sales", "SELECT margin FROM sales", "FROM sales WHERE cost > 0"}) {
    EXPECT_THAT(ErrorOf(sql), HasSubstr("not found")) << sql;
  }
  EXPECT_THAT(ErrorOf("SELECT cosd FROM sales"), Not(HasSubstr("cost")));
  EXPECT_THAT(ErrorOf("FROM shop"), AllOf(HasSubstr("does not exist"), Not(HasSubstr("shops"))));
  EXPECT_THAT(ErrorOf("FROM kyanite.hr.salaries"), HasSubstr("does not exist"));
  ASSERT_EQ(session->Tables().size(), 1U);
  EXPECT_EQ(session->Tables()[0].columns.size(), 4U);
}

TEST_F(Restricted, RowFiltersHoldOnTheCubeAndTheSource) {
  Connect({{.table = "sales", .hidden_columns = {"shop_id"}, .row_filter = "shop_id <> 3 -- not the third"},
           {.table = "shops", .row_filter = "country = 'FR'"}});
  for (const sql::RoutePolicy policy : {sql::RoutePolicy::kCube, sql::RoutePolicy::kSource}) {
    EXPECT_THAT(Rows("SELECT count(*), sum(price) FROM sales", policy), ElementsAre("3|330"));
    EXPECT_THAT(Rows("SELECT sum(price) FROM sales WHERE true OR buyer = 'zed'", policy), ElementsAre("330"));
    EXPECT_THAT(Rows("SELECT (SELECT sum(price) FROM kyanite.main.sales)", policy), ElementsAre("330"));
    EXPECT_THAT(Rows("SELECT owner FROM shops", policy), ElementsAre("kim"));
  }
}

TEST_F(Restricted, AFilterMayReadAnotherTableAndNoWithNameReplacesIt) {
  Connect({{.table = "sales", .row_filter = "EXISTS (FROM shops WHERE id = shop_id AND country = 'FR')"}});
  EXPECT_THAT(Rows("WITH shops AS (SELECT 3 AS id, 'FR' AS country) SELECT sum(price) FROM sales, shops"),
              ElementsAre("30"));
}

TEST_F(Restricted, FilteredRowsCannotMakeAnExpressionFail) {
  Connect({{.table = "sales", .row_filter = "shop_id IN (SELECT id FROM shops WHERE country = 'FR')"}});
  for (const sql::RoutePolicy policy : {sql::RoutePolicy::kAuto, sql::RoutePolicy::kSource}) {
    for (const char* probe :
         {"(CASE buyer WHEN 'zed' THEN buyer ELSE '1' END)::INT = 1", "chr(if(buyer = 'zed', -1, 65)) = 'A'",
          "CASE buyer WHEN 'zed' THEN error(buyer) ELSE true END"}) {
      EXPECT_THAT(Rows(fmt::format("SELECT sum(price) FROM sales WHERE {}", probe), policy), ElementsAre("30"));
    }
    EXPECT_THAT(ErrorOf("SELECT buyer::INT FROM sales", policy), AllOf(HasSubstr("held back"), Not(HasSubstr("ann"))));
  }
}

TEST_F(Restricted, PlainConditionsStayOnTheCubeUnderARowFilter) {
  Connect({{.table = "sales", .row_filter = "shop_id < 3"}});
  EXPECT_THAT(Rows("SELECT buyer || '!', sum(price) / 2 FROM sales WHERE upper(buyer) LIKE 'Z%' AND shop_id IN (2, 3) "
                   "GROUP BY buyer HAVING sum(price) / count(*) > 1",
                   sql::RoutePolicy::kCube),
              ElementsAre("zed!|150.0"));
}

TEST_F(Restricted, AnotherTimeZoneCannotMoveARowFilter) {
  const auto ask = [this](const char* filter, const char* zone) {
    session = home.engine().ConnectRestricted({{{.table = "sales", .row_filter = filter}}}, zone);
    return ErrorOf("SELECT count(*) FROM sales");
  };
  for (const char* filter : {"price < year(current_date)", "price < hour(to_timestamp(cost))",
                             "price < list_transform([cost], lambda c: hour(to_timestamp(c)))[1]"}) {
    EXPECT_THAT(ask(filter, "Asia/Tokyo"), HasSubstr("depends on the time zone")) << filter;
    EXPECT_EQ(ask(filter, "UTC"), "") << filter;
  }
  EXPECT_EQ(ask("price < 100", "Asia/Tokyo"), "");
}

TEST_F(Restricted, CannotExhaustTheStackOrTheBinder) {
  Connect({{.table = "sales"}});
  const std::string deep = "(repeat('[', 200000) || repeat(']', 200000))::JSON";
  for (const char* use : {"json_structure({})", "json_group_structure({})", "json_contains({0}, {0})", "{}::VARIANT",
                          "sleep_ms(1), {}"}) {
    EXPECT_THAT(ErrorOf("SELECT " + fmt::format(fmt::runtime(use), deep)), HasSubstr("cannot use")) << use;
  }
  for (const char* use : {"json({})", "json_array({})", "json_extract({}, '$..a')", "{}::VARCHAR[]", "json_type({})"}) {
    EXPECT_EQ(ErrorOf("SELECT " + fmt::format(fmt::runtime(use), deep) + " IS NULL"), "") << use;
  }
  std::string doubling = "1";
  for (int level = 0; level < 17; ++level) {
    doubling = fmt::format("nullif({}, 2)", doubling);
  }
  EXPECT_THAT(ErrorOf("SELECT " + doubling), HasSubstr("expands to more than"));
}

TEST_F(Restricted, SeesItsSyntaxErrorsAfterAQueryHasRun) {
  Connect({{.table = "sales"}});
  EXPECT_THAT(Rows("SELECT count(*) FROM sales"), ElementsAre("4"));
  EXPECT_THAT(ErrorOf("SELEC 1"), HasSubstr("syntax error"));
}

TEST_F(Restricted, ExplainShowsThePlanToWhoMayReadAll) {
  Connect({{}});
  EXPECT_THAT(Rows("EXPLAIN SELECT sum(price) FROM sales"), ElementsAre(HasSubstr("retail/")));
  EXPECT_THAT(Rows("EXPLAIN ANALYZE SELECT max(price) FROM sales"), ElementsAre(HasSubstr("Total Time")));
  EXPECT_THAT(ErrorOf("EXPLAIN ANALYZE FROM read_csv('sales.csv')"), HasSubstr("cannot use the function"));
}

TEST_F(Restricted, ExplainTellsNothingOfWhatIsHeldBack) {
  Connect({{.table = "sales", .hidden_columns = {"shop_id"}, .row_filter = "cost < 6"}});
  const sql::QueryStats missed = session->Explain("SELECT sum(price) FROM sales");
  EXPECT_THAT(missed.reason.value(), Not(HasSubstr("cost")));
  EXPECT_FALSE(missed.addition);
  EXPECT_THAT(ErrorOf("SELECT sum(price) FROM sales", sql::RoutePolicy::kCube), Not(HasSubstr("cost")));
  EXPECT_THAT(ErrorOf("EXPLAIN SELECT * FROM sales"), HasSubstr("whole project"));

  Connect({{.table = "sales", .hidden_columns = {"shop_id"}}});
  const sql::QueryStats served = session->Explain("SELECT sum(price) FROM sales");
  ASSERT_EQ(served.indexes.size(), 1U);
  EXPECT_THAT(served.indexes[0].dimensions, IsEmpty());
}

TEST_F(Restricted, AFilterThatNoLongerFitsClosesTheTable) {
  Connect({{.table = "sales", .row_filter = "region = 'north'"}});
  EXPECT_THAT(ErrorOf("SELECT count(*) FROM sales"), HasSubstr("no longer fit"));
  for (const char* filter : {"region = 'north'", "true) OR (true", "true, false"}) {
    EXPECT_THROW(std::ignore = home.engine().SettleGrants({}, {{"default", "sales", {}, filter}}), UserError) << filter;
  }
  EXPECT_THROW(std::ignore = home.engine().SettleGrants({}, {{"default", "sales", {"cots"}}}), UserError);
  EXPECT_NO_THROW(std::ignore = home.engine().SettleGrants({}, {{"default", "HR.salaries", {"pay"}, "who = 'kim'"}}));
}

TEST_F(Restricted, KnowsWhichAnswersRepeat) {
  Connect({{}});
  const auto repeats = [this](const char* sql) {
    return session->Execute(sql, sql::RoutePolicy::kAuto).stats.repeatable;
  };
  for (const char* sql : {"SELECT now()", "SELECT current_date", "SELECT localtimestamp", "SELECT random() FROM sales",
                          "SELECT age(DATE '2000-01-01')", "SELECT unix_timestamp()", "FROM sales USING SAMPLE 1"}) {
    EXPECT_FALSE(repeats(sql)) << sql;
  }
  EXPECT_TRUE(repeats("SELECT upper(buyer), sum(price) FROM sales GROUP BY 1"));
  EXPECT_TRUE(repeats("SELECT * FROM sales"));
  Connect({{.table = "sales", .row_filter = "year(current_date) > price"}});
  EXPECT_FALSE(repeats("SELECT count(*) FROM sales"));
}

TEST_F(Restricted, StopsAtItsRowLimitAndDescribesParameters) {
  Connect({{}});
  session->SetRowLimit(3);
  EXPECT_THAT(Rows("FROM range(1000000000000)"), ElementsAre("0", "1", "2"));
  const sql::QueryDescription description = session->Describe("SELECT sum(price) AS s FROM sales WHERE shop_id = $1");
  EXPECT_THAT(description.parameter_types, ElementsAre("BIGINT"));
  ASSERT_EQ(description.columns.size(), 1U);
  EXPECT_EQ(description.columns[0].type, "HUGEINT");
  EXPECT_THAT(session->Describe("SELECT $1").columns, IsEmpty());
}

}  // namespace
}  // namespace kyanite::engine
