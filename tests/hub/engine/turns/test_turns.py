"""The order, the bound and the record of turns."""

import asyncio
import json

import pytest

from hub.core.address import Address
from hub.core.turns import Asker, TurnStatus
from hub.engine.extension_points import PROMPT_CONTEXT
from hub.engine.feature import Feature
from hub.engine.turns.kinds import TurnData, TurnKind
from hub.engine.turns.outcome import COMPLETED
from hub.store.models import OutboxRow, Turn
from hub.testing import SkippingClock, until
from tests.kit.hub import hurried, settled
from tests.kit.scripts import script

ASKER = Asker("a-key", Address("web", "main"))


async def test_turns_past_max_turns_wait_and_can_be_stopped_while_they_do(office):
    office.agent |= {"max_turns": 1, "shared": True}
    first, second, third = (office.chat(name) for name in ("first", "second", "third"))
    async with office.running(clock := SkippingClock()):
        await first.say(script({"wait_for": "go"}))
        await office.prompted()
        waiting, stopped = await second.say("two"), await third.say("three")
        assert "Waiting for a free agent" in await second.ask("!status")
        async with hurried(clock):
            await second.wait_for("Waiting for a free agent: scripted is busy")
        assert await third.ask("!stop") == "Stopped."
        assert await third.answer(stopped) == "Stopped by operator."
        assert len(office.prompts) == 1
        (office.shop / "go").touch()
        assert await second.answer(waiting) == "echo: two"
        assert await third.ask("four") == "echo: four"
    assert office.asked[1:] == ["two", "four"]


async def test_one_key_is_one_turn(office):
    async with office.running() as hub:
        session = await hub.sessions.open(ASKER)
        first, second = await asyncio.gather(*(hub.queue.submit(session, ASKER, "hello") for _ in range(2)))
        await settled()
    assert first.id == second.id and office.asked == ["hello"]


async def test_the_result_of_a_stale_attempt_is_refused(office):
    committed = []

    async def overtaken(run):
        async def write():
            committed.append(run.turn.attempt)

        run.on_commit.append(write)
        run.message.say(f"From attempt {run.turn.attempt}.")
        if run.turn.attempt == 1:
            await Turn.filter(id=run.turn.id).update(attempt=2)
        return COMPLETED

    kind = TurnKind("overtaken", TurnData, TurnData)
    feature = Feature(name="overtaking", turn_kinds={kind: overtaken})
    async with office.running(built=lambda hub: hub.install(feature)) as hub:
        await hub.queue.submit(await hub.sessions.open(ASKER), ASKER, "hello", work=kind.of(TurnData()))
        await settled()
        assert [row.text for row in await OutboxRow.all()] == ["From attempt 3."]
    assert committed == [3]


async def test_an_error_of_the_hubs_own_fails_the_turn_and_not_the_session(office):
    chat = office.chat()

    async def broken(run, fresh):
        if run.turn.prompt == "first":
            raise KeyError("a bug")

    async with office.running(built=lambda hub: hub.extensions.add(PROMPT_CONTEXT.add(broken, order=1000))):
        assert "an internal error" in await chat.ask("first")
        assert await chat.ask("second") == "echo: second"
        assert [turn.status for turn in await Turn.all().order_by("id")] == ["failed", "completed"]


async def test_orderly_restarts_do_not_count_as_crashes(office):
    chat = office.chat()
    office.rules(("", [{"sleep": 600}]))
    for start in (1, 2, 3):
        async with office.running():
            if start == 1:
                sent = await chat.say("hello")
            await office.prompted(start)
    office.rules()
    async with office.running():
        assert await chat.answer(sent) == "echo: hello"


async def test_a_stop_that_a_crash_cut_short_is_not_undone(office):
    async with office.running():
        sent = await office.chat().say(script({"sleep": 600}))
        await office.prompted()
        await Turn.all().update(stopping=True, reason="asked", detail="Stopped by Ada.")
    async with office.running():
        assert await office.chat().answer(sent) == "Stopped by Ada."
    assert len(office.prompts) == 1


async def test_the_transcript_exports_as_json_lines_with_no_secret(office):
    office.agent["env"] = {"SHOP_KEY": "quince-and-medlar"}
    office.rules(("", [{"tool": "curl -u quince-and-medlar", "status": "completed"}, {"say": "Line one\nand two"}]))
    async with office.running():
        await office.chat().ask("use quince-and-medlar")
        [session] = (await office.api("GET", "sessions"))[1]["sessions"]
        code, output, _ = await office.command("sessions", "export", session["id"])
        assert (await office.api("GET", "sessions/none/transcript"))[0] == 404
    entries = [json.loads(line) for line in output.splitlines()]
    assert code == 0
    assert [(entry["role"], entry["text"]) for entry in entries] == [
        ("user", "use [redacted]"),
        ("tool", "curl -u [redacted]"),
        ("agent", "Line one\nand two"),
    ]
    assert entries[-1]["status"] == "completed"


@pytest.mark.parametrize(("crashes", "answer"), [(9, "echo: again"), (10, "went down 10 times")])
async def test_crashes_before_the_agent_is_reached_have_a_bound_of_their_own(office, crashes, answer):
    async with office.running() as hub:
        hub.queue.hold()
        sent = await office.chat().say("again")
        await until(Turn.exists)
        await Turn.all().update(status=TurnStatus.RUNNING, attempt=crashes)
    async with office.running():
        assert answer in await office.chat().answer(sent)
        assert (await Turn.get()).recoveries == len(office.prompts)


async def test_a_huge_answer_is_drafted_by_its_beginning(office):
    async with office.running():
        await office.chat().say(script({"say": "word ", "times": 50_000}, {"sleep": 600}))
        assert len((await office.chat().wait_for("250,000 characters so far"))["text"]) <= 6000
