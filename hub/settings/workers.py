"""`[workers]` on a hub that hands its work out, and `[worker]` on a machine that takes it."""

import re
import socket
from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from hub.settings.fields import Duration, Name, Secret, Table, Url

SHORTEST_TOKEN = 16
SHORTEST_LEASE = 4


class TemporalSettings(Table):
    """Holds what both the hub and a worker set: the workers' token, and how to reach Temporal."""

    token: Secret
    temporal: str = "127.0.0.1:7233"
    namespace: Name = "default"
    api_key: Secret | None = None
    tls: bool | None = None
    """None turns it on where there is an API key or a certificate."""
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_server_name: str | None = None

    @property
    def uses_tls(self) -> bool:
        return bool(self.api_key or self.tls_ca or self.tls_cert) if self.tls is None else self.tls

    @field_validator("token")
    @classmethod
    def _is_long_enough(cls, token: SecretStr) -> SecretStr:
        if not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},512}}", token.get_secret_value()):
            raise ValueError(
                f"Use {SHORTEST_TOKEN} to 512 letters, digits and punctuation marks. `openssl rand -hex 32` makes one."
            )
        return token

    @field_validator("temporal")
    @classmethod
    def _is_host_and_port(cls, address: str) -> str:
        match = re.fullmatch(r"[^\s/@]+:([0-9]{1,5})", address)
        if not match or int(match[1]) > 65535:
            raise ValueError('Write a host and a port with no scheme, such as "127.0.0.1:7233".')
        return address

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("tls_cert and tls_key go together. Set both, or neither.")
        if not self.uses_tls and (self.tls_ca or self.tls_cert or self.tls_server_name):
            raise ValueError("It has settings for TLS, which is off. Set tls = true, or remove them.")
        return self


class WorkersSettings(TemporalSettings):
    """The `[workers]` table makes a hub hand its work to workers."""

    group: Name = "nightdesk"
    """Keeps apart the workers of hubs that share a namespace."""
    lease: Duration = 30
    """For how long a worker may be silent before it is given up."""

    @field_validator("lease")
    @classmethod
    def _leaves_time_to_answer(cls, seconds: float) -> float:
        if not SHORTEST_LEASE <= seconds <= 3600:
            raise ValueError(f"Write a time from {SHORTEST_LEASE}s to 1h.")
        return seconds


class WorkerSettings(TemporalSettings):
    """The `[worker]` table makes this machine a worker for a hub."""

    hub: Url
    name: Name = Field(default_factory=lambda: re.sub(r"[^A-Za-z0-9.]+", "-", socket.gethostname())[:64] or "worker")
    capacity: int = Field(4, ge=1, le=1000)
    """How many turns the worker runs at once."""
    drain: Duration = 600
    """How long running turns get to finish when the worker is told to stop."""
