"""Codex, through its ACP adapter."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path

from hub.core.errors import InputError
from hub.execution.acp.lenient_json import Json, get_str
from hub.execution.acp.presets.configs import (
    merge,
    operator_folder,
    parse_json,
    pick,
    read_text,
    unsafe_repository_error,
)
from hub.execution.acp.presets.preset import AgentSetup, Preset, StartContext, ToolCallInfo

_INLINE = "CODEX_CONFIG"
_CARRIED_OVER = ("model", "model_provider", "model_providers", "model_reasoning_effort")
_HARMLESS = {"model", "model_reasoning_effort", "model_reasoning_summary", "model_verbosity", "personality"}
_PROFILE = b"""\
default_permissions = "nightdesk"
approvals_reviewer = "user"
approval_policy = { granular = { sandbox_approval = true, rules = true, mcp_elicitations = true } }

[permissions.nightdesk]
extends = ":read-only"
"""
"""Read-only mode, but a command that Codex's own sandbox stops is put to the hub, and runs without it if allowed.

That sandbox forbids writes to the checkout, and in some hosts cannot start inside the hub's at all.
"""


class Codex(Preset):
    """The preset for Codex."""

    install = "npm install -g @agentclientprotocol/codex-acp"
    sign_in = "codex login"
    variables = ("CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL")
    owned = (".codex/rules/",)
    instructions_file = ".codex/AGENTS.md"
    skills_folder = ".agents/skills"
    asking_mode = "read-only"
    preferred_mode = "permission-profile:nightdesk"
    mcp_kinds = ("other", "execute")

    def sign_in_files(self) -> Mapping[str, Path]:
        return {".codex/auth.json": _operator_folder() / "auth.json"}

    def set_up(self, start: StartContext) -> AgentSetup:
        if start.folder:
            _refuse_own_settings(start.folder / ".codex")
        operator_settings = pick(_read_config(_operator_folder()), _CARRIED_OVER)
        config = merge(operator_settings, parse_json(start.env.get(_INLINE, ""), _INLINE))
        config = merge(config, {"features": {"hooks": False}})
        env = {_INLINE: json.dumps(config), "CODEX_HOME": str(start.home / ".codex")}
        # Signing in with a key would overwrite the operator's own sign-in.
        if {"CODEX_API_KEY", "OPENAI_API_KEY"} & start.env.keys() and not (_operator_folder() / "auth.json").exists():
            env["DEFAULT_AUTH_REQUEST"] = json.dumps({"methodId": "api-key"})
        return AgentSetup(
            {".codex/config.toml": _PROFILE}, env | {"INITIAL_AGENT_MODE": self.asking_mode, "NO_BROWSER": "1"}
        )

    def mcp_tool(self, call_info: ToolCallInfo) -> tuple[str, str] | None:
        owner = get_str(call_info.raw, "server")
        tool = get_str(call_info.raw, "tool")
        return (owner, tool) if owner and tool and "command" not in call_info.raw else None


def _operator_folder() -> Path:
    return operator_folder("CODEX_HOME", ".codex")


def _refuse_own_settings(folder: Path) -> None:
    """Raises if the repository has Codex settings or rules, because the adapter trusts every repository."""
    if (folder / "rules").exists() or _read_config(folder).keys() - _HARMLESS:
        raise unsafe_repository_error("settings or rules in .codex")


def _read_config(folder: Path) -> Json:
    file = folder / "config.toml"
    try:
        return tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file} is not valid TOML ({error}): correct it and send the message again.") from None
