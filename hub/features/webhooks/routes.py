"""The API through which the operator manages webhooks."""

import uuid
from typing import Any

from pydantic import Field

from hub.core.turns import Asker
from hub.engine.http.routing import Api, Call
from hub.features.webhooks.models import WebhookDelivery
from hub.features.webhooks.registry import WEB_CHAT, Registry, Webhook, new_secret
from hub.settings.fields import Name, Secret, Table
from hub.settings.loading import OPERATOR

_LATEST = 100


class NewWebhook(Table):
    name: Name
    webhook: dict[str, Any] = Field(description="The keys of a [webhooks.NAME] table, less the secret.")


class ChosenSecret(Table):
    secret: Secret = Field(min_length=16, max_length=500)


def add_routes(api: Api, registry: Registry) -> None:
    def described(webhook: Webhook) -> dict[str, Any]:
        rules = webhook.rules.model_dump(mode="json", exclude={"secret", "deliver_to"})
        place = {"name": webhook.name, "endpoint": registry.url(webhook), "deliver_to": str(webhook.address)}
        return place | rules | {"made_by": webhook.owner.name if webhook.owner else "config.toml"}

    async def with_new_secret(name: str) -> dict[str, Any]:
        await registry.renew(_operator(), name, secret := new_secret())
        webhook = registry.get(name)
        return described(webhook) | {"secret": f"whsec_{secret}" if webhook.rules.kind == "standard" else secret}

    @api.route("GET", "/webhooks", "List the webhooks")
    async def listed(call: Call) -> object:
        return {"webhooks": [described(webhook) for webhook in registry]}

    @api.route("POST", "/webhooks", "Add a webhook. The answer holds its secret", body=NewWebhook)
    async def add(call: Call) -> object:
        new = await call.body(NewWebhook)
        await registry.add(_operator(), new.name, new.webhook)
        return await with_new_secret(new.name)

    @api.route("POST", "/webhooks/{name}/secret", "Replace a webhook's secret, and show the new one")
    async def renew(call: Call) -> object:
        return await with_new_secret(call.path["name"])

    @api.route("PUT", "/webhooks/{name}/secret", "Set a secret that the sender chose", body=ChosenSecret)
    async def choose(call: Call) -> object:
        chosen = await call.body(ChosenSecret)
        await registry.renew(_operator(), call.path["name"], chosen.secret.get_secret_value())
        return described(registry.get(call.path["name"]))

    @api.route("DELETE", "/webhooks/{name}", "Remove a webhook")
    async def remove(call: Call) -> object:
        await registry.remove(_operator(), call.path["name"])
        return {"removed": call.path["name"]}

    @api.route("GET", "/webhooks/{name}/deliveries", "What became of a webhook's latest deliveries")
    async def deliveries(call: Call) -> object:
        latest = WebhookDelivery.filter(webhook=registry.get(call.path["name"]).name).order_by("-id").limit(_LATEST)
        rows = await latest.values("id", "event", "fate", "detail", "received_at")
        return {"deliveries": [row | {"received_at": row["received_at"].isoformat()} for row in rows]}


def _operator() -> Asker:
    return Asker(uuid.uuid4().hex, WEB_CHAT, name=OPERATOR, user=OPERATOR)
