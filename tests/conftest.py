import os

import pytest
from hypothesis import HealthCheck, settings

from tests.kit.hub import Office
from tests.kit.platforms import PLATFORMS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_home_and_no_proxy(monkeypatch, tmp_path_factory, request):
    """No test may touch the user's hub, and SDKs must not send loopback calls to a proxy."""
    monkeypatch.setenv("NIGHTDESK_HOME", str(tmp_path_factory.mktemp("home")))
    if not request.node.get_closest_marker("real"):
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path / "office")


@pytest.fixture(params=PLATFORMS, ids=lambda fake: fake.kind)
async def connected(request, office):
    """Each platform in turn, as a channel of the office's hub."""
    async with request.param() as platform:
        office.connect(platform)
        yield platform
