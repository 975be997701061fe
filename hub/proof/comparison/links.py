"""Chooses the links to follow: one for each pattern of URL, with those that a change touches first."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from urllib.parse import parse_qsl, unquote, urlsplit

from hub.proof.comparison.observations import PageLink
from hub.proof.comparison.touched import ChangeHints
from hub.proof.rules.sign_in import normalized_path

_IDENTIFIER = re.compile(r"\d+|[0-9a-f-]{16,}|.*\d{4,}.*|.*[-_]\d+", re.IGNORECASE)
_SIGN_OUT = re.compile(
    r"(?<![a-z])(?:(?:log|sign)[ _-]?(?:out|off)|abmelden|d[ée]connexion|cerrar sesi[oó]n)(?![a-z])", re.IGNORECASE
)
_CHANGING_VERB = re.compile(
    r"delete|del|destroy|remove|clear|reset|toggle|complete|done|cancel|approve|reject|send|pay|(?:un)?follow|like|"
    r"(?:up)?vote|(?:un)?subscribe|(?:un)?publish|notify|charge|trigger|mark|purge|revoke|(?:de)?activate|disable|enable"
)
_CALL_VERB = re.compile(r"add|create|update|save|set|submit|run|stop|deploy|sync|buy|invite|ping|call")
_RECORD_VERB = re.compile(
    r"refund|ship|(?:un)?(?:archive|ban|block|lock|pin|star)|resend|retry|restore|close|reopen|accept|decline|confirm|"
    r"duplicate|clone|sync|run|start|stop"
)
"""After a record's id these are actions, though `/archive` or `/start` alone is a page."""
_MAX_ACTION_WORDS = 3
_MIN_SIBLINGS = 13
_MIN_TITLED_SIBLINGS = 4
"""A menu leads to pages of different kinds. Like links are one pattern only if they are many, or named by titles."""


def signs_out(text: str) -> bool:
    return bool(_SIGN_OUT.search(text))


def may_change_data(url: str, is_a_call: bool = False) -> bool:
    """Returns whether the address is named like an action. Some apps act on a plain link, or on a script's GET."""
    parts = urlsplit(url)
    address = unquote(f"{parts.path}/{parts.query}")
    if is_a_call:
        words = _words(address)
        return signs_out(address) or any(_CHANGING_VERB.fullmatch(each) or _CALL_VERB.fullmatch(each) for each in words)
    segments = [_words(segment) for segment in re.split(r"[/=&]", address) if segment]
    # `/cart/add/3` acts, while `/books/add` shows a form.
    acts_on_a_record = any(
        (_starts_with(_CALL_VERB, first) and _is_an_id(second))
        or (_is_an_id(first) and _starts_with(_RECORD_VERB, second))
        for first, second in itertools.pairwise(each for each in segments if each != ["id"])
    )
    signs_out_by_name = any(signs_out(" ".join(words)) for words in segments)
    return signs_out_by_name or acts_on_a_record or any(_starts_with(_CHANGING_VERB, words) for words in segments)


def is_an_action(route: str, name: str) -> bool:
    """Returns whether a link seems to do something, and not only to lead somewhere."""
    return may_change_data(route) or _starts_with(_CHANGING_VERB, _words(name))


def is_safe_to_follow(link: PageLink) -> bool:
    return not (is_an_action(link.route, link.name) or signs_out(link.name) or link.route.startswith("//"))


def path_and_query(url: str) -> str:
    return urlsplit(url)._replace(scheme="", netloc="", fragment="").geturl()


def pattern_of(route: str) -> str:
    """Returns the route without what names one record, as in `/books/*?page`."""
    segments = ("*" if _IDENTIFIER.fullmatch(each) else each for each in normalized_path(route).split("/"))
    names = sorted({name for name, _ in parse_qsl(urlsplit(route).query, keep_blank_values=True)})
    return "/".join(segments) + "".join(f"?{name}" for name in names)


def by_pattern(links: Sequence[PageLink], hints: ChangeHints) -> dict[str, list[PageLink]]:
    """Groups the links by their pattern. Touched patterns come first, and so do touched links within one."""
    unique: dict[str, PageLink] = {}
    for link in links:
        unique.setdefault(link.route if "?" in link.route else normalized_path(link.route), link)
    named = [link for link in unique.values() if not pattern_of(link.route).endswith("*") and "?" not in link.route]
    siblings = Counter((_parent(link), link.shape) for link in named)
    titled = Counter((_parent(link), link.shape) for link in named if _parent(link) and "-" in _last_part(link))
    groups = defaultdict(list)
    for link in sorted(unique.values(), key=lambda each: -hints.of_route(each.route)):
        family = (_parent(link), link.shape)
        is_one_of_many = siblings[family] >= _MIN_SIBLINGS or titled[family] >= _MIN_TITLED_SIBLINGS
        # A page that is named like a changed file may have content of its own.
        is_like_the_rest = is_one_of_many and "?" not in link.route and hints.of_route(link.route) < 1
        groups[f"{_parent(link)}/*" if is_like_the_rest else pattern_of(link.route)].append(link)
    return groups


def _words(text: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", text)]


def _is_an_id(words: Sequence[str]) -> bool:
    return bool(_IDENTIFIER.fullmatch("".join(words)))


def _starts_with(verb: re.Pattern[str], words: Sequence[str]) -> bool:
    """A longer name may well start with a verb, as an article's does."""
    return 0 < len(words) <= _MAX_ACTION_WORDS and bool(verb.fullmatch(words[0]))


def _last_part(link: PageLink) -> str:
    return normalized_path(link.route).rpartition("/")[2]


def _parent(link: PageLink) -> str:
    return pattern_of(link.route).partition("?")[0].rpartition("/")[0]
