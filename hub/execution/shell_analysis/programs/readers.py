"""Programs that only read, unless an option tells them otherwise."""

import os
import re
from dataclasses import dataclass

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.marks import SOME, TOKEN, UNKNOWN, is_marked
from hub.execution.shell_analysis.paths import PathAccess, locate
from hub.execution.shell_analysis.programs.invocation import Invocation, names_below, table
from hub.execution.shell_analysis.programs.options import Options, parse_options
from hub.execution.shell_analysis.shell.scope import ScopeResult


@dataclass(frozen=True)
class ReadingProgram:
    """Each string is a list of options, with spaces between."""

    valued: str = ""
    """Take text."""
    reads: str = ""
    """Take a file to read."""
    lists: str = ""
    """Take a file that names the files to read."""
    writes: str = ""
    starts: str = ""
    """Take a command to run."""
    acts: str = ""
    """Take nothing, and make it more than a reader."""
    plain: str = ""
    access: PathAccess = PathAccess.READ
    recursive: str = ""
    follows: str = ""
    """Make it follow the symbolic links that it finds."""
    patterns: str | None = None
    """The first operand is text, unless one of these is given."""
    writes_second: bool = False
    names: str = ""
    """Make it print names of files."""
    counts: str = ""
    """Make it print one number."""
    keeps_lines: str | None = None
    """With no option but these, it prints some of its input's lines unchanged."""

    def __call__(self, call: Invocation) -> ScopeResult:
        valued = f"{self.valued} {self.reads} {self.lists} {self.writes} {self.starts}"
        options = parse_options(call.args, valued, plain=self.plain)
        self._judge_options(call, options)
        has_pattern = self.patterns is not None and not options.has(self.patterns)
        files = [name for name in options.operands[has_pattern:] if name != "-"]
        if self.writes_second:
            # One stand-in may be many names.
            call.touch(
                PathAccess.WRITE, *(name for name in files if name in options.operands[1:] or name.endswith(SOME))
            )
        access = PathAccess.READ_TREE if options.has(self.recursive) else self.access
        is_filter = not files and (access is PathAccess.READ or (self.access is PathAccess.READ_TREE and call.stdin))
        call.touch(access, *(files if files or is_filter else ["."]))
        if options.has(self.follows):
            call.follow_links(access, *(files or ["."]))
        if is_filter and call.stdin and self.keeps_lines is not None and options.only(self.keeps_lines):
            is_whole = call.name == "cat" or all(line.endswith(SOME) for line in call.stdin.text.splitlines())
            return call.prints(call.stdin.text if is_whole else UNKNOWN)
        if options.has(self.counts) and (is_filter or (has_pattern and len(files) == 1 and access is PathAccess.READ)):
            return call.prints(TOKEN)
        return call.prints(names_below(_folders(call, files)) if options.has(self.names) else UNKNOWN)

    def _judge_options(self, call: Invocation, options: Options) -> None:
        call.touch(PathAccess.READ, *options.values(f"{self.reads} {self.lists}"))
        call.touch(PathAccess.WRITE, *options.values(self.writes))
        if options.has(self.lists):
            call.unresolved("reads files that another file names")
        if options.has(self.starts):
            call.runs(f"makes {call.name} run another program")
            for command in options.values(self.starts):
                call.script(command)
        if options.has(self.acts):
            call.runs(f"makes {call.name} do more than read")
        doubt_unknown_words(call)


def doubt_unknown_words(call: Invocation) -> None:
    if any(UNKNOWN in arg for arg in call.args):
        call.runs(f"gives {call.name} words that may turn out to be options")


def _folders(call: Invocation, names: list[str]) -> list[str]:
    paths = [locate(name, call.scope.directory) for name in names]
    is_inside = all(path and call.findings.place.holds(path) for path in paths)
    return ["."] if is_inside and call.scope.directory == call.findings.place.root else names


def _ls(call: Invocation) -> ScopeResult:
    ReadingProgram(
        "-I --ignore --hide -w --width --sort --format --time-style", plain="--time", access=PathAccess.LIST
    )(call)
    options = parse_options(call.args)
    if options.has("-R --recursive") and options.has("-L --dereference"):
        call.follow_links(PathAccess.LIST, *options.operands or ["."])
    if not options.only("-1 -t -r -S -d -A"):
        return call.prints(UNKNOWN)
    folders = _folders(call, options.operands)
    themselves = folders if options.has("-d") and folders != ["."] else []
    return call.prints("".join(f"{name}\n" for name in themselves) + names_below(folders))


