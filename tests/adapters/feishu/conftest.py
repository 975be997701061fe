import pytest

from hub.testing import SkippingClock, running_channel
from tests.fakes.feishu import FakeFeishu


@pytest.fixture
async def feishu():
    async with FakeFeishu(SkippingClock()) as feishu:
        yield feishu
        assert (feishu.violations, feishu.pings) == ([], [])


@pytest.fixture
async def running(feishu):
    async with running_channel(feishu) as running:
        yield running
