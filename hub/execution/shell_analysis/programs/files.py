"""Analyzes the programs that create, change, copy, pack and delete files."""

import os
import re
from dataclasses import dataclass
from itertools import takewhile

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.paths import PathAccess, resolve_path
from hub.execution.shell_analysis.placeholders import SAFE_VALUE
from hub.execution.shell_analysis.programs.invocation import Invocation, by_program_name
from hub.execution.shell_analysis.programs.options import parse_options
from hub.execution.shell_analysis.shell.scope import ScopeResult

REMOTE_PATH = re.compile(r"[\w.@\ufdd0-]+:")


@dataclass(frozen=True)
class FileChangingProgram:
    """This analyzes a program that changes each of its operands in the same way, such as `rm` or `touch`."""

    access: PathAccess
    value_options: str = ""

    def __call__(self, call: Invocation) -> None:
        options = parse_options(call.args, self.value_options)
        call.record_access(self.access, *options.operands)
        call.record_access(PathAccess.LIST, *options.values("--reference -r"))
        call.record_command()


def _mkdir(call: Invocation) -> None:
    FileChangingProgram(PathAccess.WRITE, "-m --mode")(call)
    paths = (resolve_path(name, call.scope.directory) for name in parse_options(call.args, "-m --mode").operands)
    if "-p" in call.args:
        call.collector.created.update(path for path in paths if path)


def _mktemp(call: Invocation) -> ScopeResult:
    options = parse_options(call.args, "-p --suffix")
    folder = "".join(options.values("-p --tmpdir")[-1:])
    if not folder:
        folder = "." if options.operands and not options.has("-t") else "/tmp"
    name = f"{folder}/tmp.{SAFE_VALUE}"
    call.record_access(PathAccess.WRITE, name, *options.operands)
    return call.prints(name)


def _tee(call: Invocation) -> None:
    call.record_access(PathAccess.WRITE, *parse_options(call.args).operands)


def _change_permissions(call: Invocation) -> None:
    """Handles chmod and its like, and treats every operand as a path.

    The first is really a mode or an owner. It is harmless as a path, and a mode such as `-x` is parsed as an option.
    """
    options = parse_options(call.args, "--reference")
    names = options.operands
    call.record_access(
        PathAccess.CHANGE_TREE if options.has("-R --recursive") or "/" in names else PathAccess.WRITE, *names
    )
    call.record_command()


def _copy(call: Invocation) -> None:
    value_options = "-t --target-directory -S --suffix"
    if call.name == "install":
        value_options += " -m --mode -o --owner -g --group"
    options = parse_options(call.args, value_options)
    sources = options.operands
    targets = options.values("-t --target-directory")
    if not targets and (len(sources) > 1 or options.has("-d")):
        targets = sources[-1:]
        sources = sources[:-1]
    if call.name == "mv":
        access = PathAccess.CHANGE_TREE
    elif call.name == "cp" and options.has("-r -R -a --recursive --archive"):
        access = PathAccess.READ_TREE
    else:
        access = PathAccess.READ
    call.record_access(access, *_source_paths(call, sources, targets))
    call.record_access(PathAccess.WRITE, *targets)
    call.record_command()


def _source_paths(call: Invocation, sources: list[str], targets: list[str]) -> list[str]:
    """Returns the sources as paths from the current folder. Those of `ln -s` are relative to the link's folder."""
    if call.name != "ln" or not targets or not parse_options(call.args).has("-s --symbolic"):
        return sources
    target = resolve_path(targets[0], call.scope.directory)
    folder = targets[0] if target and os.path.isdir(target) else targets[0].rpartition("/")[0] or "."  # noqa: PTH112
    return [source if source.startswith("/") else f"{folder}/{source}" for source in sources]


def _dd(call: Invocation) -> None:
    for key, _, name in (arg.partition("=") for arg in call.args):
        if key in ("if", "of"):
            call.record_access(PathAccess.READ if key == "if" else PathAccess.WRITE, name)
    call.record_command()


