"""Calls the HTTP API of the hub that runs on a home."""

import json
import time
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from hub.cli.output import with_shell_commands
from hub.core.errors import InputError, NightdeskError
from hub.settings.home import Home

_TIMEOUT_SECONDS = 120
_RESTART_WAIT_SECONDS = 120


class HubDown(NightdeskError):
    """No hub answers on this home."""

    def __init__(self, home: Home) -> None:
        super().__init__(f"No hub is running on {home.root}. Start one with `nightdesk up`.")


class ApiClient:
    """Calls the running hub as its operator, with the address and token that the hub wrote to its home."""

    def __init__(self, home: Home | None = None) -> None:
        self.home = home or Home.locate()

    def call(self, method: str, *path: str, body: object = None, query: str = "") -> Any:
        """Returns the decoded JSON of the answer."""
        try:
            return json.loads(self.fetch(method, *path, body=body, query=query))
        except ValueError:
            # Another program has taken the port of a hub that was killed.
            raise HubDown(self.home) from None

    def call_through_restart(self, method: str, *path: str, query: str = "") -> Any:
        """Calls as `call` does, but keeps trying while the hub restarts."""
        deadline = None
        while True:
            try:
                return self.call(method, *path, query=query)
            except HubDown:
                if deadline is None:
                    deadline = time.monotonic() + _RESTART_WAIT_SECONDS
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.3)

    def download(self, file: dict[str, str]) -> Path:
        """Saves a message's file under its own name, so that a viewer knows its type."""
        path = self.home.downloads / file["blob"][:12] / Path(file["name"]).name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.fetch("GET", "blobs", file["blob"]))
        return path

    def fetch(self, method: str, *path: str, body: object = None, query: str = "") -> bytes:
        """Returns the answer's bytes. A refusal is raised with the hub's own message."""
        target = "/api/v1/" + "/".join(quote(part, safe="", errors="replace") for part in path)
        try:
            # The file is read for each call, because a restarted hub may have another port.
            endpoint = json.loads(self.home.endpoint.read_text())
            connection = HTTPConnection(urlsplit(endpoint["url"]).netloc, timeout=_TIMEOUT_SECONDS)
            headers = {"Authorization": f"Bearer {endpoint['token']}".encode(), "Content-Type": b"application/json"}
            try:
                data = None if body is None else json.dumps(body)
                connection.request(method, f"{target}?{query}" if query else target, data, headers)
                response = connection.getresponse()
                answer = response.read()
            finally:
                connection.close()
            if response.status < 300:
                return answer
            message = json.loads(answer)["error"]["message"]
        except TimeoutError:
            raise NightdeskError(f"The hub gave no answer in {_TIMEOUT_SECONDS} s. Look at {self.home.log}.") from None
        except (OSError, HTTPException, ValueError, KeyError, TypeError):
            raise HubDown(self.home) from None
        error_class = InputError if response.status in (400, 404, 413) else NightdeskError
        raise error_class(with_shell_commands(message))
