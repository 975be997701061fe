"""Opening, owning, moving and backing up a database on a real PostgreSQL."""

import asyncio
import importlib
import itertools
import json
import os
import shutil
import socket
import subprocess
import sys

import pytest
from tortoise import connections

from hub.core.errors import NightdeskError
from hub.features.memory.search.service import SearchService
from hub.ops.doctor.machine import check_database
from hub.settings.home import Home
from hub.store import migrations, models
from hub.store.database import open_database
from hub.store.location import PostgresUrl
from hub.store.models import Account, Person
from hub.store.postgres.opening import bind_models, build_schema, open_connection
from hub.store.postgres.schema import COLUMNS, OWN_TABLES
from hub.store.registry import all_models
from hub.store.versions import SchemaAge, known_migrations
from tests.hub.ops.rig import nightdesk
from tests.hub.store.test_belonging import ask_once, refused_start
from tests.hub.store.test_database import LONGER_NAMES
from tests.kit.hub import Office, settled
from tests.kit.kill_points import killed_at
from tests.kit.postgres import PASSWORD, Postgres, psql
from tests.kit.scripts import script

pytestmark = [pytest.mark.real, pytest.mark.sqlite]


def use(office, url):
    office.settings["store"] = {"url": url}
    office.write_settings()
    return url


async def everything():
    tables = all_models()
    return {table._meta.db_table: await table.all().order_by(table._meta.pk_attr).values() for table in tables}


async def refusal(office, *arguments):
    code, output, errors = await office.command(*arguments)
    assert code != 0 and "Traceback" not in errors and PASSWORD not in output + errors
    return " ".join((output + errors).split())


async def live_a_little(office):
    """Gives all rows, as the hub leaves them."""
    lines = office.folder / "lines.jsonl"
    lines.write_text('{"id": "1", "text": "We deploy on Fridays"}\n{"id": "2", "text": "支付网关超时了"}\n', "utf-8")
    office.write_settings()
    code, _, errors = await office.command("memory", "import", lines, "--bank", "notes")
    assert code == 0, errors
    async with office.running():
        await office.chat().ask(script({"ask": "ls"}, {"say": "支付网关 timed out \uffff0"}))
        await office.chat().ask('!cron add "every 1h" report')
        await office.chat().ask("!remember the deploys run on Fridays")
        await Person.create(name="nul \0 in it")
        await (await Person.create(name="gone")).delete()
        await settled()
    async with office.store():
        return await everything()


async def test_a_home_moves_with_every_value_and_goes_on(office, postgres):
    before, url = await live_a_little(office), postgres.database()
    code, output, errors = await office.command("store", "move", url, "--json")
    assert code == 0, errors
    assert json.loads(output)["tables"] == {table: len(rows) for table, rows in before.items()}
    assert "under [store]" in output and PASSWORD not in output

    use(office, url)
    async with office.store():
        assert await everything() == before
        assert (await Person.create(name="new")).id == before["people"][-1]["id"] + 2
    async with office.running() as hub:
        await hub.provided(SearchService).repaired()
        assert await office.chat().ask("again") == "echo: again"
    for query, found in (("deploying", "Fridays"), ("网关", "支付网关")):
        assert found in (await office.command("memory", "search", query, "--bank", "notes"))[1]
    assert (await office.command("security", "audit", "--verify"))[0] == 0
    async with open_database(office.home.database):
        assert await everything() == before


@pytest.mark.parametrize("moved_by_first_release", [False, True])
async def test_a_start_without_the_url_is_refused_after_a_move_and_a_backup_leads_back(
    office, postgres, tmp_path, moved_by_first_release
):
    await ask_once(office)
    await nightdesk(office.home, "store", "move", url := postgres.database())
    use(office, url)
    assert await ask_once(office) == 2
    await nightdesk(office.home, "backup", archive := tmp_path / "backup.tar.gz")
    if moved_by_first_release:
        (office.home.root / "database.location").unlink()

    use(office, postgres.database())
    assert "would run again" in await refusal(office, "store", "move")
    del office.settings["store"]
    said = await refused_start(office)
    assert "would run again" in said and "store.url" in said and PASSWORD not in said
    office.home.database.unlink()
    assert "holds no hub" in await refused_start(office)

    subprocess.run(["tar", "-xzf", archive, "-C", office.home.root, "--strip-components=1", "home/nightdesk.db"])
    assert await ask_once(office) == 3
    use(office, url)
    assert "would run again" in await refused_start(office)


async def test_a_copy_is_refused_once_the_hub_has_gone_on_with_its_file_and_so_is_another_hubs(
    office, postgres, tmp_path
):
    await ask_once(office)
    await nightdesk(office.home, "store", "move", url := postgres.database())
    assert await ask_once(office) == 2
    use(office, url)
    assert "would run again" in await refused_start(office)

    other = Office(tmp_path / "other")
    use(office, use(other, postgres.database()))
    await ask_once(other)
    assert "another hub's" in await refused_start(office)
    use(other, postgres.database())
    assert "holds no hub" in await refused_start(other)


