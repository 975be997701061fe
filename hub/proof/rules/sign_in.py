"""Recognises a page that asks its reader to sign in, by its address and by what it shows."""

import re
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from hub.proof.snapshot import ItemKind, Node, PageSnapshot, TextLine, VisibleItem, is_site_frame

_SIGN_IN_WORDS = re.compile(
    r"\b(?:(?:sign|log)[ -]?(?:in|on)|anmeld(?:en|ung)|einloggen|se connecter|connexion|iniciar sesión|acceder|entrar|"
    r"accedi|inloggen|zaloguj|войти|вход)\b|登录|登入|ログイン|로그인|\bcontinue with \w",
    re.IGNORECASE,
)
_OTHER_PURPOSE = re.compile(
    r"\b(?:save|update|change|confirm|reset|delete|create|register|sign ?up|settings|speichern|enregistrer|guardar)\b",
    re.IGNORECASE,
)
_SIGN_IN_NAME = r"(?:wp-)?(?:log|sign)[-_]?(?:in|on)|anmeld(?:en|ung)|connexion|entrar|sso"
_SIGN_IN_PATH = re.compile(rf"(?:^|/)(?:{_SIGN_IN_NAME}|sessions?/new)(?:\.\w+)?$", re.IGNORECASE)
_ACCOUNT_WORDS = re.compile(
    rf"(?<![a-z])(?:{_SIGN_IN_NAME}|auth(?:enticate)?|(?:log|sign)[-_]?(?:out|off|up)|register|join|forgot|reset|unlock)(?![a-z])",
    re.IGNORECASE,
)
_PROVIDER_QUERY = re.compile(r"(?:^|&)(?:client_id|SAMLRequest)=")
_RETURN_QUERY = re.compile(r"[?&](?:next|return_?(?:to|url)|redirect(?:_?(?:to|ur[il]))?|callbackUrl)=", re.IGNORECASE)
_BUTTONS = frozenset(("button",))
_SIDEBARS = frozenset(("aside", "complementary"))
_MAX_FIELDS = 5
_MAX_WORDS = 80
"""A page that says more has content of its own beside the form."""


def normalized_path(url: str) -> str:
    """Returns the path, or the route behind a `#/`, without the parts that name the same page either way."""
    parts = urlsplit(url)
    hashed = parts.fragment.removeprefix("!").partition("?")[0]
    path = re.sub(r"(?:(?<=/)index)?\.(?:html?|php)$", "", unquote(parts.path)).rstrip("/")
    return path + (hashed.rstrip("/") if hashed.startswith("/") else "")


def is_sign_in_address(url: str) -> bool:
    return bool(_SIGN_IN_PATH.search(normalized_path(url)) or _PROVIDER_QUERY.search(urlsplit(url).query))


def is_account_address(url: str) -> bool:
    """Returns whether a sign-in form may be expected there, as at `/register` or `/?page=login`."""
    return bool(_ACCOUNT_WORDS.search(f"{normalized_path(url).rpartition('/')[2]} {urlsplit(url).query}"))


def mentions_account_action(text: str) -> bool:
    return bool(_ACCOUNT_WORDS.search(text.replace(" ", "-")))


def is_sign_in_form(snapshot: PageSnapshot) -> bool:
    """Returns whether the page is a request to sign in, and little else."""
    lines = _content(snapshot)
    fields = _fields(snapshot)
    if sum(line.words for line in lines) > _MAX_WORDS or len(fields) > _MAX_FIELDS or _count_passwords(fields) > 1:
        return False
    buttons = [line.text for line in lines if line.within(_BUTTONS) or line.items[0].state == "button"]
    titles = [line.text for line in lines if line.is_heading]
    title_matches = [bool(_SIGN_IN_WORDS.search(text)) for text in titles]
    if _count_passwords(fields):
        if any(_SIGN_IN_WORDS.search(text) for text in buttons):
            return any(title_matches) or not _has_a_list(lines)
        return any(title_matches[:2]) and not any(_OTHER_PURPOSE.search(text) for text in (*titles[:1], *buttons[:1]))
    # An email address is asked for first, or there is only a button that leads to a provider.
    has_control = bool(fields or buttons) or any(line.within(frozenset(("a",))) for line in lines)
    is_titled = any(title_matches[:1]) and not re.search(r"history|attempts|activity|events|how|help", titles[0], re.I)
    return is_titled and has_control and len(titles) <= 2 and not any(line.is_in_list for line in lines)


def is_sign_in_destination(snapshot: PageSnapshot, url: str) -> bool:
    """Returns whether a redirect that ended here asks to sign in. After a redirect, weaker evidence is enough."""
    if is_sign_in_address(url) or is_sign_in_form(snapshot):
        return True
    lines = _content(snapshot)
    fields = _fields(snapshot)
    is_short = sum(line.words for line in lines) <= _MAX_WORDS
    controls = [line for line in lines if line.within(_BUTTONS | {"a"}) or line.items[0].state == "button"]
    offers_sign_in = any(_SIGN_IN_WORDS.search(line.text) for line in controls)
    if _RETURN_QUERY.search(url) and (_count_passwords(fields) or offers_sign_in):
        return True
    purposes = [*[line for line in lines if line.is_heading][:1], *controls[:1]]
    if not is_short or _has_a_list(lines) or any(_OTHER_PURPOSE.search(line.text) for line in purposes):
        return False
    if _count_passwords(fields):
        return _count_passwords(fields) == 1 and len(fields) <= 3
    return offers_sign_in and len(lines) <= 5


def _content(snapshot: PageSnapshot) -> list[TextLine]:
    return [line for line in snapshot.lines if not _is_outside_content(line.ancestors)]


def _has_a_list(lines: list[TextLine]) -> bool:
    """Returns whether there is a list outside the form. Such a page has content of its own."""
    return sum(line.is_in_list and not line.within(frozenset(("form",))) for line in lines) >= 3


def _fields(snapshot: PageSnapshot) -> list[VisibleItem]:
    fields = (item for item in snapshot.seen if item.kind is ItemKind.FIELD and item.state != "button")
    return [item for item in fields if not _is_outside_content(snapshot.ancestors(item.key))]


def _is_outside_content(ancestors: Sequence[Node]) -> bool:
    return is_site_frame(ancestors) or any(node.is_a(_SIDEBARS) for node in ancestors)


def _count_passwords(fields: list[VisibleItem]) -> int:
    return sum(item.state == "password" for item in fields)
