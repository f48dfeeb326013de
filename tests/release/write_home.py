"""Writes tests/fixtures/home-v2 with the built program: ./dev run python -m tests.release.write_home

Once a format is released its fixture must stay as it is. For the next one, change FIXTURE and keep both.
"""

import json
import shutil
import subprocess
from pathlib import Path

import duckdb

from tools.paths import ROOT
from tools.server import program

FIXTURE = ROOT / "tests" / "fixtures" / "home-v2"
WORK = Path("/tmp/kyanite-fixture")  # The catalog records the source's path, so it is one that names no one.
ANALYST = ("analyst", "the analyst's password")
ROW_FILTER = "channel = 'web'"

# The sales lie in three months, and some have no date.
TABLES = {
    "shops": """SELECT i::INTEGER AS id, ['Lyon', 'Köln', 'Porto', NULL][1 + i % 4] AS city,
                       ['FR', 'DE', 'PT', 'FR'][1 + i % 4] AS country, 'Shop ' || i AS name FROM range(8) r(i)""",
    "sales": """SELECT CASE WHEN i % 40 > 0 THEN DATE '2024-01-01' + draw(i, 0, 18) * 5 END AS day,
                       ['web', 'store', 'app', NULL][1 + draw(i, 1, 4)] AS channel, draw(i, 2, 9) AS shop_id,
                       draw(i, 3, 5) AS clerk_id, 'Clerk ' || clerk_id AS clerk_name,
                       nullif(draw(i, 4, 900), 7) - 20 AS buyer_id, 'session ' || draw(i, 5, 1500) AS session,
                       ['red', 'green', 'blue', NULL][1 + draw(i, 6, 4)] AS colour,
                       draw(i, 7, 1 + draw(i, 8, 30)) AS product_id,
                       CASE WHEN i % 17 > 0 THEN (1 + draw(i, 9, 20000)) / 100 END::DECIMAL(10, 2) AS price,
                       1 + draw(i, 10, 9) AS quantity, (quantity * 3 + draw(i, 11, 40)) / 8 AS weight,
                       CASE WHEN i % 200 = 0 THEN 'refund ' || i END AS note
                FROM range(2400) r(i)""",
}

DEFINITION = """\
tables:
  - {name: sales, path: sales.parquet}
  - {name: shops, path: shops.parquet}
models:
  - name: retail
    fact: sales
    joins:
      - {table: shops, type: left, condition: shop_id = shops.id}
    dimensions: [day, channel, shop_id, clerk_id, country]
    extended_columns: {clerk_name: clerk_id}
    measures:
      revenue: sum(price)
      cheap: sum(price) filter (where price < 10)
      mass: sum(weight)
      mean_quantity: avg(quantity)
      coloured: count(colour)
      lowest: min(price)
      last_session: max(session)
      buyers: count(distinct buyer_id)
      sessions: count(distinct session)
      variants: count(distinct (product_id, colour))
      visits: approx_count_distinct(session, 10)
      prices: percentile_approx(price)
      spread: stddev_samp(weight)
      link: corr(weight, quantity)
      colours: collect_set(colour)
      best_sellers: top_n(product_id, sum(price), 5)
      notes: raw(note)
    partition: {column: day, every: month}
    indexes:
      - {dimensions: [channel, country]}
      - {dimensions: [day, channel], measures: [revenue], reverse_copy: true}
      - {dimensions: [shop_id, clerk_id], measures: [revenue], shard_by: shop_id}
    table_indexes:
      - {columns: [day, product_id, quantity], sort_by: [product_id]}
    on_stale: cube
    settings: {shard_rows: 20, max_shards: 2}
"""

