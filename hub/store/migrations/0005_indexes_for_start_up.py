from tortoise import migrations
from tortoise.indexes import Index
from tortoise.migrations import operations as ops


class Migration(migrations.Migration):
    dependencies = [("hub", "0004_saves")]

    initial = False

    operations = [
        ops.AddIndex(
            model_name="CheckoutRow",
            index=Index(fields=["unsaved_turn"]),
        ),
        ops.AddIndex(
            model_name="Step",
            index=Index(fields=["kind", "status"]),
        ),
    ]
