"""What `init` and `recommend` make of the Star Schema Benchmark, beside the model that was written for it."""

import json
import random
import re
import statistics
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import ssb
from bench.mixed_queries import draw_query
from bench.ratios import parquet_megabytes
from bench.settings import Settings
from bench.ssb_queries import draw_round
from tools import table
from tools.program import Kyanite

LARGEST_SCALE = 1.0  # Four cubes are built, and many queries read the source.
WORKLOAD_QUERIES = 200


@dataclass(frozen=True)
class Outcome:
    rows: Counter[str]
    milliseconds: float
    from_cube: bool


def ask(kyanite: Kyanite, queries: Sequence[str], folder: Path) -> list[Outcome]:
    """Each query's second run in one process, when the blocks that it reads are in memory."""
    script = folder / "queries.sql"
    script.write_text("".join(f"{sql};\n" for sql in queries) * 2)
    answers = map(json.loads, kyanite.output("query", "-f", script, "--format", "json").splitlines()[len(queries) :])
    return [
        Outcome(Counter(map(str, each["rows"])), each["stats"]["elapsed_ms"], each["stats"]["served_by"] == "cube")
        for each in answers
    ]


def timed(kyanite: Kyanite, *arguments: str | Path) -> tuple[str, float]:
    start = time.perf_counter()
    return kyanite.output(*arguments), time.perf_counter() - start


def build(home: Path, definition: str) -> Kyanite:
    file = home.with_suffix(".yaml")
    file.write_text(definition)
    kyanite = Kyanite(home)
    kyanite.output("apply", file, "--build")
    return kyanite


def size(kyanite: Kyanite) -> float:
    return parquet_megabytes(kyanite.home / "data")


def index_count(kyanite: Kyanite, model: str) -> str:
    return str(len(json.loads(kyanite.output("plan", model, "--format", "json"))["indexes"]))


def measure_init(settings: Settings, data: Path, written: str, draw: random.Random) -> None:
    files = sorted(data.glob("*.parquet"))
    workload = settings.folder / "workload.sql"
    workload.write_text("".join(f"{query.on_star()};\n" for query in draw_round(draw)))
    fitted, fitting_seconds = timed(Kyanite(settings.folder / "none"), "init", *files, "--queries", workload)
    plain, plain_seconds = timed(Kyanite(settings.folder / "none"), "init", *files)
    queries = [query for _ in range(settings.rounds) for query in draw_round(draw)]

    own, inferred = build(settings.folder / "own", written), build(settings.folder / "fitted", fitted)
    own_runs, inferred_runs = ssb.ask(own, queries), ssb.ask(inferred, queries)
    for (query, got), (_, expected) in zip(inferred_runs, own_runs, strict=True):
        ssb.require_same(query, got, expected)
    own_times, times = ssb.medians(own_runs), ssb.medians(inferred_runs)
    worst = max(times, key=lambda name: times[name] / own_times[name])
    figures = [
        ("geometric mean, ms", times["geometric mean"], own_times["geometric mean"]),
        (f"the least favourable query ({worst}), ms", times[worst], own_times[worst]),
        ("MB", size(inferred), size(own)),
    ]
    rows = [[name, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}"] for name, ours, theirs in figures]
    rows.append(["indexes", index_count(inferred, "lineorder_cube"), index_count(own, "ssb"), ""])
    print(table.render(["The 13 queries, fresh constants", "init --queries", "the benchmark's model", "ratio"], rows))
    print(f"\nAll {len(queries)} came from the cube. `init --queries` took {fitting_seconds:.1f} s.")

    guessed = build(settings.folder / "plain", plain)
    print(f"Plain `init` took {plain_seconds:.1f} s. Its cube has {index_count(guessed, 'lineorder_cube')} indexes in")
    print(f"{size(guessed):.0f} MB, for {parquet_megabytes(data):.0f} MB of source. It found:")
    for found in re.findall(r"condition: (.*)", plain) + re.findall(r"hierarchies: (\[\[[^:]*\]\])", plain):
        print(" ", " ".join(found.split()))


def measure_recommend(settings: Settings, data: Path, written: str, draw: random.Random) -> None:
    kyanite = build(settings.folder / "one", written[: written.index("    base_index:")])
    budget = size(kyanite) + parquet_megabytes(data)
    seen, fresh = ([draw_query(draw) for _ in range(WORKLOAD_QUERIES)] for _ in range(2))

    # The fresh sample is asked of a copy, so that it stays out of the history.
    copy = Kyanite(settings.folder / "copy")
    kyanite.output("backup", copy.home)
    before, size_before = ask(copy, fresh, settings.folder), size(copy)
    kyanite.output("query", ";".join(seen), "--format", "json")
    _, seconds = timed(kyanite, "recommend", "ssb", "--budget", f"{budget:.3f}MB", "--apply")
    _, build_seconds = timed(kyanite, "build")
    after = ask(kyanite, fresh, settings.folder)
    for sql, old, new in zip(fresh, before, after, strict=True):
        if old.rows != new.rows:
            sys.exit(f"the answer has changed: {sql}")

    def row(name: str, times: Sequence[Sequence[float]], mean: bool = False) -> list[str]:
        first, second = (statistics.fmean(each) if mean else statistics.geometric_mean(each) for each in times)
        return [name, f"{first:.2f}", f"{second:.2f}", f"{first / second:.1f}"]

    times = [[each.milliseconds for each in outcomes] for outcomes in (before, after)]
    served = [[ms for ms, old in zip(each, before, strict=True) if old.from_cube] for each in times]
    rows = [
        ["from the cube", *(f"{statistics.fmean(each.from_cube for each in one):.1%}" for one in (before, after)), ""],
        row("mean, ms", times, mean=True),
        row("geometric mean, ms", times),
        row("the same, of those that the cube served before", served),
        [f"MB, of a budget of {budget:.0f}", f"{size_before:.0f}", f"{size(kyanite):.0f}", ""],
        ["indexes", "1", index_count(kyanite, "ssb"), ""],
    ]
    print(f"\n{table.render([f'{len(fresh)} fresh mixed queries', 'one index', 'after recommend', 'ratio'], rows)}")
    print(
        f"\n`recommend` read {len(seen)} other queries and took {seconds:.1f} s; the build took {build_seconds:.1f} s."
    )


def run(settings: Settings) -> None:
    scale = min(settings.scale, LARGEST_SCALE)
    print(f"\nThe advisor on the Star Schema Benchmark, scale {scale:g}.\n", flush=True)
    data = ssb.sample(Kyanite(settings.folder / "none"), scale)
    written = re.sub(r"path: (?=\w)", f"path: {data}/", (data / "kyanite.yaml").read_text())
    draw = random.Random(settings.seed)
    measure_init(settings, data, written, draw)
    measure_recommend(settings, data, written, draw)