STAR = "sales LEFT JOIN shops ON shop_id = id"
EXACT = [
    "SELECT count(*), sum(price), count(price), avg(price), avg(quantity), sum(weight), count(colour) FROM sales",
    "SELECT channel, sum(price) FILTER (WHERE price < 10), min(price), max(session) FROM sales GROUP BY 1 ORDER BY 1",
    f"SELECT country, count(DISTINCT buyer_id), count(DISTINCT session) FROM {STAR} GROUP BY 1 ORDER BY 1",
    "SELECT channel, count(DISTINCT (product_id, colour)) FROM sales GROUP BY 1 ORDER BY 1",
    "SELECT channel, stddev_samp(weight), var_pop(weight), corr(weight, quantity) FROM sales GROUP BY 1 ORDER BY 1",
    "SELECT channel, list_sort(collect_set(colour))::VARCHAR FROM sales GROUP BY 1 ORDER BY 1",
    "SELECT product_id, sum(price) FROM sales WHERE channel = 'web' GROUP BY 1 ORDER BY 2 DESC LIMIT 5",
    "SELECT day, channel, note FROM sales WHERE note LIKE 'refund%' ORDER BY note",
    "SELECT day, sum(price) FROM sales WHERE day >= '2024-01-20' AND day < '2024-02-15' GROUP BY 1 ORDER BY 1",
    "SELECT channel, sum(price) FROM sales WHERE day IS NULL GROUP BY 1 ORDER BY 1",
    "SELECT month(day), sum(price) FROM sales WHERE channel = 'app' GROUP BY 1 ORDER BY 1",
    *(f"SELECT clerk_name, sum(price) FROM sales WHERE shop_id = {shop} GROUP BY 1 ORDER BY 1" for shop in range(9)),
    f"SELECT city, sum(price) FROM {STAR} GROUP BY 1 ORDER BY 1",
    "SELECT id, name, city FROM shops ORDER BY id",
    "SELECT day, quantity FROM sales WHERE product_id = 21 ORDER BY 1, 2",
]
# With the share by which each may miss the exact answer.
APPROXIMATE = {
    "SELECT approx_count_distinct(session) FROM sales": 0.1,
    "SELECT channel, approx_count_distinct(session) FROM sales WHERE channel = 'web' GROUP BY 1": 0.1,
    "SELECT channel, percentile_approx(price, 0.9) FROM sales GROUP BY 1 ORDER BY 1": 0.01,
}
GRANTED = "SELECT channel, count(*), sum(price) FROM sales GROUP BY 1 ORDER BY 1"

MACROS = """
CREATE MACRO draw(i, stream, n) AS (hash(i * 16 + stream) % n)::INTEGER;
CREATE MACRO collect_set(e) AS list(DISTINCT e) FILTER (WHERE e IS NOT NULL);
CREATE MACRO percentile_approx(e, fraction) AS quantile_cont(e::DOUBLE, fraction);
CREATE MACRO approx_count_distinct(e) AS count(DISTINCT e);
"""


def kyanite(*arguments: str | Path, stdin: str = "") -> None:
    subprocess.run([program(), "--home", "home", *arguments], cwd=WORK, input=stdin, text=True, check=True)


def write_source_and_answers() -> None:
    """The answers are plain DuckDB's, on the source files."""
    with duckdb.connect() as peer:
        peer.execute(MACROS)
        for name, select in TABLES.items():
            peer.execute(f"COPY ({select}) TO '{WORK / name}.parquet'")
            peer.execute(f"CREATE VIEW {name} AS FROM '{WORK / name}.parquet'")
        tolerances = dict.fromkeys(EXACT, 0.0) | APPROXIMATE
        cases = [{"sql": sql, "error": error, "rows": peer.sql(sql).fetchall()} for sql, error in tolerances.items()]
        rows = peer.sql(GRANTED.replace("FROM sales", f"FROM sales WHERE {ROW_FILTER}")).fetchall()
        cases.append({"sql": GRANTED, "error": 0.0, "rows": rows, "user": ANALYST})
    (FIXTURE / "answers.jsonl").write_text("".join(json.dumps(case, default=str) + "\n" for case in cases))


def main() -> None:
    WORK.mkdir()
    try:
        shutil.rmtree(FIXTURE, ignore_errors=True)
        FIXTURE.mkdir(parents=True)
        write_source_and_answers()
        (WORK / "kyanite.yaml").write_text(DEFINITION)
        kyanite("apply", "kyanite.yaml")
        kyanite("analyze")
        kyanite("build")
        kyanite("freeze", "retail", "--to", "2024-02-01")
        kyanite("user", "add", ANALYST[0], "--role", "analyst", "--password-stdin", stdin=ANALYST[1] + "\n")
        kyanite("user", "grant", ANALYST[0], "--table", "sales", "--hide", "note", "--where", ROW_FILTER)
        kyanite("backup", "backup")
        shutil.copytree(WORK / "backup", FIXTURE / "home", ignore=shutil.ignore_patterns("locks"))
    finally:
        shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
