"""Claude Code, through its ACP adapter."""

import os
from collections.abc import Mapping

from hub.execution.acp import loose
from hub.execution.acp.presets import claude_login
from hub.execution.acp.presets.clouds import CLOUD_FOLDER, CLOUD_SWITCHES, cloud_setup, uses_a_cloud
from hub.execution.acp.presets.configs import as_file, matching, pick, read_json
from hub.execution.acp.presets.preset import Preset, Setup, Start
from hub.execution.acp.sign_in.stores import Store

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
_OWN_WORKTREES = ("EnterWorktree", "ExitWorktree")
"""Work in a worktree of its own would be in no save, and no verdict would see it."""
_BACKGROUND_REPORTS = ("session_state_changed", "background_tasks_changed")
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_FORCED_ENV = {
    "DISABLE_AUTOUPDATER": "1",
    # After most turns it would call the model once more, to suggest a next prompt that nobody sees.
    "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
}


class Claude(Preset):
    install = "npm install -g @agentclientprotocol/claude-agent-acp"
    sign_in = "claude-agent-acp --cli auth login"
    variables = ("ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", *CLOUD_SWITCHES)
    owned = (".claude/agents/", ".claude/commands/", ".claude/rules/", CLOUD_FOLDER)
    instructions_file = ".claude/CLAUDE.md"
    skills_folder = ".claude/skills"
    plans_folder = ".claude/plans"
    asking_mode = "default"
    sign_in_variable = claude_login.STORAGE_VARIABLE
    temporary_folder = f"claude-{os.getuid()}"
    keeps_cost = True
    session_meta = {
        "claudeCode": {
            "options": {
                "settingSources": ["user"],
                "strictMcpConfig": True,
                "allowDangerouslySkipPermissions": False,
                "disallowedTools": [*_TIMERS, *_OWN_WORKTREES],
            },
            "emitRawSDKMessages": [{"type": "system", "subtype": subtype} for subtype in _BACKGROUND_REPORTS],
        }
    }

    def sign_in_stores(self) -> Mapping[str, Store]:
        return {".claude/.credentials.json": claude_login.subscription()}

    def set_up(self, start: Start) -> Setup:
        theirs = read_json(claude_login.config_folder() / "settings.json")
        their_env = {name: str(value) for name, value in loose.table(theirs, "env").items()}
        env = matching(their_env, self.variables) | dict(start.env)
        cloud = cloud_setup(start, their_env | dict(os.environ))
        has_a_login = uses_a_cloud(env) or theirs.get("apiKeyHelper") or any(env.get(name) for name in _KEYS)
        if not has_a_login and (key := claude_login.console_key()):
            env["ANTHROPIC_API_KEY"] = key
        return Setup(
            files={".claude/settings.json": as_file(pick(theirs, _CARRIED_OVER) | _FORCED), **cloud.files},
            env={**env, **cloud.env, **_FORCED_ENV, "CLAUDE_CONFIG_DIR": str(start.home / ".claude")},
        )
