"""Copies the untracked files that a workspace's `copy` setting names, such as `.env`, into each checkout."""

import asyncio
import hashlib
import io
import itertools
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from hub.core.errors import InputError
from hub.core.redaction import SHORTEST_SECRET, secrets_among
from hub.execution.runner.local.files import files_under, read_inside
from hub.execution.runner.local.git import checkout_error
from hub.execution.runner.local.record import CheckoutRecord
from hub.execution.runner.local.source import SourceRepository
from hub.sandbox.links import write_inside
from hub.settings.textfiles import decode_text, read_text
from hub.settings.work import WorkspaceSettings

MOST_FILES = 1000
LARGEST_FILE = 256 * 2**20
_LOADED_DOTENVS = (".env", ".env.local", ".env.development", ".env.development.local")

_LARGEST_DOTENV = 2**20
_LARGEST_SETTINGS_FILE = 2**15
_MOST_WORDS = 50
_SETTING = re.compile(r"""\b(\w{1,60})["']? *[:=] *["']?(?=[^\s"',]*\d)(?=[^\s"',]*[A-Za-z])([^\s"',]{8,200})""")
"""A name, and a value with both letters and digits."""
_DOTENV = re.compile(r"\.env.*|.*\.env|\.dev\.vars")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?=.*[A-Za-z0-9]{12})[\w+=-][\w+/=-]{19,}")
_HARMLESS = re.compile(r"\d{1,7}|(?:en|dis)abled|localhost|\w+://[^/@\s]+/?[a-z/]*")


async def copy_in(source: SourceRepository, entries: Sequence[str], folder: Path, record: CheckoutRecord) -> None:
    """Copies what the checkout lacks, and notes in the record what it did and could not do."""
    listed = {entry: await asyncio.to_thread(_files_of_entry, source, entry) for entry in entries}
    files = list(dict.fromkeys(itertools.chain(*listed.values())))
    if len(files) + len(record.copies) > MOST_FILES:
        raise checkout_error(f"`copy` names more than {MOST_FILES} files. Name fewer, and let `setup` make the rest.")
    tracked = await source.tracked(record.base, files)
    for entry, found in listed.items():
        if not found:
            record.notes.append(f"{entry} is named in `copy`, but the workspace has no such file.")
        elif tracked.issuperset(found):
            record.notes.append(f"{entry} is named in `copy`, but git tracks it, so the committed one is used.")
    await asyncio.to_thread(_copy_files, source.root, [file for file in files if file not in tracked], folder, record)
    record.considered += entries


def restore_deleted(root: Path, folder: Path, record: CheckoutRecord) -> None:
    """Copies the files again that a turn has deleted. This call blocks."""
    if missing := [file for file in record.copies if not os.path.lexists(folder / file)]:
        _copy_files(root, missing, folder, record)


def copy_into_exports(
    settings: WorkspaceSettings, prefix: str, exports: Sequence[Path], is_checkout: bool = True
) -> list[str]:
    """Copies the operator's `copy` files into the exports, and returns the secrets in them. This call blocks."""
    if not (origin := settings.path):
        return []
    files = (file for entry in settings.copied for file in files_under(origin, entry))
    for name in itertools.islice(files, MOST_FILES):
        # In a shared folder, an agent may have planted a link to a file that it cannot read itself.
        real = (origin / name).resolve() if is_checkout else origin / name
        root, leaf = (real.parent, real.name) if is_checkout else (origin, name)
        if (content := read_inside(root, leaf, LARGEST_FILE)) is not None:
            for export in exports:
                with suppress(OSError):
                    if not os.path.lexists(export / prefix / name):
                        write_inside(export, prefix + name, content, real.stat().st_mode & 0o777)
    return secrets_in(origin, settings.copied)


