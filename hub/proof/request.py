"""What a runner tells the gate's helper process."""

from dataclasses import dataclass
from pathlib import Path

from hub.proof.checks import Proof


@dataclass(frozen=True)
class GateRequest:
    proof: Proof
    home: Path
    """The hub's, which the sandbox hides."""
    scratch: Path
    evidence: Path
    cache: Path
    work: Path
    """The export to judge."""
    base: Path | None
    prefix: str
    """Where the workspace lies within an export."""
    tree: str
    env: dict[str, str]
    sandboxed: bool
    chromium: Path | None
    browser: bool
    commands: bool
    accepted: tuple[str, ...]
    secrets: tuple[str, ...]
    notes: tuple[str, ...]
    unseen: tuple[str, ...]
