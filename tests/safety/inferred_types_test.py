"""A column without a declared type has the narrowest type that fits every row of every file."""

import json
from dataclasses import dataclass, replace

from tests.safety.support import SafetyCase, definition

TOTAL = "SELECT sum(n) FROM sales"
BY_X = "SELECT x, sum(n) FROM sales GROUP BY 1"
INSTANT = "TIMESTAMP WITH TIME ZONE"
PAST_ANY_SAMPLE = 50_000


@dataclass(frozen=True)
class Column:
    name: str
    usual: object  # What nearly every row holds.
    rare: object
    narrow_type: str | None  # Of the usual values alone.
    wide_type: str  # A regular expression.
    usual_as_read: object
    rare_as_read: object


COLUMNS = [
    Column("weight", 2, 1.5, "BIGINT", "DOUBLE|DECIMAL.*", 2, 1.5),
    Column("serial", 7, 2**64 - 1, "BIGINT", "HUGEINT", 7, 2**64 - 1),
    Column("zip", 8010, "08010", "BIGINT", "VARCHAR", "8010", "08010"),
    Column("code", 12, "12b", "BIGINT", "VARCHAR", "12", "12b"),
    Column("flag", True, 5, "BOOLEAN", "VARCHAR", "true", "5"),
    Column("due", "2024-03-09", 17, "DATE", "VARCHAR", "2024-03-09", "17"),
    Column(
        "seen", "2024-03-09", "2024-03-09 18:45:00", "DATE", "TIMESTAMP", "2024-03-09 00:00:00", "2024-03-09 18:45:00"
    ),
    Column(
        "paid",
        "2024-03-09 12:00:00",
        "2024-03-09 12:00:00+03:00",
        "TIMESTAMP",
        INSTANT,
        "2024-03-09 12:00:00+00",
        "2024-03-09 09:00:00+00",
    ),
    Column("tip", None, 5, None, "BIGINT", None, 5),
    Column("returned", None, "2024-03-10", None, "DATE", None, "2024-03-10"),
]
NAMES = ", ".join(column.name for column in COLUMNS)
BY_ALL = f"SELECT {NAMES}, sum(n) FROM sales GROUP BY ALL"
MODEL = definition(model=f"dimensions: [{NAMES}]")


def columns_of(extension: str) -> list[Column]:
    """In JSON, dates beside timestamps are text, an offset gives a TIMESTAMP, and values of mixed kinds stay JSON."""

    def in_json(column: Column) -> Column:
        if column.name == "seen":
            return replace(column, wide_type="VARCHAR", usual_as_read=column.usual)
        if column.name == "zip":  # Numbers both with and without quotes are refused.
            return replace(column, usual="8010", narrow_type="VARCHAR")
        if column.name == "paid":
            return replace(
                column, wide_type="TIMESTAMP", usual_as_read=column.usual, rare_as_read="2024-03-09 09:00:00"
            )
        if column.wide_type == "VARCHAR":
            usual, rare = json.dumps(column.usual), json.dumps(column.rare)
            return replace(column, wide_type="JSON", usual_as_read=usual, rare_as_read=rare)
        return column

    return list(map(in_json, COLUMNS)) if extension == "jsonl" else COLUMNS


def file_text(extension: str, usual_rows: int = 0, rare_rows: int = 0) -> str:
    def line(values: dict[str, object]) -> str:
        if extension == "jsonl":
            return json.dumps(values | {"n": 1}) + "\n"
        return ",".join("" if value is None else json.dumps(value).strip('"') for value in values.values()) + ",1\n"

    header = "" if extension == "jsonl" else NAMES.replace(" ", "") + ",n\n"
    usual = line({column.name: column.usual for column in columns_of(extension)})
    return header + usual * usual_rows + line({column.name: column.rare for column in COLUMNS}) * rare_rows


