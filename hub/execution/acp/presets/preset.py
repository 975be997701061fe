"""What a preset can say about its agent."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hub.execution.acp.loose import Json
from hub.execution.acp.sign_in.stores import SignInFile, Store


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


@dataclass(frozen=True)
class Clues:
    """To which tool a call is."""

    id: str
    title: str
    """The first that it had."""
    raw: Json
    server: str
    """The name of the hub's MCP server, or empty."""


class Preset:
    """Paths are relative to the agent's home."""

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
    asking_mode = ""
    """The session mode in which it asks. A resumed session may come back in another, whatever the settings say."""
    plans_folder = ""
    """Where it writes a plan before it asks to go ahead with it."""
    starts_helpers = False
    """Whether it starts lasting processes of its own, such as language servers. They are no background work."""
    preferred_mode = ""
    """Used in place of that one where the agent offers it."""
    sign_in_variable = ""
    """A variable that moves its sign-in, and its lock on renewing, to another folder."""
    temporary_folder = ""
    """The name of a folder in /tmp that it makes for itself, as the operator's own does."""
    titles_hold_commands = False
    """Whether the title of a call that executes, and gives no input, is its command."""
    titles_hold_names = False
    """Whether a call's first title is its tool's name."""
    mcp_kinds: tuple[str, ...] = ("other",)
    """The kinds that it gives MCP calls. The title of any other, which the model writes, must not pass for one."""
    keeps_ids_apart = True
    """Whether it is known to give each call an id of its own."""
    keeps_cost = False
    """Whether a session's running cost is known to go on in a new process."""
    asks_twice = False
    """Whether it asks about one call in stages, so that a yes holds for the same question under the same id."""

    def sign_in_files(self) -> Mapping[str, Path]:
        """The operator's file for each path."""
        return {}

    def sign_in_stores(self) -> Mapping[str, Store]:
        """Where the operator keeps the sign-in for each path. May block."""
        return {name: SignInFile(file) for name, file in self.sign_in_files().items()}

    def set_up(self, start: Start) -> Setup:
        """May block, to read the operator's own settings."""
        return Setup()

    def mcp_tool(self, clues: Clues) -> tuple[str, str] | None:
        """The names of the server and the tool, if the call is to one."""
        match = re.fullmatch(r"mcp__([\w-]+?)__([\w-]+)", clues.title)
        return (match[1], match[2]) if match else None


class AnyProgram(Preset):
    titles_hold_commands = True
    keeps_ids_apart = False
