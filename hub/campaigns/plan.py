"""Reads TASK.md. Every mistake is named with its line."""

import difflib
import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pydantic import Field

from hub.core.errors import InputError
from hub.core.markup import shorten
from hub.proof.checks import MOST_ENTRIES, Proof, parse_proof
from hub.settings.fields import Duration, Table
from hub.settings.tables import validate_table

LONGEST_PLAN = 200_000
"""Characters."""
MOST_PHASES = 100
_AFTER = re.compile(r"[ *_]*after[*_ ]*[:：][*_]*\s*(.*)", re.IGNORECASE)
_SETTING = re.compile(r"""(["']?)([\w-]+)\1\s*:\s*+(["']?)(.*)\3""")
_TOO_MANY_CHECKS = f"A campaign may have {MOST_ENTRIES} checks in all. Split it."
_NO_VALUE = ("", "~", "null")


class Limits(Table):
    attempts: int = Field(3, ge=1, le=100)
    budget_usd: float | None = Field(None, gt=0, allow_inf_nan=False)
    time: Duration = 8 * 3600


@dataclass(frozen=True)
class PlannedPhase:
    name: str
    line: int
    text: str
    """Its whole section, heading and checks included."""
    proof: Proof
    after: tuple[int, ...] = ()
    """Indexes of other phases."""


@dataclass(frozen=True)
class Plan:
    title: str
    limits: Limits
    proof: Proof
    """From before the first phase. It applies to them all."""
    phases: tuple[PlannedPhase, ...]

    def before(self, index: int) -> set[int]:
        """The phases that this one follows, directly or not."""
        found, pending = set(), list(self.phases[index].after)
        while pending:
            if (earlier := pending.pop()) not in found:
                found.add(earlier)
                pending += self.phases[earlier].after
        return found


class PlanError(InputError):
    def __init__(self, source: str, line: int, text: str) -> None:
        super().__init__(f"{source}, line {line}: {text}")


@lru_cache(maxsize=32)
def parse_plan(text: str, source: str = "TASK.md") -> Plan:
    if len(text) > LONGEST_PLAN:
        raise InputError(f"{source}: It has more than {LONGEST_PLAN:,} characters. Split it into several campaigns.")
    lines = re.split(r"\r\n?|\n", text.lstrip("\ufeff").replace("\u00a0", " "))
    limits, skipped = _front_matter(lines, source)
    tokens = _tokens([""] * skipped + lines[skipped:])
    headings = [
        (token.markup, _first_line(token), " ".join(tokens[index + 1].content.split()))
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0
    ]
    blocks = _proof_blocks(tokens, source)
    starts = [(line, name) for markup, line, name in headings if markup == "##"]
    if not starts:
        raise PlanError(
            source, skipped + 1, "The plan has no phase. Begin each with a heading such as `## Add the cart`."
        )
    if len(starts) > MOST_PHASES:
        raise PlanError(source, starts[MOST_PHASES][0], f"A plan may have {MOST_PHASES} phases. Split it.")

    def proof_between(first: int, end: int) -> Proof:
        proofs = [proof for line, proof in blocks if first <= line < end]
        # Joining them would drop the checks past the limit.
        if sum(len(proof.checks) for proof in proofs) > MOST_ENTRIES:
            raise PlanError(source, first or 1, _TOO_MANY_CHECKS)
        whole = proofs[0] if proofs else Proof()
        for proof in proofs[1:]:
            whole = whole.extended(proof, trusted=True)
        return whole

    phases = [
        PlannedPhase(name, line, "\n".join(lines[line - 1 : end - 1]).strip(), proof_between(line, end))
        for (line, name), end in zip(starts, [*(line for line, _ in starts[1:]), len(lines) + 1], strict=True)
    ]
    title = next((name for markup, _, name in headings if markup in ("#", "=") and name), phases[0].name)
    return Plan(title[:200], limits, proof_between(0, starts[0][0]), _ordered(phases, source))


def _tokens(lines: list[str]) -> list[Token]:
    """A comment hides what it holds. Other HTML is plain text, as it would swallow the headings and checks below it."""
    for token in MarkdownIt("commonmark").disable("inline").parse("\n".join(lines)):
        if token.type == "html_block" and token.map and re.match(r"\s*<!--.*-->", token.content, re.DOTALL):
            lines[slice(*token.map)] = [""] * (token.map[1] - token.map[0])
    return MarkdownIt("commonmark", {"html": False}).disable("inline").parse("\n".join(lines) + "\n")


def _first_line(token: Token) -> int:
    return (token.map or [0])[0] + 1


def _front_matter(lines: list[str], source: str) -> tuple[Limits, int]:
    """With the number of lines that it takes."""
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if lines[first].strip() != "---":
        return Limits(), 0
    last = next((index for index in range(first + 1, len(lines)) if lines[index].strip() in ("---", "...")), None)
    if last is None:
        raise PlanError(source, first + 1, "The front matter never ends. Close it with a line of three hyphens.")
    values: dict[str, str] = {}
    for number, line in enumerate(lines[first + 1 : last], first + 2):
        if not (written := re.split(r"(?<!\S)#", line, maxsplit=1)[0].strip()):
            continue
        if not (setting := _SETTING.fullmatch(written)):
            raise PlanError(source, number, "Write a key, a colon, a space and a value, such as `attempts: 3`.")
        key, value = setting[2], setting[4]
        if key in values:
            raise PlanError(source, number, f"{key} stands twice. Remove one.")
        if value not in _NO_VALUE:
            validate_table(Limits, {key: value}, f"{source}, line {number}")
            values[key] = value
    return validate_table(Limits, values, source), last + 1


