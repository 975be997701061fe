"""Analyzes git: which subcommands only read, and which of their arguments are paths."""

import os
import re
from dataclasses import replace

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.paths import PathAccess
from hub.execution.shell_analysis.placeholders import SAFE_VALUE, UNKNOWN
from hub.execution.shell_analysis.programs.dispatch import dispatch
from hub.execution.shell_analysis.programs.invocation import Invocation, by_program_name, names_below
from hub.execution.shell_analysis.programs.options import Options, parse_options
from hub.execution.shell_analysis.programs.readers import check_unknown_arguments
from hub.execution.shell_analysis.shell.scope import ScopeResult

_READING = re.compile(
    r"status|diff|diff-(tree|index|files)|range-diff|log|show|shortlog|whatchanged|blame|annotate|grep|describe|cherry"
    r"|ls-(files|tree)|rev-(parse|list)|cat-file|merge-base|name-rev|show-(ref|branch)|for-each-ref|count-objects"
    r"|check-(ignore|attr|ref-format|mailmap)|version|var|verify-pack"
)
_READING_ACTIONS = {
    "stash": ("list", "show"),
    "remote": ("", "get-url"),
    "worktree": ("list",),
    "submodule": ("", "status", "summary"),
    "notes": ("", "list", "show"),
    "bisect": ("log",),
    "config": ("get", "list"),
    "lfs": ("ls-files", "status"),
}
_PUBLISHING = re.compile(r"(push|send-email|send-pack|http-push|imap-send|(lfs|subtree) push|svn dcommit)( |$)")
_TEXT_OPTIONS = (
    "--message --grep --author --committer --format --since --until --after --before --date --sort --trailer"
)
_VALUE_OPTIONS_BY_SUBCOMMAND = {
    "log": "-S -G -L -n",
    "diff": "-S -G",
    "show": "-S -G",
    "blame": "-L",
    "grep": "-e -A -B -C -m -f",
    "commit": "-m -F",
    "tag": "-m -F",
    "merge": "-m -F",
    "stash": "-m",
    "notes": "-m -F",
    "rebase": "-x --exec",
    "config": "-f --file",
    "clean": "-e --exclude",
}
_LISTING = "-l --list --contains --no-contains --merged --no-merged --points-at"
_LISTING_STYLES = "-v --verbose -i --sort --format --color --no-color --column --no-column --abbrev --no-abbrev"
_LISTS_WITH = {"branch": "-a --all -r --remotes --show-current", "tag": "-n -0 -1 -2 -3 -4 -5 -6 -7 -8 -9"}
_READ_ONLY_WITH = {
    "clean": ("-n --dry-run", "-d -x -X -f"),
    "apply": ("--check --stat --numstat", "-v -R"),
    "fsck": ("", "--full --strict --unreachable --dangling --no-dangling"),
}
"""These subcommands only read if they get one of the first options, and no others but the second."""
_OPTIONS_THAT_RUN_PROGRAMS = "--ext-diff --open-files-in-pager --filters --show-signature --help"
_HARMLESS_SETTING = re.compile(
    r"(color\.[\w.]+|core\.(quotepath|abbrev)|log\.(date|decorate)|diff\.(renames|algorithm|noprefix))(=.*)?"
    r"|(core\.pager|pager\.\w+)=(cat|false)?",
    re.IGNORECASE,
)
_COMMAND_SETTING = re.compile(r"alias\.[\w-]+=!|(core\.(pager|editor|sshcommand|fsmonitor)|diff\.external)=", re.I)


def _git(outer: Invocation) -> ScopeResult | None:
    value_options = "-C -c --git-dir --work-tree --namespace --config-env"
    leading = parse_options(outer.args, value_options, stop_at_operand=True)
    call = outer
    for folder in leading.values("-C"):
        call = call.in_folder(folder)
    _analyze_global_options(call, leading)
    if not leading.operands:
        return None
    call.record_unwrapped(["git", *leading.operands])
    subcommand, *args = leading.operands
    if UNKNOWN in subcommand:
        call.record_unresolved("gives git a subcommand that cannot be told without running it")
    options = parse_options(
        args, f"{_TEXT_OPTIONS} {_VALUE_OPTIONS_BY_SUBCOMMAND.get(subcommand, '')} --output", attached="-O"
    )
    _analyze_paths(call, subcommand, options)
    if _PUBLISHING.match(" ".join([subcommand, *options.operands])):
        call.record(EffectKind.PUBLISH, "pushes to another repository")
    elif not _only_reads(subcommand, options) or (subcommand == "stash" and args[0].startswith("-")):
        call.record_command(f"runs git {subcommand}")
        _analyze_started_commands(call, subcommand, options, args)
    elif options.has(_OPTIONS_THAT_RUN_PROGRAMS) or (subcommand == "grep" and options.has("-O")):
        call.record_command("makes git run another program")
    check_unknown_arguments(call)
    return outer.prints(_output(call, subcommand, options) if call is outer else UNKNOWN)


