import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.discord.rendering import RULE, render
from hub.api import Block, BlockKind, Span, Style
from hub.engine.outbox.markdown import parse_markdown
from hub.testing.markdown import markdown_texts
from tests.fakes.discord_markup import read_markup

PIECES = [*"*_~|`\\<>[]()#-.:@ \n", "a", "1", "é", "a_b", "```", "<@1>", "a@b.org", "https://example.org/a_b"]
awkward = st.lists(st.sampled_from(PIECES), min_size=1, max_size=10).map("".join)
styles = st.integers(0, 15).map(Style)


def literal(text, style=Style.PLAIN):
    return (Block(BlockKind.PARAGRAPH, (Span(text, style),)),)


def squeezed(text):
    return re.sub(r"[\s\u200b]", "", text)


@pytest.mark.parametrize(
    "text",
    [
        "snake_case_name and MAX_SIZE",
        "Done! (3 of 4) - see a.b, c: d; #12 [x] {y} 50% + 2 * 3 = 7 | ~5 s",
        "List<int> & a < b > c",
        r"C:\Users\ada",
        "See https://example.org/a_b_?q=*x*&y=~~z, then https://example.org/b.",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert render(literal(text)) == text


@pytest.mark.parametrize(
    ("markdown", "rendered"),
    [
        ("**bold `code` and *both*** ~~gone~~", "**bold `code` and *both*** ~~gone~~"),
        ("\\[x\n\n`a](https://example.org)`", "\\[x\n\n`a](https://example.org)`"),
        ("[docs](https://example.org/a)", "[docs](https://example.org/a)"),
        ("[oak](https://example.org/Oak_(tree))", "[oak](<https://example.org/Oak_(tree)>)"),
        ("**https://example.org/a/**", "**<https://example.org/a/>**"),
        ("[https://a.example](https://b.example)", "https://a.example (https://b.example)"),
        ("[Ada](mailto:ada@example.org)", "Ada (ada@example.org)"),
        ("# C#\n\n- one\n  1. two\n\n> a\n>\n> b", "**C#**\n\n• one\n  1. two\n\n> a\n> \n> b"),
        ("\\# not a heading\n2\\. not a list", "\\# not a heading\n2\\. not a list"),
        ("a_b\n\n`c_`\n\nd_e", "a\\_b\n\n`c_`\n\nd_e"),
        ("`` `a` ``", "`` `a` ``"),
        ("````md\n```py\n````", "```md\n``\u200b`py\n```"),
    ],
)
def test_markup(markdown, rendered):
    assert render(parse_markdown(markdown)) == rendered


@settings(max_examples=250)
@given(awkward)
def test_plain_text_is_shown_exactly(text):
    assert read_markup(render(literal(text))).text == text


@settings(max_examples=250)
@given(st.lists(st.builds(Span, awkward, styles), min_size=1, max_size=4))
def test_any_run_of_styles_shows_its_text_and_no_markup(spans):
    block = Block(BlockKind.PARAGRAPH, tuple(spans))
    assert squeezed(read_markup(render((block,))).text) == squeezed(block.text)


@given(awkward.filter(str.strip))
def test_code_cannot_close_its_own_block(text):
    assert read_markup(render((Block(BlockKind.CODE, (Span(text),)),))).code == [text.strip("\n")]


@given(markdown_texts)
def test_every_web_link_works_and_no_text_is_lost(text):
    document = parse_markdown(text)
    reading = read_markup(render(document))
    links = {span.link for block in document for span in block.spans if (span.link or "").startswith("http")}
    assert links <= set(reading.links)
    shown = iter(squeezed(reading.text.replace(RULE, "")))
    assert all(sign in shown for block in document for sign in squeezed(block.text))
