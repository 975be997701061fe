"""Plans as people type them.

The parser knows one spelling of a phase, an order, a check and a limit, and takes all else for prose. Here a spelling
with one possible meaning is rewritten to that one, and whatever else looks like one of the four is refused.
"""

import difflib
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from markdown_it.token import Token

from hub.core.errors import InputError
from hub.core.typography import plain_spaces, single_spaces, straight_quotes
from hub.features.campaigns.plan_text import (
    MOST_PHASES,
    PlanError,
    bare,
    comments_in,
    first_line,
    folded,
    front_matter_span,
    headings_in,
    lines_of,
    phases_named,
    tokens_of,
)
from hub.proof.checks import Proof, parse_proof

_LONGEST_LINE = 1000
"""Only this many characters of a line are examined."""
_BULLETS = re.compile(r"(?: ?(?:[>|•◦▪●]|(?:[-*+–—]|\d{1,3}[.)]|\[[ xX]\]|#{1,6}) ))* ?")
_LABELLED = re.compile(r"""[(\[{"'*_` ]*+([A-Za-z][A-Za-z _-]{0,24}?)["'*_` ]*+[:：=|][*_ ]*+(.*)""")

_HEADING_WITH_NO_SPACE = re.compile(r" {0,3}## ?([^#\s].*)")
_DISGUISED_HEADING = re.compile(r"[*_]{0,2}(?:##|\\#\\?#|＃＃)(?![#＃])(?!\\#) ?\w")
_NUMBERED_PHASE = re.compile(r"[*_]*phase (\d+)(?!\.?\d)", re.IGNORECASE)

_ORDER_LABELS = ("after", "runs after", "depends on", "dependencies", "requires", "needs", "follows", "blocked by")
_ORDER_WITH_NO_COLON = re.compile(r"[*_`(]*(after|depends on|blocked by)[*_` ]+(.+)", re.IGNORECASE)
_ORDER_IN_HEADING = re.compile(r"\W(after|depends on): *(.+)", re.IGNORECASE)

_LIMIT_KEYS = ("attempts", "budget_usd", "time")
_LIMIT_LABELS = ("attempts", "tries", "retries", "budget", "budget usd", "time", "time limit")
_AMOUNT = re.compile(r"""["'`$]*\d[\d.]*(?: ?[a-zA-Z$]{1,7}\d*){0,2}["'`*_. ]*(?:$|[,;#(|}])""")

_PROOF_MARK = re.compile(r"(?<![\w./-])proof(?:\.toml)?(?![\w./-])", re.IGNORECASE)
_SAMPLE_MARKS = frozenset(("text", "txt", "markdown", "md", "example"))
_CHECK_TABLE = re.compile(r"^ *\[\[? *checks? *\]\]? *(?:$|#|\w+ *=)", re.IGNORECASE | re.MULTILINE)
_CHECK_KEY = re.compile(r"^[ -]*(?:run|route|selector|request|absent) *[=:]", re.MULTILINE)
_LOOSE_FENCE = re.compile(r"""(?:\\?[`~'´]){2,} ?proof(?:\.toml)?(?: ?$| \[)""", re.IGNORECASE)
_MARK_THE_BLOCK = "Put it in a block that begins with ```proof, or with ```text if it is only an example."
_MISPLACED_ORDER = "This order would not count. Write it once, as the first line of its phase: `after: NAME, NAME`."
_MISPLACED_LIMIT = (
    "This limit would not count. Put attempts, budget_usd and time at the top of the file, between two `---` lines."
)


def standard_spelling(text: str, source: str) -> str:
    """Rewrites a plan as the parser reads it. Lines keep their numbers, so errors name the writer's own."""
    lines = lines_of(text, source)
    typed = list(lines)
    _rewrite_toml_front_matter(lines, source)
    _rewrite_headings_and_fences(lines, source)
    plan = _Draft(lines, source)
    if 0 < len(plan.names) <= MOST_PHASES:
        plan.rewrite_orders()
        plan.refuse_what_would_be_dropped()
    return text if lines == typed else "\n".join(lines)


@dataclass(frozen=True, slots=True)
class _Line:
    """A line of prose or a heading."""

    number: int
    text: str
    begins_block: bool
    is_nested: bool
    """Whether it stands in a list or a quotation."""


