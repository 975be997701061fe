"""What an agent says, asks or edits after its turn has ended."""

import psutil
import pytest

from hub.engine.extension_points import PROMPT_CONTEXT
from hub.engine.turns.run import ContextBlock
from hub.store.models import CheckoutRow, Step, Turn
from hub.testing import SkippingClock, until
from tests.hub.execution.acp.rig import on, running
from tests.kit.hub import hurried, settled
from tests.kit.proof import SENT_BACK, STOCK, verdicts, writes
from tests.kit.repos import git, make_repo
from tests.kit.scripts import script

STARTED = {"say": "Started."}


@pytest.fixture
def go(office):
    """The file for which late steps wait. It lies outside the workspace."""
    return office.folder / "go"


@pytest.fixture
def clock():
    return SkippingClock()


def later(go, *steps):
    return {"later": [{"wait_for": str(go)}, *steps]}


def in_the_background(go, then="true"):
    return {"run": f"sh -c 'until [ -e {go} ]; do sleep 0.1; done; {then}' >/dev/null 2>&1 &"}


async def late_turns_ended(count=1):
    async def ended():
        turns = await Turn.filter(kind="late", finished_at__isnull=False).order_by("id")
        return len(turns) >= count and turns

    turns = await until(ended)
    await settled()
    return turns


async def background_is_known():
    await until(lambda: Step.exists(status="background"))


async def saved(office, name):
    return git(office.shop, "show", f"{(await CheckoutRow.get()).branch}:{name}")


async def test_late_words_reach_the_thread_with_their_cost(office, connected, go):
    steps = [{"say": "The tests "}, {"say": "passed."}, {"usage": {"cost": 0.5}}]
    office.rules(("", [{"usage": {"cost": 1}}, later(go, *steps), STARTED]))
    async with office.running():
        said = await connected.mention("run the tests")
        await connected.wait_for(said, "Started.")
        await settled()
        go.touch()
        await late_turns_ended()
        assert [shown.text.count("The tests passed.") for shown in connected.replies(said)] == [0, 1]
        await connected.follow_up(said, "!cost")
        await connected.wait_for(said, "$1.50")
    assert not connected.violations


async def test_a_cost_that_comes_alone_is_counted_and_not_posted(office, go):
    async with office.running():
        chat = office.chat()
        await chat.ask(script(later(go, {"usage": {"cost": 2}}), STARTED))
        go.touch()
        await late_turns_ended()
        assert len(await chat.messages()) == 1
        assert "$2.00" in await chat.ask("!cost")


async def test_late_calls_go_through_the_policy(office, go):
    office.workspace["mode"] = "careful"
    steps = [{"ask": "cat ~/.ssh/id_rsa"}, {"ask": "make deploy", "then": [{"say": "Deployed."}]}]
    async with office.running():
        chat = office.chat()
        await chat.ask(script(later(go, *steps), STARTED))
        go.touch()
        await chat.click(await chat.wait_for("Approval needed"), "Allow")
        assert "The policy denied" in (await chat.wait_for("Deployed."))["whole"]


async def test_a_late_edit_is_saved_and_judged(office, go):
    make_repo(office.shop, STOCK)
    steps = [writes("stock.txt", "empty\n"), {"say": "All is well."}]
    office.rules((SENT_BACK, [{"say": "I cannot."}]), ("", [later(go, *steps), STARTED]))
    async with office.running():
        await office.chat().ask("restock")
        go.touch()
        assert await verdicts(1) == ["failed"]
        assert "This is not done" in (await office.chat().wait_for("This is not done"))["whole"]
        assert await saved(office, "stock.txt") == "empty"


@pytest.mark.parametrize("kind", ["checkout", "plain folder"])
async def test_an_edit_with_no_word_is_saved_and_judged(office, go, kind):
    make_repo(office.shop, STOCK)
    office.workspace["isolation"] = "checkout" if kind == "checkout" else "none"
    async with office.running():
        await office.chat().ask(script(in_the_background(go, "echo full up > stock.txt"), STARTED))
        await background_is_known()
        go.touch()
        await office.chat().wait_for("Files changed after the turn had ended")
        assert await verdicts(1) == ["passed"]
        if kind == "checkout":
            assert await saved(office, "stock.txt") == "full up"


async def test_the_operators_own_edit_starts_no_turn(office, clock):
    async with office.running(clock):
        await office.chat().ask("hello")
        (office.shop / "notes.txt").write_text("mine")
        pid = office.requests()[0]["pid"]
        async with hurried(clock, 300):
            await until(lambda: not running(pid))
        await office.chat().ask("again")
        assert not await Turn.exists(kind="late")


