import pytest

from tests.hub.memory.rig import Rig


@pytest.fixture
def rig(office):
    return Rig(office)
