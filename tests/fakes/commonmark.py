"""What a reader sees of CommonMark, by an independent parser."""

from markdown_it import MarkdownIt

_PARSER = MarkdownIt("commonmark").enable(["strikethrough", "table"])


def show(shown, markdown):
    """Sets the text, links and code of a `ShownMessage`, and returns what was read as markup that no answer means."""
    blocks, shown.links, shown.code, strays = [], [], [], []
    for token in _PARSER.parse(markdown):
        if token.type == "fence":
            shown.code.append(token.content)
            blocks.append(token.content.removesuffix("\n"))
        elif token.type == "inline":
            blocks.append("".join(map(_text, token.children)))
            shown.links += [child.attrs["href"] for child in token.children if child.type == "link_open"]
            strays += [child.content for child in token.children if child.type in ("html_inline", "image")]
        elif token.type in ("html_block", "code_block", "table_open", "heading_open", "list_item_open"):
            strays.append(token.content or token.type)
    shown.text = "\n\n".join(blocks).replace("\u200b", "").replace("\u00a0", " ")
    shown.history.append(shown.text)
    return strays


def _text(token):
    return "\n" if token.type in ("softbreak", "hardbreak") else token.content
