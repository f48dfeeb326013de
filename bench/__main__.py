"""Measures kyanite, beside DuckDB where both do the same job. A wrong answer ends the run."""

import argparse
import os
import platform
import random
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import duckdb

from bench import (
    advisor,
    history,
    layout,
    measures,
    overheads,
    planning,
    retail,
    routing,
    scaling,
    segments,
    serving,
    sources,
    spark,
    ssb,
)
from bench.settings import Settings
from tools.paths import RELEASE

BENCHMARKS: dict[str, Callable[[Settings], None]] = {
    "ssb": ssb.run,
    "retail": retail.run,
    "overheads": overheads.run,
    "planning": planning.run,
    "routing": routing.run,
    "scaling": scaling.run,
    "layout": layout.run,
    "measures": measures.run,
    "segments": segments.run,
    "history": history.run,
    "serving": serving.run,
    "crowd": serving.run_crowd,
    "advisor": advisor.run,
    "spark": spark.run,
    "postgres": sources.run_postgres,
    "lakes": sources.run_lakes,
    "kafka": sources.run_kafka,
}


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, {memory / 1e9:.0f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS), help="default: all")
    parser.add_argument(
        "--scale", type=float, default=10, help="6 million fact rows each; in retail, 2 million (default: %(default)s)"
    )
    parser.add_argument("--rounds", type=int, default=15, help="runs behind each median (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="for the queries (default: random)")
    parser.add_argument(
        "--reuse-duckdb",
        action="store_true",
        help="in retail, keep the last run's queries, and DuckDB's results for them",
    )
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    print(f"{describe_machine()}; DuckDB {duckdb.__version__}; seed {options.seed}", flush=True)
    for name in options.only:
        # Not the system's temporary folder, which may be in memory.
        with tempfile.TemporaryDirectory(prefix="bench-", dir=RELEASE.parent) as folder:
            BENCHMARKS[name](Settings(options.scale, options.rounds, options.seed, Path(folder), options.reuse_duckdb))


if __name__ == "__main__":
    main()
