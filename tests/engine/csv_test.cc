#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <string>
#include <tuple>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "engine/test_home.h"
#include "model/definition_reader.h"
#include "source/files/file_listing.h"
#include "source/source.h"
#include "sql/database.h"
#include "sql/duckdb/plain_database.h"

namespace kyanite::engine {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string Repeat(const std::string& text, size_t times) {
  std::string repeated;
  for (size_t done = 0; done < times; ++done) {
    repeated += text;
  }
  return repeated;
}

std::string Utf16(std::string_view ascii, bool big_endian) {
  std::string bytes = big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char letter : ascii) {
    bytes += big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
  }
  return bytes;
}

class CsvTest : public ::testing::Test {
 protected:
  /// Defines table t on the folder `data`. `keys` are further keys of the table.
  void Define(const std::string& keys = "") { home_.Apply(fmt::format("tables: [{{name: t, path: data, {}}}]", keys)); }

  std::vector<std::string> Rows() { return home_.Rows("FROM t ORDER BY ALL"); }

  std::vector<std::string> Read(const std::string& content, const std::string& keys = "") {
    home_.Write("data/t.csv", content);
    Define(keys);
    return Rows();
  }

  template <typename Action>
  static std::string FailureOf(const Action& action) {
    try {
      action();
    } catch (const UserError& error) {
      return error.what();
    }
    return "no error";
  }

  std::string Refusal(const std::string& content, const std::string& keys = "") {
    home_.Write("data/t.csv", content);
    const std::string message = FailureOf([&] { Define(keys); });
    EXPECT_THAT(message, HasSubstr("t.csv"));
    return message;
  }

  /// Has `row` as line 30002, far past any sample.
  static std::string WithLate(const std::string& row) { return "day,n\n" + Repeat("2024-01-01,1\n", 30000) + row; }

  void ExpectSameAsDuckDb(const std::string& glob, const std::string& arguments = "") {
    const std::string read = fmt::format("read_csv({}{})", QuoteText((home_.folder() / glob).string()), arguments);
    for (const char* sql : {"SELECT column_name, column_type FROM (DESCRIBE FROM {})", "FROM {} ORDER BY ALL"}) {
      EXPECT_EQ(home_.Rows(fmt::format(fmt::runtime(sql), "t")),
                RowsOf(plain_.Execute(fmt::format(fmt::runtime(sql), read))));
    }
  }

  TestHome home_;
  sql::PlainDatabase plain_;
};

TEST_F(CsvTest, CleanFilesReadAsInDuckDb) {
  for (const std::string& content : std::vector<std::string>{
           "a,b,c,d,e\n1,2.5,true,2024-01-31,2024-01-31 10:00:00\n2,,false,,\n",
           "a,b\n",
           "1,x\n2,y\n",
           "a\n1\n\n2\n",
           "a,a,,it's\n1,2,3,4\n",
           ",a\n0,x\n1,y\n",
           "a,b\n1,\"x,\n\"\"y\"\"\"\n2,5\" disk\n",
           "\"a\nb\",c\n1,x\n",
           "a,b\n1,\"x\\\"y\"\n",
           "a,b\n1,'x,y'\n2,'z'\n",
           "a|b\n007|x, y\n010|z, w\n",
           "a,b\n01/02/2024,10.0.0.1\n13/02/2024,192.168.100.200\n",
           "a,b\n2024-01-01,1\n0044-03-15 (BC),2\n",
           "a,b\n" + Repeat("1,9007199254740993\n,2\n", 15000),
           "c" + Repeat(",c", 1499) + "\n1" + Repeat(",2", 1499) + "\n",
       }) {
    SCOPED_TRACE(content.substr(0, 60));
    home_.Write("data/t.csv", content);
    home_.Apply("tables: []", {.prune = true});
    Define();
    ExpectSameAsDuckDb("data/t.csv");
  }
}

