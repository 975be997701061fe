"""Recognises pages that show an error in place of their content."""

import re
from collections.abc import Iterator

from hub.proof.checks import Rule
from hub.proof.rules.finding import Finding
from hub.proof.snapshot import PageSnapshot, TextLine, quoted

_APOLOGY = r"\W*(?:(?:wh?oops|oops|sorry|we['’]re sorry|uh[ -]oh|oh no|error|hmm)\W+(?:but )?)*"
_CRASH = re.compile(
    _APOLOGY + r"(?:something(?: has|['’]s)? (?:went|gone) wrong|something (?:broke|is broken)|"
    r"(?:an? )?(?:unexpected|unknown|internal|application|fatal|client-side) (?:application )?(?:error|exception)"
    r"(?=\s*(?:$|[.!:,]|(?:has )?occurred))|an error (?:has )?occurr?ed|"
    r"there (?:was|has been) an? (?:\w+ )?(?:error|problem)|"
    r"(?:we )?(?:failed to|unable to|could ?n[o'’]t|can ?n?[o'’]t) (?:load|fetch|render|display|retrieve)\b|"
    r"error (?:loading|fetching|rendering|establishing)\b|(?:\w+ ){1,3}(?:failed to load|could ?n[o'’]t be loaded)|"
    r"(?:the|this) (?:app|application|page) (?:has )?crashed|we (?:hit|ran into) an? (?:snag|problem|error)|"
    r"(?:uncaught )?(?:type|reference|syntax|range)error: |cannot read propert|"
    r"etwas ist schief ?gelaufen|ein fehler ist aufgetreten|une erreur (?:est survenue|s['’]est produite)|"
    r"algo (?:salió|ha ido) mal|algo deu errado|что-то пошло не так|出错了|エラーが発生しました)",
    re.IGNORECASE,
)
_STATUS_WORDS = (
    r"(?:(?:page|file|resource|route|url) )?not found|(?:internal )?server error|bad (?:gateway|request)|forbidden|"
    r"service (?:temporarily )?unavailable|gateway time-?out|access denied|unauthori[sz]ed|error(?: response)?|"
    r"(?:this|that|the) page (?:could ?n[o'’]t be found|does ?n[o'’]t exist|is ?n[o'’]t (?:working|available))|"
    r"we (?:can ?n?|could ?n)[o'’]t find (?:that|this|the) page.*|the page you(?:['’]re| are| were) looking for.*|"
    r"whitelabel error page|seite nicht gefunden|page (?:introuvable|non trouvée)|página no encontrada"
)
_STATUS_CODE = r"(?:(?:http|error)\W*)*[45]\d\d"
_STATUS = re.compile(
    rf"{_APOLOGY}(?:(?:{_STATUS_CODE}\W*)?(?:{_STATUS_WORDS})(?:\W*{_STATUS_CODE})?|{_STATUS_CODE})\W*", re.IGNORECASE
)
_RAW_ERROR = re.compile(
    r"Traceback \(most recent call last\)|Cannot (?:GET|POST) /|Directory listing for /|Index of /|"
    r"(?:\w+\.)*[A-Z]\w*(?:Error|Exception|DoesNotExist)(?: at /|: )|Error: |(?:PHP )?(?:Fatal|Parse) error|"
    r'\{\s*"(?:errors?|detail|exception)"\s*:\s*["{]|\{\s*"(?:status|statusCode|code)"\s*:\s*[45]\d\d'
)
_OVERLAY_NAME = re.compile(
    r"(?:vite|astro|nuxt|svelte|rsbuild|parcel)[\w-]*error-overlay|vite-plugin-checker|"
    r"webpack-dev-server-client-overlay|webpack-hot-middleware-clientOverlay|react-refresh-overlay|nextjs__container_errors"
)
_OVERLAY_TEXT = re.compile(
    r"Failed to compile\.?$|Compiled with problems|Unhandled Runtime Error$|Uncaught runtime errors|\[plugin:[\w:-]+\]|"
    r"Module not found: |Internal server error: "
)
_ERROR_PHRASE = re.compile(
    rf"^{_STATUS_CODE} ?[–—:|·-] |^(?:error|http)(?: code)?\W*[45]\d\d\W*$|\b(?:went|gone) wrong\b|"
    r"\b(?:hit|ran into|encountered|had) an? (?:\w+ )?error\b|\berror (?:has )?occurr?ed\b|"
    r"\((?:error|http)(?: code)?\W*[45]\d\d\)|"
    r"\b(?:we|app|application|page|site|server)(?:['’]re| are| is)? "
    r"(?:having (?:\w+ )?(?:trouble|problems|difficulties)|(?:hit|ran into|encountered) an? (?:\w+ )?problem)\b|"
    r"\b(?:page|site|service|app|server) is (?:temporarily |currently )?(?:unavailable|unreachable|not responding)|"
    r"(?:not|n['’]t|unable to|failed to) (?:connect to|reach) (?:the |our )?(?:server|api|backend|database)|"
    r"^network ?error\b|^request failed\b|^unexpected (?:token|end of json)|\bis not (?:a function|valid json)$|"
    r"\b(?:not|n['’]t) find (?:the|that|this) page|\bpage\b.{0,40}(?:not|n['’]t) (?:be found|exist)",
    re.IGNORECASE,
)
_STACK = re.compile(r"\bat \S+ \(\S+:\d+:\d+\)|\b(?:Syntax|Type|Reference)Error: |\.[jt]sx?:\d+:\d+")
_ABOUT_FAILURES = re.compile(
    r"\b(?:troubleshoot\w*|faq|help|guide|how to|logs?|builds|jobs|runs|incidents|errors|alerts|issues|messages)\b",
    re.IGNORECASE,
)
_TINY_PAGE_LINES = 6
_SHORT_PAGE_WORDS = 70
"""A longer page with an error for its title is taken to be about that error."""