class _Draft:
    """A plan whose headings and fences are already in the standard spelling."""

    def __init__(self, lines: list[str], source: str) -> None:
        self._lines = lines
        self._source = source
        self._body = _without_front_matter(lines, source)
        self._tokens = tokens_of(self._body)
        self._headings = headings_in(self._tokens)
        self._starts = [line for markup, line, _ in self._headings if markup == "##"]
        self.names = [name for markup, _, name in self._headings if markup == "##"]
        self._folded_names = [bare(folded(name)) for name in self.names]
        self._hidden = {index + 1 for comment in comments_in(self._body) for index in comment}
        self._prose = {line.number: line for line in self._read_prose()}
        self._orders: set[int] = set()

    def rewrite_orders(self) -> None:
        """Rewrites a phase's leading `after:` that is a bullet, in emphasis or backticks, or below a comment."""
        for start in self._starts:
            filled = (number for number in range(start + 1, len(self._lines) + 1) if self._body[number - 1].strip())
            number = next((number for number in filled if number not in self._hidden), 0)
            if number not in self._prose or number in self._starts:
                continue
            text = _as_prose(self._body[number - 1])
            label, value = _label_and_value(text)
            if label != "after" or "|" in text[:10]:
                continue
            try:
                phases_named(value, self.names, self._source, number)
            except PlanError:
                # With a capital, it may begin a sentence.
                if "after" in text[:10]:
                    raise
                continue
            self._orders.add(number)
            if any(above in self._hidden for above in range(start, number)):
                self._lines.insert(start, f"after: {value}")
                del self._lines[number]
            else:
                self._lines[number - 1] = f"after: {value}"

    def refuse_what_would_be_dropped(self) -> None:
        """Raises for the first line that looks like a phase, order, check or limit, and would be read as prose."""
        found = [
            *self._mistakes_in_comments(),
            *self._mistakes_in_headings(),
            *self._mistakes_in_code(),
            *self._mistakes_in_prose(),
        ]
        if found:
            raise PlanError(self._source, *min(found))

    def _read_prose(self) -> Iterator[_Line]:
        for token in self._tokens:
            if token.type == "inline" and token.map:
                for index in range(*token.map):
                    text = _as_prose(self._body[index][:_LONGEST_LINE])
                    yield _Line(index + 1, text, index == token.map[0], token.level > 1)

    def _mistakes_in_comments(self) -> Iterator[tuple[int, str]]:
        for comment in comments_in(self._body):
            inside, _, rest = "\n".join(self._body[comment.start : comment.stop]).partition("-->")
            if re.search(r"\n *<!--", inside):
                yield comment.start + 1, "This comment never ends, so it hides what follows. Close it with -->."
            rest = rest.strip()[:_LONGEST_LINE]
            if rest.startswith(("##", "```", "~~~")) or _label_and_value(rest)[0] in ("after", *_LIMIT_LABELS):
                yield comment.stop, "The comment hides the rest of its line. Move that to a line of its own."

    def _mistakes_in_headings(self) -> Iterator[tuple[int, str]]:
        proofs = [first_line(token) for token in self._tokens if _is_proof(token)]
        for markup, line, name in self._headings:
            if markup == "##":
                order = _ORDER_IN_HEADING.search(name[:_LONGEST_LINE])
                if order and self._names_phases(order[2]):
                    yield line, "An order in a heading does not count. Write `after: NAME` on the line below it."
            elif markup == "-" and self._is_underlined_name(line, name):
                yield line, "An underlined heading begins no phase. Write `## NAME`, or a blank line above the rule."
            elif markup in ("#", "=") and line > self._starts[0]:
                end = next((start for start in self._starts if start > line), len(self._lines))
                if any(line < proof < end for proof in proofs):
                    yield line, "This heading has checks, but begins no phase. Write `## NAME`, or `### NAME`."
        for token in self._tokens:
            if token.type == "heading_open" and token.markup == "##" and token.level > 0:
                line = first_line(token)
                if not self._body[line - 1].lstrip().startswith(">"):
                    yield line, "This heading is part of a list, so it begins no phase. Begin its line with `##`."

    def _is_underlined_name(self, line: int, name: str) -> bool:
        """Whether an underlined heading was meant as one. Markdown also takes a sentence above a rule for one."""
        is_one_line = line + 1 not in self._prose
        is_sentence = len(name) > 80 or name.endswith((".", "!", "?", ":", "。")) or bool(_label_and_value(name)[0])
        following = (number for number in range(line + 2, len(self._body) + 1) if self._body[number - 1].strip())
        below = next(following, None)
        has_text = below is not None and below not in self._starts
        return is_one_line and not is_sentence and has_text and line - 1 not in self._starts

    def _mistakes_in_code(self) -> Iterator[tuple[int, str]]:
        for token in self._tokens:
            if token.type not in ("fence", "code_block") or _is_proof(token):
                continue
            line = first_line(token)
            content = straight_quotes(plain_spaces(token.content)).replace("\t", " ")
            if token.type == "fence" and _swallows_a_block(token):
                yield line, f"This code block never ends. Close it with {token.markup[:20]}."
            elif _is_sample(token):
                continue
            elif _holds_checks(content, token.info):
                yield line, f"This looks like a check, and would not be run. {_MARK_THE_BLOCK}"
            elif line < self._starts[0] and _holds_limits(content):
                yield line, _MISPLACED_LIMIT
            elif token.info.strip() in ("", "yaml", "yml") and self._is_order(content.strip()[:_LONGEST_LINE]):
                yield line, _MISPLACED_ORDER
            elif token.type == "code_block" and content.lstrip().startswith("## ") and not self._is_announced(line):
                yield line, "This heading is indented, so it begins no phase. Unindent it, or put it in a code fence."

    def _is_announced(self, line: int) -> bool:
        """Whether the text above ends with a colon, as it does before a sample."""
        above = (self._body[index].strip() for index in reversed(range(line - 1)))
        return next(filter(None, above), "").endswith(":")

    def _mistakes_in_prose(self) -> Iterator[tuple[int, str]]:
        labels = {number: _label_and_value(line.text)[0] for number, line in self._prose.items()}
        # "Before:" and "After:" describe a change.
        comparisons = {self._phase_at(number) for number, label in labels.items() if label == "before"}
        for number, line in self._prose.items():
            if number in self._starts or number in self._orders:
                continue
            is_bare_after = line.text.lstrip("`*_").startswith("after:") and line.begins_block
            is_second_after = labels[number] == "after" and (number - 1 in self._orders or is_bare_after)
            # `### After login` titles a part of the phase.
            is_subtitle = not labels[number] and self._body[number - 1].lstrip().startswith("###")
            is_order = self._is_order(line.text) and not is_subtitle
            if is_order or (is_second_after and self._phase_at(number) not in comparisons):
                yield number, _MISPLACED_ORDER
            elif _CHECK_TABLE.match(line.text.strip("`")) or _LOOSE_FENCE.match(straight_quotes(line.text)):
                yield number, f"This looks like a check, and would not be run. {_MARK_THE_BLOCK}"
            elif self._is_limit(line):
                yield number, _MISPLACED_LIMIT
            elif _DISGUISED_HEADING.match(line.text) or self._is_new_numbered_phase(line):
                yield number, "This looks like a phase, but is not one. Begin its line with `##` and a space."
            elif not line.begins_block and self._body[number - 1].lstrip().startswith("## "):
                yield number, "This heading is indented, so it begins no phase. Unindent it."

    def _phase_at(self, line: int) -> int:
        """The index of the phase that holds the line, or -1 above the first."""
        return bisect_right(self._starts, line) - 1

    def _is_order(self, text: str) -> bool:
        """Whether it says which phases to follow. "Depends on: the payment API" is prose."""
        label, value = _label_and_value(text)
        if _is_one_of(label, _ORDER_LABELS):
            is_explicit = label in ("after", "depends on") and bare(folded(value)) in ("none", "nothing")
            return is_explicit or self._names_phases(value)
        # "After login:" introduces what follows it.
        if text.rstrip("*_ ").endswith((":", "：")):
            return False
        loose = _ORDER_WITH_NO_COLON.fullmatch(text)
        return bool(loose and self._names_phases(loose[2]))

    def _names_phases(self, text: str) -> bool:
        """Whether the text consists of names of this plan's phases, allowing for slight misspellings."""
        whole = bare(folded(text).strip("()[] "))
        if whole == "start" or _is_one_of(whole, self._folded_names):
            return True
        items = [bare(item.strip("()[]")) for item in re.split(r", and |, ?| and | & ", whole)]
        return all(re.fullmatch(r"phase \d+", item) or _is_one_of(item, self._folded_names) for item in items)

    def _is_limit(self, line: _Line) -> bool:
        """Whether the line sets a limit. In a phase only exact keys count, as its text may be about time."""
        label, value = _label_and_value(straight_quotes(line.text))
        if not _AMOUNT.match(value):
            return False
        if line.number < self._starts[0]:
            return _is_one_of(label.removeprefix("max "), _LIMIT_LABELS)
        is_exact_key = line.text.startswith(_LIMIT_KEYS) and label in _LIMIT_KEYS
        return label == "budget usd" or (is_exact_key and not line.is_nested)

    def _is_new_numbered_phase(self, line: _Line) -> bool:
        """Whether the line is like `### Phase 2` or `**Phase 2**`, and no phase has that number."""
        written = self._body[line.number - 1].strip()
        is_heading = written.startswith("#") or (written.startswith("**") and written.endswith("**"))
        is_title = line.number < self._starts[0] and written.startswith("# ")
        numbered = _NUMBERED_PHASE.match(line.text)
        if not numbered or not is_heading or is_title:
            return False
        existing = (_NUMBERED_PHASE.match(name) for name in self.names)
        return numbered[1] not in {match[1] for match in existing if match}


