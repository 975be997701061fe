"""The test kit for adapters, which docs/adapters.md describes. It needs the `testing` extra.

The contract suite is in `hub.testing.contract`. The hub itself never imports this package.
"""

import pytest

from hub.testing.clock import ManualClock, SkippingClock
from hub.testing.host import RecordingHost, build_channel, running_channel
from hub.testing.loopback import answer_post, cut_connections, serve
from hub.testing.platform import FakePlatform, Fault, Hold, Said, ShownMessage, media_type_of
from hub.testing.waiting import until

# Without this, pytest would not show the values in a failed assertion, because the suite is not in a test file.
pytest.register_assert_rewrite("hub.testing.contract")

__all__ = [
    "FakePlatform",
    "Fault",
    "Hold",
    "ManualClock",
    "RecordingHost",
    "Said",
    "ShownMessage",
    "SkippingClock",
    "answer_post",
    "build_channel",
    "cut_connections",
    "media_type_of",
    "running_channel",
    "serve",
    "until",
]
