"""Starts `kyanite serve` on free ports of this machine, and talks HTTP to it."""

import base64
import http.client
import json
import os
import re
import signal
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tools.program import PROGRAM

HOST = "127.0.0.1"
ADMIN = ("admin", "the admin's password")

type Credentials = tuple[str, str]


def program() -> Path:
    return Path(os.environ.get("KYANITE_BINARY", PROGRAM))


def basic(credentials: Credentials) -> str:
    return "Basic " + base64.b64encode(":".join(credentials).encode()).decode()


def eventually[T](ask: Callable[[], T], seconds: float = 120) -> T:
    """Asks until the answer is true."""
    deadline = time.monotonic() + seconds
    while not (answer := ask()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"not so after {seconds} s")
        time.sleep(0.02)
    return answer


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self) -> Any:
        return json.loads(self.text)


class Site:
    """A temporary folder with source files and a home, and at times a server on that home."""

    def __init__(self, home: Path | None = None, environment: Mapping[str, str] | None = None) -> None:
        self.environment = {**os.environ, **(environment or {})}
        self._temporary = tempfile.TemporaryDirectory(prefix="kyanite-server-")
        self.folder = Path(self._temporary.name).resolve()
        self.home = home or self.folder / "home"
        self.process: subprocess.Popen[str] | None = None
        self.announced = ""
        self.http_port = self.pg_port = 0
        self.tls: ssl.SSLContext | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self._temporary.cleanup()

    def write(self, name: str, text: str) -> None:
        """At one stroke, so that a server never reads half of it."""
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / "unfinished").write_text(text, encoding="utf-8")
        (self.folder / "unfinished").replace(self.folder / name)

    def run(self, *arguments: str, stdin: str = "") -> str:
        """Runs a command in the folder, and returns what it printed. Raises RuntimeError if it fails."""
        command = [str(program()), "--home", str(self.home), *arguments]
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        if done.returncode:
            raise RuntimeError(f"kyanite {' '.join(arguments)} exited with {done.returncode}: {done.stderr}")
        return done.stdout

    def build(self, definition: str) -> None:
        self.write("kyanite.yaml", definition)
        self.run("apply", "kyanite.yaml")
        self.run("build")

    def add_user(self, credentials: Credentials, role: str) -> None:
        self.run("user", "add", credentials[0], "--role", role, "--password-stdin", stdin=credentials[1] + "\n")

    def make_certificate(self) -> list[str]:
        """Writes cert.pem and key.pem, makes `request` trust them, and returns the options that serve with them."""
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
        names = ["-subj", "/CN=localhost", "-addext", f"subjectAltName=IP:{HOST}"]
        subprocess.run([*command.split(), *names], cwd=self.folder, capture_output=True, check=True)
        self.tls = ssl.create_default_context(cafile=self.folder / "cert.pem")
        return ["--tls-cert", "cert.pem", "--tls-key", "key.pem"]

    def start(self, *options: str) -> None:
        command = [str(program()), "serve", "--home", str(self.home), "--http-port", "0", "--pg-port", "0", *options]
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, stderr=log, text=True
            )
        assert self.process.stdout
        self.announced = ""
        while (line := self.process.stdout.readline()) != "Ready\n":
            if not line:
                self.stop()
                raise RuntimeError(f"the server did not start: {self.log()}")
            self.announced += line
        ports = dict(re.findall(r"^(HTTP|PostgreSQL) on .*:(\d+)$", self.announced, re.MULTILINE))
        self.http_port, self.pg_port = int(ports["HTTP"]), int(ports.get("PostgreSQL", 0))

    def stop(self) -> None:
        """Raises RuntimeError unless the server stops cleanly, which under a sanitizer means that it found nothing."""
        process, self.process = self.process, None
        if process:
            process.send_signal(signal.SIGTERM)
            try:
                process.communicate(timeout=120)
            finally:
                process.kill()
            if process.returncode:
                raise RuntimeError(f"the server exited with {process.returncode}: {self.log()}")

    def kill(self) -> None:
        process, self.process = self.process, None
        assert process
        process.kill()
        process.communicate()

    def log(self) -> str:
        return (self.folder / "server.log").read_text(errors="replace")

    def connect(self) -> http.client.HTTPConnection:
        if self.tls:
            return http.client.HTTPSConnection(HOST, self.http_port, timeout=300, context=self.tls)
        return http.client.HTTPConnection(HOST, self.http_port, timeout=300)

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        user: Credentials | None = ADMIN,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """A body of bytes goes as it is, and any other as JSON."""
        sent = {"Content-Type": "application/json", **({"Authorization": basic(user)} if user else {})}
        connection = self.connect()
        try:
            content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
            connection.request(method, path, content, {**sent, **(headers or {})})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode(errors="replace"))
        finally:
            connection.close()
