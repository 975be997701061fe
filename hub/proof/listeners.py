"""Finds the ports on which the processes of one run of the gate listen."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import psutil

from hub.sandbox.family import ProcessFamily

_CONTAINER_CLIENTS = ("docker", "podman", "nerdctl", "kubectl", "finch", "container")
_BIND_ADDRESSES = {
    "127.0.0.1": ("127.0.0.1", "0.0.0.0", "::", "::ffff:127.0.0.1"),
    "::1": ("::1", "::"),
}


@dataclass(frozen=True)
class Listeners:
    """These are the sockets on which a run's processes listen."""

    addresses: frozenset[tuple[str, int]]
    complete: bool
    """False if the run has a container, or a process that cannot be examined. Its sockets are then not listed."""

    @property
    def ports(self) -> set[int]:
        return {port for _, port in self.addresses}

    def may_answer(self, loopback: str, port: int) -> bool:
        return not self.complete or any((address, port) in self.addresses for address in _BIND_ADDRESSES[loopback])


def find_listeners(children: Collection[int], run_id: str) -> Listeners:
    """Lists the run's sockets. `children` are the ids of the processes that it started. It blocks."""
    addresses: set[tuple[str, int]] = set()
    complete = True
    for process in _processes(children, run_id):
        try:
            if process.name().startswith(_CONTAINER_CLIENTS):
                complete = False
            sockets = process.net_connections("tcp")
            addresses |= {(each.laddr.ip, each.laddr.port) for each in sockets if each.status == psutil.CONN_LISTEN}
        except psutil.AccessDenied:
            complete = False
        except psutil.NoSuchProcess:
            continue
    return Listeners(frozenset(addresses), complete)


def _processes(children: Collection[int], run_id: str) -> set[psutil.Process]:
    found = ProcessFamily(lambda _: False, children).members()
    # A server that made itself a daemon has left its parent and its session, but keeps its environment.
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get("RUN_ID") == run_id:
                found.add(process)
    return found
