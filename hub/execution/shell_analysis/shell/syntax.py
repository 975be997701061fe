"""Defines the syntax tree of a shell command."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Text:
    """This is literal text in a word."""

    value: str
    quoted: bool


@dataclass(frozen=True)
class Variable:
    """This is `$name`, or `${name}` with an optional operator and operand, as in `${name:-default}`."""

    name: str
    quoted: bool
    operator: str = ""
    operand: "Word | None" = None


@dataclass(frozen=True)
class Substitution:
    """This is a command inside a word: `$(…)`, backticks, `<(…)` or `>(…)`."""

    script: str
    quoted: bool
    is_file: bool = False
    """This is true for `<(…)` and `>(…)`, which expand to the name of a pipe and not to the output."""


@dataclass(frozen=True)
class Arithmetic:
    """This is an arithmetic expansion, `$((…))`."""

    expression: "Word"


Part = Text | Variable | Substitution | Arithmetic


@dataclass(frozen=True)
class Word:
    """This is one word before expansion. `source` is its text as it was written."""

    parts: tuple[Part, ...]
    source: str


@dataclass(frozen=True)
class Redirect:
    """This is one redirect, such as `2> file`."""

    descriptor: str
    operator: str
    target: Word
    """For a here-document, the target is its body."""


@dataclass
class SimpleCommand:
    """This is one program with its assignments, arguments and redirects."""

    words: list[Word] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)


@dataclass(frozen=True)
class Sequence:
    """These commands run one after another."""

    steps: tuple["ShellCommand", ...]


@dataclass(frozen=True)
class Chain:
    """These commands are joined by `&&` and `||`."""

    first: "ShellCommand"
    rest: tuple[tuple[str, "ShellCommand"], ...]
    """Each command is paired with the `&&` or `||` before it."""


@dataclass(frozen=True)
class Pipeline:
    """These commands are joined by `|`."""

    stages: tuple["ShellCommand", ...]


@dataclass(frozen=True)
class Subshell:
    """This command runs in brackets or in the background, so it cannot change the shell's state."""

    body: "ShellCommand"


@dataclass(frozen=True)
class Negation:
    """This is `! command`, which swaps success and failure."""

    body: "ShellCommand"


@dataclass(frozen=True)
class Redirected:
    """This is a loop or a group with redirects that apply to all of it."""

    body: "ShellCommand"
    redirects: tuple[Redirect, ...]


@dataclass(frozen=True)
class If:
    """This is an `if` statement. An `elif` is another `If` in `otherwise`."""

    condition: "ShellCommand"
    then: "ShellCommand"
    otherwise: "ShellCommand"


@dataclass(frozen=True)
class CaseStatement:
    """This is a `case` statement. `words` holds the tested word and all the patterns."""

    words: tuple[Word, ...]
    branches: tuple["ShellCommand", ...]


@dataclass(frozen=True)
class For:
    """This is a `for` loop over a list of words."""

    variable: str
    values: tuple[Word, ...]
    body: "ShellCommand"


@dataclass(frozen=True)
class While:
    """This is a `while` or `until` loop, or a `for ((…))` loop."""

    condition: "ShellCommand"
    body: "ShellCommand"
    until: bool = False


@dataclass(frozen=True)
class Function:
    """This is the definition of a shell function."""

    name: str
    body: "ShellCommand"
    source: str


@dataclass(frozen=True)
class Unparsed:
    """This is text that could not be parsed, with the reason."""

    reason: str
    source: str


ShellCommand = (
    SimpleCommand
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
