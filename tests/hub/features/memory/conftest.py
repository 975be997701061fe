import pytest

from tests.hub.features.memory.rig import Rig


@pytest.fixture
def rig(office):
    return Rig(office)
