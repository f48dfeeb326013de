"""A build on Spark, beside Spark SQL building the same indexes layer by layer on the same cores."""

import json
import os
import random
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from bench import ratios, ssb
from bench.building import fill_page_cache
from bench.settings import Settings
from bench.ssb_peers import RawStar, files
from bench.ssb_queries import JOINS, MEASURES, draw_round
from tools import table
from tools.cluster import spark_settings
from tools.program import Kyanite

SCALE_SHARE = 0.1  # Spark SQL takes minutes at scale 1.


def build_in_spark_sql(data: Path, indexes: list[list[str]], folder: Path, cores: int) -> dict[tuple[str, ...], int]:
    """Each index's rows, by its sorted dimensions."""
    measures = {**MEASURES, "row_count": "1"}
    columns = [
        *sorted({name for index in indexes for name in index}),
        *(f"{sql} AS {n}" for n, sql in measures.items()),
    ]
    joins = " ".join(f"JOIN {lookup} ON {on}" for lookup, on in JOINS.values())
    job = {
        "folder": str(folder),
        "tables": {name: str(file) for name, file in files(data).items()},
        "flat_table": f"SELECT {', '.join(columns)} FROM lineorder {joins}",
        "measures": list(measures),
        "indexes": indexes,
    }
    folder.mkdir()
    (folder / "job.json").write_text(json.dumps(job))
    options = [f"--master=local[{cores}]", "--driver-memory=4g", f"--conf=spark.sql.shuffle.partitions={cores}"]
    script = Path(__file__).with_name("spark_layers.py")
    command = [f"{os.environ['SPARK_HOME']}/bin/spark-submit", *options, str(script), str(folder / "job.json")]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode:
        sys.exit(f"Spark SQL failed:\n{done.stdout[-4000:]}")
    return {tuple(dimensions): rows for dimensions, rows in json.loads((folder / "rows.json").read_text())}


def run(settings: Settings) -> None:
    scale, cores = settings.scale * SCALE_SHARE, len(os.sched_getaffinity(0))
    print(f"\nBuilding on Spark: the Star Schema Benchmark at scale {scale:g}, on local[{cores}].\n", flush=True)
    kyanite = Kyanite(settings.folder / "home")
    data = ssb.sample(kyanite, scale)
    for file in files(data).values():
        fill_page_cache(file)
    kyanite.output("apply", data / "kyanite.yaml")
    os.environ.update(spark_settings(settings.folder / "spark"))
    start = time.perf_counter()
    kyanite.show("build", "--engine", "spark", "--master", f"local[{cores}]")
    ours = time.perf_counter() - start
    indexes = json.loads(kyanite.output("plan", "ssb", "--format", "json"))["indexes"]
    start = time.perf_counter()
    rows = build_in_spark_sql(data, [index["dimensions"] for index in indexes], settings.folder / "peer", cores)
    theirs = time.perf_counter() - start
    if rows != {tuple(sorted(index["dimensions"])): index["rows"] for index in indexes}:
        sys.exit("the indexes' rows differ from those that Spark SQL built")
    with closing(RawStar(data, "VIEW")) as star:
        ssb.run_peer(star, ssb.ask(kyanite, draw_round(random.Random(settings.seed))))
    header = [f"Build of {len(indexes)} indexes", "kyanite on Spark", "Spark SQL", "ratio"]
    print(f"\n{table.render(header, [ratios.comparison('seconds', ours, [theirs])])}\n")
    print("Both times include Spark's start. Every index has the same rows, and the answers equal DuckDB's.")
