#include "engine/shop_home.h"

namespace kyanite::engine {
namespace {

using testing::ElementsAre;

class Pipeline : public ShopHome {
 protected:
  Pipeline() {
    WriteParquet("part1.parquet", "SELECT i % 3 AS kind, i::VARCHAR AS code, 1 AS amount FROM range(30) t(i)");
    Apply(
        "tables: [{name: facts, path: 'part*.parquet'}]\n"
        "models: [{name: all, fact: facts, dimensions: [kind, code], measures: {total: sum(amount)}}]");
    Build();
    restricted = engine().ConnectRestricted({{{}}}, "");
  }

  std::vector<sql::QueryCost> CostsOf(const std::string& sql) const {
    std::vector<sql::QueryCost> costs;
    restricted->SetAdmission([&costs](sql::QueryCost cost) { costs.push_back(cost); });
    std::ignore = restricted->Execute(sql, sql::RoutePolicy::kAuto);
    return costs;
  }

 public:
  std::unique_ptr<RestrictedSession> restricted;
};

TEST_F(Pipeline, RefusesRowsOfAFileThatIsWrittenMeanwhile) {
  WriteParquet("part2.parquet", "SELECT 0::BIGINT AS kind, repeat('x', 100) AS code, 1 AS amount FROM range(200000)");
  sql::QueryResult result = restricted->Execute("SELECT code FROM facts", sql::RoutePolicy::kSource);
  ASSERT_NE(result.rest, nullptr);
  WriteParquet("part1.parquet", "SELECT 0::BIGINT AS kind, 'new' AS code, 1 AS amount");
  EXPECT_THAT([&] { result.Buffer(); },
              testing::ThrowsMessage<UserError>(testing::HasSubstr("changed during the query")));
}

TEST_F(Pipeline, AdmitsAQueryOnceByTheRowsThatItReads) {
  EXPECT_THAT(CostsOf("SELECT kind, sum(amount) FROM facts GROUP BY 1"), ElementsAre(30));
  EXPECT_THAT(CostsOf("SELECT max(amount) FROM facts"), ElementsAre(30));
  EXPECT_THAT(CostsOf("SELECT sum(range) FROM range(1000)"), ElementsAre(1000));
  EXPECT_THAT(CostsOf("FROM range(1000000000000) LIMIT 5"), ElementsAre(5));
}

TEST_F(Pipeline, ReadsNoUnbuiltFileBeforeThatIsAdmitted) {
  WriteParquet("part2.parquet", "SELECT 0::BIGINT AS kind, 'new' AS code, 100 AS amount");
  restricted->SetAdmission([](sql::QueryCost /*cost*/) { throw UserError(ErrorCode::kBusy, "Not now."); });
  const std::string sql = "SELECT sum(amount) FROM facts";
  EXPECT_THAT([&] { std::ignore = restricted->Execute(sql, sql::RoutePolicy::kAuto); },
              IsRefused(ErrorCode::kBusy, "Not now"));
  EXPECT_EQ(CostsOf(sql).size(), 2U);
  EXPECT_EQ(CostsOf(sql).size(), 1U);  // The file's rows are cubed by now.
}

TEST_F(Pipeline, ComputesRowsAsTheyAreTaken) {
  sql::QueryResult endless = session().Execute("FROM range(1000000000000)", sql::RoutePolicy::kAuto);
  for (int64_t next = 0; next < 1'000'000;) {
    const sql::BatchPointer batch = endless.Take();
    ASSERT_EQ(batch->front().values<int64_t>().front(), next);
    next += static_cast<int64_t>(batch->front().size());
  }
  EXPECT_LT(endless.row_count, 2'000'000U);
  EXPECT_THAT(Rows("SELECT sum(amount) FROM facts"), ElementsAre("30"));
  EXPECT_THAT([&] { endless.Buffer(); }, IsRefused(ErrorCode::kStopped, "before its last row"));
}

TEST_F(Pipeline, ALateErrorIsNeverTakenForTheEnd) {
  sql::QueryResult result =
      session().Execute("SELECT (2000000 - range)::UINTEGER FROM range(3000000)", sql::RoutePolicy::kAuto);
  EXPECT_THAT([&] { result.Buffer(); }, IsRefused(ErrorCode::kInvalidQuery, "out of range"));
  EXPECT_THROW(result.Buffer(), UserError);
}

TEST_F(Pipeline, AFaultThatDuckDbWouldNotReachIsNone) {
  EXPECT_THAT(Rows("SELECT kind, sum(amount)::INT + 2147483647 > 0 FROM facts GROUP BY 1 ORDER BY 1 LIMIT 0"),
              ElementsAre());
}

TEST_F(Pipeline, TheUsesOfAWithQueryThatMissTheCubeReadTheSourceOnce) {
  const std::string sql =
      "WITH some_facts AS (FROM facts WHERE kind > 0) SELECT sum(amount) FROM some_facts "
      "UNION ALL SELECT max(amount) FROM some_facts UNION ALL SELECT min(-amount) FROM some_facts";
  EXPECT_THAT(Rows(sql), testing::UnorderedElementsAre("20", "1", "-1"));
  const std::string plan = Rows("EXPLAIN " + sql).front();
  EXPECT_THAT(plan, testing::HasSubstr("all/"));
  ASSERT_THAT(plan, testing::HasSubstr("Function:"));
  EXPECT_EQ(plan.find("Function:"), plan.rfind("Function:")) << plan;
}

TEST_F(Pipeline, AStatementHasOneNow) {
  EXPECT_THAT(Rows("SELECT count(DISTINCT t) FROM (SELECT now() AS t UNION ALL SELECT now() FROM facts)"),
              ElementsAre("1"));
}

TEST_F(Pipeline, AQueryMayAdvanceASequenceInTheUsersTransaction) {
  EXPECT_THAT(Rows("CREATE TEMP SEQUENCE s; BEGIN; SELECT nextval('s'); COMMIT; SELECT nextval('s')"),
              ElementsAre("2"));
}

}  // namespace
}  // namespace kyanite::engine