def _without_front_matter(lines: list[str], source: str) -> list[str]:
    end = front_matter_span(lines, source).stop
    return [""] * end + lines[end:]


def _rewrite_toml_front_matter(lines: list[str], source: str) -> None:
    """Turns `key = value` front matter between `+++` lines into the standard kind, in place."""
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if lines[first].strip() != "+++":
        return
    last = next((index for index in range(first + 1, len(lines)) if lines[index].strip() == "+++"), None)
    if last is None:
        raise PlanError(source, first + 1, "The front matter never ends. Close it with a line of three plus signs.")
    lines[first] = "---"
    lines[last] = "---"
    for index in range(first + 1, last):
        lines[index] = re.sub(r"""^(\s*+[\w"'-]++)\s*+=\s*""", r"\1: ", lines[index])


def _rewrite_headings_and_fences(lines: list[str], source: str) -> None:
    """Fixes, in place, `##Name`, a heading with pasted spaces, and a fence marked `proof.toml`."""
    for token in tokens_of(_without_front_matter(lines, source)):
        if token.type == "paragraph_open" and token.map:
            for index in range(*token.map):
                if heading := _HEADING_WITH_NO_SPACE.fullmatch(plain_spaces(lines[index])):
                    lines[index] = f"## {heading[1]}"
        elif token.type == "fence" and not _is_proof(token) and _names_the_proof_file(token):
            index = first_line(token) - 1
            lines[index] = lines[index].partition(token.markup)[0] + token.markup + "proof"


