from orjson import loads
from tortoise import fields, migrations
from tortoise.fields.base import OnDelete
from tortoise.fields.data import JSON_DUMPS
from tortoise.migrations import operations as ops


class Migration(migrations.Migration):
    dependencies = [("hub", "0003_questions_on_approvals")]

    initial = False

    operations = [
        ops.CreateModel(
            name="Save",
            fields=[
                ("id", fields.BigIntField(generated=True, primary_key=True, unique=True, db_index=True)),
                (
                    "turn",
                    fields.OneToOneField(
                        "hub.Turn",
                        source_field="turn_id",
                        db_constraint=True,
                        to_field="id",
                        related_name="save_row",
                        on_delete=OnDelete.CASCADE,
                    ),
                ),
                ("checkout", fields.CharField(db_index=True, max_length=64)),
                ("before", fields.JSONField(encoder=JSON_DUMPS, decoder=loads)),
                ("after", fields.JSONField(encoder=JSON_DUMPS, decoder=loads)),
            ],
            options={
                "table": "saves",
                "app": "hub",
                "pk_attr": "id",
                "table_description": "What one turn changed in its checkout, as the two save points between which `!undo` goes.",
            },
            bases=["Model"],
        ),
        ops.AddField(
            model_name="CheckoutRow",
            name="notice",
            field=fields.TextField(null=True, unique=False),
        ),
        ops.AddField(
            model_name="CheckoutRow",
            name="save_point",
            field=fields.JSONField(null=True, encoder=JSON_DUMPS, decoder=loads),
        ),
        ops.AddField(
            model_name="CheckoutRow",
            name="save_problem",
            field=fields.TextField(null=True, unique=False),
        ),
        ops.AddField(
            model_name="CheckoutRow",
            name="unsaved_turn",
            field=fields.BigIntField(null=True),
        ),
    ]
