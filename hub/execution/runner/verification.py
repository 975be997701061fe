"""The values with which a runner is asked to verify work."""

from dataclasses import dataclass

from hub.execution.runner.checkouts import Checkout
from hub.proof.checks import Proof

LARGEST_FILE = 50 * 2**20
"""The size in bytes of the largest file that `read_file` accepts."""


@dataclass(frozen=True, slots=True)
class VerifyRequest:
    """A request to run the gate on a checkout's work."""

    checkout: Checkout
    proof: Proof
    commit: str | None
    """A `Snapshot.commit`.

    For work with no branch it is None, and the gate checks the files that git does not ignore.
    """
    compare: bool = True
    """Whether to compare the routes with the checkout's base commit."""
    browser: bool = True
    commands: bool = True
    """Whether to run the `run` checks."""
    accepted: tuple[str, ...] = ()
    """Ids of findings that a person accepted as intended."""
