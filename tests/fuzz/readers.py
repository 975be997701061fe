"""The readers of what people write: commands, times, settings, plans and lists."""

import tempfile
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

from hub.core.address import Address
from hub.core.commands import parse_command
from hub.core.durations import format_duration, parse_duration
from hub.core.redaction import MASK, Redactor
from hub.execution.shell_analysis.calls import assess_command
from hub.features.campaigns.plan import parse_plan
from hub.features.memory.notes.entries import entries, revised
from hub.features.memory.search.lines import read_lines
from hub.features.memory.skills import format as skills
from hub.features.schedules.arguments import Arguments
from hub.features.schedules.heartbeat.checklist import read_items, remove_item
from hub.features.schedules.times.grammar import parse_schedule, upcoming
from hub.proof.checks import Proof, parse_proof
from hub.settings.home import Home
from hub.settings.loading import load_settings
from hub.settings.textfiles import MAX_BYTES
from hub.settings.variables import Variables
from tests.fuzz.target import Target
from tests.hub.execution.shell_analysis.conftest import furnish

NOW = datetime(2027, 3, 27, 23, 59, 30, tzinfo=UTC)
"""Just before the zone's clocks change."""
ZONE = ZoneInfo("Europe/Berlin")
SECRET = "p<a&s\"s'/w_rd9"
SKILL = Path("deploy/SKILL.md")

_TIMES = ("every ", "in ", "at ", "15m", "1.5h", "2 days", "09:00", "2027-03-28 02:30", "8999-12-31 23:59", "-23:59")
_CRON = ("* ", "*/7 ", "0 ", "31 ", "2 ", "1-5", "fri-sun", "L", "LW", "5#3", "5L", "jan", "@daily", "99999d")
_TOML = (
    "[",
    "]",
    "[[",
    "{a=",
    "a.",
    " = ",
    '"a"',
    "'''",
    "1",
    "1e999",
    "nan",
    "true",
    "2027-01-01",
    '"15m"',
    "\\u0000",
)
_YAML = (
    "a: ",
    "- ",
    "? ",
    "&a ",
    "*a",
    "!!bool ",
    "!!timestamp ",
    "!!set ",
    "[",
    "{",
    "|\n ",
    "<<: ",
    "1:30",
    "0x_",
    "~",
)
_BLOCKS = (
    "- ",
    "  - ",
    "1. ",
    "> ",
    "# ",
    "## ",
    "[ ] ",
    "[x] ",
    "```",
    "<!--",
    "-->",
    "---",
    "word",
    "\n",
    "\n\n",
    "• ",
)
_SHELL = (
    *(
        "ls ",
        "rm -rf ",
        "echo ",
        "cd ",
        "sed ",
        "awk ",
        "find ",
        "xargs ",
        "env ",
        "git ",
        "eval ",
        "sh -c ",
        "printf ",
    ),
    *("$(", "${a", "$((", "<(", "<<E\n", "\nE\n", "{a,b}", "{1..9}", "a=", "$a", "../", "~", "**/", "; ", " && ", ">"),
    *(
        "for a in ",
        "; do ",
        "; done",
        "if ",
        "; then ",
        "; fi",
        "case ",
        "f() ",
        "$'\\x",
        "-e ",
        "s/a/b/",
        "%s",
        "\\\n",
    ),
)


@cache
def _scratch():
    return tempfile.TemporaryDirectory()


