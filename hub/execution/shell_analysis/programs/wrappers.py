"""Programs that start another program."""

import re
import shlex
from dataclasses import dataclass, replace

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.limits import MAX_LOOP_VALUES
from hub.execution.shell_analysis.marks import UNKNOWN
from hub.execution.shell_analysis.paths import PathAccess
from hub.execution.shell_analysis.programs.dispatch import dispatch
from hub.execution.shell_analysis.programs.invocation import Invocation, table
from hub.execution.shell_analysis.programs.options import parse_options
from hub.execution.shell_analysis.shell.expansion import ASSIGNMENT
from hub.execution.shell_analysis.shell.scope import ScopeResult


@dataclass(frozen=True)
class Wrapper:
    valued: str = ""
    skipped: int = 0
    """Operands before the command, such as a timeout's duration."""
    writes: str = ""
    script: str = ""
    folder: str = ""
    kind: EffectKind = EffectKind.READ
    reason: str = "runs another program"
    in_shell: bool = False
    """The command runs in this very shell, so that a `cd` lasts."""

    def __call__(self, call: Invocation) -> ScopeResult:
        valued = f"{self.valued} {self.writes} {self.script} {self.folder}"
        options = parse_options(call.args, valued, stop_at_operand=True)
        words = options.operands[self.skipped :]
        call.note(self.kind, self.reason)
        call.touch(PathAccess.WRITE, *options.values(self.writes))
        for script in options.values(self.script):
            call.script(script)
        if self.script and words[:1] == ["-c"]:
            return call.prints(call.script(" ".join(words[1:])).output)
        if not words and call.stdin and self.kind is EffectKind.OUTSIDE:
            call.script(call.stdin.text)
        inner = call
        for folder in options.values(self.folder):
            inner = inner.within(folder)
        outcome = _run_with_assignments(inner, words)
        return outcome if self.in_shell and not options.given else call.prints(outcome.output)


def _run_with_assignments(call: Invocation, words: list[str]) -> ScopeResult:
    while words and ASSIGNMENT.match(words[0]):
        call.assign(words[0], exported=True)
        name, _, value = words[0].partition("=")
        call = replace(call, scope=call.scope.export({name: value}))
        words = words[1:]
    return dispatch(call, words)


def _env(call: Invocation) -> ScopeResult | None:
    args = call.args[1:] if call.args[:1] == ["-"] else call.args
    options = parse_options(args, "-u --unset -C --chdir -S --split-string -P -a --argv0", stop_at_operand=True)
    if scripts := options.values("-S --split-string"):
        call.runs()
        call.script(" ".join(["env", *scripts, shlex.join(options.operands)]))
        return None
    if options.has("-P") or all(ASSIGNMENT.match(word) for word in options.operands):
        call.runs("prints or changes the environment")
    inner = call
    for folder in options.values("-C --chdir"):
        inner = inner.within(folder)
    return call.prints(_run_with_assignments(inner, options.operands).output)


def _command(call: Invocation) -> ScopeResult | None:
    options = parse_options(call.args, stop_at_operand=True)
    return None if options.has("-v -V") else dispatch(call, options.operands)


def _watch(call: Invocation) -> None:
    options = parse_options(call.args, "-n --interval -q --equexit", stop_at_operand=True)
    call.runs()
    call.script(shlex.join(options.operands) if options.has("-x --exec") else " ".join(options.operands))


def _su(call: Invocation) -> None:
    call.note(EffectKind.OUTSIDE, "acts as another user")
    scripts = parse_options(call.args, "-c --command").values("-c --command")
    for script in scripts or ([call.stdin.text] if call.stdin else []):
        call.script(script)


def _xargs(call: Invocation) -> ScopeResult | None:
    valued = "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s --max-chars --process-slot-var"
    options = parse_options(call.args, valued, attached="-i -e -l", stop_at_operand=True)
    call.touch(PathAccess.READ, *options.values("-a --arg-file"))
    is_plain = call.stdin and not options.has("-a --arg-file -d --delimiter")
    text = call.stdin.text if call.stdin and is_plain else UNKNOWN
    text = UNKNOWN if re.search(r"['\"\\]", text) else text
    words = options.operands or ["echo"]
    inner = replace(call, stdin=call.stdin and replace(call.stdin, text=UNKNOWN))
    if options.has("-I -J -i --replace"):
        marker = "".join(options.values("-I -J -i --replace")[-1:]) or "{}"
        for line in text.splitlines() or [UNKNOWN]:
            dispatch(inner, [word.replace(marker, line.strip()) for word in words])
        return None
    items = text.split()
    if options.has("-n --max-args -L -l") and len(items) <= MAX_LOOP_VALUES:
        for item in items:
            dispatch(inner, [*words, item])
    return dispatch(inner, [*words, *items])


def _parallel(call: Invocation) -> None:
    call.unresolved("builds commands from its input")
    words = parse_options(call.args, "-j --jobs", stop_at_operand=True).operands
    dispatch(call, [word for word in words if word not in (":::", "{}")])


_AS_ANOTHER_USER = Wrapper(
    "-u --user -g --group -h --host -p --prompt -C -r -t -T -U",
    folder="-D --chdir",
    kind=EffectKind.OUTSIDE,
    reason="acts as another user",
)

PROGRAMS = table(
    {
        "env": _env,
        "command": _command,
        "builtin !": Wrapper(in_shell=True),
        "time": Wrapper("-f --format", writes="-o --output", in_shell=True),
        "exec": Wrapper("-a"),
        "nice": Wrapper("-n --adjustment"),
        "stdbuf": Wrapper("-i -o -e --input --output --error"),
        "timeout gtimeout": Wrapper("-k --kill-after -s --signal", skipped=1),
        "busybox toybox": Wrapper(),
        "nohup setsid caffeinate unbuffer chronic xvfb-run npx bunx uvx cross-env": Wrapper(kind=EffectKind.COMMAND),
        "ionice": Wrapper("-c --class -n --classdata", kind=EffectKind.COMMAND),
        "taskset chrt": Wrapper(skipped=1, kind=EffectKind.COMMAND),
        "strace ltrace": Wrapper("-e -p -s -u", writes="-o --output", kind=EffectKind.COMMAND),
        "flock script": Wrapper("-w --timeout -E", skipped=1, script="-c --command", kind=EffectKind.COMMAND),
        "chroot": Wrapper(skipped=1, kind=EffectKind.OUTSIDE, reason="changes the root folder"),
        "unshare nsenter": Wrapper("-t --target", kind=EffectKind.OUTSIDE, reason="changes namespaces"),
        "sudo doas pkexec run0": _AS_ANOTHER_USER,
        "su runuser": _su,
        "watch": _watch,
        "xargs": _xargs,
        "parallel": _parallel,
    }
)