TEST_F(CsvTest, ReadsFilesAsPeopleSaveThem) {
  for (const char* content : {
           "\xEF\xBB\xBFid,name\r\n1,x\r\n2,y\r\n",
           "id;name\n1;x\n2;y",
           "id\tname\n1\tx\n2\ty\n",
           "sep=;\nid;name\n1;x\n2;y\n",
           "Sales\nid,name\n1,x\n2,y\n",
           "Sales,\r\n,\r\nid,name\r\n1,x\r\n2,y\r\n",
           "\n\nid,name\n\n1,x\n2,y\n\n",
           "id,name\n1,x\n2,y\n,\n,\n",
           "id,name\n1,x,\n2,y,\n",
           "id,name\n1,x,\n2,y\n",
           "id, name\n1, x\n2, y\n",
           " id , name \n1,x\n2,y\n",
           "id,name\r\n1,x\n2,\"y\"\r\n",
           "Sales,\n\nid,name\r\n1,x\r\n2,y",
           "id,name\n,\n1,x\n\"\",\"\"\n2,y\n",
           "id;name\r\n1;x\r\n  \r\n;;;\r\n ; \n2;y\r\n",
           "id,name\r1,x\r,\r2,y\r",
       }) {
    SCOPED_TRACE(content);
    EXPECT_THAT(Read(content), ElementsAre("1|x", "2|y"));
    EXPECT_THAT(home_.Rows("SELECT sum(id), max(name) FROM t"), ElementsAre("3|y"));
  }
}

TEST_F(CsvTest, KeepsRowsThatLookLikeComments) {
  EXPECT_THAT(Read("a,b\n#1,2\nx,3\n"), ElementsAre("#1|2", "x|3"));
}

TEST_F(CsvTest, AStrayDelimiterDoesNotSplitOneColumn) {
  EXPECT_THAT(Read("tags\nx\ny\na;b\n"), ElementsAre("a;b", "x", "y"));
}

TEST_F(CsvTest, NeitherTitlesNorValuesSwayTheDelimiter) {
  for (const char* content : {
           "a;b\n1,5;2,5\n3,5;4,5\n",
           "Sales, 2024\na;b\n1,5;2,5\n3,5;4,5\n",
           "Sales, 2024\nBy shop, net\n\na;b\n1,5;2,5\n3,5;4,5\n",
           "Sales; net\r\n\r\na\tb\r\n1,5\t2,5\n3,5\t4,5\n",
           "\"a, net\";\"b, net\"\r\n1,5;2,5\n3,5;4,5\n",
           "\"a\nin EUR\";b\n1,5;2,5\n3,5;4,5\n",
       }) {
    EXPECT_THAT(Read(content, "csv: {decimal_separator: ','}"), ElementsAre("1.5|2.5", "3.5|4.5")) << content;
  }
  EXPECT_THAT(Read("1|a, b, c\n2|d\n3|e, f\n4|g\n", "csv: {header: false}"),
              ElementsAre("1|a, b, c", "2|d", "3|e, f", "4|g"));
  EXPECT_THAT(Refusal("a;b\n1\n2;x\n3;y\n"), AllOf(HasSubstr("Line: 2"), HasSubstr("Found: 1")));
}

TEST_F(CsvTest, NamesAFileThatIsEmpty) {
  EXPECT_THAT(Refusal(""), HasSubstr("is empty"));
  EXPECT_THAT(Read("", "csv: {header: false}, columns: {a: int}"), ElementsAre());
}

