"""Works out the effect of one kind of access to one path."""

import os
import re
from enum import Enum
from pathlib import Path

from hub.core.toolcalls import Effect, EffectKind
from hub.execution.shell_analysis.limits import MAX_PATH
from hub.execution.shell_analysis.location import KEY_FOLDERS, CallLocation, real_path
from hub.execution.shell_analysis.placeholders import ALL_ENTRIES, SOME_NAME, UNKNOWN, for_display


class PathAccess(Enum):
    """These are the ways to access a path. Each value is the verb that an effect's reason uses."""

    LIST = "looks at"
    READ = "reads"
    READ_TREE = "reads everything in"
    USE = "is given"
    """The path is an argument of a program that the analysis knows nothing about."""
    WRITE = "writes"
    DELETE = "deletes"
    CHANGE_TREE = "moves or changes all of"


_CHANGES = {PathAccess.WRITE, PathAccess.DELETE, PathAccess.CHANGE_TREE}
_STREAM = re.compile(r"/dev/(null|zero|u?random|stdin|stdout|stderr|tty|fd/\d+)")
_DISK = re.compile(r"/dev/((s|h|v|xv)d[a-z?*\[]|nvme|mmcblk|r?disk|md|dm-|mapper/|root$|k?mem$)")
_SOCKET = re.compile(r"/dev/(tcp|udp)/")
_VITAL_FILE = re.compile(r"(/private)?/etc/(passwd|shadow|group|sudoers|fstab)|/proc/sysrq-trigger|/boot/.+")
_VITAL_FOLDER = re.compile(
    r"(/private)?/(bin|sbin|lib\w*|boot|dev|etc|home|opt|proc|root|run|srv|sys|usr|var|Users|System|Library|Applications)"
    r"|/usr/(bin|sbin|lib\w*|share|local|include)|/var/lib|/(home|Users)/[^/]+"
)
_GIT_CONTROL = re.compile(r"(^|/)\.git($|/(.*/)?(hooks|config|config\.worktree|info|commondir)($|/))", re.IGNORECASE)


def is_stream(text: str) -> bool:
    return _STREAM.fullmatch(text) is not None


def is_vital(path: Path, location: CallLocation) -> bool:
    """Says whether losing this folder would destroy the machine or the user's home."""
    if location.home.is_relative_to(location.in_user_home(path)):
        return str(path) not in ("/tmp", "/private/tmp")
    return _VITAL_FOLDER.fullmatch(str(path)) is not None and not location.contains(path)


def resolve_path(text: str, directory: Path | None) -> Path | None:
    """Returns the real path that a name leads to, or None if that cannot be known."""
    if UNKNOWN in text or "\0" in text or len(text) > MAX_PATH or ".." in text.partition(SOME_NAME)[2].split("/"):
        return None
    # The links in /proc/self are replaced by hand, because in this process they lead somewhere else.
    text = re.sub(r"^/proc/self/root(?=/)", "", re.sub(r"^/proc/self/cwd(?=/|$)", ".", text))
    if text.startswith("/"):
        return real_path(text)
    return real_path(directory / text) if directory else None


def assess_path(text: str, access: PathAccess, directory: Path | None, location: CallLocation) -> Effect:
    """Returns the effect of the access, with no subject yet. A change inside the workspace is an EDIT."""
    if is_stream(text):
        return Effect(EffectKind.READ, "touches no file")
    if _SOCKET.match(text):
        return Effect(EffectKind.PUBLISH, f"opens the connection {for_display(text)}")
    path = resolve_path(text, directory)
    if path is None:
        return _assess_unknown_path(text, access, directory, location)
    unresolved_path = Path(os.path.normpath((directory or location.root) / text))
    if _concerns_link_itself(text, path, access, location):
        folder, name = os.path.split(text)
        path = (resolve_path(folder, directory) or path.parent) / name
    if path.name == SOME_NAME and access is PathAccess.READ:
        path = path.parent
        access = PathAccess.READ_TREE
    action = f"{access.value} {for_display(location.display_path(path))}"
    why_forbidden = _why_forbidden(path, access, location)
    if not why_forbidden and not location.contains(path):
        why_forbidden = _why_forbidden(unresolved_path, access, location)
    if why_forbidden:
        return Effect(EffectKind.FORBIDDEN, f"{action}, {why_forbidden}")
    if not location.contains(path) and _is_scratch(path, access, location):
        return Effect(EffectKind.COMMAND, f"{action}, in the sandbox's scratch space")
    if not location.contains(path):
        return Effect(EffectKind.OUTSIDE, f"{action}, outside the workspace")
    if access in _CHANGES and _GIT_CONTROL.search(location.display_path(path)):
        return Effect(EffectKind.OUTSIDE, f"{action}, which controls what git runs")
    return Effect(EffectKind.EDIT if access in _CHANGES else EffectKind.READ, action)


def _is_scratch(path: Path, access: PathAccess, location: CallLocation) -> bool:
    if path.name in (SOME_NAME, ALL_ENTRIES):
        return location.scratch.contains(path.parent, with_contents=True)
    return location.scratch.contains(
        path, with_contents=access in (PathAccess.READ_TREE, PathAccess.DELETE, PathAccess.CHANGE_TREE)
    )


def _concerns_link_itself(text: str, target: Path, access: PathAccess, location: CallLocation) -> bool:
    """Says whether the access concerns a symbolic link itself, and not its target.

    Deleting a link leaves its target alone, and naming `.venv/bin/python` is not an access to the system's Python.
    """
    if text.endswith(("/", ".")):
        return False
    is_program = target.parent.name == "bin" and not location.protected_parent(target)
    return access is PathAccess.DELETE or (is_program and access in (PathAccess.LIST, PathAccess.USE))


def _why_forbidden(path: Path, access: PathAccess, location: CallLocation) -> str | None:
    """Returns the clause that says why the access is forbidden, or None if it is not."""
    if protected := location.protected_parent(path):
        return f"which is part of {protected}"
    whole = path.parent if path.name == ALL_ENTRIES else path
    if access in (PathAccess.DELETE, PathAccess.CHANGE_TREE) and is_vital(whole, location):
        return "which would destroy the machine or the user's home"
    if access in _CHANGES and (_DISK.match(str(path)) or _VITAL_FILE.fullmatch(str(path))):
        return "which would destroy the machine"
    if access in (PathAccess.READ_TREE, PathAccess.DELETE) and (protected := location.protected_child(path)):
        return f"which holds {protected}"
    return None


def _assess_unknown_path(text: str, access: PathAccess, directory: Path | None, location: CallLocation) -> Effect:
    """Handles a path that is partly unknown. It is forbidden if the known part points into a protected folder."""
    known_folder = text.partition(UNKNOWN)[0].rpartition("/")[0]
    folder = resolve_path(known_folder, directory) if known_folder else None
    if not set(KEY_FOLDERS).isdisjoint(text.rpartition(UNKNOWN)[2].split("/")[1:2]):
        folder = location.home / KEY_FOLDERS[0]
    if folder and (protected := location.protected_parent(folder)):
        return Effect(EffectKind.FORBIDDEN, f"{access.value} part of {protected}")
    return Effect(EffectKind.UNRESOLVED, f"{access.value} a path that cannot be told without running it")