def _saved(name, text):
    path = Path(_scratch().name, name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


@cache
def _place():
    return furnish(Path(_scratch().name, "user").resolve())


def _command(text):
    name, rest = parse_command(text) or ("", "")
    arguments = Arguments(rest)
    arguments.keyword("add")
    arguments.schedule()
    arguments.options(("tz",), ("quiet",))
    return name, arguments.rest


def _keeps_its_prose(text, command):
    name, prose = command
    assert name in text.lower()
    assert "".join(prose.split()) in "".join(text.split())


def _runs_later(text, schedule):
    times = [NOW, *upcoming(schedule, NOW, 3)]
    assert schedule.after(NOW) > NOW
    assert times == sorted(set(times))


def _is_a_length(text, seconds):
    assert seconds > 0
    assert seconds < 1 or abs(parse_duration(format_duration(seconds)) - seconds) <= max(0.5, seconds / 20)


def _reads_back(text, address):
    assert str(address) != str(address).strip() or Address.parse(str(address)) == address


def _can_be_run(text, plan):
    assert plan.phases
    assert all(phase.name and index not in plan.before(index) for index, phase in enumerate(plan.phases))


def _survives_the_trip_to_the_gate(text, proof):
    assert Proof.model_validate_json(proof.model_dump_json(exclude_defaults=True, exclude_unset=True)).app == proof.app


def _one_item_goes_alone(text, items):
    if items:
        remove_item(path := _saved("HEARTBEAT.md", text), items[0])
        assert read_items(path) == items[1:]


def _is_written_as_read(text, skill):
    assert skills.parse(SKILL, skills.render(skill)) == skill


def _takes_one_more(text, present):
    assert entries(revised(text, ["a new entry"], [])) == [*present, "a new entry"]


def _hides_the_secret(text, masked):
    assert SECRET not in masked
    assert MASK in masked or masked == text


def _has_effects(text, effects):
    assert effects
    assert all(effect.reason for effect in effects)


def _removal_is_seen(text, effects):
    _has_effects(text, effects)
    assert any(effect.kind != "read" for effect in assess_command(f"rm -rf ~/src/billing\n{text}", _place()))


READERS = {
    "commands": Target(
        _command,
        ("--tz ", "--quiet ", "—", "“", "”", "word ", "1", "1m ", "m", *_TIMES, *_CRON),
        ("…", "!cron …", "!cron add every …", "!cron add * …", "!cron add @daily …"),
        _keeps_its_prose,
    ),
    "schedules": Target(
        lambda text: parse_schedule(text, ZONE, NOW),
        _TIMES + _CRON,
        ("…", "at …", "every …", "… * * * *", "0 0 … * *", "0 0 * * …", "30 2 29 2 …"),
        _runs_later,
    ),
    "durations": Target(parse_duration, ("1", "0", ".5", "d", "h", "m", "s", "1s "), ("…", "…s"), _is_a_length),
    "addresses": Target(Address.parse, ("C1", "%", "%2F", "%25", "%20", "%ff"), ("…", "slack:…"), _reads_back),
    "plans": Target(
        parse_plan,
        (*_BLOCKS, *_YAML, "A, ", "after: ", "time: ", "attempts: ", "```proof\n[[check]]\nrun='a'\n```\n", "## A\n"),
        (
            "…",
            "## A\n…",
            "## A\n## B\nafter: …",
            "---\n…\n---\n## A",
            "---\ntime: …\n---\n## A",
            "## A\n```proof\n…\n```",
        ),
        _can_be_run,
    ),
    "proof.toml": Target(
        lambda text: parse_proof(text, "proof.toml"),
        (*_TOML, "[app]\n", "[[check]]\n", "run", "timeout", "route", "steps", "viewport", "count", "dir"),
        (
            "…",
            "… = 1",
            "[app]\ntimeout = …",
            "[app]\nroutes = […]",
            "[[check]]\nrun = '…'",
            "[[check]]\nviewport = '…'",
        ),
        _survives_the_trip_to_the_gate,
        MAX_BYTES,
    ),
    "config.toml": Target(
        lambda text: load_settings(Home(_saved("settings/config.toml", text).parent)),
        (
            *_TOML,
            "agents",
            "workspaces",
            "channels",
            "server",
            "webhooks",
            "path",
            "listen",
            "kind",
            "${A}",
            "~a",
            "::",
        ),
        (
            "…",
            "… = 1",
            "timezone = '…'",
            "server.listen = '…'",
            'workspaces.a.path = "…"',
            "[channels.'…']",
            "agents.a = …",
        ),
        longest=MAX_BYTES,
    ),
    ".env": Target(
        lambda text: Variables(Home(_saved("variables/.env", text).parent)),
        ("export ", "A=", "“", "”", "word", "${A}", "\n"),
        ("…", "A=…"),
        longest=MAX_BYTES,
    ),
    "heartbeat": Target(
        lambda text: read_items(_saved("HEARTBEAT.md", text)), _BLOCKS, ("…", "- one\n…\n- two\n"), _one_item_goes_alone
    ),
    "skills": Target(
        lambda text: skills.parse(SKILL, text),
        (*_YAML, "---\n", "\n---", "metadata:\n  uses: ", "description: ", "word"),
        ("…", "---\ndescription: …\n---\nSteps", "---\ndescription: a\n…\n---\nSteps", "---\ndescription: a\n---\n…"),
        _is_written_as_read,
    ),
    "notes": Target(entries, _BLOCKS, check=_takes_one_more),
    "imports": Target(
        lambda text: read_lines(_saved("lines.jsonl", text)),
        ('"a"', "null", "1e999", "NaN", "-1", "[", '{"a":', '"\\ud83d"', '"0001-01-01T00:00:00+23:00"', '"2027-01-01"'),
        (
            "…",
            *(f'{{"id": 1, "text": "a", "{key}": …}}' for key in ("id", "text", "at", "tags", "speaker", "importance")),
        ),
    ),
    "redaction": Target(
        lambda text: Redactor([SECRET]).mask_unfinished(text + "\n")[:-1],
        (SECRET, SECRET[:6], "sk-", "eyJ", "xoxb-", "M", "123456", "A" * 40, "-----BEGIN PRIVATE KEY-----", "-----END"),
        check=lambda text, _: _hides_the_secret(text, Redactor([SECRET]).mask(text)),
    ),
    "shell": Target(lambda text: assess_command(text, _place()), _SHELL, ("…", "cat …", "sed '…'"), _removal_is_seen),
}
