"""Recognises a page that asks its reader to sign in, by its address and by what it shows."""

import re
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from hub.proof.scene import Kind, Node, Scene, TextLine, VisibleItem, is_furniture

_WORDS = re.compile(
    r"\b(?:(?:sign|log)[ -]?(?:in|on)|anmeld(?:en|ung)|einloggen|se connecter|connexion|iniciar sesión|acceder|entrar|"
    r"accedi|inloggen|zaloguj|войти|вход)\b|登录|登入|ログイン|로그인|\bcontinue with \w",
    re.IGNORECASE,
)
_OTHER_PURPOSE = re.compile(
    r"\b(?:save|update|change|confirm|reset|delete|create|register|sign ?up|settings|speichern|enregistrer|guardar)\b",
    re.IGNORECASE,
)
_NAME = r"(?:wp-)?(?:log|sign)[-_]?(?:in|on)|anmeld(?:en|ung)|connexion|entrar|sso"
_SIGN_IN_PATH = re.compile(rf"(?:^|/)(?:{_NAME}|sessions?/new)(?:\.\w+)?$", re.IGNORECASE)
_ACCOUNT_PLACE = re.compile(
    rf"(?<![a-z])(?:{_NAME}|auth(?:enticate)?|(?:log|sign)[-_]?(?:out|off|up)|register|join|forgot|reset|unlock)(?![a-z])",
    re.IGNORECASE,
)
_PROVIDER_QUERY = re.compile(r"(?:^|&)(?:client_id|SAMLRequest)=")
_RETURN_QUERY = re.compile(r"[?&](?:next|return_?(?:to|url)|redirect(?:_?(?:to|ur[il]))?|callbackUrl)=", re.IGNORECASE)
_BUTTONS = frozenset(("button",))
_SIDEBARS = frozenset(("aside", "complementary"))
_MOST_FIELDS = 5
_MOST_WORDS = 80
"""A page that says more has content of its own beside the form."""


def page_of(url: str) -> str:
    """The path, or the route behind a `#/`, without the parts that name the same page either way."""
    parts = urlsplit(url)
    hashed = parts.fragment.removeprefix("!").partition("?")[0]
    path = re.sub(r"(?:(?<=/)index)?\.(?:html?|php)$", "", unquote(parts.path)).rstrip("/")
    return path + (hashed.rstrip("/") if hashed.startswith("/") else "")


def is_sign_in_address(url: str) -> bool:
    return bool(_SIGN_IN_PATH.search(page_of(url)) or _PROVIDER_QUERY.search(urlsplit(url).query))


def is_account_address(url: str) -> bool:
    """Whether a sign-in form may be expected there, as at `/register` or `/?page=login`."""
    return bool(_ACCOUNT_PLACE.search(f"{page_of(url).rpartition('/')[2]} {urlsplit(url).query}"))


def mentions_signing(text: str) -> bool:
    return bool(_ACCOUNT_PLACE.search(text.replace(" ", "-")))


def is_sign_in_form(scene: Scene) -> bool:
    """Whether the page is a request to sign in, and little else."""
    lines = _content(scene)
    fields = _fields(scene)
    if sum(line.words for line in lines) > _MOST_WORDS or len(fields) > _MOST_FIELDS or _passwords(fields) > 1:
        return False
    buttons = [line.text for line in lines if line.within(_BUTTONS) or line.marks[0].state == "button"]
    titles = [line.text for line in lines if line.is_heading]
    says_so = [bool(_WORDS.search(text)) for text in titles]
    if _passwords(fields):
        if any(_WORDS.search(text) for text in buttons):
            return any(says_so) or not _has_a_list(lines)
        return any(says_so[:2]) and not any(_OTHER_PURPOSE.search(text) for text in (*titles[:1], *buttons[:1]))
    # An email address is asked for first, or there is only a button that leads to a provider.
    has_control = bool(fields or buttons) or any(line.within(frozenset(("a",))) for line in lines)
    is_titled = any(says_so[:1]) and not re.search(r"history|attempts|activity|events|how|help", titles[0], re.I)
    return is_titled and has_control and len(titles) <= 2 and not any(line.is_listed for line in lines)


def is_sign_in_destination(scene: Scene, url: str) -> bool:
    """Whether a redirect that ended here asks to sign in. It takes less to be sure of that, in any language."""
    if is_sign_in_address(url) or is_sign_in_form(scene):
        return True
    lines = _content(scene)
    fields = _fields(scene)
    is_short = sum(line.words for line in lines) <= _MOST_WORDS
    controls = [line for line in lines if line.within(_BUTTONS | {"a"}) or line.marks[0].state == "button"]
    offers_it = any(_WORDS.search(line.text) for line in controls)
    if _RETURN_QUERY.search(url) and (_passwords(fields) or offers_it):
        return True
    purposes = [*[line for line in lines if line.is_heading][:1], *controls[:1]]
    if not is_short or _has_a_list(lines) or any(_OTHER_PURPOSE.search(line.text) for line in purposes):
        return False
    if _passwords(fields):
        return _passwords(fields) == 1 and len(fields) <= 3
    return offers_it and len(lines) <= 5


def _content(scene: Scene) -> list[TextLine]:
    return [line for line in scene.lines if not _is_at_the_side(line.around)]


def _has_a_list(lines: list[TextLine]) -> bool:
    """Such a page has content of its own, with the form beside it."""
    return sum(line.is_listed and not line.within(frozenset(("form",))) for line in lines) >= 3


def _fields(scene: Scene) -> list[VisibleItem]:
    fields = (mark for mark in scene.seen if mark.kind is Kind.FIELD and mark.state != "button")
    return [mark for mark in fields if not _is_at_the_side(scene.around(mark.key))]


def _is_at_the_side(around: Sequence[Node]) -> bool:
    return is_furniture(around) or any(node.is_a(_SIDEBARS) for node in around)


def _passwords(fields: list[VisibleItem]) -> int:
    return sum(mark.state == "password" for mark in fields)
