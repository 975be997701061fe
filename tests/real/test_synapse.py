"""The whole hub on a real Synapse, which listens on loopback and federates with nobody."""

import asyncio
import json
import socket
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import aiohttp
import pytest

from hub.api import Address, File, Reply
from hub.testing import until
from tests.fakes.matrix import edit_content, in_thread, reaction_content, text_content
from tests.fakes.matrix_server import relation_of
from tests.kit.hub import settled
from tests.kit.needs import missing
from tests.kit.scripts import script

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]

PYTHON = Path(__file__).parents[2] / ".real/synapse/bin/python"
AMPLE = {"per_second": 1000, "burst_count": 1000}


class Person:
    def __init__(self, url):
        self.url, self.id, self.token = url, None, ""

    async def call(self, method, path, body=None, **more):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        async with aiohttp.request(
            method, f"{self.url}/_matrix/{path}", json=body, headers=headers, **more
        ) as response:
            if response.status == 429:
                await asyncio.sleep((await response.json())["retry_after_ms"] / 1000)
                return await self.call(method, path, body, **more)
            assert response.status == 200, await response.text()
            return await (response.json() if response.content_type == "application/json" else response.read())

    async def register(self, name):
        account = {"username": name, "password": uuid.uuid4().hex, "auth": {"type": "m.login.dummy"}}
        answer = await self.call("POST", "client/v3/register", account)
        self.id, self.token = answer["user_id"], answer["access_token"]
        return self

    async def create_room(self, *guests, **more):
        body = {"invite": [guest.id for guest in guests], "preset": "private_chat", **more}
        return (await self.call("POST", "client/v3/createRoom", body))["room_id"]

    async def send(self, room, content, kind="m.room.message"):
        return (await self.call("PUT", f"client/v3/rooms/{room}/send/{kind}/{uuid.uuid4()}", content))["event_id"]

    async def events(self, room):
        return (await self.call("GET", f"client/v3/rooms/{room}/messages?dir=f&limit=1000"))["chunk"]

    async def sees(self, room, sender, words):
        """The first of the sender's events with these words anywhere in it."""
        seen = []

        async def found():
            await asyncio.sleep(0.2)
            seen[:] = [event for event in await self.events(room) if event["sender"] == sender.id]
            return next((event for event in seen if words in json.dumps(event["content"], ensure_ascii=False)), None)

        return await until(found, 120, lambda: f"No {words!r} in {[event['content'] for event in seen]}")


@pytest.fixture
async def synapse(tmp_path):
    if not PYTHON.exists():
        missing("Synapse is missing. Run tests/real/install.sh.")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    config = {
        "server_name": "localhost",
        "report_stats": False,
        "listeners": [
            {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]}
        ],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "media_store_path": str(tmp_path / "media"),
        "signing_key": f"ed25519 a_test {'A' * 43}",
        "macaroon_secret_key": uuid.uuid4().hex,
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "rc_registration": AMPLE,
        "rc_message": {"per_second": 4, "burst_count": 10},
    }
    (tmp_path / "homeserver.yaml").write_text(json.dumps(config))
    with (tmp_path / "synapse.log").open("wb") as log:
        process = await asyncio.create_subprocess_exec(
            PYTHON,
            "-m",
            "synapse.app.homeserver",
            "-c",
            "homeserver.yaml",
            cwd=tmp_path,
            env={},
            stdout=log,
            stderr=log,
        )

    async def answers():
        assert process.returncode is None, (tmp_path / "synapse.log").read_text()
        with suppress(aiohttp.ClientError):
            return await Person(url).call("GET", "client/versions")

    url = f"http://127.0.0.1:{port}"
    try:
        await until(answers, 180)
        yield url
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def test_rooms_threads_approval_files_and_a_restart(office, synapse):
    bot, ada, mallory = [await Person(synapse).register(name) for name in ("nightdesk", "ada", "mallory")]
    office.settings["channels"]["matrix"] = {
        "homeserver": synapse,
        "access_token": bot.token,
        "allow": [ada.id],
        "speed": 100,
    }
    async with office.running() as hub:
        trap = await mallory.create_room(bot, is_direct=True)
        await mallory.sees(trap, bot, '"leave"')

        direct = await ada.create_room(bot, is_direct=True)
        await ada.send(direct, text_content("is 1 < 2, @room?"))
        answer = (await ada.sees(direct, bot, "echo: is 1 &lt; 2, @room?"))["content"]
        assert answer["m.mentions"] == {} and "m.thread" not in json.dumps(answer)

        upload = await ada.call("POST", "media/v3/upload", data=b"the disk is full")
        await ada.send(
            direct, {"msgtype": "m.file", "body": "read it", "filename": "crash.log", "url": upload["content_uri"]}
        )
        await office.prompted(2)
        assert "crash.log" in json.dumps(office.requests()[1]["params"])
        assert [path.read_bytes() for path in office.folder.rglob("*crash.log")] == [b"the disk is full"]

        team = await ada.create_room(bot, mallory, name="Team")
        await mallory.call("POST", f"client/v3/join/{team}", {})
        root = await ada.send(team, text_content("the build is red"))
        await ada.send(
            team,
            text_content(script({"ask": "make deploy", "then": [{"say": "It is shipped."}]}), bot.id) | in_thread(root),
        )
        card = await ada.sees(team, bot, "Approval needed")
        assert relation_of(card)["event_id"] == root and "the build is red" in office.prompts[-1]
        await ada.sees(team, bot, '"key": "❌"')
        queued = await ada.send(team, text_content("then the tset") | in_thread(root))
        await ada.send(team, edit_content(queued, text_content("then the test")))
        dropped = await ada.send(team, text_content("never mind this") | in_thread(root))
        await ada.call("PUT", f"client/v3/rooms/{team}/redact/{quote(dropped)}/{uuid.uuid4()}", {})
        await mallory.send(team, reaction_content(card["event_id"], "❌"), "m.reaction")
        await ada.send(team, reaction_content(card["event_id"], "✅"), "m.reaction")
        await ada.sees(team, bot, "It is shipped.")
        assert relation_of(await ada.sees(team, bot, "Allowed by")) == {
            "rel_type": "m.replace",
            "event_id": card["event_id"],
        }
        await ada.sees(team, bot, "echo: then the test")
        await ada.sees(team, bot, '"key": "👍"')

        picture = File("home.png", await hub.blobs.put(b"\x89PNG, more or less"), "image/png")
        await hub.outbox.put("picture", Address("matrix", team, root), Reply("🙂" * 9000, files=(picture,)))
        image = await ada.sees(team, bot, "m.image")
        media = image["content"]["url"].removeprefix("mxc://")
        assert await ada.call("GET", f"client/v1/media/download/{media}") == b"\x89PNG, more or less"
        assert relation_of(image)["event_id"] == root

        secret = await ada.create_room(
            bot, initial_state=[{"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}]
        )
        await ada.send(secret, {"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "AwgA"}, "m.room.encrypted")
        await ada.sees(secret, bot, "cannot read encrypted")
        await settled()
        on_card = [each for each in await ada.events(team) if relation_of(each).get("event_id") == card["event_id"]]
        assert [each["type"] for each in on_card if each["sender"] == bot.id] == ["m.room.message"]

    await ada.send(team, text_content("said while down") | in_thread(root))
    for number in range(55):
        await mallory.send(team, text_content(f"chatter {number}"))
    async with office.running():
        await ada.sees(team, bot, "echo: said while down")
        await settled()
    assert office.asked[3:] == ["then the test", "said while down"]
