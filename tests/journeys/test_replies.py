"""What a streamed answer looks like on each platform, at every edit."""

import pytest

from hub.testing import until
from tests.fakes.discord import FakeDiscord
from tests.kit.hub import settled
from tests.kit.scripts import script


async def test_an_answer_that_outgrows_a_message_goes_on_in_another(office, connected):
    lines = [f"line {number} of a long listing 🙂" for number in range(500)]
    opening = "```python " + "title " * 40 + "\n" + "\n".join(lines[:10])
    office.rules(("", [{"say": opening}, {"wait_for": "go"}, {"say": "\n" + "\n".join(lines[10:]) + "\n```"}]))
    async with office.running():
        said = await connected.mention("list it")
        first = await connected.wait_for(said, lines[9])
        assert "Writing" in first.text and "Writing" not in "".join(first.code)
        (office.shop / "go").touch()
        await settled()
    parts = connected.replies(said)
    assert len(parts) > 1 and parts[0] is first
    assert [line for part in parts for line in part.code[0].strip().split("\n")] == lines
    assert not connected.violations


async def test_no_edit_pings_breaks_or_shows_part_of_a_secret(office, connected):
    office.agent["env"] = {"SHOP_KEY": "quince-and-medlar"}
    loud = f"@everyone <!channel> <@&123> <@{connected.colleague}> @someone_else"
    steps = [{"say": f"{loud} is **bold with quince-an"}, {"wait_for": "go"}, {"say": "d-medlar** List<int> & more"}]
    office.rules(("", steps))
    async with office.running():
        shown = await connected.wait_for(await connected.mention("shout"), "bold with")
        (office.shop / "go").touch()
        await settled()
    assert shown.text.endswith("is bold with [redacted] List<int> & more")
    assert len(shown.history) > 1 and not any("quince" in text for text in shown.history)
    assert (connected.pings, connected.violations) == ([], [])


async def test_an_empty_answer_is_said_to_be_one(office, connected):
    async with office.running():
        for steps in ({"think": "Hm."}, {"say": " \n"}, {"say": "```\n\n```"}):
            await connected.direct(script(steps))
        await office.prompted(3)
        await settled()
    assert [shown.text for shown in connected.shown] == ["The agent gave no answer."] * 3


@pytest.mark.parametrize("connected", [FakeDiscord], indirect=True)
async def test_a_huge_answer_comes_as_its_two_ends_and_a_file(office, connected):
    async with office.running():
        await connected.direct(script({"say": "Begin. "}, {"say": "word ", "times": 20_000}, {"say": "End."}))
        name, content = await until(lambda: next((shown.file for shown in connected.shown if shown.file), None))
    texts = [shown.text for shown in connected.shown if not shown.file]
    assert texts[0].startswith("Begin.") and texts[-1].endswith("End.") and len(texts) < 10
    assert (name, content.count(b"word ")) == ("message.md", 20_000)
