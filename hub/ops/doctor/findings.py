"""What a check found."""

from dataclasses import dataclass
from enum import StrEnum


class FindingStatus(StrEnum):
    """How a check came out. Only a failure makes `nightdesk doctor` exit with 1."""

    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class DoctorFinding:
    """One line of the doctor's report."""

    check: str
    status: FindingStatus
    detail: str
    """For a warning or a failure, this gives the cause and then what to do."""