def _analyze_global_options(call: Invocation, leading: Options) -> None:
    call.record_access(PathAccess.USE, *leading.values("--git-dir --work-tree"))
    harmless = "-C -c -P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects --version -v"
    if not leading.only(harmless) or not all(map(_HARMLESS_SETTING.fullmatch, leading.values("-c"))):
        call.record_command("gives git settings that can make it run another program")
    for setting in leading.values("-c"):
        if command := _COMMAND_SETTING.match(setting):
            call.follow_script(setting[command.end() :])
        elif setting.lower().startswith("alias."):
            call.follow_script(f"git {setting.partition('=')[2]}")


def _analyze_paths(call: Invocation, subcommand: str, options: Options) -> None:
    has_pattern = subcommand == "grep" and not options.has("-e -f")
    operands = options.operands[1:] if has_pattern else options.operands
    if subcommand == "config":
        if options.has("--global --system"):
            call.record(EffectKind.OUTSIDE, "uses git's settings outside the workspace")
        operands = []
    if options.has("--no-index"):
        call.record_access(PathAccess.READ_TREE, *operands or ["."])
    elif _READING.fullmatch(subcommand):
        call.record_access(PathAccess.READ, *(operand for operand in operands if UNKNOWN not in operand), ".")
    else:
        call.check_possible_paths(*operands, ".")
    if subcommand == "clean" and not _only_reads(subcommand, options):
        call.record_access(PathAccess.DELETE, *options.operands or ["."])
    call.record_access(PathAccess.WRITE, *options.values("--output"))
    call.check_possible_paths(*options.values("-f -F -O"))
    texts = f"{_TEXT_OPTIONS} --pretty --output --word-diff-regex --src-prefix --dst-prefix --exclude".split()
    call.check_possible_paths(
        *(value for name, value in options.given if value and name.startswith("--") and name not in texts)
    )


def _only_reads(subcommand: str, options: Options) -> bool:
    first = "".join(options.operands[:1])
    if subcommand in _LISTS_WITH:
        is_listing = not options.operands or options.has(_LISTING)
        return is_listing and options.only(f"{_LISTING} {_LISTING_STYLES} {_LISTS_WITH[subcommand]}")
    if subcommand == "config" and first not in _READING_ACTIONS[subcommand]:
        getting = "--get --get-all --get-regexp -l --list"
        is_getting = options.has(getting) or (len(options.operands) == 1 and "." in first)
        return is_getting and options.only(f"{getting} --local --global --show-origin --show-scope --bool --name-only")
    if subcommand in _READ_ONLY_WITH:
        needed, others = _READ_ONLY_WITH[subcommand]
        return (not needed or options.has(needed)) and options.only(f"{needed} {others}")
    if subcommand == "remote" and first == "show":
        return len(options.operands) == 1 or options.has("-n")
    if subcommand == "reflog":
        return first not in ("expire", "delete", "drop", "write")
    if subcommand == "symbolic-ref":
        return len(options.operands) == 1 and options.only("--short -q --quiet")
    return bool(_READING.fullmatch(subcommand)) or first in _READING_ACTIONS.get(subcommand, ())


def _analyze_started_commands(call: Invocation, subcommand: str, options: Options, args: list[str]) -> None:
    """Analyzes the commands that `rebase --exec`, `bisect run` and `submodule foreach` run."""
    if subcommand == "rebase":
        for command in options.values("-x --exec"):
            call.follow_script(command)
    elif [subcommand, *args[:1]] == ["bisect", "run"]:
        dispatch(replace(call, stdin=None), args[1:])
    elif subcommand == "submodule" and "foreach" in args:
        words = parse_options(args[args.index("foreach") + 1 :], stop_at_operand=True).operands
        call.follow_script(" ".join(words))


def _output(call: Invocation, subcommand: str, options: Options) -> str:
    """Returns what the subcommand prints, as far as that is known, for use in a substitution or a pipe."""
    if subcommand == "rev-parse" and options.given == [("--show-toplevel", None)] and not options.operands:
        root = call.collector.location.root
        return f"{root}\n" if call.scope.directory == root or os.path.lexists(root / ".git") else UNKNOWN
    if subcommand == "ls-files" and not options.has("--format"):
        return names_below([])
    if subcommand in ("diff", "grep") and options.has("--name-only -l") and not options.has("--line-prefix --no-index"):
        return names_below([])
    if (
        subcommand == "log"
        and options.values("--format --pretty") in (["%H"], ["%h"])
        and options.only("--format --pretty -1 -n")
    ):
        return SAFE_VALUE
    is_revision = subcommand in ("merge-base", "rev-parse", "describe", "branch", "rev-list", "symbolic-ref")
    has_plain_options = options.only(
        "--short --abbrev-ref --verify --tags --abbrev --always --show-current --max-parents -q"
    )
    has_plain_operands = all(re.fullmatch(r"\w[\w/~^-]*", operand) for operand in options.operands)
    return SAFE_VALUE if is_revision and has_plain_options and has_plain_operands else UNKNOWN


PROGRAMS = by_program_name({"git": _git})
