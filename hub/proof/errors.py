"""Why a run of the gate stopped early."""

from hub.core.errors import NightdeskError
from hub.proof.report import Result, Verdict, gate_result


class Stopped(NightdeskError):
    verdict: Verdict

    def __init__(self, stage: str, text: str) -> None:
        super().__init__(text.strip())
        self.stage = stage

    @property
    def result(self) -> Result:
        return gate_result(self.stage, self.verdict, str(self))


class Blocked(Stopped):
    """The gate could not run, through no fault of the work."""

    verdict = Verdict.BLOCKED


class PastLimit(NightdeskError):
    """A page or a check is past one of the gate's limits, so that page cannot be judged."""


class Broken(Stopped):
    """The work is at fault."""

    verdict = Verdict.FAILED
