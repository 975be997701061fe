import pytest

from tests.fakes.wecom import FakeWeCom
from tests.kit.clock import SkippingClock
from tests.kit.host import running_channel


@pytest.fixture
async def wecom():
    async with FakeWeCom(SkippingClock()) as wecom:
        yield wecom
        assert (wecom.violations, wecom.pings) == ([], [])


@pytest.fixture
async def running(wecom):
    async with running_channel(wecom) as running:
        yield running
