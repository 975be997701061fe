"""A Hypothesis strategy for Markdown as agents write it, including half-finished and awkward text."""

from hypothesis import strategies as st

_INLINE = [
    *("word", "two words", "snake_case_name", "__init__.py", "List<int>", "a & b", "&amp;", "&#0;", "2*3*4", "\\"),
    *("**bold**", "*italic*", "~~gone~~", "`code`", "``a ` b``", "***both***", "**`bold code`**"),
    *("**", "*", "_", "__", "~~", "`", "```", "[", "](", ")", "<", ">", "|", "||", "#"),
    *("https://example.org/a_b?c=1&d=2", "**https://example.org/a/**", "https://example.org/Oak_(tree)"),
    *("[label](https://example.org/Oak_(tree))", "[`code` link](https://example.org)", "[mail](mailto:a@example.org)"),
    *("![chart](https://example.org/c.png)", "[file](src/app.py)", "[@ada_lovelace](https://example.org/@ada)"),
    *("@everyone", "@here", "@ada_lovelace", "<!channel>", "<@U012AB3CD>", "<@&123>", "Ada <ada@example.org>"),
    *("😀", "👩‍👩‍👧‍👦", "🇩🇪", "e\u0301", "漢字", "\x00", "\ud83d", "\u00a0"),
]
_LINE_STARTS = ["", "", "", "# ", "> ", "> > ", "- ", "  - ", "    - ", "1. ", "7) ", "> - ", "- > ", "    "]

_words = st.lists(
    st.tuples(st.sampled_from(_INLINE) | st.text(max_size=6), st.sampled_from([" ", " ", ""])).map("".join), max_size=8
).map("".join)
_lines = st.tuples(st.sampled_from(_LINE_STARTS), _words).map("".join)
_fences = st.builds(
    "{}```{}\n{}\n{}".format,
    st.sampled_from(["", "- "]),
    st.sampled_from(["", "python", "c++", 'js title="a b"']),
    st.lists(_lines, max_size=4).map("\n".join),
    st.sampled_from(["```", ""]),
)
_tables = st.builds("| {} | b |\n|---|--:|\n| {} | {} |".format, _words, _words, _words)
_blocks = st.one_of(_lines, _lines, _fences, _tables, st.just("---"))

markdown_texts = st.lists(st.tuples(_blocks, st.sampled_from(["\n", "\n\n", "\r\n"])).map("".join), max_size=8).map(
    "".join
)
