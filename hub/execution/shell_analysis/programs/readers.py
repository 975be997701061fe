"""Analyzes the programs that only read, unless an option tells them otherwise."""

import os
import re
from dataclasses import dataclass

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.paths import PathAccess, resolve_path
from hub.execution.shell_analysis.placeholders import SAFE_VALUE, SOME_NAME, UNKNOWN, has_placeholder
from hub.execution.shell_analysis.programs.invocation import Invocation, by_program_name, names_below
from hub.execution.shell_analysis.programs.options import Options, parse_options
from hub.execution.shell_analysis.shell.scope import ScopeResult


@dataclass(frozen=True)
class ReadingProgram:
    """This analyzes a program that reads files, from a description of its options.

    Each string lists option names, separated by spaces.
    """

    value_options: str = ""
    """These options take text."""
    reads: str = ""
    """These options take a file to read."""
    reads_list: str = ""
    """These options take a file that names the files to read."""
    writes: str = ""
    runs_command: str = ""
    """These options take a command to run."""
    side_effects: str = ""
    """These options take no value, and make the program do more than read."""
    flags: str = ""
    access: PathAccess = PathAccess.READ
    recursive: str = ""
    follows_links: str = ""
    """These options make it follow the symbolic links that it finds."""
    pattern_options: str | None = None
    """If this is set, the first operand is a pattern and not a file, unless one of these options is given."""
    writes_second_operand: bool = False
    prints_names: str = ""
    """These options make it print names of files."""
    prints_count: str = ""
    """These options make it print one number."""
    keeps_lines: str | None = None
    """With no options but these, it prints some of its input's lines unchanged."""

    def __call__(self, call: Invocation) -> ScopeResult:
        value_options = f"{self.value_options} {self.reads} {self.reads_list} {self.writes} {self.runs_command}"
        options = parse_options(call.args, value_options, flags=self.flags)
        self._analyze_options(call, options)
        has_pattern = self.pattern_options is not None and not options.has(self.pattern_options)
        operands = options.operands[1:] if has_pattern else options.operands
        files = [name for name in operands if name != "-"]
        if self.writes_second_operand:
            # One placeholder may stand for many names, so it may be the second operand too.
            call.record_access(
                PathAccess.WRITE, *(name for name in files if name in options.operands[1:] or name.endswith(SOME_NAME))
            )
        access = PathAccess.READ_TREE if options.has(self.recursive) else self.access
        is_filter = not files and (access is PathAccess.READ or (self.access is PathAccess.READ_TREE and call.stdin))
        call.record_access(access, *(files if files or is_filter else ["."]))
        if options.has(self.follows_links):
            call.follow_links(access, *(files or ["."]))
        if is_filter and call.stdin and self.keeps_lines is not None and options.only(self.keeps_lines):
            is_whole = call.name == "cat" or all(line.endswith(SOME_NAME) for line in call.stdin.text.splitlines())
            return call.prints(call.stdin.text if is_whole else UNKNOWN)
        if options.has(self.prints_count) and (
            is_filter or (has_pattern and len(files) == 1 and access is PathAccess.READ)
        ):
            return call.prints(SAFE_VALUE)
        return call.prints(names_below(_folders(call, files)) if options.has(self.prints_names) else UNKNOWN)

    def _analyze_options(self, call: Invocation, options: Options) -> None:
        call.record_access(PathAccess.READ, *options.values(f"{self.reads} {self.reads_list}"))
        call.record_access(PathAccess.WRITE, *options.values(self.writes))
        if options.has(self.reads_list):
            call.record_unresolved("reads files that another file names")
        if options.has(self.runs_command):
            call.record_command(f"makes {call.name} run another program")
            for command in options.values(self.runs_command):
                call.follow_script(command)
        if options.has(self.side_effects):
            call.record_command(f"makes {call.name} do more than read")
        check_unknown_arguments(call)


def check_unknown_arguments(call: Invocation) -> None:
    """Counts the call as a command if an argument is unknown, because that could be any option."""
    if any(UNKNOWN in arg for arg in call.args):
        call.record_command(f"gives {call.name} words that may turn out to be options")


def _folders(call: Invocation, names: list[str]) -> list[str]:
    """Returns the folders to report listed names under. Inside the workspace, `.` stands for all of them."""
    paths = [resolve_path(name, call.scope.directory) for name in names]
    is_inside = all(path and call.collector.location.contains(path) for path in paths)
    return ["."] if is_inside and call.scope.directory == call.collector.location.root else names