TEST_F(CsvTest, FollowsItsOptions) {
  EXPECT_THAT(Read("a::b\nNA::\n", "csv: {delimiter: '::', null_text: NA}"), ElementsAre("NULL|"));
  EXPECT_THAT(Read("1,2\n3,4\n", "csv: {header: true}"), ElementsAre("3|4"));
  EXPECT_THAT(Read("a,b\n\"x,1\n", "csv: {quote: ''}"), ElementsAre("\"x|1"));
  EXPECT_THAT(Read("a,b\n~x,y~,1\n", "csv: {quote: '~'}"), ElementsAre("x,y|1"));
  EXPECT_THAT(Read("x,y\na,b\n1,2\n", "csv: {skip: 1}"), ElementsAre("1|2"));
  EXPECT_THAT(Read("a,b\n1,\xE9\n", "csv: {encoding: latin-1}"), ElementsAre("1|é"));
  EXPECT_THAT(Read(Utf16("a,b\r\n1,x\r\n", false), "csv: {encoding: utf-16}"), ElementsAre("1|x"));
  EXPECT_THAT(Read("a;b\n1.234,5;1.616\n", "csv: {decimal_separator: ',', thousands_separator: '.'}"),
              ElementsAre("1234.5|1616"));
  EXPECT_THAT(Read("a,b\n01/02/2024,1\n", "csv: {date_format: '%m/%d/%Y'}"), ElementsAre("2024-01-02|1"));
  EXPECT_THAT(Read("a,b\n01/02/2024 10h,1\n", "csv: {timestamp_format: '%d/%m/%Y %Hh'}"),
              ElementsAre("2024-02-01 10:00:00|1"));
}

TEST_F(CsvTest, TakesTypesByNameOrInOrder) {
  EXPECT_THAT(Read("a,Price\n1,2.5\n", "columns: {PRICE: 'decimal(9,2)'}"), ElementsAre("1|2.50"));
  EXPECT_THAT(Read("1|2.5|\n", "csv: {header: false}, columns: {a: int, b: 'decimal(9,2)'}"), ElementsAre("1|2.50"));
  EXPECT_THAT(Refusal("1,2,3\n", "csv: {header: false}, columns: {a: int, b: int}"), HasSubstr("Found: 3"));
  EXPECT_THAT(Refusal("a,b\n1,2\nx,3\n", "columns: {a: int}"), HasSubstr("line 3, column 'a' has the value 'x'"));
  EXPECT_THAT(Refusal("a,b\n1.5,2\n", "columns: {a: int}"), HasSubstr("'1.5', which its type INTEGER would round"));
  EXPECT_THAT(FailureOf([&] { Read("a,price\n1,2\n", "columns: {prise: int}"); }),
              AllOf(HasSubstr("kyanite.yaml:1"), HasSubstr("Did you mean 'price'?")));
}

TEST_F(CsvTest, RefusesMalformedRows) {
  EXPECT_THAT(Refusal("a,b\n1,x\n2\n3,z\n"), AllOf(HasSubstr("Line: 3"), HasSubstr("Found: 1")));
  EXPECT_THAT(Refusal("a,b\n1,x\n2,y\n3,z,extra\n"), AllOf(HasSubstr("Line: 4"), HasSubstr("Found: 3")));
  EXPECT_THAT(Refusal("a;b\n1;x;extra\n"), HasSubstr("Line: 2"));
  EXPECT_THAT(Refusal("a,b\n1,\"x\n2,y\n"), AllOf(HasSubstr("Line: 2"), HasSubstr("unterminated quote")));
  EXPECT_THAT(Refusal("a,b\r\n1,x\n2,y,,extra\r\n"), HasSubstr("Line: 3"));
  EXPECT_THAT(Refusal("a,b\n1,x\n \n2\n3,z\n"), AllOf(HasSubstr("Line: 4"), HasSubstr("Found: 1")));
  EXPECT_THAT(Refusal("a,b\n \n" + Repeat("1,x\n", 30000) + "2,y,extra\n"), HasSubstr("Line: 30003"));
  EXPECT_THAT(Refusal("a,b\n1,x\na,b\n2,y\n"), HasSubstr("repeats the header"));
}