def variables_in_copies(settings: WorkspaceSettings, folder: Path) -> set[str]:
    """Returns the names that the copied `.env` files in the folder set. This call blocks."""
    from dotenv import dotenv_values

    files = (file for entry in settings.copied if settings.path for file in files_under(settings.path, entry))
    names: set[str] = set()
    for file in itertools.islice(files, MOST_FILES):
        if PurePosixPath(file).name in _LOADED_DOTENVS and (content := read_inside(folder, file, _LARGEST_DOTENV)):
            with suppress(InputError):
                text = decode_text(content, file, errors="replace")
                names.update(dotenv_values(stream=io.StringIO(text), interpolate=False))
    return names


def digests(folder: Path, files: Iterable[str]) -> dict[str, str]:
    """Returns the SHA-256 of each file, or an empty string for one that is missing or unreadable."""
    contents = ((file, read_inside(folder, file, LARGEST_FILE)) for file in files)
    return {file: "" if content is None else hashlib.sha256(content).hexdigest() for file, content in contents}


def secrets_in(root: Path, entries: Iterable[str]) -> list[str]:
    """Returns the values in the named text files that look secret, by their name or their shape."""
    files = (file for entry in entries for file in itertools.islice(files_under(root, entry), MOST_FILES))
    found: list[str] = []
    for file in files:
        # A file that is too large or is not text holds data, and not settings.
        with suppress(OSError, InputError):
            if not (root / file).is_file():
                continue
            if _DOTENV.fullmatch(PurePosixPath(file).name):
                with (root / file).open("rb") as stream:
                    found += _secret_values(decode_text(stream.read(_LARGEST_DOTENV), file, errors="replace"))
            else:
                found += itertools.islice(_secret_words(read_text(root / file, _LARGEST_SETTINGS_FILE)), _MOST_WORDS)
    return list(dict.fromkeys(value for value in found if len(value) >= SHORTEST_SECRET))


def _secret_words(text: str) -> Iterable[str]:
    """Yields what looks secret in a file of any other format, such as a key file, JSON or YAML."""
    yield from sorted(secrets_among([("", text), *_SETTING.findall(text)]))
    # The masker knows a private key by its shape, and a certificate is public.
    if "-----BEGIN " not in text:
        yield from (word for word in re.findall(r"[\w+/-]+=*", text) if _RANDOM.fullmatch(word))


def _secret_values(text: str) -> Iterable[str]:
    from dotenv import dotenv_values

    for name, value in dotenv_values(stream=io.StringIO(text), interpolate=False).items():
        if value and not _HARMLESS.fullmatch(value):
            yield from [value] if _RANDOM.fullmatch(value) else sorted(secrets_among([(name, value)]))


def _files_of_entry(source: SourceRepository, entry: str) -> list[str]:
    return [source.prefix + file for file in itertools.islice(files_under(source.workspace, entry), MOST_FILES + 1)]


def _copy_files(root: Path, files: Sequence[str], folder: Path, record: CheckoutRecord) -> None:
    """Copies the files that the checkout lacks, hides them from git, and records their digests and secrets."""
    copied = []
    for file in files:
        try:
            status = (root / file).stat()
            if status.st_size > LARGEST_FILE or not (root / file).is_file():
                record.notes.append(f"{file} was not copied: only files of up to {LARGEST_FILE >> 20} MB are.")
                continue
            if not os.path.lexists(folder / file):
                write_inside(folder, file, (root / file).read_bytes(), status.st_mode & 0o777)
            copied.append(file)
        except OSError as error:
            record.notes.append(f"{file} could not be copied into the checkout: {error.strerror}.")
    record.copies |= digests(folder, copied)
    record.secrets = list(dict.fromkeys((*record.secrets, *secrets_in(root, copied))))
    hide_from_git(folder, record)


def hide_from_git(folder: Path, record: CheckoutRecord) -> None:
    files = (*record.copies, *record.hidden)
    patterns = "".join("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", file) + "\n" for file in files)
    write_inside(folder, ".git/info/exclude", os.fsencode(patterns))
