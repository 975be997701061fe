"""From what an agent said as it failed to one sentence with what to do. Its ordinary answers never come here."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import click

from hub.core.markup import valid_unicode
from hub.execution.acp import loose
from hub.execution.acp.presets.preset import Preset
from hub.execution.runner.errors import Failure, RunnerError
from hub.sandbox.child import LONGEST_LINE

_CODES = {-32000: Failure.SIGNED_OUT, -32002: Failure.SESSION_LOST}
"""ACP's own. The second is for a resource that was not found, and a session is the only one that the hub names."""
_QUOTED_CHARACTERS = 300
_LAST_LINES = 12
_FILE_MISSING = re.compile(r"no such file|no module named|cannot find (?:module|package)", re.I)
_SHOW_THE_FILE = "check its `command`, and list under `readable` any folder that it needs in the sandbox"
_STACK_FRAME = re.compile(r'\s+(?:at |File ")')


def _status(codes: str) -> str:
    """An HTTP status, and not a line number, a port or a count."""
    return rf"(?:^|(?:status|code|error|http)\W{{1,4}})(?:{codes})\b(?![.:]\d)"


_SIGNS = {
    Failure.CONTEXT_FULL: (
        r"context.(?:length|window|limit|overflow|exhausted)|contextoverflow|context is full|maximum context"
        r"|(?:prompt|input|conversation) (?:is )?too (?:long|large)|request.too.large|input token count.*exceeds"
    ),
    Failure.RATE_LIMITED: (
        r"rate.?limit|too many requests|(?<!disk )quota|resource.exhausted|usage.?limit|hit your \w* ?limit"
        rf"|credit balance|out of credit|insufficient.(?:credit|balance|funds)|billing|{_status('402|429')}"
    ),
    Failure.SIGNED_OUT: (
        r"auth(?:entication)?.(?:is )?(?:required|failed|error)|(?:not |un|failed to |re-?|please )authenticat"
        r"|unauthori[sz]ed|not (?:logged|signed) in|(?:logged|signed) out|providerauth|invalid.authentication"
        r"|/login\b|(?:log|sign).?in (?:again|first|required)|please (?:log|sign).?in"
        r"|(?:invalid|incorrect|missing|expired|no) (?:x-)?(?:api.?key|credentials)"
        rf"|api.?key (?:is )?(?:missing|invalid|not )|token (?:has |is |was )?(?:expired|revoked)|{_status('401')}"
    ),
    Failure.SESSION_LOST: (
        r"session\b.{0,60}(?:not found|does not exist|has ended|expired)|(?:unknown|no such|invalid) session"
        r"|no conversation found|(?:process|invalid|unsupported) image|image.{0,60}(?:exceeds|too large|not supported)"
        r"|tool_use.{0,40}without.{0,10}tool_result"
    ),
    Failure.OUTAGE: (
        r"overloaded|service unavailable|bad gateway|gateway time|server.error|econnre(?:fused|set)"
        r"|\benotfound|etimedout|fetch failed|connection (?:error|refused)|(?:unable to|cannot) connect"
        rf"|{_status('50[0234]|529')}"
    ),
}


def classify(complaint: str) -> Failure | None:
    return next((failure for failure, signs in _SIGNS.items() if re.search(signs, complaint, re.I | re.M)), None)


