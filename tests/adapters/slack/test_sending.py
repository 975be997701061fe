import asyncio
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.slack.mrkdwn import render
from hub.api import Address, Block, BlockKind, Button, ChannelError, Post, Span, Undeliverable, Upload
from hub.engine.outbox.markdown import parse_markdown
from hub.testing import Fault, running_channel, until
from tests.fakes.slack_text import read

CHAT = Address("slack", "C00")


@pytest.fixture
async def channel(slack):
    async with running_channel(slack) as (channel, _):
        yield channel


@pytest.mark.parametrize(
    ("markdown", "mrkdwn"),
    [
        (
            "Ada <ada@example.org> returns List<int> & more",
            "Ada &lt;ada@example.org&gt; returns List&lt;int&gt; &amp; more",
        ),
        (r"a\*b\*c, 2 * 3 * 4, _private and snake_case", "a*b*c, 2 * 3 * 4, _private and snake_case"),
        (r"\*not bold\*", "\xad*not bold*"),
        ("**bold**, *it* ~~gone~~ (`a<b`)", "*bold*, _it_ ~gone~ (`a&lt;b`)"),
        ("un**believ**able", "un\u200b*believ*\u200bable"),
        ("**one  \ntwo `x` three**", "*one*\n*two* *`x`* *three*"),
        ("# Title\n\n- a\n  - b\n\n> said", "*Title*\n\n• a\n    • b\n\n&gt; said"),
        ("[a > b](https://example.org/?q=1&r=2)", "<https://example.org/?q=1&amp;r=2|a &gt; b>"),
        ("````md\n```\n<!here>\n````", "```\n`\u200b`\u200b`\n&lt;!here&gt;\n```"),
    ],
)
def test_rendering(markdown, mrkdwn):
    assert render(parse_markdown(markdown)) == mrkdwn


@given(st.text("ab *_~`<>&!@|.\n", min_size=1).filter(str.strip))
def test_plain_text_reads_as_written(text):
    reading = read({"text": render((Block(BlockKind.PARAGRAPH, (Span(text),)),))}, parse="none")
    assert (reading.text, reading.pings) == (text, [])


@pytest.mark.parametrize(
    "text", ["word " * 760, "x" * 3800, "```\n" + "a line of code\n" * 250 + "```", "**a** b " * 600]
)
async def test_a_full_message_keeps_its_text_beside_buttons(slack, channel, text):
    document = parse_markdown(text)
    assert 3000 < channel.measure(document) <= channel.capabilities.max_length
    await channel.send(Post("key", CHAT, document, tuple(Button(f"{n} " * 50, "t") for n in range(30))))
    [shown] = slack.shown
    assert ("".join(shown.text.split()), len(shown.buttons)) == ("".join(document[0].text.split()), 30)


async def test_a_refusal_says_whether_trying_again_can_help(slack, channel):
    post = Post("key", CHAT, parse_markdown("hello"))
    slack.mishaps["chat.postMessage"] += ["not_in_channel", "internal_error", "token_revoked"]
    with pytest.raises(Undeliverable, match="Invite the bot"):
        await channel.send(post)
    for cause in ("internal_error", "bot_token"):
        with pytest.raises(ChannelError, match=cause) as failed:
            await channel.send(post)
        assert type(failed.value) is ChannelError


async def test_a_post_is_found_past_the_first_page_and_despite_a_wrong_clock(slack, channel):
    slack.page_size = 2
    said = await slack.mention("question")
    post = Post("wanted", Address("slack", said.chat, said.thread), parse_markdown("same text"))
    known = [await channel.send(replace(post, key=f"other{number}")) for number in range(5)]
    sent = await channel.send(post)
    assert await channel.find(post, slack.clock.now().replace(year=2400, day=1), known) == sent
    slack.mishaps["conversations.replies"].append("missing_scope")
    assert await channel.find(post, slack.clock.now(), known) is None


async def test_a_file_whose_answer_was_lost_is_told_from_its_twin(slack, channel):
    post, since = Post("key", CHAT, upload=Upload("shot.png", "image/png", b"png")), slack.clock.now()
    twin = await channel.send(post)
    search = asyncio.create_task(channel.find(post, since, [twin]))
    await until(lambda: slack.clock.skip(1) or search.done())
    assert search.result() is None
    slack.faults.append(Fault.LOST_ANSWER)
    with pytest.raises(ChannelError):
        await channel.send(post)
    found = await channel.find(post, since, [twin])
    await channel.edit(post, found)
    first, _ = slack.shown
    await channel.delete(CHAT, found)
    assert slack.shown == [first]
