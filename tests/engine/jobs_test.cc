#include <atomic>

#include "catalog/catalog.h"
#include "engine/home.h"
#include "engine/monthly_home.h"

namespace kyanite::engine {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Jobs = MonthlyHome;

TEST_F(Jobs, ABuildLeavesItsStepsAndLogUnlessItHadNothingToDo) {
  const BuildReport report = BuildMonthly();
  Build();
  const std::vector<catalog::Job> jobs = engine().Jobs();
  ASSERT_EQ(jobs.size(), 1);
  EXPECT_EQ(jobs[0].id, report.job);
  EXPECT_EQ(jobs[0].state, catalog::JobState::kFinished);
  EXPECT_THAT(jobs[0].steps, Contains(testing::FieldsAre("reading facts", 1, testing::_)));
  EXPECT_THAT(jobs[0].log, Contains(HasSubstr("3 segments in 2024-01-01..2024-04-01")));
  EXPECT_THAT([&] { engine().Resume(report.job, {}); }, IsRefused(ErrorCode::kConflict, "FINISHED"));
}

TEST_F(Jobs, AJobThatHasEndedNoLongerHoldsItsModel) {
  Apply(Monthly());
  const std::atomic<bool> stop = false;
  const std::unique_ptr<PendingJob> job = engine().Submit({.model = "retail"}, stop);
  job->Run();
  EXPECT_THAT(engine().EditSegments("retail", SegmentEdit::kDrop, {}, false), testing::Not(IsEmpty()));
}

TEST_F(Jobs, AResumedRefreshKeepsTheSegmentsThatItFinished) {
  WriteSales("next year", "2025-01-10,2,di,32\n");  // One year's small segments are published together.
  BuildMonthly();
  Engine serial({.home = options().home, .threads = 1, .cluster = options().cluster});
  std::atomic<bool> stop = false;
  const auto stop_after_one = [&stop](std::string_view step, double done) {
    stop = step == "writing indexes" && done >= 0.75;
  };
  EXPECT_THAT([&] { serial.Build("retail", {.force = true, .control = {.progress = stop_after_one, .stop = &stop}}); },
              IsRefused(ErrorCode::kStopped, "kyanite resume 2"));
  EXPECT_EQ(engine().Jobs().back().state, catalog::JobState::kStopped);
  ExpectRight(sql::ServedBy::kCube);
  EXPECT_THAT(engine().Resume(2, {}).built, ElementsAre("2025-01-01..2025-02-01"));
  EXPECT_EQ(engine().Jobs().back().state, catalog::JobState::kFinished);
}

TEST_F(Jobs, AFailedJobKeepsItsErrorAndCanBeResumedOrDiscarded) {
  Apply(Monthly());
  Write("shops.csv", "id,city,phone\n1,Lyon,a\n1,Oslo,b\n");
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT([&] { Build(); }, IsRefused(ErrorCode::kDuplicateLookupKey, "shops"));
  }
  EXPECT_EQ(engine().Jobs().at(0).state, catalog::JobState::kError);
  EXPECT_THAT(engine().Jobs().at(0).log, Contains(HasSubstr("is not unique")));
  EXPECT_EQ(engine().Halt(1, catalog::JobState::kDiscarded).state, catalog::JobState::kDiscarded);
  EXPECT_THAT([&] { engine().Resume(1, {}); }, IsRefused(ErrorCode::kConflict, "DISCARDED"));
  Write("shops.csv", "id,city,phone\n1,Lyon,a\n2,Oslo,bb\n");
  EXPECT_EQ(engine().Resume(2, {}).built.size(), 3);
}

TEST_F(Jobs, AMergeThatDiedAfterPublishingCanBeResumed) {
  BuildMonthly();
  const uint64_t merge = engine().Merge("retail", {}, {}).job;
  Home(options()).catalog().UpdateJob("default", merge,
                                      [](catalog::Job& job) { job.state = catalog::JobState::kRunning; });
  EXPECT_EQ(engine().Jobs().back().state, catalog::JobState::kError);
  EXPECT_EQ(engine().Resume(merge, {}).segments, 1);
}

using Backups = MonthlyHome;

TEST_F(Backups, VerifyFindsSilentDamageInAnyFileAndABuildRepairsIt) {
  BuildMonthly("    indexes: [{dimensions: [city]}, {dimensions: [day, shop_id, city]}]\n");
  const size_t files = DataFiles().size();
  EXPECT_EQ(engine().Verify(std::nullopt, {}).files, files);
  const fs::path saved = folder() / "saved";
  engine().Backup(saved);
  for (size_t position = 0; position < files; ++position) {
    const fs::path home = folder() / fmt::format("copy{}", position);
    Engine({.home = saved}).Backup(home);
    const fs::path file = home / DataFiles().at(position).lexically_relative(folder() / "home");
    Spoil(file);
    Engine copy({.home = home});
    EXPECT_THAT(copy.Verify(std::nullopt, {}).damaged, ElementsAre(testing::Field(&DamageReport::path, file.string())));
    EXPECT_FALSE(copy.Build("retail", {}).was_fresh) << file;
    EXPECT_THAT(copy.Verify(std::nullopt, {}).damaged, IsEmpty()) << file;
    EXPECT_EQ(RowsOf(copy.Connect()->Execute(kEverything, sql::RoutePolicy::kCube)),
              Rows(kEverything, sql::RoutePolicy::kSource))
        << file;
  }
}

TEST_F(Backups, AFrozenSegmentWithoutItsSourceIsNotRepairedByDroppingIt) {
  BuildMonthly();
  engine().EditSegments("retail", SegmentEdit::kFreeze, {}, false);
  fs::remove_all(folder() / "sales");
  engine().Backup(folder() / "saved");
  for (const fs::path& file : DataFiles()) {
    fs::resize_file(file, 10);
  }
  EXPECT_THAT([&] { Build(); }, IsRefused(ErrorCode::kDataLoss, "is damaged", "backup"));
  fs::copy(folder() / "saved/data", folder() / "home/data",
           fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  EXPECT_THAT(Rows(kTotal, sql::RoutePolicy::kCube), ElementsAre("31"));
  EXPECT_THAT(Build().notes, IsEmpty());
}

TEST_F(Backups, VerifyCollectsFilesThatNothingRefersTo) {
  BuildMonthly();
  Write("home/data/retail-0123456789abcdef/left.parquet", "x");
  EXPECT_EQ(engine().Verify(std::nullopt, {}).collected_files, 1);
  EXPECT_THAT([&] { engine().Backup(folder() / "sales"); }, IsRefused(ErrorCode::kConflict, "not empty"));
  EXPECT_THAT([&] { engine().Backup("s3://bucket/saved"); }, IsRefused(ErrorCode::kBadRequest, "local folder"));
}

}  // namespace
}  // namespace kyanite::engine
