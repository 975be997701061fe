"""The hub and workers in one process, over real sockets and git. Temporal is left to the real tests."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp
import pytest

from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.messages import File
from hub.engine.turns.checkouts import as_checkout
from hub.execution.runner.local.checkpoints import Checkpoint
from hub.execution.runner.local.runner import LocalRunner
from hub.execution.runner.probes import CommandProbe
from hub.settings.home import Home
from hub.store.models import CheckoutRow, Turn
from hub.testing import SkippingClock, until
from hub.workers.temporal import Lease
from hub.workers.wire import WorkerDeclaration, WorkerUpdate
from hub.workers.worker_side.host import AssignmentHost
from hub.workers.worker_side.hub_client import HubBlobs, HubError, hub_client
from hub.workers.worker_side.remote_checkout import RemoteCheckout, SharedWorkerState
from tests.kit.hub import TOKEN
from tests.kit.repos import commit, git, make_repo
from tests.kit.scripts import script
from tests.kit.workers import WORKERS_TOKEN


class FakeTemporal:
    """Stands in for Temporal: leases end when a test says so, and an assignment goes straight to its worker."""

    def __init__(self):
        self.leases, self.lapsed, self.hosts, self.sent = {}, {}, {}, []

    async def retry_until_available(self, ask):
        return await ask()

    async def worker_names(self, group):
        return []

    async def find_lease(self, group, name):
        return self.leases[name]

    async def wait_for_lease_end(self, lease):
        return await self.lapsed[lease.id].wait()

    async def run_assignment(self, assignment, queue, terms):
        self.sent.append(assignment)
        await asyncio.wait([self.hosts[queue.removesuffix(".seats")].host(assignment)])


@pytest.fixture
def fake_temporal(office, monkeypatch):
    office.settings["workers"] = {"token": WORKERS_TOKEN}
    fake_temporal = FakeTemporal()
    monkeypatch.setattr("hub.workers.hub_side.feature.Temporal", lambda *_: fake_temporal)
    return fake_temporal


@asynccontextmanager
async def worker(hub, office, fake_temporal, name, agents=None):
    home = Home(office.folder / name)
    runner = LocalRunner(home, agents or hub.settings.agents, {}, HubBlobs(home.blobs), Clock())
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(hub_client(office.url, WORKERS_TOKEN))
        await runner.start()
        stack.push_async_callback(runner.close)
        fake_temporal.hosts[name] = AssignmentHost(
            SharedWorkerState(home, runner, ("a-secret-of-the-workers",)), client, 30
        )
        stack.push_async_callback(fake_temporal.hosts[name].close_all)
        fake_temporal.leases[name] = Lease(name, name, WorkerDeclaration(name, name, 2, await runner.agents()))
        fake_temporal.lapsed[name] = asyncio.Event()
        await client.ask("POST", "news", None, WorkerUpdate(name))
        yield client


async def test_each_token_opens_only_its_own_routes(office, fake_temporal):
    async def status(path, token):
        async with aiohttp.request("GET", office.url + path, headers={"Authorization": f"Bearer {token}"}) as answer:
            return answer.status

    async with office.running():
        paths = ("/workers/terms", "/workers/visits/none/copies", "/api/v1/workers", "/metrics", "/mcp")
        assert [await status(path, WORKERS_TOKEN) for path in paths] == [200, 410, 401, 401, 401]
        assert [await status(path, TOKEN) for path in paths] == [401, 401, 200, 200, 401]
    office.settings["workers"]["token"] = TOKEN
    with pytest.raises(InputError, match="server's own token"):
        async with office.running():
            pass


async def test_a_lost_workers_turn_goes_on_elsewhere_and_its_late_work_is_refused(office, fake_temporal):
    make_repo(office.shop)
    chat = office.chat()
    office.rules((r"\[interrupted\]", [{"run": "cat a.txt"}]), ("Count$", [{"tool": "Counting"}, {"sleep": 300}]))
    async with office.running() as hub, worker(hub, office, fake_temporal, "ada") as ada:
        await chat.ask(script({"write": "a.txt", "text": "the checkpoint"}))
        sent = await chat.say("Count")
        await chat.wait_for("Counting")
        [assignment] = fake_temporal.sent
        async with worker(hub, office, fake_temporal, "bob"):
            fake_temporal.lapsed["ada"].set()
            answer = await chat.answer(sent)
        row, base = await CheckoutRow.get(), git(office.shop, "rev-parse", "main")
        for path, body in (("checkpoint", Checkpoint("main", base, work=base)), ("blobs", b"late")):
            with pytest.raises(HubError, match="accepts nothing more"):
                await ada.for_assignment(assignment).ask("PUT", path, None, body)
        assert (row.worker, (await Turn.get(prompt="Count")).recoveries) == ("bob", 1)
    assert "the checkpoint" in answer and "bob took over" in answer
    assert git(office.shop, "show", f"{row.branch}:a.txt") == "the checkpoint"


async def test_a_folder_of_a_shallow_clone_travels_with_its_files_and_comes_back_after_retiring(office, fake_temporal):
    origin = make_repo(office.folder / "origin", {"app/a.txt": "one", ".gitignore": ".env\n"})
    commit(origin, {"app/a.txt": "two"})
    git(office.folder, "clone", "--quiet", "--depth=1", f"file://{origin}", office.shop)
    (office.shop / "app/.env").write_text("COLOUR=teal\n")
    office.workspace |= {"path": office.shop / "app", "copy": [".env"], "base": "origin/main"}
    chat = office.chat()
    async with office.running() as hub, worker(hub, office, fake_temporal, "ada"):
        answer = await chat.ask(script({"run": "cat a.txt .env; echo a-secret-of-the-workers | tee b.txt"}))
        assert "twoCOLOUR=teal" in answer and "a-secret" not in answer
        row = await CheckoutRow.get()
        git(office.shop, "switch", "--quiet", row.branch)
        commit(origin, {"app/c.txt": "three"})
        await chat.ask("!sync")
        assert git(office.shop, "show", f"refs/nightdesk-work/{row.id}:app/c.txt") == "three"

        await hub.checkouts.retire(row)
        await row.refresh_from_db()
        assert (row.retired, row.worker) == (True, None) and not (office.folder / "ada/checkouts" / row.id).exists()
        file = File("note.txt", await hub.blobs.put(b"sent"))
        [name] = await hub.runner.lay_files(as_checkout(row), "1", (file,))
        assert (await hub.runner.run_probe(CommandProbe(as_checkout(row), f"cat c.txt {name}"))).text == "threesent"


async def test_a_branch_that_is_checked_out_on_the_hub_is_said_once_and_moved_later(office, fake_temporal):
    make_repo(office.shop)
    chat, edit = office.chat(), script({"run": "echo more >> a.txt"})
    async with office.running() as hub, worker(hub, office, fake_temporal, "ada"):
        await chat.ask(edit)
        git(office.shop, "switch", "--quiet", branch := (await CheckoutRow.get()).branch)
        assert ["is checked out" in await chat.ask(edit) for _ in range(2)] == [True, False]
        git(office.shop, "switch", "--quiet", "main")
        await chat.ask("Hello")
    assert git(office.shop, "show", f"{branch}:a.txt").split() == ["more"] * 3


async def give_up(hub, fake_temporal, name):
    fake_temporal.lapsed[name].set()
    await until(lambda: name not in [each.name for each in hub.workers.state().workers])


async def test_the_agent_of_a_worker_that_was_given_up_cannot_use_the_tools_of_its_successors_turn(
    office, fake_temporal
):
    async def send_file_with(session):
        [server] = session["params"]["mcpServers"]
        headers = {each["name"]: each["value"] for each in server["headers"]}
        headers |= {"Accept": "application/json, text/event-stream", "Host": "hub.internal:7474"}
        params = {"name": "send_file", "arguments": {"path": "none.txt"}}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        async with aiohttp.request("POST", server["url"], json=call, headers=headers) as answer:
            return await answer.text()

    office.workspace.clear()
    async with office.running() as hub, worker(hub, office, fake_temporal, "ada"):
        await office.chat().say(script({"sleep": 300}))
        await office.prompted()
        async with worker(hub, office, fake_temporal, "bob"):
            await give_up(hub, fake_temporal, "ada")
            await office.prompted(2)
            late, timely = [await send_file_with(session) for session in office.requests("session/new")]
            await office.chat().ask("!stop")
    assert "went on elsewhere" in late and "There is no file" in timely


async def test_neither_a_diff_nor_the_clean_up_takes_a_session_from_a_worker_that_is_away(office, fake_temporal):
    make_repo(office.shop, {".gitignore": ".env\nbuilt\n"})
    (office.shop / ".env").write_text("SHOP_PASSWORD=the-shops-own-secret\n")
    office.workspace["copy"] = [".env"]
    chat = office.chat()
    async with office.running() as hub, worker(hub, office, fake_temporal, "ada"):
        await chat.ask(script({"run": "cp .env a.txt; echo ignored > built"}))
    async with office.running() as hub, worker(hub, office, fake_temporal, "bob"):
        diff = await chat.ask("!diff")
        assert "+SHOP_PASSWORD=" in diff and "own-secret" not in diff
        await hub.checkouts.retire(await CheckoutRow.get())
        async with worker(hub, office, fake_temporal, "ada"):
            assert "ignored" in await chat.ask(script({"run": "cat built"}))


async def test_a_stop_that_the_worker_does_not_confirm_ends_in_time_and_says_so(office, fake_temporal, monkeypatch):
    asked, chat, clock = asyncio.Event(), office.chat(), SkippingClock()

    async def never(remote_checkout, turn):
        asked.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(RemoteCheckout, "stop_turn", never, raising=False)
    office.workspace.clear()
    async with office.running(clock) as hub, worker(hub, office, fake_temporal, "ada"):
        sent = await chat.say(script({"sleep": 300}))
        await office.prompted()
        await chat.say("!stop")
        await asked.wait()
        clock.skip(15)
        assert "ada did not confirm" in await chat.answer(sent)


async def test_a_fallback_that_needs_a_sandbox_does_not_run_on_a_worker_that_gives_it_none(office, fake_temporal):
    office.workspace.clear()
    office.workspace["agent"] = "scripted"
    office.add_agent("spare", {"say": "Unconfined."}, sandbox="required")
    office.agent["fallback"] = "spare"
    async with office.running() as hub:
        agents = {name: each.model_copy(update={"sandbox": "off"}) for name, each in hub.settings.agents.items()}
        async with worker(hub, office, fake_temporal, "ada", agents):
            answer = await office.chat().ask(script({"error": "429 rate limit exceeded"}))
    assert "needs a worker that has spare in a sandbox" in answer and "Unconfined" not in answer
