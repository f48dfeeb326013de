#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/output/report_text.h"
#include "cli/output/table_format.h"
#include "cli/output/terminal_text.h"
#include "report/csv_format.h"
#include "report/json_format.h"

namespace kyanite::cli {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Row = std::vector<std::optional<std::string_view>>;

sql::ResultColumn Text(const char* name) {
  return {.name = name, .type = "VARCHAR", .kind = sql::CellKind::kText};
}

sql::ResultColumn Number(const char* name) {
  return {.name = name, .type = "DOUBLE", .kind = sql::CellKind::kNumber};
}

sql::QueryResult Result(std::vector<sql::ResultColumn> columns, const std::vector<Row>& rows) {
  return sql::TextResult(std::move(columns), [&rows](const sql::RowVisitor& visit) {
    for (const Row& row : rows) {
      visit(row);
    }
  });
}

template <typename Writer, typename Value>
std::string Written(Writer write, Value value) {  // NOLINT(performance-unnecessary-value-param): rows are taken.
  std::string text;
  report::Output out([&](std::string_view piece) { text += piece; });
  write(value, out);
  out.Flush();
  return text;
}

void WritePlainCsv(sql::QueryResult& result, report::Output& out) {
  report::WriteCsv(result, report::Formulas::kAsTheyAre, out);
}

TEST(Csv, TellsNullFromEmptyText) {
  EXPECT_EQ(Written(WritePlainCsv, Result({Text("a"), Text("b")}, {{std::nullopt, ""}, {"x", std::nullopt}})),
            "a,b\n,\"\"\nx,\n");
}

TEST(Csv, QuotesOnlyWhatNeedsIt) {
  EXPECT_EQ(Written(WritePlainCsv, Result({Text("a,b")}, {{"say \"hi\""}, {"x\ny"}, {"x\ry"}, {"x y"}})),
            "\"a,b\"\n\"say \"\"hi\"\"\"\n\"x\ny\"\n\"x\ry\"\nx y\n");
}

TEST(Json, KeepsEveryDigitAndStaysValid) {
  const sql::QueryResult result = Result(
      {Number("n")},
      {{"1204.50"}, {"170141183460469231731687303715884105727"}, {".123"}, {"-.123"}, {"1e+20"}, {"-inf"}, {"nan"}});
  EXPECT_THAT(Written(report::WriteJson, result),
              StartsWith(R"({"columns":[{"name":"n","type":"DOUBLE"}],"rows":[[1204.50],)"
                         R"([170141183460469231731687303715884105727],[0.123],[-0.123],[1e+20],["-inf"],["nan"]],)"));
}

TEST(Json, EscapesTextAndReplacesBadBytes) {
  const sql::QueryResult result = Result({Text("t"), {.name = "b", .type = "BOOLEAN", .kind = sql::CellKind::kBoolean}},
                                         {{"a\"\\\n", "true"}, {"é\xff", std::nullopt}, {"12", "false"}});
  EXPECT_THAT(Written(report::WriteJson, result), HasSubstr(R"([["a\"\\\n",true],["é�",null],["12",false]])"));
}

TEST(Json, ReportsEveryStatistic) {
  sql::QueryResult result = Result({Text("t")}, {});
  result.stats = {.indexes = {{.name = "retail/7f3a"}},
                  .rows_scanned = 412,
                  .bytes_scanned = 3296,
                  .files_scanned = 1,
                  .files_total = 7,
                  .elapsed_ms = 0.41,
                  .stale_warning = "changed",
                  .built_at = "2024-05-01T06:00:00Z"};
  result.stats.as_of = "2024-05-01T05:59:00Z";
  EXPECT_THAT(Written(report::WriteJson, result),
              EndsWith(R"("rows":[],"stats":{"served_by":"cube","indexes":["retail/7f3a"],"rows_scanned":412,)"
                       R"("bytes_scanned":3296,"files_scanned":1,"files_total":7,"elapsed_ms":0.410,"reason":null,)"
                       R"("stale":true,"approximate":false,"built_at":"2024-05-01T06:00:00Z","full_scan":false,)"
                       R"("as_of":"2024-05-01T05:59:00Z"}})"
                       "\n"));
}

TEST(Json, PutsAnErrorOnOneLine) {
  EXPECT_EQ(Written(report::WriteErrorJson, "bad\nSQL"), "{\"error\":{\"message\":\"bad\\nSQL\"}}\n");
}

TEST(Json, ListsAPlansNamesAsArrays) {
  const engine::PlanReport plan{.indexes = {{.id = "7f3a", .dimensions = {"day", "shop.city"}}}};
  EXPECT_EQ(Written(report::WritePlanJson, plan),
            R"({"indexes":[{"id":"7f3a","dimensions":["day","shop.city"],"measures":[],"origin":"group",)"
            R"("built":false,"rows":null,"bytes":null,"estimated_rows":null,)"
            R"("estimated_bytes":null}],"estimated_expansion_rate":null,"joints":[],"warnings":[]})"
            "\n");
}

TEST(Table, AlignsByDisplayWidth) {
  const sql::QueryResult result = Result({Text("city"), Number("n")},
                                         {{"東京都", "5"}, {"Orle\u0301ans", "1204.50"}, {std::nullopt, std::nullopt}});
  EXPECT_EQ(Written(WriteTable, result),
            "city           n\n"
            "-------  -------\n"
            "東京都         5\n"
            "Orle\u0301ans  1204.50\n"
            "NULL        NULL\n");
}

TEST(Table, EscapesControlCharactersInNamesAndValues) {
  EXPECT_EQ(Written(WriteTable, Result({Text("a\tb")}, {{"\x1b[2J\n"}})), "a\\tb\n---------\n\\x1b[2J\\n\n");
}

TEST(TerminalText, EscapesEightBitControlsAndBrokenUtf8) {
  EXPECT_EQ(Printable("\xc2\x9b \x7f \x9b \xc0\x9b \xed\xa0\x80 \xe6\x9d"),
            R"(\u009b \x7f \x9b \xc0\x9b \xed\xa0\x80 \xe6\x9d)");
}

TEST(Formats, AStatementWithoutColumnsPrintsOnlyInJson) {
  const sql::QueryResult result;
  EXPECT_EQ(Written(WriteTable, result), "");
  EXPECT_EQ(Written(WritePlainCsv, result), "");
  EXPECT_THAT(Written(report::WriteJson, result), StartsWith(R"({"columns":[],"rows":[],"stats":{)"));
}

TEST(ReportText, SaysWhatAnswered) {
  sql::QueryResult result = Result({Text("t")}, {{"x"}});
  result.stats = {.indexes = {{.name = "retail/7f3a"}}, .elapsed_ms = 0.41};
  EXPECT_EQ(DescribeAnswer(result), "1 row in 0.41 ms, from index retail/7f3a");
  result.stats = {.served_by = sql::ServedBy::kSource, .elapsed_ms = 1500, .reason = "buyer is not a dimension"};
  EXPECT_EQ(DescribeAnswer(result), "1 row in 1.50 s, from the source: buyer is not a dimension");
}

TEST(ReportText, AdvisesALeftJoinForDroppedRows) {
  const engine::BuildReport report{.model = "retail", .dropped = {{.join = "shop", .rows = 1200}}};
  EXPECT_THAT(Written(WriteBuildText, report),
              HasSubstr("'shop' dropped 1,200 rows without a match. To keep such rows, make it `type: left`."));
}

}  // namespace
}  // namespace kyanite::cli
