"""What a preset can say about its agent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hub.agents.loose import Json


@dataclass(frozen=True)
class Start:
    home: Path
    folder: Path | None
    """None for a shared process."""
    env: Mapping[str, str]


@dataclass(frozen=True)
class Setup:
    files: Mapping[str, bytes] = field(default_factory=dict)
    """By their paths in the agent's home, where they are read-only."""
    env: Mapping[str, str] = field(default_factory=dict)
    """These win over the operator's own."""


class Preset:
    """As it stands, any ACP program. Paths are relative to the agent's home."""

    arguments: tuple[str, ...] = ()
    install = ""
    sign_in = ""
    variables: tuple[str, ...] = ()
    """Patterns for the variables of the hub's environment that say how to reach the model."""
    owned: tuple[str, ...] = ()
    """Folders from which the agent would load code or settings. They are kept empty."""
    instructions_file = ""
    """Where the agent looks for its user's instructions. Empty if it is left to read the repository's itself."""
    skills_folder = ""
    own_instructions: tuple[str, ...] = ()
    """Files of a repository that only this agent reads, like the next."""
    own_skills: tuple[str, ...] = ()
    session_meta: Json = {}
    cost_restarts = False
    """Whether a resumed session's cost counts from zero again."""

    def sign_in_files(self) -> Mapping[str, Path]:
        """The operator's file for each path."""
        return {}

    def set_up(self, start: Start) -> Setup:
        """May block, to read the operator's own settings."""
        return Setup()

    def tool_name(self, given: str, title: str, raw: Json, server: str | None) -> str:
        """From the name that the agent gave, the call's first title and its input. `server` is the hub's own."""
        return given or (title if title.startswith("mcp__") and " " not in title else "")

    def command_in_title(self, title: str) -> str:
        """For a command with no input. A title is a description unless an agent is known to put the command there."""
        quoted = len(title) > 2 and title[0] == title[-1] == "`" and "`" not in title[1:-1]
        return title[1:-1] if quoted else title