def _proof_blocks(tokens: list[Token], source: str) -> list[tuple[int, Proof]]:
    blocks: list[tuple[int, Proof]] = []
    for token in tokens:
        if token.type == "code_block" and re.match(r"\s*(```|~~~)+ *proof", token.content):
            raise PlanError(
                source, _first_line(token), "This proof block is indented, so it is only text. Unindent it."
            )
        if token.type == "fence" and token.map:
            line = _first_line(token)
            # An open fence would swallow every later phase.
            if token.map[1] - token.map[0] < token.content.count("\n") + 2:
                raise PlanError(source, line, f"This code block never ends. Close it with {token.markup[:20]}.")
            if "proof" in token.info.lower().split():
                if len(blocks) == MOST_ENTRIES:
                    raise PlanError(source, line, f"A plan may have {MOST_ENTRIES} proof blocks. Join some.")
                blocks.append((line, _parse_block(token.content, source, line)))
    return blocks


def _parse_block(content: str, source: str, fence: int) -> Proof:
    try:
        return parse_proof(content, source)
    except InputError as error:
        text = str(error).split("\n")[0].removeprefix(f"{source}: ")
    if told := re.search(r"at line (\d+)", text):
        line = fence + int(told[1])
        raise PlanError(source, line, text.replace(told[0], f"at line {line}"))
    # Validation names a key, such as check[2].count, and no line.
    lines, index = content.split("\n"), 0
    for name, position in re.findall(r"([\w-]+)(?:\[(\d+)\])?", text.partition(": ")[0]):
        naming = [at for at in range(index, len(lines)) if re.search(rf"(^|[\[{{,])\s*{name}\s*[\]=]", lines[at])]
        is_table = bool(naming) and lines[naming[0]].lstrip().startswith("[[")
        index = next(iter(naming[int(position) - 1 if is_table and position else 0 :]), index)
    raise PlanError(source, fence + 1 + index, text)


def _ordered(phases: list[PlannedPhase], source: str) -> tuple[PlannedPhase, ...]:
    indexes: dict[str, int] = {}
    for index, phase in enumerate(phases):
        if not 0 < len(phase.name) <= 200:
            raise PlanError(source, phase.line, "Give the phase a name of up to 200 characters.")
        if indexes.setdefault(_folded(phase.name), index) != index:
            raise PlanError(source, phase.line, f"Another phase is also named {phase.name!r}. Rename one.")
    ordered, lines = [], []
    for index, phase in enumerate(phases):
        body = [(number, line) for number, line in enumerate(phase.text.split("\n"), phase.line) if line.strip()][1:]
        stated = _AFTER.fullmatch(body[0][1]) if body else None
        lines.append(body[0][0] if stated else phase.line)
        after = _named(stated[1], indexes, phases, source, lines[-1]) if stated else (index - 1,) * (index > 0)
        ordered.append(replace(phase, after=after))
    try:
        TopologicalSorter({index: phase.after for index, phase in enumerate(ordered)}).prepare()
    except CycleError as error:
        circle = error.args[1]
        names = " → ".join(phases[index].name for index in circle)
        raise PlanError(
            source, lines[min(circle)], f"Phases wait for each other ({names}). Change an `after:`."
        ) from None
    return tuple(ordered)


def _named(text: str, indexes: dict[str, int], phases: list[PlannedPhase], source: str, line: int) -> tuple[int, ...]:
    """The longest name that fits is taken first, as a name may hold commas."""
    if _bare(_folded(text)) == "start":
        return ()
    words, found, at = text.split(","), [], 0
    lengths = sorted({name.count(",") + 1 for name in indexes}, reverse=True)
    while at < len(words):
        names = ((count, _folded(",".join(words[at : at + count]))) for count in lengths)
        forms = ((count, form) for count, name in names for form in (name, _bare(name)))
        if not (fitting := next(((count, form) for count, form in forms if form in indexes), None)):
            unknown = shorten(words[at], 200)
            nearest = difflib.get_close_matches(unknown, [phase.name for phase in phases], n=1, cutoff=0)[0]
            raise PlanError(
                source, line, f"No phase is named {unknown!r}. Write `start`, or a heading such as {nearest!r}."
            )
        found.append(indexes[fitting[1]])
        at += fitting[0]
    return tuple(dict.fromkeys(found))


def _folded(name: str) -> str:
    """Editors differ in how they store an accent, and in whether they curl an apostrophe."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("’", "'").split())


def _bare(name: str) -> str:
    return name.strip(" .`*_\"'“”")


def require_runnable(plan: Plan, workspace: Proof, source: str) -> None:
    """Refuses a plan whose last gate could not run every check, or whose pages nothing serves."""
    checks = len(workspace.checks) + len(plan.proof.checks)
    for index, phase in enumerate(plan.phases):
        if (checks := checks + len(phase.proof.checks)) > MOST_ENTRIES:
            raise PlanError(source, phase.line, _TOO_MANY_CHECKS)
        proofs = [workspace, plan.proof, phase.proof, *(plan.phases[other].proof for other in plan.before(index))]
        if (phase.proof.routes or plan.proof.routes) and not any(proof.has_app for proof in proofs):
            raise PlanError(
                source,
                phase.line,
                "This phase checks pages, but nothing starts the app. Add an [app] table with `start` to its proof "
                "block, or commit a proof.toml to the workspace.",
            )
