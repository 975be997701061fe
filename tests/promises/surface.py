"""Everything that programs may rely on, a line each. `make promises` adds what is new to surface.txt."""

import asyncio
import enum
import inspect
import re
import tempfile
import typing
from importlib.metadata import entry_points
from pathlib import Path

import typer
from pydantic import BaseModel

from hub import api
from hub.cli.main import app
from hub.features.campaigns.plan import Limits
from hub.proof.checks import Proof
from hub.settings.channels import ENTRY_POINT_GROUP
from hub.settings.schema import Settings
from tests.kit.hub import Office

RELEASED = Path(__file__).with_name("surface.txt")
REQUIRED = " is required"
_INSIDE = " > "


def released():
    return set(RELEASED.read_text().splitlines())


def breaks(old, new):
    """What is gone, and what callers of something old must now give."""
    gone = {f"gone: {line}" for line in old - new if not line.endswith(REQUIRED)}
    demanded = {line for line in new - old if line.endswith(REQUIRED) and line.rpartition(_INSIDE)[0] in old}
    return sorted(gone | {f"new demand: {line}" for line in demanded})


async def current(office):
    async with office.running() as hub:
        pages = {f"http {each.method} {each.resource.canonical}" for each in hub.server.app.router.routes()}
    lines = {
        *(page for page in pages if " HEAD " not in page),
        *_python(),
        *_command_line("nightdesk", typer.main.get_command(app)),
    }
    for owner, model in {"config.toml": Settings, "proof.toml": Proof, "TASK.md": Limits}.items():
        lines |= {owner, *_keys(owner, model)}
    for adapter in entry_points(group=ENTRY_POINT_GROUP):
        lines |= {(owner := f"config.toml channel {adapter.name}"), *_keys(owner, adapter.load().settings)}
    for command in hub.commands:
        words = re.findall(r"(?<![\w-])(?:--)?[a-z]+(?![\w=])", command.arguments)
        lines |= {(owner := f"chat !{command.name}"), *(owner + _INSIDE + word for word in words)}
    for tool in hub.tools:
        lines |= {(owner := f"tool {tool.name}"), *_keys(owner, tool.arguments)}
    for route in hub.server.routes:
        lines |= {
            (owner := f"http {route.method} {route.full_path}"),
            *(f"{owner}{_INSIDE}?{key}" for key in route.query),
        }
        lines |= {*_keys(owner, route.body)} if route.body else set()
    return lines


def _member(owner, name, required=False):
    yield owner + _INSIDE + name
    if required:
        yield owner + _INSIDE + name + REQUIRED


def _keys(owner, kind):
    if inspect.isclass(kind) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield from _member(owner, key := field.alias or name, field.is_required())
            yield from _keys(owner + _INSIDE + key, field.annotation)
    elif inspect.isclass(kind) and issubclass(kind, enum.Enum):
        yield from (f"{owner} = {each.value}" for each in kind)
    elif typing.get_origin(kind) is typing.Literal:
        yield from (f"{owner} = {each}" for each in typing.get_args(kind))
    else:
        for inner in typing.get_args(kind):
            yield from _keys(owner, inner)


def _command_line(owner, command):
    yield owner
    for position, each in enumerate(each for each in command.params if each.param_type_name == "argument"):
        yield from _member(owner, f"argument {position + 1}", each.required)
    for each in (each for each in command.params if each.param_type_name == "option"):
        for flag in (*each.opts, *each.secondary_opts):
            yield from _member(owner, flag, each.required)
    for name, inner in getattr(command, "commands", {}).items():
        yield from _command_line(f"{owner} {name}", inner)


def _python():
    for name in api.__all__:
        yield (owner := f"hub.api.{name}")
        if inspect.isfunction(thing := getattr(api, name)):
            yield from _parameters(owner, thing)
        elif inspect.isclass(thing) and issubclass(thing, BaseModel | enum.Enum):
            yield from _keys(owner, thing)
        elif inspect.isclass(thing):
            yield from _class(owner, thing)


def _class(owner, kind):
    for name in {*vars(kind), *vars(kind).get("__annotations__", ())}:
        member = vars(kind).get(name)
        if name == "__init__" and not getattr(kind, "_is_protocol", False):
            yield from _parameters(owner, member)
        elif not name.startswith("_"):
            yield f"{owner}.{name}"
            if inspect.isfunction(member := getattr(member, "__func__", member)):
                yield from _parameters(f"{owner}.{name}", member)


def _parameters(owner, function):
    given = [each for each in inspect.signature(function).parameters.values() if each.name not in ("self", "cls")]
    for position, each in enumerate(given, 1):
        name = each.name if each.kind is each.KEYWORD_ONLY else f"{position} {each.name}"
        yield from _member(owner, name, each.default is each.empty and each.kind != each.VAR_POSITIONAL)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        lines = asyncio.run(current(Office(folder)))
    if broken := breaks(released(), lines):
        raise SystemExit("\n".join(["This breaks programs that a release could run:", *broken]))
    RELEASED.write_text("".join(f"{line}\n" for line in sorted(lines)))