def _names_the_proof_file(fence: Token) -> bool:
    return bool(_PROOF_MARK.search(plain_spaces(fence.info))) and not _is_sample(fence)


def _is_sample(fence: Token) -> bool:
    return not _SAMPLE_MARKS.isdisjoint(fence.info.lower().split())


def _as_prose(line: str) -> str:
    """The line with plain spaces, and without its bullet or a comment at its end."""
    text = _BULLETS.sub("", single_spaces(line).strip(), count=1)
    return text.rpartition("<!--")[0].strip() if text.endswith("-->") else text


def _is_proof(token: Token) -> bool:
    return token.type == "fence" and "proof" in token.info.lower().split()


def _label_and_value(text: str) -> tuple[str, str]:
    """Splits a line such as `**Depends on:** Cart`. The label is in lower case, and empty if there is none."""
    labelled = _LABELLED.fullmatch(text)
    if not labelled:
        return "", ""
    return re.sub("[ _-]+", " ", labelled[1].lower()).strip(), labelled[2].strip()


def _is_one_of(word: str, known: Collection[str]) -> bool:
    """Whether the word is among the known ones, or is a slight misspelling of one."""
    return word in known or (0 < len(word) <= 200 and bool(difflib.get_close_matches(word, known, n=1, cutoff=0.8)))


def _swallows_a_block(fence: Token) -> bool:
    """Whether the fence was left open, so that it hides the next block and the headings between them."""
    opening = re.search(rf"^ {{0,3}}{fence.markup}{fence.markup[0]}*+ *+(\w+)", fence.content, re.MULTILINE)
    return bool(opening and (opening[1].lower() == "proof" or "\n## " in f"\n{fence.content}"))


def _settings_in(content: str) -> list[str]:
    """The lines of a code block, less blank ones, comments and front matter's own marks."""
    lines = (line.strip()[:_LONGEST_LINE] for line in content.split("\n"))
    return [line for line in lines if line not in ("", "---", "+++") and not line.startswith("#")]


def _holds_checks(content: str, info: str) -> bool:
    """Whether a code block looks like proof. Other programs' TOML has `app` and `checks` too, with other keys."""
    settings = _settings_in(content)
    has_check_key = bool(_CHECK_KEY.search(content))
    if has_check_key and _is_one_of(info.strip().lower(), ("proof", "check")):
        return True
    if not settings or not settings[0].startswith("["):
        return False
    if "[[check]]" in settings or (has_check_key and _CHECK_TABLE.search(content)):
        return True
    try:
        return parse_proof(content, "") != Proof()
    except InputError:
        return False


def _holds_limits(content: str) -> bool:
    """Whether a code block looks like the plan's front matter."""
    settings = [_label_and_value(line) for line in _settings_in(content)]
    are_limits = [bool(_AMOUNT.match(value)) and _is_one_of(label, _LIMIT_LABELS) for label, value in settings]
    return any(label == "budget usd" for label, _ in settings) or (bool(settings) and all(are_limits))
