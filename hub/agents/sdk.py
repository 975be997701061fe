"""The JSON-RPC layer of the official ACP SDK, without the rest of it.

`import acp` builds a model of every message in the protocol, which costs over a second and 50 MB. Those models would
also refuse what a slightly wrong agent sends, so the hub reads plain JSON and needs only the connection.
"""

import importlib
import importlib.util
import sys
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from acp.connection import Connection
    from acp.exceptions import RequestError

_ALIAS = "_acp_without_schema"


@dataclass(frozen=True)
class Sdk:
    connection: "type[Connection]"
    error: "type[RequestError]"


@cache
def load_sdk() -> Sdk:
    """Blocks. The SDK's modules load under another name, so that its `__init__` stays unrun and `acp` untouched."""
    spec = importlib.util.find_spec("acp")
    assert spec and spec.submodule_search_locations
    package = ModuleType(_ALIAS)
    package.__path__ = list(spec.submodule_search_locations)
    sys.modules.setdefault(_ALIAS, package)
    module = importlib.import_module(f"{_ALIAS}.connection")
    return Sdk(module.Connection, module.RequestError)
