"""Reads TASK.md. Every mistake is named with its line."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

from markdown_it.token import Token
from pydantic import Field

from hub.core.errors import InputError
from hub.core.markup import beginning
from hub.features.campaigns.plan_spelling import standard_spelling
from hub.features.campaigns.plan_text import (
    MOST_PHASES,
    PlanError,
    first_line,
    folded,
    front_matter_span,
    headings_in,
    lines_of,
    phases_named,
    tokens_of,
)
from hub.proof.checks import MOST_ENTRIES, Proof, parse_proof
from hub.settings.fields import Duration, Table
from hub.settings.tables import validate_table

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
    text: str
    """The whole plan in the standard spelling, which is what a campaign stores."""

    def before(self, index: int) -> set[int]:
        """The phases that this one follows, directly or not."""
        found = set()
        pending = list(self.phases[index].after)
        while pending:
            if (earlier := pending.pop()) not in found:
                found.add(earlier)
                pending += self.phases[earlier].after
        return found


def parse_plan(text: str, source: str = "TASK.md") -> Plan:
    """Reads a plan as a person or an agent typed it."""
    return parse_stored_plan(standard_spelling(text, source), source)


@lru_cache(maxsize=32)
def parse_stored_plan(text: str, source: str = "TASK.md") -> Plan:
    """Reads the standard spelling alone, so that a running campaign keeps the phases that it began with."""
    lines = lines_of(text, source)
    limits, skipped = _front_matter(lines, source)
    tokens = tokens_of([""] * skipped + lines[skipped:])
    headings = headings_in(tokens)
    blocks = _proof_blocks(tokens, source)
    starts = [(line, name) for markup, line, name in headings if markup == "##"]
    if not starts:
        line = next((line for markup, line, _ in headings if markup not in ("#", "=")), skipped + 1)
        raise PlanError(source, line, "The plan has no phase. Begin each with a heading such as `## Add the cart`.")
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
    return Plan(beginning(title, 200), limits, proof_between(0, starts[0][0]), _ordered(phases, source), text)


def _front_matter(lines: list[str], source: str) -> tuple[Limits, int]:
    """With the number of lines that it takes."""
    span = front_matter_span(lines, source)
    values: dict[str, str] = {}
    for index in span[1:-1]:
        number = index + 1
        if not (written := re.split(r"(?<!\S)#", lines[index], maxsplit=1)[0].strip()):
            continue
        if not (setting := _SETTING.fullmatch(written)):
            raise PlanError(source, number, "Write a key, a colon, a space and a value, such as `attempts: 3`.")
        key = setting[2]
        value = setting[4]
        if key in values:
            raise PlanError(source, number, f"{key} stands twice. Remove one.")
        if value not in _NO_VALUE:
            validate_table(Limits, {key: value}, f"{source}, line {number}")
            values[key] = value
    return validate_table(Limits, values, source), span.stop


def _proof_blocks(tokens: list[Token], source: str) -> list[tuple[int, Proof]]:
    blocks: list[tuple[int, Proof]] = []
    for token in tokens:
        if token.type == "code_block" and re.match(r"\s*(```|~~~)+ *proof", token.content):
            raise PlanError(source, first_line(token), "This proof block is indented, so it is only text. Unindent it.")
        if token.type == "fence" and token.map:
            line = first_line(token)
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
    lines = content.split("\n")
    index = 0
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
        if indexes.setdefault(folded(phase.name), index) != index:
            raise PlanError(source, phase.line, f"Another phase is also named {phase.name!r}. Rename one.")
    written = [phase.name for phase in phases]
    ordered = []
    lines = []
    for index, phase in enumerate(phases):
        body = [(number, line) for number, line in enumerate(phase.text.split("\n"), phase.line) if line.strip()][1:]
        stated = _AFTER.fullmatch(body[0][1]) if body else None
        lines.append(body[0][0] if stated else phase.line)
        after = phases_named(stated[1], written, source, lines[-1]) if stated else (index - 1,) * (index > 0)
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
