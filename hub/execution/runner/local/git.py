"""Runs git, and turns its failures into errors that people can read."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from hub.core.git import git_variables
from hub.core.markup import beginning
from hub.execution.runner.errors import Failure, RunnerError
from hub.execution.runner.local.locks import clear_stale_lock
from hub.sandbox.confinement import Confinement
from hub.sandbox.environment import without_credentials
from hub.sandbox.launcher import OUTPUT_LIMIT, Completed, Launcher
from hub.sandbox.shell import Shell, ShellDiedError
from hub.settings.forges import split_identity

IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Nightdesk"), ("EMAIL", "nightdesk@localhost"))
}

LONGEST_LISTING = 256 * 2**20
"""The most bytes that are read of a list of a repository's files."""
_TIMEOUT = 600
_LONGEST_ERROR_TEXT = 400
_MOST_RETRIES = 8
_OVERTAKEN_FETCH = re.compile(
    rb"cannot lock ref 'refs/remotes/[^']+': (?:is at \w+ but expected|reference already exists)|"
    rb"ref refs/remotes/\S+ failed: (?:incorrect old value|reference already exists)"
)
"""Another fetch, the hub's or the operator's, moved the same branch meanwhile. Git's versions word it differently."""
_VARIABLES = {**git_variables(), "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}


class GitInterruptedError(RunnerError):
    """Git's shell ended before git answered, which says nothing about the state of the repository."""


def identity_variables(author: str | None) -> dict[str, str]:
    """Returns the variables that make git commit as that `Name <address>`, or else as Nightdesk."""
    if not author:
        return IDENTITY
    name, address = split_identity(author)
    return {variable: name if variable.endswith("NAME") else address for variable in IDENTITY}


def checkout_error(text: str) -> RunnerError:
    return RunnerError(Failure.CHECKOUT, text)


def git_error_text(stderr: bytes) -> str:
    """Returns git's error message on one line, without credentials."""
    lines = stderr.decode(errors="replace").splitlines()
    errors = [line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: "))]
    text = " ".join("; ".join((errors or lines)[:2]).split())
    return beginning(without_credentials(text), _LONGEST_ERROR_TEXT).rstrip(".") or "it gave no reason"


def parse_file_names(output: bytes) -> tuple[str, ...]:
    """Returns the file names in git's `-z` output, as text that JSON can carry."""
    return tuple(name.decode(errors="backslashreplace") for name in output.split(b"\0") if name)


@dataclass(frozen=True)
class Git:
    """Runs git in one folder, with no hooks, no prompts and a time limit."""

    launcher: Launcher
    folder: Path
    env: Mapping[str, str]
    confinement: Confinement | None
    common_dir: Path | None = None
    """This is set for the operator's repository, where a killed hub may have left locks on the refs that it writes."""
    _shells: dict[object, Shell] = field(default_factory=dict, init=False, compare=False)
    """The shell of each task that is inside `one_shell`."""

    @asynccontextmanager
    async def one_shell(self) -> AsyncIterator[None]:
        """Runs the commands that this task gives inside the block through one shell, and so in one sandbox."""
        task = asyncio.current_task()
        shell = self._shells[task] = Shell(self.launcher, self.folder, {**self.env, **_VARIABLES}, self.confinement)
        try:
            yield
        finally:
            del self._shells[task]
            await shell.close()

    async def __call__(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(await self.output(*arguments, stdin=stdin)).removesuffix("\n")

    async def output(self, *arguments: str, stdin: bytes = b"", into: Path | None = None) -> bytes:
        return self._checked(await self._run(("git", *arguments), stdin, into)).stdout

    async def attempt(self, *arguments: str, timeout: float = _TIMEOUT) -> Completed:
        """Runs git and returns its result, without raising if it fails."""
        return await self._run(("git", *arguments), timeout=timeout)

    async def query(self, *arguments: str) -> Completed:
        """Runs a git command whose status 1 means "no" or "nothing found". Any other failure raises."""
        done = await self.attempt(*arguments)
        return done if done.code == 1 else self._checked(done)

    async def script(
        self, text: str, *arguments: str, stdin: bytes = b"", into: Path | None = None, limit: int = OUTPUT_LIMIT
    ) -> Completed:
        """Runs a shell script, so that several git commands need only one sandbox to be started."""
        return self._checked(await self._run(("sh", "-ec", text, "sh", *arguments), stdin, into, limit=limit))

    async def succeeds(self, script: str, *arguments: str) -> bool:
        return (await self._run(("sh", "-ec", script, "sh", *arguments))).code == 0

    async def commit_of(self, name: str) -> str | None:
        found = await self.query("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
        return None if found.code else found.stdout.decode().strip()

    async def contains(self, tip: str, commit: str) -> bool:
        return (await self.attempt("merge-base", "--is-ancestor", commit, tip)).code == 0

    async def _run(
        self,
        command: Sequence[str],
        stdin: bytes = b"",
        into: Path | None = None,
        timeout: float = _TIMEOUT,
        limit: int = OUTPUT_LIMIT,
    ) -> Completed:
        done = await self._run_once(command, stdin, into, timeout, limit)
        for _ in range(_MOST_RETRIES):
            if not (done.code and await self._may_succeed_now(done.stderr)):
                break
            done = await self._run_once(command, stdin, into, timeout, limit)
        return done

    async def _may_succeed_now(self, error: bytes) -> bool:
        if _OVERTAKEN_FETCH.search(error):
            return True
        return bool(self.common_dir and await clear_stale_lock(self.common_dir, error))

    async def _run_once(
        self, command: Sequence[str], stdin: bytes, into: Path | None, timeout: float, limit: int
    ) -> Completed:
        try:
            if shell := self._shells.get(asyncio.current_task()):
                return await shell.run(command, timeout=timeout, stdin=stdin, limit=limit, into=into)
            return await self.launcher.run(
                command,
                cwd=self.folder,
                env={**self.env, **_VARIABLES},
                confinement=self.confinement,
                timeout=timeout,
                stdin=stdin,
                limit=limit,
                into=into,
            )
        except TimeoutError:
            raise checkout_error(f"Git did not finish within {timeout:.0f} seconds. Try again.") from None
        except ShellDiedError as error:
            text = f"Git was cut off in {self.folder}: {git_error_text(error.stderr)}. Try again."
            raise GitInterruptedError(Failure.CHECKOUT, text) from None
        except FileNotFoundError as error:
            if error.filename != command[0]:
                raise
            raise checkout_error(f"{command[0]} is not installed on the hub's machine. Install it.") from None

    def _checked(self, done: Completed) -> Completed:
        if done.code or done.cut:
            reason = git_error_text(done.stderr) if done.code else "it listed too many files"
            raise checkout_error(f"Git failed in {self.folder}: {reason}. Fix that, or start afresh with !new.")
        return done
