#include <gmock/gmock.h>

#include <filesystem>

#include "engine/shop_home.h"

namespace kyanite::engine {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::Optional;
using testing::SizeIs;

constexpr auto kOnStaleCube = "    on_stale: cube\n";
constexpr auto kOneIndex = "    indexes:\n      - dimensions: [channel, city]\n";
constexpr auto kTwoIndexes = "    indexes:\n      - dimensions: [channel, city]\n      - dimensions: [city]\n";

class Lifecycle : public ShopHome {
 protected:
  std::vector<std::string> CubeRows(const std::string& sql) { return Rows(sql, sql::RoutePolicy::kCube); }
  void RemoveSales() const { fs::remove(folder() / "sales.csv"); }
};

TEST_F(Lifecycle, TheSourceAnswersUntilTheCubeIsBuilt) {
  const ApplyReport applied = Apply(Yaml());
  EXPECT_THAT(applied.changes, testing::AllOf(SizeIs(3), Each(Field(&Change::action, Action::kAdded))));
  EXPECT_THAT(applied.models_to_build, ElementsAre("retail"));
  EXPECT_THAT(Rows(kByCity), ElementsAre("Lyon|30", "Oslo|40"));
  EXPECT_THAT(Stats(kByCity).reason, Optional(HasSubstr("not built")));
  EXPECT_THAT(engine().Plan("retail").indexes, ElementsAre(Field(&IndexSummary::built, false)));

  const BuildReport built = Build();
  EXPECT_FALSE(built.was_fresh);
  EXPECT_EQ(built.fact_rows, 3U);
  EXPECT_EQ(built.index_rows, 3U);
  EXPECT_THAT(built.dropped, IsEmpty());
  EXPECT_THAT(CubeRows(kByCity), ElementsAre("Lyon|30", "Oslo|40"));
  EXPECT_THAT(engine().Plan("retail").indexes, ElementsAre(Field(&IndexSummary::built, true)));
}

TEST_F(Lifecycle, ApplyingAndBuildingTwiceChangesNothing) {
  ApplyAndBuild();
  const auto files = DataFiles();
  ASSERT_THAT(files, Not(IsEmpty()));
  const ApplyReport again = Apply("# Lines move, the meaning stays.\n" + Yaml());
  EXPECT_THAT(again.changes, testing::AllOf(SizeIs(3), Each(Field(&Change::action, Action::kUnchanged))));
  EXPECT_THAT(again.models_to_build, IsEmpty());
  EXPECT_TRUE(Build().was_fresh);
  EXPECT_EQ(DataFiles(), files);
}

TEST_F(Lifecycle, ADryRunCreatesNoHome) {
  EXPECT_THAT(Apply(Yaml(), {.dry_run = true}).models_to_build, ElementsAre("retail"));
  EXPECT_FALSE(fs::exists(folder() / "home"));
}

TEST_F(Lifecycle, ADryRunReportsAChangeWithoutMakingIt) {
  ApplyAndBuild();
  const auto files = DataFiles();
  const std::string definitions = engine().Export({});
  EXPECT_THAT(Apply(Yaml("    filter: amount > 10\n"), {.dry_run = true}).changes,
              Contains(FieldsAre(Subject::kModel, "retail", Action::kChanged)));
  EXPECT_EQ(engine().Export({}), definitions);
  EXPECT_EQ(DataFiles(), files);
}

TEST_F(Lifecycle, WhatAFileOmitsStaysUnlessPruned) {
  ApplyAndBuild();
  const std::string only_shops = "tables:\n  - {name: shops, path: shops.csv}\n";
  Apply(only_shops);
  EXPECT_THAT(CubeRows(kTotal), ElementsAre("70"));

  EXPECT_THAT(Apply(only_shops, {.prune = true}).changes,
              testing::UnorderedElementsAre(FieldsAre(Subject::kTable, "shops", Action::kUnchanged),
                                            FieldsAre(Subject::kModel, "retail", Action::kRemoved),
                                            FieldsAre(Subject::kTable, "sales", Action::kRemoved)));
  EXPECT_THAT(engine().ModelNames(), IsEmpty());
  EXPECT_THAT([&] { return Rows(kTotal); }, IsRefused(ErrorCode::kInvalidQuery, "sales"));
}

TEST_F(Lifecycle, AnExportAppliesUnchangedHereAndBuildsElsewhere) {
  ApplyAndBuild(kTwoIndexes);
  const std::string exported = engine().Export({});
  const ApplyReport again = Apply(exported, {.prune = true});
  EXPECT_THAT(again.changes, testing::AllOf(SizeIs(3), Each(Field(&Change::action, Action::kUnchanged))));
  EXPECT_THAT(again.models_to_build, IsEmpty());

  TestHome other;
  other.Apply(exported);
  EXPECT_EQ(other.Build().indexes, 2U);
  EXPECT_EQ(other.engine().Export({}), exported);
  EXPECT_THAT(other.Rows(kByCity, sql::RoutePolicy::kCube), ElementsAre("Lyon|30", "Oslo|40"));
}

TEST_F(Lifecycle, DroppingAModelDeletesItsFilesAndFreesItsTables) {
  ApplyAndBuild();
  EXPECT_THAT([&] { engine().Drop("shops", {}, false); }, IsRefused(ErrorCode::kConflict, "'retail' uses", "'shops'"));
  EXPECT_EQ(engine().Drop("RETAIL", {}, false).subject, Subject::kModel);
  EXPECT_THAT(DataFiles(), IsEmpty());
  EXPECT_EQ(Stats(kTotal).served_by, sql::ServedBy::kSource);
  EXPECT_EQ(engine().Drop("shops", {}, false).subject, Subject::kTable);
  EXPECT_TRUE(fs::exists(folder() / "shops.csv"));
  EXPECT_THAT([&] { engine().Drop("shops", {}, false); }, IsRefused(ErrorCode::kNotFound, "'shops'"));
}

TEST_F(Lifecycle, DataWhoseSourceIsGoneIsNotLostUnasked) {
  ApplyAndBuild(kOnStaleCube);
  const auto files = DataFiles();
  RemoveSales();
  const auto guarded = IsRefused(ErrorCode::kDataLoss, "'retail'", "sales.csv", "--allow-data-loss");
  EXPECT_THAT([&] { engine().Drop("retail", {}, false); }, guarded);
  EXPECT_THAT([&] { Apply(kTables, {.prune = true}); }, guarded);
  EXPECT_THAT([&] { Apply(YamlWith("sum(amount)", "max(amount)")); }, guarded);
  EXPECT_THAT([&] { Build({.force = true}); }, IsRefused(ErrorCode::kNotFound, "sales.csv"));
  EXPECT_EQ(DataFiles(), files);

  engine().Drop("retail", {}, true);
  EXPECT_THAT(DataFiles(), IsEmpty());
}

TEST_F(Lifecycle, AnEditThatLosesNothingNeedsNoSource) {
  ApplyAndBuild();
  RemoveSales();
  EXPECT_THAT(Apply(Yaml(kOnStaleCube)).warnings, ElementsAre(HasSubstr("sales.csv")));
  EXPECT_THAT(CubeRows(kTotal), ElementsAre("70"));
}

TEST_F(Lifecycle, AChangedFileIsReadFromTheSourceUntilTheNextBuild) {
  ApplyAndBuild();
  AddSale();
  EXPECT_THAT(Rows(kTotal), ElementsAre("170"));
  EXPECT_THAT(Stats(kTotal).reason, Optional(HasSubstr("sales.csv has new rows")));
  EXPECT_THAT([&] { CubeRows(kTotal); }, IsRefused(ErrorCode::kNoRoute, "stale"));
  EXPECT_FALSE(Build().was_fresh);
  EXPECT_THAT(CubeRows(kTotal), ElementsAre("170"));
}

TEST_F(Lifecycle, AChangeBetweenTwoStatementsIsSeen) {
  ApplyAndBuild();
  EXPECT_THAT(CubeRows(kByCity), ElementsAre("Lyon|30", "Oslo|40"));
  Write("shops.csv", "id,city\n1,Lyon\n2,Bergen\n");
  EXPECT_THAT(Rows(kByCity), ElementsAre("Bergen|40", "Lyon|30"));
  AddSale();
  EXPECT_THAT(Rows(kByCity), ElementsAre("Bergen|140", "Lyon|30"));
}

TEST_F(Lifecycle, AFileAddedToAFolderIsSeen) {
  const std::string sale = "SELECT 1 AS shop_id, 'web' AS channel, 5 AS amount";
  WriteParquet("parts/a.parquet", sale);
  Apply(YamlWith("sales.csv", "parts"));
  Build();
  EXPECT_THAT(CubeRows(kTotal), ElementsAre("5"));
  WriteParquet("parts/b.parquet", sale);
  EXPECT_THAT(Rows(kTotal), ElementsAre("10"));
  EXPECT_THAT(Stats(kTotal).reason, Optional(HasSubstr("b.parquet is new")));
}

TEST_F(Lifecycle, AFileThatIsGoneFailsTheQuery) {
  ApplyAndBuild();
  RemoveSales();
  EXPECT_THAT([&] { return Rows(kTotal); }, IsRefused(ErrorCode::kNotFound, "sales.csv", "stale"));
}

TEST_F(Lifecycle, OnStaleCubeAnswersAsBuiltAndWarns) {
  ApplyAndBuild(kOnStaleCube);
  EXPECT_EQ(Stats(kTotal).stale_warning, std::nullopt);
  AddSale();
  EXPECT_THAT(Rows(kTotal), ElementsAre("70"));
  EXPECT_THAT(Stats(kTotal).stale_warning, Optional(HasSubstr("sales.csv has new rows")));
  EXPECT_THAT(Rows(kTotal, sql::RoutePolicy::kSource), ElementsAre("170"));
}

TEST_F(Lifecycle, OnStaleCubeAnswersWithoutAnySourceFile) {
  ApplyAndBuild(kOnStaleCube);
  RemoveSales();
  fs::remove(folder() / "shops.csv");
  EXPECT_THAT(Rows(kByCity), ElementsAre("Lyon|30", "Oslo|40"));
  EXPECT_THAT(Stats(kByCity).stale_warning, Optional(HasSubstr("is gone")));
  EXPECT_THAT([&] { return Rows("SELECT max(amount) FROM sales"); }, IsRefused(ErrorCode::kNotFound, "sales.csv"));
}

TEST_F(Lifecycle, OldFilesStayWhileASessionMayReadThem) {
  ApplyAndBuild();
  auto old_files = DataFiles();
  std::erase_if(old_files, [](const auto& file) {  // These are reused.
    return file.filename().string().starts_with("snapshot") || file.filename().string().starts_with("dictionary");
  });
  auto reader = engine().Connect();
  EXPECT_THAT(RowsOf(reader->Execute(kTotal, sql::RoutePolicy::kCube)), ElementsAre("70"));
  AddSale();
  Build();
  EXPECT_THAT(DataFiles(), IsSupersetOf(old_files));

  reader.reset();
  EXPECT_TRUE(Build().was_fresh);
  EXPECT_THAT(DataFiles(), Each(Not(testing::AnyOfArray(old_files))));
  EXPECT_THAT(CubeRows(kTotal), ElementsAre("170"));
}

TEST_F(Lifecycle, ASessionSeesWhatAnotherEngineBuilds) {
  ApplyAndBuild();
  EXPECT_THAT(CubeRows(kTotal), ElementsAre("70"));
  AddSale();
  Engine(options()).Build("retail", {});
  EXPECT_THAT(CubeRows(kTotal), ElementsAre("170"));
}

TEST_F(Lifecycle, AnEditBuildsOnlyTheAddedIndex) {
  ApplyAndBuild(kOneIndex);
  const auto old_files = DataFiles();
  EXPECT_THAT(Apply(Yaml(kTwoIndexes)).models_to_build, ElementsAre("retail"));
  EXPECT_EQ(Build().indexes, 2U);
  EXPECT_THAT(DataFiles(), testing::AllOf(IsSupersetOf(old_files), SizeIs(old_files.size() + 1)));
  EXPECT_THAT(CubeRows(kByCity), ElementsAre("Lyon|30", "Oslo|40"));
  EXPECT_THAT(Stats(kByCity).indexes, ElementsAre(Field(&sql::IndexUse::dimensions, ElementsAre("city"))));
}

TEST_F(Lifecycle, AnIndexOfANewDimensionIsAddedBesideTheOldOne) {
  ApplyAndBuild(kOneIndex);
  const auto old_files = DataFiles();
  // Listed first, so that the old dimensions get other numbers.
  Apply(YamlWith("[channel, city]", "[shop_id, city, channel]") + kOneIndex + "      - dimensions: [shop_id, city]\n");
  EXPECT_THAT(CubeRows(kByCity), ElementsAre("Lyon|30", "Oslo|40"));
  Build();
  EXPECT_THAT(DataFiles(), IsSupersetOf(old_files));
  EXPECT_THAT(CubeRows("SELECT shop_id, sum(amount) FROM sales GROUP BY 1 ORDER BY 1"), ElementsAre("1|30", "2|40"));
  EXPECT_THAT(CubeRows("SELECT sum(amount) FROM sales WHERE channel = 'web'"), ElementsAre("50"));
}

TEST_F(Lifecycle, RemovingAnIndexNeedsNoBuild) {
  ApplyAndBuild(kTwoIndexes);
  const auto old_files = DataFiles();
  EXPECT_THAT(Apply(Yaml(kOneIndex)).models_to_build, IsEmpty());
  EXPECT_THAT(DataFiles(), testing::AllOf(testing::IsSubsetOf(old_files), SizeIs(old_files.size() - 1)));
  EXPECT_THAT(CubeRows(kByCity), ElementsAre("Lyon|30", "Oslo|40"));
}

TEST_F(Lifecycle, AChangeOfMeaningLeavesTheOldCubeUntilTheNewOneIsBuilt) {
  ApplyAndBuild();
  const auto old_files = DataFiles();
  const std::string large = "SELECT sum(amount) FROM sales WHERE amount > 10";
  Apply(Yaml("    filter: amount > 10\n"));
  EXPECT_THAT(CubeRows(kTotal), ElementsAre("70"));
  EXPECT_THAT(Rows(large), ElementsAre("60"));
  Build();
  EXPECT_THAT(CubeRows(large), ElementsAre("60"));
  EXPECT_TRUE(Build().was_fresh);
  EXPECT_THAT(DataFiles(), Each(Not(testing::AnyOfArray(old_files))));
}

TEST_F(Lifecycle, TheReportCountsRowsThatAnInnerJoinDropped) {
  Write("sales.csv", std::string(kSales) + "9,web,1\n,web,2\n");
  Apply(Yaml());
  const BuildReport report = Build();
  EXPECT_EQ(report.fact_rows, 5U);
  EXPECT_THAT(report.dropped, ElementsAre(FieldsAre("shop", 2U)));
  EXPECT_THAT(Rows(kTotal), ElementsAre("73"));

  Apply(YamlWith("as: shop", "as: shop, type: left"));
  EXPECT_THAT(Build().dropped, IsEmpty());
  EXPECT_THAT(CubeRows(kTotal), ElementsAre("73"));
}

using Snapshot = ShopHome;

TEST_F(Snapshot, AnswersOnlyWhileItsLookupIsUnchanged) {
  ApplyAndBuild();
  AddSale();
  EXPECT_THAT(Rows("SELECT city FROM shops", sql::RoutePolicy::kCube), ElementsAre("Lyon", "Oslo"));
  Write("shops.csv", "id,city\n1,Lyon\n2,Bergen\n");
  EXPECT_THAT(Rows("SELECT city FROM shops"), ElementsAre("Lyon", "Bergen"));
}

TEST_F(Snapshot, OutlivesItsLookupWhenTheCubeDoes) {
  ApplyAndBuild("    on_stale: cube\n");
  std::filesystem::remove(folder() / "shops.csv");
  EXPECT_THAT(Rows("SELECT city FROM shops"), ElementsAre("Lyon", "Oslo"));
  EXPECT_TRUE(Stats("SELECT city FROM shops").stale_warning);
}

}  // namespace
}  // namespace kyanite::engine