def _jq(call: Invocation) -> None:
    args = []
    rest = iter(call.args)
    for arg in rest:
        if arg in ("--arg", "--argjson", "--slurpfile", "--rawfile"):
            _ = next(rest, "")
            value = next(rest, "")
            call.touch(PathAccess.READ, *([value] if arg.endswith("file") else []))
        else:
            args.append(arg)
    options = parse_options(args, "--indent -L")
    operands = options.operands[1:] if call.name == "yq" and args[:1] in (["e"], ["eval"]) else options.operands
    call.touch(PathAccess.READ, *options.values("-L"))
    if not options.has("--args --jsonargs"):
        call.touch(PathAccess.READ, *operands[not options.has("-f --from-file") :])
    call.mention(*(name for name in operands[:1] if call.name == "yq" and "/" in name))
    if call.name == "yq" and options.has("-i --inplace --in-place -s --split-exp"):
        call.touch(PathAccess.WRITE, *operands[1:] or ["."])
    if re.search(r"\$ENV|(?<![.\w\"])(env|load\w*|import|include)\b(?!:)", "".join(operands[:1])):
        call.runs(f"lets {call.name} read the environment or other files")
    doubt_unknown_words(call)


def _date(call: Invocation) -> ScopeResult:
    options = parse_options(call.args, "-d --date -f --file -r --reference -s --set -v", attached="-I")
    call.touch(PathAccess.READ, *options.values("-f --file -r --reference"))
    if options.has("-s --set") or not all(operand.startswith("+") for operand in options.operands):
        call.note(EffectKind.OUTSIDE, "sets the machine's clock")
    is_token = len(options.operands) == 1 and re.fullmatch(r"\+(%[YmdHMSFTsN]|[\w:-])+", options.operands[0])
    return call.prints(TOKEN if is_token else UNKNOWN)


def _hostname(call: Invocation) -> None:
    options = parse_options(call.args)
    if options.operands or options.has("-F --file -b --boot"):
        call.note(EffectKind.OUTSIDE, "renames the machine")


def _path_part(call: Invocation) -> ScopeResult | None:
    if len(call.args) not in (1, 2) or any(UNKNOWN in arg or arg.startswith("-") for arg in call.args):
        return None
    if call.name == "dirname" and (len(call.args) > 1 or is_marked(call.args[0])):
        return None
    folder, name = os.path.split(call.args[0].rstrip("/") or "/")
    name = name.removesuffix("".join(call.args[1:])) or name
    return call.prints(f"{name or '/' if call.name == 'basename' else folder or '.'}\n")


def _realpath(call: Invocation) -> ScopeResult | None:
    options = parse_options(call.args)
    call.touch(PathAccess.LIST, *options.operands)
    if options.only("-f -e -m") and (options.given or call.name == "realpath"):
        return call.prints("".join(f"{locate(name, call.scope.directory) or UNKNOWN}\n" for name in options.operands))
    return None


def _count_lines(call: Invocation) -> None:
    options = parse_options(call.args)
    call.touch(PathAccess.READ_TREE, *options.operands or ["."])
    if not options.only("--exclude-dir --include-lang --by-file --json --quiet"):
        call.runs()
        call.mention(*call.args)


def _pager(call: Invocation) -> None:
    ReadingProgram("-p -x -z", reads="-k -T", writes="-o -O --log-file --LOG-FILE")(call)
    if any(arg.startswith(("+", "--lesskey")) and not re.fullmatch(r"\+[\dGF]+", arg) for arg in call.args):
        call.runs("gives the pager commands")


_CONTEXT = "-A -B -C -m --after-context --before-context --max-count -e --regexp"

