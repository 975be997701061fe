import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.local.git import checkout_error
from hub.workers.worker_side.remote_checkout import RemoteCheckout

WORK = Checkout("one", "shop")


def remote_checkout(save, unpack=None):
    peer = SimpleNamespace(remote=SimpleNamespace(unpack=unpack), closed=asyncio.Event())
    remote = RemoteCheckout(SimpleNamespace(runner=SimpleNamespace(save=save)), "hosting", peer)
    remote._checkout, remote._running = WORK, {"turn": "session"}
    remote._hub_checkpoint = SimpleNamespace(commits=[])
    return remote


@pytest.mark.parametrize(
    ("outcomes", "during_turn"), [([None], [True]), ([checkout_error("A rebase is open."), None], [True, False])]
)
async def test_an_unfinished_turn_is_saved_without_disturbing_its_agent_where_possible(outcomes, during_turn):
    save = AsyncMock(side_effect=outcomes)
    await remote_checkout(save).save_unfinished()
    assert [call.args[2] for call in save.await_args_list] == during_turn


@pytest.mark.parametrize("cause", ["cancelled", "closed"])
async def test_a_save_that_is_cut_off_does_not_wait_for_its_upload(tmp_path, cause):
    uploading, packs = asyncio.Event(), []
    (tmp_path / "pack").touch()

    async def unpack(pack):
        packs.append(pack)
        with pack:
            uploading.set()
            await asyncio.Event().wait()

    async def save(checkout, message, during_turn, on_pack):
        on_pack("commit", [], tmp_path / "pack")
        if cause == "cancelled":
            await asyncio.Event().wait()

    remote = remote_checkout(save, unpack)
    saving = asyncio.create_task(remote.save(WORK, None))
    await uploading.wait()
    if cause == "cancelled":
        saving.cancel()
    else:
        remote.peer.closed.set()
    await asyncio.wait([saving], timeout=2)
    assert saving.done() and packs[0].closed
    assert saving.cancelled() if cause == "cancelled" else saving.exception() is None
