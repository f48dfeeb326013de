"""Finishes an installation: frees its libraries of the environment's path, and adds the licences of what it holds."""

import argparse
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tools import table

CERTIFICATES = b"/etc/ssl/certs/ca-certificates.crt"

# conda writes the environment's path into its libraries. In the copies, these paths under it become the machine's own.
# The first that fits counts. The last is for OpenSSL's settings, plug-ins and the like, which are not wanted: the
# system's are of other versions, and only root can put any there.
PLACES = {
    b"/ssl/cacert.pem": CERTIFICATES,
    b"/ssl/cert.pem": CERTIFICATES,
    b"/ssl/certs": b"/etc/ssl/certs",
    b"/etc": b"/etc",
    b"": b"/etc/kyanite",
}
WITHOUT_TEXT = {"blessing"}  # SQLite is in the public domain.


def relocate(file: Path, environment: Path) -> None:
    """Rewrites each C string in its place. conda leaves room after those that it has changed."""
    prefix = re.escape(bytes(environment))
    path = re.compile(prefix + b"(" + b"|".join(map(re.escape, PLACES)) + b")")

    def rewrite(string: re.Match[bytes]) -> bytes:
        text = path.sub(lambda found: PLACES[found[1]], string[0].rstrip(b"\0"))
        if len(text) >= len(string[0]):
            sys.exit(f"{file} has no room for the path {text!r}")
        return text.ljust(len(string[0]), b"\0")

    content, changes = re.subn(prefix + rb"[^\0]*\0+", rewrite, file.read_bytes())
    if changes:
        file.write_bytes(content)


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    files: frozenset[str]  # Under the environment.
    unpacked: Path  # In conda's cache, which alone has most licences' texts.

    def texts(self, environment: Path) -> dict[Path, Path]:
        """Its licences and notices, by the path that each gets."""
        if not (self.unpacked / "info").is_dir():
            sys.exit(f"conda's cache has lost {self.name} and its licence. Delete {environment}, and try again.")
        installed = [Path(file) for file in self.files if re.match(r"share/(licenses/|doc/.*/NOTICE)", file)]
        folder = self.unpacked / "info" / "licenses"
        kept = {file.relative_to(folder): file for file in folder.rglob("*") if file.is_file()}
        return {Path(file.name): environment / file for file in installed} | kept

    def home_page(self) -> str:
        return str(json.loads((self.unpacked / "info" / "about.json").read_text()).get("home", ""))


def packages(environment: Path) -> Iterator[Package]:
    for file in sorted(environment.glob("conda-meta/*.json")):
        record = json.loads(file.read_text())
        files, unpacked = frozenset(record["files"]), Path(record["extracted_package_dir"])
        yield Package(record["name"], record["version"], record.get("license", ""), files, unpacked)


def compiled_headers(build: Path) -> set[Path]:
    """Those that the program's sources include, which finds the libraries that are nothing but headers."""
    listed = subprocess.run(["ninja", "-C", build, "-t", "deps"], stdout=subprocess.PIPE, text=True, check=True).stdout
    objects = (lines.splitlines() for lines in listed.split("\n\n") if lines.startswith("src/"))
    return {build / header.strip() for header in {header for lines in objects for header in lines[1:]}}


def copy_licences(used: set[Path], environment: Path, folder: Path) -> None:
    files = {str(file.resolve().relative_to(environment, walk_up=True)) for file in used}
    known = {package.name: package for package in packages(environment)}
    rows = []
    for package in known.values():
        if package.files.isdisjoint(files):
            continue
        texts = package.texts(environment)
        if package.licence.startswith("GPL-3.0"):  # GCC's packages have only their exception to it.
            texts[Path("COPYING")] = known["readline"].texts(environment)[Path("COPYING")]
        if not texts and package.licence not in WITHOUT_TEXT:
            sys.exit(f"{package.name} comes without the text of its licence, {package.licence}")
        for path, text in texts.items():
            (folder / package.name / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, folder / package.name / path)
        rows.append([package.name, package.version, package.home_page(), package.licence])
    duckdb = environment / "share" / "duckdb-licences"  # It is no conda package.
    shutil.copytree(duckdb, folder / "libduckdb", dirs_exist_ok=True, ignore=shutil.ignore_patterns("VERSION"))
    rows.append(["libduckdb", (duckdb / "VERSION").read_text().strip(), "https://duckdb.org", "MIT"])
    (folder / "libraries.txt").write_text(table.render(["Package", "Version", "Source", "Licence"], rows, 4) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path)
    parser.add_argument("build", type=Path)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("libraries", type=Path, nargs="+", help="those of the environment that were copied")
    options = parser.parse_args()
    libraries = [file for file in options.prefix.glob("lib/**/*.so*") if not file.is_symlink()]
    for file in [*libraries, *options.prefix.glob("share/kyanite/terminfo/*/*")]:
        relocate(file, options.environment)
    used = {*options.libraries, *compiled_headers(options.build)}
    copy_licences(used, options.environment.resolve(), options.prefix / "share" / "licenses" / "kyanite")


if __name__ == "__main__":
    main()
