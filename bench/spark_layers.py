"""Builds a cube in Spark SQL as Kylin does: a flat table, and then each index from its smallest parent's files.

Run by spark-submit, with a JSON file of the job. It writes each index's count of rows to `rows.json`.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

from pyspark.sql import SparkSession


def main(job_file: Path) -> None:
    job = json.loads(job_file.read_text())
    folder = Path(job["folder"])
    spark = SparkSession.builder.getOrCreate()
    for table, file in job["tables"].items():
        spark.read.parquet(file).createOrReplaceTempView(table)
    spark.sql(job["flat_table"]).write.parquet(str(folder / "flat"))
    built: list[tuple[int, str, set[str]]] = []  # Rows, folder and dimensions.

    def build(dimensions: list[str]) -> tuple[int, str, set[str]]:
        parents = [(rows, path) for rows, path, held in built if held.issuperset(dimensions)]
        parent = spark.read.parquet(min(parents)[1] if parents else str(folder / "flat"))
        cells = parent.groupBy(*dimensions).sum(*job["measures"]).toDF(*dimensions, *job["measures"])
        path = str(folder / "-".join(["index", *dimensions]))
        cells.sortWithinPartitions(*dimensions).write.parquet(path)
        return spark.read.parquet(path).count(), path, set(dimensions)

    with ThreadPoolExecutor(spark.sparkContext.defaultParallelism) as pool:  # A layer's indexes side by side.
        for _, layer in groupby(sorted(job["indexes"], key=len, reverse=True), key=len):
            built.extend(list(pool.map(build, layer)))
    (folder / "rows.json").write_text(json.dumps([[sorted(held), rows] for rows, _, held in built]))
    spark.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
