import asyncio
import os
import signal

import pytest

from hub.execution.acp.conversation import CANCEL_GRACE
from hub.execution.runner.errors import Failure, RunnerError
from hub.execution.runner.turns import PermissionAsked, TextSaid, TurnEnding
from hub.testing import until
from tests.hub.execution.acp.rig import on, running
from tests.kit.turns import follow

HISTORY = {"show_history": True}


async def test_a_warm_session_is_reused_until_a_fresh_one_is_asked_for(rig):
    rig = await rig()
    first, again, fresh = await rig.open(), await rig.open(), await rig.open(resume=None)
    assert (first.remembers, again.remembers, fresh.remembers) == (False, True, False)
    assert first.agent_session == again.agent_session != fresh.agent_session
    assert [running(pid) for pid in rig.pids] == [False, True]


@pytest.mark.parametrize(("how", "remembers"), [("resume", True), ("load", True), ("neither", False)])
async def test_an_agent_that_died_while_idle_is_replaced_and_replays_nothing(rig, how, remembers):
    rig = await rig("--remember", how)
    await rig.run({"say": "one"})
    os.kill(rig.pids[0], signal.SIGKILL)
    await until(lambda: not running(rig.pids[0]))
    assert (await rig.open()).remembers is remembers
    turn = await rig.run(HISTORY)
    assert turn.text == (rig.logged("session/prompt")[0]["prompt"] if remembers else "")
    assert (len(rig.logged("session/resume")), len(rig.logged("session/load"))) == (how == "resume", how == "load")


@pytest.mark.parametrize("flags", [(), (on("session/resume", {"exit": 1}),)])
async def test_a_session_that_cannot_be_resumed_begins_anew(rig, flags):
    rig = await rig(*flags)
    assert not (await rig.open(resume="forgotten")).remembers
    assert (await rig.run({"say": "fine"})).text == "fine"


async def test_a_lapsed_sign_in_does_not_cost_the_session(rig):
    rig = await rig(on("session/resume", {"error": "Authentication required", "code": -32000}))
    with pytest.raises(RunnerError, match="sign in") as raised:
        await rig.open(resume="old")
    assert raised.value.failure is Failure.SIGNED_OUT
    assert not rig.logged("session/new")
    assert [running(pid) for pid in rig.pids] == [False]


async def test_stop_cancels_open_requests_and_keeps_a_willing_agent(rig):
    rig = await rig()
    await rig.open()
    turn = await rig.start({"ask": "make"}, {"sleep": 60})
    await follow(rig.pool, turn, answer=None, until=PermissionAsked)
    await rig.pool.stop_turn(turn)
    rest = await follow(rig.pool, turn, after=1)
    assert (rest.text, rest.end.ending) == ("cancelled", TurnEnding.STOPPED)
    assert (await rig.open()).remembers
    assert len(rig.pids) == 1


@pytest.mark.parametrize("shared", [False, True])
async def test_an_abandoned_turn_never_enters_the_next(rig, shared):
    rig = await rig(shared=shared)
    await rig.open("bystander")
    await rig.open()
    late = [{"wait_for": "go"}, {"say": "late"}, {"ask": "late"}, {"write": "answered"}]
    stubborn = await rig.start({"ignore_cancel": True}, {"say": "working"}, *late)
    await follow(rig.pool, stubborn, until=TextSaid)
    stopping = asyncio.create_task(rig.pool.stop_turn(stubborn))
    await until(lambda: rig.logged("session/cancel"))
    rig.clock.skip(CANCEL_GRACE)
    await stopping
    assert (await follow(rig.pool, stubborn)).end.ending is TurnEnding.STOPPED
    assert running(rig.logged("session/cancel")[0]["pid"]) is shared

    waiting = [{"wait_for": "answered"}, {"sleep": 0.1}] if shared else []
    turn = await rig.run({"write": "go"}, *waiting, {"say": "next"})
    assert (turn.text, turn.asked, turn.end.ending) == ("next", [], TurnEnding.FINISHED)
    assert (await rig.open("bystander")).remembers