TEST_F(CsvTest, RefusesWhatReadsTwoWays) {
  EXPECT_THAT(Refusal("1,5;2,5\n3,5;4,5\n", "csv: {delimiter: ;}"), HasSubstr("`header`"));
  EXPECT_THAT(Refusal("a;b\n1.616;x\n12;y\n"), HasSubstr("decimals or thousands"));
  EXPECT_THAT(Refusal("a;b\n1,5;x\n", "csv: {thousands_separator: ','}, columns: {a: int}"), HasSubstr("'1,5'"));
  EXPECT_THAT(Refusal("a,b\n01/02/2024,x\n"), AllOf(HasSubstr("'01/02/2024'"), HasSubstr("date_format")));
  EXPECT_THAT(Refusal("a,b\n31/12/24,x\n"), HasSubstr("date_format"));
  EXPECT_THAT(Refusal("a,b\n01.02.2024,x\n"), HasSubstr("date_format"));
  EXPECT_THAT(Refusal("a,b\n01/02/2024 10:00:00,x\n"), HasSubstr("timestamp_format"));
  EXPECT_THAT(Refusal("a,b,c\n1,x,2\nTotal,,2\n"), HasSubstr("looks like totals"));
  EXPECT_THAT(Refusal("Shops,,\na,b,c\nx,y,z\n"), HasSubstr("`skip: 1`"));
  EXPECT_THAT(Read("a;b\n1,5;01/02/2024\n", "columns: {a: varchar, b: varchar}"), ElementsAre("1,5|01/02/2024"));
}

TEST_F(CsvTest, NamesTheEncodingOption) {
  EXPECT_THAT(Refusal("a,b\n1,\xE9\n"), HasSubstr("`encoding`"));
  EXPECT_THAT(Refusal(Utf16("a,b\n1,x\n", false)), HasSubstr("`encoding`"));
  EXPECT_THAT(Refusal(Utf16("a,b\n1,x\n", true), "csv: {encoding: utf-16}"), HasSubstr("`encoding`"));
}

TEST_F(CsvTest, RefusesBadRowsPastTheSample) {
  for (const char* row : {"2024-01-01\n", "2024-01-01,1,2\n", "2024-01-01,\"1\n"}) {
    EXPECT_THAT(Refusal(WithLate(row)), HasSubstr("Line: 30002")) << row;
  }
  EXPECT_THAT(Refusal(WithLate("2024-01-01,NA\n")), AllOf(HasSubstr("line 30002"), HasSubstr("`null_text: 'NA'`")));
}

TEST_F(CsvTest, WidensForValuesPastTheSample) {
  for (const std::string late :
       {"2024-01-01|x", "2024-01-01 10:00:00|1", "2024-01-01|1.5", "2024-01-01|9007199254740993"}) {
    std::string row = late;
    std::ranges::replace(row, '|', ',');
    EXPECT_EQ(Read(WithLate(row)).back(), late);
  }
}