def find_error_page(snapshot: PageSnapshot, status: int) -> Iterator[Finding]:
    if status >= 400:
        yield Finding(Rule.ERROR_PAGE, f"The server answered {status}.", str(status), is_server_error=status >= 500)
        return
    if overlay := _overlay(snapshot):
        yield overlay
    elif line := _error_line(snapshot):
        detail = f"The page shows an error: {quoted(line.text)}."
        yield Finding(Rule.ERROR_PAGE, detail, re.sub(r"\d{4,}", "", line.text[:80]), (line.box,))


def _overlay(snapshot: PageSnapshot) -> Finding | None:
    for node in snapshot.nodes.values():
        if _OVERLAY_NAME.search(f"{node.tag} {node.id}") and (items := snapshot.seen_inside(node.key)):
            text = " ".join(item.text.strip() for item in items)
            return Finding(
                Rule.OVERLAY, f"The framework shows its error overlay: {quoted(text, 400)}.", "", (node.box,)
            )
    for index, line in enumerate(snapshot.lines):
        is_announced = _OVERLAY_TEXT.match(line.text) and (index == 0 or _is_in_overlay(line, snapshot))
        if not line.is_in_list and (is_announced or (_STACK.search(line.text) and _is_in_overlay(line, snapshot))):
            text = " ".join(each.text for each in snapshot.lines[index : index + 4])
            return Finding(Rule.OVERLAY, f"The page shows a build error: {quoted(text, 400)}.", "", (line.box,))
    return None


def _is_in_overlay(line: TextLine, snapshot: PageSnapshot) -> bool:
    return any(node.floating and node.box.width > snapshot.width / 2 for node in line.ancestors)


def _error_line(snapshot: PageSnapshot) -> TextLine | None:
    """Returns the line in which the page reports its own failure, if there is one."""
    content = [line for line in snapshot.lines if not line.is_site_frame] or list(snapshot.lines)
    if not content:
        return None
    if _RAW_ERROR.match(content[0].text) and not _is_an_article(content):
        return content[0]
    words = sum(line.words for line in content)
    largest = max(item.size for line in content for item in line.items)
    is_about_failures = content[0].is_heading and len(content) > 3 and _ABOUT_FAILURES.search(content[0].text)
    for index, line in enumerate(content):
        if is_about_failures and (
            snapshot.is_in_a_series(line.items[0]) or sum(each.is_heading for each in content) > 2
        ):
            continue
        is_title = line.items[0].size == largest and (index < 3 or line.is_heading)
        if line.is_in_list or (line.is_code and index):
            continue
        if _STATUS.fullmatch(line.text) and words <= _SHORT_PAGE_WORDS and (is_title or len(content) <= 3):
            if not _is_just_a_number(line, content):
                return line
        elif (crash := _CRASH.match(line.text)) and line.words <= 30:
            stands_alone = not re.match(r"\s*[\w?]", line.text[crash.end() :])
            reads_as_message = stands_alone or not line.is_heading or len(content) <= 3
            if words <= _SHORT_PAGE_WORDS and reads_as_message:
                return line
            is_quoted = line.within(frozenset(("article", "blockquote", "q", "a")))
            if not line.is_heading and not is_quoted:
                return line
            if stands_alone and not _is_an_article(content[index:]):
                return line
        elif len(content) <= _TINY_PAGE_LINES and words <= _SHORT_PAGE_WORDS / 2 and _states_an_error(line):
            return line
    return None


def _states_an_error(line: TextLine) -> bool:
    is_hypothetical = re.search(r"\b(?:if|when|what|why|how|nothing.*wrong|no)\b", line.text, re.IGNORECASE)
    return bool(_ERROR_PHRASE.search(line.text)) and not is_hypothetical


def _is_an_article(lines: list[TextLine]) -> bool:
    prose = sum(line.words for line in lines if line.words >= 12 and line.within(frozenset(("p",))))
    return lines[0].is_heading and prose > 40


def _is_just_a_number(line: TextLine, content: list[TextLine]) -> bool:
    """Returns whether a bare 404 is only a number, such as a count of orders. An error page says more."""
    error_words = re.compile(r"found|exist|error|wrong|lost|missing|sorry|home|go back|again", re.IGNORECASE)
    return line.text.isdecimal() and len(content) > 1 and not any(error_words.search(other.text) for other in content)
