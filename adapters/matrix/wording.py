"""What a person wrote, without what their client added, and whom it names."""

import html
import re
from dataclasses import dataclass
from urllib.parse import unquote

from adapters.matrix.events import Content

_PILL = re.compile(r"""<a\s[^<>]*?href=["']https://matrix\.to/#/((?:@|%40)[^"'?<>]+)[^<>]*>([^<>]*)</a>""")
_MARKDOWN_PILL = re.compile(r"\[[^\[\]\n]*\]\(https://matrix\.to/#/([^()\s]+)\)")
_USER_ID = re.compile(r"@[\w.=/+-]+:[\w-]+(?:\.[\w-]+)*(?::\d+)?")
_QUOTED_REPLY = re.compile(r"\A> (?:\* )?<@[^\n]*\n(?:>[^\n]*\n)*\n?")


@dataclass(frozen=True, slots=True)
class Wording:
    text: str
    names_bot: bool
    opens_with_other: bool


def wording(content: Content, bot: str, bot_name: str) -> Wording:
    text = _written(content)
    marked_up = (content.formatted_body or "").rpartition("</mx-reply>")[2]
    pills = [(unquote(user), html.unescape(label)) for user, label in _PILL.findall(marked_up)]
    labels = [label for user, label in pills if user == bot and label]
    listed = content.mentions.user_ids if content.mentions else []
    spelled = [
        *(match for match in _MARKDOWN_PILL.finditer(text) if unquote(match[1]) == bot),
        *(match for match in _USER_ID.finditer(text) if match[0] == bot),
    ]
    if spelled or labels or bot in listed:
        name = rf"(?<!\w)@?{re.escape(labels[0])}(?!\w)" if labels else rf"\A@?{re.escape(bot_name)}(?!\w)"
        return Wording(_without(text, spelled[0] if spelled else re.search(name, text)), True, False)
    opens = any(label and text.removeprefix("@").startswith(label.removeprefix("@")) for _, label in pills)
    return Wording(text, False, opens or bool(_USER_ID.match(text) or _MARKDOWN_PILL.match(text)))


def _written(content: Content) -> str:
    if content.url and content.filename in (None, content.body):
        # A file's body is its name, unless the name is given apart and the body is a caption.
        return ""
    return (_QUOTED_REPLY.sub("", content.body) if content.relation.in_reply_to else content.body).strip()


def _without(text: str, mention: re.Match[str] | None) -> str:
    if not mention:
        return text
    before = text[: mention.start()]
    after = text[mention.end() :]
    return (before + after.lstrip(" ") if before else after.lstrip(":, ")).strip()
