"""Runs the search without a hub, for the command line."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from hub.core.clock import Clock
from hub.core.redaction import Redactor
from hub.features.memory.search.routes import BankOperations
from hub.features.memory.search.service import SearchService
from hub.settings.home import Home
from hub.settings.loading import load_settings
from hub.settings.secrets import configured_secrets
from hub.settings.tables import validate_table
from hub.settings.variables import Variables
from hub.store.database import open_store
from hub.store.lock import lock_complete_home

Caller = Callable[[str, object], Awaitable[Any]]
"""Takes an operation's name and its body."""


@asynccontextmanager
async def standalone(home: Home) -> AsyncIterator[Caller]:
    """Yields a function that runs a bank operation. It holds the home's lock, so that it is the only writer."""
    with lock_complete_home(home):
        variables = Variables(home)
        settings = load_settings(home, variables)
        async with open_store(home, settings.store):
            service = SearchService(home, settings, Redactor(configured_secrets(settings, variables)), Clock())
            operations = BankOperations(service).by_name

            async def call(name: str, body: object) -> Any:
                operation = operations[name]
                if operation.body:
                    return await operation.run(validate_table(operation.body, body, name))
                return await operation.run()

            try:
                await service.start()
                yield call
            finally:
                await service.close()
