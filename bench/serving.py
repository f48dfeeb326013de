"""The server under load: each protocol's rate, and many clients beside a refresh."""

import itertools
import random
import re
import selectors
import socket
import statistics
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bench import ssb
from bench.settings import Settings
from bench.ssb_peers import RawStar
from bench.ssb_queries import draw_round
from bench.wire import PROTOCOLS, Protocol, RefusedError, TextRows
from tools import table
from tools.program import Kyanite
from tools.server import ADMIN, Site

CLIENTS = 16
SECONDS = 15
CROWD = 200
CROWD_SECONDS = 300
CHECKED_ROUNDS = 4  # DuckDB takes seconds for each.

type Expected = dict[str, Counter[tuple[str | None, ...]]]  # By SQL.


def as_text(rows: Iterable[Sequence[object]]) -> Counter[tuple[str | None, ...]]:
    return Counter(tuple(None if cell is None else str(cell) for cell in row) for row in rows)


@dataclass
class Client:
    protocol: Protocol
    connection: socket.socket
    query: str | None = None
    sent_at: float = 0
    reply: bytearray = field(default_factory=bytearray)


@dataclass
class Tally:
    milliseconds: list[float] = field(default_factory=list)
    checked: int = 0
    refused: int = 0

    def row(self, name: str, seconds: float) -> list[str]:
        cuts = statistics.quantiles(self.milliseconds, n=100)
        figures = (len(self.milliseconds) / seconds, self.checked, self.refused)
        return [name, f"{figures[0]:,.0f}", f"{cuts[49]:.1f}", f"{cuts[98]:.1f}", *(f"{n:,}" for n in figures[1:])]


def judge(client: Client, expected: Expected, tally: Tally) -> None:
    assert client.query
    if client.query in expected or not client.protocol.has_rows(client.reply):
        try:
            rows: TextRows = client.protocol.decode(bytes(client.reply))
        except RefusedError:
            tally.refused += 1
            return
        if Counter(rows) != expected[client.query]:
            sys.exit(f"wrong answer over {client.protocol.name} to {client.query}")
        tally.checked += 1
    tally.milliseconds.append((time.perf_counter() - client.sent_at) * 1000)


def drive(
    site: Site, protocols: Sequence[Protocol], queries: Sequence[str], expected: Expected, seconds: float
) -> Tally:
    """One client for each of `protocols`, which asks again as soon as it has its answer."""
    tally = Tally()
    work = itertools.cycle([(query, {one: one.encode(query) for one in set(protocols)}) for query in queries])

    def send(client: Client) -> None:
        client.query, requests = next(work)
        client.reply.clear()
        client.sent_at = time.perf_counter()
        client.connection.sendall(requests[client.protocol])

    with selectors.DefaultSelector() as selector, ExitStack() as stack:
        # PostgreSQL's logins take a while, in which an HTTP connection would be closed as idle.
        clients = [Client(one, stack.enter_context(one.connect(site))) for one in reversed(protocols)]
        for client in clients:
            selector.register(client.connection, selectors.EVENT_READ, client)
            send(client)
        end = time.perf_counter() + seconds
        while selector.get_map():
            for key, _ in selector.select():
                client = key.data
                if not (received := client.connection.recv(1 << 18)):
                    sys.exit(f"the server closed a connection of {client.protocol.name}")
                client.reply += received
                if client.protocol.is_whole(client.reply):
                    judge(client, expected, tally)
                    if time.perf_counter() < end:
                        send(client)
                    else:
                        selector.unregister(client.connection)
    return tally


@contextmanager
def serving(settings: Settings) -> Iterator[tuple[Site, list[str], Expected]]:
    """The server, 13,000 queries with constants drawn afresh, and DuckDB's answers to some of them."""
    kyanite = Kyanite(settings.folder / "home")
    data = ssb.sample(kyanite, settings.scale)
    kyanite.output("apply", data / "kyanite.yaml")
    kyanite.output("build")
    draw = random.Random(settings.seed)
    rounds = [draw_round(draw) for _ in range(1000)]
    with closing(RawStar(data, "VIEW")) as star:
        expected = {
            query.on_star(): as_text(star.answer(query).rows) for query in itertools.chain(*rounds[:CHECKED_ROUNDS])
        }
    with Site(kyanite.home) as site:
        site.add_user(ADMIN, "admin")
        site.start("--no-result-cache")
        yield site, [query.on_star() for query in itertools.chain(*rounds)], expected


HEADER = ["", "queries a second", "median, ms", "p99, ms", "answers checked", "refused"]


def run(settings: Settings) -> None:
    print(f"\nThe benchmark's queries from {CLIENTS} clients, scale {settings.scale:g}, no result cache.\n", flush=True)
    with serving(settings) as (site, queries, expected):
        drive(site, [PROTOCOLS[0]] * CLIENTS, queries, expected, 3)
        rows = [drive(site, [one] * CLIENTS, queries, expected, SECONDS).row(one.name, SECONDS) for one in PROTOCOLS]
    print(table.render(HEADER, rows))


def resident_megabytes(site: Site) -> float:
    assert site.process
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{site.process.pid}/status").read_text())[0]) * 1024 / 1e6


def refresh_until(site: Site, done: threading.Event) -> list[tuple[float, float]]:
    """Returns the most memory during each refresh, and what was left after it."""
    memory = []
    while not done.is_set():
        job = site.request("POST", "/api/v1/projects/default/models/ssb/refresh", {}).json
        samples = []
        while job["state"] in ("PENDING", "RUNNING"):
            samples.append(resident_megabytes(site))
            time.sleep(0.5)
            job = site.request("GET", f"/api/v1/projects/default/jobs/{job['id']}").json
        if job["state"] != "FINISHED":
            sys.exit(f"a refresh failed: {job['log']}")
        time.sleep(2)
        memory.append((max(samples, default=0), resident_megabytes(site)))
    return memory


def run_crowd(settings: Settings) -> None:
    print(f"\n{CROWD} clients of all protocols for {CROWD_SECONDS} s, while one refresh follows another.\n", flush=True)
    with serving(settings) as (site, queries, expected), ThreadPoolExecutor() as pool:
        # Every other query is one whose answer is known.
        mixed = list(itertools.chain(*zip(queries, itertools.cycle(expected))))
        protocols = [PROTOCOLS[client * len(PROTOCOLS) // CROWD] for client in range(CROWD)]
        done = threading.Event()
        refreshes = pool.submit(refresh_until, site, done)
        try:
            tally = drive(site, protocols, mixed, expected, CROWD_SECONDS)
        finally:
            done.set()
        memory = [
            [str(number + 1), f"{most:.0f}", f"{left:.0f}"] for number, (most, left) in enumerate(refreshes.result())
        ]
    print(table.render(HEADER, [tally.row("All", CROWD_SECONDS)]), end="\n\n")
    print(table.render(["Refresh", "most resident MB", "after it"], memory))
