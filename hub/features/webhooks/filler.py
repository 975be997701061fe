"""The process that fills in templates, one JSON line for another. Its limits end it, and never the hub."""

import json
import resource
import signal
import sys
from contextlib import suppress
from typing import Any

from jinja2 import ChainableUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

CPU_SECONDS = 1
MEMORY = 512 * 2**20
LONGEST_VALUE = 20_000
LONGEST_TEXT = 100_000
_VARIABLES = {"payload", "event"}


class Environment(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """`payload.items` is the payload's field where it has one, and not the method."""
        return obj[attribute] if isinstance(obj, dict) and attribute in obj else super().getattr(obj, attribute)


def fill(source: str, variables: dict[str, Any] | None) -> dict[str, Any]:
    """With no variables it only checks the template."""
    values: list[str] = []

    def shown(value: object) -> str:
        text = json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict | list) else str(value)
        text = "" if value is None else text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…"
        values.append(text)
        return text

    environment = Environment(undefined=ChainableUndefined, finalize=shown)
    tree = environment.parse(source)
    if unknown := meta.find_undeclared_variables(tree) - _VARIABLES:
        raise ValueError(f"there is no variable `{min(unknown)}`, only `payload` and `event`")
    template = environment.from_string(source)
    values.clear()
    pieces = []
    length = 0
    for piece in () if variables is None else template.generate(variables):
        pieces.append(piece)
        if (length := length + len(piece)) > LONGEST_TEXT:
            raise ValueError(f"it gives more than {LONGEST_TEXT:,} characters")
    return {"text": "".join(pieces).strip(), "values": [value for value in dict.fromkeys(values) if value]}


def main() -> None:
    # A service manager signals every process at once. This one ends with its input, and so fails no delivery.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # macOS refuses this limit.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    for line in sys.stdin.buffer:
        request = json.loads(line)
        # The signal is not handled, so it ends even a calculation that never returns to Python.
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            answer = fill(**request)
        except TemplateSyntaxError as error:
            answer = {"problem": f"line {error.lineno}: {error.message}"}
        except Exception as error:
            answer = {"problem": str(error)[:300] or type(error).__name__}
        signal.setitimer(signal.ITIMER_PROF, 0)
        sys.stdout.write(json.dumps(answer) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
