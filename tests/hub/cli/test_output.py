import time

import pytest

from hub.cli.output import print_table, with_shell_commands


@pytest.mark.parametrize(
    ("in_chat", "typed"),
    [
        ("`!cron list` shows their ids.", "`nightdesk cron list` shows their ids."),
        ("`!heartbeat` shows their numbers.", "`nightdesk heartbeat` shows their numbers."),
        ("`!watch stop 3d7458` ends it.", "`nightdesk cron remove 3d7458` ends it."),
        (
            "Nudge `aa3be5` is on. `!nudge stop` ends it.",
            "Nudge `aa3be5` is on. `nightdesk cron remove aa3be5` ends it.",
        ),
        ("It runs `!campaign start TASK.md`.", "It runs `!campaign start TASK.md`."),
    ],
)
def test_advice_names_commands_that_a_shell_has(in_chat, typed):
    assert with_shell_commands(in_chat) == typed


def test_a_table_gives_times_by_this_machines_clock(capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1")
        time.tzset()
        print_table(["AT"], [["2026-12-28T09:00:00+00:00"], ["2026-13-45T09:00:00Z"]], "")
    time.tzset()
    assert capsys.readouterr().out.splitlines() == ["AT", "2026-12-28 10:00:00 CET", "2026-13-45T09:00:00Z"]
