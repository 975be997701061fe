"""Gemini CLI."""

import re
from collections.abc import Mapping
from pathlib import Path

from hub.execution.acp.lenient_json import get_dict
from hub.execution.acp.presets.configs import as_file, operator_folder, pick, read_json
from hub.execution.acp.presets.preset import AgentSetup, Preset, StartContext, ToolCallInfo
from hub.execution.acp.presets.trust import trusted_folders

_SIGN_IN = (".gemini/gemini-credentials.json", ".gemini/oauth_creds.json", ".gemini/google_accounts.json")
_ASK_ALWAYS = b'[[rule]]\ntoolName = "*"\ndecision = "ask_user"\npriority = 999\n'


class Gemini(Preset):
    """The preset for Gemini CLI."""

    arguments = ("--acp",)
    install = "npm install -g @google/gemini-cli"
    sign_in = "gemini"
    variables = (
        *("GEMINI_API_KEY", "GEMINI_MODEL", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
        *("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "GOOGLE_GENAI_USE_VERTEXAI"),
    )
    owned = (".gemini/policies/", ".gemini/extensions/", ".gemini/agents/", ".gemini/commands/")
    instructions_file = ".gemini/GEMINI.md"
    skills_folder = ".gemini/skills"
    own_instructions = ("GEMINI.md",)
    own_skills = (".gemini/skills",)
    asking_mode = "default"
    titles_hold_commands = True

    def sign_in_files(self) -> Mapping[str, Path]:
        folder = operator_folder("GEMINI_CLI_HOME", "")
        return {name: folder / name for name in _SIGN_IN}

    def set_up(self, start: StartContext) -> AgentSetup:
        operator_settings = read_json(operator_folder("GEMINI_CLI_HOME", "") / ".gemini/settings.json")
        settings = pick(operator_settings, ("model", "modelConfigs")) | {
            "security": {
                "auth": get_dict(operator_settings, "security", "auth"),
                "folderTrust": {"enabled": True},
                "disableYoloMode": True,
            },
            "general": {"defaultApprovalMode": "default", "enableAutoUpdate": False},
            "hooksConfig": {"enabled": False},
        }
        return AgentSetup(
            files={
                ".gemini/settings.json": as_file(settings),
                ".gemini/policies/nightdesk.toml": _ASK_ALWAYS,
                ".gemini/trustedFolders.json": as_file(trusted_folders(start, ".gemini")),
            },
            env={"NO_BROWSER": "1"},
        )

    def mcp_tool(self, call_info: ToolCallInfo) -> tuple[str, str] | None:
        """Reads the tool from the call's id, which begins with the name under which the model knows the tool."""
        match = re.match(rf"mcp_{re.escape(call_info.server)}_([\w-]+?)__", call_info.id)
        return (call_info.server, match[1]) if call_info.server and match else None
