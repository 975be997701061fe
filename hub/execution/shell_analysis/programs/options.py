"""Telling options from operands, as getopt does: clusters, `--name=value` and abbreviations."""

from dataclasses import dataclass, field


@dataclass
class Options:
    given: list[tuple[str, str | None]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)

    def has(self, names: str) -> bool:
        """`names` are options with spaces between. A long one also matches when it is abbreviated."""
        return any(_is_among(name, names) for name, _ in self.given)

    def values(self, names: str) -> list[str]:
        return [value for name, value in self.given if value is not None and _is_among(name, names)]

    def only(self, names: str) -> bool:
        return all(name in names.split() for name, _ in self.given)


def _is_among(option: str, names: str) -> bool:
    return any(option == name or (option.startswith("--") and name.startswith(option)) for name in names.split())


def parse_options(
    args: list[str], valued: str = "", *, attached: str = "", plain: str = "", stop_at_operand: bool = False
) -> Options:
    """`valued` options take a value, and `attached` ones only in the same word.

    `plain` names whole options that would be mistaken for the abbreviation of a valued one.
    """
    options = Options()
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            options.operands += rest
        elif arg.startswith("--"):
            name, equals, value = arg.partition("=")
            takes_next = not equals and _is_among(name, valued) and name not in plain.split()
            options.given.append((name, value if equals else next(rest, None) if takes_next else None))
        elif arg.startswith("-") and arg != "-":
            for position, letter in enumerate(arg[1:], 2):
                name = f"-{letter}"
                if name in attached.split() or name in valued.split():
                    options.given.append((name, arg[position:] or (next(rest, None) if name in valued.split() else "")))
                    break
                options.given.append((name, None))
        else:
            options.operands += [arg, *rest] if stop_at_operand else [arg]
    return options
