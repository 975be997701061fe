"""The values in which a runner speaks of a workspace's git remote."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Remote:
    name: str
    url: str
    """Without any credentials."""


@dataclass(frozen=True, slots=True)
class Pushed:
    base: str
    """The remote's branch that the work is meant for."""
    theirs: str | None = None
    """If set, nothing was pushed: the remote branch is at this commit, now fetched, which the work does not hold."""


@dataclass(frozen=True, slots=True)
class Change:
    """Someone else's proposal, fetched."""

    head: str
    base_commit: str
    """Where it left its base."""
