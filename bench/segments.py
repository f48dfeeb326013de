"""What segments cost on the Star Schema Benchmark, and what they save when a day's file arrives."""

import json
import random
import shutil
import statistics
import sys
import time
from contextlib import closing
from pathlib import Path

import duckdb

from bench.building import Definition, build, definition
from bench.peers import quote_path
from bench.ratios import parquet_megabytes
from bench.settings import Settings
from bench.ssb import ask, medians, require_same, run_peer, sample
from bench.ssb_peers import RawStar
from bench.ssb_queries import draw_round
from tools import table
from tools.program import Kyanite

LAST_DAY = 19961231  # Of five years. Its month's segment is at its largest.
IDLE_FILES = 2000
TOTALS = "SELECT d_yearmonthnum, count(*), sum(lo_revenue) FROM lineorder JOIN dates ON lo_orderdate = d_datekey"


def partitioned(data: Path, every: str, facts: Path | None = None) -> Definition:
    defined = definition(data, partition={"column": "lo_orderdate", "every": every, "format": "%Y%m%d"})
    if facts:
        next(each for each in defined["tables"] if each["name"] == "lineorder")["path"] = str(facts)
    return defined


def report_grains(settings: Settings, data: Path) -> None:
    draw = random.Random(settings.seed)
    rounds = [draw_round(draw) for _ in range(settings.rounds)]
    queries = [query for each in rounds for query in each]
    grains = {"none": definition(data), "yearly": partitioned(data, "year"), "monthly": partitioned(data, "month")}
    runs, figures = {}, {}
    for name, defined in grains.items():
        kyanite, seconds, _ = build(settings.folder / name, defined)
        runs[name] = ask(kyanite, queries)
        figures[name] = (seconds, medians(runs[name])["geometric mean"], parquet_megabytes(kyanite.home / "data"))
        shutil.rmtree(kyanite.home)
        for (query, got), (_, expected) in zip(runs[name], runs["none"], strict=True):
            require_same(query, got, expected)
    with closing(RawStar(data, "VIEW")) as star:
        run_peer(star, runs["none"][: len(rounds[0])])
    rows = [
        [name, *(f"{cell:.2f}" for own, base in zip(each, figures["none"], strict=True) for cell in (own, own / base))]
        for name, each in figures.items()
    ]
    print(table.render(["Segments", "build, seconds", "ratio", "query, ms", "ratio", "MB", "ratio"], rows))
    print(f"\nThe geometric mean of the 13 queries' medians over {settings.rounds} rounds.")
    print(f"All {len(queries)} answers are the same in each, and the first round's equal DuckDB's.", flush=True)


def daily_files(data: Path) -> list[Path]:
    """The first five years' fact rows, a file for each day, in order. They are kept with the data."""
    folder = data / "daily"
    if not folder.exists():
        print(f"\nWriting daily files to {folder}", flush=True)
        unfinished = data / "daily-unfinished"
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir()
        with duckdb.connect() as peer:
            facts = f"FROM read_parquet({quote_path(data / 'lineorder.parquet')}) WHERE lo_orderdate <= {LAST_DAY}"
            peer.execute("SET enable_progress_bar = false")
            peer.execute(f"CREATE TABLE facts AS {facts} ORDER BY lo_orderdate")
            for (day,) in peer.sql("SELECT DISTINCT lo_orderdate FROM facts").fetchall():
                peer.sql(f"FROM facts WHERE lo_orderdate = {day}").write_parquet(str(unfinished / f"{day}.parquet"))
        unfinished.rename(folder)
    return sorted(folder.iterdir())


def timed_build(kyanite: Kyanite, files_to_read: int) -> float:
    start = time.perf_counter()
    report = json.loads(kyanite.output("build", "--format", "json"))
    seconds = time.perf_counter() - start
    if report.get("files_read", 0) != files_to_read or report["was_fresh"] != (files_to_read == 0):
        sys.exit(f"the build should have read {files_to_read} files: {report}")
    return seconds


def require_totals(kyanite: Kyanite, data: Path, facts: Path) -> None:
    sql = f"{TOTALS} GROUP BY ALL ORDER BY ALL"
    with closing(RawStar(data, "VIEW")) as peer:
        expected = peer.execute(f"WITH lineorder AS (FROM read_parquet({quote_path(facts / '*.parquet')})) {sql}")
    if kyanite.query([sql], "cube")[0].rows != expected.rows:
        sys.exit(f"wrong answer to {sql}")


def report_daily(settings: Settings, data: Path) -> None:
    *days, last_day = daily_files(data)
    facts = settings.folder / "facts"
    facts.mkdir()
    for file in days:
        shutil.copy(file, facts)
    kyanite, full, _ = build(settings.folder / "daily", partitioned(data, "month", facts))
    shutil.copy(last_day, facts)
    one_day = timed_build(kyanite, files_to_read=1)

    # Five years have too few days, so the last ones come a second time, as late data.
    again = days[len(days) + 1 - IDLE_FILES :]
    for file in again:
        shutil.copy(file, facts / f"{file.stem}-late.parquet")
    late = timed_build(kyanite, files_to_read=len(again))
    idle = statistics.median(timed_build(kyanite, files_to_read=0) for _ in range(settings.rounds))
    require_totals(kyanite, data, facts)
    rows = [
        [name, f"{seconds:.2f}", f"1/{full / seconds:.1f}"]
        for name, seconds in [
            (f"all {len(days):,} files", full),
            ("one more day", one_day),
            (f"{len(again)} late files", late),
            (f"nothing to do, {len(days) + 1 + len(again):,} files", idle),
        ]
    ]
    print(f"\n{table.render(['Build of daily files in monthly segments', 'seconds', 'share'], rows)}")
    print("\nEach month's totals then equal DuckDB's.")


def run(settings: Settings) -> None:
    print(f"\nSegments at scale {settings.scale:g}. Ratios are to the model without a partition.\n", flush=True)
    data = sample(Kyanite(settings.folder), settings.scale)
    report_grains(settings, data)
    report_daily(settings, data)
