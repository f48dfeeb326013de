#include <gmock/gmock.h>

#include <filesystem>

#include "catalog/sql_store.h"
#include "engine/shop_home.h"

namespace kyanite::engine {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

/// After each test, the definitions and the built data must be as they were.
class Refusal : public ShopHome {
 protected:
  void SetUp() override {
    ApplyAndBuild("    on_stale: cube\n");
    definitions_ = engine().Export({});
    files_ = DataFiles();
  }

  void TearDown() override {
    EXPECT_EQ(engine().Export({}), definitions_);
    EXPECT_EQ(DataFiles(), files_);
    EXPECT_THAT(Rows(kByCity, sql::RoutePolicy::kCube), ElementsAre("Lyon|30", "Oslo|40"));
  }

  auto Applying(std::string_view text, std::string_view replacement) {
    return [this, yaml = YamlWith(text, replacement)] { Apply(yaml); };
  }

  auto Asking(const char* sql, sql::RoutePolicy policy = sql::RoutePolicy::kAuto) {
    return [this, sql, policy] { return Rows(sql, policy); };
  }

 private:
  std::string definitions_;
  std::vector<fs::path> files_;
};

TEST_F(Refusal, MissingDefinitionFile) {
  EXPECT_THAT([&] { engine().Apply(folder() / "absent.yaml", {}); },
              IsRefused(ErrorCode::kNotFound, "absent.yaml", "No such file"));
}

TEST_F(Refusal, MissingDataFile) {
  EXPECT_THAT(Applying("shops.csv", "stores.csv"),
              IsRefused(ErrorCode::kNotFound, "kyanite.yaml:3:", "No file found", "stores.csv"));
}

TEST_F(Refusal, FileThatIsNotParquet) {
  Write("shops.parquet", "id,city\n1,Lyon\n2,Oslo\n");
  EXPECT_THAT(Applying("shops.csv", "shops.parquet"),
              IsRefused(ErrorCode::kBadSource, "kyanite.yaml:3:", "shops.parquet"));
}

TEST_F(Refusal, ValueThatWouldTurnAColumnIntoText) {
  Write("sales.csv", std::string(kSales) + "x,app,100\n");
  EXPECT_THAT([&] { Build(); },
              IsRefused(ErrorCode::kBadSource, "sales.csv, line 5, column 'shop_id' has the value 'x'", "was BIGINT"));
  EXPECT_THAT(engine().Plan("retail").warnings, ElementsAre(testing::HasSubstr("sales.csv has new rows")));
}

TEST_F(Refusal, SyntaxErrorShowsItsLineOnce) {
  EXPECT_THAT(Asking("SELEC 1"),
              testing::ThrowsMessage<UserError>(
                  testing::AllOf(testing::HasSubstr("LINE 1"), testing::Not(testing::ContainsRegex("LINE.*LINE")))));
}

TEST(MemoryLimit, BoundsDuckDbWhateverTheThreads) {
  TestHome home({.threads = 64, .memory_limit = 1'000'000'000});
  EXPECT_THAT(home.Rows("SELECT current_setting('memory_limit'), current_setting('threads')"),
              ElementsAre("429.1 MiB|6"));
}

TEST_F(Refusal, BadYaml) {
  EXPECT_THAT(Applying("fact: sales", "fact: sales: shops"),
              IsRefused(ErrorCode::kInvalidDefinition, "kyanite.yaml:6:", "Bad YAML"));
}

TEST_F(Refusal, UnknownTable) {
  EXPECT_THAT(Applying("fact: sales", "fact: sale"),
              IsRefused(ErrorCode::kNotFound, "kyanite.yaml:6:", "'sale'", "Did you mean 'sales'?"));
}

TEST_F(Refusal, UnknownDimension) {
  EXPECT_THAT(Applying("channel", "chanel"),
              IsRefused(ErrorCode::kInvalidDefinition, "kyanite.yaml:9:", "Unknown column 'chanel'", "channel"));
}

TEST_F(Refusal, UnknownColumnInAMeasure) {
  EXPECT_THAT(Applying("sum(amount)", "sum(amont)"),
              IsRefused(ErrorCode::kInvalidDefinition, "kyanite.yaml:11:", "amont", "amount"));
}

TEST_F(Refusal, SumOverText) {
  EXPECT_THAT(Applying("sum(amount)", "sum(channel)"),
              IsRefused(ErrorCode::kInvalidDefinition, "kyanite.yaml:11:", "sum(channel)", "VARCHAR"));
}

TEST_F(Refusal, BadSqlInAMeasure) {
  EXPECT_THAT(Applying("sum(amount)", "sum(amount +)"),
              IsRefused(ErrorCode::kInvalidDefinition, "kyanite.yaml:11:", "sum(amount +)", "syntax error"));
}

TEST_F(Refusal, MeasureThatIsNotDeterministic) {
  EXPECT_THAT(Applying("sum(amount)", "sum(amount * random())"),
              IsRefused(ErrorCode::kInvalidDefinition, "kyanite.yaml:11:", "random"));
}

TEST_F(Refusal, UnknownTimeZone) {
  EXPECT_THAT(Applying("tables:", "time_zone: Mars/Olympus\ntables:"),
              IsRefused(ErrorCode::kInvalidDefinition, "kyanite.yaml:1:", "Mars/Olympus"));
}

TEST_F(Refusal, UnknownModel) {
  EXPECT_THAT([&] { engine().Build("retial", {}); }, IsRefused(ErrorCode::kNotFound, "Did you mean 'retail'?"));
}

TEST_F(Refusal, BadQuery) {
  EXPECT_THAT(Asking("SELECT channel\nFROM sales GROUP channel"),
              IsRefused(ErrorCode::kInvalidQuery, "syntax error", "LINE 2"));
  EXPECT_THAT(Asking("SELECT sum(amont) FROM sales"), IsRefused(ErrorCode::kInvalidQuery, "amont", "amount", "LINE 1"));
  EXPECT_THAT(Asking("SELECT count(*) FROM sale"), IsRefused(ErrorCode::kInvalidQuery, "sales", "LINE 1"));
  EXPECT_THAT(Asking("SELECT sum(channel) FROM sales"), IsRefused(ErrorCode::kInvalidQuery, "sum(VARCHAR)", "LINE 1"));
}

TEST_F(Refusal, WritingToATable) {
  for (const char* sql : {"DELETE FROM sales", "INSERT INTO shops VALUES (3, 'Bonn')", "DROP TABLE sales"}) {
    EXPECT_THAT(Asking(sql), testing::Throws<UserError>()) << sql;
  }
  EXPECT_THAT(Rows(kTotal, sql::RoutePolicy::kSource), ElementsAre("70"));
}

TEST_F(Refusal, QueryThatTheCubeCannotAnswer) {
  EXPECT_THAT(Asking("SELECT max(amount) FROM sales", sql::RoutePolicy::kCube),
              IsRefused(ErrorCode::kNoRoute, "max(amount) is not one of its measures"));
}

TEST_F(Refusal, DuplicateLookupKeys) {
  Write("shops.csv", "id,city\n1,Lyon\n2,Oslo\n417,Bonn\n417,Bern\n923,Rome\n923,Riga\n");
  EXPECT_THAT([&] { Build(); }, IsRefused(ErrorCode::kDuplicateLookupKey, "'shops'", "417", "923"));
}

TEST_F(Refusal, BuildAfterAColumnIsGone) {
  Write("sales.csv", "shop_id,amount\n1,10\n");
  EXPECT_THAT([&] { Build(); }, IsRefused(ErrorCode::kInvalidDefinition, "'retail'", "'channel'"));
  Write("sales.csv", kSales);
}

class DamagedHome : public ShopHome {};

TEST_F(DamagedHome, ANewerFormatIsRefused) {
  ApplyAndBuild();
  const auto files = DataFiles();
  catalog::OpenSqlite(folder() / "home/catalog.sqlite")
      ->Use(catalog::SqlStore::Access::kWrite, [](catalog::SqlConnection& sql) {
        sql.SetFormatVersion(999);
        sql.Run("UPDATE version SET changes = 2");
      });
  const auto refused = IsRefused(ErrorCode::kStorage, "newer Kyanite", "999");
  EXPECT_THAT([&] { return Rows(kTotal); }, refused);
  EXPECT_THAT([&] { Apply(Yaml()); }, refused);
  EXPECT_THAT([&] { engine().Build("retail", {}); }, refused);
  EXPECT_EQ(DataFiles(), files);
}

TEST_F(DamagedHome, ATruncatedFileIsNamedAndABuildRepairsIt) {
  ApplyAndBuild();
  const std::string everything =
      "SELECT city, channel, sum(amount), (SELECT max(id) FROM shops) FROM sales JOIN shops ON shop_id = id GROUP BY "
      "ALL";
  const size_t files = DataFiles().size();
  for (size_t position = 0; position < files; ++position) {
    Build({.force = true});
    const fs::path file = DataFiles().at(position);
    fs::resize_file(file, fs::file_size(file) / 2);
    EXPECT_THAT([&] { return RowsOf(Engine(options()).Connect()->Execute(everything, sql::RoutePolicy::kAuto)); },
                IsRefused(ErrorCode::kStorage, file.string(), "`kyanite build`"));
    Build();
    EXPECT_EQ(RowsOf(engine().Connect()->Execute(everything, sql::RoutePolicy::kCube)).size(), 3);
  }
  EXPECT_THAT(Rows(kByCity, sql::RoutePolicy::kCube), ElementsAre("Lyon|30", "Oslo|40"));
}

TEST_F(DamagedHome, ABuildReplacesDeletedFiles) {
  ApplyAndBuild();
  fs::remove(DataFiles().at(0));
  EXPECT_FALSE(Build().was_fresh);
  EXPECT_THAT(Rows(kByCity, sql::RoutePolicy::kCube), ElementsAre("Lyon|30", "Oslo|40"));
}

}  // namespace
}  // namespace kyanite::engine
