"""Runs the checks in clients/kylinpy_checks.py, which use the real kylinpy and so need a Python of their own."""

import os
import subprocess
from pathlib import Path

from tests.server.kylin_site import KylinCase
from tools.paths import from_dev
from tools.server import HOST


class KylinpyTest(KylinCase):
    def check(self, version: int) -> None:
        self.add_model(f"project{version}", f"model{version}")
        self.administer("POST", "/users", {"name": f"user{version}", "role": "admin", "password": "secret"})
        done = subprocess.run(
            [
                from_dev("KYANITE_KYLINPY") / "bin/python",
                Path(__file__).parent / "clients/kylinpy_checks.py",
                f"Version{version}",
            ],
            env={
                **os.environ,
                "KYLIN_URL": f"kylin://user{version}:secret@{HOST}:{self.site.http_port}",
                "no_proxy": HOST,
            },
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("Ran 5 tests", done.stderr)

    def test_in_the_shapes_of_version_4(self) -> None:
        self.check(4)

    def test_in_the_shapes_of_version_5(self) -> None:
        self.check(5)
