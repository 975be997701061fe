"""The options that mean the same wherever a command starts work."""

from typing import Annotated

import typer

ToOption = Annotated[
    str | None,
    typer.Option("--to", metavar="ADDRESS", help="Where it answers, such as slack:C0123. Default: the terminal."),
]
WorkspaceOption = Annotated[
    str | None, typer.Option("--workspace", metavar="NAME", help="Where it works. Default: that chat's, or the first.")
]
