"""Finds values such as `undefined` that a program leaked into the page, and ignores text that is about them."""

import html
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hub.core.markup import beginning, counted, ending
from hub.proof.checks import Rule
from hub.proof.errors import LimitExceeded
from hub.proof.rules.finding import Finding
from hub.proof.snapshot import ItemKind, PageSnapshot, TextLine, VisibleItem, is_code, quoted, text_of, words_of

_VALUE = re.compile(
    r"(?<![^\W\d])(?:NaN|undefined|null)+(?:(?![^\W\d])|(?=(?:px|ms|[smhdkx]|min|[kKMG]i?B|km|kg)\b))"
    r"|\[object [A-Z]\w+\]|Invalid [Dd]ate(?:Time)?\b|<[\w.]+ object at 0x[0-9a-f]+>|<(?:bound method|QuerySet) "
    r"|(?<=[$€£])-?Infinity\b|\bInfinity(?= ?%)|(?<![\w-])-Infinity\b|(?<=: )Infinity$"
)
_AMBIGUOUS_VALUE = re.compile(r"\b(?:Infinity|UNDEFINED|Undefined|NAN|NULL|undefined\w+|\w+undefined)\b")
"""These are leaks only where none of the page's files holds the word."""
_TEMPLATE = re.compile(
    r"\{\{[^{}]{1,80}\}\}|[$#%]\{[\w$][^{}]{0,80}\}|\{%[^%]{1,80}%\}|<%[^%]{1,80}%>|<\?(?:php|=)"
    r"|\[\[ ?[a-z_]\w*(?:\.\w+)+ ?\]\]"
    r"|(?<![\w/{])\{[a-z_]\w{2,30}(?:\.\w+)*\}|%\(\w+\)[sd]|(?<!\S)%[sd](?![\w%])|(?<!\w)(?:__|%)[A-Z][A-Z_]{3,}(?:__|%)"
)
_ABOUT_VALUES = re.compile(
    r"\b(?:javascript|typescript|js|json|sql|python|ieee|programm\w+|types?|typeof|values?|variables?|propert(?:y|ies)|"
    r"pointers?|references?|functions?|operators?|returns?|returned|gives?|yields?|prints?|produces?|becomes?|means?|"
    r"equals?|evaluates?|compar\w+|coerc\w+|handl\w+|avoid\w*|understand\w*|explain\w*|debug\w*|detect\w*|fix\w*|bugs?|"
    r"crash\w*|shows?|shown|showed|displays?|displayed|renders?|rendered|appears?|why|what|how|when|instead|longer|vs|"
    r"versus|checks?|checking|safety|behaviou?r|hypothes[ie]s|void|allow\w*|accepts?|not|never|guide|nullable)\b",
    re.IGNORECASE,
)
_ABOUT_TEMPLATES = re.compile(
    r"\b(?:write|use[sd]?|using|type|insert\w*|put|wrap|templat\w+|placeholders?|variables?|syntax|tags?|tokens?|"
    r"braces|interpolat\w+|replaced?|becomes?|expands?|such as|e\.g|example|fix\w*|literal\w*)\b",
    re.IGNORECASE,
)
_BEFORE_A_VALUE = re.compile(
    r"(?:[$€£¥#@=]\s?|\d[ /:-]*|\b(?:hello|hi|dear|welcome(?: back)?|signed in as|you have|morning|evening),? )$",
    re.IGNORECASE,
)
_AFTER_A_VALUE = re.compile(
    r"\s?(?:[%€°]|[/:-](?:\d|NaN)|(?:px|ms|[kmg]i?b|km|kg|mins?|(?:second|minute|hour|day|week|item|result)s?)\b)",
    re.IGNORECASE,
)
_PREPOSITION = re.compile(r"(?:\b(?:to|by|for|from|at|on|since|until|have|has)|,) $")
_COUNTED = re.compile(r"(?: \w+)? \w{3,}s\b")
_PROGRAMMING = re.compile(r"\b(?:javascript|typescript|sql|json|typeof|falsy|coercion|glossary)\b", re.IGNORECASE)
_REFERENCE = re.compile(r"\b(?:expression|result|type|default|parameter|prop|option|return|example)s?\b", re.IGNORECASE)
_QUOTES = "\"'`“”‘’«»„"
_MAX_TOKENS = 200
_MAX_MATCHES_PER_TOKEN = 20
_MIN_PROSE_WORDS = 9
"""A line with at least this many words counts as prose."""


