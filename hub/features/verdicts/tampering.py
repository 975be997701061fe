"""Finds the files of a change that could have made the checks easier to pass."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.protocol import Runner
from hub.proof.checks import Check, Proof
from hub.proof.globs import matches
from hub.store.blobs import Blobs

_TEST_FILES = (
    *(f"**/{folder}/**" for folder in ("test", "tests", "__tests__", "spec", "e2e", "cypress", "__snapshots__")),
    *(f"**/{name}" for name in ("*.test.*", "*.spec.*", "test_*", "*_test.*", "*_spec.*", "tests.py", "conftest.py")),
)
_RUNNER_SETTINGS = tuple(
    f"**/{name}"
    for name in (
        *("package.json", "Makefile", "justfile", "pyproject.toml", "pytest.ini", "tox.ini", "setup.cfg", "noxfile.py"),
        *("jest.config.*", "vitest.config.*", "playwright.config.*", "cypress.config.*", ".mocharc*"),
    )
)
_MOST_LOOKED_UP = 40
"""Test files past this number are reported without asking whether the base had them."""
_LONGEST_SCRIPT = 200_000
_TEST_WORD = re.compile(
    r"(run|unit|self|smoke)?(tests?|checks?)|specs?|verify|validate|smoke|lint|assert|e2e|ci|acceptance|expected|golden"
)
"""Such a word in a path marks a test's script, or a file that a test compares with."""
_USES_OUTPUT = re.compile(r"[|`]|\$\(|(?<!2)>(?!&| ?/dev/null)")
"""Matches a pipe, a command substitution, or output that is sent to a file."""
_REDIRECTION = re.compile(r"\d?> ?\S+")
_SEPARATOR = re.compile(r"&&|\|\||[;\n]")
_INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|source|\.")
_LAUNCHERS = ("env", "exec", "time", "timeout", "uv", "poetry", "pipenv", "run", "npx", "bundle")
_TEST_RUNNER = re.compile(r"\b(pytest|unittest|jest|vitest|mocha|rspec|(npm|pnpm|yarn|go|cargo|make)( run)? test)\b")
_ASSERTION = re.compile(r"\bassert|\bexpect\(")
_SHELL_ASSERTION = re.compile(r"\b(grep|diff|cmp)\s|(^|&&|;)\s*(test|\[\[?)\s|\bexit [1-9]", re.MULTILINE)
_SHELL_SCRIPT = re.compile(r"#!.*sh\b")


class ChangedTests:
    """Tells a changed test, or a script that runs tests, from the program that a check runs in order to test it."""

    def __init__(self, runner: Runner, blobs: Blobs) -> None:
        self._runner = runner
        self._blobs = blobs

    async def among(self, changed: Sequence[str], base: Checkout, proof: Proof) -> list[str]:
        """Picks out the tests that the base already had, and any script or settings file that runs tests."""
        checks = [check for check in proof.checks if check.run]
        command_words = {
            word.removeprefix("./") for check in checks for word in re.findall(r"[\w./-]+", check.run or "")
        }
        scripts = [
            name
            for name in changed
            if matches(name, (*_RUNNER_SETTINGS, "**/conftest.py"))
            or (_path_suffixes(name) & command_words and await self._is_test_script(name, base, checks))
        ]
        tests = [name for name in changed if name not in scripts and matches(name, _TEST_FILES + proof.app.protect)]
        existing = [name for name in tests[:_MOST_LOOKED_UP] if await self._read_from_base(base, name)]
        return [*existing, *scripts, *tests[_MOST_LOOKED_UP:]]

    async def _is_test_script(self, name: str, base: Checkout, checks: Sequence[Check]) -> bool:
        """Decides by the file's name, or else by the base's version of it if its exit code alone decides a check."""
        if any(_TEST_WORD.fullmatch(word) for word in re.findall("[a-z0-9]+", name.lower())):
            return True
        calls = [call for check in checks for call in _deciding_calls(check)]
        argument_lists = [arguments for program, *arguments in calls if program in _path_suffixes(name)]
        blob = await self._read_from_base(base, name) if argument_lists else None
        if not blob:
            return False
        text = (await self._blobs.get(blob))[:_LONGEST_SCRIPT].decode(errors="replace")
        if _TEST_RUNNER.search(text):
            return True
        # A program that is given arguments may well assert something, or exit with 1, for reasons of its own.
        if all(argument_lists):
            return False
        is_shell = name.endswith((".sh", ".bash")) or _SHELL_SCRIPT.match(text)
        assertion = _SHELL_ASSERTION if is_shell else _ASSERTION
        return bool(assertion.search(text))

    async def _read_from_base(self, base: Checkout, name: str) -> str | None:
        return await self._runner.read_file(base, name, base.base_commit)


def _path_suffixes(name: str) -> set[str]:
    """The paths by which a command may name the file, from the root or after a `cd`."""
    parts = name.split("/")
    return {"/".join(parts[start:]) for start in range(len(parts))}


def _deciding_calls(check: Check) -> list[list[str]]:
    """The calls in a check of which only the exit code counts. Each is a program followed by its arguments."""
    if check.text or check.absent:
        return []
    calls = []
    for command in _SEPARATOR.split(check.run or ""):
        if _USES_OUTPUT.search(command):
            continue
        words = [word.strip("\"'") for word in _REDIRECTION.sub("", command).split()]
        if call := list(dropwhile(_comes_before_the_program, words)):
            calls.append([call[0].removeprefix("./"), *call[1:]])
    return calls


def _comes_before_the_program(word: str) -> bool:
    is_interpreter = _INTERPRETER.fullmatch(word.rpartition("/")[2])
    return bool(is_interpreter) or word in _LAUNCHERS or word.startswith("-") or word.isdecimal() or "=" in word
