"""What a check found."""

from dataclasses import dataclass
from enum import StrEnum


class FindingStatus(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class DoctorFinding:
    check: str
    status: FindingStatus
    detail: str
    """Of a warning or a failure: the cause, then the advice."""