class EveryRowTest(SafetyCase):
    """One table has a column for each kind of widening."""

    def assert_wide(self, extension: str, route: str, usual_rows: int) -> None:
        answer, columns = self.answer(BY_ALL, route), columns_of(extension)
        usual = [*(column.usual_as_read for column in columns), usual_rows]
        rare = [*(column.rare_as_read for column in columns), 1]
        self.assertCountEqual(answer["rows"], [usual, rare], route)
        for column, given in zip(columns, answer["columns"], strict=False):
            self.assertRegex(given["type"], f"^({column.wide_type})$", column.name)

    def test_the_last_row_of_a_long_file(self) -> None:
        for extension in ("csv", "jsonl"):
            with self.case(extension):
                self.write(f"sales/1.{extension}", file_text(extension, PAST_ANY_SAMPLE, 1))
                self.apply(MODEL)
                self.assert_wide(extension, "cube", PAST_ANY_SAMPLE)
                self.assert_wide(extension, "source", PAST_ANY_SAMPLE)

    def test_one_of_many_files(self) -> None:
        for extension in ("csv", "jsonl"):
            with self.case(extension):
                for number in range(150):
                    self.write(f"sales/{number:03}.{extension}", file_text(extension, usual_rows=1))
                self.write(f"sales/140_more.{extension}", file_text(extension, rare_rows=1))
                self.apply(MODEL)
                self.assert_wide(extension, "cube", 150)

    def test_files_that_arrive_in_either_order(self) -> None:
        for extension in ("csv", "jsonl"):
            texts = {"usual": file_text(extension, usual_rows=2), "rare": file_text(extension, rare_rows=1)}
            for first, second in [("usual", "rare"), ("rare", "usual")]:
                with self.case(extension, first, "first"):
                    self.write(f"sales/1.{extension}", texts[first])
                    self.apply(MODEL)
                    self.write(f"sales/2.{extension}", texts[second])
                    self.assert_wide(extension, "auto", 2)
                    self.succeed("build")
                    self.assert_wide(extension, "cube", 2)

    def test_a_file_that_gains_a_row(self) -> None:
        self.write("sales/1.csv", file_text("csv", 2))
        self.apply(MODEL)
        self.write("sales/1.csv", file_text("csv", 2, 1))
        self.assert_wide("csv", "auto", 2)
        self.succeed("build")
        self.assert_wide("csv", "cube", 2)

    def test_types_narrow_again_when_the_rare_file_is_removed(self) -> None:
        self.write("sales/1.csv", file_text("csv", usual_rows=2))
        self.write("sales/2.csv", file_text("csv", rare_rows=1))
        self.apply(MODEL)
        self.path("sales/2.csv").unlink()
        self.assert_follows(BY_ALL, [(*(column.usual for column in COLUMNS), 2)])
        narrow = {column.name: column.narrow_type for column in COLUMNS if column.narrow_type}
        self.assertEqual({name: kind for name, kind in self.types().items() if name in narrow}, narrow)


