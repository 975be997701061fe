"""The parts of a shell command."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Text:
    value: str
    quoted: bool


@dataclass(frozen=True)
class Variable:
    name: str
    quoted: bool
    operator: str = ""
    operand: "Word | None" = None


@dataclass(frozen=True)
class Substitution:
    script: str
    quoted: bool
    is_file: bool = False
    """`<(…)` and `>(…)` give the name of a pipe, not the output."""


@dataclass(frozen=True)
class Arithmetic:
    expression: "Word"


Part = Text | Variable | Substitution | Arithmetic


@dataclass(frozen=True)
class Word:
    parts: tuple[Part, ...]
    source: str


@dataclass(frozen=True)
class Redirect:
    descriptor: str
    operator: str
    target: Word
    """For a here-document, its body."""


@dataclass
class Simple:
    words: list[Word] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)


@dataclass(frozen=True)
class Sequence:
    steps: tuple["Command", ...]


@dataclass(frozen=True)
class Chain:
    first: "Command"
    rest: tuple[tuple[str, "Command"], ...]
    """Each with the `&&` or `||` before it."""


@dataclass(frozen=True)
class Pipeline:
    stages: tuple["Command", ...]


@dataclass(frozen=True)
class Subshell:
    body: "Command"


@dataclass(frozen=True)
class Negation:
    body: "Command"


@dataclass(frozen=True)
class Redirected:
    body: "Command"
    redirects: tuple[Redirect, ...]


@dataclass(frozen=True)
class If:
    condition: "Command"
    then: "Command"
    otherwise: "Command"


@dataclass(frozen=True)
class CaseStatement:
    words: tuple[Word, ...]
    branches: tuple["Command", ...]


@dataclass(frozen=True)
class For:
    variable: str
    values: tuple[Word, ...]
    body: "Command"


@dataclass(frozen=True)
class While:
    condition: "Command"
    body: "Command"
    until: bool = False


@dataclass(frozen=True)
class Function:
    name: str
    body: "Command"
    source: str


@dataclass(frozen=True)
class Unparsed:
    reason: str
    source: str


Command = (
    Simple
    | Sequence
    | Chain
    | Pipeline
    | Subshell
    | Negation
    | Redirected
    | If
    | CaseStatement
    | For
    | While
    | Function
    | Unparsed
)
