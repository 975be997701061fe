"""Which of a change's files could have made the checks easier to pass."""

import re
from collections.abc import Sequence

from hub.proof.checks import Proof
from hub.proof.globs import matches
from hub.runners.checkouts import Checkout
from hub.runners.protocol import Runner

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
_DATA = (".txt", ".md", ".html", ".css", ".csv")
"""A command that names such a file reads it, and does not run it."""
_MOST_LOOKED_UP = 40


async def touched_tests(runner: Runner, base: Checkout, proof: Proof, changed: Sequence[str]) -> list[str]:
    """Tests that the base had, and the scripts and settings that run tests, old or new."""
    commands = " ".join(check.run for check in proof.checks if check.run)
    words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", commands) if not word.endswith(_DATA)}
    steering = [name for name in changed if name in words or matches(name, (*_RUNNERS, "**/conftest.py"))]
    tests = [name for name in changed if name not in steering and matches(name, _TESTS + proof.app.protect)]
    existing = [name for name in tests[:_MOST_LOOKED_UP] if await runner.read_file(base, name, base.base_commit)]
    return [*existing, *steering, *tests[_MOST_LOOKED_UP:]]
