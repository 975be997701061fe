from orjson import loads
from tortoise import fields, migrations
from tortoise.fields.base import OnDelete
from tortoise.fields.data import JSON_DUMPS
from tortoise.indexes import Index
from tortoise.migrations import operations as ops

from hub.core.messages import Addressee
from hub.core.toolcalls import Mode
from hub.core.turns import Audience, Origin, Trust, TurnStatus
from hub.proof.report import Verdict
from hub.store.fields import AddressField, AskerField
from hub.store.models.campaigns import CampaignStatus, PhaseStatus
from hub.store.models.ledger import Cause, EntryKind
from hub.store.models.messages import Delivery
from hub.store.models.policy import ApprovalState
from hub.store.models.recall import BankKind, MemoryKind
from hub.store.models.sessions import StepKind
from hub.store.models.webhooks import Fate


class Migration(migrations.Migration):
    initial = True

    operations = [
        ops.CreateModel(
            name="AuditRow",
            fields=[
                ("number", fields.BigIntField(generated=True, primary_key=True, unique=True, db_index=True)),
                ("event", fields.CharField(db_index=True, max_length=32)),
                ("entry", fields.TextField(unique=False)),
                ("digest", fields.CharField(max_length=64)),
            ],
            options={"table": "audit", "app": "hub", "pk_attr": "number"},
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Bank",
            fields=[
                ("id", fields.IntField(generated=True, primary_key=True, unique=True, db_index=True)),
                ("name", fields.CharField(unique=True, max_length=96)),
                (
                    "kind",
                    fields.CharEnumField(
                        description="WORKSPACE: workspace\nPERSON: person\nNAMED: named",
                        enum_type=BankKind,
                        max_length=16,
                    ),
                ),
                ("owner", fields.TextField(unique=False)),
                (
                    "audience",
                    fields.CharEnumField(
                        description="PRIVATE: private\nSHARED: shared", enum_type=Audience, max_length=16
                    ),
                ),
                ("created_at", fields.DatetimeField(auto_now=False, auto_now_add=False)),
                ("retired_at", fields.DatetimeField(null=True, auto_now=False, auto_now_add=False)),
            ],
            options={"table": "banks", "app": "hub", "pk_attr": "id"},
            bases=["Model"],
        ),
        ops.CreateModel(
            name="CheckoutRow",
            fields=[
                ("id", fields.CharField(primary_key=True, unique=True, db_index=True, max_length=64)),
                ("workspace", fields.CharField(max_length=64)),
                ("start", fields.CharField(null=True, max_length=1024)),
                ("base_commit", fields.CharField(null=True, max_length=64)),
                ("branch", fields.CharField(null=True, max_length=1024)),
                ("commit", fields.CharField(null=True, max_length=64)),
                ("tree", fields.CharField(null=True, max_length=64)),
                ("campaign", fields.CharField(null=True, db_index=True, max_length=32)),
                ("retired", fields.BooleanField(default=False, db_index=True)),
            ],
            options={"table": "checkouts", "app": "hub", "pk_attr": "id"},
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Campaign",
            fields=[
                ("id", fields.CharField(primary_key=True, unique=True, db_index=True, max_length=32)),
                ("key", fields.CharField(unique=True, max_length=560)),
                ("asker", AskerField(generated=False, null=False, unique=False)),
                ("address", AddressField(db_index=True, generated=False, null=False, unique=False)),
                (
                    "checkout",
                    fields.ForeignKeyField(
                        "hub.CheckoutRow",
                        source_field="checkout_id",
                        db_constraint=True,
                        to_field="id",
                        related_name="campaigns",
                        on_delete=OnDelete.RESTRICT,
                    ),
                ),
                ("title", fields.TextField(unique=False)),
                ("plan", fields.TextField(default="", unique=False)),
                ("mode", fields.CharField(null=True, max_length=16)),
                ("guidance", fields.JSONField(default=list, encoder=JSON_DUMPS, decoder=loads)),
                (
                    "status",
                    fields.CharEnumField(
                        db_index=True,
                        description="PLANNING: planning\nRUNNING: running\nPAUSED: paused\nPARKED: parked\nCOMPLETED: completed\nCANCELLED: cancelled",
                        enum_type=CampaignStatus,
                        max_length=16,
                    ),
                ),
                ("reason", fields.TextField(default="", unique=False)),
                ("commit", fields.CharField(null=True, max_length=64)),
                ("turn", fields.BigIntField(null=True)),
                ("redraft", fields.BooleanField(default=False)),
                ("announced", fields.CharField(default="", max_length=16)),
                ("turns", fields.IntField(default=0)),
                ("max_seconds", fields.FloatField(default=0)),
                ("max_usd", fields.FloatField(null=True)),
                ("seconds", fields.FloatField(default=0)),
                ("outages", fields.IntField(default=0)),
                ("resume_at", fields.DatetimeField(null=True, auto_now=False, auto_now_add=False)),
                ("notices", fields.IntField(default=0)),
                ("notice", fields.TextField(default="", unique=False)),
                ("created_at", fields.DatetimeField(auto_now=False, auto_now_add=False)),
                ("ended_at", fields.DatetimeField(null=True, auto_now=False, auto_now_add=False)),
            ],
            options={"table": "campaigns", "app": "hub", "pk_attr": "id"},
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Cursor",
            fields=[
                ("id", fields.BigIntField(generated=True, primary_key=True, unique=True, db_index=True)),
                ("channel", fields.CharField(max_length=64)),
                ("name", fields.CharField(max_length=512)),
                ("value", fields.TextField(unique=False)),
            ],
            options={
                "table": "cursors",
                "app": "hub",
                "unique_together": (("channel", "name"),),
                "pk_attr": "id",
                "table_description": "How far a channel has read.",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Fleet",
            fields=[
                ("id", fields.CharField(primary_key=True, unique=True, db_index=True, max_length=32)),
                ("key", fields.CharField(unique=True, max_length=560)),
                ("asker", AskerField(generated=False, null=False, unique=False)),
                ("parent_session", fields.CharField(null=True, max_length=32)),
                ("depth", fields.IntField()),
                ("turns", fields.JSONField(default=list, encoder=JSON_DUMPS, decoder=loads)),
                ("reported", fields.BooleanField(default=False, db_index=True)),
                ("unseen", fields.BooleanField(default=False, db_index=True)),
            ],
            options={
                "table": "fleets",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "Subagents that were started together.",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="InboxRow",
            fields=[
                ("id", fields.BigIntField(generated=True, primary_key=True, unique=True, db_index=True)),
                ("key", fields.CharField(unique=True, max_length=512)),
                ("address", AddressField(generated=False, null=False, unique=False)),
                ("user", fields.CharField(max_length=255)),
                ("name", fields.TextField(unique=False)),
                ("text", fields.TextField(unique=False)),
                ("is_click", fields.BooleanField(default=False)),
                (
                    "addressee",
                    fields.CharEnumField(
                        default=Addressee.HUB,
                        description="HUB: hub\nOTHER: other\nNOBODY: nobody",
                        enum_type=Addressee,
                        max_length=16,
                    ),
                ),
                ("private", fields.BooleanField(default=False)),
                ("reply_to", fields.CharField(null=True, max_length=1024)),
                ("quoted", fields.TextField(default="", unique=False)),
                ("handled", fields.BooleanField(default=False)),
                ("received_at", fields.DatetimeField(auto_now=False, auto_now_add=False)),
            ],
            options={
                "table": "inbox",
                "app": "hub",
                "indexes": [Index(fields=["handled", "address"]), Index(fields=["address", "received_at"])],
                "pk_attr": "id",
                "table_description": "A message or a click. It stays after it is handled, so that a repeated delivery is known.",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Judgement",
            fields=[
                ("id", fields.CharField(primary_key=True, unique=True, db_index=True, max_length=32)),
                ("checkout", fields.CharField(db_index=True, max_length=64)),
                ("turn", fields.BigIntField(db_index=True)),
                ("address", AddressField(db_index=True, generated=False, null=False, unique=False)),
                ("key", fields.CharField(max_length=600)),
                ("heading", fields.TextField(default="", unique=False)),
                (
                    "verdict",
                    fields.CharEnumField(
                        description="PASSED: passed\nUNKNOWN: unknown\nBLOCKED: blocked\nFAILED: failed",
                        enum_type=Verdict,
                        max_length=16,
                    ),
                ),
                ("commit", fields.CharField(null=True, max_length=64)),
                ("tree", fields.CharField(null=True, max_length=64)),
                ("report", fields.JSONField(encoder=JSON_DUMPS, decoder=loads)),
                ("remarks", fields.JSONField(default=list, encoder=JSON_DUMPS, decoder=loads)),
                ("proposed_proof", fields.CharField(null=True, max_length=64)),
                ("accepted_by", fields.TextField(default="", unique=False)),
                ("void", fields.BooleanField(default=False)),
                ("at", fields.DatetimeField(auto_now=False, auto_now_add=False)),
            ],
            options={
                "table": "judgements",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "A verdict that was posted.",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="LedgerEntry",
            fields=[
                ("id", fields.BigIntField(generated=True, primary_key=True, unique=True, db_index=True)),
                ("book", fields.CharField(db_index=True, max_length=32)),
                (
                    "kind",
                    fields.CharEnumField(
                        description="GOAL: goal\nPHASE: phase\nNEXT_STEP: next_step\nREJECTED: rejected\nARTIFACT: artifact",
                        enum_type=EntryKind,
                        max_length=16,
                    ),
                ),
                ("text", fields.TextField(unique=False)),
                (
                    "cause",
                    fields.CharEnumField(
                        null=True,
                        description="PLAN: plan\nPROGRESS: progress\nVERDICT: verdict\nPERSON: person\nLIMIT: limit\nOBSTACLE: obstacle",
                        enum_type=Cause,
                        max_length=16,
                    ),
                ),
                ("reason", fields.TextField(default="", unique=False)),
                ("by_agent", fields.BooleanField(default=False)),
                ("at", fields.DatetimeField(auto_now=False, auto_now_add=False)),
            ],
            options={"table": "ledger", "app": "hub", "pk_attr": "id"},
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Memory",
            fields=[
                ("id", fields.BigIntField(generated=True, primary_key=True, unique=True, db_index=True)),
                (
                    "bank",
                    fields.ForeignKeyField(
                        "hub.Bank",
                        source_field="bank_id",
                        db_constraint=True,
                        to_field="id",
                        related_name="memories",
                        on_delete=OnDelete.CASCADE,
                    ),
                ),
                ("ref", fields.CharField(max_length=600)),
                (
                    "kind",
                    fields.CharEnumField(
                        description="EPISODE: episode\nFACT: fact", enum_type=MemoryKind, max_length=16
                    ),
                ),
                ("key", fields.CharField(default="", max_length=200)),
                ("text", fields.TextField(unique=False)),
                ("speaker", fields.CharField(default="", max_length=200)),
                ("conversation", fields.CharField(default="", max_length=600)),
                ("place", fields.BigIntField(null=True, db_index=True)),
                ("at", fields.DatetimeField(auto_now=False, auto_now_add=False)),
                ("source", fields.TextField(default="", unique=False)),
                ("importance", fields.FloatField(default=0.5)),
                ("tags", fields.JSONField(default=list, encoder=JSON_DUMPS, decoder=loads)),
                ("superseded_at", fields.DatetimeField(null=True, auto_now=False, auto_now_add=False)),
                ("superseded_by", fields.TextField(default="", unique=False)),
                ("space", fields.BigIntField(null=True, default=0, db_index=True)),
            ],
            options={
                "table": "memories",
                "app": "hub",
                "unique_together": (("bank", "ref"),),
                "indexes": [
                    Index(fields=["bank_id", "conversation", "place"]),
                    Index(fields=["bank_id", "key"]),
                    Index(fields=["bank_id", "superseded_at"]),
                ],
                "pk_attr": "id",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="OutboxRow",
            fields=[
                ("id", fields.BigIntField(generated=True, primary_key=True, unique=True, db_index=True)),
                ("key", fields.CharField(unique=True, max_length=600)),
                ("address", AddressField(generated=False, null=False, unique=False)),
                ("reply_to", fields.CharField(null=True, max_length=1024)),
                ("revision", fields.IntField(default=0)),
                (
                    "state",
                    fields.CharEnumField(
                        description="DRAFT: draft\nPENDING: pending\nDELIVERED: delivered\nFAILED: failed",
                        enum_type=Delivery,
                        max_length=16,
                    ),
                ),
                ("text", fields.TextField(default="", unique=False)),
                ("footer", fields.TextField(default="", unique=False)),
                ("buttons", fields.JSONField(default=list, encoder=JSON_DUMPS, decoder=loads)),
                ("files", fields.JSONField(default=list, encoder=JSON_DUMPS, decoder=loads)),
                ("parts", fields.JSONField(default=dict, encoder=JSON_DUMPS, decoder=loads)),
                ("failures", fields.IntField(default=0)),
                ("problem", fields.TextField(default="", unique=False)),
                ("created_at", fields.DatetimeField(auto_now=False, auto_now_add=False)),
                ("revised_at", fields.DatetimeField(auto_now=False, auto_now_add=False)),
            ],
            options={
                "table": "outbox",
                "app": "hub",
                "indexes": [Index(fields=["state", "address"]), Index(fields=["address", "revised_at"])],
                "pk_attr": "id",
                "table_description": "What a message should now read, and which platform messages show it.",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Person",
            fields=[
                ("id", fields.IntField(generated=True, primary_key=True, unique=True, db_index=True)),
                ("name", fields.TextField(unique=False)),
            ],
            options={"table": "people", "app": "hub", "pk_attr": "id"},
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Account",
            fields=[
                ("id", fields.IntField(generated=True, primary_key=True, unique=True, db_index=True)),
                ("channel", fields.CharField(max_length=64)),
                ("user", fields.CharField(max_length=255)),
                (
                    "person",
                    fields.ForeignKeyField(
                        "hub.Person",
                        source_field="person_id",
                        db_constraint=True,
                        to_field="id",
                        related_name="accounts",
                        on_delete=OnDelete.CASCADE,
                    ),
                ),
            ],
            options={"table": "accounts", "app": "hub", "unique_together": (("channel", "user"),), "pk_attr": "id"},
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Phase",
            fields=[
                ("id", fields.BigIntField(generated=True, primary_key=True, unique=True, db_index=True)),
                (
                    "campaign",
                    fields.ForeignKeyField(
                        "hub.Campaign",
                        source_field="campaign_id",
                        db_index=True,
                        db_constraint=True,
                        to_field="id",
                        related_name="phases",
                        on_delete=OnDelete.CASCADE,
                    ),
                ),
                ("number", fields.IntField()),
                ("name", fields.TextField(unique=False)),
                (
                    "status",
                    fields.CharEnumField(
                        default=PhaseStatus.WAITING,
                        description="WAITING: waiting\nRUNNING: running\nVERIFYING: verifying\nPARKED: parked\nUNKNOWN: unknown\nPASSED: passed\nSIGNED_OFF: signed_off\nCANCELLED: cancelled",
                        enum_type=PhaseStatus,
                        max_length=16,
                    ),
                ),
                ("moved_by", fields.BigIntField(null=True)),
                ("reason", fields.TextField(default="", unique=False)),
                (
                    "resumes_as",
                    fields.CharEnumField(
                        default=PhaseStatus.RUNNING,
                        description="WAITING: waiting\nRUNNING: running\nVERIFYING: verifying\nPARKED: parked\nUNKNOWN: unknown\nPASSED: passed\nSIGNED_OFF: signed_off\nCANCELLED: cancelled",
                        enum_type=PhaseStatus,
                        max_length=16,
                    ),
                ),
                ("checkout", fields.CharField(null=True, max_length=64)),
                ("session", fields.CharField(null=True, max_length=32)),
                ("turn", fields.BigIntField(null=True)),
                ("attempts", fields.IntField(default=0)),
                ("max_attempts", fields.IntField()),
                ("worked", fields.BooleanField(default=False)),
                ("detours", fields.IntField(default=0)),
                ("brief", fields.TextField(default="", unique=False)),
                ("conflicts", fields.JSONField(default=list, encoder=JSON_DUMPS, decoder=loads)),
                ("judgement", fields.CharField(null=True, max_length=32)),
                ("failure", fields.CharField(default="", max_length=64)),
                ("hand_off", fields.TextField(default="", unique=False)),
                ("signed_by", fields.TextField(default="", unique=False)),
                ("commit", fields.CharField(null=True, max_length=64)),
            ],
            options={"table": "phases", "app": "hub", "pk_attr": "id"},
            bases=["Model"],
        ),
        ops.CreateModel(
            name="ProofTerms",
            fields=[
                ("checkout", fields.CharField(primary_key=True, unique=True, db_index=True, max_length=64)),
                ("proof_file", fields.CharField(null=True, max_length=64)),
                ("accepted", fields.JSONField(default=list, encoder=JSON_DUMPS, decoder=loads)),
                ("routes", fields.JSONField(default=list, encoder=JSON_DUMPS, decoder=loads)),
                ("checks", fields.TextField(default="", unique=False)),
            ],
            options={
                "table": "proof_terms",
                "app": "hub",
                "pk_attr": "checkout",
                "table_description": "What counts for one checkout beside the proof.toml of its base commit.",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="RememberedRule",
            fields=[
                ("id", fields.IntField(generated=True, primary_key=True, unique=True, db_index=True)),
                ("workspace", fields.CharField(db_index=True, max_length=64)),
                ("rule", fields.TextField(unique=False)),
                ("added_by", fields.TextField(unique=False)),
                ("added_at", fields.DatetimeField(auto_now=False, auto_now_add=False)),
            ],
            options={"table": "rules", "app": "hub", "pk_attr": "id"},
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Session",
            fields=[
                ("id", fields.CharField(primary_key=True, unique=True, db_index=True, max_length=32)),
                ("address", AddressField(db_index=True, generated=False, null=False, unique=False)),
                ("conversation", AddressField(null=True, unique=True, generated=False)),
                (
                    "audience",
                    fields.CharEnumField(
                        description="PRIVATE: private\nSHARED: shared", enum_type=Audience, max_length=16
                    ),
                ),
                (
                    "checkout",
                    fields.ForeignKeyField(
                        "hub.CheckoutRow",
                        source_field="checkout_id",
                        db_index=True,
                        db_constraint=True,
                        to_field="id",
                        related_name="sessions",
                        on_delete=OnDelete.RESTRICT,
                    ),
                ),
                ("agent", fields.CharField(null=True, max_length=64)),
                ("agent_session", fields.CharField(null=True, max_length=1024)),
                ("agent_session_owner", fields.CharField(null=True, max_length=64)),
                ("created_at", fields.DatetimeField(auto_now=False, auto_now_add=False)),
                ("active_at", fields.DatetimeField(db_index=True, auto_now=False, auto_now_add=False)),
            ],
            options={"table": "sessions", "app": "hub", "pk_attr": "id"},
            bases=["Model"],
        ),
        ops.CreateModel(
            name="StaleVector",
            fields=[
                ("id", fields.BigIntField(generated=True, primary_key=True, unique=True, db_index=True)),
                ("bank", fields.IntField()),
                ("memory", fields.BigIntField()),
            ],
            options={
                "table": "stale_vectors",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "A vector that is still to be deleted.",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Turn",
            fields=[
                ("id", fields.BigIntField(generated=True, primary_key=True, unique=True, db_index=True)),
                ("key", fields.CharField(unique=True, max_length=560)),
                (
                    "session",
                    fields.ForeignKeyField(
                        "hub.Session",
                        source_field="session_id",
                        db_index=True,
                        db_constraint=True,
                        to_field="id",
                        related_name="turns",
                        on_delete=OnDelete.CASCADE,
                    ),
                ),
                ("parent", fields.BigIntField(null=True)),
                (
                    "origin",
                    fields.CharEnumField(
                        description="CHAT: chat\nWEBHOOK: webhook\nSCHEDULE: schedule\nCAMPAIGN: campaign\nAGENT: agent\nHUB: hub",
                        enum_type=Origin,
                        max_length=16,
                    ),
                ),
                ("person", fields.IntField(null=True)),
                ("user", fields.CharField(default="", max_length=255)),
                ("name", fields.TextField(default="", unique=False)),
                (
                    "trust",
                    fields.CharEnumField(
                        description="TRUSTED: trusted\nUNTRUSTED: untrusted", enum_type=Trust, max_length=16
                    ),
                ),
                (
                    "audience",
                    fields.CharEnumField(
                        description="PRIVATE: private\nSHARED: shared", enum_type=Audience, max_length=16
                    ),
                ),
                ("address", AddressField(generated=False, null=False, unique=False)),
                ("reply_to", fields.CharField(null=True, max_length=1024)),
                ("kind", fields.CharField(max_length=32)),
                ("prompt", fields.TextField(unique=False)),
                ("context", fields.TextField(default="", unique=False)),
                ("data", fields.JSONField(default=dict, encoder=JSON_DUMPS, decoder=loads)),
                (
                    "mode",
                    fields.CharEnumField(
                        null=True,
                        description="CAREFUL: careful\nSTANDARD: standard\nTRUSTED: trusted",
                        enum_type=Mode,
                        max_length=16,
                    ),
                ),
                ("max_seconds", fields.FloatField(null=True)),
                ("max_usd", fields.FloatField(null=True)),
                ("urgent", fields.BooleanField(default=False)),
                (
                    "status",
                    fields.CharEnumField(
                        default=TurnStatus.QUEUED,
                        db_index=True,
                        description="QUEUED: queued\nRUNNING: running\nCOMPLETED: completed\nFAILED: failed\nSTOPPED: stopped",
                        enum_type=TurnStatus,
                        max_length=16,
                    ),
                ),
                ("attempt", fields.IntField(default=0)),
                ("recoveries", fields.IntField(default=0)),
                ("stopping", fields.BooleanField(default=False)),
                ("reason", fields.CharField(default="", max_length=32)),
                ("detail", fields.TextField(default="", unique=False)),
                ("answer", fields.TextField(default="", unique=False)),
                ("agent", fields.CharField(null=True, max_length=64)),
                ("input_tokens", fields.BigIntField(null=True)),
                ("output_tokens", fields.BigIntField(null=True)),
                ("cost_usd", fields.FloatField(null=True)),
                ("created_at", fields.DatetimeField(auto_now=False, auto_now_add=False)),
                ("started_at", fields.DatetimeField(null=True, db_index=True, auto_now=False, auto_now_add=False)),
                ("finished_at", fields.DatetimeField(null=True, auto_now=False, auto_now_add=False)),
            ],
            options={"table": "turns", "app": "hub", "pk_attr": "id"},
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Approval",
            fields=[
                ("id", fields.CharField(primary_key=True, unique=True, db_index=True, max_length=32)),
                (
                    "turn",
                    fields.ForeignKeyField(
                        "hub.Turn",
                        source_field="turn_id",
                        db_index=True,
                        db_constraint=True,
                        to_field="id",
                        related_name="approvals",
                        on_delete=OnDelete.CASCADE,
                    ),
                ),
                ("address", AddressField(generated=False, null=False, unique=False)),
                ("notified", AddressField(null=True, generated=False, unique=False)),
                ("workspace", fields.CharField(max_length=64)),
                ("request", fields.TextField(unique=False)),
                ("files", fields.JSONField(default=list, encoder=JSON_DUMPS, decoder=loads)),
                ("rules", fields.JSONField(default=list, encoder=JSON_DUMPS, decoder=loads)),
                (
                    "state",
                    fields.CharEnumField(
                        default=ApprovalState.WAITING,
                        db_index=True,
                        description="WAITING: waiting\nALLOWED: allowed\nALWAYS_ALLOWED: always_allowed\nDENIED: denied\nTIMED_OUT: timed_out\nLAPSED: lapsed",
                        enum_type=ApprovalState,
                        max_length=16,
                    ),
                ),
                ("decided_by", fields.TextField(default="", unique=False)),
                ("asked_at", fields.DatetimeField(auto_now=False, auto_now_add=False)),
            ],
            options={"table": "approvals", "app": "hub", "pk_attr": "id"},
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Step",
            fields=[
                ("id", fields.BigIntField(generated=True, primary_key=True, unique=True, db_index=True)),
                (
                    "turn",
                    fields.ForeignKeyField(
                        "hub.Turn",
                        source_field="turn_id",
                        db_index=True,
                        db_constraint=True,
                        to_field="id",
                        related_name="steps",
                        on_delete=OnDelete.CASCADE,
                    ),
                ),
                ("kind", fields.CharEnumField(description="TOOL: tool\nNOTE: note", enum_type=StepKind, max_length=16)),
                ("text", fields.TextField(unique=False)),
                ("status", fields.CharField(default="", max_length=16)),
                ("edits", fields.BooleanField(default=False)),
                ("at", fields.DatetimeField(auto_now=False, auto_now_add=False)),
            ],
            options={
                "table": "steps",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "Something that happened between a turn's prompt and its answer.",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="WebhookDelivery",
            fields=[
                ("id", fields.BigIntField(generated=True, primary_key=True, unique=True, db_index=True)),
                ("webhook", fields.CharField(max_length=64)),
                ("identity", fields.CharField(max_length=64)),
                ("event", fields.TextField(unique=False)),
                ("payload", fields.TextField(unique=False)),
                ("subject", fields.CharField(null=True, max_length=64)),
                (
                    "fate",
                    fields.CharEnumField(
                        db_index=True,
                        description="WAITING: waiting\nIGNORED: ignored\nSTARTED: started\nFAILED: failed",
                        enum_type=Fate,
                        max_length=16,
                    ),
                ),
                ("detail", fields.TextField(default="", unique=False)),
                ("received_at", fields.DatetimeField(db_index=True, auto_now=False, auto_now_add=False)),
            ],
            options={
                "table": "webhook_deliveries",
                "app": "hub",
                "indexes": [Index(fields=["webhook", "identity"])],
                "pk_attr": "id",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="WebhookRow",
            fields=[
                ("name", fields.CharField(primary_key=True, unique=True, db_index=True, max_length=64)),
                ("owner", AskerField(generated=False, null=False, unique=False)),
                ("rules", fields.JSONField(encoder=JSON_DUMPS, decoder=loads)),
                ("secret", fields.TextField(unique=False)),
            ],
            options={"table": "webhooks", "app": "hub", "pk_attr": "name"},
            bases=["Model"],
        ),
        ops.CreateModel(
            name="WebhookSubject",
            fields=[
                ("id", fields.CharField(primary_key=True, unique=True, db_index=True, max_length=64)),
                ("thread", AddressField(null=True, generated=False, unique=False)),
                ("session", fields.CharField(null=True, max_length=32)),
            ],
            options={
                "table": "webhook_subjects",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "One pull request, alert or the like.",
            },
            bases=["Model"],
        ),
    ]
