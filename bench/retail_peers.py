"""The retail cube as DuckDB's summary tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.peers import Summaries
from bench.retail_data import SUMS, files
from bench.retail_queries import Query, star_for
from tools.program import Answer

TYPES = {"revenue": "DECIMAL(18, 2)", "discounts": "DECIMAL(18, 2)", "units": "BIGINT", "row_count": "BIGINT"}


class SummaryTables(Summaries):
    """Distinct counts do not add up, so an index that has one gets a table with a row for each cell and customer."""

    def __init__(self, data: Path, folder: Path) -> None:
        super().__init__(files(data), folder)
        self._columns = {"customer", *TYPES}

    def build(self, indexes: Sequence[Mapping[str, list[str]]]) -> None:
        """Each table from its smallest parent. The indexes are as `kyanite plan` lists them."""
        for index in sorted(indexes, key=lambda index: len(index["dimensions"]), reverse=True):
            self._columns.update(index["dimensions"])
            if not SUMS.keys().isdisjoint(index["measures"]):
                self._add_sums(index["dimensions"])
            if "customers" in index["measures"]:
                self._add_customers(index["dimensions"])

    def answer(self, query: Query) -> Answer:
        return self.execute(query.on_summary(self.table_for(query.words() & self._columns)))

    def _add_sums(self, dimensions: list[str]) -> None:
        parent = self.smallest([*dimensions, *TYPES])
        arguments = {name: name for name in TYPES} if parent else {**SUMS, "row_count": "1"}
        sums = [f"sum({argument})::{TYPES[name]} AS {name}" for name, argument in arguments.items()]
        self.add(f"SELECT {', '.join([*dimensions, *sums])} FROM {parent or star_for(dimensions)} GROUP BY ALL")

    def _add_customers(self, dimensions: list[str]) -> None:
        columns = [*dimensions, "customer"]
        self.add(f"SELECT DISTINCT {', '.join(columns)} FROM {self.smallest(columns) or star_for(dimensions)}")