def _tar(call: Invocation) -> None:
    args = call.args
    if args and not args[0].startswith("-"):
        # In the old style, the letters come first and their values follow in the same order.
        rest = iter(args[1:])
        letters = args[0]
        args = []
        for letter in letters:
            args.append(f"-{letter}")
            if letter in "fCTXIb":
                args.append(next(rest, ""))
        args += rest
    command_options = "-I --use-compress-program --to-command -F --info-script --new-volume-script --rsh-command"
    value_options = (
        "-f --file -C --directory -T --files-from -X --exclude-from --exclude --transform "
        f"--checkpoint-action {command_options}"
    )
    options = parse_options(args, value_options, flags="--checkpoint")
    packs = options.has("-c --create -r --append -u --update -A")
    archives = [name for name in options.values("-f --file") if name != "-"]
    call.record_access(PathAccess.WRITE if packs else PathAccess.READ, *archives)
    call.record_access(PathAccess.READ, *options.values("-T --files-from -X --exclude-from"))
    if any(map(REMOTE_PATH.match, archives)):
        call.record(EffectKind.PUBLISH, "keeps an archive on another machine")
    actions = [action.removeprefix("exec=") for action in options.values("--checkpoint-action")]
    for command in options.values(command_options) + actions:
        call.follow_script(command)
    stages = [call]
    for folder in options.values("-C --directory"):
        stages.append(stages[-1].in_folder(folder))
    if packs:
        access = PathAccess.DELETE if options.has("--remove-files") else PathAccess.READ_TREE
        # Each operand is relative to the `-C` before it, so it is checked in all of those folders.
        for stage in stages:
            stage.record_access(access, *options.operands)
    if not options.has("-t --list") or not options.only("-t --list -f --file -v --verbose -z --gzip -j -J -a"):
        call.record_command()


def _zip(call: Invocation) -> None:
    kept = list(takewhile(lambda arg: arg not in ("-x", "--exclude"), call.args))
    options = parse_options(kept[1:] if call.name != "zip" else kept)
    call.record_access(PathAccess.WRITE, *options.operands[:1])
    call.record_access(PathAccess.READ_TREE, *options.operands[1:])
    call.check_possible_paths(*(arg for arg in call.args if arg.startswith("-o")))
    call.record_command()


def _unzip(call: Invocation) -> None:
    options = parse_options(call.args, "-d -P")
    call.record_access(PathAccess.READ, *options.operands[:1])
    call.record_access(PathAccess.WRITE, *options.values("-d"))
    if not (options.has("-l -p -t -Z") and options.only("-l -p -t -Z -q -v -1")):
        call.record_command()


def _compress(call: Invocation) -> None:
    options = parse_options(call.args, "-S --suffix -o -T")
    only_reads = options.has("-c --stdout -l --list -t --test")
    if options.has("-r --recursive"):
        call.record_access(PathAccess.READ_TREE, *options.operands)
    call.record_access(PathAccess.READ if only_reads else PathAccess.WRITE, *options.operands)
    call.record_access(PathAccess.WRITE, *options.values("-o"))
    if options.has("--rm"):
        call.record_command()


PROGRAMS = by_program_name(
    {
        "rm unlink trash srm rimraf": FileChangingProgram(PathAccess.DELETE),
        "rmdir": FileChangingProgram(PathAccess.WRITE),
        "shred": FileChangingProgram(PathAccess.DELETE, "-n --iterations -s --size"),
        "touch": FileChangingProgram(PathAccess.WRITE, "-d --date -t -r --reference"),
        "truncate fallocate": FileChangingProgram(PathAccess.WRITE, "-s --size -r --reference -l --length"),
        "mkfifo sponge": FileChangingProgram(PathAccess.WRITE, "-m"),
        "mkdir": _mkdir,
        "mktemp": _mktemp,
        "tee": _tee,
        "chmod chown chgrp chattr setfacl": _change_permissions,
        "cp mv ln install": _copy,
        "dd": _dd,
        "tar gtar bsdtar": _tar,
        "zip 7z 7za": _zip,
        "unzip": _unzip,
        "gzip gunzip bzip2 bunzip2 xz unxz zstd": _compress,
    }
)
