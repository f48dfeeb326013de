"""What ./dev package and ./dev install lay out, run from another folder with no environment variables."""

import json
import os
import pty
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import duckdb

from tools.paths import ROOT, from_dev
from tools.server import Site, program

GLIBC = re.compile(r"(ld-linux.*|lib(c|dl|m|pthread|resolv|rt|util))\.so")


class PackageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        settings = program().with_name("CPackConfig.cmake")
        subprocess.run(["cpack", "--config", settings, "-G", "TAR", "-B", folder / "packed"], check=True)
        [archive] = folder.glob("packed/*.tar")
        subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
        cls.name = archive.stem
        cls.prefix = (folder / cls.name).rename(folder / "another place")
        cls.environment = from_dev("CONDA_PREFIX")
        cls.enterClassContext(mock.patch("tools.server.program", lambda: cls.prefix / "bin" / "kyanite"))
        cls.enterClassContext(mock.patch.dict(os.environ, clear=True))

    def setUp(self) -> None:
        self.site = self.enterContext(Site())

    def test_builds_and_answers_the_example(self) -> None:
        example = self.prefix / "share/doc/kyanite/examples/retail"
        self.site.run("apply", str(example / "kyanite.yaml"))
        self.site.run("build")
        sql = "SELECT city, count(*) FROM {} JOIN {} ON shop_id = id GROUP BY city ORDER BY city"
        answer = json.loads(self.site.run("query", "--route", "cube", "--format", "json", sql.format("sales", "shops")))
        expected = duckdb.sql(sql.format(f"'{example}/sales.csv'", f"'{example}/shops.csv'")).fetchall()
        self.assertEqual([tuple(row) for row in answer["rows"]], expected)

    def test_knows_time_zones(self) -> None:
        sql = "SELECT TIMESTAMPTZ '2024-07-01 12:00:00+00' AT TIME ZONE 'Europe/Paris' AS t"
        self.assertEqual(self.site.run("query", "--format", "csv", sql), "t\n2024-07-01 14:00:00\n")

    def test_the_prompt_knows_the_terminal(self) -> None:
        ours, theirs = pty.openpty()
        command = [self.prefix / "bin/kyanite", "--home", self.site.home, "query"]
        with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env={"TERM": "xterm"}) as process:
            os.close(theirs)
            self.addCleanup(os.close, ours)
            shown = b""
            while b"kyanite> " not in shown:
                shown += os.read(ours, 4096)
            process.kill()
        self.assertNotIn(b"dumb terminal", shown)

    def test_serves_the_web_ui_with_its_own_libraries_and_glibc(self) -> None:
        self.site.start()
        page = self.site.request("GET", "/", user=None).text
        [script] = re.findall(r'<script type="module"[^>]* src="([^"]+)"', page)
        reply = self.site.request("GET", script, user=None)
        self.assertEqual((reply.status, reply.headers.get_content_type()), (200, "text/javascript"))

        assert self.site.process
        maps = Path(f"/proc/{self.site.process.pid}/maps").read_text()
        loaded = {Path(path) for path in re.findall(r" (/.*\.so[^/\n]*)$", maps, re.MULTILINE)}
        self.assertIn(self.prefix / "lib/libduckdb.so", loaded)
        foreign = [file for file in loaded if not file.is_relative_to(self.prefix) and not GLIBC.match(file.name)]
        self.assertEqual(foreign, [])

    def test_no_file_knows_where_it_was_built(self) -> None:
        for file in self.prefix.rglob("*"):
            self.assertTrue(file.resolve(strict=True).is_relative_to(self.prefix), file)
            if file.is_file() and not file.is_symlink():
                self.assertFalse(bytes(self.environment) in file.read_bytes(), file)
        for library in ("libcrypto.so.3", "libcurl.so.4"):
            self.assertTrue(b"\0/etc/ssl/certs/ca-certificates.crt\0" in (self.prefix / "lib" / library).read_bytes())

    def test_has_licences(self) -> None:
        for file, words in {
            "LICENSE": "Apache License",
            "libduckdb/LICENSE": "DuckDB",
            "libduckdb/third_party/libpg_query/LICENSE": "Redistribution",
            "libarrow/NOTICE.txt": "Apache Arrow",
            "libstdcxx/COPYING": "GNU GENERAL PUBLIC LICENSE",
            "libstdcxx/RUNTIME.LIBRARY.EXCEPTION": "GCC RUNTIME LIBRARY EXCEPTION",
            "cli11/LICENSE": "CLI11",
            "nlohmann_json/LICENSE.MIT": "Niels Lohmann",
            "libraries.txt": "cpp-httplib",
            "web-ui.txt": "react-dom",
        }.items():
            self.assertIn(words, (self.prefix / "share/licenses/kyanite" / file).read_text())

    def test_has_the_spark_driver_and_completions(self) -> None:
        packed = {file.name: file.read_text() for file in self.prefix.glob("share/kyanite/spark/*")}
        self.assertEqual(packed, {file.name: file.read_text() for file in ROOT.glob("spark/*.py")})
        for shell, path in {
            "bash": "bash-completion/completions/kyanite",
            "zsh": "zsh/site-functions/_kyanite",
            "fish": "fish/vendor_completions.d/kyanite.fish",
        }.items():
            self.assertEqual((self.prefix / "share" / path).read_text(), self.site.run("completion", shell))

    def test_its_name_has_the_programs_version(self) -> None:
        self.assertEqual(self.site.run("--version").split(), self.name.split("-")[:2])

    def test_the_systemd_units_command_is_one_that_the_program_takes(self) -> None:
        unit = (self.prefix / "share/doc/kyanite/examples/systemd/kyanite.service").read_text()
        [arguments] = re.findall(r"^ExecStart=/opt/kyanite/bin/kyanite (.*)$", unit, re.MULTILINE)
        with self.assertRaisesRegex(RuntimeError, r"not expected: --last\n"):
            self.site.run(*shlex.split(arguments), "--last")


class InstallTest(unittest.TestCase):
    def test_leaves_a_program_that_runs_alone(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        subprocess.run([ROOT / "dev", "install", "a prefix"], cwd=folder, check=True)
        self.enterContext(mock.patch("tools.server.program", lambda: folder / "a prefix/bin/kyanite"))
        self.enterContext(mock.patch.dict(os.environ, clear=True))
        site = self.enterContext(Site())
        site.run("apply", str(folder / "a prefix/share/doc/kyanite/examples/retail/kyanite.yaml"))
        site.run("build")
        [(rows,)] = duckdb.sql(f"SELECT count(*) FROM '{ROOT}/examples/retail/sales.csv'").fetchall()
        sql = "SELECT count(*) AS n FROM sales JOIN shops ON shop_id = id"
        self.assertEqual(site.run("query", "--route", "cube", "--format", "csv", sql), f"n\n{rows}\n")
