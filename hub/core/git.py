"""How Nightdesk runs git: with no hook, no prompt and no housekeeping, whatever the repository's settings say.

`run_git` is for a repository that the operator or the hub owns. In an agent's checkout git must run in the sandbox, so
the runner and the gate start it through their launcher, with `git_variables`.
"""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from hub.core.errors import NightdeskError
from hub.core.markup import shorten

_LONGEST_REASON = 300
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "commit.gpgSign": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}


class GitError(NightdeskError):
    """Git could not be started, did not finish in time, or failed."""


def git_variables(settings: Mapping[str, str] | None = None) -> dict[str, str]:
    """Returns the environment variables that every run of git gets. `settings` are further ones of git's own."""
    pairs = {**_SETTINGS, **(settings or {})}
    return {
        "GIT_CONFIG_PARAMETERS": " ".join(f"'{key}={value}'" for key, value in pairs.items()),
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ASKPASS": "",
        "SSH_ASKPASS_REQUIRE": "never",
        "GCM_INTERACTIVE": "never",
    }


def run_git(
    folder: Path, *arguments: str, stdin: str = "", env: Mapping[str, str] | None = None, timeout: float | None = None
) -> str:
    """Runs git in that folder, outside the sandbox, and returns its output. It blocks. `env` adds variables."""
    # A variable such as GIT_DIR would point git at another repository.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "CONFIG" in name}
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            env={**inherited, **git_variables(), **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=timeout,
        )
    except FileNotFoundError:
        raise GitError("git is not installed. Install it.") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git failed in {folder} ({error}).") from None
    if done.returncode:
        raise GitError(f"git failed in {folder} ({shorten(done.stderr, _LONGEST_REASON)}).")
    return done.stdout
