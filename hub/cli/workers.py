"""`nightdesk worker` and `nightdesk workers`."""

import socket
from typing import Annotated

import typer

from hub.cli.client import ApiClient
from hub.cli.output import JsonOption, print_json, print_records
from hub.core.errors import InputError

NameArgument = Annotated[str, typer.Argument(help="The `name` in the worker's settings.")]
_TOKEN_STATES = {True: "own", False: "revoked", None: "shared"}
_COLUMNS = {"NAME": "name", "TOKEN": "token", "STATE": "state"}


def worker() -> None:
    """Host checkouts, agents and the gate for a hub on another machine."""
    from hub.workers import require_temporal

    require_temporal()
    from hub.cli.worker_run import serve

    serve()


def listed(as_json: JsonOption = False) -> None:
    """List the workers that are connected or have a token."""
    client = _client()
    tokens = client.call("GET", "workers", "tokens")
    states = dict.fromkeys(tokens, "not connected")
    for worker in client.call("GET", "workers")["workers"]:
        states[worker["name"]] = (
            "draining" if worker["draining"] else f"{worker['turns']} of {worker['capacity']} turns"
        )
    records = [
        {"name": name, "token": _TOKEN_STATES[tokens.get(name)], "state": states[name]} for name in sorted(states)
    ]
    print_records(records, _COLUMNS, "There is no worker yet. `nightdesk workers add NAME` makes a token.", as_json)


def add(name: NameArgument, as_json: JsonOption = False) -> None:
    """Give a worker a token of its own, and print its settings."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes

    from hub.settings.fields import split_listen
    from hub.settings.loading import load_settings

    client = _client()
    settings = load_settings(client.home)
    table = client.call("POST", "workers", "tokens", body={"name": name})
    table["hub"] = settings.server.public_url or f"http://127.0.0.1:{settings.server.port}"
    if settings.workers:
        table |= {"temporal": settings.workers.temporal, "namespace": settings.workers.namespace}
        if settings.workers.listen and client.home.workers_certificate.exists():
            certificate = x509.load_pem_x509_certificate(client.home.workers_certificate.read_bytes())
            table["hub"] = f"https://{socket.gethostname()}:{split_listen(settings.workers.listen)[1]}"
            table["hub_fingerprint"] = certificate.fingerprint(hashes.SHA256()).hex()
    if as_json:
        print_json(table)
        return
    typer.echo("# For the worker's config.toml. The token is shown only now. Check that it can reach both addresses.")
    typer.echo("\n".join(["[worker]", *(f'{key} = "{value}"' for key, value in table.items())]))


def revoke(name: NameArgument, as_json: JsonOption = False) -> None:
    """Disconnect a worker, and refuse it from now on. Its work goes on elsewhere."""
    answer = _client().call("DELETE", "workers", "tokens", name)
    if as_json:
        print_json(answer)
    else:
        typer.echo(f"The hub now refuses {name}. If it has credentials for Temporal, revoke those there.")


def _client() -> ApiClient:
    from hub.settings.loading import load_settings

    client = ApiClient()
    if not load_settings(client.home).workers:
        raise InputError(f"{client.home.config} has no [workers] table. Add one, and restart the hub.")
    return client