async def test_a_move_that_cannot_be_whole_leaves_the_target_as_it_was(office, postgres):
    url, used = postgres.database(), postgres.database()
    psql(used, "CREATE TABLE orders (id int)")
    assert "no " + str(office.home.database) in await refusal(office, "store", "move", url)
    async with office.running():
        await office.chat().ask("hello")
        assert "already running" in await refusal(office, "store", "move", url)
    assert "not empty (it holds orders)" in await refusal(office, "store", "move", used)
    office.sql("UPDATE turns SET session_id = 'gone'")
    assert "turns" in await refusal(office, "store", "move", url)
    assert psql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []

    use(office, url)
    assert "`nightdesk store move`" in await refusal(office, "up")


async def test_a_backup_holds_the_database_and_restores_to_either_kind(office, postgres, tmp_path):
    url = use(office, postgres.database())
    before, file = await live_a_little(office), tmp_path / "backup.tar.gz"
    async with office.store():
        assert (await office.command("backup", file))[0] == 0

    office.home = Home(tmp_path / "beside")
    assert "not yet its database" in await refusal(office, "restore", file)
    async with open_database(office.home.database):
        assert await everything() == before
        assert await Person.filter(name="nul \0 in it").exists()
        assert await models.Turn.exists(created_at=before["turns"][0]["created_at"])

    psql(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    office.home = Home(tmp_path / "instead")
    code, _, errors = await office.command("restore", file)
    assert (code, office.home.database.exists()) == (0, False), errors
    async with office.store():
        assert await everything() == before
    assert (await office.command("security", "audit", "--verify"))[0] == 0

    postgres.drop(url)
    assert "does not exist" in await refusal(office, "backup", tmp_path / "hollow.tar.gz")
    assert not (tmp_path / "hollow.tar.gz").exists()


async def test_a_restore_that_is_killed_after_the_database_took_its_rows_can_be_repeated(office, postgres, tmp_path):
    url = use(office, postgres.database())
    before = await live_a_little(office)
    await nightdesk(office.home, "backup", file := tmp_path / "backup.tar.gz")
    psql(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    office.home = Home(tmp_path / "new")
    for point in itertools.count(1, 4):
        assert await killed_at(point, office.home, "restore", file)
        if psql(url, "SELECT 1 FROM pg_tables WHERE schemaname = 'public'"):
            break
        shutil.rmtree(office.home.root, ignore_errors=True)
    assert "rows are in" in (await nightdesk(office.home, "restore", file)).stdout
    assert not list(office.home.root.rglob("nightdesk.db*"))
    async with office.store():
        assert await everything() == before


async def test_a_second_hub_from_another_home_is_refused_and_readers_are_not(office, postgres, tmp_path):
    other = Office(tmp_path / "other")
    use(other, use(office, postgres.database()))
    async with office.process():
        assert "Another hub is already running on postgres://nightdesk@127.0.0.1" in await refusal(other, "up")
        assert (await other.command("security", "audit"))[0] == 0
        assert await office.chat().ask("hello") == "echo: hello"
    async with other.store():
        assert await models.Turn.all().count() == 1


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda url: url.replace(PASSWORD, f"{PASSWORD}2"), "Check the user, the password"),
        (lambda url: url + "x", "createdb"),
        (lambda url: url + "?sslmode=require", "SSL"),
        (lambda url: url + "?sslmode=perhaps", "sslmode"),
        (lambda url: url + "?colour=red", "colour.*remove it"),
        (lambda url: url + "?search_path=desk", "Make the schema"),
        (lambda url: url + "?default_transaction_read_only=on", "read-only. Name the primary"),
        (lambda url: url.rpartition("/")[0] + "/postgres", "owner"),
    ],
)
async def test_a_database_that_cannot_be_used_is_named_with_the_cure(office, postgres, spoil, advice):
    use(office, spoil(postgres.database()))
    with pytest.raises(NightdeskError, match=advice) as raised:
        async with office.store():
            pass
    assert PASSWORD not in str(raised.value)


async def test_another_encoding_is_refused_and_another_collation_changes_nothing(office, postgres):
    use(office, postgres.database(options="ENCODING LATIN1"))
    with pytest.raises(NightdeskError, match="LATIN1"):
        async with office.store():
            pass
    url = postgres.database(options="LOCALE_PROVIDER icu ICU_LOCALE 'en'")
    psql(url, "CREATE TABLE orders (id int); CREATE SCHEMA desk")
    use(office, f"{url}?connect_timeout=5&sslmode=disable&search_path=desk")
    async with office.store():
        await Person.bulk_create([Person(name=name) for name in ("a", "B", "_c")])
        assert await Person.all().order_by("name").values_list("name", flat=True) == ["B", "_c", "a"]


async def test_doctor_reads_it_and_names_what_is_wrong(office, postgres):
    async def found():
        return (await asyncio.to_thread(list, check_database(office.home)))[0].detail

    url = use(office, postgres.database())
    assert "none yet" in await found()
    async with office.store():
        assert "reachable and up to date" in await found()
    psql(url, "UPDATE tortoise_migrations SET name = '9' || name")
    with pytest.raises(NightdeskError, match="newer version"):
        await found()


