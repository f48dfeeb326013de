"""A shop's dashboard on a cube of many indexes and monthly segments, beside DuckDB, with every answer compared."""

import hashlib
import json
import random
import sys
import time
from contextlib import closing
from dataclasses import asdict, dataclass
from datetime import date
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path

from bench import ratios, retail_data
from bench.building import fill_page_cache
from bench.peers import Peer
from bench.ratios import RAW_ROUNDS, Build, medians_by_name
from bench.retail_peers import SummaryTables
from bench.retail_queries import Query, draw_round
from bench.settings import Settings
from tools.program import Answer, Kyanite

type TextRows = list[list[str | None]]


@dataclass(frozen=True)
class PeerRun:
    """DuckDB's side of a run, in a form that JSON keeps."""

    seed: int
    rounds: int
    build_seconds: float
    megabytes: float
    summary: dict[str, float]
    raw: dict[str, float]
    answers: list[TextRows]


def text_rows(answer: Answer) -> TextRows:
    """The same whether a value came through JSON or from DuckDB's Python client."""

    def text(value: object) -> str:
        return str(value if isinstance(value, str | date) else Decimal(str(value)).normalize())

    return [[None if value is None else text(value) for value in row] for row in answer.rows]


def require_same(query: Query, got: Answer, expected: TextRows) -> None:
    for number, (row, expected_row) in enumerate(zip_longest(text_rows(got), expected), 1):
        if row != expected_row:
            sys.exit(f"wrong answer to {query.on_star()}\n  row {number} is {row}, and should be {expected_row}")


def draw_queries(seed: int, rounds: int) -> list[Query]:
    draw = random.Random(seed)
    return [query for _ in range(rounds) for query in draw_round(draw)]


def medians(queries: list[Query], answers: list[Answer]) -> dict[str, float]:
    return medians_by_name((query.name, answer.milliseconds) for query, answer in zip(queries, answers, strict=True))


def run_peer(settings: Settings, data: Path, indexes: list[dict[str, list[str]]]) -> PeerRun:
    queries, folder = draw_queries(settings.seed, settings.rounds), settings.folder / "summaries"
    with closing(SummaryTables(data, folder)) as summaries:
        start = time.perf_counter()
        summaries.build(indexes)
        seconds = time.perf_counter() - start
        print(f"DuckDB built summary tables of {summaries.rows():,} rows in {seconds:.1f} s", flush=True)
        answers = [summaries.answer(query) for query in queries]
    raw_queries = draw_queries(settings.seed, min(RAW_ROUNDS, settings.rounds))
    with closing(Peer(retail_data.files(data), "TABLE")) as star:
        raw_answers = [star.execute(query.on_star()) for query in raw_queries]
    for query, from_summary, from_star in zip(queries, answers, raw_answers, strict=False):
        require_same(query, from_summary, text_rows(from_star))
    return PeerRun(
        settings.seed,
        settings.rounds,
        seconds,
        ratios.parquet_megabytes(folder),
        medians(queries, answers),
        medians(raw_queries, raw_answers),
        [text_rows(answer) for answer in answers],
    )


def kept_or_new_peer(settings: Settings, data: Path, indexes: list[dict[str, list[str]]]) -> PeerRun:
    sources = (Path(__file__).with_name(name) for name in ("retail_queries.py", "retail_peers.py", "peers.py"))
    kept = data / f"duckdb-{hashlib.sha256(b''.join(file.read_bytes() for file in sources)).hexdigest()[:12]}.json"
    if settings.reuse_duckdb and kept.exists():
        peer = PeerRun(**json.loads(kept.read_text()))
        print(f"DuckDB's times and answers are those of {time.ctime(kept.stat().st_mtime)}, with seed {peer.seed}")
        return peer
    peer = run_peer(settings, data, indexes)
    kept.write_text(json.dumps(asdict(peer)))
    return peer


def run(settings: Settings) -> None:
    rows = round(settings.scale * retail_data.ROWS_PER_SCALE)
    print(f"\nRetail dashboard, {rows:,} order lines. A ratio above 1 means kyanite is ahead.\n", flush=True)
    data = retail_data.sample(settings.scale)
    print(f"The data, kyanite.yaml and queries.sql are kept in {data}", flush=True)
    fill_page_cache(data / "orders")
    kyanite = Kyanite(settings.folder / "home")
    build, peak_bytes = ratios.apply_and_build(kyanite, data / "kyanite.yaml")
    print(f"Kyanite built its cube in {build.seconds:.1f} s", flush=True)
    indexes = json.loads(kyanite.output("plan", "retail", "--format", "json"))["indexes"]

    peer = kept_or_new_peer(settings, data, indexes)
    print()
    ratios.report_build(len(indexes), build, peak_bytes, Build(peer.build_seconds, peer.megabytes))
    queries = draw_queries(peer.seed, peer.rounds)
    (data / "queries.sql").write_text("".join(f"-- {query.name}\n{query.on_star()};\n" for query in queries))
    fill_page_cache(kyanite.home / "data")  # The system may have dropped the cube's pages during DuckDB's turn.
    answers = kyanite.query([query.on_star() for query in queries], "cube")
    for query, got, expected in zip(queries, answers, peer.answers, strict=True):
        require_same(query, got, expected)
    ratios.report_queries(medians(queries, answers), peer.raw, peer.summary, peer.rounds)
