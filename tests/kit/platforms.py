"""The loopback server of each platform that has an adapter."""

from tests.fakes.discord import FakeDiscord
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram import FakeTelegram

PLATFORMS = [FakeSlack, FakeDiscord, FakeTelegram]
"""The journeys run on each of these."""
ALL_PLATFORMS = [*PLATFORMS]
"""The contract suite, and one journey through the whole hub, run on each of these."""
