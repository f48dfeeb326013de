"""Exact distinct counts rolled up from an index, beside DuckDB on the star; and one very large raw cell."""

import statistics
import sys
import time
from contextlib import closing
from pathlib import Path

import duckdb

from bench.building import build, definition
from bench.ratios import RAW_ROUNDS, comparison
from bench.settings import Settings
from bench.ssb import sample
from bench.ssb_peers import RawStar
from bench.ssb_queries import joins_for
from tools import table
from tools.program import Answer, Kyanite

INDEX = ["d_year", "d_yearmonthnum", "s_region", "s_nation"]
COUNTED = ("lo_custkey", "c_name")
RAW_VALUES_PER_SCALE = 500_000
WHOLE_CELL = "SELECT cell, amount FROM events WHERE cell = 1"


def distinct_query(column: str) -> str:
    joins = " ".join(f"JOIN {name} ON {on}" for name, on in joins_for([*INDEX, column]))
    return f"SELECT d_year, s_region, count(DISTINCT {column}) FROM lineorder {joins} GROUP BY ALL ORDER BY ALL"


def median_milliseconds(answers: list[Answer]) -> float:
    return statistics.median(answer.milliseconds for answer in answers)


def measure_distinct(settings: Settings, data: Path, star: RawStar, column: str) -> list[str]:
    defined = definition(
        data,
        joins=[{"table": name, "condition": on} for name, on in joins_for([*INDEX, column])],
        dimensions=INDEX,
        measures={"customers": f"count(distinct {column})"},
        aggregate_groups=[],
        indexes=[{"dimensions": INDEX}],
    )
    kyanite, build_seconds, _ = build(settings.folder / column, defined)
    sql = distinct_query(column)
    ours = kyanite.query([sql] * settings.rounds, "cube")
    theirs = [star.execute(sql) for _ in range(min(RAW_ROUNDS, settings.rounds))]
    if any(answer.rows != theirs[0].rows for answer in ours):
        sys.exit(f"wrong answer to {sql}")
    compared = comparison(column, median_milliseconds(ours), [median_milliseconds(theirs)])
    return [*compared, f"{ours[0].milliseconds:.2f}", f"{build_seconds:.2f}"]


def report_distinct(settings: Settings) -> None:
    data = sample(Kyanite(settings.folder), settings.scale)
    with closing(RawStar(data)) as star:
        rows = [measure_distinct(settings, data, star, column) for column in COUNTED]
    header = ["count(DISTINCT), ms", "kyanite", "DuckDB, raw star", "ratio", "kyanite, first query", "build, seconds"]
    print(table.render(header, rows))
    print(f"\nBy year and supplier region, from an index of {', '.join(INDEX)}.")
    print(f"Medians of {settings.rounds} runs ({min(RAW_ROUNDS, settings.rounds)} on the raw star).", flush=True)


def report_raw_cell(settings: Settings) -> None:
    values = max(1, int(RAW_VALUES_PER_SCALE * settings.scale))
    source, printed = settings.folder / "events.parquet", settings.folder / "printed.csv"
    peer = duckdb.connect()
    peer.sql(f"SELECT 1 AS cell, (hash(i) >> 24)::BIGINT AS amount FROM range({values}) r(i)").write_parquet(
        str(source)
    )
    model = {"name": "events", "fact": "events", "dimensions": ["cell"], "measures": {"amounts": "raw(amount)"}}
    defined = {"tables": [{"name": "events", "path": str(source)}], "models": [model]}
    kyanite, build_seconds, build_peak = build(settings.folder / "raw", defined)

    command = ("query", "--route", "cube", "--format", "csv", WHOLE_CELL)
    start = time.perf_counter()
    read_peak = kyanite.peak_bytes(*command)
    read_seconds = time.perf_counter() - start
    printed.write_text(kyanite.output(*command))
    got, expected = peer.read_csv(str(printed)), peer.read_parquet(str(source))
    got.create_view("got")
    expected.create_view("expected")
    if peer.sql("(FROM got EXCEPT ALL FROM expected) UNION ALL (FROM expected EXCEPT ALL FROM got)").fetchone():
        sys.exit(f"wrong answer to {WHOLE_CELL}")
    rows = [
        ["build", f"{build_seconds:.2f}", f"{build_peak / 1e6:.0f}"],
        ["read back as CSV", f"{read_seconds:.2f}", f"{read_peak / 1e6:.0f}"],
    ]
    print(f"\n{table.render([f'A raw cell of {values:,} values', 'seconds', 'peak memory, MB'], rows)}")


def run(settings: Settings) -> None:
    print(f"\nMeasures at scale {settings.scale:g}. A ratio above 1 means kyanite is ahead.\n", flush=True)
    report_distinct(settings)
    report_raw_cell(settings)
    print("\nAll answers equal DuckDB's.")
