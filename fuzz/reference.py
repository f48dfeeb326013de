"""Plain DuckDB, whose answers are the right ones."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

import duckdb

from fuzz.answers import Answer, Crash, Refusal, Rows
from fuzz.expression import quote
from fuzz.relation import Relation
from fuzz.schema import Schema

UNOPTIMISED_SECONDS = 20


class Reference:
    """Answers from tables in memory, or with `from_files` through DuckDB's Parquet reader, as Kyanite's source does."""

    def __init__(self, schema: Schema, folder: Path, *, from_files: bool = False) -> None:
        self._zone = schema.calendar.zone
        self._connection = duckdb.connect(config={"threads": 1})
        self._set_zone(self._zone)
        for table in schema.tables:
            casts = ", ".join(f"CAST({name} AS {type_name}) AS {name}" for name, type_name in table.casts.items())
            source = f"SELECT * {f'REPLACE ({casts})' if casts else ''} FROM {quote(str(folder / table.path))}"
            computed = "".join(f", {sql} AS {name}" for name, sql in table.computed_sql.items())
            # A table's computed column has the project's time zone, whichever the connection takes later.
            kind = "VIEW" if from_files else "TABLE"
            self._connection.execute(f"CREATE {kind} {table.name} AS SELECT *{computed} FROM ({source})")

    def close(self) -> None:
        self._connection.close()

    def ask(self, relation: Relation) -> Answer:
        if not relation.time_zone:
            return self._answer(relation.for_duckdb)
        self._set_zone(relation.time_zone)
        answer = self._answer(relation.for_duckdb)
        self._set_zone(self._zone)
        return answer

    def ask_unoptimised(self, relation: Relation) -> Answer:
        """Gives up after a while, since a comma join is then a cross product."""
        timer = threading.Timer(UNOPTIMISED_SECONDS, self._connection.interrupt)
        self._connection.execute("PRAGMA disable_optimizer")
        timer.start()
        try:
            return self.ask(relation)
        finally:
            timer.cancel()
            self._connection.execute("PRAGMA enable_optimizer")

    def _set_zone(self, zone: str) -> None:
        self._connection.execute(f"SET TimeZone = {quote(zone)}")

    def _answer(self, sql: str) -> Answer:
        try:
            bound = self._connection.sql(sql)
            rows = self._connection.execute(f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ({sql})").fetchall()
            return Rows(bound.columns, [str(column_type) for column_type in bound.types], rows)
        except (duckdb.InternalException, duckdb.FatalException, duckdb.InterruptException) as error:
            return Crash(str(error).splitlines()[0])
        except duckdb.Error as error:
            return Refusal(str(error).splitlines()[0])


def write_data(setup_sql: str, folder: Path) -> None:
    with contextlib.chdir(folder), duckdb.connect(config={"threads": 1}) as connection:
        connection.execute(setup_sql)


def other_opinions(schema: Schema, folder: Path, relation: Relation) -> Iterator[tuple[str, Answer]]:
    """DuckDB has faults too, and then its answers depend on how it is asked. Yields each other way, and its answer."""
    with contextlib.closing(Reference(schema, folder)) as reference:
        yield "without its optimiser", reference.ask_unoptimised(relation)
    with contextlib.closing(Reference(schema, folder, from_files=True)) as reference:
        yield "reading the files directly", reference.ask(relation)
