from tortoise import migrations
from tortoise.indexes import Index
from tortoise.migrations import operations as ops


class Migration(migrations.Migration):
    dependencies = [("hub", "0005_indexes_for_start_up")]

    initial = False

    operations = [
        ops.AlterModelOptions(
            name="Account",
            options={
                "table": "accounts",
                "app": "hub",
                "unique_together": (("channel", "user"),),
                "pk_attr": "id",
                "table_description": "A person's account on one channel.",
            },
        ),
        ops.AlterModelOptions(
            name="Approval",
            options={
                "table": "approvals",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "An agent's request for permission, or its question, which a person must answer.",
            },
        ),
        ops.AlterModelOptions(
            name="AuditRow",
            options={
                "table": "audit",
                "app": "hub",
                "pk_attr": "number",
                "table_description": "One entry of the audit log, with the digest that chains it to the entry before.",
            },
        ),
        ops.AlterModelOptions(
            name="Bank",
            options={
                "table": "banks",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "A separate store of memories, for one workspace or one person.",
            },
        ),
        ops.AlterModelOptions(
            name="Campaign",
            options={
                "table": "campaigns",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "A campaign is one run of a plan.",
            },
        ),
        ops.AlterModelOptions(
            name="CheckoutRow",
            options={
                "table": "checkouts",
                "app": "hub",
                "indexes": [Index(fields=["unsaved_turn"])],
                "pk_attr": "id",
                "table_description": "The hub's record of a checkout: the folder, and usually the branch, that sessions work in.",
            },
        ),
        ops.AlterModelOptions(
            name="Job",
            options={
                "table": "jobs",
                "app": "hub",
                "indexes": [Index(fields=["status", "next_at"])],
                "pk_attr": "id",
                "table_description": "A job is work that starts by itself: a cron job, a heartbeat, a nudge or a watch.",
            },
        ),
        ops.AlterModelOptions(
            name="JobRun",
            options={
                "table": "job_runs",
                "app": "hub",
                "unique_together": (("job", "number"),),
                "pk_attr": "id",
                "table_description": "A run is one entry in a job's history. Its work is a turn or a campaign.",
            },
        ),
        ops.AlterModelOptions(
            name="LedgerEntry",
            options={
                "table": "ledger",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "One line in the ledger of a session or a campaign.",
            },
        ),
        ops.AlterModelOptions(
            name="Memory",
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
                "table_description": "One fact or episode in a bank.",
            },
        ),
        ops.AlterModelOptions(
            name="Pass",
            options={
                "table": "passes",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "One run of an agent that consolidates a bank, with what is needed to undo it.",
            },
        ),
        ops.AlterModelOptions(
            name="Person",
            options={
                "table": "people",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "A human being, who may have accounts on several platforms.",
            },
        ),
        ops.AlterModelOptions(
            name="PersonZone",
            options={
                "table": "person_zones",
                "app": "hub",
                "pk_attr": "person",
                "table_description": "This is the time zone in which a person's new schedules are read.",
            },
        ),
        ops.AlterModelOptions(
            name="Phase",
            options={
                "table": "phases",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "A phase is one step of a campaign's plan, with the progress that has been made on it.",
            },
        ),
        ops.AlterModelOptions(
            name="PullRequest",
            options={
                "table": "pull_requests",
                "app": "hub",
                "pk_attr": "checkout",
                "table_description": "This is the latest pull request of one checkout.",
            },
        ),
        ops.AlterModelOptions(
            name="RememberedRule",
            options={
                "table": "rules",
                "app": "hub",
                "pk_attr": "id",
                "table_description": 'A rule that someone added to a workspace with "Always allow" on a card.',
            },
        ),
        ops.AlterModelOptions(
            name="Session",
            options={
                "table": "sessions",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "A conversation with an agent, at one address and in one checkout.",
            },
        ),
        ops.AlterModelOptions(
            name="Turn",
            options={
                "table": "turns",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "One piece of work in a session, from its request to its outcome.",
            },
        ),
        ops.AlterModelOptions(
            name="WebhookDelivery",
            options={
                "table": "webhook_deliveries",
                "app": "hub",
                "indexes": [Index(fields=["webhook", "identity"])],
                "pk_attr": "id",
                "table_description": "A delivery is one authentic request to a webhook, with what became of it.",
            },
        ),
        ops.AlterModelOptions(
            name="WebhookRow",
            options={
                "table": "webhooks",
                "app": "hub",
                "pk_attr": "name",
                "table_description": "This is a webhook that was added through chat or the API.",
            },
        ),
    ]
