"""Deliveries, signed by hand as each sender's documentation says."""

import base64
import hmac
import json
import time
import uuid

import aiohttp

from hub.features.webhooks.models import Fate, WebhookDelivery
from hub.testing import until
from tests.kit.hub import settled

SECRET = "whsec_" + base64.b64encode(b"a key for these tests only").decode()


def configure(office, name="ci", **table):
    office.settings.setdefault("webhooks", {})[name] = {"kind": "github", "secret": SECRET} | table


def signed(kind, body, secret=SECRET, delivery=None, event="workflow_run", age=0):
    delivery, mac = delivery or str(uuid.uuid4()), hmac.new(secret.encode(), body, "sha256").hexdigest()
    match kind:
        case "github":
            return {"X-Hub-Signature-256": f"sha256={mac}", "X-GitHub-Delivery": delivery, "X-GitHub-Event": event}
        case "gitlab":
            return {"X-Gitlab-Token": secret, "Idempotency-Key": delivery}
        case "sentry":
            return {"Sentry-Hook-Signature": mac, "Sentry-Hook-Resource": "issue", "Request-ID": str(uuid.uuid4())}
        case "standard":
            at, key = str(int(time.time()) - age), base64.b64decode(secret.removeprefix("whsec_"))
            signature = base64.b64encode(hmac.digest(key, f"{delivery}.{at}.".encode() + body, "sha256")).decode()
            return {"webhook-id": delivery, "webhook-timestamp": at, "webhook-signature": f"v1,b2xk v1,{signature}"}
    return {"Authorization": f"Bearer {secret}"}


async def deliver(office, payload, name="ci", kind="github", headers=None, **signing):
    """The status."""
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    headers = signed(kind, body, **signing) if headers is None else headers
    async with aiohttp.request("POST", f"{office.url}/hooks/{name}", data=body, headers=headers) as response:
        return response.status


def pull_request(number=7, title="Add a cart", **more):
    return {"repository": {"full_name": "acme/shop"}, "pull_request": {"number": number, "title": title, **more}}


async def all_done():
    async def none_waits():
        return not await WebhookDelivery.exists(fate=Fate.WAITING)

    await until(none_waits)
    await settled()
