"""git: which subcommands only read, and which of their words are paths."""

import os
import re
from dataclasses import replace

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.marks import TOKEN, UNKNOWN
from hub.execution.shell_analysis.paths import PathAccess
from hub.execution.shell_analysis.programs.dispatch import dispatch
from hub.execution.shell_analysis.programs.invocation import Invocation, names_below, table
from hub.execution.shell_analysis.programs.options import Options, parse_options
from hub.execution.shell_analysis.programs.readers import doubt_unknown_words
from hub.execution.shell_analysis.shell.scope import ScopeResult

_READING = re.compile(
    r"status|diff|diff-(tree|index|files)|range-diff|log|show|shortlog|whatchanged|blame|annotate|grep|describe|cherry"
    r"|ls-(files|tree)|rev-(parse|list)|cat-file|merge-base|name-rev|show-(ref|branch)|for-each-ref|count-objects"
    r"|check-(ignore|attr|ref-format|mailmap)|version|var|verify-pack"
)
_READING_VERBS = {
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
_TEXT = "--message --grep --author --committer --format --since --until --after --before --date --sort --trailer"
_MORE_TEXT = {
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
_LOOKS_WITH = {
    "clean": ("-n --dry-run", "-d -x -X -f"),
    "apply": ("--check --stat --numstat", "-v -R"),
    "fsck": ("", "--full --strict --unreachable --dangling --no-dangling"),
}
"""One of the first options is needed, and only the second may come with it."""
_RUNNING = "--ext-diff --open-files-in-pager --filters --show-signature --help"
_HARMLESS_SETTING = re.compile(
    r"(color\.[\w.]+|core\.(quotepath|abbrev)|log\.(date|decorate)|diff\.(renames|algorithm|noprefix))(=.*)?"
    r"|(core\.pager|pager\.\w+)=(cat|false)?",
    re.IGNORECASE,
)
_COMMAND_SETTING = re.compile(r"alias\.[\w-]+=!|(core\.(pager|editor|sshcommand|fsmonitor)|diff\.external)=", re.I)


def _git(outer: Invocation) -> ScopeResult | None:
    valued = "-C -c --git-dir --work-tree --namespace --config-env"
    leading = parse_options(outer.args, valued, stop_at_operand=True)
    call = outer
    for folder in leading.values("-C"):
        call = call.within(folder)
    _judge_leading_options(call, leading)
    if not leading.operands:
        return None
    call.known_as(["git", *leading.operands])
    verb, *args = leading.operands
    if UNKNOWN in verb:
        call.unresolved("gives git a subcommand that cannot be told without running it")
    options = parse_options(args, f"{_TEXT} {_MORE_TEXT.get(verb, '')} --output", attached="-O")
    _judge_paths(call, verb, options)
    if _PUBLISHING.match(" ".join([verb, *options.operands])):
        call.note(EffectKind.PUBLISH, "pushes to another repository")
    elif not _only_reads(verb, options) or (verb == "stash" and args[0].startswith("-")):
        call.runs(f"runs git {verb}")
        _judge_started(call, verb, options, args)
    elif options.has(_RUNNING) or (verb == "grep" and options.has("-O")):
        call.runs("makes git run another program")
    doubt_unknown_words(call)
    return outer.prints(_output(call, verb, options) if call is outer else UNKNOWN)


def _judge_leading_options(call: Invocation, leading: Options) -> None:
    call.touch(PathAccess.USE, *leading.values("--git-dir --work-tree"))
    quiet = "-C -c -P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects --version -v"
    if not leading.only(quiet) or not all(map(_HARMLESS_SETTING.fullmatch, leading.values("-c"))):
        call.runs("gives git settings that can make it run another program")
    for setting in leading.values("-c"):
        if command := _COMMAND_SETTING.match(setting):
            call.script(setting[command.end() :])
        elif setting.lower().startswith("alias."):
            call.script(f"git {setting.partition('=')[2]}")


def _judge_paths(call: Invocation, verb: str, options: Options) -> None:
    has_pattern = verb == "grep" and not options.has("-e -f")
    operands = options.operands[has_pattern:]
    if verb == "config":
        if options.has("--global --system"):
            call.note(EffectKind.OUTSIDE, "uses git's settings outside the workspace")
        operands = []
    if options.has("--no-index"):
        call.touch(PathAccess.READ_TREE, *operands or ["."])
    elif _READING.fullmatch(verb):
        call.touch(PathAccess.READ, *(operand for operand in operands if UNKNOWN not in operand), ".")
    else:
        call.mention(*operands, ".")
    if verb == "clean" and not _only_reads(verb, options):
        call.touch(PathAccess.DELETE, *options.operands or ["."])
    call.touch(PathAccess.WRITE, *options.values("--output"))
    call.mention(*options.values("-f -F -O"))
    texts = f"{_TEXT} --pretty --output --word-diff-regex --src-prefix --dst-prefix --exclude".split()
    call.mention(*(value for name, value in options.given if value and name.startswith("--") and name not in texts))


def _only_reads(verb: str, options: Options) -> bool:
    first = "".join(options.operands[:1])
    if verb in _LISTS_WITH:
        is_listing = not options.operands or options.has(_LISTING)
        return is_listing and options.only(f"{_LISTING} {_LISTING_STYLES} {_LISTS_WITH[verb]}")
    if verb == "config" and first not in _READING_VERBS[verb]:
        getting = "--get --get-all --get-regexp -l --list"
        is_getting = options.has(getting) or (len(options.operands) == 1 and "." in first)
        return is_getting and options.only(f"{getting} --local --global --show-origin --show-scope --bool --name-only")
    if verb in _LOOKS_WITH:
        needed, others = _LOOKS_WITH[verb]
        return (not needed or options.has(needed)) and options.only(f"{needed} {others}")
    if verb == "remote" and first == "show":
        return len(options.operands) == 1 or options.has("-n")
    if verb == "reflog":
        return first not in ("expire", "delete", "drop", "write")
    if verb == "symbolic-ref":
        return len(options.operands) == 1 and options.only("--short -q --quiet")
    return bool(_READING.fullmatch(verb)) or first in _READING_VERBS.get(verb, ())


def _judge_started(call: Invocation, verb: str, options: Options, args: list[str]) -> None:
    if verb == "rebase":
        for command in options.values("-x --exec"):
            call.script(command)
    elif [verb, *args[:1]] == ["bisect", "run"]:
        dispatch(replace(call, stdin=None), args[1:])
    elif verb == "submodule" and "foreach" in args:
        words = parse_options(args[args.index("foreach") + 1 :], stop_at_operand=True).operands
        call.script(" ".join(words))


def _output(call: Invocation, verb: str, options: Options) -> str:
    if verb == "rev-parse" and options.given == [("--show-toplevel", None)] and not options.operands:
        root = call.findings.place.root
        return f"{root}\n" if call.scope.directory == root or os.path.lexists(root / ".git") else UNKNOWN
    if verb == "ls-files" and not options.has("--format"):
        return names_below([])
    if verb in ("diff", "grep") and options.has("--name-only -l") and not options.has("--line-prefix --no-index"):
        return names_below([])
    if (
        verb == "log"
        and options.values("--format --pretty") in (["%H"], ["%h"])
        and options.only("--format --pretty -1 -n")
    ):
        return TOKEN
    is_revision = verb in ("merge-base", "rev-parse", "describe", "branch", "rev-list", "symbolic-ref")
    quiet = options.only("--short --abbrev-ref --verify --tags --abbrev --always --show-current --max-parents -q")
    return (
        TOKEN if is_revision and quiet and all(re.fullmatch(r"\w[\w/~^-]*", o) for o in options.operands) else UNKNOWN
    )


PROGRAMS = table({"git": _git})