@dataclass(frozen=True)
class LeakCandidate:
    """A candidate is a token on the page that looks like a leaked value or an unfilled template, with its context."""

    line: TextLine
    run: tuple[VisibleItem, ...]
    """The adjacent texts of the element that contains the token."""
    token: str
    before: str
    after: str
    is_template: bool

    @property
    def rest(self) -> str:
        return _TEMPLATE.sub(" ", _VALUE.sub(" ", f"{self.before} {self.after}"))


def find_candidates(snapshot: PageSnapshot) -> list[LeakCandidate]:
    found: list[LeakCandidate] = []
    for line in snapshot.lines:
        runs = [tuple(run) for _, run in itertools.groupby(line.items, lambda item: item.key.rpartition(".")[0])]
        for index, run in enumerate(runs):
            if not is_code(snapshot.ancestors(run[0].key)):
                found += _candidates_in(line, runs, index)
    return found


def find_leaks(snapshot: PageSnapshot, found: Sequence[LeakCandidate], sources: Sequence[str]) -> Iterator[Finding]:
    """Yields a finding for each token that is not meant to be on the page.

    `sources` are the files that the page was made from. Text that is in none of them was assembled by a program.
    """
    source_words = _as_words(sources)
    found = [
        each
        for each in found
        if not _AMBIGUOUS_VALUE.fullmatch(each.token) or _is_absent_from_sources(each, source_words)
    ]
    assembled = {id(each) for each in found if not each.is_template and _was_assembled(each, source_words)}
    topics = {each.is_template for each in found if id(each) not in assembled and _is_discussed(each)}
    titles = " ".join(line.text for line in snapshot.lines if line.is_heading or line.within(frozenset(("th",))))
    if _ABOUT_TEMPLATES.search(_TEMPLATE.sub("", titles)):
        topics.add(True)  # The set holds values of `is_template`, so True stands for templates.
    questions = " ".join(line.text for line in snapshot.lines if line.text.endswith("?"))
    is_reference = bool(_PROGRAMMING.search(f"{titles} {questions}")) or len(set(_REFERENCE.findall(titles))) > 1
    leaks: dict[str, list[LeakCandidate]] = {}
    for each in found:
        is_the_topic = each.is_template in topics or (is_reference and not _is_absent_from_sources(each, source_words))
        if id(each) in assembled or not _is_intended(each, is_the_topic):
            leaks.setdefault(each.token, []).append(each)
    for token, places in leaks.items():
        more = f", and in {counted(len(places) - 1, 'more place')}" if len(places) > 1 else ""
        context = f"{ending(places[0].before, 60)}{token}{beginning(places[0].after, 60)}"
        boxes = tuple(item.box for each in places for item in each.run)
        subject = token + "".join(sorted({re.sub(r"\d", "", each.rest).strip()[:40] for each in places})[:3])
        yield Finding(Rule.LEAK, f"The page shows {token} in {quoted(context, 160)}{more}.", subject, boxes)


def _candidates_in(line: TextLine, runs: list[tuple[VisibleItem, ...]], index: int) -> Iterator[LeakCandidate]:
    text = text_of(runs[index])
    for pattern in (_VALUE, _TEMPLATE, _AMBIGUOUS_VALUE):
        for match in _first_matches(pattern, text):
            start = len(text_of(itertools.chain(*runs[: index + 1]))) - len(text) + match.start()
            before = line.text[:start]
            after = line.text[start + len(match[0]) :]
            # The text of a field is the reader's own, or a template for them to edit.
            if runs[index][0].kind is not ItemKind.FIELD or pattern is not _TEMPLATE or match[0] == text:
                yield LeakCandidate(line, runs[index], match[0], before, after, pattern is _TEMPLATE)


