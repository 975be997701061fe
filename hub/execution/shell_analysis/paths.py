"""What it means to touch one path in one way."""

import os
import re
from enum import Enum
from pathlib import Path

from hub.core.toolcalls import Effect, EffectKind
from hub.execution.shell_analysis.limits import MAX_PATH
from hub.execution.shell_analysis.marks import EVERY, SOME, UNKNOWN, readable
from hub.execution.shell_analysis.place import KEY_FOLDERS, CallLocation, real


class PathAccess(Enum):
    LIST = "looks at"
    READ = "reads"
    READ_TREE = "reads everything in"
    USE = "is given"
    """An argument of a program of which nothing is known."""
    WRITE = "writes"
    DELETE = "deletes"
    UPSET = "moves or changes all of"


_CHANGES = {PathAccess.WRITE, PathAccess.DELETE, PathAccess.UPSET}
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


def is_vital(path: Path, place: CallLocation) -> bool:
    """Whether losing this folder is losing the machine or the user's home."""
    if place.home.is_relative_to(place.as_users(path)):
        return str(path) not in ("/tmp", "/private/tmp")
    return _VITAL_FOLDER.fullmatch(str(path)) is not None and not place.holds(path)


def locate(text: str, directory: Path | None) -> Path | None:
    """The real path that a name leads to, or None where that cannot be told."""
    if UNKNOWN in text or "\0" in text or len(text) > MAX_PATH or ".." in text.partition(SOME)[2].split("/"):
        return None
    # These links would be followed from this process, where they lead somewhere else.
    text = re.sub(r"^/proc/self/root(?=/)", "", re.sub(r"^/proc/self/cwd(?=/|$)", ".", text))
    if text.startswith("/"):
        return real(text)
    return real(directory / text) if directory else None


def touch(text: str, access: PathAccess, directory: Path | None, place: CallLocation) -> Effect:
    """The effect, with no subject yet. A change inside the workspace is an EDIT."""
    if is_stream(text):
        return Effect(EffectKind.READ, "touches no file")
    if _SOCKET.match(text):
        return Effect(EffectKind.PUBLISH, f"opens the connection {readable(text)}")
    path = locate(text, directory)
    if path is None:
        return _touch_unknown(text, access, directory, place)
    named = Path(os.path.normpath((directory or place.root) / text))
    if _means_the_link(text, path, access, place):
        folder, name = os.path.split(text)
        path = (locate(folder, directory) or path.parent) / name
    if path.name == SOME and access is PathAccess.READ:
        path = path.parent
        access = PathAccess.READ_TREE
    doing = f"{access.value} {readable(place.show(path))}"
    if harm := _harm(path, access, place) or (not place.holds(path) and _harm(named, access, place)):
        return Effect(EffectKind.FORBIDDEN, f"{doing}, {harm}")
    if not place.holds(path) and _is_scratch(path, access, place):
        return Effect(EffectKind.COMMAND, f"{doing}, in the sandbox's scratch space")
    if not place.holds(path):
        return Effect(EffectKind.OUTSIDE, f"{doing}, outside the workspace")
    if access in _CHANGES and _GIT_CONTROL.search(place.show(path)):
        return Effect(EffectKind.OUTSIDE, f"{doing}, which controls what git runs")
    return Effect(EffectKind.EDIT if access in _CHANGES else EffectKind.READ, doing)


def _is_scratch(path: Path, access: PathAccess, place: CallLocation) -> bool:
    if path.name in (SOME, EVERY):
        return place.scratch.holds(path.parent, with_contents=True)
    return place.scratch.holds(
        path, with_contents=access in (PathAccess.READ_TREE, PathAccess.DELETE, PathAccess.UPSET)
    )


def _means_the_link(text: str, target: Path, access: PathAccess, place: CallLocation) -> bool:
    """Deleting a link spares its target, and naming `.venv/bin/python` is no visit to the system's."""
    if text.endswith(("/", ".")):
        return False
    is_program = target.parent.name == "bin" and not place.guard_over(target)
    return access is PathAccess.DELETE or (is_program and access in (PathAccess.LIST, PathAccess.USE))


def _harm(path: Path, access: PathAccess, place: CallLocation) -> str | None:
    if guard := place.guard_over(path):
        return f"which is part of {guard}"
    whole = path.parent if path.name == EVERY else path
    if access in (PathAccess.DELETE, PathAccess.UPSET) and is_vital(whole, place):
        return "which would destroy the machine or the user's home"
    if access in _CHANGES and (_DISK.match(str(path)) or _VITAL_FILE.fullmatch(str(path))):
        return "which would destroy the machine"
    if access in (PathAccess.READ_TREE, PathAccess.DELETE) and (guard := place.guard_below(path)):
        return f"which holds {guard}"
    return None


def _touch_unknown(text: str, access: PathAccess, directory: Path | None, place: CallLocation) -> Effect:
    known_folder = text.partition(UNKNOWN)[0].rpartition("/")[0]
    folder = locate(known_folder, directory) if known_folder else None
    if not set(KEY_FOLDERS).isdisjoint(text.rpartition(UNKNOWN)[2].split("/")[1:2]):
        folder = place.home / KEY_FOLDERS[0]
    if folder and (guard := place.guard_over(folder)):
        return Effect(EffectKind.FORBIDDEN, f"{access.value} part of {guard}")
    return Effect(EffectKind.UNRESOLVED, f"{access.value} a path that cannot be told without running it")
