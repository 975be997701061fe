"""Hooks and commands, from the settings and from plug-ins."""

import pytest

from hub.core.errors import InputError
from hub.engine.inbox.hooks import LONGEST_HOOK
from hub.testing import SkippingClock
from tests.kit.hub import hurried, settled


async def test_hooks_in_the_settings_run_in_order(office):
    office.settings["hooks"] = [
        {"match": "^!?ping$", "reply": "pong"},
        {"match": r"^!fix (\d+)$", "replace": r"fix ticket \1"},
        {"match": "ticket", "inject": "Tickets are in the tracker."},
        {"match": "ticket 13", "reject": "Not that one."},
        {"match": "payroll", "reject": True},
    ]
    chat = office.chat()
    async with office.running():
        assert [await chat.ask("ping"), await chat.ask("!ping")] == ["pong", "pong"]
        assert await chat.ask("!fix 13") == "Not that one."
        for text in ("open the payroll", "!steer open the payroll", "!queue open the payroll"):
            assert await chat.ask(text) == "A hook rejected this message."
        assert await chat.ask("!fix 12") == "echo: fix ticket 12"
    [prompt] = office.prompts
    assert prompt.endswith("[context]\nTickets are in the tracker.\n[/context]\n\nfix ticket 12")


async def test_a_hook_on_everything_leaves_commands_as_they_are(office):
    office.settings["hooks"] = [{"match": ".", "inject": "Be brief."}]
    async with office.running():
        assert await office.chat().ask("!queue clear") == "Dropped 0 queued messages."
        assert "There is no command `!nope`" in await office.chat().ask("!nope")
    assert office.prompts == []


async def test_a_plug_in_hooks_commands_listens_and_posts(office):
    office.add_plugin("""
        def setup(desk):
            async def shout(asker, text):
                return Replace(text.upper())

            async def greet(asker, text):
                return f"Hello, {text}."

            async def cheer(event):
                await desk.post(f"lost{event.turn}", Address("~memory", "1"), Reply("For nobody."))
                await desk.post(f"cheer{event.turn}", event.address, Reply(f"That one {event.status}."))

            desk.add_hook(shout)
            desk.add_command(Command("greet", "Say hello", greet))
            desk.subscribe(TurnFinished, lambda event: 1 / 0)
            desk.subscribe(TurnFinished, cheer)
    """)
    chat = office.chat()
    async with office.running():
        assert await chat.ask("!greet Ada") == "Hello, Ada."
        assert "`!greet`: Say hello" in await chat.ask("!help")
        assert await chat.ask("quiet") == "echo: QUIET"
        await chat.wait_for("That one completed.")
        await settled()


async def test_a_broken_hook_or_command_lets_nothing_through_and_blocks_nothing(office):
    office.add_plugin("""
        async def hook(asker, text):
            if text == "hang":
                await asyncio.Event().wait()
            return {"odd": 42, "odd answer": Answer(42), "odd text": Replace(42), "fine": None}[text]

        async def command(asker, text):
            return {"odd": 42}[text]

        def setup(desk):
            desk.add_hook(hook)
            desk.add_command(Command("mine", "Breaks", command))
    """)
    chat, clock = office.chat(), SkippingClock()
    async with office.running(clock):
        for text in ("crash", "odd", "odd answer", "odd text", "!mine crash", "!mine odd"):
            assert "log has the cause" in await chat.ask(text), text
        async with hurried(clock, times=LONGEST_HOOK * 5):
            assert "A hook failed" in await chat.ask("hang")
        assert await chat.ask("fine") == "echo: fine"
    assert office.asked == ["fine"]


async def test_the_hub_does_not_start_without_a_plug_in_that_fails_to_load(office):
    office.add_plugin("import no_such_module")
    with pytest.raises(InputError, match=r"plugin\.py cannot be loaded.*no_such_module"):
        async with office.running():
            pass
