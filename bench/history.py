"""Ten years of daily segments: queries over all of them, and a server under which files land and are built."""

import itertools
import random
import statistics
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import duckdb

from bench.building import Definition, build
from bench.peers import quote_path
from bench.serving import CLIENTS, HEADER, Expected, Tally, as_text, drive
from bench.settings import Settings
from bench.wire import PROTOCOLS
from tools import table
from tools.program import Kyanite
from tools.server import ADMIN, Site

DAYS = 3650
FIRST_DAY = date(2015, 1, 1)
ROWS_A_DAY = 200  # For each unit of scale.
SECONDS = 20
LANDING_SECONDS = 2
CITIES = 50
CATEGORIES = 20

# Each reads every segment.
SHAPES = {
    "one total": "SELECT count(*), sum(price) FROM sales WHERE category <> {category}{past}",
    "by city": "SELECT city, sum(price) FROM sales WHERE category = {category}{past} GROUP BY 1",
    "by year": "SELECT year(day), sum(price) FROM sales WHERE city = 'city {city}'{past} GROUP BY 1",
    "by channel": "SELECT channel, count(*), max(price) FROM sales WHERE city <> 'city {city}'{past} GROUP BY 1",
}
PAST = f" AND day < '{FIRST_DAY + timedelta(DAYS)}'"  # With it, a new file changes no answer.


def write_day(peer: duckdb.DuckDBPyConnection, file: Path, day: int, rows: int) -> None:
    peer.sql(
        f"""SELECT DATE '{FIRST_DAY}' + {day} AS day, 'city ' || hash(i, 1) % {CITIES} AS city,
                   (hash(i, 2) % {CATEGORIES})::INTEGER AS category, 'channel ' || hash(i, 3) % 3 AS channel,
                   (hash(i, 4) % 10000)::INTEGER AS price
            FROM range({day * rows}, {(day + 1) * rows}) r(i)"""
    ).write_parquet(str(file))


def definition(sales: Path) -> Definition:
    model = {
        "name": "retail",
        "fact": "sales",
        "dimensions": ["day", "city", "category", "channel"],
        "measures": {"revenue": "sum(price)", "highest": "max(price)"},
        "partition": {"column": "day", "every": "day"},
    }
    return {"tables": [{"name": "sales", "path": str(sales)}], "models": [model]}


def fill(shape: str, draw: random.Random, past: str = "") -> str:
    return shape.format(category=draw.randrange(CATEGORIES), city=draw.randrange(CITIES), past=past)


def report_queries(settings: Settings, kyanite: Kyanite, peer: duckdb.DuckDBPyConnection) -> None:
    draw = random.Random(settings.seed)
    rows = []
    for name, shape in SHAPES.items():
        queries = [fill(shape, draw) for _ in range(settings.rounds + 1)]
        cube, source = kyanite.query(queries, "cube"), kyanite.query(queries, "source")
        peer_times = []
        for sql, answer in zip(queries, cube, strict=True):
            start = time.perf_counter()
            expected = peer.sql(sql).fetchall()
            peer_times.append((time.perf_counter() - start) * 1000)
            if as_text(answer.rows) != as_text(expected):
                sys.exit(f"wrong answer to {sql}")
        times = [*([answer.milliseconds for answer in answers] for answers in (cube, source)), peer_times]
        medians = [statistics.median(each[1:]) for each in times]
        rows.append([name, *(f"{median:.2f}" for median in medians), f"{min(medians[1:]) / medians[0]:.0f}"])
    print(table.render(["Warm query", "cube, ms", "source, ms", "DuckDB, ms", "ratio to the faster"], rows), flush=True)


def land_until(site: Site, waiting: Iterator[Path], sales: Path, done: threading.Event) -> None:
    """Each file's build is asked for as it lands."""
    jobs: list[dict[str, Any]] = []
    start = time.monotonic()
    while not done.wait(start + len(jobs) * LANDING_SECONDS - time.monotonic()):
        file = next(waiting)
        file.rename(sales / file.name)
        jobs.append(site.request("POST", "/api/v1/projects/default/models/retail/build", {}).json)
    for job in jobs:
        while job["state"] in ("PENDING", "RUNNING"):
            time.sleep(0.1)
            job = site.request("GET", f"/api/v1/projects/default/jobs/{job['id']}").json
        if job["state"] != "FINISHED":
            sys.exit(f"a build failed: {job['log']}")


def report_serving(settings: Settings, kyanite: Kyanite, peer: duckdb.DuckDBPyConnection, waiting: list[Path]) -> None:
    draw = random.Random(settings.seed)
    expected: Expected = {
        sql: as_text(peer.sql(sql).fetchall()) for sql in (fill(shape, draw, PAST) for shape in SHAPES.values())
    }
    queries = [*expected, *(fill(shape, draw) for _ in range(9) for shape in SHAPES.values())]
    files = iter(waiting)
    rows = []
    with Site(kyanite.home) as site, ThreadPoolExecutor() as pool:
        site.add_user(ADMIN, "admin")

        def load(seconds: float) -> Tally:
            return drive(site, [PROTOCOLS[0]] * CLIENTS, queries, expected, seconds)

        for name, options in {"no result cache": ["--no-result-cache"], "result cache": []}.items():
            site.start(*options)
            load(3)
            before = load(SECONDS / 2)
            done = threading.Event()
            landing = pool.submit(land_until, site, files, settings.folder / "sales", done)
            try:
                busy = load(SECONDS)
            finally:
                done.set()
            landing.result()
            after = load(SECONDS / 2)
            site.stop()
            quiet = Tally(
                before.milliseconds + after.milliseconds, before.checked + after.checked, before.refused + after.refused
            )
            share = len(busy.milliseconds) / len(quiet.milliseconds)
            rows.append([*quiet.row(f"{name}, quiet", SECONDS), ""])
            rows.append([*busy.row(f"{name}, files landing", SECONDS), f"{share:.0%}"])
    print(f"\n{table.render([*HEADER, 'share of the rate'], rows)}")
    total = "SELECT count(*), sum(price) FROM sales"
    if kyanite.query([total], "cube")[0].rows != peer.sql(total).fetchall():
        sys.exit(f"wrong answer to {total}")


def run(settings: Settings) -> None:
    rows = max(1, round(ROWS_A_DAY * settings.scale))
    print(f"\n{DAYS:,} daily segments, each from a file of {rows:,} rows.\n", flush=True)
    sales, later = settings.folder / "sales", settings.folder / "later"
    sales.mkdir()
    later.mkdir()
    waiting = [later / f"{DAYS + day}.parquet" for day in range(3 * SECONDS // LANDING_SECONDS)]
    with duckdb.connect() as peer:
        peer.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
        for day, file in enumerate(itertools.chain((sales / f"{day}.parquet" for day in range(DAYS)), waiting)):
            write_day(peer, file, day, rows)
        peer.execute(f"CREATE VIEW sales AS FROM read_parquet({quote_path(sales / '*.parquet')})")
        kyanite, seconds, _ = build(settings.folder / "home", definition(sales))
        print(f"Built in {seconds:.1f} s.\n")
        report_queries(settings, kyanite, peer)
        report_serving(settings, kyanite, peer, waiting)
