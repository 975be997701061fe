"""Keeps a session in the mode in which its agent asks for permission."""

import re

from hub.execution.acp.lenient_json import Json, get_dicts, get_str
from hub.execution.acp.presets.preset import Preset
from hub.execution.acp.process import AgentProcess

_PLAN_MODE = "plan"
_PERMISSIVE_MODE = re.compile(r"bypass|yolo|accept|auto|full.?access|dont.?ask", re.IGNORECASE)
"""How agents name the modes in which they ask less."""


class PermissionMode:
    """Keeps one session in the mode in which its agent asks for permission.

    For an agent with no preset, that is the mode in which the session was opened.
    """

    def __init__(self, preset: Preset, process: AgentProcess) -> None:
        self._preset = preset
        self._process = process
        self._mode = ""
        self._is_from_preset = False
        self._opened: Json = {}

    async def set_at_opening(self, session: str, opened: Json) -> None:
        self._opened = opened
        option = _mode_option(opened)
        preferred = self._preset.preferred_mode
        mode = preferred if _offers(option, preferred) else self._preset.asking_mode
        self._is_from_preset = bool(mode)
        self._mode = mode or get_str(option, "currentValue") or get_str(opened, "modes", "currentModeId")
        if self._is_from_preset:
            await self.set(session)

    def is_left_by(self, update: Json) -> bool:
        """Returns whether the update leaves the asking mode.

        Plan mode is fine, but others could hide calls from the hub.
        """
        mode = get_str(update, "currentModeId") or get_str(_mode_option(update), "currentValue")
        if not self._mode or mode in ("", self._mode, _PLAN_MODE):
            return False
        return self._is_from_preset or bool(_PERMISSIVE_MODE.search(mode) and not _PERMISSIVE_MODE.search(self._mode))

    async def set(self, session: str) -> None:
        if option := _mode_option(self._opened):
            choice = {"sessionId": session, "configId": option.get("id"), "value": self._mode}
            await self._process.request("session/set_config_option", choice)
        elif self._opened.get("modes"):
            # ACP is removing this method, but some agents still have no other.
            await self._process.request("session/set_mode", {"sessionId": session, "modeId": self._mode})


def _mode_option(message: Json) -> Json:
    options = get_dicts(message, "configOptions")
    return next((each for each in options if "mode" in (each.get("category"), each.get("id"))), {})


def _offers(option: Json, value: str) -> bool:
    """Returns whether the option offers that value. Its choices may come in groups."""
    choices = get_dicts(option, "options")
    grouped = [choice for group in choices for choice in get_dicts(group, "options")]
    return bool(value) and any(choice.get("value") == value for choice in (*choices, *grouped))
