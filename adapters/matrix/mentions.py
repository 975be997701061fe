"""What a person wrote, without what their client added, and whom it names."""

import html
import re
from dataclasses import dataclass
from urllib.parse import unquote

from adapters.matrix.events import EventContent

# Matrix calls a mention that is written as a link a "pill".
_PILL = re.compile(r"""<a\s[^<>]*?href=["']https://matrix\.to/#/((?:@|%40)[^"'?<>]+)[^<>]*>([^<>]*)</a>""")
_MARKDOWN_PILL = re.compile(r"\[[^\[\]\n]*\]\(https://matrix\.to/#/([^()\s]+)\)")
_USER_ID = re.compile(r"@[\w.=/+-]+:[\w-]+(?:\.[\w-]+)*(?::\d+)?")
_QUOTED_REPLY = re.compile(r"\A> (?:\* )?<@[^\n]*\n(?:>[^\n]*\n)*\n?")


@dataclass(frozen=True, slots=True)
class ParsedText:
    """Holds a message's text without the mention of the bot, and says whom the message addresses."""

    text: str
    mentions_bot: bool
    opens_with_other: bool


def parse_text(content: EventContent, bot: str, bot_name: str) -> ParsedText:
    """Finds the mention of the bot, in any of the forms that clients write, and removes it from the text."""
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
        mention = spelled[0] if spelled else re.search(name, text)
        return ParsedText(_without(text, mention), mentions_bot=True, opens_with_other=False)
    opens = any(label and text.removeprefix("@").startswith(label.removeprefix("@")) for _, label in pills)
    opens_with_id = bool(_USER_ID.match(text) or _MARKDOWN_PILL.match(text))
    return ParsedText(text, mentions_bot=False, opens_with_other=opens or opens_with_id)


def _written(content: EventContent) -> str:
    """Returns what the person typed, without a file's name or the quote that a client puts before a reply."""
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
