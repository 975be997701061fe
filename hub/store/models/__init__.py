"""Every table. After a change here, `make migration` writes the migration."""

from hub.store.models.campaigns import Campaign, Fleet, Phase
from hub.store.models.ledger import LedgerEntry
from hub.store.models.memory import BankActivity, Bookmark, Forgetting, Pass, Proposal, Shown
from hub.store.models.messages import Cursor, InboxRow, OutboxRow
from hub.store.models.people import Account, Binding, Pairing, Person
from hub.store.models.policy import Approval, AuditRow, RememberedRule
from hub.store.models.proof import Judgement, ProofTerms
from hub.store.models.pulls import PullRequest
from hub.store.models.recall import Bank, Memory, StaleVector
from hub.store.models.schedules import Job, JobRun, PersonZone
from hub.store.models.sessions import CheckoutRow, Save, Session, Step, Turn
from hub.store.models.webhooks import WebhookDelivery, WebhookRow, WebhookSubject

__all__ = [
    "Account",
    "Approval",
    "AuditRow",
    "Bank",
    "BankActivity",
    "Binding",
    "Bookmark",
    "Campaign",
    "CheckoutRow",
    "Cursor",
    "Fleet",
    "Forgetting",
    "InboxRow",
    "Job",
    "JobRun",
    "Judgement",
    "LedgerEntry",
    "Memory",
    "OutboxRow",
    "Pairing",
    "Pass",
    "Person",
    "PersonZone",
    "Phase",
    "ProofTerms",
    "Proposal",
    "PullRequest",
    "RememberedRule",
    "Save",
    "Session",
    "Shown",
    "StaleVector",
    "Step",
    "Turn",
    "WebhookDelivery",
    "WebhookRow",
    "WebhookSubject",
]