async def test_a_message_that_arrives_meanwhile_waits_and_ends_nothing(office, go):
    office.workspace["mode"] = "careful"
    async with office.running():
        chat = office.chat()
        await chat.ask(script(later(go, {"ask": "make deploy", "then": [{"say": "Deployed."}]}), STARTED))
        go.touch()
        card = await chat.wait_for("Approval needed")
        sent = await chat.say("hello")
        await chat.click(card, "Allow")
        assert await chat.answer(sent) == "echo: hello"
        await chat.wait_for("Deployed.")
    assert len(office.requests("initialize")) == 1


async def test_a_prompt_takes_over_late_words_that_came_just_before_it(office, go):
    async with office.running() as hub:
        chat = office.chat()
        await chat.ask(script(later(go, {"say": "The tests passed."}), STARTED))

        async def let_it_speak(run, fresh):
            go.touch()
            await until(lambda: Turn.exists(kind="late"))

        hub.extensions.add(PROMPT_CONTEXT.add(let_it_speak, order=1000))
        assert await chat.ask("hello") == "The tests passed.\n\necho: hello"
        await late_turns_ended()
        assert len(await chat.messages()) == 2


async def test_stop_ends_late_work_that_ignores_it(office, go):
    steps = [{"ignore_cancel": True}, *[{"say": "More. "}, {"sleep": 0.2}] * 500]
    office.rules(("chatter", [later(go, *steps), STARTED]))
    async with office.running():
        chat = office.chat()
        await chat.ask("chatter")
        go.touch()
        await chat.wait_for("More.")
        assert await chat.ask("!stop") == "Stopped."
        await chat.wait_for("Stopped by")
        assert not running(office.requests()[0]["pid"])
        assert await chat.ask("hello") == "echo: hello"


async def test_nothing_is_taken_from_an_agent_after_a_stop(office, go):
    asked = office.folder / "asked"
    steps = [{"ignore_cancel": True}, {"wait_for": str(go)}, {"ask": "ls"}, {"write": str(asked)}]
    async with office.running():
        chat = office.chat()
        await chat.say(script({"later": steps}, STARTED, {"sleep": 60}))
        await chat.wait_for("Started.")
        await chat.ask("!stop")
        go.touch()
        await until(asked.exists)
        assert await chat.ask("hello") == "echo: hello"
        assert not await Turn.exists(kind="late")


async def test_late_talk_has_a_budget(office, clock, go):
    office.rules(("chatter", [later(go, *[{"say": "More. "}, {"sleep": 0.05}] * 5000), STARTED]))
    async with office.running(clock):
        await office.chat().ask("chatter")
        go.touch()
        async with hurried(clock, 200):
            await office.chat().wait_for("20 times in a row")
        assert not running(office.requests()[0]["pid"])


async def test_late_work_spends_what_is_left_of_its_requests_budget(office, go):
    office.settings["budget"] = {"turn_usd": 1}
    steps = [{"say": "More."}, {"usage": {"cost": 0.6}}, {"sleep": 60}]
    async with office.running():
        await office.chat().ask(script({"usage": {"cost": 0.6}}, later(go, *steps), STARTED))
        go.touch()
        [late] = await late_turns_ended()
        assert "this turn's budget is used up ($1.20 of $1.00)" in late.detail


async def test_late_words_with_no_cost_do_not_say_that_the_agent_reports_none(office, go):
    office.settings["budget"] = {"daily_usd": 10}
    async with office.running():
        await office.chat().ask(script({"usage": {"cost": 1}}, later(go, {"say": "They passed."}), STARTED))
        go.touch()
        await late_turns_ended()
        assert "no cost" not in (await office.chat().wait_for("They passed."))["whole"]


async def test_late_work_uses_none_of_the_days_turns(office, go):
    office.settings["budget"] = {"daily_turns": 2}
    async with office.running():
        chat = office.chat()
        for count in (1, 2):
            go = go.with_name(f"go-{count}")
            steps = [{"usage": {"cost": 1}}, {"say": "They passed."}]
            assert "Started." in await chat.ask(script(later(go, *steps), STARTED))
            go.touch()
            assert (await late_turns_ended(count))[-1].status == "completed"
        assert "the daily budget of turns is used up" in await chat.ask("hello")


