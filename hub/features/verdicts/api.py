"""What other features may use of verdicts."""

from hub.features.verdicts.acceptance import acceptable
from hub.features.verdicts.attachments import pictures_for_agent, pictures_for_thread
from hub.features.verdicts.commands import VERIFY
from hub.features.verdicts.feature import Verification
from hub.features.verdicts.judge import Case
from hub.features.verdicts.models import Judgement
from hub.features.verdicts.review import named_routes, outcome_of
from hub.features.verdicts.terms import only_routes
from hub.features.verdicts.wording import (
    ACCEPT,
    awaits_acceptance,
    findings,
    listing,
    report_link,
    report_of,
    verdict_reply,
)

__all__ = [
    "ACCEPT",
    "VERIFY",
    "Case",
    "Judgement",
    "Verification",
    "acceptable",
    "awaits_acceptance",
    "findings",
    "listing",
    "named_routes",
    "only_routes",
    "outcome_of",
    "pictures_for_agent",
    "pictures_for_thread",
    "report_link",
    "report_of",
    "verdict_reply",
]
