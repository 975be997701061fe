"""Each of our adapters passes the contract suite, through its real SDK."""

from hub.testing.contract import AdapterContract
from tests.fakes.discord import FakeDiscord
from tests.fakes.feishu import FakeFeishu
from tests.fakes.imessage import FakeIMessage
from tests.fakes.matrix import FakeMatrix
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram import FakeTelegram
from tests.fakes.wecom import FakeWeCom
from tests.kit.platforms import ALL_PLATFORMS


class TestDiscord(AdapterContract):
    fake = FakeDiscord


class TestFeishu(AdapterContract):
    fake = FakeFeishu


class TestIMessage(AdapterContract):
    fake = FakeIMessage


class TestMatrix(AdapterContract):
    fake = FakeMatrix


class TestSlack(AdapterContract):
    fake = FakeSlack


class TestTelegram(AdapterContract):
    fake = FakeTelegram


class TestWeCom(AdapterContract):
    fake = FakeWeCom


def test_no_platform_is_left_out():
    assert {suite.fake for suite in AdapterContract.__subclasses__()} == set(ALL_PLATFORMS)
