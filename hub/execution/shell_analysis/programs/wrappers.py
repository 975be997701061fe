"""Analyzes the programs that start another program."""

import re
import shlex
from dataclasses import dataclass, replace

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.limits import MAX_LOOP_VALUES
from hub.execution.shell_analysis.paths import PathAccess
from hub.execution.shell_analysis.placeholders import UNKNOWN
from hub.execution.shell_analysis.programs.dispatch import dispatch
from hub.execution.shell_analysis.programs.invocation import Invocation, by_program_name
from hub.execution.shell_analysis.programs.options import parse_options
from hub.execution.shell_analysis.shell.expansion import ASSIGNMENT
from hub.execution.shell_analysis.shell.scope import ScopeResult


@dataclass(frozen=True)
class WrapperProgram:
    """This analyzes a program such as `sudo` or `timeout`, and then the command that it starts.

    `value_options`, `writes`, `script` and `folder` list the options that take text, a file to write, a shell script
    and a folder to run in.
    """

    value_options: str = ""
    skipped_operands: int = 0
    """This many operands come before the command, such as a timeout's duration."""
    writes: str = ""
    script: str = ""
    folder: str = ""
    kind: EffectKind = EffectKind.READ
    reason: str = "runs another program"
    in_shell: bool = False
    """This is true if the command runs in the current shell, so that a `cd` lasts."""

    def __call__(self, call: Invocation) -> ScopeResult:
        value_options = f"{self.value_options} {self.writes} {self.script} {self.folder}"
        options = parse_options(call.args, value_options, stop_at_operand=True)
        words = options.operands[self.skipped_operands :]
        call.record(self.kind, self.reason)
        call.record_access(PathAccess.WRITE, *options.values(self.writes))
        for script in options.values(self.script):
            call.follow_script(script)
        if self.script and words[:1] == ["-c"]:
            return call.prints(call.follow_script(" ".join(words[1:])).output)
        if not words and call.stdin and self.kind is EffectKind.OUTSIDE:
            call.follow_script(call.stdin.text)
        inner = call
        for folder in options.values(self.folder):
            inner = inner.in_folder(folder)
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
        call.record_command()
        call.follow_script(" ".join(["env", *scripts, shlex.join(options.operands)]))
        return None
    if options.has("-P") or all(ASSIGNMENT.match(word) for word in options.operands):
        call.record_command("prints or changes the environment")
    inner = call
    for folder in options.values("-C --chdir"):
        inner = inner.in_folder(folder)
    return call.prints(_run_with_assignments(inner, options.operands).output)


def _command(call: Invocation) -> ScopeResult | None:
    options = parse_options(call.args, stop_at_operand=True)
    return None if options.has("-v -V") else dispatch(call, options.operands)


def _watch(call: Invocation) -> None:
    options = parse_options(call.args, "-n --interval -q --equexit", stop_at_operand=True)
    call.record_command()
    call.follow_script(shlex.join(options.operands) if options.has("-x --exec") else " ".join(options.operands))


def _su(call: Invocation) -> None:
    call.record(EffectKind.OUTSIDE, "acts as another user")
    scripts = parse_options(call.args, "-c --command").values("-c --command")
    for script in scripts or ([call.stdin.text] if call.stdin else []):
        call.follow_script(script)


def _xargs(call: Invocation) -> ScopeResult | None:
    value_options = (
        "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s --max-chars --process-slot-var"
    )
    options = parse_options(call.args, value_options, attached="-i -e -l", stop_at_operand=True)
    call.record_access(PathAccess.READ, *options.values("-a --arg-file"))
    is_plain = call.stdin and not options.has("-a --arg-file -d --delimiter")
    text = call.stdin.text if call.stdin and is_plain else UNKNOWN
    if re.search(r"['\"\\]", text):
        text = UNKNOWN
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
    call.record_unresolved("builds commands from its input")
    words = parse_options(call.args, "-j --jobs", stop_at_operand=True).operands
    dispatch(call, [word for word in words if word not in (":::", "{}")])


_AS_ANOTHER_USER = WrapperProgram(
    "-u --user -g --group -h --host -p --prompt -C -r -t -T -U",
    folder="-D --chdir",
    kind=EffectKind.OUTSIDE,
    reason="acts as another user",
)

PROGRAMS = by_program_name(
    {
        "env": _env,
        "command": _command,
        "builtin !": WrapperProgram(in_shell=True),
        "time": WrapperProgram("-f --format", writes="-o --output", in_shell=True),
        "exec": WrapperProgram("-a"),
        "nice": WrapperProgram("-n --adjustment"),
        "stdbuf": WrapperProgram("-i -o -e --input --output --error"),
        "timeout gtimeout": WrapperProgram("-k --kill-after -s --signal", skipped_operands=1),
        "busybox toybox": WrapperProgram(),
        "nohup setsid caffeinate unbuffer chronic xvfb-run npx bunx uvx cross-env": WrapperProgram(
            kind=EffectKind.COMMAND
        ),
        "ionice": WrapperProgram("-c --class -n --classdata", kind=EffectKind.COMMAND),
        "taskset chrt": WrapperProgram(skipped_operands=1, kind=EffectKind.COMMAND),
        "strace ltrace": WrapperProgram("-e -p -s -u", writes="-o --output", kind=EffectKind.COMMAND),
        "flock script": WrapperProgram(
            "-w --timeout -E", skipped_operands=1, script="-c --command", kind=EffectKind.COMMAND
        ),
        "chroot": WrapperProgram(skipped_operands=1, kind=EffectKind.OUTSIDE, reason="changes the root folder"),
        "unshare nsenter": WrapperProgram("-t --target", kind=EffectKind.OUTSIDE, reason="changes namespaces"),
        "sudo doas pkexec run0": _AS_ANOTHER_USER,
        "su runuser": _su,
        "watch": _watch,
        "xargs": _xargs,
        "parallel": _parallel,
    }
)
