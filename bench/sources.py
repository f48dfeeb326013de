"""Copies from PostgreSQL, builds over lake tables, and a Kafka topic, each within a memory limit of 1 GB."""

import json
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import psycopg
import yaml

from bench.building import Definition, build
from bench.settings import Settings
from tools import table
from tools.cluster import Postgres
from tools.program import Kyanite
from tools.server import ADMIN, Site
from tools.source_servers import Kafka, find_clients

LIMIT = ["--memory-limit", "1GB"]
ROWS = 1_000_000  # For each unit of scale, as is the next.
MESSAGES = 300_000
ROUNDS = 5
RATE = 10_000
FOLLOWED_SECONDS = 45
TOTALS = "SELECT count(*), sum(n) FROM sales"
MODEL = {
    "name": "retail",
    "fact": "sales",
    "dimensions": ["day", "city"],
    "measures": {"total": "sum(n)"},
    "partition": {"column": "day", "every": "month"},
}


def sales(numbers: str, rows: int) -> str:
    """Three years of rows in the order of time, as PostgreSQL and DuckDB both take it."""
    return f"""SELECT i::bigint AS id, DATE '2022-01-01' + (i::bigint * 1095 / {rows})::int AS day,
        TIMESTAMP '2022-01-01' + i * INTERVAL '1 second' AS paid, (i % 97)::int AS n, 'city ' || i % 211 AS city,
        'order ' || i::bigint * 7919 % 1000003 AS note, (i % 100000 / 100.0)::numeric(12,2) AS price,
        (i % 1009)::float8 / 7 AS weight FROM {numbers} AS numbers(i)"""


