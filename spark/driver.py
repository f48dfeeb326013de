"""Runs rounds of map and reduce for `kyanite build`, which starts it and gives the orders over a socket.

Every task is a run of the kyanite program, and what passes between tasks is blocks of bytes that only it reads. The
driver sees a plan going out and small reports coming back. Its arguments are the socket's folder, the program, and the
program's libraries.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import tarfile
import tempfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from pyspark import SparkContext, SparkFiles, TaskContext

Record = tuple[int, bytes]  # The number of the reducer that it is for, and its bytes.

HEADER = "<II"  # A record's reducer and size.
HEADER_BYTES = struct.calcsize(HEADER)
TO_JOB = 0xFFFFFFFF
KIT = "kyanite-kit"
# Marks the program's own message among the stack traces that Spark wraps it in.
FAILURE = re.compile("kyanite failed <(.*?)> kyanite failed", re.DOTALL)


def run_task(options: list[str], plan: bytes, records: Iterable[Record]) -> Iterator[Record]:
    """The program reads all of its input before it writes much, so one thread can do both."""
    kit = Path(SparkFiles.get(KIT))
    (kit / "kyanite").chmod(0o755)  # Spark unpacks without modes.
    context = TaskContext.get()
    with tempfile.TemporaryDirectory(dir=SparkFiles.getRootDirectory()) as scratch, tempfile.TemporaryFile() as errors:
        command = [str(kit / "kyanite"), "spark-task", *options, f"--scratch={scratch}", f"--threads={context.cpus()}"]
        environment = {**os.environ, "LD_LIBRARY_PATH": str(kit / "lib")}
        task = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, env=environment)
        assert task.stdin and task.stdout
        try:
            try:
                task.stdin.writelines([struct.pack(HEADER, 0, len(plan)), plan])
                for _, record in records:
                    task.stdin.writelines([struct.pack(HEADER, 0, len(record)), record])
                task.stdin.write(struct.pack(HEADER, 0, 0))
                task.stdin.close()
            except BrokenPipeError:
                pass  # Its status tells why.
            while len(header := task.stdout.read(HEADER_BYTES)) == HEADER_BYTES:
                reducer, size = struct.unpack(HEADER, header)
                yield reducer, task.stdout.read(size)
            if status := task.wait():
                errors.seek(0)
                message = errors.read().decode(errors="replace").strip().removeprefix("error: ")
                raise RuntimeError(
                    " ".join(["kyanite", f"failed <{message or f'exit status {status}'}> kyanite failed"])
                )
        finally:
            task.kill()
            task.wait()


def run_round(spark: SparkContext, plan_text: str, maps: int, reducers: int) -> list[str]:
    plan = spark.broadcast(plan_text.encode())

    def map_split(split: int) -> Iterator[Record]:
        return run_task([f"--split={split}"], plan.value, [])

    # The map tasks' reports take the shuffle too, to one more reducer, so that Spark counts each exactly once.
    def reduce(number: int, records: Iterable[Record]) -> Iterator[str]:
        reports = records if number == reducers else run_task(["--reduce"], plan.value, records)
        return (report.decode() for _, report in reports)

    shuffled = spark.parallelize(range(maps), maps).flatMap(map_split)
    shuffled = shuffled.partitionBy(reducers + 1, lambda reducer: reducers if reducer == TO_JOB else reducer)
    reports: list[str] = shuffled.mapPartitionsWithIndex(reduce).collect()
    return reports


def ship_program(spark: SparkContext, folder: Path, program: str, libraries: list[str]) -> None:
    archive = folder / f"{KIT}.tar"
    with tarfile.open(archive, "w", dereference=True) as kit:
        kit.add(program, "kyanite")
        for library in libraries:
            kit.add(library, f"lib/{Path(library).name}")
    spark.addArchive(f"{archive.as_uri()}#{KIT}")


def tasks_done(spark: SparkContext) -> int:
    tracker = spark.statusTracker()
    jobs = [tracker.getJobInfo(job) for job in tracker.getActiveJobsIds()]
    stages = [tracker.getStageInfo(stage) for job in jobs if job for stage in job.stageIds]
    return sum(stage.numCompletedTasks for stage in stages if stage)


def describe(error: Exception) -> str:
    if own := FAILURE.search(str(error)):
        return own[1]
    causes = [line for line in str(error).splitlines() if line and not line[0].isspace()]  # Not the stack's frames.
    return "\n".join(causes[:6])


class Job:
    """The connection to the process that owns the job: a line of JSON for each order and each reply."""

    def __init__(self, folder: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(folder / "socket"))
        self.lock = threading.Lock()

    def reply(self, **message: object) -> None:
        with self.lock:
            self.socket.sendall(json.dumps(message).encode() + b"\n")

    def carry_out(self, spark: SparkContext, plan: str, maps: int, reducers: int) -> None:
        outcome: dict[str, object] = {}

        def run() -> None:
            try:
                outcome["reports"] = run_round(spark, plan, maps, reducers)
            except Exception as error:
                outcome["error"] = describe(error)

        worker = threading.Thread(target=run, daemon=True)
        worker.start()
        while worker.is_alive():  # Once the owner has gone, a reply fails, and that ends the application.
            self.reply(done=min(1, tasks_done(spark) / (maps + reducers + 1)))
            worker.join(0.5)
        self.reply(**outcome)


def main(folder: Path, program: str, libraries: list[str]) -> None:
    job = Job(folder)
    try:
        with SparkContext() as spark:
            ship_program(spark, folder, program, libraries)
            job.reply(parallelism=max(2, spark.defaultParallelism))
            for line in job.socket.makefile():
                job.carry_out(spark, **json.loads(line))
    except ConnectionError:
        shutil.rmtree(folder, ignore_errors=True)  # An owner that was killed cannot.
    except Exception as error:
        job.reply(error=describe(error))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
