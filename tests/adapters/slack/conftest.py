import pytest

from tests.fakes.slack import FakeSlack
from tests.kit.clock import SkippingClock


@pytest.fixture
async def slack():
    async with FakeSlack(SkippingClock()) as slack:
        yield slack
        assert slack.violations == []
