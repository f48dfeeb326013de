"""What falling back to the source costs, what a second thread gains, and how soon a new process answers."""

import random
import statistics
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from bench import ssb
from bench.building import build, definition
from bench.ratios import MEAN, RAW_ROUNDS
from bench.settings import Settings
from bench.ssb_peers import RawStar
from bench.ssb_queries import Query, draw_round
from tools import table
from tools.program import Kyanite

# With one index of these, a query has no smaller one to read.
FINE = ["d_year", "c_city", "s_city", "p_category"]
JOINED = """FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN customer ON lo_custkey = c_custkey
JOIN supplier ON lo_suppkey = s_suppkey JOIN part ON lo_partkey = p_partkey"""
ROLL_UPS = {
    "by year and category": f"SELECT d_year, p_category, sum(lo_revenue) {JOINED} GROUP BY 1, 2 ORDER BY 1, 2",
    "by two cities": f"SELECT c_city, s_city, sum(lo_revenue) {JOINED} GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10",
}
THREADS = ("1", "2")
TURNS = 5  # Of a roll-up, which is over too soon for one turn to outlast the machine's noise.


def speed_up(name: str, times: dict[str, list[float]]) -> list[str]:
    one, two = (statistics.median(times[threads]) for threads in THREADS)
    return [name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}"]


def time_builds(settings: Settings, data: Path) -> tuple[Kyanite, list[str]]:
    """Also returns the last home."""
    times: dict[str, list[float]] = {threads: [] for threads in THREADS}
    for number in range(min(RAW_ROUNDS, settings.rounds)):
        for threads in THREADS:
            home = settings.folder / f"home-{number}-{threads}"
            kyanite, seconds, _ = build(home, definition(data), "--threads", threads)
            times[threads].append(seconds)
    return kyanite, speed_up("Build, s", times)


def time_roll_ups(settings: Settings, data: Path) -> list[list[str]]:
    defined = definition(data, aggregate_groups=[], indexes=[{"dimensions": FINE}])
    kyanite, _, _ = build(settings.folder / "fine", defined)
    rows = []
    for name, sql in ROLL_UPS.items():
        with closing(RawStar(data, "VIEW")) as peer:
            expected = peer.execute(sql).rows
        times: dict[str, list[float]] = {threads: [] for threads in THREADS}
        for threads in THREADS * TURNS:
            answers = kyanite.query([sql] * (1 + settings.rounds), "cube", "--threads", threads)
            if any(answer.rows != expected for answer in answers):
                sys.exit(f"wrong answer to {sql}")
            times[threads] += [answer.milliseconds for answer in answers[1:]]  # The first fills the block cache.
        rows.append(speed_up(f"Roll-up of {answers[0].rows_scanned:,} rows {name}, ms", times))
    return rows


def report_fallback(kyanite: Kyanite, data: Path, rounds: list[list[Query]]) -> None:
    """The two take turns, and each starts a round with no cache of its own."""
    ours: ssb.Runs = []
    theirs: ssb.Runs = []
    for drawn in rounds:
        queries = [replace(query, where=f"{query.where} AND lo_tax < 8") for query in drawn]  # No index holds it.
        answers = kyanite.query([query.on_star() for query in queries], "source", asked="auto")
        runs = list(zip(queries, answers, strict=True))
        ours += runs
        with closing(RawStar(data, "VIEW")) as peer:
            theirs += ssb.run_peer(peer, runs)
    plain = ssb.medians(theirs)
    rows = [
        [name, f"{each:.1f}", f"{plain[name]:.1f}", f"{each / plain[name]:.2f}"]
        for name, each in ssb.medians(ours).items()
    ]
    print(f"\n{table.render(['Falling back, ms', 'kyanite', 'DuckDB on the same files', 'cost'], rows)}", flush=True)


def report_new_processes(kyanite: Kyanite, queries: list[Query]) -> None:
    runs: ssb.Runs = []
    for query, expected in ssb.ask(kyanite, queries):
        start = time.perf_counter()
        [answer] = kyanite.query([query.on_star()], "cube")
        runs.append((query, replace(answer, milliseconds=(time.perf_counter() - start) * 1000)))
        ssb.require_same(query, answer, expected)
    times = ssb.medians(runs)
    mean, slowest = times.pop(MEAN), max(times, key=lambda name: times[name])
    print(f"\nA new process for each cube query, from start to exit: {mean:.0f} ms as the {MEAN} of the 13 medians.")
    print(f"The slowest, {slowest}, takes {times[slowest]:.0f} ms.")


def run(settings: Settings) -> None:
    print(f"\nOverheads on the Star Schema Benchmark, scale {settings.scale:g}\n", flush=True)
    data = ssb.sample(Kyanite(settings.folder), settings.scale)
    draw = random.Random(settings.seed)
    rounds = [draw_round(draw) for _ in range(settings.rounds)]
    kyanite, build_row = time_builds(settings, data)
    rows = [build_row, *time_roll_ups(settings, data)]
    print(table.render(["", "one thread", "two threads", "speed-up"], rows), flush=True)
    report_fallback(kyanite, data, rounds[:RAW_ROUNDS])
    report_new_processes(kyanite, [query for each in rounds for query in each])
