"""The least that it takes to ask over each protocol, so that the load generator leaves the cores to the server."""

import json
import os
import socket
import struct
from collections.abc import Callable
from dataclasses import dataclass

import psycopg

from tools.server import ADMIN, HOST, Site, basic

type TextRows = list[tuple[str | None, ...]]


class RefusedError(Exception):
    """The server said that it is busy."""


@dataclass(frozen=True)
class Protocol:
    name: str
    connect: Callable[[Site], socket.socket]
    encode: Callable[[str], bytes]
    is_whole: Callable[[bytearray], bool]
    decode: Callable[[bytes], TextRows]  # Raises RefusedError, or RuntimeError for any other error.
    has_rows: Callable[[bytearray], bool]  # A quick look, in place of decoding.


def connect_http(site: Site) -> socket.socket:
    return socket.create_connection((HOST, site.http_port))


def post(path: str, body: object) -> bytes:
    content = json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: {HOST}\r\nAuthorization: {basic(ADMIN)}\r\nContent-Type: application/json"
    return f"{head}\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content


def http_is_whole(reply: bytearray) -> bool:
    end = reply.find(b"\r\n\r\n")
    start = reply.find(b"Content-Length: ") + len(b"Content-Length: ")
    return end >= 0 and len(reply) >= end + 4 + int(reply[start : reply.index(b"\r", start)])


def http_succeeded(reply: bytearray | bytes) -> bool:
    return reply.startswith(b"HTTP/1.1 200")


def http_rows(key: str) -> Callable[[bytes], TextRows]:
    def decode(reply: bytes) -> TextRows:
        if not http_succeeded(reply):
            raise RefusedError if reply.startswith(b"HTTP/1.1 503") else RuntimeError(reply.decode())
        body = json.loads(reply.partition(b"\r\n\r\n")[2], parse_int=str, parse_float=str)
        return [tuple(row) for row in body[key]]

    return decode


def connect_postgres(site: Site) -> socket.socket:
    """libpq logs in, and the socket is then taken from it."""
    user, password = ADMIN
    connection = psycopg.connect(host=HOST, port=site.pg_port, user=user, password=password, dbname="default")
    taken = socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM)
    with socket.socket() as unconnected:
        os.dup2(unconnected.fileno(), connection.fileno())
    connection.close()
    taken.setblocking(True)
    return taken


def postgres_query(sql: str) -> bytes:
    """Parse, Bind, Describe, Execute and Sync, as drivers send them."""
    messages = (
        (b"P", b"\0" + sql.encode() + bytes(3)),
        (b"B", bytes(8)),
        (b"D", b"P\0"),
        (b"E", bytes(5)),
        (b"S", b""),
    )
    return b"".join(kind + struct.pack("!I", len(body) + 4) + body for kind, body in messages)


def postgres_rows(reply: bytes) -> TextRows:
    rows: TextRows = []
    start = 0
    while start < len(reply):
        end = start + 1 + int.from_bytes(reply[start + 1 : start + 5])
        if reply[start] == ord("E"):
            raise RefusedError if b"server is busy" in reply else RuntimeError(reply[start:end].decode())
        if reply[start] == ord("D"):
            row: list[str | None] = []
            place = start + 7
            while place < end:
                size = int.from_bytes(reply[place : place + 4], signed=True)
                row.append(None if size < 0 else reply[place + 4 : place + 4 + size].decode())
                place += 4 + max(size, 0)
            rows.append(tuple(row))
        start = end
    return rows


PROTOCOLS = (
    Protocol(
        "REST",
        connect_http,
        lambda sql: post("/api/v1/query", {"sql": sql}),
        http_is_whole,
        http_rows("rows"),
        http_succeeded,
    ),
    Protocol(
        "Kylin",
        connect_http,
        lambda sql: post("/kylin/api/query", {"sql": sql, "project": "default"}),
        http_is_whole,
        http_rows("results"),
        http_succeeded,
    ),
    Protocol(
        "PostgreSQL",
        connect_postgres,
        postgres_query,
        lambda reply: reply.endswith(b"Z\0\0\0\5I"),
        postgres_rows,
        lambda reply: b"SELECT " in reply[-32:],
    ),
)
