"""The shop, and a table with a column of every type, for the tests of Kylin's API."""

from tests.server.rest_shop import MODEL, TABLES, ShopCase

# Each column's type, its text in the file, and its JDBC type and text.
COLUMNS = {
    "flag": ("boolean", "true", 16, "BOOLEAN", "true"),
    "tiny": ("tinyint", "-128", -6, "TINYINT", "-128"),
    "small": ("smallint", "-32768", 5, "SMALLINT", "-32768"),
    "whole": ("integer", "2147483647", 4, "INTEGER", "2147483647"),
    "big": ("bigint", str(2**63 - 1), -5, "BIGINT", str(2**63 - 1)),
    "huge": ("hugeint", str(2**100), 3, "DECIMAL(39,0)", str(2**100)),
    "utiny": ("utinyint", "255", 5, "SMALLINT", "255"),
    "usmall": ("usmallint", "65535", 4, "INTEGER", "65535"),
    "uwhole": ("uinteger", str(2**32 - 1), -5, "BIGINT", str(2**32 - 1)),
    "ubig": ("ubigint", str(2**64 - 1), 3, "DECIMAL(20,0)", str(2**64 - 1)),
    "single": ("float", "1.5", 8, "DOUBLE", "1.5"),
    "wide": ("double", "-inf", 8, "DOUBLE", "-Infinity"),
    "money": ("decimal(18,4)", "12.5", 3, "DECIMAL(18,4)", "12.5000"),
    "word": ("varchar", "é \\ <b>", 12, "VARCHAR", "é \\ <b>"),
    "day": ("date", "2024-02-29", 91, "DATE", "2024-02-29"),
    "clock": ("time", "12:34:56.789", 92, "TIME", "12:34:56"),
    "fine": ("timestamp", "2024-02-29 12:34:56.123456", 93, "TIMESTAMP", "2024-02-29 12:34:56.123"),
    "half": ("timestamp_ms", "2024-02-29 12:34:56.5", 93, "TIMESTAMP", "2024-02-29 12:34:56.500"),
    "instant": ("timestamptz", "2024-02-29 12:34:56+01", 93, "TIMESTAMP", "2024-02-29 11:34:56"),
    "span": ("interval", "3 days", 12, "VARCHAR", "3 days"),
    "bytes": ("blob", "ab", 12, "VARCHAR", "ab"),
    "list": ("integer[]", "[1]", 12, "VARCHAR", "[1]"),
}


class KylinCase(ShopCase):
    """Adds the table `kinds` to the project `default`: a row of values, then one of NULLs."""

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        rows = [list(COLUMNS), [column[1] for column in COLUMNS.values()], [""] * len(COLUMNS)]
        cls.site.write(
            "kinds.csv", "".join(f"{key}|{'|'.join(row)}\n" for key, row in zip(["id", 1, 2], rows, strict=True))
        )
        types = ", ".join(f'{name}: "{column[0]}"' for name, column in COLUMNS.items())
        table = f'{{name: kinds, path: kinds.csv, csv: {{delimiter: "|"}}, columns: {{id: integer, {types}}}}}'
        cls.site.write("kinds.yaml", f"tables: [{table}]")
        cls.site.run("apply", "kinds.yaml")

    def add_model(self, project: str, model: str) -> None:
        """Of the shop, and not built."""
        self.administer("POST", f"/projects/{project}/definition", {"yaml": TABLES + MODEL.replace("retail", model)})
