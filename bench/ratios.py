"""The four ratios of a cube against DuckDB: the build's time and size, and queries on the star and on summaries."""

import statistics
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tools import table
from tools.program import Kyanite

RAW_ROUNDS = 3  # The raw star takes seconds for a round.
MEAN = "geometric mean"


@dataclass(frozen=True)
class Build:
    seconds: float
    megabytes: float


def parquet_megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*.parquet")) / 1e6


def apply_and_build(kyanite: Kyanite, definition: Path) -> tuple[Build, int]:
    """Also returns the build's peak memory."""
    start = time.perf_counter()
    kyanite.output("apply", definition)
    peak_bytes = kyanite.peak_bytes("build")
    return Build(time.perf_counter() - start, parquet_megabytes(kyanite.home / "data")), peak_bytes


def medians_by_name(times: Iterable[tuple[str, float]]) -> dict[str, float]:
    """And their geometric mean."""
    grouped = defaultdict(list)
    for name, milliseconds in times:
        grouped[name].append(milliseconds)
    by_name = {name: statistics.median(each) for name, each in grouped.items()}
    return {**by_name, MEAN: statistics.geometric_mean(by_name.values())}


def comparison(name: str, ours: float, theirs: Sequence[float]) -> list[str]:
    return [name, f"{ours:.2f}", *(cell for each in theirs for cell in (f"{each:.2f}", f"{each / ours:.2f}"))]


def report_build(indexes: int, ours: Build, peak_bytes: int, theirs: Build) -> None:
    rows = [
        comparison("seconds", ours.seconds, [theirs.seconds]),
        comparison("MB of Parquet", ours.megabytes, [theirs.megabytes]),
        ["peak memory, MB", f"{peak_bytes / 1e6:.0f}", "", ""],
    ]
    print(table.render([f"Build of {indexes} indexes", "kyanite", "DuckDB", "ratio"], rows), flush=True)


def report_queries(
    ours: Mapping[str, float], raw: Mapping[str, float], summary: Mapping[str, float], rounds: int
) -> None:
    rows = [comparison(name, each, [raw[name], summary[name]]) for name, each in ours.items()]
    header = ["Query, ms", "kyanite", "DuckDB, raw star", "ratio", "DuckDB, summary tables", "ratio"]
    print(f"\n{table.render(header, rows)}\n")
    print(f"Medians of {rounds} rounds with fresh constants ({min(RAW_ROUNDS, rounds)} on the raw star).")
    print("Every answer equals DuckDB's. DuckDB has its tables in memory, and their loading is not timed.")
