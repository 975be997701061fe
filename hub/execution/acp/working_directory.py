"""The directory in which a session's agent works."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hub.sandbox.confinement import Confinement


@dataclass(frozen=True)
class WorkingDirectory:
    """The folder in which an agent works, with the environment, cache and sandbox rules that go with it."""

    folder: Path
    env: Mapping[str, str]
    cache: Path
    confinement: Confinement
    read_base: Callable[[Sequence[str]], Awaitable[Mapping[str, bytes]]]
    """Reads the files at or under those paths, as of the base commit."""
    is_shared: bool = False
    """Whether people and other sessions write to the folder too."""
