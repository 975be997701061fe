"""docs/limits.md says what the code does."""

import pkgutil
import re
from pathlib import Path

PAGE = (Path(__file__).parents[1] / "docs" / "limits.md").read_text()
UNITS = {"": 1, " KiB": 2**10, " MiB": 2**20, " GiB": 2**30}
CONSTANTS = {
    "A message, or a command with its arguments": "pipeline.dispatch.LONGEST_MESSAGE",
    "Files in a message": "pipeline.surroundings.MOST_FILES pipeline.surroundings.LARGEST_FILE",
    "Messages queued in one session": "sessions.queue.LONGEST_QUEUE",
    "An answer shown in chat": "delivery.layout.LONGEST_TEXT",
    "An answer": "sessions.exchange.LONGEST_ANSWER",
    "An address": "core.address.MAX_ADDRESS_LENGTH",
    "The body of an API request, a webhook or an agent's tool call": "web.server.LARGEST_BODY",
    "Nesting in a webhook's payload or a TOML file": "settings.tables.DEEPEST",
    "A value in a webhook's template": "webhooks.filler.LONGEST_VALUE",
    "A filled template": "webhooks.filler.LONGEST_TEXT",
    "Webhooks made in chat or through the API": "webhooks.registry.MOST_STORED",
    "`config.toml`, `.env`": "settings.textfiles.MAX_BYTES",
    "`proof.toml`": "settings.textfiles.MAX_BYTES proof.checks.MOST_ENTRIES",
    "Routes named to `!verify` or the `verify` tool": "features.verdicts.check_sources.MOST_NAMED_ROUTES",
    "Files that an agent sends in a turn": "tools.files.MOST_FILES runners.verification.LARGEST_FILE",
    "A file on a branch": "runners.local.limits.LARGEST_FILE",
    "New files in one save": "runners.local.limits.MOST_NEW_FILES runners.local.limits.MOST_NEW_BYTES",
    "A plain folder, or a checkout's ignored files": (
        "runners.local.file_saves.MOST_FILES runners.local.file_saves.MOST_BYTES"
    ),
    "A plan": "campaigns.plan_text.LONGEST_PLAN campaigns.plan_text.MOST_PHASES proof.checks.MOST_ENTRIES",
    "A goal, or guidance": "campaigns.control.LONGEST_GUIDANCE campaigns.control.MOST_GUIDANCE",
    "A ledger entry": "features.ledger.service.LONGEST_ENTRY",
    "A subagent's task": "features.subagents.launching.LONGEST_TASK",
    "A schedule": "features.schedules.times.grammar.LONGEST_SCHEDULE",
    "A job's prompt or goal": "features.schedules.requests.LONGEST_PROMPT",
    "Jobs in a hub": "features.schedules.scheduling.jobs.MAX_JOBS",
    "`HEARTBEAT.md`": (
        "features.schedules.heartbeat.checklist.LARGEST_LIST features.schedules.heartbeat.checklist.MAX_ITEMS"
    ),
    "A watch's reading": "runners.probes.LARGEST_READING",
    "A memory": "memory.episodes.LONGEST_EPISODE",
    "A lesson": "memory.lessons.log.LONGEST_LESSON",
    "A note, `SKILL.md` or another file of a bank": "memory.files.LARGEST_FILE",
    "A skill's front matter": "memory.skills.format.LONGEST_FRONT_MATTER",
    "A skill that an agent writes": "memory.skills.format.LONGEST_DESCRIPTION memory.skills.format.LONGEST_BODY",
    "A skill that an agent reads": "memory.skills.library.LONGEST_READ",
    "An import": "recall.lines.LARGEST_FILE store.models.recall.LONGEST_TEXT",
}


def figures(cell):
    return [int(digits.replace(",", "")) * UNITS[unit] for digits, unit in re.findall(r"(\d[\d,]*)( [KMG]iB)?", cell)]


def test_the_table_holds_the_codes_limits():
    rows = re.findall(r"^\| (.+?) \| ([^|]*\d[^|]*) \|", PAGE.partition("\n## ")[0], re.MULTILINE)
    assert {label: figures(cell) for label, cell in rows} == {
        label: [pkgutil.resolve_name(f"hub.{name}") for name in names.split()] for label, names in CONSTANTS.items()
    }