class WideningTest(SafetyCase):
    BY_X_MODEL = definition(model="dimensions: [x]")

    def test_a_sum_gains_fractions(self) -> None:
        self.write("sales/1.csv", "city,n\nGraz,1\n")
        self.apply(definition())
        self.write("sales/2.csv", "city,n\n" + "Graz,0\n" * PAST_ANY_SAMPLE + "Graz,0.25\n")
        self.assert_follows(TOTAL, [(1.25,)])

    def test_numbers_that_become_text_keep_their_spelling(self) -> None:
        self.write("sales/1.csv", "x,n\n1.10,1\n1.1,10\n1e3,100\n")
        self.apply(self.BY_X_MODEL)
        self.write("sales/2.csv", "x,n\n1.1.1,1000\n")
        self.assert_follows(BY_X, [("1.10", 1), ("1.1", 10), ("1e3", 100), ("1.1.1", 1000)])

    def test_long_integers_stay_apart_beside_a_fraction(self) -> None:
        counts = "SELECT sum(n) FROM sales GROUP BY x"
        with self.case("csv"):
            self.write("sales/1.csv", f"x,n\n{2**53},1\n{2**53 + 1},10\n")
            self.apply(self.BY_X_MODEL)
            self.write("sales/2.csv", "x,n\n0.5,100\n")
            self.assert_follows(counts, [(1,), (10,), (100,)])
        with self.case("parquet"):
            self.parquet("sales/1.parquet", f"FROM (VALUES ({2**53}, 1), ({2**53 + 1}, 10)) AS v(x, n)")
            self.apply(self.BY_X_MODEL)
            self.parquet("sales/2.parquet", "SELECT 0.5::DOUBLE AS x, 100 AS n")
            self.assert_never_wrong(counts, [(1,), (10,), (100,)])

    def test_numbers_of_forty_digits_stay_apart(self) -> None:
        self.write("sales/1.csv", f"x,n\n{10**40},1\n{10**40 + 1},10\n")
        self.apply(self.BY_X_MODEL)
        self.assert_cube_and_source("SELECT sum(n) FROM sales GROUP BY x", [(1,), (10,)])

    def test_a_build_of_one_range_has_the_types_of_all_files(self) -> None:
        self.write("sales/1.csv", "day,x,n\n2024-01-10,7,1\n")
        self.apply(definition(model="dimensions: [day, x], partition: {column: day, every: month}"))
        self.write("sales/2.csv", "day,x,n\n2024-02-10,7,10\n")
        self.write("sales/3.csv", "day,x,n\n2024-03-10,007,100\n")
        self.succeed("build", "--from", "2024-02-01", "--to", "2024-03-01")
        self.assert_follows(BY_X, [("7", 11), ("007", 100)])

    def test_parquet_files_of_different_types(self) -> None:
        pairs = {
            "fraction": ("2", "1.5::DOUBLE"),
            "scale": ("1.5::DECIMAL(4,1)", "0.125::DECIMAL(6,3)"),
            "zip": ("8010", "'08010'"),
            "amount": ("12", "'12.4'"),
            "seen": ("DATE '2024-03-09'", "TIMESTAMP '2024-03-09 18:45:00'"),
            "noted": ("DATE '2024-03-09'", "'2024-03-09 18:45:00'"),
        }
        expected = [
            (2, 1.5, "8010", "12", "2024-03-09 00:00:00", "2024-03-09", 1),
            (1.5, 0.125, "08010", "12.4", "2024-03-09 18:45:00", "2024-03-09 18:45:00", 1),
        ]
        names = ", ".join(pairs)
        selects = [", ".join(f"{pair[side]} AS {name}" for name, pair in pairs.items()) for side in (0, 1)]
        for label, (first, second) in {"narrow first": selects, "wide first": selects[::-1]}.items():
            with self.case(label):
                self.parquet("sales/1.parquet", f"SELECT {first}, 1 AS n")
                self.apply(definition(model=f"dimensions: [{names}]"))
                self.parquet("sales/2.parquet", f"SELECT {second}, 1 AS n")
                self.assert_follows(f"SELECT {names}, sum(n) FROM sales GROUP BY ALL", expected)

    def test_the_values_of_partition_folders(self) -> None:
        for first, second, expected in [
            ("7", "007", ["7", "007"]),
            ("2", "1.10", ["2", "1.10"]),
            ("2024", "unknown", ["2024", "unknown"]),
            ("2024-03-09", "2024-03-09 18%3A45%3A00", ["2024-03-09 00:00:00", "2024-03-09 18:45:00"]),
            ("__HIVE_DEFAULT_PARTITION__", "7", [None, 7]),
        ]:
            with self.case(first, second):
                self.parquet(f"sales/x={first}/1.parquet", "SELECT 1 AS n")
                self.apply(self.BY_X_MODEL)
                self.parquet(f"sales/x={second}/1.parquet", "SELECT 10 AS n")
                self.assert_follows(BY_X, [(expected[0], 1), (expected[1], 10)])

    def test_long_integers_stay_apart(self) -> None:
        for first, others in [(2**53, ["0.5"]), (10**21, [])]:
            with self.case(first):
                values = [first, first + 1, *others]
                self.write("sales/1.jsonl", "".join(f'{{"x": {value}, "n": 1}}\n' for value in values))
                self.apply(self.BY_X_MODEL)
                self.assert_cube_and_source("SELECT count(DISTINCT x) FROM sales", [(len(values),)])

    def test_a_long_integer_is_not_rounded_for_a_float_beside_it(self) -> None:
        self.write("sales/1.csv", f"x,n\n{2**53 + 1},1\n1.2E+15,1\n")
        self.assert_names(self.apply_refusal(self.BY_X_MODEL), "line 2", 2**53 + 1)

    def test_a_file_between_semicolons_does_not_settle_one_between_commas(self) -> None:
        self.write("sales/1.csv", "x;n\n1;1,5\n")
        self.write("sales/2.csv", "x,n\n2,1.250\n")
        self.assert_names(self.apply_refusal(self.BY_X_MODEL), "2.csv", "decimal_separator")

    def test_a_summed_column_may_have_no_values_yet(self) -> None:
        for label, text in [("empty fields", "city,n\nGraz,\n"), ("only a header", "city,n\n")]:
            with self.case(label):
                self.write("sales/1.csv", text)
                self.apply(definition())
                self.write("sales/2.csv", "city,n\nGraz,2.5\n")
                self.assert_follows(TOTAL, [(2.5,)])


