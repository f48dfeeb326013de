"""Source files that pass a limit or are damaged, and a bad switch. Each is refused by name, and no row is lost."""

import gzip

import duckdb

from tests.safety.support import SafetyCase, definition

LINE_LIMIT = 2_000_000
HEADER = "city,n,note\n"
SHORT = "Oslo,1,short\n"
TOTAL = "SELECT count(*), sum(n) FROM sales"


def line_of(length: int) -> str:
    """Without its end."""
    return "Graz,100,".ljust(length, "x")


def nested(depth: int) -> str:
    """A row, whose own braces are the first level."""
    return '{"city": "Graz", "n": 100, "note": ' + "[" * (depth - 1) + "1" + "]" * (depth - 1) + "}"


class LongLinesTest(SafetyCase):
    def test_a_line_over_the_limit_is_refused_with_its_place(self) -> None:
        for label, before, length, after in [
            ("the first row", 0, LINE_LIMIT + 1, "\n" + SHORT),
            ("a late row", 50_000, LINE_LIMIT + 1, "\n" + SHORT),
            ("a late row that is longer than the reader's buffer", 50_000, 40_000_000, "\n" + SHORT),
            ("the last row, without a line end", 50_000, LINE_LIMIT + 1, ""),
        ]:
            with self.case(label):
                self.write("sales/1.csv", HEADER + SHORT * before + line_of(length) + after)
                self.assert_names(self.apply_refusal(definition()), "sales/1.csv", f"line {before + 2}", "2,000,000")

    def test_a_small_compressed_file_is_measured_by_its_text(self) -> None:
        self.path("sales").mkdir()
        text = HEADER + SHORT * 50_000 + line_of(LINE_LIMIT + 1) + "\n" + SHORT
        self.path("sales/1.csv.gz").write_bytes(gzip.compress(text.encode()))
        self.assert_names(self.apply_refusal(definition()), "sales/1.csv.gz", "line 50002", "2,000,000")

    def test_a_file_that_comes_later_stops_queries_and_builds(self) -> None:
        self.write("sales/1.csv", HEADER + SHORT)
        self.apply(definition())
        self.write("sales/2.csv", HEADER + SHORT * 50_000 + line_of(LINE_LIMIT + 1) + "\n")
        self.assert_stopped(TOTAL, "sales/2.csv", "line 50002", "2,000,000")

    def test_lines_just_under_the_limit_are_read(self) -> None:
        self.write("sales/1.csv", HEADER + (SHORT * 25_000 + line_of(LINE_LIMIT - 2) + "\n") * 2 + SHORT)
        self.apply(definition())
        self.assert_cube_and_source(TOTAL, [(50_003, 50_201)])

    def test_a_long_quoted_field_of_short_lines_is_refused_although_they_look_like_rows(self) -> None:
        for megabytes in (5, 100):
            with self.case(megabytes, "MB"):
                field = ("\n" + line_of(99)) * (megabytes * 10_000)
                self.write("sales/1.csv", HEADER + SHORT * 50_000 + f'Graz,100,"{field}"\n' + SHORT * 10)
                self.assert_names(self.apply_refusal(definition()), "sales/1.csv", 50002)

    def test_quoted_lines_that_look_like_rows_are_text_wherever_a_thread_starts(self) -> None:
        row = 'Graz,100,"' + SHORT * 1000 + '"\n'
        self.write("sales/1.csv", HEADER + SHORT * 600_000 + row * 100 + SHORT * 10)  # They span the 8,000,000th byte.
        self.apply(definition())
        self.assert_cube_and_source(TOTAL, [(600_110, 610_010)])

    def test_no_quoted_line_is_counted_as_a_row_too(self) -> None:
        start = HEADER + SHORT * 615_000
        start += line_of(8_000_000 - len(start) - 20) + "\n"  # The second thread starts within the next field.
        self.write("sales/1.csv", start + 'Graz,100,"' + SHORT * 30 + 'Oslo,1,end"\n' + SHORT * 10)
        self.apply(definition())
        self.assert_cube_and_source(TOTAL, [(615_012, 615_210)])

    def test_an_unclosed_quote_loses_no_rows(self) -> None:
        for label, row in [("no quote follows", SHORT), ("empty texts follow", 'Oslo,1,""\n')]:
            with self.case(label):
                self.write("sales/1.csv", HEADER + 'Graz,100,"open\n' + row * (40_000_000 // len(row)))
                self.assert_names(self.apply_refusal(definition()), "sales/1.csv", "line 2 opens a quote")

    def test_quotes_that_are_closed_or_text_are_read(self) -> None:
        for rows, encoding in [
            ('Graz,100,5" disk\n', "utf-8"),
            ('Graz,100,5"" disk\n', "utf-8"),
            ('Graz,50,"a,""b"",\n"\nGraz,50,""\n', "utf-8"),
            ('Graz,50,"a, \\"b,"\nGraz,50,"c\\\\"\n', "utf-8"),
            ('Graz,100,"a,""b"","\n', "utf-16"),
        ]:
            with self.case(rows, encoding):
                self.path("sales").mkdir()
                self.path("sales/1.csv").write_bytes((HEADER + rows + SHORT * 200_000).encode(encoding))
                self.apply(definition(table=f"path: sales, csv: {{encoding: {encoding}}}"))
                self.assert_cube_and_source(TOTAL, [(200_000 + rows.count("Graz"), 200_100)])


class CutFilesTest(SafetyCase):
    TEXT = HEADER + "".join(f"Oslo,1,{number * 7919}\n" for number in range(100_000))

    def test_a_compressed_file_is_read_whole_or_refused(self) -> None:
        self.write("all.csv", self.TEXT)
        duckdb.execute(f"COPY (FROM '{self.path('all.csv')}') TO '{self.path('all.zst')}' (COMPRESSION zstd)")
        packed = {"gz": gzip.compress(self.TEXT.encode(), 0), "zst": self.path("all.zst").read_bytes()}
        for label, ending, content in [
            ("cut in a value", "gz", packed["gz"][: packed["gz"].index(b"Oslo,1,7919000") + 9]),
            ("without its trailer", "gz", packed["gz"][:-8]),
            ("with a changed byte", "gz", packed["gz"].replace(b"Oslo,1,7919000", b"Oslo,9,7919000", 1)),
            ("cut", "zst", packed["zst"][:-1000]),
        ]:
            with self.case(ending, label):
                self.path("sales").mkdir()
                self.path(f"sales/1.csv.{ending}").write_bytes(content)
                self.assert_names(self.apply_refusal(definition()), f"sales/1.csv.{ending}", "cut short or damaged")
                self.path(f"sales/1.csv.{ending}").write_bytes(packed[ending])
                self.apply(definition())
                self.assert_cube_and_source(TOTAL, [(100_000, 100_000)])

    def test_gzip_files_may_be_joined(self) -> None:
        self.path("sales").mkdir()
        self.path("sales/1.csv.gz").write_bytes(gzip.compress(self.TEXT.encode()) + gzip.compress(SHORT.encode()))
        self.apply(definition())
        self.assert_cube_and_source(TOTAL, [(100_001, 100_001)])

    def test_a_json_array_needs_its_end(self) -> None:
        self.write("sales/1.json", "[" + '{"city": "Oslo", "n": 1},\n' * 3)
        self.assert_names(self.apply_refusal(definition()), "sales/1.json", "cut short")


class ManyColumnsTest(SafetyCase):
    def test_they_are_refused(self) -> None:
        names = [f"c{number}" for number in range(10_001)]
        for path, text in [
            ("sales/1.csv", ",".join(names) + "\n" + ",".join("1" * len(names)) + "\n"),
            ("sales/1.jsonl", "".join(f'{{"{name}": 1}}\n' for name in names)),
        ]:
            with self.case(path):
                self.write(path, text)
                self.assert_names(self.apply_refusal(definition()), path, "10,001 columns", "10,000")


class DeepJsonTest(SafetyCase):
    ROW = '{"city": "Oslo", "n": 1}\n'

    def test_nesting_over_the_limit_is_refused_with_its_place(self) -> None:
        for before, depth in [(0, 101), (30_000, 101), (2, 200_000)]:
            with self.case(depth, "levels after", before, "rows"):
                self.write("sales/1.jsonl", self.ROW * before + nested(depth) + "\n" + self.ROW)
                message = self.apply_refusal(definition())
                self.assert_names(message, "sales/1.jsonl", f"line {before + 1}", "limit of 100")

    def test_nesting_at_the_limit_is_read(self) -> None:
        self.write("sales/1.jsonl", self.ROW + nested(100) + "\n")
        self.apply(definition())
        self.assert_cube_and_source(TOTAL, [(2, 101)])

    def test_brackets_in_strings_do_not_count(self) -> None:
        notes = ["[{" * 200, r"a quote: \"" + "[" * 200, "a backslash: \\\\", "{" * 200]
        self.write("sales/1.jsonl", "".join(f'{{"city": "Oslo", "n": 1, "note": "{note}"}}\n' for note in notes))
        self.apply(definition())
        self.assert_cube_and_source(TOTAL, [(4, 4)])

    def test_brackets_in_strings_close_nothing(self) -> None:
        self.write("sales/1.jsonl", '{"city": "Oslo", "n": 1, "note": ' + '["]", ' * 100 + "1" + "]" * 100 + "}\n")
        self.assert_names(self.apply_refusal(definition()), "sales/1.jsonl", "line 1", "limit of 100")


class OtherFaultsTest(SafetyCase):
    def test_a_parquet_file_with_a_damaged_page_is_named(self) -> None:
        for part, offset in [("header", 0), ("data", 40)]:
            with self.case("its", part):
                for name in ("a", "b", "c"):
                    self.parquet(f"sales/{name}.parquet", "SELECT 'Oslo' AS city, i AS n FROM range(10000) t(i)")
                file = self.path("sales/b.parquet")
                [(page,)] = duckdb.execute(
                    "SELECT data_page_offset FROM parquet_metadata(?) WHERE path_in_schema = 'n'", [str(file)]
                ).fetchall()
                with file.open("r+b") as content:
                    content.seek(page + offset)
                    content.write(b"\xff" * 200)
                message = self.apply_refusal(definition())
                self.assert_names(message, "sales/b.parquet")
                self.assertNotRegex(message, r"sales/[ac]\.parquet")

    def test_an_unknown_fast_path_is_refused(self) -> None:
        self.write("sales/1.csv", HEADER + SHORT)
        self.apply(definition())
        for value, unknown in [("topn", "topn"), ("top_n,plans", "plans"), ("all,nothing", "nothing")]:
            message = self.refusal("query", TOTAL, KYANITE_DISABLE=value)
            self.assert_names(message, "KYANITE_DISABLE", f"'{unknown}'", "plan_cache", "top_n")
        for value in ("", "all", "top_n,plan_cache"):
            printed = self.succeed("query", "--format", "csv", TOTAL, KYANITE_DISABLE=value).stdout
            self.assertEqual(printed.splitlines()[1:], ["1,1"])

    def test_a_record_of_too_many_keys_is_refused_before_it_is_parsed(self) -> None:
        record = "{" + ", ".join(f'"c{number}": 1' for number in range(100_000)) + "}"
        for path, text in [("sales/1.jsonl", '{"n": 1}\n' + record), ("sales/1.json", '[{"n": 1},\n' + record + "]")]:
            with self.case(path):
                self.write(path, text)
                self.assert_names(self.apply_refusal(definition()), path, "line 2", "10,000")
