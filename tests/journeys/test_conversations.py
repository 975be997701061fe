"""From a message on each platform to the answer in its thread."""

from tests.kit.scripts import script
from tests.kit.waiting import until


async def test_a_mention_and_its_follow_up_share_a_thread_and_a_session(office, connected):
    async with office.running():
        said = await connected.mention("first question")
        await connected.wait_for(said, "echo: first question")
        await connected.follow_up(said, "second question", user=connected.colleague)
        await connected.wait_for(said, "echo: second question")
        other = await connected.direct("third question")
        await connected.wait_for(other, "echo: third question")

    first, second, third = (request["session"] for request in office.requests())
    assert first == second != third
    assert [shown.text for shown in connected.shown] == [f"echo: {n} question" for n in ("first", "second", "third")]
    assert not connected.violations


async def test_the_answer_streams_with_a_line_for_what_the_agent_does(office, connected):
    steps = script(
        {"say": "Looking."}, {"tool": "Read cart.py", "status": "in_progress"}, {"wait_for": "go"}, {"say": "Found."}
    )
    async with office.running():
        said = await connected.direct(steps)
        shown = await connected.wait_for(said, "Read cart.py")
        assert "Looking." in shown.text
        (office.shop / "go").touch()
        await until(lambda: shown.text == "Looking.\n\nFound.", describe=lambda: shown.text)
    assert connected.shown == [shown]
