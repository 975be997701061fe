"""The vendors' own clients against our loopback Feishu and WeCom, so that these are more than our reading."""

import asyncio
import json
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from hub.testing import until
from tests.fakes.feishu import FakeFeishu
from tests.fakes.wecom import FakeWeCom
from tests.kit.needs import missing
from tests.real.agents import REAL

pytestmark = pytest.mark.real


@asynccontextmanager
async def vendor_bot(platform):
    if not (python := REAL / platform.kind / "bin" / "python").exists():
        missing(f"The {platform.kind} SDK is not installed. `make test-real` installs it.")
    arguments = [Path(__file__).with_name("vendor_bots.py"), platform.kind, json.dumps(platform.settings())]
    process = await asyncio.create_subprocess_exec(python, *arguments, env={"NO_PROXY": "*"})
    try:
        await until(lambda: platform.listening or process.returncode is not None, timeout=150)
        assert process.returncode is None
        yield
        assert platform.violations == []
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def test_lark_oapi_talks_with_our_feishu():
    async with FakeFeishu() as feishu, vendor_bot(feishu):
        feishu.events.part_bytes = 200
        said = await feishu.mention("你好")
        card = await feishu.wait_for(said, "ou_ada ou_bot user app app")
        await feishu.click(card, "Press")
        await until(lambda: feishu.events.heartbeats and not feishu.events.unacknowledged)
        assert [shown.file for shown in feishu.replies(said)] == [None, ("a.txt", b"hello")]
        assert [answer["toast"]["content"] for answer in feishu.events.answers] == ["1"]


async def test_the_aibot_sdk_talks_with_our_wecom():
    async with FakeWeCom() as wecom, vendor_bot(wecom):
        said = await wecom.direct("", files=[("构建.txt", b"it was encrypted")])
        await until(lambda: len(wecom.shown) == 2 and wecom.heartbeats)
        assert [shown.text for shown in wecom.replies(said)] == ["构建.txt", "it was encrypted"]