PROGRAMS = table(
    {
        "cat": ReadingProgram(keeps_lines=""),
        "tac rev zcat bzcat xzcat strings sum cksum md5 md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum "
        "zipinfo size readelf tsort": ReadingProgram(),
        "shasum": ReadingProgram("-a --algorithm"),
        "head tail": ReadingProgram("-n --lines -c --bytes -s --pid", keeps_lines="-n -0 -1 -2 -3 -4 -5 -6 -7 -8 -9"),
        "wc": ReadingProgram(lists="--files0-from", counts="-l -c -w"),
        "nl": ReadingProgram("-b -d -f -h -i -l -n -s -v -w"),
        "cut": ReadingProgram("-b -c -d -f --bytes --characters --delimiter --fields --output-delimiter"),
        "paste": ReadingProgram("-d --delimiters"),
        "join": ReadingProgram("-t -1 -2 -j -a -v -e -o"),
        "column": ReadingProgram("-s --separator -o --output-separator -c -N"),
        "fold fmt expand unexpand pr comm": ReadingProgram("-w --width --output-delimiter"),
        "od": ReadingProgram("-A -j -N -t"),
        "hexdump cmp": ReadingProgram("-n"),
        "bc": ReadingProgram(),
        "json.tool": ReadingProgram("--indent", writes_second=True),
        "xxd": ReadingProgram("-c -g -l -o -s -n", writes_second=True),
        "base64 base32": ReadingProgram("-w --wrap", writes="-o --output"),
        "iconv": ReadingProgram("-f -t --from-code --to-code", writes="-o --output"),
        "shuf": ReadingProgram("-n -i --head-count", reads="--random-source", writes="-o --output"),
        "uniq": ReadingProgram(
            "-f -s -w --skip-fields --skip-chars --check-chars", writes_second=True, keeps_lines="-u -d"
        ),
        "sort": ReadingProgram(
            "-k --key -t --field-separator -S --buffer-size --parallel",
            reads="--random-source",
            lists="--files0-from",
            writes="-o --output -T --temporary-directory",
            starts="--compress-program",
            keeps_lines="-u -r -n -V -z -f",
        ),
        "diff": ReadingProgram(
            "-U -C -W -x --exclude -I --ignore-matching-lines -L --label -F",
            reads="-X --exclude-from --from-file --to-file",
            recursive="-r --recursive",
            follows="-r --recursive",
        ),
        "grep egrep fgrep zgrep": ReadingProgram(
            f"{_CONTEXT} --context --include --exclude --exclude-dir --label -d --directories -D --binary-files",
            reads="-f --file --exclude-from",
            plain="--binary",
            recursive="-r -R --recursive --dereference-recursive -d --directories",
            follows="-R --dereference-recursive",
            patterns="-e --regexp -f --file",
            names="-l -L --files-with-matches --files-without-match",
            counts="-c --count",
            keeps_lines="-v -i -E -F -e -w -x -z",
        ),
        "rg": ReadingProgram(
            f"{_CONTEXT} --context -g --glob --iglob -t --type -T --type-not --type-add -r --replace -M --max-columns "
            "-j --threads -d --max-depth --max-filesize --color --colors --sort --sortr -E --encoding --pre-glob",
            reads="-f --file --ignore-file",
            starts="--pre --hostname-bin",
            plain="--ignore",
            access=PathAccess.READ_TREE,
            follows="-L --follow",
            patterns="-e --regexp -f --file --files --type-list",
            names="-l --files --files-with-matches",
            keeps_lines="-v -i -F -e -w",
        ),
        "sdiff diff3": ReadingProgram("-w", writes="-o --output", starts="--diff-program"),
        "look": ReadingProgram(patterns=""),
        "cloc tokei": _count_lines,
        "ag ack": ReadingProgram(
            "-A -B -C -m -G --ignore --ignore-dir --depth",
            starts="--pager",
            acts="--output --ackrc",
            access=PathAccess.READ_TREE,
            follows="-f --follow",
            patterns="-f -g",
        ),
        "ls dir": _ls,
        "tree": ReadingProgram("-L -I -P --filelimit", writes="-o", acts="-R", access=PathAccess.LIST, follows="-l"),
        "stat": ReadingProgram("-c --format --printf", access=PathAccess.LIST),
        "du": ReadingProgram(
            "-d --max-depth --exclude -t -B", reads="-X", lists="--files0-from", access=PathAccess.LIST, follows="-L"
        ),
        "df": ReadingProgram("-t -x -B", access=PathAccess.LIST),
        "file": ReadingProgram("-e -F", reads="-m --magic-file", lists="-f --files-from", acts="-C --compile"),
        "bat batcat": ReadingProgram("-l --language -r --line-range --style --theme -H", starts="--pager"),
        "less more": _pager,
        "jq yq": _jq,
        "date": _date,
        "hostname": _hostname,
        "basename dirname": _path_part,
        "realpath readlink": _realpath,
        "whoami nproc arch": lambda call: call.prints(UNKNOWN if call.args else TOKEN),
        "seq": lambda call: call.prints(TOKEN if all(map(str.isdigit, call.args)) else UNKNOWN),
        "tr expr uname id groups uptime which type whereis tty cal yes factor numfmt getconf locale dirs": (
            lambda _: None
        ),
    }
)
