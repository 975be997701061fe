from tortoise import fields, migrations
from tortoise.migrations import operations as ops


class Migration(migrations.Migration):
    dependencies = [("hub", "0001_initial")]

    initial = False

    operations = [
        ops.AddField(
            model_name="Account",
            name="membership",
            field=fields.CharField(null=True, max_length=32),
        ),
        ops.AddField(
            model_name="InboxRow",
            name="user_channel",
            field=fields.CharField(null=True, max_length=64),
        ),
    ]