class JsonKeysTest(SafetyCase):
    def test_a_key_that_first_appears_far_down(self) -> None:
        self.write("sales/1.jsonl", '{"n": 1}\n' * PAST_ANY_SAMPLE + '{"n": 1, "city": "Graz"}\n')
        self.apply(definition())
        self.assert_cube_and_source("SELECT city, sum(n) FROM sales GROUP BY 1", [(None, PAST_ANY_SAMPLE), ("Graz", 1)])

    def test_a_key_that_first_appears_in_a_later_file(self) -> None:
        for number in range(40):
            self.write(f"sales/{number:02}.jsonl", '{"city": "Graz", "n": 1}\n')
        self.apply(definition())
        self.write("sales/40.jsonl", '{"city": "Graz", "n": 1, "tip": 3}\n')
        self.assert_rows("SELECT sum(tip), sum(n) FROM sales", [(3, 41)])

    def test_a_nested_key_that_first_appears_far_down(self) -> None:
        usual = '{"city": "Graz", "n": 1, "extra": {"tip": 1}}\n'
        self.write("sales/1.jsonl", usual * PAST_ANY_SAMPLE + usual.replace('"tip": 1', '"tip": 0.5, "fee": 3'))
        self.apply(definition())
        self.assert_rows("SELECT sum(extra.tip), sum(extra.fee) FROM sales", [(PAST_ANY_SAMPLE + 0.5, 3)])

    def test_a_key_in_another_case(self) -> None:
        self.write("sales/1.jsonl", '{"city": "Graz", "n": 1}\n')
        self.apply(definition())
        self.write("sales/2.jsonl", '{"City": "Oslo", "N": 10}\n')
        self.assert_follows("SELECT city, sum(n) FROM sales GROUP BY 1", [("Graz", 1), ("Oslo", 10)])


class NoNumberTest(SafetyCase):
    MODEL = definition(measures="total: sum(amount)")

    def test_text_in_a_summed_column_is_named_with_its_file_and_line(self) -> None:
        for extension, header, row in [
            ("csv", "city,amount\n", "Graz,{}\n"),
            ("jsonl", "", '{{"city": "Graz", "amount": {}}}\n'),
        ]:
            with self.case(extension):
                self.write(f"sales/good.{extension}", header + row.format(1))
                self.apply(self.MODEL)
                text = header + row.format(1) * PAST_ANY_SAMPLE + row.format('"12 kg"')
                self.write(f"sales/bad.{extension}", text + row.format(1))
                self.assert_stopped("SELECT sum(amount) FROM sales", f"bad.{extension}", text.count("\n"), "amount")
                self.path(f"sales/bad.{extension}").unlink()
                self.assert_follows("SELECT sum(amount) FROM sales", [(1,)])

    def test_a_row_of_totals_at_the_end_of_a_long_file_is_not_summed(self) -> None:
        rows = "Graz,2024-03-09,2\n" * PAST_ANY_SAMPLE
        self.write("sales/1.csv", f"city,day,amount\n{rows}Total,,{2 * PAST_ANY_SAMPLE}\n")
        self.assert_names(self.apply_refusal(self.MODEL), "1.csv", PAST_ANY_SAMPLE + 2)

    def test_a_header_that_is_repeated_far_down_is_no_row(self) -> None:
        part = "city,clerk\n" + "Graz,Ida\n" * PAST_ANY_SAMPLE
        self.write("sales/1.csv", part + part)
        if self.is_applied(definition("path: sales, csv: {header: true}", measures="sales: count(*)")):
            self.assert_rows("SELECT count(*) FROM sales", [(2 * PAST_ANY_SAMPLE,)])
