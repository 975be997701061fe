"""Separates options from operands as getopt does, with clusters, `--name=value` and abbreviations."""

from dataclasses import dataclass, field


@dataclass
class Options:
    """These are a program's parsed arguments. Each method takes option names in one string, separated by spaces."""

    given: list[tuple[str, str | None]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)

    def has(self, names: str) -> bool:
        """Says whether any of the options was given. A long one also matches when it is abbreviated."""
        return any(_is_among(name, names) for name, _ in self.given)

    def values(self, names: str) -> list[str]:
        return [value for name, value in self.given if value is not None and _is_among(name, names)]

    def only(self, names: str) -> bool:
        """Says whether no option but these was given."""
        return all(name in names.split() for name, _ in self.given)


def _is_among(option: str, names: str) -> bool:
    return any(option == name or (option.startswith("--") and name.startswith(option)) for name in names.split())


def parse_options(
    args: list[str], value_options: str = "", *, attached: str = "", flags: str = "", stop_at_operand: bool = False
) -> Options:
    """Parses a program's arguments. Each string lists option names, separated by spaces.

    `value_options` take a value, and `attached` options take one only in the same word. `flags` names options with no
    value that would otherwise be mistaken for the abbreviation of one with a value.
    """
    options = Options()
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            options.operands += rest
        elif arg.startswith("--"):
            name, equals, value = arg.partition("=")
            takes_next = not equals and _is_among(name, value_options) and name not in flags.split()
            if equals:
                options.given.append((name, value))
            elif takes_next:
                options.given.append((name, next(rest, None)))
            else:
                options.given.append((name, None))
        elif arg.startswith("-") and arg != "-":
            for position, letter in enumerate(arg[1:], 2):
                name = f"-{letter}"
                if name in value_options.split():
                    options.given.append((name, arg[position:] or next(rest, None)))
                    break
                if name in attached.split():
                    options.given.append((name, arg[position:]))
                    break
                options.given.append((name, None))
        else:
            options.operands += [arg, *rest] if stop_at_operand else [arg]
    return options
