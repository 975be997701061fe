"""The hub and workers in one process, over real sockets, git and Temporal's test environment."""

import asyncio

import aiohttp
import pytest
from temporalio.client import Client

from hub.core.messages import File
from hub.engine.turns.checkouts import as_checkout
from hub.execution.runner.errors import Failure, RunnerError
from hub.execution.runner.local.checkpoints import Checkpoint
from hub.execution.runner.probes import CommandProbe
from hub.execution.runner.protocol import Runner
from hub.settings.home import Home
from hub.store.models import CheckoutRow, Turn
from hub.testing import SkippingClock, until
from hub.workers.hub_side.assignments import Assignment
from hub.workers.peer import Peer
from hub.workers.wire import MOVE, HubForCheckout, WorkerRunner
from hub.workers.worker_side.hub_client import HubClient
from hub.workers.worker_side.remote_checkout import RemoteCheckout
from tests.kit.repos import commit, git, make_repo
from tests.kit.scripts import script


async def test_every_call_of_a_runner_has_a_place_to_run(office, crew):
    async with office.running() as hub:
        assert [
            name for name in vars(Runner) if not name.startswith("_") and not hasattr(hub.workers.runner, name)
        ] == []


async def test_a_lost_workers_turn_goes_on_elsewhere_and_temporal_shows_where_and_why(office, crew):
    make_repo(office.shop)
    chat = office.chat()
    office.rules((r"\[interrupted\]", [{"run": "cat a.txt"}]), ("Count$", [{"tool": "Counting"}, {"sleep": 300}]))
    async with office.running() as hub, crew.worker(hub, "ada") as ada:
        await chat.ask(script({"write": "a.txt", "text": "the checkpoint"}))
        sent = await chat.say("Count")
        await chat.wait_for("Counting")
        async with crew.worker(hub, "bob"):
            ada.cancel()
            answer = await chat.answer(sent)
            row = await CheckoutRow.get()
            workflow = (await Client.connect(crew.temporal)).get_workflow_handle(f"{crew.group}/{row.id}")
            [pending] = (await workflow.describe()).raw_description.pending_activities
            history = "".join(str(event) for event in (await workflow.fetch_history()).events)
        assert (row.worker, (await Turn.get(prompt="Count")).recoveries) == ("bob", 1)
    assert "the checkpoint" in answer and "bob took over" in answer
    assert (pending.activity_type.name, pending.last_worker_identity) == ("host_checkout", "bob")
    assert "ada has stopped" in history or "It leaves ada" in history
    assert "checkpoint" not in history and "Count" not in history


async def test_an_earlier_attempt_is_declined_and_can_change_nothing(office, crew):
    make_repo(office.shop)
    async with office.running() as hub, crew.worker(hub, "ada"):
        await office.chat().ask(script({"write": "a.txt", "text": "timely"}))
        row, base = await CheckoutRow.get(), git(office.shop, "rev-parse", "main")
        hostings = hub.workers.hostings
        hosting = hostings.by_checkout[row.id]
        client = HubClient(crew.settings("ada"), Home(office.folder))

        async def offer(hosting_id, attempt):
            peer = Peer(
                await client.open_socket(f"hostings/{hosting_id}/{attempt}", 30), WorkerRunner, HubForCheckout, ""
            )
            serving = asyncio.create_task(peer.serve(None))
            with pytest.raises(RunnerError, match="was lost"):
                await peer.remote.store_checkpoint(Checkpoint("main", base, work=base))
            await serving
            return MOVE.validate_json(peer.last_words).reason

        async with client.session:
            with hostings.using(row.id):
                assert await offer(hosting.id, 7) == "ada is still at work on it."
                hosting.assignment.peer.close()
                assert await offer(hosting.id, 1) in ("ada came too late.", "ada is still at work on it.")
            assert await offer("unknown", 9) == "The hub no longer needs it."
    assert git(office.shop, "show", f"{row.branch}:a.txt") == "timely"


async def test_a_new_checkout_goes_to_a_worker_that_has_room_and_its_agent(office, crew):
    office.workspace.clear()
    office.workspace["agent"] = "scripted"
    office.add_agent("other")
    go = office.folder / "go"
    async with office.running() as hub:
        agents = {"scripted": hub.settings.agents["scripted"]}
        async with crew.worker(hub, "ada", agents, capacity=1):
            await office.chat("a").ask("Hello")
            # Its poll is open by now, and the warm turn takes the room that it was opened for.
            busy = await office.chat("a").say(script({"wait_for": str(go)}))
            await office.prompted(2)
            waiting = await office.chat("b").say("Two")
            await office.chat("b").wait_for("Waiting for room on a worker")
            await office.chat("c").ask("!agent other")
            picky = await office.chat("c").say("Three")
            await office.chat("c").wait_for("Waiting for a worker that has other")
            async with crew.worker(hub, "bob"):
                assert "echo: Two" in await office.chat("b").answer(waiting)
                assert "echo: Three" in await office.chat("c").answer(picky)
                go.touch()
                await office.chat("a").answer(busy)
        assert sorted(await CheckoutRow.all().values_list("worker", flat=True)) == ["ada", "bob", "bob"]


async def test_a_workflow_that_someone_ends_is_started_again_under_the_running_turn(office, crew):
    office.workspace.clear()
    go = office.folder / "go"
    async with office.running() as hub, crew.worker(hub, "ada"):
        sent = await office.chat().say(script({"wait_for": str(go)}, {"say": "Done."}))
        await office.prompted()
        client = await Client.connect(crew.temporal)
        workflow = client.get_workflow_handle(f"{crew.group}/{(await CheckoutRow.get()).id}")
        await workflow.terminate()

        async def is_hosted():
            return any(
                each.last_worker_identity for each in (await workflow.describe()).raw_description.pending_activities
            )

        await until(is_hosted)
        go.touch()
        assert "Done." in await office.chat().answer(sent) and len(office.prompts) == 1