async def test_a_turn_stopped_at_once_does_not_run(rig):
    rig = await rig()
    await rig.open()
    turn = await rig.start({"sleep": 60}, {"write": "ran"})
    await rig.pool.stop_turn(turn)
    assert (await follow(rig.pool, turn)).end.ending is TurnEnding.STOPPED
    assert not (rig.folder / "ran").exists()


async def test_closing_ends_the_turn_the_grandchildren_and_on_request_the_home(rig):
    rig = await rig()
    grandchild, home = (await rig.run({"run": "sleep 600 >/dev/null 2>&1 & echo $! $HOME"})).text.split()
    turn = await rig.start({"sleep": 60})
    await rig.pool.close_session("s")
    assert (await follow(rig.pool, turn)).end.ending is TurnEnding.FAILED
    assert not running(grandchild)
    assert os.path.lexists(home)
    await rig.pool.close_session("s", forget=True)
    assert not os.path.lexists(home)


async def test_a_cancelled_opening_leaves_no_process(rig):
    rig = await rig(on("session/new", {"sleep": 60}))
    opening = asyncio.create_task(rig.open())
    await until(lambda: rig.logged("session/new"))
    opening.cancel()
    await asyncio.wait([opening])
    assert [running(pid) for pid in rig.pids] == [False]


async def test_an_agent_that_never_gets_ready_is_ended(rig):
    rig = await rig(on("initialize", {"sleep": 600}))
    opening = asyncio.create_task(rig.open())
    await until(lambda: rig.pids)
    rig.clock.skip(90)
    with pytest.raises(RunnerError, match="start_timeout"):
        await opening
    assert [running(pid) for pid in rig.pids] == [False]


async def test_a_hundred_sessions_share_one_process(rig):
    rig = await rig(shared=True)
    turns = await asyncio.gather(*(rig.run({"say": f"{n}"}, session=f"s{n}") for n in range(100)))
    assert [turn.text for turn in turns] == [f"{n}" for n in range(100)]
    await rig.pool.close_session("s0")
    assert len(rig.logged("session/close")) == 1
    assert [running(pid) for pid in rig.pids] == [True]
    rig.clock.skip(600)
    await until(lambda: not running(rig.pids[0]))


async def test_a_shared_start_that_fails_is_tried_once_for_all(rig):
    rig = await rig(on("initialize", {"stderr": "Error: not logged in"}, {"exit": 1}), shared=True)
    errors = await asyncio.gather(*(rig.open(f"s{n}") for n in range(20)), return_exceptions=True)
    assert {error.failure for error in errors} == {Failure.SIGNED_OUT}
    assert len(rig.pids) == 1


async def test_idle_processes_are_bounded_in_number_and_time_and_working_ones_are_not(rig):
    rig = await rig(max_turns=1, keep_warm="1m")
    await rig.open("working")
    turn = await rig.start({"wait_for": "go"}, {"say": "done"}, session="working")
    await rig.run(session="older")
    await rig.run(session="newer")
    await until(lambda: [running(pid) for pid in rig.pids] == [True, False, True])
    rig.clock.skip(3600)
    await until(lambda: [running(pid) for pid in rig.pids] == [True, False, False])
    (rig.folder / "go").touch()
    assert (await follow(rig.pool, turn)).text == "done"


async def test_a_death_in_a_turn_keeps_the_text_and_gives_the_reason(rig):
    rig = await rig()
    turn = await rig.run({"say": "half"}, {"stderr": "TypeError: oops\n    at main.js:401:3"}, {"exit": 3})
    assert (turn.text, turn.end.failure) == ("half", Failure.AGENT_DIED)
    assert "exit code 3: TypeError: oops" in turn.end.detail
    assert len(rig.pids) == 1


async def test_an_answer_about_rate_limits_is_only_an_answer(rig):
    turn = await (await rig()).run({"stderr": "429 rate limit, retrying"}, {"say": "API Error: 429 rate limit"})
    assert (turn.end.ending, turn.end.failure) == (TurnEnding.FINISHED, None)