TEST_F(CsvTest, FindsUntidyLinesPastTheSampleAndInCompressedFiles) {
  const std::string rows = Repeat("1,x\n", 100'000);
  home_.Write("data/1.csv", "a,b\n" + rows + ",\n2,y\r\n" + rows);
  home_.Write("data/2.csv.gz", "");
  plain_.Execute(fmt::format("COPY (FROM (VALUES (3, 'z'), (NULL, NULL), (4, NULL)) v(a, b)) TO {}",
                             QuoteText((home_.folder() / "data/2.csv.gz").string())));
  Define();
  EXPECT_THAT(home_.Rows("SELECT count(*), sum(a), max(length(b)) FROM t"), ElementsAre("200003|200009|1"));
}

TEST_F(CsvTest, KeepsLineEndsAndEmptyLinesInsideQuotes) {
  EXPECT_THAT(Read("a,b\n1,\"x\r\n,\n \ny\"\n"), ElementsAre("1|x\r\n,\n \ny"));
}

TEST_F(CsvTest, EmptyFieldsBesideTheNullText) {
  EXPECT_THAT(Read("a,b\n1,\n,\nNA,x\n", "csv: {null_text: NA}"), ElementsAre("1|", "NULL|x"));
  EXPECT_THAT(home_.Rows("SELECT count(*) FROM t"), ElementsAre("2"));
  EXPECT_THAT(Read("a,b\nx,1\nNA,\n,NA\n", "csv: {null_text: NA}"), ElementsAre("|NULL", "x|1", "NULL|NULL"));
  EXPECT_THAT(home_.Rows("SELECT sum(b) FROM t"), ElementsAre("1"));
}

TEST_F(CsvTest, ASpaceBelongsToTheDelimiterIfItFollowsAllButThoseBeforeQuotes) {
  EXPECT_THAT(Read("a, b, c\n1, x, 3\n2,\"y, z\", \n3, , 5\n"), ElementsAre("1|x|3", "2|y, z|NULL", "3|NULL|5"));
  EXPECT_THAT(Read("a, b\n1, x\n2,y\n"), ElementsAre("1| x", "2|y"));
  EXPECT_THAT(Read("a, b\n1,\"y\"\n" + Repeat("2, x\n", 30000)).back(), "2|x");
}

TEST_F(CsvTest, TheDefinitionsNamesFindTheHeaderAndItsSpelling) {
  home_.Write("sales.csv", "Shop ID,UNIT-PRICE\n7,2\n");
  home_.Write("data/1.csv", "Shops,as of,\n,,\ncode,Shop Name,city\n7,Quay,Lyon\n");
  home_.Write("data/2.csv", "More shops,,\nCITY,shop_name,Code\nOslo,Mill,8\n");
  home_.Apply("tables: [{name: sales, path: sales.csv}]");
  home_.Apply(R"(
tables: [{name: sales, path: sales.csv}, {name: t, path: data}]
models:
  - name: m
    fact: sales
    joins: [{table: t, as: shop, condition: shop_id = shop.code}]
    dimensions: [shop.shop_name]
    measures: {s: sum(unit_price)})");
  home_.Write("data/0.csv", "Last,,\nshop name,city,code\nGate,Bern,9\n");
  EXPECT_THAT(home_.Rows("SELECT code, shop_name, city FROM t ORDER BY 1"),
              ElementsAre("7|Quay|Lyon", "8|Mill|Oslo", "9|Gate|Bern"));
  EXPECT_THAT(home_.Rows("SELECT shop_id, unit_price FROM sales"), ElementsAre("7|2"));
}

TEST_F(CsvTest, ATitleAboveTextNeedsOnlyTheDeclaredColumns) {
  EXPECT_THAT(Read("Shops,,\na,b,c\nx,y,z\n", "columns: {b: varchar}"), ElementsAre("x|y|z"));
}

TEST_F(CsvTest, TakesTheOnlySpellingThatReadsAColumn) {
  for (const auto& [first, second, value] : std::vector<std::array<std::string, 3>>{
           {"3", "1,50", "1.5"},
           {"3", "1,234.5", "1234.5"},
           {"3", "1.234,5", "1234.5"},
           {"3,5", "1 234,5", "1234.5"},
           {"", "5 Jan 2024", "2024-01-05"},
           {"", "January 5, 2024", "2024-01-05"},
           {"", "1/17/2024 4:00 PM", "2024-01-17 16:00:00"},
       }) {
    EXPECT_EQ(Read(fmt::format("k;v\na;{}\nb;{}\n", first, second)).back(), "b|" + value);
  }
}

TEST_F(CsvTest, NamesTheLineTheColumnTheValueAndTheOption) {
  for (const auto& [first, second, option] : std::vector<std::array<std::string, 3>>{
           {"1.5", "NA", "null_text: 'NA'"},
           {"2024-01-31", "#N/A", "null_text"},
           {"", "01/02/2024", "date_format"},
           {"2024-01-31", "17 Feb 2024", "date_format"},
       }) {
    EXPECT_THAT(Refusal(fmt::format("Title\n\nk;v\n\"a\nb\";{}\n\nc;{}\n", first, second)),
                AllOf(HasSubstr(fmt::format("line 7, column 'v' has the value '{}'", second)), HasSubstr(option)));
  }
  EXPECT_THAT(Read("a,b\nNA,007\nUS,NA\n"), ElementsAre("NA|007", "US|NA"));
}

TEST_F(CsvTest, AMeasureOverTextNamesTheValueInTheWay) {
  home_.Write("data/t.csv", "k,price\na,1.5\nb,12 kg\n");
  Define();
  EXPECT_THAT(
      FailureOf([&] {
        home_.Apply("{tables: [{name: t, path: data}], models: [{name: m, fact: t, measures: {s: sum(price)}}]}");
      }),
      AllOf(HasSubstr("t.csv"), HasSubstr("line 3, column 'price' has the value '12 kg'")));
}

TEST_F(CsvTest, ReadsOtherEncodings) {
  EXPECT_THAT(Read("a,b\n1,\x80\x93\n", "csv: {encoding: windows-1252}"), ElementsAre("1|€“"));
  EXPECT_THAT(Read(Utf16("a,b\r\n1,x\n", true), "csv: {encoding: utf-16be}"), ElementsAre("1|x"));
  EXPECT_THAT(Read(Utf16("a,b\n1,", false) + std::string("\x3D\xD8\x00\xDE", 4), "csv: {encoding: utf-16}"),
              ElementsAre("1|😀"));
  EXPECT_THAT(Refusal("a,b\n1,x\n2,\x81\n", "csv: {encoding: windows-1252}"), HasSubstr("Line: 3"));
  EXPECT_THAT(Refusal("a,b\n1,x\n2,\xD6", "csv: {encoding: gbk}"), HasSubstr("Line: 3"));
}

TEST_F(CsvTest, ALetterMayLieAcrossTheReadersBuffers) {
  // Wherever a buffer ends, in one of the two it is in the middle of a letter.
  const std::string rows = Repeat("1," + Repeat("\xD6\xD0", 50'000) + "x\n", 350);
  home_.Write("data/t.csv", "a,bb\n" + rows);
  home_.Write("data/u.csv", "a,bb\n1" + rows);
  Define("csv: {encoding: gbk}");
  EXPECT_THAT(home_.Rows("SELECT count(*) FROM t WHERE bb = repeat('中', 50000) || 'x'"), ElementsAre("700"));
}

TEST_F(CsvTest, TheTypeFollowsTheFiles) {
  home_.Write("data/1.csv", "day,n,m\n2024-01-01,9,1\n");
  Define();
  home_.Write("data/2.csv", "day,n\n2024-01-02,10\n");
  EXPECT_THAT(Rows(), ElementsAre("2024-01-01|9|1", "2024-01-02|10|NULL"));
  home_.Write("data/2.csv", "day,n\n2024-01-02,ten\n");
  EXPECT_THAT(Rows(), ElementsAre("2024-01-01|9|1", "2024-01-02|ten|NULL"));
  std::filesystem::remove(home_.folder() / "data/2.csv");
  home_.Write("data/1.csv", "day,n\n2024-01-01,\n");
  EXPECT_THAT(home_.Rows("SELECT sum(n) FROM t"), ElementsAre("NULL"));
  EXPECT_THAT(FailureOf([&] { std::ignore = home_.Rows("SELECT m FROM t"); }), HasSubstr("\"m\" not found"));
}

TEST_F(CsvTest, SuggestsTheOptionsThatAreNotInDoubt) {
  const sql::Database database({.memory_limit = uint64_t{1} << 30});
  const model::TableDefinition table =
      model::ReadDefinition("tables: [{name: t, path: data}]", "k", home_.folder()).tables.at(0);
  const auto suggest = [&](const std::string& content) {
    home_.Write("data/t.csv", content);
    return database.Describe({.definition = table, .files = source::ListPieces(table), .is_guessing = true}).options;
  };
  EXPECT_EQ(suggest("a,b\n1,x\n"), model::CsvOptions());
  EXPECT_EQ(suggest("Shops,,\na,b,c\nx,y,z\n"), (model::CsvOptions{.skip = 1}));
  EXPECT_EQ(suggest("a;b\n1,25;5 Jan 2024\nNA;6 Jan 2024\n"),
            (model::CsvOptions{.null_text = "NA", .decimal_separator = ",", .date_format = "%d %b %Y"}));
}

TEST_F(CsvTest, MatchesFilesByColumnName) {
  home_.Write("data/1.csv", "a,b\n1,\n");
  home_.Write("data/2.csv", "B;a;c\n7;2.5;x\n");
  home_.Write("data/3.csv", "a,b\n");
  home_.Write("data/4.csv", "");
  Define();
  EXPECT_THAT(Rows(), ElementsAre("1.0|NULL|NULL", "2.5|7|x"));
  EXPECT_THAT(home_.Rows("SELECT sum(b) FROM t"), ElementsAre("7"));
}

TEST_F(CsvTest, RefusesDatesInOneFileAndNumbersInAnother) {
  home_.Write("data/a.csv", "day,n\n2024-01-05,1\n");
  EXPECT_THAT(Refusal("day,n\n45296,2\n"), HasSubstr("'45296', where other files have dates"));
}

TEST_F(CsvTest, NorDoesJsonGuessTheOrderOfADate) {
  home_.Write("data/t.jsonl", R"({"a": "01-02-2024", "b": "2024-01-02"})");
  Define();
  EXPECT_THAT(home_.Rows("SELECT a, typeof(b) FROM t"), ElementsAre("01-02-2024|DATE"));
  for (const std::string value : {"01-02-24", "01-02-2024 10:00:00", "01-02-2024 10:00:00 AM", "01-02-24 10:00:00"}) {
    home_.Write("data/t.jsonl", fmt::format(R"({{"a": "{0}", "b": {{"c": ["{0}"]}}}})", value));
    Define();
    EXPECT_THAT(home_.Rows("SELECT a, b.c[1] FROM t"), ElementsAre(fmt::format("{0}|{0}", value)));
  }
  home_.Write("data/t.jsonl", R"({"a": "2024-01-02T10:00:00Z", "b": "01-02-24"})");
  Define();
  EXPECT_THAT(home_.Rows("SELECT typeof(a), b FROM t"), ElementsAre("TIMESTAMP|01-02-24"));
}

TEST_F(CsvTest, OneFileSettlesTheDatesOfAnother) {
  home_.Write("data/1.csv", "a,b\n01/02/2024,1\n");
  home_.Write("data/2.csv", "a,b\n01/13/2024,2\n");
  Define();
  EXPECT_THAT(Rows(), ElementsAre("2024-01-02|1", "2024-01-13|2"));
}

TEST_F(CsvTest, NoticesAnotherLayoutAmongManyFiles) {
  for (int file = 100; file < 300; ++file) {
    home_.Write(fmt::format("data/{}.csv", file), "a,b\n1,2\n");
  }
  home_.Write("data/last.csv", "b;a\n2;1\n");
  Define();
  EXPECT_THAT(home_.Rows("SELECT sum(a), sum(b) FROM t"), ElementsAre("201|402"));
}

TEST_F(CsvTest, ReadsHiveFoldersAndCompressedFiles) {
  for (const std::string name : {"data/year=2023/t.csv.gz", "data/year=2024/t.csv.zst"}) {
    home_.Write(name, "");
    plain_.Execute(fmt::format("COPY (SELECT range AS a, 'x' AS b FROM range(25000)) TO {}",
                               QuoteText((home_.folder() / name).string())));
  }
  Define();
  ExpectSameAsDuckDb("data/*/*");
}

}  // namespace
}  // namespace kyanite::engine
