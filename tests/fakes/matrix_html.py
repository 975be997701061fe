"""A formatted body as a client shows it, held to the tags and attributes that the Matrix specification lists."""

import re
from html.parser import HTMLParser

BLOCKS = {"p", "pre", "blockquote", "ul", "ol", "li", "div", *(f"h{level}" for level in range(1, 7))}
INLINE = {"a", "b", "i", "u", "s", "strong", "em", "del", "code", "span", "sup", "sub"}
VOID = {"br", "hr"}
ATTRIBUTES = {("a", "href"): r"(https?|ftp|mailto|magnet):.*", ("code", "class"): r"language-\S+"}


class Rendered(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.links, self.code, self.problems = "", [], [], []
        self._open = []
        self.feed(html)
        self.close()
        self.problems += [f"<{tag}> is not closed" for tag in self._open]
        self.text = self.text.strip("\n")

    def handle_starttag(self, tag, attrs):
        if tag not in BLOCKS | INLINE | VOID:
            self.problems.append(f"<{tag}> is not allowed")
        for name, value in attrs:
            if not re.fullmatch(ATTRIBUTES.get((tag, name), "(?!)"), value or "", re.IGNORECASE):
                self.problems.append(f"<{tag} {name}={value!r}> is not allowed")
        if tag in BLOCKS | VOID:
            self.text += "\n"
        if tag == "a":
            self.links.append(dict(attrs)["href"])
        if tag == "pre":
            self.code.append("")
        if tag not in VOID:
            self._open.append(tag)

    def handle_endtag(self, tag):
        if not self._open or self._open.pop() != tag:
            self.problems.append(f"</{tag}> closes nothing")

    def handle_data(self, data):
        if "pre" in self._open:
            self.code[-1] += data
        self.text += data if "pre" in self._open else data.replace("\n", " ")
