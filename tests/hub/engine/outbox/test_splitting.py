import pytest
from hypothesis import given
from hypothesis import strategies as st

from hub.core.document import Block, BlockKind, Span, utf16_length
from hub.engine.outbox.markdown import parse_markdown
from hub.engine.outbox.splitting import split_document
from hub.testing.markdown import markdown_texts


def measure(document):
    """A platform that counts its markup, in UTF-16 units."""
    return utf16_length("\n\n".join(map(render, document)))


def render(block):
    if block.kind is BlockKind.CODE:
        return f"```{block.language}\n{block.text}\n```"
    spans = (f"[{s.text}]({s.link})" if s.link not in (None, s.text) else s.text for s in block.spans)
    return "  " * block.depth + block.marker + ("".join(spans) or "---")


def split(markdown, limit):
    parts = split_document(parse_markdown(markdown), measure, limit)
    assert all(measure(part) <= limit for part in parts)
    return parts


def texts(parts):
    return ["\n\n".join(block.text for block in part) for part in parts]


def test_an_empty_document_has_no_parts():
    assert split_document((), measure, 10) == []
    assert split_document((Block(BlockKind.CODE, (Span(" \n"),)),), measure, 10) == []


@pytest.mark.parametrize(
    ("markdown", "parts"),
    [
        ("aa\n\nbb\n\ncc dd\nee", ["aa\n\nbb", "cc dd\nee"]),
        ("aa\nbb cc dd ee", ["aa", "bb cc dd ee"]),
        ("aaaa bbbb cccc", ["aaaa bbbb", "cccc"]),
        ("a" * 13, ["a" * 12, "a"]),
    ],
)
def test_cuts_at_blocks_then_lines_then_words(markdown, parts):
    assert texts(split(markdown, 12)) == parts


def test_long_code_under_a_long_fence_line():
    code = "\n".join(f"    line_{number:04} = 1" for number in range(350))
    parts = split(f"```python {'x' * 2500}\n{code}\n```", 2000)
    blocks = [block for part in parts for block in part if block.kind is BlockKind.CODE]
    assert {block.language for block in blocks} == {"python"}
    assert "\n".join(block.text for block in blocks) == code


@pytest.mark.parametrize("character", ["😀", "👩‍👩‍👧‍👦", "🇩🇪", "👍🏽", "e\u0301\u0302", "1️⃣"])
def test_no_character_is_cut_in_half(character):
    parts = texts(split(character * 5000, 1999))
    assert "".join(parts) == character * 5000
    assert {part.replace(character, "") for part in parts} == {""}


def test_a_character_longer_than_the_limit_is_cut():
    assert "".join(texts(split("e" + "\u0301" * 50, 20))) == "e" + "\u0301" * 50


def test_a_link_longer_than_the_limit_is_spelled_out():
    url = "https://example.org/" + "a" * 300
    assert "".join(texts(split(f"see [this]({url})", 100))).replace(" ", "") == f"seethis({url})"


def test_a_language_longer_than_the_limit_is_left_off():
    code = (Span("x = 1"),)
    assert split_document((Block(BlockKind.CODE, code, "x" * 50),), measure, 20) == [(Block(BlockKind.CODE, code),)]


def test_only_the_first_piece_of_an_item_has_its_marker():
    assert [part[0].marker for part in split("- " + "word " * 10, 25)] == ["•", "", ""]


@pytest.mark.parametrize("unit", ["word ", "- item\n", "😀"])
def test_measures_a_few_times_for_each_part(unit):
    calls = []
    document = parse_markdown(unit * (30_000 // len(unit)))
    parts = split_document(document, lambda part: calls.append(1) or measure(part), 2000)
    assert len(calls) <= 16 * len(parts)


@given(markdown_texts, st.integers(100, 300) | st.integers(2, 30))
def test_parts_fit_and_hold_all_the_text_in_order(markdown, limit):
    document = tuple(block for block in parse_markdown(markdown) if block.kind is not BlockKind.RULE)
    parts = split_document(document, measure, limit)
    assert all(part and measure(part) <= limit and all(block.text.strip() for block in part) for part in parts)
    written, shown = ("".join("".join(texts(each)).split()) for each in ([document], parts))
    if any(span.link for block in document for span in block.spans):
        rest = iter(shown)
        assert all(char in rest for char in written)
    else:
        assert shown == written


@given(st.lists(st.sampled_from(["word ", "x" * 30, "\n", "\n\n", "😀", "\n\n- item "]), max_size=80), st.data())
def test_earlier_parts_stay_while_the_answer_grows(chunks, data):
    pause = data.draw(st.integers(0, len(chunks)))
    settled = split("".join(chunks[:pause]), 50)[:-1]
    assert split("".join(chunks), 50)[: len(settled)] == settled
