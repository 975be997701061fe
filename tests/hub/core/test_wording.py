"""Addresses, durations and markup: what people write, and what they read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hub.core.address import Address
from hub.core.durations import format_duration, parse_duration
from hub.core.errors import InputError
from hub.core.markup import code_block, code_span, literal, shorten, storable
from hub.engine.outbox.markdown import parse_markdown

parts = st.text("a1/%:.2F-", min_size=1)


@given(parts, st.none() | parts)
def test_an_address_survives_being_written(chat, thread):
    address = Address("slack", chat, thread)
    assert Address.parse(str(address)) == address


@pytest.mark.parametrize("text", ["", "slack", "slack:", ":C1", "slack:C1/", "slack:a/b/c", "slack:" + "x" * 400])
def test_a_wrong_address_gets_an_example(text):
    with pytest.raises(InputError, match="such as slack:C0123"):
        Address.parse(text)


@pytest.mark.parametrize(("text", "shown"), [("90s", "1m 30s"), (" 1H 30m", "1h 30m"), ("1.5d", "1d 12h")])
def test_durations_are_read_and_shown(text, shown):
    assert format_duration(parse_duration(text)) == shown


@pytest.mark.parametrize("text", ["", "10", "-5m", "0s", "5ms", "999999999d"])
def test_a_wrong_duration_is_refused(text):
    with pytest.raises(InputError, match="duration"):
        parse_duration(text)


@given(st.text("ab *_`[]()<>~|#&;\\!", min_size=1).filter(str.strip))
def test_other_peoples_text_stays_text(text):
    line = " ".join(text.split())
    for quoted in (literal(text), code_span(text)):
        assert [block.text for block in parse_markdown(f"By {quoted}.")] == [f"By {line}."]
    assert [block.text.strip() for block in parse_markdown(code_block(text))] == [text.strip()]


def test_text_is_made_fit_for_a_line_and_a_database():
    assert shorten("one\n two three", 8) == "one two…"
    assert storable("a\0b\ud83d\ude00\ud83d") == "ab😀\ufffd"
