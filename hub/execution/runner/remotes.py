"""The values that describe a workspace's git remote in calls to a runner."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Remote:
    """A git remote of a workspace's repository."""

    name: str
    url: str
    """The URL, without any credentials."""


@dataclass(frozen=True, slots=True)
class PushResult:
    """The result of pushing a checkout's branch."""

    base: str
    """The remote's branch that the work is meant for."""
    theirs: str | None = None
    """If set, nothing was pushed: the remote branch is at this commit, now fetched, which the work does not hold."""


@dataclass(frozen=True, slots=True)
class FetchedPullRequest:
    """A pull request that has been fetched into the workspace's repository."""

    head: str
    base_commit: str
    """The commit at which it branched off its base."""
