import pytest

from tests.hub.features.schedules.kit import WallClock


@pytest.fixture
def clock():
    return WallClock()


@pytest.fixture
def chat(office):
    """One agent process serves every run, which keeps these tests quick, and it hears only what they ask."""
    office.agent |= {"shared": True, "keep_warm": "99d"}
    office.settings["memory"]["consolidation"] = {"enabled": False}
    return office.chat()
