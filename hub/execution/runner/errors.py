"""Why a runner could not do what was asked."""

from enum import StrEnum

from hub.core.errors import NightdeskError


class Failure(StrEnum):
    AGENT_MISSING = "agent_missing"
    SIGNED_OUT = "signed_out"
    RATE_LIMITED = "rate_limited"
    """Out of quota or credit, too."""
    OUTAGE = "outage"
    """The model's service is overloaded or cannot be reached."""
    CONTEXT_FULL = "context_full"
    SESSION_LOST = "session_lost"
    """The agent no longer knows the session, or refuses something in its history."""
    AGENT_DIED = "agent_died"
    AGENT_ERROR = "agent_error"
    NO_SANDBOX = "no_sandbox"
    CHECKOUT = "checkout"
    DISK_FULL = "disk_full"
    NO_WORKER = "no_worker"


class RunnerError(NightdeskError):
    """The text is one plain sentence with what to do, fit for the thread."""

    def __init__(self, failure: Failure, text: str) -> None:
        super().__init__(text)
        self.failure = failure