def _ls(call: Invocation) -> ScopeResult:
    ReadingProgram(
        "-I --ignore --hide -w --width --sort --format --time-style", flags="--time", access=PathAccess.LIST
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
            if arg.endswith("file"):
                call.record_access(PathAccess.READ, value)
        else:
            args.append(arg)
    options = parse_options(args, "--indent -L")
    operands = options.operands[1:] if call.name == "yq" and args[:1] in (["e"], ["eval"]) else options.operands
    call.record_access(PathAccess.READ, *options.values("-L"))
    if not options.has("--args --jsonargs"):
        # The first operand is the filter, unless that is read from a file.
        files = operands if options.has("-f --from-file") else operands[1:]
        call.record_access(PathAccess.READ, *files)
    call.check_possible_paths(*(name for name in operands[:1] if call.name == "yq" and "/" in name))
    if call.name == "yq" and options.has("-i --inplace --in-place -s --split-exp"):
        call.record_access(PathAccess.WRITE, *operands[1:] or ["."])
    if re.search(r"\$ENV|(?<![.\w\"])(env|load\w*|import|include)\b(?!:)", "".join(operands[:1])):
        call.record_command(f"lets {call.name} read the environment or other files")
    check_unknown_arguments(call)


def _date(call: Invocation) -> ScopeResult:
    options = parse_options(call.args, "-d --date -f --file -r --reference -s --set -v", attached="-I")
    call.record_access(PathAccess.READ, *options.values("-f --file -r --reference"))
    if options.has("-s --set") or not all(operand.startswith("+") for operand in options.operands):
        call.record(EffectKind.OUTSIDE, "sets the machine's clock")
    is_token = len(options.operands) == 1 and re.fullmatch(r"\+(%[YmdHMSFTsN]|[\w:-])+", options.operands[0])
    return call.prints(SAFE_VALUE if is_token else UNKNOWN)


def _hostname(call: Invocation) -> None:
    options = parse_options(call.args)
    if options.operands or options.has("-F --file -b --boot"):
        call.record(EffectKind.OUTSIDE, "renames the machine")


def _basename_or_dirname(call: Invocation) -> ScopeResult | None:
    if len(call.args) not in (1, 2) or any(UNKNOWN in arg or arg.startswith("-") for arg in call.args):
        return None
    if call.name == "dirname" and (len(call.args) > 1 or has_placeholder(call.args[0])):
        return None
    folder, name = os.path.split(call.args[0].rstrip("/") or "/")
    if call.name == "dirname":
        return call.prints(f"{folder or '.'}\n")
    name = name.removesuffix("".join(call.args[1:])) or name
    return call.prints(f"{name or '/'}\n")


def _realpath(call: Invocation) -> ScopeResult | None:
    options = parse_options(call.args)
    call.record_access(PathAccess.LIST, *options.operands)
    if options.only("-f -e -m") and (options.given or call.name == "realpath"):
        return call.prints(
            "".join(f"{resolve_path(name, call.scope.directory) or UNKNOWN}\n" for name in options.operands)
        )
    return None


def _count_lines(call: Invocation) -> None:
    options = parse_options(call.args)
    call.record_access(PathAccess.READ_TREE, *options.operands or ["."])
    if not options.only("--exclude-dir --include-lang --by-file --json --quiet"):
        call.record_command()
        call.check_possible_paths(*call.args)


def _pager(call: Invocation) -> None:
    ReadingProgram("-p -x -z", reads="-k -T", writes="-o -O --log-file --LOG-FILE")(call)
    if any(arg.startswith(("+", "--lesskey")) and not re.fullmatch(r"\+[\dGF]+", arg) for arg in call.args):
        call.record_command("gives the pager commands")


_CONTEXT = "-A -B -C -m --after-context --before-context --max-count -e --regexp"

PROGRAMS = by_program_name(
    {
        "cat": ReadingProgram(keeps_lines=""),
        "tac rev zcat bzcat xzcat strings sum cksum md5 md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum "
        "zipinfo size readelf tsort": ReadingProgram(),
        "shasum": ReadingProgram("-a --algorithm"),
        "head tail": ReadingProgram("-n --lines -c --bytes -s --pid", keeps_lines="-n -0 -1 -2 -3 -4 -5 -6 -7 -8 -9"),
        "wc": ReadingProgram(reads_list="--files0-from", prints_count="-l -c -w"),
        "nl": ReadingProgram("-b -d -f -h -i -l -n -s -v -w"),
        "cut": ReadingProgram("-b -c -d -f --bytes --characters --delimiter --fields --output-delimiter"),
        "paste": ReadingProgram("-d --delimiters"),
        "join": ReadingProgram("-t -1 -2 -j -a -v -e -o"),
        "column": ReadingProgram("-s --separator -o --output-separator -c -N"),
        "fold fmt expand unexpand pr comm": ReadingProgram("-w --width --output-delimiter"),
        "od": ReadingProgram("-A -j -N -t"),
        "hexdump cmp": ReadingProgram("-n"),
        "bc": ReadingProgram(),
        "json.tool": ReadingProgram("--indent", writes_second_operand=True),
        "xxd": ReadingProgram("-c -g -l -o -s -n", writes_second_operand=True),
        "base64 base32": ReadingProgram("-w --wrap", writes="-o --output"),
        "iconv": ReadingProgram("-f -t --from-code --to-code", writes="-o --output"),
        "shuf": ReadingProgram("-n -i --head-count", reads="--random-source", writes="-o --output"),
        "uniq": ReadingProgram(
            "-f -s -w --skip-fields --skip-chars --check-chars", writes_second_operand=True, keeps_lines="-u -d"
        ),
        "sort": ReadingProgram(
            "-k --key -t --field-separator -S --buffer-size --parallel",
            reads="--random-source",
            reads_list="--files0-from",
            writes="-o --output -T --temporary-directory",
            runs_command="--compress-program",
            keeps_lines="-u -r -n -V -z -f",
        ),
        "diff": ReadingProgram(
            "-U -C -W -x --exclude -I --ignore-matching-lines -L --label -F",
            reads="-X --exclude-from --from-file --to-file",
            recursive="-r --recursive",
            follows_links="-r --recursive",
        ),
        "grep egrep fgrep zgrep": ReadingProgram(
            f"{_CONTEXT} --context --include --exclude --exclude-dir --label -d --directories -D --binary-files",
            reads="-f --file --exclude-from",
            flags="--binary",
            recursive="-r -R --recursive --dereference-recursive -d --directories",
            follows_links="-R --dereference-recursive",
            pattern_options="-e --regexp -f --file",
            prints_names="-l -L --files-with-matches --files-without-match",
            prints_count="-c --count",
            keeps_lines="-v -i -E -F -e -w -x -z",
        ),
        "rg": ReadingProgram(
            f"{_CONTEXT} --context -g --glob --iglob -t --type -T --type-not --type-add -r --replace -M --max-columns "
            "-j --threads -d --max-depth --max-filesize --color --colors --sort --sortr -E --encoding --pre-glob",
            reads="-f --file --ignore-file",
            runs_command="--pre --hostname-bin",
            flags="--ignore",
            access=PathAccess.READ_TREE,
            follows_links="-L --follow",
            pattern_options="-e --regexp -f --file --files --type-list",
            prints_names="-l --files --files-with-matches",
            keeps_lines="-v -i -F -e -w",
        ),
        "sdiff diff3": ReadingProgram("-w", writes="-o --output", runs_command="--diff-program"),
        "look": ReadingProgram(pattern_options=""),
        "cloc tokei": _count_lines,
        "ag ack": ReadingProgram(
            "-A -B -C -m -G --ignore --ignore-dir --depth",
            runs_command="--pager",
            side_effects="--output --ackrc",
            access=PathAccess.READ_TREE,
            follows_links="-f --follow",
            pattern_options="-f -g",
        ),
        "ls dir": _ls,
        "tree": ReadingProgram(
            "-L -I -P --filelimit", writes="-o", side_effects="-R", access=PathAccess.LIST, follows_links="-l"
        ),
        "stat": ReadingProgram("-c --format --printf", access=PathAccess.LIST),
        "du": ReadingProgram(
            "-d --max-depth --exclude -t -B",
            reads="-X",
            reads_list="--files0-from",
            access=PathAccess.LIST,
            follows_links="-L",
        ),
        "df": ReadingProgram("-t -x -B", access=PathAccess.LIST),
        "file": ReadingProgram(
            "-e -F", reads="-m --magic-file", reads_list="-f --files-from", side_effects="-C --compile"
        ),
        "bat batcat": ReadingProgram("-l --language -r --line-range --style --theme -H", runs_command="--pager"),
        "less more": _pager,
        "jq yq": _jq,
        "date": _date,
        "hostname": _hostname,
        "basename dirname": _basename_or_dirname,
        "realpath readlink": _realpath,
        "whoami nproc arch": lambda call: call.prints(UNKNOWN if call.args else SAFE_VALUE),
        "seq": lambda call: call.prints(SAFE_VALUE if all(map(str.isdigit, call.args)) else UNKNOWN),
        "tr expr uname id groups uptime which type whereis tty cal yes factor numfmt getconf locale dirs": (
            lambda _: None
        ),
    }
)
