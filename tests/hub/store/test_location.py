"""`store.url`."""

import sys

import pytest

from hub.core.errors import InputError, NightdeskError
from hub.settings.schema import StoreSettings
from hub.store.location import locate_database


def locate(office, url):
    return locate_database(office.home, StoreSettings(url=url))


@pytest.mark.parametrize(
    "url",
    [
        *(f"postgres://ada:quince{sign}jam@db/desk" for sign in "/?#@"),
        "postgres://ada:12/quince@db/desk",
        "postgres://ada:quince@db:port/desk",
        "postgres://ada:quince@db",
        "postgres://ada:quince@db/desk?connect_timeout=soon",
        "mysql://ada:quince@db/desk",
    ],
)
def test_a_bad_url_gets_an_example_and_is_not_repeated(office, url):
    with pytest.raises(InputError, match=r"store\.url: .*postgres://USER:PASSWORD@") as raised:
        locate(office, url)
    assert "quince" not in str(raised.value)


def test_a_url_is_shown_without_its_password(office):
    for url in (
        "postgresql://ada:quince%2F@db:5433/desk?sslmode=require",
        "postgres://ada:[quince]@db:5433/desk",
        "postgres://ada@db:5433/desk?password=quince",
    ):
        found = locate(office, url)
        assert (str(found), "quince" in repr(found)) == ("postgres://ada@db:5433/desk", False)


def test_a_missing_driver_names_the_extra(office, monkeypatch):
    monkeypatch.setitem(sys.modules, "asyncpg", None)
    with pytest.raises(NightdeskError, match=r"install .*asyncpg"):
        locate(office, "postgres://db/desk")