def timed[T](work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def check(kyanite: Kyanite, expected: object) -> None:
    if (answer := kyanite.query([TOTALS], "cube")[0].rows) != expected:
        sys.exit(f"wrong totals: {answer}, not {expected}")


def define(home: Path, defined: Definition) -> Path:
    file = home.with_suffix(".yaml")
    file.write_text(yaml.safe_dump(defined))
    return file


def run_postgres(settings: Settings) -> None:
    rows = int(settings.scale * ROWS)
    with Postgres(settings.folder / "postgres") as server, psycopg.connect(server.url(), autocommit=True) as peer:
        peer.execute(f"CREATE UNLOGGED TABLE sales AS {sales(f'generate_series(0, {rows - 1})', rows)}")
        peer.execute("VACUUM ANALYZE sales")
        url = server.url().replace(f":{server.password}", "")
        kyanite = Kyanite(settings.folder / "home", {"PASSWORD": server.password})
        source = {"name": "sales", "connection": "shop", "table": "sales"}
        connections = {"shop": {"url": url, "password_env": "PASSWORD"}}
        file = define(kyanite.home, {"connections": connections, "tables": [source], "models": [MODEL]})
        psql = ["psql", server.url(), "-c", "COPY sales TO STDOUT (FORMAT binary)"]
        peer_runs, runs = [], []
        for _ in range(min(settings.rounds, ROUNDS)):
            shutil.rmtree(kyanite.home, ignore_errors=True)
            peer_runs.append(timed(lambda: subprocess.run(psql, stdout=subprocess.DEVNULL, check=True))[0])
            runs.append(timed(lambda: kyanite.peak_bytes("apply", file, *LIMIT)))
        peer_seconds, steps = statistics.median_low(peer_runs), {"first copy": statistics.median_low(runs)}
        kyanite.output("build", *LIMIT)
        steps["build, nothing changed"] = timed(lambda: kyanite.peak_bytes("build", *LIMIT))
        peer.execute("UPDATE sales SET n = n + 1 WHERE id < 10")
        steps["build, one month changed"] = timed(lambda: kyanite.peak_bytes("build", *LIMIT))
        check(kyanite, peer.execute(TOTALS).fetchall())
    print(f"\nPostgreSQL, {rows:,} rows. psql's binary COPY takes {peer_seconds:.2f} s.\n")
    lines = [
        [name, f"{seconds:.2f}", f"{peer_seconds / seconds:.2f}", f"{peak / 1e6:.0f}"]
        for name, (seconds, peak) in steps.items()
    ]
    print(table.render(["Step", "Seconds", "Times psql's speed", "Peak MB"], lines))


def run_lakes(settings: Settings) -> None:
    """All three tables are the same files."""
    find_clients()
    import deltalake
    import pyarrow.parquet
    from pyiceberg.catalog import load_catalog

    rows, files = int(settings.scale * ROWS), 36
    plain, delta = settings.folder / "plain", settings.folder / "delta"
    plain.mkdir()
    delta.mkdir()
    for number in range(files):
        file = plain / f"{number}.parquet"
        part = f"range({rows * number // files}, {rows * (number + 1) // files})"
        duckdb.sql(sales(part, rows)).write_parquet(str(file))
        (delta / file.name).hardlink_to(file)
    deltalake.convert_to_deltalake(delta, configuration={"delta.dataSkippingNumIndexedCols": "4"})
    catalog = load_catalog("bench", uri=f"sqlite:///{settings.folder}/lake.db", warehouse=f"file://{settings.folder}")
    catalog.create_namespace("shop")
    iceberg = catalog.create_table("shop.sales", pyarrow.parquet.read_schema(file))
    iceberg.add_files([str(file) for file in plain.iterdir()])
    paths = {"Parquet": plain, "Delta": delta, "Iceberg": iceberg.metadata_location.removeprefix("file://")}
    expected = duckdb.sql(TOTALS.replace("sales", f"'{plain}/*.parquet'")).fetchall()
    runs: dict[str, list[tuple[float, int]]] = {name: [] for name in paths}
    for number in range(min(settings.rounds, ROUNDS)):
        for name, path in paths.items():
            defined = {"tables": [{"name": "sales", "path": str(path)}], "models": [MODEL]}
            kyanite, seconds, peak = build(settings.folder / f"{name}-{number}", defined, *LIMIT)
            runs[name].append((seconds, peak))
            check(kyanite, expected)
    medians = {name: statistics.median_low(results) for name, results in runs.items()}
    print(f"\nA build of {rows:,} rows in {files} files\n")
    lines = [
        [name, f"{seconds:.2f}", f"{seconds / medians['Parquet'][0]:.2f}", f"{peak / 1e6:.0f}"]
        for name, (seconds, peak) in medians.items()
    ]
    print(table.render(["Table", "Seconds", "Times Parquet's", "Peak MB"], lines))


class Topic:
    def __init__(self, broker: Kafka) -> None:
        find_clients()
        from confluent_kafka import Producer
        from confluent_kafka.admin import AdminClient, NewTopic

        admin = AdminClient({"bootstrap.servers": broker.address})
        admin.create_topics([NewTopic("sales", 3)])["sales"].result()
        self.producer = Producer({"bootstrap.servers": broker.address, "compression.type": "lz4", "log_level": 0})
        self.sent = self.total = 0

    def send(self, count: int) -> None:
        for number in range(self.sent, self.sent + count):
            day, city, n = f"2024-01-{number % 28 + 1:02}", f"city {number % 211}", number % 97
            self.producer.produce("sales", f'{{"id": {number}, "day": "{day}", "city": "{city}", "n": {n}}}')
            self.total += n
        self.sent += count
        self.producer.flush()


def delays(site: Site, topic: Topic) -> list[float]:
    """Sends at RATE, and returns how long each twentieth of a second's messages took to be in an answer."""
    sent: list[tuple[int, float]] = []

    def send() -> None:
        start = time.perf_counter()
        for step in range(20 * FOLLOWED_SECONDS):
            time.sleep(max(0, start + step / 20 - time.perf_counter()))
            sent.append((topic.sent + RATE // 20, time.perf_counter()))
            topic.send(RATE // 20)

    sender = threading.Thread(target=send)
    sender.start()
    waits: list[float] = []
    while sender.is_alive() or len(waits) < len(sent):
        count = json.loads(site.request("POST", "/api/v1/query", {"sql": TOTALS}).text)["rows"][0][0]
        waits += [time.perf_counter() - moment for wanted, moment in sent[len(waits) :] if wanted <= count]
        time.sleep(0.05)
    return waits


def run_kafka(settings: Settings) -> None:
    batch = 50_000
    with Kafka(settings.folder / "kafka") as broker, Site(settings.folder / "home") as site:
        topic, kyanite = Topic(broker), Kyanite(site.home)
        columns = {"id": "bigint", "day": "date", "city": "varchar", "n": "integer"}
        source = {"name": "sales", "connection": "events", "topic": "sales", "format": "json", "columns": columns}
        connections = {"events": {"url": f"kafka://{broker.address}"}}
        kyanite.output("apply", define(site.home, {"connections": connections, "tables": [source], "models": [MODEL]}))
        while topic.sent < settings.scale * MESSAGES:
            topic.send(batch)
        seconds, peak = timed(lambda: kyanite.peak_bytes("build", *LIMIT))
        check(kyanite, [(topic.sent, topic.total)])
        print(f"\nKafka: a build of {topic.sent:,} messages takes {topic.sent / seconds:,.0f} a second", end="")
        print(f" and {peak / 1e6:.0f} MB.")
        site.add_user(ADMIN, "admin")
        site.start(*LIMIT)
        waits = delays(site, topic)
        site.stop()
        kyanite.output("build")
        check(kyanite, [(topic.sent, topic.total)])
    print(f"At {RATE:,} a second, a message is in a server's answers after {statistics.median(waits):.2f} s", end="")
    print(f" at the median, and {max(waits):.2f} s at most.")