async def test_files_that_change_after_a_stop_are_judged_and_restart_no_work(office, go):
    make_repo(office.shop, STOCK)
    office.rules(("restock", [in_the_background(go, "echo empty > stock.txt"), STARTED, {"sleep": 60}]))
    async with office.running():
        chat = office.chat()
        await chat.say("restock")
        await chat.wait_for("Started.")
        await chat.ask("!stop")
        await background_is_known()
        office.rules(("", [{"say": "Back at work."}]))
        go.touch()
        assert await verdicts(1) == ["failed"]
    assert len(office.prompts) == 1


async def test_a_silent_late_turn_does_not_hide_work_that_was_never_judged(office, go):
    make_repo(office.shop, STOCK)
    steps = [writes("stock.txt", "empty\n"), later(go, {"usage": {"cost": 1}}), {"stop": "max_tokens"}]
    office.rules(("restock", steps), ("", [{"say": "It is all done."}]))
    async with office.running():
        await office.chat().ask("restock")
        go.touch()
        await late_turns_ended()
        await office.chat().ask("go on")
        assert await verdicts() == ["failed"]


async def test_an_idle_agent_is_kept_while_it_has_a_call_in_progress(office, clock, go):
    office.agent["keep_warm"] = "1s"
    call = {"tool": "npm test", "toolCallId": "c", "status": "in_progress"}
    async with office.running(clock):
        await office.chat().ask(script(call, later(go, {"say": "They passed."}), STARTED))
        async with hurried(clock, 300):
            began = clock.monotonic()
            await until(lambda: clock.monotonic() > began + 300)
        go.touch()
        await office.chat().wait_for("They passed.")
        await late_turns_ended()
        clock.skip(7200)
        assert "`npm test`" in (await office.chat().wait_for("The idle agent was ended"))["text"]


@pytest.mark.parametrize("how", ["idle", "evicted", "new", "stop", "crash"])
async def test_background_work_that_ends_with_its_agent_is_named(office, clock, go, how):
    office.agent["max_turns"] = 1
    async with office.running(clock):
        chat = office.chat()
        await chat.ask(script(in_the_background(go), STARTED))
        await background_is_known()
        if how == "idle":
            clock.skip(601)
        elif how == "evicted":
            await office.chat("other").ask("hello")
        elif how == "crash":
            psutil.Process(office.requests()[0]["pid"]).kill()
        else:
            assert "Nothing" not in await chat.ask(f"!{how}")
        assert str(go)[:60] in (await chat.wait_for("while this still ran in the background"))["text"]


async def test_a_kill_of_the_hub_names_the_background_work_and_saves_its_edits(office, go):
    make_repo(office.shop, {"a.txt": "a"})
    chat = office.chat()
    async with office.process():
        await chat.ask(script(in_the_background(go), STARTED))
        await until(lambda: office.sql("select 1 from steps where status = 'background'"))
    next(office.home.checkouts.glob("**/a.txt")).write_text("late")
    async with office.running():
        await chat.wait_for("The hub restarted while this still ran")
        await late_turns_ended()
        assert await saved(office, "a.txt") == "late"


@pytest.mark.parametrize("preset", [{"preset": "claude"}, {}])
async def test_an_agent_is_put_back_in_the_mode_in_which_it_asks(office, preset):
    office.agent |= preset | {"command": [*office.agent["command"], "--mode", "default"]}
    modes = [{"update": {"sessionUpdate": "current_mode_update", "currentModeId": mode}} for mode in ("plan", "auto")]
    async with office.running():
        await office.chat().ask(script(modes[0], STARTED))
        assert len(office.requests("session/set_mode")) == len(preset)
        await office.chat().ask(script(modes[1], STARTED))
        await until(lambda: len(office.requests("session/set_mode")) == len(preset) + 1)
    assert office.requests("session/set_mode")[-1]["params"]["modeId"] == "default"


async def test_a_slash_command_is_sent_alone_and_its_context_follows(office):
    make_repo(office.shop, {"a.txt": "a"})
    listing = {"sessionUpdate": "available_commands_update", "availableCommands": [{"name": "compact"}]}
    office.agent["command"].append(on("session/resume", {"update": listing}))
    async with office.running() as hub:
        chat = office.chat()
        await chat.ask("/review it")
        assert office.prompts[0].startswith("/review it\n\n[workspace]")
        await hub.runner.close_session((await Turn.first()).session_id)
        hub.extensions.add(PROMPT_CONTEXT.add(_block, order=1000))
        for request in ("/compact now", "/items is empty"):
            await chat.ask(request)
    assert office.prompts[1] == "/compact now"
    assert office.prompts[2].endswith("[/note]\n\n/items is empty")
    assert "/compact now\n[/note]" in office.prompts[2]


async def _block(run, fresh):
    return ContextBlock("note", run.turn.prompt)
