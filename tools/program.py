"""Drives the kyanite program through its command line."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Literal

from tools.paths import RELEASE

PROGRAM = RELEASE / "kyanite"

type Row = tuple[str | int | Decimal | None, ...]

# A child starts with its parent's peak memory, so the program is started from a new, small interpreter.
PEAK_MEMORY_LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@dataclass(frozen=True)
class Answer:
    columns: list[str]
    rows: list[Row]
    milliseconds: float
    rows_scanned: int = 0
    files_scanned: int = 0


@dataclass(frozen=True)
class Kyanite:
    """The program on one home. Its standard error is passed through, and its failure ends this process."""

    home: Path
    environment: Mapping[str, str] = field(default_factory=dict)

    def show(self, *arguments: str | Path) -> None:
        """Runs a command and lets it print."""
        sys.stdout.flush()
        self._run(arguments, capture=False)

    def output(self, *arguments: str | Path) -> str:
        return self._run(arguments)

    def peak_bytes(self, *arguments: str | Path) -> int:
        """Runs a command and returns the most memory that it held."""
        return 1024 * int(self._run(arguments, launcher=[sys.executable, "-I", "-S", "-c", PEAK_MEMORY_LAUNCHER]))

    def query(
        self,
        statements: Sequence[str],
        route: Literal["cube", "source"],
        *options: str,
        asked: Literal["auto"] | None = None,
    ) -> list[Answer]:
        """Runs all statements in one process, and requires that each was served by `route`.

        That route is forced, unless the program is `asked` to choose.
        """
        script = "".join(f"{sql};\n" for sql in statements)
        printed = self._run(["query", "--route", asked or route, "--format", "json", *options], script=script)
        answers = []
        for sql, line in zip(statements, printed.splitlines(), strict=True):
            answer = json.loads(line, parse_float=Decimal)
            stats = answer["stats"]
            if stats["served_by"] != route:
                sys.exit(f"served by {stats['served_by']}, not {route}: {sql}")
            columns = [column["name"] for column in answer["columns"]]
            rows = [tuple(row) for row in answer["rows"]]
            answers.append(
                Answer(columns, rows, float(stats["elapsed_ms"]), stats["rows_scanned"], stats["files_scanned"])
            )
        return answers

    def _run(
        self, arguments: Sequence[str | Path], *, launcher: Sequence[str] = (), script: str = "", capture: bool = True
    ) -> str:
        done = subprocess.run(
            [*launcher, PROGRAM, *arguments],
            # Without a grace time, the size of the home's data is that of its cubes.
            env={**os.environ, **self.environment, "KYANITE_HOME": str(self.home), "KYANITE_GRACE_SECONDS": "0"},
            input=script,
            stdout=subprocess.PIPE if capture else None,
            encoding="utf-8",
            check=False,
        )
        printed = done.stdout or ""
        if done.returncode:
            errors = [line for line in printed.splitlines() if line.startswith('{"error"')]
            sys.exit("\n".join([*errors, f"kyanite {arguments[0]} exited with status {done.returncode}"]))
        return printed
