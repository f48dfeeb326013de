"""`kyanite completion`, through bash itself, and what the other shells' scripts are told."""

import re
import subprocess
import unittest

from tools.server import Site, program

# Bash calls the function that `complete` names, and reads COMPREPLY. It lists files if told to by compopt.
TAB = """
source <("$0" completion bash)
compopt() { echo "(files)"; }
COMP_WORDS=(kyanite "$@")
COMP_CWORD=$#
[[ $(complete -p kyanite) =~ -F\\ ([a-z_]+) ]]
"${BASH_REMATCH[1]}" "$0"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def offered(*words: str) -> list[str]:
    return subprocess.check_output(["bash", "-c", TAB, program(), *words], text=True).split()


class CompletionTest(unittest.TestCase):
    def setUp(self) -> None:
        self.site = self.enterContext(Site())

    def test_offers_what_the_help_lists(self) -> None:
        commands = re.findall(r"^  ([a-z-]+) ", self.site.run("--help").split("COMMANDS:")[1], re.MULTILINE)
        self.assertIn("completion", commands)
        self.assertEqual(offered(""), commands)
        for command in (["build"], ["serve"], ["user", "grant"]):
            options = re.findall(r"^  (?:-\w,)? +(--[a-z-]+)", self.site.run(*command, "--help"), re.MULTILINE)
            self.assertIn("--home", options)
            self.assertEqual(offered(*command, "--"), options)

    def test_help_lists_the_choices_plainly(self) -> None:
        for command, shown in {
            "sample": "NAME {ssb}",
            "history": "--route {cube,source,mixed,error}",
            "completion": "SHELL {bash,fish,zsh}",
        }.items():
            with self.subTest(command):
                self.assertIn(shown, self.site.run(command, "--help"))

    def test_follows_the_words_so_far(self) -> None:
        for words, expected in {
            ("re",): ["refresh", "resume", "recommend"],
            ("--project", "user", "qu"): ["query"],
            ("user", "add-"): ["add-token"],
            ("query", "--keep-going", "--ro"): ["--route"],
            ("query", "--format", ""): ["csv", "json", "table"],
            ("query", "--format", "="): ["csv", "json", "table"],
            ("query", "--format", "=", "j"): ["json"],
            ("build", "--algorithm", "in"): ["inmem"],
            ("completion", ""): ["bash", "fish", "zsh"],
            ("apply", "--prune", ""): ["(files)"],
            ("init", "a.csv", ""): ["(files)"],
            ("query", "-f", ""): ["(files)"],
            ("apply", "a.yaml", ""): [],
            ("build", "--threads", ""): [],
            ("query", "--nonsense", "-", "$(exit 1)"): [],
        }.items():
            with self.subTest(words):
                self.assertEqual(offered(*words), expected)

    def test_other_shells_get_help_and_whole_words(self) -> None:
        for shell in ("zsh", "fish"):
            ask = ("completion", shell, "--suggest")
            self.assertIn(" ".join(ask), self.site.run("completion", shell))
            self.assertEqual(self.site.run(*ask, stdin="disc\n"), "discard\tStop a job for good\n")
            self.assertEqual(self.site.run(*ask, stdin="query\n--format=j\n"), "--format=json\t\n")

    def test_refuses_another_shell(self) -> None:
        with self.assertRaisesRegex(RuntimeError, r"exited with 2.*tcsh.*bash,fish,zsh"):
            self.site.run("completion", "tcsh")
