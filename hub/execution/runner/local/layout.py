"""Making a checkout's folder, and keeping it tied to the repository that it borrows from.

The result is what `git clone --shared` gives. That command itself would have to read the operator's git config from
inside the sandbox, copies a shallow repository after all, and brings along branches whose commits may be pruned.
"""

import asyncio
import os
from dataclasses import replace
from pathlib import Path

from hub.execution.runner.local.bases import Base
from hub.execution.runner.local.files import remove_inside, write_inside
from hub.execution.runner.local.git import Git
from hub.execution.runner.local.history import UNCOMMIT
from hub.execution.runner.local.source import Source

_REFS = """
git config --unset core.worktree || :
git update-ref --stdin
git symbolic-ref HEAD "refs/heads/$3"
"""
_FILL = f"""{_REFS}
git reset --quiet --hard "$1"
{UNCOMMIT}
"""
_FILL_GAPS = f"""{_REFS}
git reset --quiet "$1"
git ls-files -z --deleted | git checkout-index -z --stdin --force
{UNCOMMIT}
"""


async def lay_out(git: Git, draft: Path, source: Source, base: Base, branch: str, work: str, head: str) -> None:
    """Makes `draft/.git`. Where git's working tree is another folder, the files that are there already stay."""
    await git("init", "--quiet", "--template=", f"--object-format={source.object_format}")
    await asyncio.to_thread(borrow, draft, source)
    # Git cannot have a branch `nightdesk` beside those under `nightdesk/`.
    free = tuple(ref for ref in base.refs if not f"refs/heads/{branch}".startswith(f"{ref}/"))
    refs = ref_updates(replace(base, refs=free)) + await source.tags(base.commit)
    await git.script(_FILL if git.folder == draft else _FILL_GAPS, work, head, branch, stdin=os.fsencode(refs))
    await asyncio.to_thread((draft / ".git/hooks").mkdir, exist_ok=True)


def ref_updates(base: Base) -> str:
    """Lines for `git update-ref --stdin`, after which the agent can name the base as people do."""
    return "".join(f"update {ref} {base.commit}\n" for ref in base.refs)


def borrow(folder: Path, source: Source) -> None:
    write_inside(folder, ".git/objects/info/alternates", os.fsencode(source.objects[0]) + b"\n")
    if shallow := source.shallow():
        write_inside(folder, ".git/shallow", shallow)
    else:
        remove_inside(folder, ".git/shallow")
