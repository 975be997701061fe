"""Programs that create, change, copy, pack and delete files."""

import os
import re
from dataclasses import dataclass
from itertools import takewhile

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.marks import TOKEN
from hub.execution.shell_analysis.paths import PathAccess, locate
from hub.execution.shell_analysis.programs.invocation import Invocation, table
from hub.execution.shell_analysis.programs.options import parse_options
from hub.execution.shell_analysis.shell.scope import ScopeResult

REMOTE = re.compile(r"[\w.@\ufdd0-]+:")


@dataclass(frozen=True)
class Changer:
    access: PathAccess
    valued: str = ""

    def __call__(self, call: Invocation) -> None:
        options = parse_options(call.args, self.valued)
        call.touch(self.access, *options.operands)
        call.touch(PathAccess.LIST, *options.values("--reference -r"))
        call.runs()


def _mkdir(call: Invocation) -> None:
    Changer(PathAccess.WRITE, "-m --mode")(call)
    paths = (locate(name, call.scope.directory) for name in parse_options(call.args, "-m --mode").operands)
    if "-p" in call.args:
        call.findings.made.update(path for path in paths if path)


def _mktemp(call: Invocation) -> ScopeResult:
    options = parse_options(call.args, "-p --suffix")
    folder = "".join(options.values("-p --tmpdir")[-1:]) or (
        "." if options.operands and not options.has("-t") else "/tmp"
    )
    name = f"{folder}/tmp.{TOKEN}"
    call.touch(PathAccess.WRITE, name, *options.operands)
    return call.prints(name)


def _tee(call: Invocation) -> None:
    call.touch(PathAccess.WRITE, *parse_options(call.args).operands)


def _change_rights(call: Invocation) -> None:
    """The first operand is a mode or an owner. As a path it is harmless, and `-x` would hide it anyway."""
    options = parse_options(call.args, "--reference")
    names = options.operands
    call.touch(PathAccess.UPSET if options.has("-R --recursive") or "/" in names else PathAccess.WRITE, *names)
    call.runs()


def _copy(call: Invocation) -> None:
    valued = "-t --target-directory -S --suffix" + (
        " -m --mode -o --owner -g --group" if call.name == "install" else ""
    )
    options = parse_options(call.args, valued)
    sources = options.operands
    targets = options.values("-t --target-directory")
    if not targets and (len(sources) > 1 or options.has("-d")):
        sources, targets = sources[:-1], sources[-1:]
    is_deep = call.name == "cp" and options.has("-r -R -a --recursive --archive")
    call.touch(
        PathAccess.UPSET if call.name == "mv" else PathAccess.READ_TREE if is_deep else PathAccess.READ,
        *_linked(call, sources, targets),
    )
    call.touch(PathAccess.WRITE, *targets)
    call.runs()


def _linked(call: Invocation, sources: list[str], targets: list[str]) -> list[str]:
    """A relative symbolic link is read from the folder that it lies in."""
    if call.name != "ln" or not targets or not parse_options(call.args).has("-s --symbolic"):
        return sources
    target = locate(targets[0], call.scope.directory)
    folder = targets[0] if target and os.path.isdir(target) else targets[0].rpartition("/")[0] or "."  # noqa: PTH112
    return [source if source.startswith("/") else f"{folder}/{source}" for source in sources]


def _dd(call: Invocation) -> None:
    for key, _, name in (arg.partition("=") for arg in call.args):
        if key in ("if", "of"):
            call.touch(PathAccess.READ if key == "if" else PathAccess.WRITE, name)
    call.runs()


def _tar(call: Invocation) -> None:
    args = call.args
    if args and not args[0].startswith("-"):
        # In the old style, the letters come first and their values follow in the same order.
        rest = iter(args[1:])
        args = [word for key in args[0] for word in (f"-{key}", *([next(rest, "")] if key in "fCTXIb" else []))]
        args += rest
    starts = "-I --use-compress-program --to-command -F --info-script --new-volume-script --rsh-command"
    valued = (
        f"-f --file -C --directory -T --files-from -X --exclude-from --exclude --transform --checkpoint-action {starts}"
    )
    options = parse_options(args, valued, plain="--checkpoint")
    packs = options.has("-c --create -r --append -u --update -A")
    archives = [name for name in options.values("-f --file") if name != "-"]
    call.touch(PathAccess.WRITE if packs else PathAccess.READ, *archives)
    call.touch(PathAccess.READ, *options.values("-T --files-from -X --exclude-from"))
    if any(map(REMOTE.match, archives)):
        call.note(EffectKind.PUBLISH, "keeps an archive on another machine")
    actions = [action.removeprefix("exec=") for action in options.values("--checkpoint-action")]
    for command in options.values(starts) + actions:
        call.script(command)
    stages = [call]
    for folder in options.values("-C --directory"):
        stages.append(stages[-1].within(folder))
    # Each operand is taken from the folder of the `-C` before it, so it is judged in all of them.
    for stage in stages if packs else ():
        stage.touch(PathAccess.DELETE if options.has("--remove-files") else PathAccess.READ_TREE, *options.operands)
    if not options.has("-t --list") or not options.only("-t --list -f --file -v --verbose -z --gzip -j -J -a"):
        call.runs()


def _zip(call: Invocation) -> None:
    kept = list(takewhile(lambda arg: arg not in ("-x", "--exclude"), call.args))
    options = parse_options(kept[1:] if call.name != "zip" else kept)
    call.touch(PathAccess.WRITE, *options.operands[:1])
    call.touch(PathAccess.READ_TREE, *options.operands[1:])
    call.mention(*(arg for arg in call.args if arg.startswith("-o")))
    call.runs()


def _unzip(call: Invocation) -> None:
    options = parse_options(call.args, "-d -P")
    call.touch(PathAccess.READ, *options.operands[:1])
    call.touch(PathAccess.WRITE, *options.values("-d"))
    if not (options.has("-l -p -t -Z") and options.only("-l -p -t -Z -q -v -1")):
        call.runs()


def _compress(call: Invocation) -> None:
    options = parse_options(call.args, "-S --suffix -o -T")
    only_reads = options.has("-c --stdout -l --list -t --test")
    if options.has("-r --recursive"):
        call.touch(PathAccess.READ_TREE, *options.operands)
    call.touch(PathAccess.READ if only_reads else PathAccess.WRITE, *options.operands)
    call.touch(PathAccess.WRITE, *options.values("-o"))
    if options.has("--rm"):
        call.runs()


PROGRAMS = table(
    {
        "rm unlink trash srm rimraf": Changer(PathAccess.DELETE),
        "rmdir": Changer(PathAccess.WRITE),
        "shred": Changer(PathAccess.DELETE, "-n --iterations -s --size"),
        "touch": Changer(PathAccess.WRITE, "-d --date -t -r --reference"),
        "truncate fallocate": Changer(PathAccess.WRITE, "-s --size -r --reference -l --length"),
        "mkfifo sponge": Changer(PathAccess.WRITE, "-m"),
        "mkdir": _mkdir,
        "mktemp": _mktemp,
        "tee": _tee,
        "chmod chown chgrp chattr setfacl": _change_rights,
        "cp mv ln install": _copy,
        "dd": _dd,
        "tar gtar bsdtar": _tar,
        "zip 7z 7za": _zip,
        "unzip": _unzip,
        "gzip gunzip bzip2 bunzip2 xz unxz zstd": _compress,
    }
)
