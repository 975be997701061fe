"""Finds out where a home's database is."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from hub.core.errors import InputError
from hub.core.extras import require_extra
from hub.settings.home import Home
from hub.settings.schema import StoreSettings

_EXAMPLE = "postgres://USER:PASSWORD@HOST:5432/DATABASE"
_SCHEMES = ("postgres", "postgresql")
_CONNECT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class PostgresUrl:
    """The address of a PostgreSQL database. Turned into text, it has no password."""

    shown: str
    dsns: tuple[str, ...] = field(repr=False)
    """The driver's connection strings, one for each host. They hold the password."""
    connect_seconds: float

    def __str__(self) -> str:
        return self.shown

    @classmethod
    def parse(cls, url: str) -> "PostgresUrl":
        try:
            # The login is quoted so that a bracket in a password is an ordinary character, as it is for psql.
            quoted = re.sub("//[^/?#]*@", lambda login: quote(login[0], "/%:@"), url.strip(), count=1)
            parts = urlsplit(quoted)
            options = dict(parse_qsl(parts.query))
            seconds = int(options.pop("connect_timeout", 0))
            login, at, hosts = parts.netloc.rpartition("@")
            ports = [urlsplit(f"//{host}").port for host in hosts.split(",")]
            # An @ that is left over ends a password with a / ? or # in it, which an error must not repeat.
            is_valid = 0 not in ports and "@" not in parts.path + parts.fragment + "".join(options)
        except ValueError:
            is_valid = False
        if not is_valid or parts.scheme not in _SCHEMES or "@" in login or not parts.path.strip("/"):
            raise InputError(
                f"That is no URL of a PostgreSQL database. Write {_EXAMPLE}, "
                "with any @ / ? # or % in the password as %40 %2F %3F %23 or %25."
            )
        require_extra("postgres", "asyncpg", "PostgreSQL")
        user = f"{parts.username}@" if parts.username else ""
        return cls(
            unquote(f"postgres://{user}{hosts}{parts.path}"),
            tuple(f"postgres://{login}{at}{host}{parts.path}?{urlencode(options)}" for host in hosts.split(",")),
            seconds if seconds > 0 else _CONNECT_SECONDS,
        )


def locate_database(home: Home, settings: StoreSettings) -> Path | PostgresUrl:
    if settings.url is None:
        return home.database
    url = settings.url.get_secret_value()
    scheme, _, path = url.partition("://")
    if scheme == "sqlite" and path:
        return home.root / Path(path).expanduser()
    try:
        if scheme in _SCHEMES:
            return PostgresUrl.parse(url)
        raise InputError(f'Remove the key, or write "sqlite:///path/to/file.db" or "{_EXAMPLE}".')
    except InputError as error:
        raise InputError(f"{home.config}: store.url: {error}") from None