def with_migration(monkeypatch, folder, source):
    package = shutil.copytree(migrations.__path__[0], folder)
    (package / "9999_later.py").write_text(source.format(last=max(known_migrations())))
    monkeypatch.syspath_prepend(folder.parent)
    monkeypatch.setattr("hub.store.versions.migrations", importlib.import_module(package.name))


async def test_a_migration_keeps_a_copy_and_is_whole_or_nothing(office, postgres, tmp_path, monkeypatch):
    use(office, postgres.database())
    async with office.store():
        await Account.create(channel="web", user="ada", person=await Person.create(name="Ada"))
    with monkeypatch.context() as broken:
        failing = LONGER_NAMES.replace("null=True))]", 'null=True)), operations.RunSQL("SELECT 1 / 0")]')
        with_migration(broken, tmp_path / "failing_migrations", failing)
        with pytest.raises(NightdeskError, match="division by zero"):
            async with office.store():
                pass
    nullable = "SELECT is_nullable FROM information_schema.columns WHERE (table_name, column_name) = ('people', 'name')"
    assert office.sql(nullable) == [("NO",)]

    with monkeypatch.context() as newer:
        with_migration(newer, tmp_path / "later_migrations", LONGER_NAMES)
        async with office.store():
            assert await Account.exists(person__name="Ada")
            assert (await Person.create(name="Ben\0")).id == 2
    assert office.sql(nullable) == [("YES",)]
    async with open_database(max(office.home.backups.glob("before-migration-*/nightdesk.db")), migrate=False):
        assert await Account.exists(person__name="Ada")
    with pytest.raises(NightdeskError, match="newer version"):
        async with office.store():
            pass


async def test_a_new_database_is_what_the_migrations_would_make(office, postgres):
    async def shape():
        database = connections.get("default")
        indexes = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'"
        return [{tuple(row) for row in (await database.execute_query(sql))[1]} for sql in (COLUMNS, indexes)]

    use(office, postgres.database())
    async with office.store():
        created = await shape()
    async with open_connection(PostgresUrl.parse(postgres.database()), writer=True) as line, bind_models(line):
        await line.connection.execute(OWN_TABLES)
        await build_schema(line, SchemaAge.BEHIND)
        assert await shape() == created


async def test_tls_is_verified_as_the_url_says_and_a_second_host_is_tried(office):
    with Postgres() as server:
        url, owner = server.database(), server.data.stat()
        for name in ("server", "stranger"):
            request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=db -addext subjectAltName=IP:127.0.0.1"
            files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
            await asyncio.to_thread(subprocess.check_output, request.split() + files, cwd=server.data)
        shutil.chown(server.data / "server.key", owner.st_uid, owner.st_gid)
        server.sql("ALTER SYSTEM SET ssl = on")
        server.kill()
        server.start()

        use(office, f"{url}?sslmode=verify-full&sslrootcert={server.data}/stranger.crt")
        with pytest.raises(NightdeskError, match="certificate verify failed"):
            async with office.store():
                pass
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            both = url.replace("@", f"@127.0.0.1:{closed.getsockname()[1]},")
            use(office, f"{both}?sslmode=verify-full&sslrootcert={server.data}/server.crt")
            async with office.store():
                encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
                assert await connections.get("default").execute_query_dict(encrypted) == [{"ssl": True}]


async def test_a_silent_host_and_a_read_only_one_are_passed_over(office, postgres):
    url = postgres.database()
    with Postgres() as standby, socket.create_server(("127.0.0.1", 0)) as silent:
        standby.sql(f"CREATE DATABASE {url.rpartition('/')[2]}")
        standby.kill()
        (standby.data / "standby.signal").touch()
        standby.start()
        hosts = f"@127.0.0.1:{silent.getsockname()[1]},127.0.0.1:{standby.port},"
        use(office, f"{url.replace('@', hosts)}?connect_timeout=3")
        async with office.store():
            await Person.create(name="Ada")
    assert psql(url, "SELECT name FROM people") == [("Ada",)]


async def test_a_password_may_hold_any_character(office, postgres):
    postgres.sql("CREATE ROLE odd LOGIN PASSWORD '[a:b],ü+ =&$@/' IN ROLE nightdesk")
    use(office, postgres.database().replace(f"nightdesk:{PASSWORD}", "odd:[a:b],ü+ =&$%40%2F"))
    async with office.store():
        assert (await Person.create(name="Ada")).id == 1


def test_a_hub_on_sqlite_does_not_load_the_driver(tmp_path):
    program = """
import asyncio, sys
from hub.app import running_hub
from hub.settings.home import Home

async def main():
    async with running_hub(Home.locate()):
        print([name for name in sys.modules if name.startswith(("asyncpg", "hub.store.postgres"))])

asyncio.run(main())
"""
    Office(tmp_path).write_settings()
    environment = os.environ | {"NIGHTDESK_HOME": str(tmp_path / "home")}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "[]\n"
