"""Every webhook: those in the settings, and those that were made while the hub ran."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from hub.core.address import Address
from hub.core.errors import InputError
from hub.core.markup import beginning
from hub.core.turns import Asker, Origin, Role, Trust
from hub.engine.engine import Engine
from hub.engine.http.routing import NotFound
from hub.features.webhooks.models import WebhookRow
from hub.features.webhooks.signatures import is_standard_secret
from hub.features.webhooks.templates import TemplateError, Templates
from hub.settings.loading import OPERATOR
from hub.settings.tables import KeyPath, key_error, validate_table
from hub.settings.webhooks import WebhookRules
from hub.store.transactions import after_commit, atomic

PATH = "/hooks/"
WEB_CHAT = Address("web", "main")
MOST_STORED = 200
_SOURCE = "The webhook"


@dataclass(frozen=True, slots=True)
class Webhook:
    name: str
    rules: WebhookRules
    secret: str = field(repr=False)
    owner: Asker | None = None
    """None for one in the settings."""

    @property
    def address(self) -> Address:
        return self.rules.deliver_to or (self.owner.address if self.owner else WEB_CHAT)

    def asker(self, delivery: int, address: Address) -> Asker:
        return replace(
            self.owner or Asker("", address),
            key=f"webhook:{self.name}:{delivery}",
            address=address,
            name=f"webhook {self.name}",
            reply_to=None,
            origin=Origin.WEBHOOK,
            trust=Trust.UNTRUSTED,
            role=Role.ASKER,
        )


class Registry:
    def __init__(self, engine: Engine, templates: Templates) -> None:
        self._engine = engine
        self._templates = templates
        self._webhooks = {
            name: Webhook(name, rules, rules.secret.get_secret_value())
            for name, rules in engine.settings.webhooks.items()
        }

    def __iter__(self) -> Iterator[Webhook]:
        return iter(self._webhooks.values())

    async def load(self) -> None:
        """One in the settings hides a stored one of the same name."""
        source = str(self._engine.home.config)
        for webhook in self:
            await self._check_templates(webhook.rules, source, ("webhooks", webhook.name))
            if webhook.rules.kind == "standard" and not is_standard_secret(webhook.secret):
                advice = "It is not base64. Copy it from the sender, with its whsec_."
                raise key_error(source, ("webhooks", webhook.name, "secret"), advice)
        for row in await WebhookRow.exclude(name__in=list(self._webhooks)):
            self._keep(row)

    def get(self, name: str) -> Webhook:
        if name not in self._webhooks:
            raise NotFound("There is no webhook of that name. `!webhook list` shows them.")
        return self._webhooks[name]

    def require_standing(self, webhook: Webhook) -> None:
        """Whoever made it knows its secret. The operator, who holds the server's token, is on no allow-list."""
        owner = webhook.owner
        if not owner or owner.user == OPERATOR:
            return
        if self._engine.people.role_of(owner.address.channel, owner.user) in (None, Role.ASKER):
            raise InputError("The person who made it no longer has the role approver. Remove it, and add it anew.")

    def url(self, webhook: Webhook) -> str:
        return f"{(self._engine.settings.server.public_url or self._engine.server.url).rstrip('/')}{PATH}{webhook.name}"

    async def add(self, owner: Asker, name: str, table: dict[str, Any]) -> Webhook:
        """Nobody knows its secret, so it takes nothing until `renew` has given one out."""
        rules = validate_table(WebhookRules, table, _SOURCE)
        settings = self._engine.settings
        for key, chosen, known in (
            ("workspace", rules.workspace, settings.workspaces),
            ("deliver_to", rules.deliver_to.channel if rules.deliver_to else None, settings.channels),
        ):
            if chosen is not None and chosen not in known:
                raise key_error(
                    _SOURCE, (key,), f"There is no {beginning(chosen, 64)!r}. Choose from: {', '.join(known)}."
                )
        await self._check_templates(rules, _SOURCE)
        await self._store(WebhookRow(name=name, owner=owner, rules=table, secret=new_secret()))
        return self._webhooks[name]

    @atomic
    async def renew(self, asker: Asker, name: str, secret: str) -> None:
        """The secret is masked from the commit on, so only this transaction can put it in a message."""
        row = await self._stored(name)
        row.secret = secret
        await row.save()
        await self._audit("webhook secret set", asker, name)
        after_commit(lambda: self._keep(row))

    @atomic
    async def remove(self, asker: Asker, name: str) -> None:
        await (await self._stored(name)).delete()
        await self._audit("webhook removed", asker, name)
        after_commit(lambda: self._webhooks.pop(name, None))

    @atomic
    async def _store(self, row: WebhookRow) -> None:
        earlier = await WebhookRow.get_or_none(name=row.name)
        if earlier and (earlier.owner.key, earlier.rules) == (row.owner.key, row.rules):
            return
        if earlier or row.name in self._webhooks:
            raise InputError(f"There already is a webhook `{row.name}`. Remove it, or choose another name.")
        if await WebhookRow.all().count() >= MOST_STORED:
            raise InputError(f"There are already {MOST_STORED} webhooks. Remove one first.")
        await row.save()
        await self._audit("webhook added", row.owner, row.name, rules=row.rules)
        after_commit(lambda: self._keep(row))

    async def _audit(self, event: str, asker: Asker, name: str, **facts: object) -> None:
        await self._engine.audit.record(event, webhook=name, by=asker.name, account=asker.account, **facts)

    async def _stored(self, name: str) -> WebhookRow:
        if not self.get(name).owner:
            raise InputError(f"The webhook `{name}` stands in config.toml. Change it there, and restart the hub.")
        return await WebhookRow.get(name=name)

    def _keep(self, row: WebhookRow) -> None:
        self._engine.redactor.add([row.secret])
        self._webhooks[row.name] = Webhook(row.name, WebhookRules.model_validate(row.rules), row.secret, row.owner)

    async def _check_templates(self, rules: WebhookRules, source: str, at: KeyPath = ()) -> None:
        for key, template in rules.templates.items():
            try:
                await self._templates.check(template)
            except TemplateError as error:
                raise key_error(source, (*at, key), str(error)) from None


def new_secret() -> str:
    """These 48 digits are also base64, as Standard Webhooks needs."""
    return secrets.token_hex(24)
