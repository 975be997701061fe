"""An answer, parsed and split for each platform, and read back as that platform would."""

import re
from functools import partial

from adapters.discord import rendering as discord
from adapters.discord.channel import DiscordChannel
from adapters.feishu.channel import FeishuChannel
from adapters.imessage.channel import IMessageChannel
from adapters.matrix import rendering as matrix
from adapters.slack.channel import SlackChannel
from adapters.slack.content import text_of
from adapters.telegram import rendering as telegram
from adapters.wecom.channel import WeComChannel
from hub.engine.outbox.layout import LONGEST_TEXT
from hub.engine.outbox.markdown import parse_markdown
from hub.engine.outbox.splitting import split_document
from tests.fakes import slack_text, telegram_rules
from tests.fakes.discord_markup import read_markup
from tests.fuzz.target import Target

SMALL = 300
"""A limit at which short texts are split too."""

_PIECES = (
    *("word ", "**", "~~", "__", "```", "```py\n", "`a` ", "**a** ", "- ", "1. ", "> ", "# ", "\n", "\n\n", "\n- a"),
    *("[a](", "![", "](", "https://example.org/", "[a](https://example.org/a_b) ", "mailto:", "&amp;", "&#", "a_"),
    *("|a", "|-", "\n|a|b|", "@everyone", "@ada_lovelace", "<!here>", "<@U012AB3CD>", "<@&123>", "<@", "<at ", ":a"),
    *("👩‍👩‍👧‍👦", "🇩", "\u0301", "漢字", "a word that makes the line long " * 3),
)
_FRAMES = ("…", "a…a", "```\n…", "**…**", "[…](https://example.org)", "https://example.org/…", "|…|b|\n|-|-|\n…")


def _on_slack(part):
    reading = slack_text.read({"text": text_of(part)}, parse="none")
    assert reading.pings == []
    return reading.text


def _on_discord(part):
    """Pings are turned off there by `allowed_mentions`, whatever the text."""
    return read_markup(discord.render(part)).text


def _on_telegram(part):
    rendered = telegram.render(part)
    telegram_rules.check_text(rendered.text, rendered.entities)
    assert telegram_rules.mentions(rendered.text, rendered.entities) == []
    return rendered.text


def _on_matrix(part):
    content = matrix.render(part)
    assert content["m.mentions"] == {}
    return content["body"]


def _words_of(blocks):
    return "".join(block.text for block in blocks)


def _letters(text):
    return re.sub(r"[\W_]", "", text)


def _keeps_its_words(text, document):
    """A link's target and a fence's language are kept beside the text."""
    beside = [each for block in document for each in (block.language, *(span.link or "" for span in block.spans))]
    assert "ada_lovelace" not in text or "lovelace" in _words_of(document) + "".join(beside)


def _dialect(measure, limit, shown=_words_of):
    def check(text, parts):
        document = parse_markdown(text)
        for room, pieces in ((limit, parts), (SMALL, split_document(document, measure, SMALL))):
            assert all(measure(part) <= room for part in pieces)
            rest = iter(_letters("".join(map(shown, pieces))))
            assert all(letter in rest for letter in _letters(_words_of(document)))

    return Target(
        lambda text: split_document(parse_markdown(text), measure, limit), _PIECES, _FRAMES, check, LONGEST_TEXT
    )


def _of(channel, *more):
    return _dialect(partial(channel.measure, None), channel.capabilities.max_length, *more)


DIALECTS = {
    "markdown": Target(parse_markdown, _PIECES, _FRAMES, _keeps_its_words, LONGEST_TEXT),
    "slack": _of(SlackChannel, _on_slack),
    "discord": _of(DiscordChannel, _on_discord),
    "telegram": _dialect(telegram.measure, telegram.MAX_LENGTH, _on_telegram),
    "matrix": _dialect(matrix.measure, matrix.MAX_LENGTH, _on_matrix),
    "feishu": _of(FeishuChannel),
    "wecom": _of(WeComChannel),
    "imessage": _of(IMessageChannel),
}
