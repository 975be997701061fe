import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.telegram.rendering import MAX_LENGTH, measure, render
from hub.engine.outbox.markdown import parse_markdown
from hub.engine.outbox.splitting import split_document
from hub.testing.markdown import markdown_texts
from tests.fakes import telegram_rules as rules


def shown(markdown):
    rendered = render(parse_markdown(markdown))
    return rendered.text, [(entity["type"], rules.covered(rendered.text, entity)) for entity in rendered.entities]


def accepted_parts(markdown, limit=MAX_LENGTH):
    parts = [render(part) for part in split_document(parse_markdown(markdown), measure, limit)]
    for part in parts:
        rules.check_text(part.text, part.entities)
        assert rules.units(part.text) <= limit
        assert rules.mentions(part.text, part.entities) == []
    return parts


@pytest.mark.parametrize(
    ("markdown", "text", "entities"),
    [
        ("😀 **a** *b* ~~c~~", "😀 a b c", [("bold", "a"), ("italic", "b"), ("strikethrough", "c")]),
        ("# Run `make`", "Run make", [("bold", "Run "), ("code", "make")]),
        ("@ada_l, ada@example.org", "@ada_l, ada@example.org", [("code", "@ada_l")]),
        ("@**ada_l**", "@ada_l", [("code", "@"), ("bold", "ada_l")]),
        ("> a\n>\n> b\n\nc", "a\n\nb\n\nc", [("blockquote", "a\n\nb")]),
        ("1. a\n   - b\n2. c", "1. a\n    • b\n2. c", []),
        ("[app](http://localhost:3000)", "app (http://localhost:3000)", []),
        ("[Ada](mailto:ada@example.org)", "Ada (ada@example.org)", []),
        ("https://example.org/@ada", "https://example.org/@ada", [("url", "https://example.org/@ada")]),
    ],
)
def test_text_and_entities(markdown, text, entities):
    assert shown(markdown) == (text, entities)


def test_entities_past_the_cap_continue_in_another_message():
    parts = accepted_parts("**a** @some_one " * 150)
    assert sum(len(part.entities) for part in parts) == 300


def test_a_huge_link_target_is_spelled_out():
    assert "".join(part.text for part in accepted_parts(f"[a](https://example.org/{'z' * 9000})")).count("z") == 9000


@given(markdown_texts, st.sampled_from([300, MAX_LENGTH]))
def test_every_part_is_valid_and_pings_nobody(markdown, limit):
    assert bool(accepted_parts(markdown, limit)) == bool(parse_markdown(markdown))


@given(markdown_texts)
def test_all_the_text_is_there(markdown):
    document = parse_markdown(markdown)
    text = render(document).text.replace("\u2060", "")
    assert all(span.text.replace("\u2060", "") in text for block in document for span in block.spans)
