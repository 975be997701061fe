"""The values in which a runner is asked to judge work."""

from dataclasses import dataclass

from hub.execution.runner.checkouts import Checkout
from hub.proof.checks import Proof

LARGEST_FILE = 50 * 2**20
"""Bytes that `read_file` accepts."""


@dataclass(frozen=True, slots=True)
class VerifyRequest:
    checkout: Checkout
    proof: Proof
    commit: str | None
    """A `Snapshot.commit`. None, where there is no branch, judges a copy of the folder less what git ignores."""
    compare: bool = True
    """Whether to compare the routes with the checkout's base commit."""
    browser: bool = True
    commands: bool = True
    """Whether to run the `run` checks."""
    accepted: tuple[str, ...] = ()
    """Ids of findings that a person accepted as intended."""