async def test_a_folder_of_a_shallow_clone_travels_with_its_files_and_comes_back_after_retiring(office, crew):
    origin = make_repo(office.folder / "origin", {"app/a.txt": "one", ".gitignore": ".env\n"})
    commit(origin, {"app/a.txt": "two"})
    git(office.folder, "clone", "--quiet", "--depth=1", f"file://{origin}", office.shop)
    (office.shop / "app/.env").write_text("COLOUR=teal\n")
    office.workspace |= {"path": office.shop / "app", "copy": [".env"], "base": "origin/main"}
    chat = office.chat()
    async with office.running() as hub, crew.worker(hub, "ada"):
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


async def test_a_saves_objects_are_sent_once_or_again_if_the_hub_could_not_take_them(office, crew, monkeypatch):
    make_repo(office.shop)
    unpack, packs = Assignment.unpack, []

    async def refuse_the_second(self, pack):
        packs.append(pack)
        if len(packs) == 2:
            pack.close()
            raise RunnerError(Failure.DISK_FULL, "The disk is full.")
        await unpack(self, pack)

    monkeypatch.setattr(Assignment, "unpack", refuse_the_second)
    async with office.running() as hub, crew.worker(hub, "ada"):
        for text, sent in (("one", 1), ("two", 3)):
            await office.chat().ask(script({"write": "a.txt", "text": text}))
            assert git(office.shop, "show", f"{(await CheckoutRow.get()).branch}:a.txt") == text
            assert len(packs) == sent


async def test_a_branch_that_is_checked_out_on_the_hub_is_said_once_and_moved_later(office, crew):
    make_repo(office.shop)
    chat, edit = office.chat(), script({"run": "echo more >> a.txt"})
    async with office.running() as hub, crew.worker(hub, "ada"):
        await chat.ask(edit)
        git(office.shop, "switch", "--quiet", branch := (await CheckoutRow.get()).branch)
        assert ["is checked out" in await chat.ask(edit) for _ in range(2)] == [True, False]
        git(office.shop, "switch", "--quiet", "main")
        await chat.ask("Hello")
    assert git(office.shop, "show", f"{branch}:a.txt").split() == ["more"] * 3


async def test_the_agent_of_a_worker_that_was_given_up_cannot_use_the_tools_of_its_successors_turn(office, crew):
    async def send_file_with(session):
        [server] = session["params"]["mcpServers"]
        headers = {each["name"]: each["value"] for each in server["headers"]}
        headers |= {"Accept": "application/json, text/event-stream"}
        params = {"name": "send_file", "arguments": {"path": "none.txt"}}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        async with aiohttp.request("POST", f"{office.url}/mcp", json=call, headers=headers) as answer:
            return await answer.text()

    office.workspace.clear()
    async with office.running() as hub, crew.worker(hub, "ada") as ada:
        await office.chat().say(script({"sleep": 300}))
        await office.prompted()
        async with crew.worker(hub, "bob"):
            ada.cancel()
            await office.prompted(2)
            late, timely = [await send_file_with(session) for session in office.requests("session/new")]
            await office.chat().ask("!stop")
    assert "went on elsewhere" in late and "There is no file" in timely


async def test_neither_a_diff_nor_the_clean_up_takes_a_session_from_a_worker_that_is_away(office, crew):
    make_repo(office.shop, {".gitignore": ".env\nbuilt\n"})
    (office.shop / ".env").write_text("SHOP_PASSWORD=the-shops-own-secret\n")
    office.workspace["copy"] = [".env"]
    chat = office.chat()
    async with office.running() as hub, crew.worker(hub, "ada"):
        await chat.ask(script({"run": "sed s/SHOP/OTHER/ .env > a.txt; echo ignored > built"}))
    async with office.running() as hub, crew.worker(hub, "bob"):
        diff = await chat.ask("!diff")
        assert "+OTHER_PASSWORD=" in diff and "own-secret" not in diff
        await hub.checkouts.retire(await CheckoutRow.get())
        async with crew.worker(hub, "ada"):
            assert "ignored" in await chat.ask(script({"run": "cat built"}))


async def test_a_stop_that_the_worker_does_not_confirm_ends_in_time_and_says_so(office, crew, monkeypatch):
    asked, chat, clock = asyncio.Event(), office.chat(), SkippingClock()

    async def never(remote_checkout, turn):
        asked.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(RemoteCheckout, "stop_turn", never, raising=False)
    office.workspace.clear()
    async with office.running(clock) as hub, crew.worker(hub, "ada"):
        sent = await chat.say(script({"sleep": 300}))
        await office.prompted()
        await chat.say("!stop")
        await asked.wait()
        clock.skip(10)
        assert "ada did not confirm" in await chat.answer(sent)


async def test_a_fallback_that_needs_a_sandbox_does_not_run_on_a_worker_that_gives_it_none(office, crew):
    office.workspace.clear()
    office.workspace["agent"] = "scripted"
    office.add_agent("spare", {"say": "Unconfined."}, sandbox="required")
    office.agent["fallback"] = "spare"
    async with office.running() as hub:
        agents = {name: each.model_copy(update={"sandbox": "off"}) for name, each in hub.settings.agents.items()}
        async with crew.worker(hub, "ada", agents):
            answer = await office.chat().ask(script({"error": "429 rate limit exceeded"}))
    assert "needs a worker that has spare in a sandbox" in answer and "Unconfined" not in answer