def _first_matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Returns the first few of each token, so that a harmless one that repeats does not hide another."""
    counts: Counter[str] = Counter()
    for match in pattern.finditer(text):
        counts[match[0]] += 1
        if len(counts) > _MAX_TOKENS:
            raise LimitExceeded(f"One text has more than {_MAX_TOKENS} placeholders, which is the gate's limit.")
        if counts[match[0]] <= _MAX_MATCHES_PER_TOKEN:
            yield match


def _as_words(sources: Sequence[str]) -> str:
    plain = (html.unescape(re.sub(r"\\(?:u[0-9a-fA-F]{4}|[nrt])", " ", source)) for source in sources)
    return f" {' '.join(words_of(' '.join(plain)))} "


def _is_absent_from_sources(candidate: LeakCandidate, source_words: str) -> bool:
    return bool(source_words.strip()) and f" {' '.join(words_of(candidate.token))} " not in source_words


def _was_assembled(candidate: LeakCandidate, source_words: str) -> bool:
    """Returns whether the sources lack the token next to the words that surround it on the page.

    Markup may lie between.
    """
    token = " ".join(words_of(candidate.token))
    before = " ".join(words_of(candidate.before)[-2:])
    after = " ".join(words_of(candidate.after)[:2])
    if not (source_words.strip() and (before or after)):
        return bool(_AMBIGUOUS_VALUE.fullmatch(candidate.token))
    markup = r"(?: \w+){0,12}" if len(words_of(text_of(candidate.run))) < len(words_of(candidate.line.text)) else ""
    pairs = [pair for pair in ((before, token), (token, after)) if all(pair)]
    return not any(re.search(f" {first}{markup} {second} ", source_words) for first, second in pairs)


def _is_discussed(candidate: LeakCandidate) -> bool:
    """Returns whether the candidate's line plainly talks about the token, as a tutorial would."""
    if candidate.before.endswith(tuple(_QUOTES)) and candidate.after.lstrip(".,").startswith(tuple(_QUOTES)):
        return candidate.line.words > 4
    if _follows_a_label(candidate):
        return False
    if candidate.is_template:
        return bool(_ABOUT_TEMPLATES.search(candidate.before if _has_a_unit(candidate) else candidate.rest))
    if not _ABOUT_VALUES.search(candidate.rest):
        return False
    return candidate.line.words > 4 or (
        not _has_a_unit(candidate) and (candidate.line.is_heading or bool(candidate.after))
    )


def _is_intended(candidate: LeakCandidate, is_the_topic: bool) -> bool:
    """Returns whether the page's author seems to have written the token on purpose."""
    line = candidate.line
    if _is_discussed(candidate) or re.search(r"/dev/$|\b(?:non-|not )$", candidate.before, re.IGNORECASE):
        return True
    if _has_a_unit(candidate) or _follows_a_label(candidate):
        return False
    if candidate.is_template:
        return is_the_topic and (line.is_in_list or line.is_heading or line.within(frozenset(("a", "button"))))
    is_validation_message = candidate.token == "Invalid date" and bool(candidate.after.strip(" ."))
    if is_the_topic or is_validation_message or line.within(frozenset(("dt",))):
        return True
    is_a_title = (line.is_heading or line.within(frozenset(("a",)))) and line.words > 2
    is_prose = line.words >= _MIN_PROSE_WORDS or (is_a_title and not _COUNTED.match(candidate.after))
    return is_prose and not _PREPOSITION.search(candidate.before)


def _follows_a_label(candidate: LeakCandidate) -> bool:
    label = candidate.before.rstrip()
    return label.endswith(":") and len(label.split()) <= 4 and len(candidate.after.split()) <= 2


def _has_a_unit(candidate: LeakCandidate) -> bool:
    return bool(_BEFORE_A_VALUE.search(candidate.before) or _AFTER_A_VALUE.match(candidate.after))
