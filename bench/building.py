"""Timed builds of the Star Schema Benchmark's model and of variations on it."""

import time
from pathlib import Path
from typing import Any

import yaml

from tools.program import Kyanite

type Definition = dict[str, Any]


def definition(data: Path, **model_keys: object) -> Definition:
    """The one in the folder, with absolute paths, and with these keys set in its model."""
    found: Definition = yaml.safe_load((data / "kyanite.yaml").read_text())
    for table in found["tables"]:
        table["path"] = str(data / table["path"])
    found["models"][0].update(model_keys)
    return found


def fill_page_cache(path: Path) -> None:
    for file in filter(Path.is_file, path.rglob("*")) if path.is_dir() else [path]:
        with file.open("rb") as source:
            while source.read(1 << 24):
                pass


def build(home: Path, defined: Definition, *options: str) -> tuple[Kyanite, float, int]:
    """The program on a new home with the cube built, the build's seconds, and its peak memory."""
    kyanite = Kyanite(home)
    file = home.with_suffix(".yaml")
    file.write_text(yaml.safe_dump(defined))
    kyanite.output("apply", file)
    for table in defined["tables"]:
        fill_page_cache(Path(table["path"]))
    start = time.perf_counter()
    peak = kyanite.peak_bytes("build", *options)
    return kyanite, time.perf_counter() - start, peak
