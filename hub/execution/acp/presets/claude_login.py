"""Where the operator's own Claude keeps its login. Every function here blocks."""

import hashlib
import json
import logging
import os
import sys
import unicodedata
from contextlib import suppress
from pathlib import Path

from hub.execution.acp import loose
from hub.execution.acp.loose import Json
from hub.execution.acp.presets.configs import operator_folder
from hub.execution.acp.sign_in.stores import KeychainItem, SignInFile, Store

STORAGE_VARIABLE = "CLAUDE_SECURESTORAGE_CONFIG_DIR"
_CONFIG_VARIABLE = "CLAUDE_CONFIG_DIR"

log = logging.getLogger(__name__)


def config_folder() -> Path:
    return operator_folder(_CONFIG_VARIABLE, ".claude")


def subscription() -> Store:
    """On macOS it is in the keychain, unless Claude had to fall back to the file."""
    item = _keychain_item("-credentials")
    if _read_keychain(item):
        return item
    return SignInFile(operator_folder(_storage_variable(), ".claude") / ".credentials.json")


def console_key() -> str:
    """The API key of a Console login. Claude prefers a subscription to it, so it is empty where there is one."""
    if loose.text(_read_table(subscription()), "claudeAiOauth", "accessToken"):
        return ""
    if key := _read_keychain(_keychain_item("")):
        return key.decode(errors="replace")
    state = SignInFile(operator_folder(_CONFIG_VARIABLE, "") / ".claude.json")
    return loose.text(_read_table(state), "primaryApiKey")


def _storage_variable() -> str:
    return STORAGE_VARIABLE if STORAGE_VARIABLE in os.environ else _CONFIG_VARIABLE


def _keychain_item(kind: str) -> KeychainItem:
    """Each folder but the usual one has items of its own."""
    folder = unicodedata.normalize("NFC", os.environ.get(_storage_variable(), ""))
    suffix = f"-{hashlib.sha256(folder.encode()).hexdigest()[:8]}" if folder else ""
    return KeychainItem(f"Claude Code{kind}{suffix}")


def _read_keychain(item: KeychainItem) -> bytes | None:
    if not _has_keychain():
        return None
    try:
        return item.read()
    except OSError as error:
        log.warning("Claude's login could not be read from the keychain: %s", error)
        return None


def _has_keychain() -> bool:
    return sys.platform == "darwin"


def _read_table(store: Store) -> Json:
    with suppress(OSError, ValueError):
        return loose.table(json.loads(store.read() or b"{}"))
    return {}
