"""Whose memory is whose, and who may read it."""

import re
from collections.abc import Awaitable, Mapping
from functools import partial
from pathlib import Path

from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.markup import beginning
from hub.core.turns import Asker, Audience
from hub.engine.http.routing import NotFound
from hub.features.memory.search.models import Bank, BankKind
from hub.settings.home import Home
from hub.settings.work import WorkspaceSettings
from hub.store.transactions import after_commit, atomic

_NEW_NAME = re.compile(r"\w[\w ./@+-]{0,63}")


class Banks:
    def __init__(self, home: Home, workspaces: Mapping[str, WorkspaceSettings], clock: Clock) -> None:
        self._home = home
        self._clock = clock
        self._paths = {name: str(each.path.resolve()) if each.path else "" for name, each in workspaces.items()}
        self._live: dict[str, Bank] = {}

    async def readable(self, asker: Asker, workspace: str) -> list[Bank]:
        """The workspace's bank, after the person's own if the conversation is private."""
        shared = await self.of_workspace(workspace)
        return [await self.writable(asker, workspace), shared] if asker.audience is Audience.PRIVATE else [shared]

    async def writable(self, asker: Asker, workspace: str) -> Bank:
        """What is said in private never goes into a bank that a shared conversation reads."""
        if asker.audience is Audience.SHARED:
            return await self.of_workspace(workspace)
        if asker.person is not None:
            return await self.of_person(asker.person)
        chat = f"{asker.address.channel}:{asker.address.chat}"
        return await self._owned(f"chat:{chat}"[:80], BankKind.PERSON, chat, Audience.PRIVATE)

    async def of_workspace(self, name: str) -> Bank:
        if name not in self._paths:
            raise InputError(f"The workspace {name} is no longer in the settings. Choose another with `!workspace`.")
        return await self._owned(name, BankKind.WORKSPACE, self._paths[name], Audience.SHARED)

    def path_of(self, workspace: str) -> str:
        """The folder that the settings name. Empty for a scratch workspace."""
        return self._paths[workspace]

    async def of_person(self, person: int) -> Bank:
        return await self._owned(f"person:{person}", BankKind.PERSON, str(person), Audience.PRIVATE)

    async def named(self, name: str) -> Bank:
        """Any bank, for the operator: a retired or a private one too."""
        if name in self._paths:
            return await self.of_workspace(name)
        if bank := await self._find(name):
            return bank
        raise NotFound(f"There is no bank called {beginning(name, 100)!r}. `nightdesk memory banks` lists them.")

    async def for_import(self, name: str) -> Bank:
        if name in self._paths:
            return await self.of_workspace(name)
        if bank := await self._find(name):
            if bank.retired_at:
                raise InputError(f"The bank {name} is retired, and takes nothing new. Import into another.")
            return bank
        if not _NEW_NAME.fullmatch(name):
            raise InputError("Use up to 64 letters, digits, dots, hyphens and underscores for the bank's name.")
        return await self._owned(name, BankKind.NAMED, "", Audience.PRIVATE)

    async def listed(self) -> list[Bank]:
        return await Bank.all().order_by("id")

    def folder(self, bank: Bank) -> Path:
        """It may not exist yet. The id in its name keeps a successor out of it."""
        label = re.sub(r"[^A-Za-z0-9_.-]", "-", bank.name.partition("~")[0])
        return self._home.banks / f"{label}-{bank.id}"

    @atomic
    async def retire(self, bank: Bank) -> None:
        """No conversation reads or writes it again. Its rows and files stay."""
        if not bank.retired_at:
            name = bank.name
            bank.name = f"{bank.name}~{bank.id}"
            bank.retired_at = self._clock.now()
            await bank.save()
            after_commit(lambda: self._live.pop(name, None))

    @atomic
    async def restore(self, bank: Bank) -> None:
        """Gives a retired bank back to the workspace of its name. The bank that this had is retired in turn."""
        name = bank.name.rpartition("~")[0]
        if not bank.retired_at:
            raise InputError(f"The bank {bank.name} is in use. `nightdesk memory banks` lists the retired ones.")
        if bank.kind is BankKind.PERSON or name not in self._paths:
            raise InputError(f"Only a workspace's bank can be restored, and the settings have no workspace {name}.")
        if present := await _called(name):
            await self.retire(present)
        bank.name = name
        bank.kind = BankKind.WORKSPACE
        bank.owner = self._paths[name]
        bank.audience = Audience.SHARED
        bank.retired_at = None
        await bank.save()

    async def _find(self, name: str) -> Bank | None:
        return await _called(name) if len(name) <= 96 and name.isprintable() else None

    async def _owned(self, name: str, kind: BankKind, owner: str, audience: Audience) -> Bank:
        bank = self._live.get(name)
        if bank and bank.name == name and _belongs_to(bank, kind, owner):
            return bank
        return await self._found(name, kind, owner, audience)

    @atomic
    async def _found(self, name: str, kind: BankKind, owner: str, audience: Audience) -> Bank:
        if (bank := await _called(name)) and not _belongs_to(bank, kind, owner):
            await self.retire(bank)
        if not bank or bank.retired_at:
            bank = await Bank.create(name=name, kind=kind, owner=owner, audience=audience, created_at=self._clock.now())
        after_commit(partial(self._live.__setitem__, name, bank))
        return bank


def _belongs_to(bank: Bank, kind: BankKind, owner: str) -> bool:
    """A workspace's path may change. `WorkspaceMoves` decides what becomes of its bank then."""
    return bank.kind is kind and (kind is BankKind.WORKSPACE or bank.owner == owner)


def _called(name: str) -> Awaitable[Bank | None]:
    return Bank.get_or_none(name=name)
