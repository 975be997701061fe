"""Which of a change's files could have made the checks easier to pass."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.protocol import Runner
from hub.proof.checks import Check, Proof
from hub.proof.globs import matches
from hub.store.blobs import Blobs

_TESTS = (
    *(f"**/{folder}/**" for folder in ("test", "tests", "__tests__", "spec", "e2e", "cypress", "__snapshots__")),
    *(f"**/{name}" for name in ("*.test.*", "*.spec.*", "test_*", "*_test.*", "*_spec.*", "tests.py", "conftest.py")),
)
_RUNNERS = tuple(
    f"**/{name}"
    for name in (
        *("package.json", "Makefile", "justfile", "pyproject.toml", "pytest.ini", "tox.ini", "setup.cfg", "noxfile.py"),
        *("jest.config.*", "vitest.config.*", "playwright.config.*", "cypress.config.*", ".mocharc*"),
    )
)
_MOST_LOOKED_UP = 40
_LONGEST_SCRIPT = 200_000
_TEST_WORD = re.compile(
    r"(run|unit|self|smoke)?(tests?|checks?)|specs?|verify|validate|smoke|lint|assert|e2e|ci|acceptance|expected|golden"
)
"""In a path, it marks a test's script, or what a test compares with."""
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
        """Tests that the base had, and the scripts and settings that run tests, old or new."""
        checks = [check for check in proof.checks if check.run]
        words = {word.removeprefix("./") for check in checks for word in re.findall(r"[\w./-]+", check.run or "")}
        scripts = [
            name
            for name in changed
            if matches(name, (*_RUNNERS, "**/conftest.py"))
            or (_endings(name) & words and await self._is_test_script(name, base, checks))
        ]
        tests = [name for name in changed if name not in scripts and matches(name, _TESTS + proof.app.protect)]
        existing = [name for name in tests[:_MOST_LOOKED_UP] if await self._read(base, name)]
        return [*existing, *scripts, *tests[_MOST_LOOKED_UP:]]

    async def _is_test_script(self, name: str, base: Checkout, checks: Sequence[Check]) -> bool:
        """By its name, or by what the base's version does where its exit code alone decides a check."""
        if any(_TEST_WORD.fullmatch(word) for word in re.findall("[a-z0-9]+", name.lower())):
            return True
        calls = [call[1:] for check in checks for call in _deciding_calls(check) if call[0] in _endings(name)]
        if not calls or not (blob := await self._read(base, name)):
            return False
        text = (await self._blobs.get(blob))[:_LONGEST_SCRIPT].decode(errors="replace")
        if _TEST_RUNNER.search(text):
            return True
        # A program that is given arguments may well assert something, or exit with 1, for reasons of its own.
        if all(calls):
            return False
        is_shell = name.endswith((".sh", ".bash")) or _SHELL_SCRIPT.match(text)
        return bool((_SHELL_ASSERTION if is_shell else _ASSERTION).search(text))

    async def _read(self, base: Checkout, name: str) -> str | None:
        return await self._runner.read_file(base, name, base.base_commit)


def _endings(name: str) -> set[str]:
    """The paths by which a command may name the file, from the root or after a `cd`."""
    parts = name.split("/")
    return {"/".join(parts[start:]) for start in range(len(parts))}


def _deciding_calls(check: Check) -> list[list[str]]:
    """Each program, with its arguments, of which the check looks at nothing but the exit code."""
    if check.text or check.absent:
        return []
    calls = []
    for command in _SEPARATOR.split(check.run or ""):
        if re.search(r"[|`]|\$\(|(?<!2)>(?!&| ?/dev/null)", command):
            continue
        words = [word.strip("\"'") for word in re.sub(r"\d?> ?\S+", "", command).split()]
        if call := list(dropwhile(_comes_before_the_program, words)):
            calls.append([call[0].removeprefix("./"), *call[1:]])
    return calls


def _comes_before_the_program(word: str) -> bool:
    is_interpreter = _INTERPRETER.fullmatch(word.rpartition("/")[2])
    return bool(is_interpreter) or word in _LAUNCHERS or word.startswith("-") or word.isdecimal() or "=" in word
