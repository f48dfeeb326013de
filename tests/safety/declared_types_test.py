"""A value is never rounded or cut to fit the type that `columns` gives it."""

from tests.safety.support import SafetyCase, definition

BY_VALUE = "SELECT reading, sum(n) FROM sales GROUP BY 1"

# A type, a value that fits it, and one that does not.
MISFITS = [
    ("timestamp", '"2024-03-09 18:45:00.123456000"', '"2024-03-09 18:45:00.123456789"'),
    ("integer", "2", "0.6"),
    ("smallint", "2", "70000"),
    ("decimal(10,2)", "1.25", "1.255"),
    ("time", '"18:45:00"', '"2024-03-09 18:45:00"'),
    ("date", '"2024-03-09"', '"2024-03-09 18:45:00"'),
]


def declared(kind: str, zone: str = "UTC") -> str:
    return f"time_zone: {zone}\n" + definition(f"path: sales, columns: {{reading: '{kind}'}}", "dimensions: [reading]")


class DeclaredTypesTest(SafetyCase):
    def values(self, name: str, values: list[str]) -> None:
        """Writes a row for each value, which is spelled as in JSON."""
        if name.endswith(".csv"):
            self.write(name, "reading,n\n" + "".join(value.strip('"') + ",1\n" for value in values))
        else:
            self.write(name, "".join(f'{{"reading": {value}, "n": 1}}\n' for value in values))

    def test_a_misfit_in_a_new_file_is_named_with_its_line(self) -> None:
        for extension, line in [("csv", 38), ("jsonl", 37)]:
            for kind, fit, misfit in MISFITS:
                with self.case(extension, kind):
                    self.values(f"sales/good.{extension}", [fit])
                    self.apply(declared(kind))
                    self.values(f"sales/bad.{extension}", [*[fit] * 36, misfit, fit])
                    self.assert_stopped(BY_VALUE, f"bad.{extension}", line, "reading")

    def test_a_misfit_at_the_end_of_a_long_file(self) -> None:
        for extension, line in [("csv", 50_002), ("jsonl", 50_001)]:
            with self.case(extension):
                self.values(f"sales/long.{extension}", [*["2"] * 50_000, "0.6"])
                self.assert_names(self.apply_refusal(declared("integer")), f"long.{extension}", line, "reading")

    def test_a_misfit_in_parquet_is_named_with_its_row(self) -> None:
        for kind, fit, misfit in [
            ("integer", "2::DOUBLE", "0.6"),
            ("integer", "'2'", "'0.6'"),
            ("smallint", "2", "70000"),
            ("decimal(10,2)", "1.250", "1.255"),
            ("date", "TIMESTAMP '2024-03-09'", "TIMESTAMP '2024-03-09 18:45:00'"),
        ]:
            with self.case(kind, misfit):
                self.parquet("sales/good.parquet", f"SELECT {fit} AS reading, 1 AS n")
                self.apply(declared(kind))
                rows = f"SELECT if(row = 37, {misfit}, {fit}) AS reading, 1 AS n FROM range(1, 40) AS r(row)"
                self.parquet("sales/bad.parquet", rows)
                self.assert_stopped(BY_VALUE, "bad.parquet", 37, "reading")

    def test_a_misfit_in_orc_is_named_with_its_row(self) -> None:
        self.fixture("fractions.orc")
        message = self.apply_refusal(definition("path: sales, columns: {n: integer}"))
        self.assert_names(message, "fractions.orc", 3, "n")

    def test_a_misfit_in_a_partition_folder(self) -> None:
        self.parquet("sales/reading=2/1.parquet", "SELECT 1 AS n")
        self.apply(declared("integer"))
        self.parquet("sales/reading=0.6/1.parquet", "SELECT 1 AS n")
        self.assert_stopped(BY_VALUE, "reading=0.6")

    def test_a_longer_spelling_of_a_value_that_fits_is_taken(self) -> None:
        for extension in ("csv", "jsonl"):
            for kind, values, expected in [
                ("integer", ["2", "2.0"], 2),
                ("decimal(10,2)", ["1.25", "1.2500"], 1.25),
                ("date", ['"2024-03-09"', '"2024-03-09 00:00:00"'], "2024-03-09"),
            ]:
                with self.case(extension, kind):
                    self.values(f"sales/1.{extension}", values)
                    self.apply(declared(kind))
                    self.assert_rows(BY_VALUE, [(expected, 2)], "cube")

    def test_text_is_kept_as_it_is_written(self) -> None:
        texts = ["2024-03-09T18:45:00Z", "2024-03-09T18:45:00.50Z"]
        for extension in ("csv", "jsonl"):
            with self.case(extension):
                self.values(f"sales/1.{extension}", [f'"{text}"' for text in texts])
                self.apply(declared("varchar"))
                self.assert_cube_and_source(BY_VALUE, [(text, 1) for text in texts])
        for texts in (["042", "42"], ["2024-3-9", "2024-03-09"]):
            with self.case("folders", *texts):
                for text in texts:
                    self.parquet(f"sales/reading={text}/1.parquet", "SELECT 1 AS n")
                self.apply(declared("varchar"))
                self.assert_cube_and_source(BY_VALUE, [(text, 1) for text in texts])

    def test_a_decimal_keeps_more_digits_than_a_double_has(self) -> None:
        for extension in ("csv", "jsonl"):
            with self.case(extension):
                self.values(f"sales/1.{extension}", ['"98765432109876543.21"'])
                self.apply(declared("decimal(20,2)"))
                self.assert_rows("SELECT DISTINCT reading::VARCHAR FROM sales", [("98765432109876543.21",)], "cube")

    def test_the_items_of_a_list_are_not_rounded(self) -> None:
        for extension in ("csv", "jsonl"):
            with self.case(extension):
                self.values(f"sales/1.{extension}", ["[1]", "[1.5]"])
                self.assert_names(
                    self.apply_refusal(definition("path: sales, columns: {reading: 'int[]'}", "dimensions: [n]")), "1.5"
                )

    def test_a_double_keeps_a_fraction_that_follows_many_integers(self) -> None:
        self.values("sales/1.jsonl", [*["2"] * 50_000, "0.25"])
        self.apply(declared("double"))
        self.assert_rows(BY_VALUE, [(2, 50_000), (0.25, 1)], "cube")

    def test_offsets_count_in_an_instant(self) -> None:
        values = ['"2024-03-09T12:00:00Z"', '"2024-03-09T15:00:00+03:00"', '"2024-03-09 21:00:00"']
        for extension in ("csv", "jsonl"):
            with self.case(extension):
                for number, value in enumerate(values):
                    self.values(f"sales/{number}.{extension}", [value])
                self.apply(declared("timestamptz", "Asia/Tokyo"))
                self.assert_cube_and_source(BY_VALUE, [("2024-03-09 21:00:00+09", 3)])

    def test_offsets_are_not_dropped_for_a_plain_timestamp(self) -> None:
        for extension in ("csv", "jsonl"):
            with self.case(extension):
                self.values(f"sales/1.{extension}", ['"2024-03-09 15:00:00+03:00"'])
                if self.is_applied(declared("timestamp", "Asia/Tokyo")):
                    self.assert_rows(BY_VALUE, [("2024-03-09 21:00:00", 1)])
