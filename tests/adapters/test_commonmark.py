"""The renderer that Feishu and WeCom share, read back by an independent parser."""

import re

import pytest
from hypothesis import given, settings
from markdown_it import MarkdownIt

from adapters.toolkit.commonmark import MarkdownDialect
from hub.api import Block, BlockKind, Span, Style
from hub.engine.outbox.markdown import parse_markdown
from hub.testing import ShownMessage
from hub.testing.markdown import markdown_texts
from tests.fakes.commonmark import show

MENTION = re.compile("(?<=<)(?=@)")
DIALECTS = [MarkdownDialect("\\{}".format, MENTION), MarkdownDialect(lambda sign: f"&#{ord(sign)};", MENTION)]


def visible(text):
    return re.sub(r"[\s\u200b]", "", text)


@settings(max_examples=30)
@given(markdown_texts)
def test_every_character_is_shown_and_no_mark(text):
    document = parse_markdown(text.replace("mailto:", "https://"))
    written = "".join(block.marker + block.text for block in document if block.kind is not BlockKind.RULE)
    for dialect in DIALECTS:
        shown = ShownMessage("", "", None)
        assert show(shown, dialect.render(document)) == []
        assert visible(shown.text).strip("…") == visible(written).strip("…")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_bold_that_ends_in_punctuation_holds_before_chinese(dialect):
    block = Block(BlockKind.PARAGRAPH, (Span("注意：", Style.BOLD), Span("这里")))
    assert visible(MarkdownIt().renderInline(dialect.render((block,)))) == "<strong>注意：</strong>这里"
