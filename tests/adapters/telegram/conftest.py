import pytest

from hub.testing import SkippingClock, running_channel
from tests.fakes.telegram import FakeTelegram


@pytest.fixture
async def telegram():
    async with FakeTelegram(SkippingClock()) as telegram:
        yield telegram
        assert telegram.violations == []


@pytest.fixture
async def running(telegram):
    async with running_channel(telegram) as channel_and_host:
        yield channel_and_host


@pytest.fixture
def channel(running):
    return running[0]


@pytest.fixture
def host(running):
    return running[1]
