"""From a real Alertmanager on loopback to the agent's answer in chat."""

import asyncio
import json
import re
import subprocess
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import aiohttp
import pytest

from hub.store.models import Session, Turn
from hub.testing import Said, until
from tests.fakes.slack import FakeSlack
from tests.hub.features.webhooks.sending import SECRET, configure
from tests.kit.needs import missing
from tests.real.agents import REAL

PROGRAM = REAL / "alertmanager" / "alertmanager"

pytestmark = pytest.mark.real


@asynccontextmanager
async def alertmanager(folder, hook):
    """Gives its URL. It repeats a firing alert every second."""
    if not PROGRAM.exists():
        missing("Alertmanager is not installed. `make test-real` installs it.")
    receiver = {"url": hook, "http_config": {"authorization": {"credentials": SECRET}}}
    route = {"receiver": "hub", "group_by": ["alertname"], "group_wait": "0s"}
    config = {
        "route": route | {"group_interval": "1s", "repeat_interval": "1s"},
        "receivers": [{"name": "hub", "webhook_configs": [receiver]}],
    }
    (folder / "alertmanager.yml").write_text(json.dumps(config))
    flags = ["--config.file=alertmanager.yml", "--storage.path=data", "--web.listen-address=127.0.0.1:0"]
    with (log := folder / "alertmanager.log").open("wb") as output:
        process = await asyncio.create_subprocess_exec(
            PROGRAM, *flags, "--cluster.listen-address=", cwd=folder, env={}, stdin=subprocess.DEVNULL, stderr=output
        )
    try:
        found = await until(lambda: re.search(r"127\.0\.0\.1:[1-9]\d+", log.read_text()), describe=log.read_text)
        yield f"http://{found[0]}"
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def report(url, **more):
    alert = {"labels": {"alertname": "DiskFull"}, "annotations": {"summary": "The disk is full"}, **more}
    async with aiohttp.request("POST", f"{url}/api/v2/alerts", json=[alert]) as response:
        assert response.status == 200


async def has_repeated(url):
    async with aiohttp.request("GET", f"{url}/metrics") as response:
        sent = re.search(r'alertmanager_notifications_total\{integration="webhook"\} (\d+)', await response.text())
    return int(sent[1]) >= 3


async def test_an_alert_is_answered_once_and_resolved_in_the_same_thread(office, tmp_path):
    async with FakeSlack() as slack:
        office.connect(slack)
        chat = (await slack.chatter("Good morning")).chat
        prompt = "{{ payload.commonLabels.alertname }} is {{ payload.status }}."
        configure(office, "alerts", kind="alertmanager", prompt=prompt, deliver_to=f"slack:{chat}")
        async with office.running(), alertmanager(tmp_path, f"{office.url}/hooks/alerts") as url:
            await report(url)
            root = await slack.wait_for(Said("", chat, None), "The disk is full")
            await slack.wait_for(thread := Said(root.id, chat, root.id), "echo: DiskFull is firing.")
            await until(lambda: has_repeated(url))
            await report(url, endsAt=datetime.now(UTC).isoformat())
            await slack.wait_for(thread, "echo: DiskFull is resolved.")
            assert (await Turn.all().count(), await Session.all().count()) == (2, 1)
