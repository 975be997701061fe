"""A person has many platform accounts."""

from tortoise import Model, fields


class Person(Model):
    id = fields.IntField(primary_key=True)
    name = fields.TextField()

    class Meta:
        table = "people"


class Account(Model):
    id = fields.IntField(primary_key=True)
    channel = fields.CharField(64)
    user = fields.CharField(255)
    person: fields.ForeignKeyRelation[Person] = fields.ForeignKeyField("hub.Person", related_name="accounts")
    person_id: int

    class Meta:
        table = "accounts"
        unique_together = (("channel", "user"),)
