"""Shortens a command's output for quoting. Text is left out, with an ellipsis in its place, and never reworded."""


def excerpt(output: str, most_characters: int, most_lines: int | None = None) -> str:
    """Returns the last lines that fit. A long line keeps its start and its end.

    Mask secrets first: a cut could leave half of one, which no mask would match.
    """
    lines = output.split("\n")
    kept: list[str] = []
    characters_left = most_characters
    for line in reversed(lines):
        shown = _without_middle(line, most_characters // 2)
        characters_left -= len(shown) + 1
        if characters_left < 0 or len(kept) == most_lines:
            kept.append("…")
            break
        kept.append(shown)
    return "\n".join(reversed(kept))


def _without_middle(line: str, longest: int) -> str:
    if len(line) <= longest:
        return line
    end = longest // 3
    return f"{line[: longest - end - 1]}…{line[-end:]}"
