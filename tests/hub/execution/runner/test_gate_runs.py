"""Runs of the gate beside each other, and what is left of one that was stopped."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace

from hub.core.clock import Clock
from hub.execution.runner.local.runner import LocalRunner
from hub.settings.work import AgentSettings, WorkspaceSettings
from hub.store.blobs import Blobs
from hub.testing import ManualClock, until
from tests.hub.execution.runner.test_verify import request_for, runs


async def test_hung_tests_in_two_workspaces_do_not_hold_up_a_third(desk):
    workspaces = {name: WorkspaceSettings(path=desk.repo) for name in ("shop", "blog", "wiki")}
    agents = {"fake": AgentSettings(command=("true",))}
    runner = LocalRunner(desk.home, agents, workspaces, Blobs(desk.home.blobs), Clock())
    desk.runners.append(runner)
    await runner.start()
    hanging = await request_for(runner, runs("touch begun; sleep 600"))
    quick = await request_for(runner, runs("true"))

    def within(workspace, request):
        return replace(request, checkout=replace(request.checkout, workspace=workspace))

    hung = [asyncio.create_task(runner.verify(within(name, hanging))) for name in ["shop"] * 6 + ["blog"] * 6]
    try:
        await until(lambda: len(list(desk.home.evidence.glob("runs/*/work/begun"))) >= 2)
        other = asyncio.create_task(runner.verify(within("wiki", quick)))
        await until(other.done)
        assert other.result().verdict == "passed"
        assert len(list(desk.home.evidence.glob("runs/*"))) <= 5
    finally:
        for task in hung:
            task.cancel()
        await asyncio.gather(*hung, return_exceptions=True)


async def test_many_workspaces_start_a_few_at_a_time_and_a_freed_place_is_taken():
    from hub.execution.runner.local.gate_slots import MOST_STARTING, SHARED_SLOTS, STARTING_SECONDS, GateSlots

    clock = ManualClock()
    slots = GateSlots(clock)
    running = []

    async def hang(workspace):
        async with slots.acquire(workspace):
            running.append(workspace)
            await asyncio.Event().wait()

    async with AsyncExitStack() as stack:
        tasks = [asyncio.create_task(hang(f"w{number}")) for number in [*range(10), 0, 0, 0]]
        for task in tasks:
            stack.callback(task.cancel)
        await clock.advance(1)
        assert len(running) == MOST_STARTING + SHARED_SLOTS
        for _ in range(5):
            await clock.advance(STARTING_SECONDS)
        assert sorted(running) == [f"w{number}" for number in range(10)]
        tasks[0].cancel()
        await clock.advance(1)
        assert running[10:] == ["w0"]


async def test_a_slow_teardown_is_finished_after_a_stop(desk, tmp_path):
    runner = await desk.runner(AgentSettings(command=("true",), sandbox="off"))
    teardown = f'teardown = "until test -e {tmp_path}/go; do sleep 0.1; done; touch {tmp_path}/torn-down"'
    call = asyncio.create_task(runner.verify(await request_for(runner, runs("touch begun; sleep 600", teardown))))
    await until(lambda: list(desk.home.evidence.glob("runs/*/work/begun")))
    call.cancel()
    await asyncio.gather(call, return_exceptions=True)
    (tmp_path / "go").touch()
    await until((tmp_path / "torn-down").exists)
    await until(lambda: not list(desk.home.evidence.glob("runs/*")))
