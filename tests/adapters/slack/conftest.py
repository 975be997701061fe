import pytest

from hub.testing import SkippingClock
from tests.fakes.slack import FakeSlack


@pytest.fixture
async def slack():
    async with FakeSlack(SkippingClock()) as slack:
        yield slack
        assert slack.violations == []
