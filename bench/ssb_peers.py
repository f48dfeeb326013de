"""The two ways in which DuckDB alone answers the Star Schema Benchmark."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from bench.peers import Peer, Summaries
from bench.ssb_queries import JOINS, MEASURES, Query, joins_for
from tools.program import Answer


def files(data: Path) -> dict[str, Path]:
    return {table: data / f"{table}.parquet" for table in ("lineorder", *(table for table, _ in JOINS.values()))}


class RawStar(Peer):
    """Joins and aggregates the fact rows for every query."""

    def __init__(self, data: Path, kind: Literal["TABLE", "VIEW"] = "TABLE") -> None:
        super().__init__(files(data), kind)

    def answer(self, query: Query) -> Answer:
        return self.execute(query.on_star())


class SummaryTables(Summaries):
    """A table for each index, and each query rewritten to the smallest that can answer it."""

    def __init__(self, data: Path, folder: Path) -> None:
        super().__init__(files(data), folder)

    def build(self, indexes: Sequence[Sequence[str]]) -> None:
        """Each table from its smallest parent."""
        for dimensions in sorted(indexes, key=len, reverse=True):
            if source := self.smallest(dimensions):
                arguments = {name: name for name in [*MEASURES, "row_count"]}
            else:
                arguments = {**MEASURES, "row_count": "1"}
                source = " ".join(["lineorder", *(f"JOIN {table} ON {on}" for table, on in joins_for(dimensions))])
            columns = [*dimensions, *(f"sum({argument})::BIGINT AS {name}" for name, argument in arguments.items())]
            self.add(f"SELECT {', '.join(columns)} FROM {source} GROUP BY ALL")

    def answer(self, query: Query) -> Answer:
        return self.execute(query.on_summary(self.table_for(query.dimensions())))
