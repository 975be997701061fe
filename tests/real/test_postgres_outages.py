"""A real PostgreSQL that is killed, cut off, silent, or taken over."""

import asyncio
import itertools
import random
import signal
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp
import pytest

from hub.core.errors import NightdeskError
from hub.store.models import Account, Person
from hub.store.outage import stop_waiting, store_problem
from hub.store.transactions import after_commit, atomic
from hub.testing import until
from tests.hub.features.webhooks.sending import configure, deliver
from tests.kit.campaigns import Watched, does, makes, outcomes, plan
from tests.kit.hub import Office
from tests.kit.platforms import PLATFORMS
from tests.kit.postgres import PASSWORD, Postgres, psql
from tests.kit.relay import Relay
from tests.kit.repos import make_repo

pytestmark = [pytest.mark.real, pytest.mark.sqlite]


@pytest.fixture
def server(office):
    with Postgres() as server:
        office.settings["store"] = {"url": server.database()}
        yield server


@pytest.fixture
async def relay(office, postgres):
    async with Relay(postgres.port) as relay:
        relay.direct = postgres.database()
        office.settings["store"] = {"url": relay.direct.replace(f":{postgres.port}/", f":{relay.port}/")}
        yield relay


@asynccontextmanager
async def on_every_platform(office):
    async with AsyncExitStack() as stack:
        platforms = [await stack.enter_async_context(fake()) for fake in PLATFORMS]
        for platform in platforms:
            office.connect(platform)
        yield platforms


async def health(office):
    async with aiohttp.request("GET", f"{office.url}/healthz") as response:
        return response.status


async def has_health(office, status):
    return await health(office) == status


@pytest.mark.parametrize("silently", [False, True])
async def test_whichever_packet_is_lost_each_write_is_made_once(office, relay, silently, monkeypatch):
    woken = []

    @atomic
    async def join(name):
        person = await Person.create(name=name)
        await Account.bulk_create([Account(channel=channel, user=name, person=person) for channel in "ab"])
        accounts = await Account.filter(person=person).values_list("id", flat=True)
        after_commit(lambda: woken.append(name))
        return person.id, await Account.filter(id__in=accounts).update(role="owner")

    async with office.store():
        monkeypatch.setattr("hub.store.postgres.connection.SILENCE_TIMEOUT", 0.2)
        given = {}
        for chunk in itertools.count(1):
            relay.fail_at(chunk, silently)
            given[f"{chunk}"], changed = await join(f"{chunk}")
            given[f"{chunk} alone"] = (await Person.create(name=f"{chunk} alone")).id
            assert changed == 2
            if relay.failures < chunk:
                break
        relay.fail_at(0)
        assert chunk > 16
        assert await Person.all().order_by("id").values_list("name", "id") == list(given.items())
        assert await Account.filter(role="owner").count() == await Account.all().count() == chunk * 2
        assert (woken, store_problem()) == ([str(number + 1) for number in range(chunk)], None)


@pytest.mark.parametrize("refusal", ["disk_full", "read_only_sql_transaction", "out_of_memory"])
async def test_a_server_that_answers_but_cannot_write_is_waited_for(office, postgres, refusal, caplog):
    office.settings["store"] = {"url": postgres.database()}
    body = "CREATE OR REPLACE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {}; END'"
    async with office.store():
        office.sql("CREATE SEQUENCE tries")
        office.sql(body.format(f"PERFORM nextval(''tries''); RAISE {refusal}"))
        office.sql("CREATE TRIGGER refuse AFTER INSERT ON people EXECUTE FUNCTION refuse()")
        writing = asyncio.ensure_future(Person.create(name="Ada"))
        await until(lambda: office.sql("SELECT 1 FROM tries WHERE last_value > 2"))
        assert refusal in store_problem() and not writing.done()
        office.sql(body.format("RETURN NULL"))
        assert ((await writing).id, store_problem()) == (1, None)
    assert caplog.text.count("is away") == 1


async def test_a_stopping_hub_that_gave_up_on_it_asks_it_nothing_more(office, relay):
    async with office.store():
        stop_waiting()
        relay.cut()
        with pytest.raises(asyncio.CancelledError):
            await Person.create(name="the answer")
        with pytest.raises(asyncio.CancelledError):
            await Person.create(name="a record that the work failed")
        with pytest.raises(asyncio.CancelledError):
            await Person.exists()
    assert psql(relay.direct, "SELECT name FROM people") == []


async def test_a_database_that_was_set_back_is_not_written_to(office, relay):
    with pytest.raises(NightdeskError, match="not as this hub left it"):
        async with office.store():
            [(mark,)] = psql(relay.direct, "SELECT mark FROM nightdesk_mark")
            await Person.create(name="Ada")
            psql(relay.direct, f"DELETE FROM people; UPDATE nightdesk_mark SET mark = '{mark}'")
            relay.cut()
            await Person.create(name="Ben")
    assert psql(relay.direct, "SELECT name FROM people") == []


