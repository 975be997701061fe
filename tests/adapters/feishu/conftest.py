import pytest

from tests.fakes.feishu import FakeFeishu
from tests.kit.clock import SkippingClock
from tests.kit.host import running_channel


@pytest.fixture
async def feishu():
    async with FakeFeishu(SkippingClock()) as feishu:
        yield feishu
        assert (feishu.violations, feishu.pings) == ([], [])


@pytest.fixture
async def running(feishu):
    async with running_channel(feishu) as running:
        yield running
