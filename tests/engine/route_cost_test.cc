#include "engine/shop_home.h"

namespace kyanite::engine {
namespace {

using sql::RoutePolicy;
using sql::ServedBy;
using testing::ElementsAre;
using testing::HasSubstr;

/// A few facts, and a lookup that takes long to decode.
class LargeLookup : public ShopHome {
 protected:
  static constexpr auto kByTier =
      "SELECT tier, count(*) FROM visits JOIN buyers ON buyer_id = id GROUP BY 1 ORDER BY 1";

  void BuildWith(std::string_view more) {
    WriteParquet("visits.parquet", "SELECT i * 1001 AS buyer_id FROM range(1000) t(i)");
    WriteParquet("buyers.parquet", "SELECT i::INTEGER AS id, i % 2 AS tier FROM range(1500000) t(i)");
    Apply(fmt::format(R"(tables: [{{name: visits, path: visits.parquet}}, {{name: buyers, path: buyers.parquet}}]
models:
  - {{name: seen, fact: visits, joins: [{{table: buyers, condition: buyer_id = id}}], dimensions: [buyer_id]{}}}
)",
                      more));
    Build();
  }

  sql::QueryStats Ask(RoutePolicy policy) {
    sql::QueryResult result = session().Execute(kByTier, policy);
    const sql::QueryStats stats = result.stats;
    EXPECT_THAT(RowsOf(std::move(result)), ElementsAre("0|500", "1|500"));
    return stats;
  }
};

TEST_F(LargeLookup, IsReadFromTheSourceByAProcessOfOneQuery) {
  BuildWith("");
  const sql::QueryStats once = Ask(RoutePolicy::kAutoOnce);
  EXPECT_EQ(once.served_by, ServedBy::kSource);
  EXPECT_THAT(once.reason.value_or(""), HasSubstr("the source is estimated to be quicker"));
  EXPECT_EQ(Ask(RoutePolicy::kAuto).served_by, ServedBy::kCube);
  EXPECT_EQ(session().Execute("SELECT count(*) FROM visits", RoutePolicy::kAutoOnce).stats.served_by, ServedBy::kCube);
}

TEST_F(LargeLookup, IsDecodedForAModelThatAnswersAsBuilt) {
  BuildWith(", on_stale: cube");
  EXPECT_EQ(Ask(RoutePolicy::kAutoOnce).served_by, ServedBy::kCube);
}

TEST(LargeDictionaries, AreReadWithinASmallLimitOfMemory) {
  TestHome home;
  home.WriteParquet(
      "t.parquet",
      "SELECT i AS id, hash(i) % 1000000000 // 1 AS wide, repeat(md5(i::VARCHAR), 4) AS text FROM range(900000) r(i)");
  home.Apply(R"(tables: [{name: t, path: t.parquet, computed_columns: {number: wide::BIGINT}}]
models: [{name: m, fact: t, dimensions: [id], table_indexes: [{columns: [id, number, text], sort_by: [id]}]}])");
  home.Build();
  EngineOptions options = home.options();
  options.memory_limit = 100'000'000;
  Engine small(options);
  for (const char* sql : {"SELECT id, text FROM t WHERE id < 300 ORDER BY 1", "SELECT sum(number) FROM t"}) {
    EXPECT_EQ(RowsOf(small.Connect()->Execute(sql, RoutePolicy::kCube)), home.Rows(sql, RoutePolicy::kSource));
  }
}

}  // namespace
}  // namespace kyanite::engine
