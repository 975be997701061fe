"""Opening, migrating and owning the database."""

import importlib
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from tortoise import Tortoise, connections
from tortoise.context import TortoiseContext
from tortoise.migrations.api import migrate
from tortoise.migrations.autodetector import MigrationAutodetector

from hub.core.errors import NightdeskError
from hub.settings.home import Home
from hub.store import migrations
from hub.store.database import FOR_MAKEMIGRATIONS, open_database
from hub.store.lock import lock_complete_home
from hub.store.models import Account, Person
from hub.store.versions import tortoise_config

LONGER_NAMES = """
from tortoise import fields, migrations
from tortoise.migrations import operations

class Migration(migrations.Migration):
    dependencies = [("hub", {last!r})]
    operations = [operations.AlterField("Person", "name", fields.CharField(500, null=True))]
"""


async def test_the_migrations_match_the_models(tmp_path):
    async with open_database(tmp_path / "db"):
        changes = await MigrationAutodetector(Tortoise.apps, FOR_MAKEMIGRATIONS["apps"]).changes()
    assert [operation.describe() for change in changes for operation in change.operations] == []


def definitions(sql):
    """The head, and each column and constraint. A column that a migration adds stands last in its table."""
    words = " ".join(sql.split())
    if not words.startswith("CREATE TABLE"):
        return words
    head, _, body = words.partition("(")
    return head, sorted(each.strip() for each in re.split(r",(?![^()]*\))", body.removesuffix(")")))


async def test_a_new_database_is_what_the_migrations_would_make(tmp_path):
    async def shape():
        rows = await connections.get("default").execute_query_dict("SELECT name, sql FROM sqlite_master")
        applied = await connections.get("default").execute_query_dict("SELECT app, name FROM tortoise_migrations")
        return {row["name"]: definitions(row["sql"] or "") for row in rows}, applied

    async with open_database(tmp_path / "new"):
        created = await shape()
    async with TortoiseContext():
        await migrate(config=tortoise_config("tortoise.backends.sqlite", file_path=str(tmp_path / "migrated")))
        assert await shape() == created


async def test_commits_are_durable_and_references_are_checked(tmp_path):
    async with open_database(tmp_path / "db"):
        for pragma, value in {"journal_mode": "wal", "synchronous": 2, "foreign_keys": 1}.items():
            assert await connections.get("default").execute_query_dict(f"PRAGMA {pragma}") == [{pragma: value}]


async def test_a_migration_of_a_parent_table_keeps_its_children_and_an_older_hub_then_refuses(tmp_path, monkeypatch):
    path = tmp_path / "db"
    async with open_database(path):
        await Account.create(channel="web", user="ada", person=await Person.create(name="Ada"))
    with closing(sqlite3.connect(path)) as database:
        [(last,)] = database.execute("SELECT max(name) FROM tortoise_migrations")

    (left_by_a_kill := tmp_path / "backups/.k3x_9ab1/before-migration-20260101-000000").mkdir(parents=True)
    package = shutil.copytree(migrations.__path__[0], tmp_path / "newer_migrations")
    (package / "9999_longer_names.py").write_text(LONGER_NAMES.format(last=last))
    with monkeypatch.context() as newer:
        newer.syspath_prepend(tmp_path)
        newer.setattr("hub.store.versions.migrations", importlib.import_module(package.name))
        with pytest.raises(NightdeskError, match="from an earlier version"):
            async with open_database(path, migrate=False):
                pass
        async with open_database(path):
            assert not left_by_a_kill.parent.exists()
            assert await Account.exists(person__name="Ada")

    [kept] = tmp_path.glob("backups/before-migration-*/nightdesk.db")
    async with open_database(kept, migrate=False):
        assert await Account.exists(person__name="Ada")

    before = path.read_bytes()
    with pytest.raises(NightdeskError, match="written by a newer version"):
        async with open_database(path):
            pass
    assert path.read_bytes() == before


async def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (path := tmp_path / "db").write_text("A shopping list. " * 100)
    with pytest.raises(NightdeskError, match=r"db cannot be opened.*restore a backup"):
        async with open_database(path):
            pass
    assert path.read_text() == "A shopping list. " * 100


def test_a_home_has_one_hub_at_a_time(tmp_path):
    home = Home(tmp_path / "home")
    for _ in range(2):
        with lock_complete_home(home), pytest.raises(NightdeskError, match="Another hub"), lock_complete_home(home):
            pass
