"""Claude Code, through its ACP adapter."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from hub.agents import loose
from hub.agents.presets.configs import as_file, operator_folder, pick, read_json
from hub.agents.presets.preset import Preset, Setup, Start

_CARRIED_OVER = ("model", "effortLevel", "alwaysThinkingEnabled", "modelOverrides", "apiKeyHelper")
_FORCED = {
    "permissions": {"defaultMode": "default", "ask": ["*"], "disableBypassPermissionsMode": "disable"},
    "disableAutoMode": "disable",
    # A skill can bring hooks, and commands that run as it loads.
    "disableAllHooks": True,
    "disableSkillShellExecution": True,
}
_TIMERS = ("CronCreate", "CronDelete", "CronList", "ScheduleWakeup", "Monitor", "RemoteTrigger")
"""These end with its process. Without them it uses the hub's schedules and watches, which outlast a restart."""
_BACKGROUND_REPORTS = ("session_state_changed", "background_tasks_changed")


class Claude(Preset):
    install = "npm install -g @agentclientprotocol/claude-agent-acp"
    sign_in = "claude-agent-acp --cli auth login"
    variables = ("ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "AWS_BEARER_TOKEN_BEDROCK")
    owned = (".claude/agents/", ".claude/commands/", ".claude/rules/")
    instructions_file = ".claude/CLAUDE.md"
    skills_folder = ".claude/skills"
    plans_folder = ".claude/plans"
    asking_mode = "default"
    keeps_cost = True
    session_meta = {
        "claudeCode": {
            "options": {
                "settingSources": ["user"],
                "strictMcpConfig": True,
                "allowDangerouslySkipPermissions": False,
                "disallowedTools": list(_TIMERS),
            },
            "emitRawSDKMessages": [{"type": "system", "subtype": subtype} for subtype in _BACKGROUND_REPORTS],
        }
    }

    def sign_in_files(self) -> Mapping[str, Path]:
        return {".claude/.credentials.json": _operator_folder() / ".credentials.json"}

    def set_up(self, start: Start) -> Setup:
        theirs = read_json(_operator_folder() / "settings.json")
        model_env = {
            name: str(value)
            for name, value in loose.table(theirs, "env").items()
            if name not in start.env and any(fnmatchcase(name, like) for like in self.variables)
        }
        return Setup(
            files={".claude/settings.json": as_file(pick(theirs, _CARRIED_OVER) | _FORCED)},
            env=model_env | {"CLAUDE_CONFIG_DIR": str(start.home / ".claude"), "DISABLE_AUTOUPDATER": "1"},
        )


def _operator_folder() -> Path:
    return operator_folder("CLAUDE_CONFIG_DIR", ".claude")
