"""What the hub knows of particular agents. Their programs' names are in the settings."""

from hub.agents.presets.claude import Claude
from hub.agents.presets.codex import Codex
from hub.agents.presets.gemini import Gemini
from hub.agents.presets.kiro import Kiro
from hub.agents.presets.opencode import Opencode
from hub.agents.presets.preset import AnyProgram, Preset
from hub.agents.presets.qwen import Qwen

_PRESETS = {"claude": Claude, "opencode": Opencode, "qwen": Qwen, "gemini": Gemini, "codex": Codex, "kiro": Kiro}


def preset_for(name: str | None) -> Preset:
    return _PRESETS[name]() if name else AnyProgram()
