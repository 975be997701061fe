"""Verdicts, and the terms on which a branch is judged."""

from typing import Any, TypedDict

from tortoise import Model, fields

from hub.proof.report import Verdict
from hub.store.fields import AddressField


class Acceptance(TypedDict):
    """A finding that a person accepted as intended."""

    id: str
    gist: str
    """A digest of what it said."""
    tree: str | None


class ProofTerms(Model):
    """What counts for one checkout beside the proof.toml of its base commit."""

    checkout = fields.CharField(64, primary_key=True)
    proof_file = fields.CharField(64, null=True)
    """A blob that stands in for the base's: one that a person accepted, or a plain folder's as first seen.

    Empty where a plain folder had none.
    """
    accepted: list[Acceptance] = fields.JSONField(default=list)
    routes: list[str] = fields.JSONField(default=list)
    """With `checks`, all that the agent has asked to be judged by as well."""
    checks = fields.TextField(default="")
    """A `Proof` as JSON."""

    class Meta:
        table = "proof_terms"


class Judgement(Model):
    """A verdict that was posted."""

    id = fields.CharField(32, primary_key=True)
    checkout = fields.CharField(64, db_index=True)
    """Whose terms applied."""
    turn = fields.BigIntField(db_index=True)
    address = AddressField(db_index=True)
    key = fields.CharField(600)
    """Of its message in the outbox."""
    heading = fields.TextField(default="")
    verdict = fields.CharEnumField(Verdict, max_length=16)
    commit = fields.CharField(64, null=True)
    tree = fields.CharField(64, null=True)
    report: dict[str, Any] = fields.JSONField()
    remarks: list[str] = fields.JSONField(default=list)
    """Markdown lines, such as which tests were changed."""
    proposed_proof = fields.CharField(64, null=True)
    """The blob of a changed proof.toml, which was not used."""
    accepted_by = fields.TextField(default="")
    void = fields.BooleanField(default=False)
    at = fields.DatetimeField()

    class Meta:
        table = "judgements"
