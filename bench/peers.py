"""DuckDB alone, as the benchmarks compare with it."""

import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal

import duckdb

from tools.program import Answer


def quote_path(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


class Peer:
    """DuckDB with a table for each Parquet file or glob, loaded or as a view."""

    def __init__(self, files: Mapping[str, Path], kind: Literal["TABLE", "VIEW"]) -> None:
        self._connection = duckdb.connect()
        self._connection.execute("SET enable_progress_bar = false")
        for table, file in files.items():
            self._connection.execute(f"CREATE {kind} {table} AS FROM read_parquet({quote_path(file)})")

    def close(self) -> None:
        self._connection.close()

    def execute(self, sql: str) -> Answer:
        start = time.perf_counter()
        rows = self._connection.execute(sql).fetchall()
        milliseconds = (time.perf_counter() - start) * 1000
        return Answer([column[0] for column in self._connection.description], rows, milliseconds)


class Summaries(Peer):
    """A cube by hand: sorted tables in memory, each also written to `folder` as Parquet."""

    def __init__(self, files: Mapping[str, Path], folder: Path) -> None:
        super().__init__(files, "VIEW")
        folder.mkdir()
        self._folder = folder
        self._tables: list[tuple[int, str, frozenset[str]]] = []  # Rows, name and columns.

    def add(self, select: str) -> None:
        name = f"summary{len(self._tables)}"
        [(rows,)] = self._connection.execute(f"CREATE TABLE {name} AS {select} ORDER BY ALL").fetchall()
        self._connection.execute(f"COPY {name} TO {quote_path(self._folder / f'{name}.parquet')}")
        self._tables.append((rows, name, frozenset(self._connection.table(name).columns)))

    def smallest(self, columns: Collection[str]) -> str | None:
        fitting = [(rows, name) for rows, name, held in self._tables if held.issuperset(columns)]
        return min(fitting)[1] if fitting else None

    def table_for(self, columns: Collection[str]) -> str:
        table = self.smallest(columns)
        if table is None:
            raise LookupError(f"no index of the model has the columns {sorted(columns)}")
        return table

    def rows(self) -> int:
        return sum(rows for rows, _, _ in self._tables)
