import pytest

from hub.testing import SkippingClock, running_channel
from tests.fakes.wecom import FakeWeCom


@pytest.fixture
async def wecom():
    async with FakeWeCom(SkippingClock()) as wecom:
        yield wecom
        assert (wecom.violations, wecom.pings) == ([], [])


@pytest.fixture
async def running(wecom):
    async with running_channel(wecom) as running:
        yield running
