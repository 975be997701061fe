"""Codex, through its ACP adapter."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path

from hub.agents import loose
from hub.agents.loose import Json
from hub.agents.presets.configs import merge, operator_folder, parse_json, pick, read_text
from hub.agents.presets.preset import Preset, Setup, Start
from hub.core.errors import InputError

_INLINE = "CODEX_CONFIG"
_CARRIED_OVER = ("model", "model_provider", "model_providers", "model_reasoning_effort")


class Codex(Preset):
    install = "npm install -g @agentclientprotocol/codex-acp"
    sign_in = "codex login"
    variables = ("CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL")
    owned = (".codex/rules/",)
    instructions_file = ".codex/AGENTS.md"
    skills_folder = ".agents/skills"
    mcp_kinds = ("other", "execute")

    def sign_in_files(self) -> Mapping[str, Path]:
        return {".codex/auth.json": _operator_folder() / "auth.json"}

    def set_up(self, start: Start) -> Setup:
        config = merge(pick(_operator_config(), _CARRIED_OVER), parse_json(start.env.get(_INLINE, ""), _INLINE))
        config = merge(config, {"features": {"hooks": False}})
        env = {_INLINE: json.dumps(config), "CODEX_HOME": str(start.home / ".codex")}
        # Signing in with a key would overwrite the operator's own sign-in.
        if {"CODEX_API_KEY", "OPENAI_API_KEY"} & start.env.keys() and not (_operator_folder() / "auth.json").exists():
            env["DEFAULT_AUTH_REQUEST"] = json.dumps({"methodId": "api-key"})
        return Setup({".codex/config.toml": b""}, env | {"INITIAL_AGENT_MODE": "read-only", "NO_BROWSER": "1"})

    def mcp_tool(self, title: str, raw: Json, server: str | None) -> tuple[str, str] | None:
        owner, tool = loose.text(raw, "server"), loose.text(raw, "tool")
        return (owner, tool) if owner and tool and "command" not in raw else None


def _operator_folder() -> Path:
    return operator_folder("CODEX_HOME", ".codex")


def _operator_config() -> Json:
    file = _operator_folder() / "config.toml"
    try:
        return tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file} is not valid TOML ({error}): correct it and send the message again.") from None