@dataclass(frozen=True)
class Diagnosis:
    """The errors of one configured agent."""

    agent: str
    preset: Preset

    def missing(self, program: str) -> RunnerError:
        advice = f"run `{self.preset.install}`" if self.preset.install else "install it or correct its `command`"
        return self._error(Failure.AGENT_MISSING, f"is not installed (`{program}` was not found): {advice}")

    def unconfined(self, reason: str) -> RunnerError:
        return self._error(Failure.NO_SANDBOX, f"requires a sandbox, and there is none here: {reason.rstrip('.')}")

    def unstartable(self, error: OSError | ValueError) -> RunnerError:
        advice = "check its `command` and `env`"
        return self._error(Failure.AGENT_ERROR, f"could not be started ({_quote(str(error))}): {advice}")

    def misplaced(self, file: Path) -> RunnerError:
        advice = "move it there, or list its folder under `readable`"
        return self._error(Failure.AGENT_ERROR, f"has {file} in `sign_in`, which is not in your home folder: {advice}")

    def slow(self, seconds: float) -> RunnerError:
        advice = "check that its `command` speaks ACP and that it is signed in, or raise `start_timeout`"
        return self._error(Failure.AGENT_ERROR, f"was not ready after {seconds:g} s: {advice}")

    def broke_protocol(self, how: str) -> RunnerError:
        return self._error(Failure.AGENT_ERROR, f"{how}: update it, or check that its `command` speaks ACP version 1")

    def ended_oddly(self, reason: str) -> RunnerError:
        return self._explain(Failure.AGENT_ERROR, f"its turn ended with the stop reason {reason}")

    def overflowed(self) -> RunnerError:
        size = f"sent a message of more than {LONGEST_LINE >> 20} MB"
        return self._error(Failure.AGENT_ERROR, f"{size} and was stopped: ask it for less at a time")

    def flooded(self) -> RunnerError:
        return self._error(Failure.AGENT_ERROR, "wrote faster than the hub could read: ask it for less at a time")

    def closed(self) -> RunnerError:
        return self._error(Failure.AGENT_DIED, "was shut down while it worked: send the message again")

    def refused(self, code: object, message: str, data: object) -> RunnerError:
        """A JSON-RPC error. ACP's code for signing in is also JSON-RPC's for any server error, so words come first."""
        failure = classify(f"{message}\n{json.dumps(data)}"[:20_000])
        if failure is None and isinstance(code, int):
            failure = _CODES.get(code)
        detail = loose.text(data) or loose.text(data, "details") or loose.text(data, "message")
        return self._explain(failure or Failure.AGENT_ERROR, message if detail in message else f"{message}: {detail}")

    def died(self, code: int, stderr: str) -> RunnerError:
        lines = [line for line in click.unstyle(stderr).splitlines() if line.strip()][-_LAST_LINES:]
        # A process that was killed did not choose its last words.
        if code >= 0 and code not in (137, 143):
            # A stack trace names files and functions, such as rate_limit.py, which are not the cause.
            for line in (line for line in reversed(lines) if not _STACK_FRAME.match(line)):
                if failure := classify(line):
                    return self._explain(failure, line)
        last = next((line for line in reversed(lines) if "error" in line.lower()), "".join(lines[-1:]))
        how = f"signal {-code}" if code < 0 else f"exit code {code}"
        advice = _SHOW_THE_FILE if _FILE_MISSING.search(last) else ""
        return self._explain(Failure.AGENT_DIED, f"{how}: {last}" if last else how, advice)

    def _explain(self, failure: Failure, said: str, better_cure: str = "") -> RunnerError:
        sign_in = f"with `{self.preset.sign_in}`" if self.preset.sign_in else "to it"
        problem, advice = {
            Failure.SIGNED_OUT: ("is signed out", f"sign in {sign_in} on the hub's machine, or put a key in its `env`"),
            Failure.RATE_LIMITED: ("has hit a rate limit or run out of quota", "try again later, or use `!agent`"),
            Failure.OUTAGE: ("cannot reach its model", "try again in a few minutes"),
            Failure.CONTEXT_FULL: ("has filled its context", "start afresh with `!new`"),
            Failure.SESSION_LOST: ("cannot go on with this conversation", "start afresh with `!new`"),
            Failure.AGENT_DIED: ("stopped unexpectedly", "send the message again to restart it"),
            Failure.AGENT_ERROR: ("failed", "send the message again, or start afresh with `!new`"),
        }[failure]
        return self._error(failure, f"{problem} ({_quote(said)}): {better_cure or advice}")

    def _error(self, failure: Failure, predicate: str) -> RunnerError:
        return RunnerError(failure, f"The agent {self.agent} {predicate}.")


def _quote(said: str) -> str:
    """Whole words only: half of a secret would get past the masking."""
    line = " ".join(valid_unicode(said).replace("`", "'").split()).removeprefix("Internal error: ")
    if len(line) > _QUOTED_CHARACTERS:
        line = line[:_QUOTED_CHARACTERS].rpartition(" ")[0] + "…"
    return line.rstrip(".") or "no reason given"
