"""Runs clang-tidy in parallel, and skips what has passed before, in this checkout or any other."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from tools.paths import RELEASE, ROOT, cache, from_dev

UNUSED_PASS_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Unit:
    """A source file and how the build compiles it."""

    source: Path
    directory: Path
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Fingerprint:
    unit: Unit
    key: str | None  # None when the file cannot be preprocessed; clang-tidy then says why.
    size: int
    headers: frozenset[Path]  # Those of the headers asked about that the unit includes.


def run(command: list[str], directory: Path = ROOT) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, cwd=directory, capture_output=True, check=False)


def read_units() -> dict[Path, Unit]:
    database = RELEASE / "compile_commands.json"
    if not database.exists():
        sys.exit(f"{database} is missing: run ./dev lint, which writes it")
    # GCC knows the environment's headers by itself. The build has already judged compiler warnings.
    extra = (f"-isystem{from_dev('CONDA_PREFIX')}/include", "-w")
    units = {}
    for entry in json.loads(database.read_text()):
        words = shlex.split(entry["command"])
        source = Path(entry["file"]).resolve()
        units[source] = Unit(source, Path(entry["directory"]), (*words[1 : words.index("-o")], *extra))
    return units


def fingerprint(unit: Unit, version: bytes, headers: set[Path]) -> Fingerprint:
    """Hashes all that can change clang-tidy's verdict, without the checkout's path."""
    # Unlike plain -E, this keeps macros and every comment, so NOLINT and macro definitions count.
    text = run(["clang++-22", *unit.flags, "-E", "-frewrite-includes", str(unit.source)], unit.directory)
    configuration = run(["clang-tidy", "--dump-config", str(unit.source), "--"])
    if text.returncode or configuration.returncode or configuration.stderr:
        return Fingerprint(unit, None, 0, frozenset())
    digest = hashlib.sha256()
    for part in (version, configuration.stdout, shlex.join(unit.flags).encode(), text.stdout):
        digest.update(part.replace(bytes(ROOT), b"<root>") + b"\0")
    entered = set(re.findall(rb'\n# 1 "([^"\n]+)" 1', text.stdout))
    included = frozenset(header for header in headers if bytes(header) in entered)
    return Fingerprint(unit, digest.hexdigest(), len(text.stdout), included)


def check(file: Fingerprint) -> tuple[bool, str]:
    """Whether the file passes, and what to print."""
    unit, start = file.unit, time.monotonic()
    done = run(["clang-tidy", "--quiet", str(unit.source), "--", *unit.flags], unit.directory)
    heading = f"{os.path.relpath(unit.source, ROOT)} ({time.monotonic() - start:.0f} s)"
    # clang-tidy exits 0 when it cannot read its configuration, which leaves the file without a key.
    if done.returncode or file.key is None:
        return False, f"FAILED {heading}\n{(done.stdout + done.stderr).decode(errors='replace').rstrip()}"
    return True, f"passed {heading}"


def forget_unused(passes: Path) -> None:
    for entry in passes.iterdir():
        if entry.stat().st_mtime < time.time() - UNUSED_PASS_SECONDS:
            entry.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="default: all; a header is checked through its includers")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()

    units, passes = read_units(), cache("tidy")
    named = {file.resolve() for file in options.files} or set(units)
    headers = {file for file in named if file.suffix == ".h"}
    version = run(["clang-tidy", "--version"]).stdout.split(b"Host CPU")[0]

    def remember_pass(file: Fingerprint) -> tuple[bool, str]:
        passed, report = check(file)
        # A file that was edited meanwhile may have passed with other text than its key stands for.
        if passed and fingerprint(file.unit, version, set()).key == file.key:
            (passes / str(file.key)).touch()
        return passed, report

    with ThreadPoolExecutor(options.jobs) as pool:
        candidates = [unit for unit in units.values() if headers or unit.source in named]
        files = list(pool.map(lambda unit: fingerprint(unit, version, headers), candidates))
        files = [file for file in files if file.unit.source in named or file.headers]
        unreached = named - set(units) - {header for file in files for header in file.headers}
        for path in sorted(unreached):
            print(f"FAILED {os.path.relpath(path, ROOT)}: the build neither compiles nor includes it")
        failures = len(unreached)

        pending = []
        for file in files:
            if file.key and (passes / file.key).exists():
                (passes / file.key).touch()
            else:
                pending.append(file)
        pending.sort(key=lambda file: -file.size)  # The slowest first, so that no core idles at the end.
        try:
            for finished in as_completed([pool.submit(remember_pass, file) for file in pending]):
                passed, report = finished.result()
                failures += not passed
                print(report, flush=True)
        finally:
            pool.shutdown(cancel_futures=True)

    forget_unused(passes)
    print(f"{len(pending)} files checked, {len(files) - len(pending)} unchanged since they passed, {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
