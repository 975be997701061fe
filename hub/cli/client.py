"""The running hub, found through its home."""

import json
import time
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from hub.cli.output import for_the_shell
from hub.core.errors import InputError, NightdeskError
from hub.settings.home import Home

_TIMEOUT = 120
_PATIENCE = 120


class HubDown(NightdeskError):
    def __init__(self, home: Home) -> None:
        super().__init__(f"No hub is running on {home.root}. Start one with `nightdesk up`.")


class ApiClient:
    def __init__(self, home: Home | None = None) -> None:
        self.home = home or Home.locate()

    def call(self, method: str, *path: str, body: object = None, query: str = "") -> Any:
        try:
            return json.loads(self.fetch(method, *path, body=body, query=query))
        except ValueError:
            # Another program has taken the port of a hub that was killed.
            raise HubDown(self.home) from None

    def call_patiently(self, method: str, *path: str, query: str = "") -> Any:
        """Waits out a restart of the hub."""
        deadline = None
        while True:
            try:
                return self.call(method, *path, query=query)
            except HubDown:
                if (deadline := deadline or time.monotonic() + _PATIENCE) < time.monotonic():
                    raise
                time.sleep(0.3)

    def download(self, file: dict[str, str]) -> Path:
        """Under its own name, so that a viewer knows its type."""
        path = self.home.downloads / file["blob"][:12] / Path(file["name"]).name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.fetch("GET", "blobs", file["blob"]))
        return path

    def fetch(self, method: str, *path: str, body: object = None, query: str = "") -> bytes:
        target = "/api/v1/" + "/".join(quote(part, safe="", errors="replace") for part in path)
        try:
            # Read anew each time, as a restarted hub may have another port.
            endpoint = json.loads(self.home.endpoint.read_text())
            connection = HTTPConnection(urlsplit(endpoint["url"]).netloc, timeout=_TIMEOUT)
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
            raise NightdeskError(f"The hub gave no answer in {_TIMEOUT} s. Look at {self.home.log}.") from None
        except (OSError, HTTPException, ValueError, KeyError, TypeError):
            raise HubDown(self.home) from None
        raise (InputError if response.status in (400, 404, 413) else NightdeskError)(for_the_shell(message))
