#include "engine/monthly_home.h"

namespace kyanite::engine {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

using Segmented = MonthlyHome;

TEST_F(Segmented, OnePassBuildsEveryMonthAndOneForNull) {
  WriteSales("04", ",1,eve,32\n");
  const BuildReport report = BuildMonthly();
  EXPECT_THAT(report.built, ElementsAre(kJanuary, kFebruary, kMarch, "null"));
  EXPECT_EQ(report.files_read, 4);
  ExpectRight(sql::ServedBy::kCube);
  EXPECT_EQ(StaleCause(), std::nullopt);
  EXPECT_TRUE(Build().was_fresh);
}

TEST_F(Segmented, AnAddedFileIsAnsweredAtOnceAndBuiltAlone) {
  BuildMonthly();
  WriteSales("late", "2024-01-20,2,ann,32\n2024-01-21,2,new,64\n2024-04-01,1,bob,128\n");
  EXPECT_THAT(StaleCause(), Optional(EndsWith("late.csv is new")));
  ExpectRight(sql::ServedBy::kMixed);
  EXPECT_THAT([&] { return Rows(kEverything, sql::RoutePolicy::kCube); },
              IsRefused(ErrorCode::kNoRoute, "late.csv is new"));
  const std::vector<std::string> expected = Rows(kEverything, sql::RoutePolicy::kSource);

  for (const char* old : {"01", "02", "03"}) {
    ForbidOpening(folder() / "sales" / (std::string(old) + ".csv"));
  }
  EXPECT_EQ(RowsOf(engine().Connect()->Execute(kEverything, sql::RoutePolicy::kAuto)), expected);
  EXPECT_THAT(Build().built, ElementsAre(kJanuary, "2024-04-01..2024-05-01"));
  EXPECT_EQ(Rows(kEverything, sql::RoutePolicy::kCube), expected);
}

TEST_F(Segmented, AChangedFileRedoesOnlyItsSegmentsFromTheirFiles) {
  WriteSales("also", "2024-02-10,2,fay,32\n2024-03-01,2,fay,64\n");
  BuildMonthly();
  WriteSales("02", "2024-02-02,2,ann,1000\n");
  ExpectRight(sql::ServedBy::kMixed);
  const std::vector<std::string> expected = Rows(kEverything, sql::RoutePolicy::kSource);
  ForbidOpening(folder() / "sales/01.csv");
  ForbidOpening(folder() / "sales/03.csv");
  EXPECT_THAT(Build().built, ElementsAre(kFebruary));
  EXPECT_EQ(Rows(kEverything, sql::RoutePolicy::kCube), expected);
}

TEST_F(Segmented, ARemovedFileTakesItsRowsAlong) {
  BuildMonthly();
  fs::remove(folder() / "sales/02.csv");
  ExpectRight(sql::ServedBy::kCube);
  EXPECT_THAT(StaleCause(), Optional(EndsWith("02.csv is gone")));
  EXPECT_THAT(Build().notes, ElementsAre(HasSubstr(kFebruary)));
  EXPECT_THAT(Segments(), ElementsAre(HasSubstr(kJanuary), HasSubstr(kMarch)));
}

TEST_F(Segmented, AMissingFolderStopsTheBuild) {
  Write("sales/old/12.csv", std::string(kHeader) + "2023-12-01,1,gus,32\n");
  BuildMonthly();
  fs::rename(folder() / "sales/old", folder() / "away");
  EXPECT_THAT([&] { Build(); }, IsRefused(ErrorCode::kDataLoss, "sales/old", "--allow-data-loss"));
  fs::rename(folder() / "away", folder() / "sales/old");
  EXPECT_TRUE(Build().was_fresh);
  fs::remove_all(folder() / "sales/old");
  EXPECT_EQ(Build({.allow_data_loss = true}).segments, 3);
}

TEST_F(Segmented, ASourceThatCannotBeListedIsNotTakenAsEmpty) {
  BuildMonthly();
  engine().EditSegments("retail", SegmentEdit::kFreeze, {Between("2024-01-01", "2024-02-01")}, false);
  fs::rename(folder() / "sales", folder() / "away");
  fs::create_directory(folder() / "sales");
  EXPECT_THAT([&] { return Rows(kTotal); }, IsRefused(ErrorCode::kNotFound, "No file found"));
  EXPECT_THAT([&] { Build(); }, IsRefused(ErrorCode::kNotFound, "No file found"));
}

TEST_F(Segmented, AMistypedYearAgesNothingForGood) {
  WriteSales("future", "2204-03-05,1,ann,32\n");
  EXPECT_EQ(BuildMonthly("    settings: {retention_days: 90}\n").segments, 4);
  WriteSales("future", "2025-03-05,1,ann,32\n");
  EXPECT_EQ(Build().segments, 1);
  fs::remove(folder() / "sales/future.csv");
  EXPECT_EQ(Build().segments, 3);
}

TEST_F(Segmented, AFrozenSegmentWhoseFileWasRewrittenIsGuarded) {
  BuildMonthly();
  engine().EditSegments("retail", SegmentEdit::kFreeze, {Between("2024-01-01", "2024-02-01")}, false);
  WriteSales("01", "2024-04-01,1,ann,32\n");
  EXPECT_THAT([&] { Apply(Monthly("    filter: amount > 0\n")); },
              IsRefused(ErrorCode::kDataLoss, "01.csv has changed"));
}

TEST_F(Segmented, AnArchiveKeepsTheTypesOfItsColumns) {
  WriteSales("04", "2024-04-01,1,ann,0.5\n");
  BuildMonthly();
  engine().EditSegments("retail", SegmentEdit::kFreeze, {}, false);
  fs::remove_all(folder() / "sales");
  WriteSales("05", "2024-05-01,1,ann,32\n");
  Build();
  EXPECT_THAT(Rows(kTotal, sql::RoutePolicy::kCube), ElementsAre("63.5"));
}

TEST_F(Segmented, ADamagedGlobalDictionaryIsNotTrustedForPendingRows) {
  BuildMonthly();
  for (const fs::path& file : DataFiles()) {
    if (file.filename().string().starts_with("values")) {
      WriteParquet(file.lexically_relative(folder()), "SELECT 'nobody' AS value, 0::BIGINT AS id");
    }
  }
  EXPECT_THAT(StaleCause(), Optional(HasSubstr("is damaged")));
  WriteSales("04", "2024-04-01,1,ann,32\n");
  ExpectRight(sql::ServedBy::kSource);
}

TEST_F(Segmented, RangesThatAreNotBuiltComeFromTheSource) {
  Apply(Monthly());
  EXPECT_THAT(Build({.range = Between("2024-01-15", "2024-02-02")}).built, ElementsAre(kJanuary, kFebruary));
  EXPECT_THAT(Segments(), ElementsAre(EndsWith("fresh"), EndsWith("fresh"), EndsWith("missing")));
  ExpectRight(sql::ServedBy::kMixed);
  ExpectRight(sql::ServedBy::kCube, "SELECT sum(amount) FROM sales WHERE day < '2024-03-01'");
  ExpectRight(sql::ServedBy::kCube,
              "SELECT sum(amount) FROM sales WHERE date_trunc('month', day) IN ('2024-02-01', NULL)");
  ExpectRight(sql::ServedBy::kSource, "SELECT sum(amount) FROM sales WHERE day >= '2024-03-01'");
  EXPECT_EQ(Build().files_read, 1);
}

TEST_F(Segmented, PendingRowsThatAnInnerJoinDropsSendTheQueryToTheSource) {
  BuildMonthly();
  WriteSales("orphan", "2024-03-11,9,ann,32\n");
  ExpectRight(sql::ServedBy::kSource, kTotal);
  ExpectRight(sql::ServedBy::kMixed);
}

TEST_F(Segmented, RowsThatAnInnerJoinDroppedFollowTheFilesAndTheLookup) {
  for (int file = 0; file < 10; ++file) {
    WriteSales(fmt::format("orphan{}", file), fmt::format("2024-03-11,{},ann,32\n", 10 + file));
    BuildMonthly();
    ExpectRight(sql::ServedBy::kCube, kTotal);
  }
  WriteSales("orphan3", "2024-03-11,13,ann,64\n");
  ExpectRight(sql::ServedBy::kSource, kTotal);
  Build();
  ExpectRight(sql::ServedBy::kCube, kTotal);

  Write("shops.csv", "id,city,phone\n1,Lyon,a\n13,Rome,c\n");
  ExpectRight(sql::ServedBy::kSource, kTotal);
  Build();
  ExpectRight(sql::ServedBy::kCube, kTotal);
  ExpectRight(sql::ServedBy::kCube);
  EXPECT_TRUE(Build().was_fresh);
}

TEST_F(Segmented, OnStaleCubeAnswersWithoutThePendingRowsAndSaysSo) {
  BuildMonthly("    on_stale: cube\n");
  WriteSales("04", "2024-04-01,1,eve,32\n");
  EXPECT_THAT(Rows(kTotal, sql::RoutePolicy::kCube), ElementsAre("31"));
  EXPECT_THAT(Stats(kTotal).stale_warning, Optional(HasSubstr("04.csv is new")));
}

TEST_F(Segmented, MergingReadsNoSourceAndKeepsTakingRows) {
  BuildMonthly();
  WriteSales("more", "2024-02-03,2,zed,32\n");
  Build();
  const std::vector<std::string> expected = Rows(kEverything, sql::RoutePolicy::kSource);
  ForbidOpening(folder() / "sales/01.csv");
  ForbidOpening(folder() / "sales/02.csv");
  EXPECT_THAT(engine().Merge("retail", Between("2024-01-01", "2024-03-15"), {}).built,
              ElementsAre("2024-01-01..2024-03-01"));
  EXPECT_EQ(Rows(kEverything, sql::RoutePolicy::kCube), expected);
  WriteSales("late", "2024-02-04,2,zed,64\n");
  EXPECT_THAT(Build().built, ElementsAre("2024-01-01..2024-03-01"));
  EXPECT_THAT(Rows("SELECT sum(amount), count(DISTINCT buyer) FROM sales", sql::RoutePolicy::kCube),
              ElementsAre("127|5"));
}

TEST_F(Segmented, MergingAcrossRowsThatAreNotBuiltIsRefused) {
  BuildMonthly();
  engine().EditSegments("retail", SegmentEdit::kDrop, {Between("2024-02-01", "2024-03-01")}, false);
  EXPECT_THAT([&] { engine().Merge("retail", {}, {}); }, IsRefused(ErrorCode::kConflict, kFebruary, "not built"));
  ExpectRight(sql::ServedBy::kMixed);
}

TEST_F(Segmented, SettingsMergeFreezeAndExpire) {
  WriteSales("00", "2023-06-01,1,old,32\n");
  WriteSales("05", "2024-05-01,1,eve,64\n");
  BuildMonthly("    settings: {auto_merge: [quarter], freeze_after_days: 60, retention_days: 200}\n");
  EXPECT_THAT(Segments(), ElementsAre("2023-06-01..2023-07-01 expired", "2024-01-01..2024-04-01 frozen",
                                      "2024-05-01..2024-06-01 fresh"));
  EXPECT_EQ(StaleCause(), std::nullopt);
  EXPECT_TRUE(Build().was_fresh);
  ExpectRight(sql::ServedBy::kMixed);
  fs::remove(folder() / "sales/00.csv");
  ExpectRight(sql::ServedBy::kCube);
}

TEST_F(Segmented, FrozenSegmentsOutliveTheirFiles) {
  BuildMonthly();
  EXPECT_EQ(engine().EditSegments("retail", SegmentEdit::kFreeze, {.older_than_days = 30}, false).size(), 2);
  fs::remove(folder() / "sales/01.csv");
  EXPECT_THAT(Build({.force = true}).built, ElementsAre(kMarch));
  EXPECT_THAT(Rows(kTotal, sql::RoutePolicy::kCube), ElementsAre("31"));
  EXPECT_EQ(Stats(kTotal).stale_warning, std::nullopt);
  EXPECT_THAT([&] { return Rows("SELECT median(amount) FROM sales"); },
              IsRefused(ErrorCode::kDataLoss, "would lack rows", "01.csv"));

  WriteSales("late", "2024-01-07,1,ann,100\n");
  EXPECT_THAT(Rows(kTotal), ElementsAre("131"));
  Build();
  EXPECT_THAT(Rows(kTotal, sql::RoutePolicy::kCube), ElementsAre("131"));
  for (const SegmentEdit edit : {SegmentEdit::kThaw, SegmentEdit::kDrop}) {
    EXPECT_THAT([&] { engine().EditSegments("retail", edit, {}, false); }, IsRefused(ErrorCode::kDataLoss, "01.csv"));
  }

  engine().EditSegments("retail", SegmentEdit::kFreeze, {}, false);
  fs::remove_all(folder() / "sales");
  Build();
  EXPECT_THAT(Rows(kTotal, sql::RoutePolicy::kCube), ElementsAre("131"));
}

TEST_F(Segmented, AnAddedIndexIsBuiltForEverySegment) {
  const std::string first = "    indexes:\n      - dimensions: [city]\n";
  BuildMonthly(first);
  Write("shops.csv", "id,city,phone\n1,Lyon,a\n2,Oslo,b\n3,Bern,c\n");  // Its dictionary grows.
  EXPECT_EQ(BuildMonthly(first + "      - dimensions: [day, city]\n").built.size(), 3);
  ExpectRight(sql::ServedBy::kCube);
  ExpectRight(
      sql::ServedBy::kCube,
      "SELECT day, city, count(DISTINCT buyer) FROM sales JOIN shops ON shop_id = id GROUP BY ALL ORDER BY ALL");
}

TEST_F(Segmented, AFileThatWidensAColumnRetiresWhatReadsIt) {
  BuildMonthly();
  WriteSales("04", "2024-04-01,1,eve,0.5\n");
  ExpectRight(sql::ServedBy::kSource);
  EXPECT_EQ(Build().built.size(), 4);
  ExpectRight(sql::ServedBy::kCube);
}

TEST_F(Segmented, AFileThatLacksAColumnGivesNull) {
  BuildMonthly();
  Write("sales/04.csv", "amount,day,shop_id\n32,2024-04-01,1\n");
  ExpectRight(sql::ServedBy::kMixed);
  EXPECT_EQ(Build().files_read, 1);
  ExpectRight(sql::ServedBy::kCube);
}

TEST_F(Segmented, AValueThatIsNoDateIsNamed) {
  Write("t.csv", "d\n20240131\n20240231\n");
  Apply(
      R"({tables: [{name: t, path: t.csv}], models: [{name: m, fact: t, partition: {column: d, every: day, format: "%Y%m%d"}}]})");
  EXPECT_THAT([&] { Build(); }, IsRefused(ErrorCode::kBadSource, "t.csv", "'20240231'", "%Y%m%d"));
}

TEST_F(Segmented, AModelWithoutAPartitionTakesInAnAddedFileAlone) {
  std::string yaml = Monthly();
  Apply(yaml.erase(yaml.find("    partition")));
  Build();
  WriteSales("04", "2024-04-01,1,ann,32\n");
  ExpectRight(sql::ServedBy::kMixed);
  EXPECT_EQ(Build().files_read, 1);
  ExpectRight(sql::ServedBy::kCube);
}

TEST_F(Segmented, AGlobalDictionaryKeepsItsNumbersWhenItIsCompacted) {
  BuildMonthly();
  for (int day = 0; day < 35; ++day) {
    WriteSales(fmt::format("d{}", day),
               fmt::format("2024-04-01,1,b{0},1\n2024-04-01,1,b{1},1\n2024-04-01,1,ann,1\n", day, day / 2));
    Build();
  }
  EXPECT_THAT(Rows("SELECT count(DISTINCT buyer) FROM sales", sql::RoutePolicy::kCube), ElementsAre("39"));
  EXPECT_LT(DataFiles().size(), 25);
}

using ChangingLookup = MonthlyHome;

TEST_F(ChangingLookup, NewKeysAndUnusedColumnsOnlyRefreshTheSnapshot) {
  BuildMonthly();
  Write("shops.csv", "id,city,phone\n1,Lyon,z\n2,Oslo,b\n3,Bern,c\n");
  ExpectRight(sql::ServedBy::kCube);
  const std::string by_phone = "SELECT phone, sum(amount) FROM sales JOIN shops ON shop_id = id GROUP BY 1 ORDER BY 1";
  const std::vector<std::string> expected = Rows(by_phone);
  ForbidOpening(folder() / "sales/01.csv");
  const BuildReport report = Build();
  EXPECT_THAT(report.built, IsEmpty());
  EXPECT_EQ(report.files_read, 0);
  EXPECT_EQ(Rows(by_phone, sql::RoutePolicy::kCube), expected);
}

TEST_F(ChangingLookup, OnlySegmentsThatReferToAChangedRowAreRebuilt) {
  WriteSales("orphan", "2024-02-11,9,ann,32\n2024-03-11,8,ann,64\n");
  BuildMonthly();
  Write("shops.csv", "id,city,phone\n1,Lyon,a\n2,Oslo,b\n9,Rome,c\n");
  EXPECT_THAT(Build().built, ElementsAre(kFebruary));
  ExpectRight(sql::ServedBy::kCube);
  Write("shops.csv", "id,city,phone\n1,Lyon,a\n2,Bergen,b\n9,Rome,c\n");
  EXPECT_THAT(Build().built, ElementsAre(kJanuary, kMarch));
  ExpectRight(sql::ServedBy::kCube);
}

TEST_F(ChangingLookup, ARepeatedKeyFailsTheBuildEvenIfNothingRefersToIt) {
  BuildMonthly();
  Write("shops.csv", "id,city,phone\n1,Lyon,a\n2,Oslo,b\n7,Bern,c\n7,Rome,d\n");
  EXPECT_THAT([&] { Build(); }, IsRefused(ErrorCode::kDuplicateLookupKey, "(7)"));
}

TEST_F(ChangingLookup, AFilterOnTheLookupMayLetOldRowsIn) {
  BuildMonthly("    filter: city = 'Lyon'\n");
  Write("shops.csv", "id,city,phone\n1,Lyon,a\n2,Lyon,bb\n");
  EXPECT_THAT(Build().built, ElementsAre(kJanuary, kMarch));
  ExpectRight(sql::ServedBy::kCube, "SELECT sum(amount) FROM sales JOIN shops ON shop_id = id WHERE city = 'Lyon'");
}

TEST_F(ChangingLookup, KeepLeavesBuiltValuesAndMarksAnswersThatUseThem) {
  BuildMonthly("", ", on_change: keep");
  Write("shops.csv", "id,city,phone\n1,Paris,a\n2,Oslo,b\n");
  WriteSales("04", "2024-04-01,1,eve,32\n");
  EXPECT_THAT(Build().built, ElementsAre("2024-04-01..2024-05-01"));
  EXPECT_THAT(Rows(kByCity), ElementsAre("Lyon|13", "Oslo|18", "Paris|32"));
  EXPECT_THAT(Stats(kByCity).stale_warning, Optional(HasSubstr("shops")));
  ExpectRight(sql::ServedBy::kCube, kTotal);
  ExpectRight(
      sql::ServedBy::kCube,
      "SELECT city, sum(amount) FROM sales JOIN shops ON shop_id = id WHERE day >= '2024-03-01' GROUP BY 1 ORDER BY 1");
  EXPECT_TRUE(Build().was_fresh);
  Build({.force = true});
  ExpectRight(sql::ServedBy::kCube);
}

TEST_F(ChangingLookup, KeepHoldsForDerivedColumnsToo) {
  BuildMonthly("", ", on_change: keep");
  Write("shops.csv", "id,city,phone\n1,Lyon,new\n2,Oslo,b\n");
  WriteSales("04", "2024-04-01,1,eve,32\n");
  const std::string by_phone = "SELECT phone, sum(amount) FROM sales JOIN shops ON shop_id = id GROUP BY 1 ORDER BY 1";
  for (int builds = 0; builds < 2; ++builds) {
    EXPECT_THAT(Rows(by_phone), ElementsAre("a|13", "b|18", "new|32"));
    EXPECT_TRUE(Stats(by_phone).stale_warning);
    Build();
  }
}

TEST_F(ChangingLookup, ClosingAVersionRebuildsOnlyWhatComesAfter) {
  const std::string shops = "id,city,since,until\n2,Oslo,2020-01-01,2030-01-01\n1,Lyon,2020-01-01,";
  Write("shops.csv", shops + "2030-01-01\n");
  BuildMonthly("", " AND day >= since AND day < until");
  Write("shops.csv", shops + "2024-02-15\n1,Paris,2024-02-15,2030-01-01\n");
  EXPECT_THAT(Build().built, ElementsAre(kFebruary));
  ExpectRight(sql::ServedBy::kCube,
              "SELECT city, sum(amount) FROM sales JOIN shops ON shop_id = id AND day >= since AND day < until GROUP "
              "BY 1 ORDER BY 1");
}

TEST_F(ChangingLookup, OverlappingVersionsFailTheBuild) {
  Write("shops.csv",
        "id,city,since,until\n1,Lyon,2020-01-01,2024-02-02\n1,Paris,2024-02-01,2030-01-01\n2,Oslo,2020-01-01,2030-01-"
        "01\n");
  EXPECT_THAT([&] { BuildMonthly("", " AND day >= since AND day < until"); },
              IsRefused(ErrorCode::kDuplicateLookupKey, "(1) has 2 overlapping versions"));
}

}  // namespace
}  // namespace kyanite::engine
