import itertools

import pytest

from hub.api import Post
from hub.engine.outbox.markdown import parse_markdown
from hub.testing import RecordingHost, SkippingClock, running_channel, until
from tests.fakes.discord import FakeDiscord


@pytest.fixture
async def fake():
    async with FakeDiscord(SkippingClock()) as fake:
        yield fake
        assert fake.violations == []


@pytest.fixture
def host(fake):
    return RecordingHost("discord", fake.clock)


@pytest.fixture
async def channel(fake, host):
    async with running_channel(fake, host) as (channel, _):
        await until(lambda: f"guild/{fake.guild}" in host.saved)
        yield channel


@pytest.fixture
def post(host):
    """Makes an answer to what was said."""
    keys = (f"key{number}" for number in itertools.count())
    return lambda said, text="", **more: Post(next(keys), host.address(said), parse_markdown(text), **more)


@pytest.fixture
def soon(fake):
    """`until`, with the adapter's pauses hurried along."""

    def hurried(condition):
        fake.clock.skip(0.5)
        return condition()

    return lambda condition: until(lambda: hurried(condition))
