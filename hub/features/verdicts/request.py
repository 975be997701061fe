"""What a caller asks of `prove()`."""

from dataclasses import dataclass

from hub.proof.checks import Check, Proof
from hub.store.models import CheckoutRow


@dataclass(frozen=True)
class FrozenChecks:
    """Checks that were fixed in advance, such as a campaign's. They replace the workspace's proof.toml."""

    proof: Proof
    checkout: CheckoutRow
    """Gives the base commit and the accepted findings. The verdict is stored under this checkout."""


@dataclass(frozen=True)
class AgentTrial:
    """A run of the checks that the agent asks for in the middle of its work, with what it wants to try."""

    routes: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    is_screenshot: bool = False
    """Only the pages of `checks` are opened. No command is run, and the base is not compared."""


@dataclass(frozen=True, kw_only=True)
class ProofRequest:
    """Says how one run of the gate differs from the default: all of the workspace's checks, on the saved work."""

    heading: str = ""
    routes: tuple[str, ...] = ()
    """Further routes that a person named."""
    deployed_url: str | None = None
    """The address of an app that runs elsewhere, which is checked in place of the work."""
    frozen_checks: FrozenChecks | None = None
    trial: AgentTrial | None = None
    only_relevant_checks: bool = False
    """Opens no browser unless the change can show on a page, and runs no gate unless a trusted check is left."""
    is_commit_final: bool = False
    """The caller goes on to merge or push exactly this commit, so later edits to the files do not matter."""