async def test_a_hub_whose_database_was_taken_meanwhile_stops_and_says_why(office, relay, tmp_path):
    other = Office(tmp_path / "other")
    other.settings["store"] = {"url": relay.direct}
    async with office.process() as hub:
        relay.refusing = True
        relay.cut()
        async with other.store():
            relay.refusing = False
            assert await hub.wait() == 1
    assert "Another hub took" in office.output and "Traceback" not in office.output


async def test_nothing_is_acknowledged_while_it_is_away_and_a_signal_still_stops_the_hub(office, server):
    configure(office)
    office.rules(("slow$", [{"wait_for": "go"}, {"say": "Kept."}]))
    async with office.process() as hub:
        sent = await office.chat().say("slow")
        await office.prompted()
        await asyncio.to_thread(server.kill)
        delivery = asyncio.create_task(deliver(office, {}))
        (office.shop / "go").touch()
        await until(lambda: has_health(office, 503))
        status, answer = await office.api("POST", "chats/web/main/messages", {"text": "lost?", "id": "1"})
        assert (status, answer["error"]["code"]) == (503, "database_away")
        await asyncio.wait([delivery], timeout=1)
        assert not delivery.done()

        await asyncio.to_thread(server.start)
        assert await delivery == 202
        assert await office.chat().answer(sent) == "Kept."
        assert (office.output.count("is away"), office.output.count("is back"), await health(office)) == (1, 1, 200)

        sent = await office.chat().say("at the end")
        await asyncio.to_thread(server.kill)
        await until(lambda: has_health(office, 503))
        hub.send_signal(signal.SIGTERM)
        assert await hub.wait() == 0
    assert office.asked.count("slow") == 1
    assert "Traceback" not in office.output and PASSWORD not in office.output
    assert "Check that PostgreSQL runs" in (await office.command("up"))[2]
    await asyncio.to_thread(server.start)
    async with office.process():
        assert await office.chat().answer(sent) == "echo: at the end"


async def test_what_platforms_send_while_it_is_away_outlives_the_hub(office, server):
    office.agent["shared"] = True
    async with on_every_platform(office) as platforms:
        async with office.process():
            for platform in platforms:
                await platform.wait_for(await platform.mention("before"), "echo: before")
            await asyncio.to_thread(server.kill)
            asked = [await platform.mention("meanwhile") for platform in platforms]
            await until(lambda: has_health(office, 503))
        await asyncio.to_thread(server.start)
        async with office.process():
            for platform, said in zip(platforms, asked, strict=True):
                await platform.wait_for(said, "echo: meanwhile")
    assert office.asked.count("meanwhile") == len(platforms)


@pytest.mark.timeout(600)
async def test_kills_under_traffic_lose_and_double_nothing(office, server):
    kills, chance, asked, deliveries = 12, random.Random(1), {}, []
    make_repo(office.shop)
    configure(office, per_minute=1000)
    office.agent |= {"shared": True, "max_turns": 20}
    office.rules(*map(does, "ABC"))
    async with on_every_platform(office) as platforms, office.process() as hub:
        campaign = await Watched.start(office, plan(*map(makes, "ABC")), chat="campaign")
        await office.chat("cron").ask('!cron add "in 10s" the reminder')

        async def send():
            for platform in platforms:
                question = f"{platform.kind} question {len(asked)}"
                asked[question] = platform, await platform.mention(question, room=len(asked) % 2)
            deliveries.append(asyncio.create_task(deliver(office, {"number": len(asked)})))

        for _ in range(kills):
            await send()
            await asyncio.sleep(chance.random() ** 2)
            await asyncio.to_thread(server.kill)
            await send()
            await asyncio.to_thread(server.start)
            await until(lambda: has_health(office, 200))

        assert await asyncio.gather(*deliveries) == [202] * kills * 2
        assert outcomes(await campaign.rests(300)) == [("passed", 1)] * 3
        await office.chat("cron").wait_for("echo: the reminder")
        for question, (platform, said) in asked.items():
            await platform.wait_for(said, f"echo: {question}")
        await until(lambda: not office.sql("SELECT 1 FROM turns WHERE finished_at IS NULL"))
        await until(lambda: not office.sql("SELECT 1 FROM outbox WHERE state != 'delivered'"))
        assert hub.returncode is None

    shown = {question: [each.text for each in platform.replies(said)] for question, (platform, said) in asked.items()}
    assert shown == {question: [f"echo: {question}"] for question in asked}
    runs = Counter(office.asked)
    assert {runs[each] for each in (*asked, "the reminder")} == {1}
    assert office.sql("SELECT count(*) FROM turns WHERE origin = 'webhook'") == [(str(kills * 2),)]
    assert office.sql("SELECT DISTINCT status, attempt FROM turns") == [("completed", "1")]
    assert "Traceback" not in office.output and office.output.count("is away") == office.output.count("is back") > 0
    assert (await office.command("security", "audit", "--verify"))[0] == 0
