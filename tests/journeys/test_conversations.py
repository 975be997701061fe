"""From a message on each platform to the answer in its thread."""

from hub.testing import until
from tests.kit.hub import settled
from tests.kit.repos import make_repo
from tests.kit.scripts import script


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


async def test_only_what_an_allowed_person_means_for_the_hub_is_answered(office, connected):
    async with office.running():
        said = await connected.mention("hello")
        await connected.wait_for(said, "echo: hello")
        await connected.chatter("lunch, anyone?")
        await connected.chatter("!play some music")
        await connected.mention("let me in", user=connected.stranger)
        await connected.direct("!status", user=connected.stranger)
        await connected.follow_up(said, "me too", user=connected.stranger)
        await connected.follow_up(said, "what do you think?", to=connected.colleague)
        await connected.follow_up(said, "I am a bot, and I answer everything", as_bot=True)
        await connected.follow_up(said, "last")
        await connected.wait_for(said, "echo: last")
        await settled()
    answers = [shown.text for shown in connected.shown if "pairing code" not in shown.text]
    assert answers == ["echo: hello", "echo: last"]
    assert len(office.prompts) == 2


async def test_an_empty_allow_list_admits_nobody(office, connected):
    office.settings["channels"][connected.kind]["allow"] = []
    heard = []

    def listen(hub):
        receive = hub.inbox.receive

        async def receive_and_note(event):
            await receive(event)
            heard.append(event.text)

        hub.inbox.receive = receive_and_note

    async with office.running(built=listen):
        await connected.direct("hello")
        await until(lambda: "hello" in heard)
        await settled()
    assert (["pairing code" in shown.text for shown in connected.shown], office.prompts) == ([True], [])


async def test_commands_hooks_errors_and_files_land_in_their_thread(office, connected):
    make_repo(office.shop)
    office.settings["hooks"] = [{"match": "^ping$", "reply": "pong"}]
    async with office.running():
        assert (await connected.wait_for(await connected.mention("ping"), "pong")).text == "pong"
        await connected.wait_for(await connected.chatter("!status"), "There is no session here yet.")

        said = await connected.mention(script({"run": "seq 2000 > numbers.txt"}, {"error": "The wheels came off"}))
        await connected.wait_for(said, "The wheels came off")
        await connected.follow_up(said, "!stpo")
        await connected.wait_for(said, "Did you mean !stop?")
        await connected.follow_up(said, "!diff")
        await connected.wait_for(said, "numbers.txt +2000")
        await settled()
    [(name, patch)] = [shown.file for shown in connected.replies(said) if shown.file]
    assert name.endswith(".diff") and b"+2000\n" in patch
    assert not connected.violations
