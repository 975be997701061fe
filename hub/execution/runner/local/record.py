"""What the runner remembers of a checkout. It is kept beside the checkout, out of the agent's reach."""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError


class CheckoutRecord(BaseModel):
    model_config = ConfigDict(defer_build=True)

    base_name: str
    base: str
    base_refs: list[str] = []
    former_base: str = ""
    """What the work is compared with, should the merge of `base` be abandoned."""
    objects: str = ""
    """The store that the checkout borrows from."""
    set_up: bool = False
    set_up_began: int = 0
    set_up_ended: int = 0
    """File system times in nanoseconds. What was written between the two is the work of `setup`, and of no turn."""
    set_up_made: list[str] = []
    """The ignored files and folders that were there when `setup` ended, but for the copies."""
    is_unused: bool = False
    """The folder was made from a save, and has not yet been handed to an agent."""
    files: str | None = None
    """The listing of the ignored files that turns made."""
    theirs: list[str] = []
    """Other people's commits that the hub has merged in from the remote's branch."""
    left_out: list[str] = []
    """What the last save left out of the branch, in words."""
    too_large: list[str] = []
    """The first name in each group of files that the last save left out for their size or number."""
    unsaved: list[str] = []
    """Ignored files of which the last save could keep no copy."""
    considered: list[str] = []
    """The entries of `copy` that have been dealt with."""
    copies: dict[str, str] = {}
    """The digest of each copied file, by its name from the checkout's root."""
    secrets: list[str] = []
    branch_at: str = ""
    """Where the runner last put the branch."""
    notes: list[str] = []
    """Not yet handed to the hub."""
    told: list[str] = []
    """What the last save had to say, which the next does not repeat."""

    def is_of_set_up(self, name: str) -> bool:
        """Whether it is, or lies in, something that `setup` made."""
        return any(f"{name}/".startswith(f"{made}/") for made in self.set_up_made)

    @classmethod
    def read(cls, file: Path) -> "CheckoutRecord | None":
        with suppress(FileNotFoundError, ValidationError):
            return cls.model_validate_json(file.read_bytes())
        return None

    def write(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(".draft")
        draft.touch(0o600)
        with draft.open("wb") as stream:
            stream.write(self.model_dump_json().encode())
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
