"""Small git repositories, made with real git and none of the user's settings."""

import os
import subprocess
from pathlib import Path

_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.org" for role in ("AUTHOR", "COMMITTER")},
}


def git(path, *args) -> str:
    done = subprocess.run(
        ["git", *map(str, args)], cwd=path, env={"PATH": os.environ["PATH"], **_ENV}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write(path, files):
    """`files` maps names to text or bytes. None deletes the file."""
    for name, content in files.items():
        file = Path(path, name)
        if content is None:
            file.unlink()
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(path, files, message="Change files") -> str:
    """Writes and commits just these files, and returns the commit."""
    write(path, files)
    if files:
        git(path, "add", "--force", "--", *files)
    git(path, "commit", "--quiet", "--allow-empty", "-m", message)
    return git(path, "rev-parse", "HEAD")


def make_repo(path, files=None) -> Path:
    """A repository with one commit on `main`."""
    path = Path(path)
    path.mkdir(parents=True, exist_ok=True)
    git(path, "init", "--quiet", "--template=", "--initial-branch=main")
    commit(path, {"README.md": "A project.\n"} if files is None else files, "Begin")
    return path
