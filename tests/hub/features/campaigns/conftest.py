import pytest

from tests.kit.repos import make_repo


@pytest.fixture
def office(office):
    make_repo(office.shop)
    return office
