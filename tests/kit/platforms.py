"""The loopback server of each platform that has an adapter."""

from tests.fakes.discord import FakeDiscord
from tests.fakes.feishu import FakeFeishu
from tests.fakes.imessage import FakeIMessage
from tests.fakes.matrix import FakeMatrix
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram import FakeTelegram
from tests.fakes.wecom import FakeWeCom

PLATFORMS = [FakeSlack, FakeDiscord, FakeTelegram]
"""The journeys run on each of these."""
ALL_PLATFORMS = [*PLATFORMS, FakeMatrix, FakeIMessage, FakeFeishu, FakeWeCom]
"""The contract suite, and one journey through the whole hub, run on each of these."""
