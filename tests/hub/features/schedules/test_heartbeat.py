from datetime import datetime

import pytest

from hub.core.address import Address
from hub.core.errors import InputError
from hub.features.schedules.heartbeat.checklist import LARGEST_LIST, add_item, read_items, remove_item
from hub.features.schedules.heartbeat.hours import ActiveHours
from tests.hub.features.schedules.kit import at_rest, made, pass_time, posts, said

KEEP = [{"say": "HEARTBEAT_KEEP"}]


def test_only_open_items_count_and_the_rest_of_the_file_is_kept(tmp_path):
    file = tmp_path / "HEARTBEAT.md"
    lines = [
        "# List",
        "Prose.",
        "",
        "- [ ] one",
        "  - in detail",
        "- [x] done",
        "",
        "<!--",
        "- hidden",
        "-->",
        "1. two",
    ]
    file.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert read_items(file) == ["one\n  - in detail", "two"]
    remove_item(file, "one\n  - in detail")
    add_item(file, "three")
    assert file.read_text().splitlines() == [*lines[:3], *lines[5:], "- three"]
    file.write_text("```\n")
    with pytest.raises(InputError, match="would not read as an item"):
        add_item(file, "lost")


def test_a_list_that_was_pasted_from_a_page_has_its_items(tmp_path):
    file = tmp_path / "HEARTBEAT.md"
    file.write_text("-\u00a0[\u00a0]\u00a0one\u00a0thing\n•\ttwo\0\n• three\n", "utf-8")
    assert read_items(file) == ["one thing", "two", "three"]
    remove_item(file, "two")
    assert read_items(file) == ["one thing", "three"]


def test_an_item_that_would_make_the_file_too_large_to_read_is_refused(tmp_path):
    file = tmp_path / "HEARTBEAT.md"
    file.write_text("- " + "a" * (LARGEST_LIST - 6))
    with pytest.raises(InputError, match="past its limit"):
        add_item(file, "one more")
    assert len(read_items(file)) == 1


def test_hours_may_span_midnight():
    night = ActiveHours.parse("22-6:30")
    assert [night.contains(datetime.fromisoformat(f"2027-01-04T{at}")) for at in ("23:00", "06:29", "06:30")] == [
        1,
        1,
        0,
    ]


async def test_stop_turns_it_off(office, chat, clock):
    async with office.running(clock):
        job = await made(chat, "!heartbeat add look")
        await chat.ask("!heartbeat stop")
        await job.refresh_from_db()
        assert job.status != "active"


async def test_a_round(office, chat, clock):
    file = office.home.root / "HEARTBEAT.md"
    office.rules(
        ("report$", [{"say": "Still red. HEARTBEAT_"}, {"sleep": 0.4}, {"say": "KEEP"}]),
        ("silent$", KEEP),
        ("break$", [{"say": "Half HEARTBEAT_KE"}, {"error": "broken"}]),
        ("finish$", [{"run": f"echo '- added meanwhile' >> {file}"}, {"say": "Finished."}]),
    )
    async with office.running(clock):
        await made(chat, "!heartbeat on --every 1h")
        await pass_time(clock, 3600)
        assert office.requests("initialize") == []
        file.write_text("- report\n- silent\n- break\n- finish\n")
        await pass_time(clock, 3600)
        assert office.asked == ["report", "silent", "break", "finish"]
        assert read_items(file) == ["report", "silent", "break", "added meanwhile"]
        assert (await posts())[1:] == [
            "Still red.",
            "Half",
            "Finished.",
        ]
        assert "HEARTBEAT_" not in await said(chat)


async def test_for_days_on_an_idle_session_it_stays_light_and_within_hours_and_budget(office, chat, clock):
    office.rules(("CI$", [{"usage": {"cost": 0.4}}, *KEEP]))
    async with office.running(clock):
        await chat.ask("a long story " * 2000)
        await made(chat, "!heartbeat add --every 4h --hours 08:00-22:00 --usd 0.8 look at CI")
        for _ in range(3 * 6 - 1):
            await pass_time(clock, 4 * 3600)
        beats = office.requests()[1:]
        assert len(beats) == len({beat["session"] for beat in beats}) == 3 * 2
        assert max(len(beat["prompt"]) for beat in beats) < 8000
        assert (await said(chat)).count("has used its $0.80 for today") == 3


async def test_a_removal_that_is_handled_again_takes_one_item(office, clock):
    async with office.running(clock) as hub:
        for key, text in (("a", "add first"), ("b", "add second"), ("c", "remove 1"), ("c", "remove 1")):
            answer = await hub.commands.run(await hub.operator(key, Address("web", "main", key)), "heartbeat", text)
    assert read_items(office.home.root / "HEARTBEAT.md") == ["second"]
    assert "answers in the thread that set it up" in answer


async def test_each_chat_has_its_own_list(office, chat, clock):
    other = office.chat("other")
    async with office.running(clock):
        await chat.ask("!heartbeat add first")
        await chat.ask("!heartbeat add second")
        assert "first" not in await other.ask("!heartbeat add elsewhere")
        assert "1. second" in await chat.ask("!heartbeat remove 1")
        assert "is off" in await other.ask("!heartbeat off")
        await chat.ask("!heartbeat run")
        await at_rest(clock)
        await pass_time(clock, 3600)
        assert office.asked == ["second"]
        assert "1. elsewhere" in await other.ask("!heartbeat on")
