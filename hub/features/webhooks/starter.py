"""Turns each stored delivery into a turn or a campaign, in order for one subject."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from hub.core.errors import InputError, NightdeskError
from hub.core.events import TurnFinished
from hub.core.lanes import Lanes
from hub.core.markup import code_span, shorten, storable
from hub.core.messages import Reply
from hub.core.turns import Asker
from hub.engine.engine import Engine
from hub.engine.turns.run import PROMPT
from hub.features.campaigns.api import Campaigns
from hub.features.verdicts.api import VERIFY
from hub.features.webhooks import untrusted
from hub.features.webhooks.intake import WebhookReceived
from hub.features.webhooks.models import Fate, WebhookDelivery, WebhookSubject
from hub.features.webhooks.payloads import digest, masked
from hub.features.webhooks.registry import Registry, Webhook
from hub.features.webhooks.senders import title_of, usual_key
from hub.features.webhooks.subjects import Subjects
from hub.features.webhooks.templates import Filled, TemplateError, Templates
from hub.store.transactions import atomic

log = logging.getLogger(__name__)

DeliveryContext = Callable[[WebhookReceived], Awaitable[str]]
"""Gives more for the agent to read, such as a failing job's log, or nothing. It is quoted as untrusted."""
_CONTEXT_SECONDS = 30
_USUAL_REQUEST = "Look into the event whose payload is quoted above. Say what happened, why, and what should be done."


@dataclass(slots=True)
class WebhookWork:
    row: WebhookDelivery
    webhook: Webhook
    received: WebhookReceived
    asker: Asker
    subject: WebhookSubject | None = None


class Starter:
    """A webhook's lane finds each delivery's key. One that has a key goes on in its subject's lane, which may wait."""

    def __init__(self, engine: Engine, registry: Registry, templates: Templates, campaigns: Campaigns) -> None:
        self._engine = engine
        self._registry = registry
        self._templates = templates
        self._campaigns = campaigns
        self._subjects = Subjects(engine)
        self._lanes: Lanes[tuple[str, str | None]] = Lanes("webhook", self._drain, engine.clock)
        self._behind_a_turn: set[tuple[str, str | None]] = set()
        self.context: list[DeliveryContext] = []
        engine.events.subscribe(WebhookReceived, lambda event: self._lanes.wake((event.webhook, None)))
        engine.events.subscribe(TurnFinished, self._look_again)

    async def start(self) -> None:
        for row in await WebhookDelivery.filter(fate=Fate.WAITING).only("id", "webhook", "subject"):
            self._lanes.wake((row.webhook, row.subject))

    async def close(self) -> None:
        await self._lanes.close()

    def _look_again(self, event: TurnFinished) -> None:
        for lane in self._behind_a_turn:
            self._lanes.wake(lane)

    async def _drain(self, lane: tuple[str, str | None]) -> None:
        waiting = WebhookDelivery.filter(fate=Fate.WAITING, webhook=lane[0], subject=lane[1]).order_by("id")
        # Noted beforehand, or a turn that ends while the lane looks at it would wake nobody.
        self._behind_a_turn.add(lane)
        while row := await waiting.first():
            if not await self._advance(row):
                return
        self._behind_a_turn.discard(lane)

    async def _advance(self, row: WebhookDelivery) -> bool:
        """False where it has to wait for a turn to end."""
        try:
            webhook = self._registry.get(row.webhook)
        except InputError:
            await self._settle(row, Fate.FAILED, "The webhook was removed before its work began.")
            return True
        received = WebhookReceived(webhook.name, webhook.rules.kind, row.event, json.loads(row.payload))
        job = WebhookWork(row, webhook, received, webhook.asker(row.id, webhook.address))
        try:
            self._registry.require_standing(webhook)
            key = usual_key(received.kind, received.payload)
            key = key if webhook.rules.key is None else (await self._fill(job, "key")).text
            if key and not row.subject:
                row.subject = digest(webhook.name, str(webhook.address), key)
                await row.save(update_fields=["subject"])
                self._lanes.wake((row.webhook, row.subject))
                return True
            if row.subject:
                await self._find_thread(job, row.subject, key)
            return await self._begin(job)
        except NightdeskError as error:
            await self._give_up(job, str(error))
        except Exception:
            log.exception("A delivery to %s could not be handled.", webhook.name)
            await self._give_up(job, "The hub had an internal error. Its log has the cause.")
        return True

    async def _find_thread(self, job: WebhookWork, subject_id: str, key: str) -> None:
        webhook = job.webhook
        title = title_of(job.received.kind, job.received.payload)
        # Alertmanager's own key means nothing to a reader.
        parts = [title] if title and job.received.kind == "alertmanager" else [key, title]
        about = shorten(self._engine.redactor.mask(" ".join(parts)), 150)
        job.subject = await WebhookSubject.get_or_none(id=subject_id) or await WebhookSubject.create(id=subject_id)
        heading = f"{code_span(webhook.name)}: {code_span(about)}"
        address = await self._subjects.place(job.subject, webhook.address, heading, job.row.received_at)
        job.asker = webhook.asker(job.row.id, address)

    async def _begin(self, job: WebhookWork) -> bool:
        rules = job.webhook.rules
        ref = await self._fill(job, "ref")
        start = untrusted.checked_ref(rules.ref or "", ref) or None
        if rules.ref and not start and (rules.campaign or rules.verify):
            raise InputError("Its `ref` came out empty. Narrow `events` or `when` to the payloads that have one.")
        if rules.campaign:
            plan = await self._campaigns.read_plan(job.asker, rules.campaign, rules.workspace)
            campaign = await self._campaigns.start(
                job.asker, plan, rules.campaign, workspace=rules.workspace, start=start, mode=rules.mode
            )
            await self._settle(job.row, Fate.STARTED, f"Campaign {campaign.id}")
            return True
        url = untrusted.checked_url(rules.url_pattern, (await self._fill(job, "url")).text) if rules.url else None
        request = await self._fill(job, "prompt") if rules.prompt else Filled(_USUAL_REQUEST)
        if job.subject and (start or rules.verify) and (session := await self._subjects.session(job.subject)):
            # A branch may have moved, and a verdict must not be on what was changed in the thread.
            is_there = not rules.verify and start == session.checkout.start and untrusted.is_commit(start or "")
            if not is_there and not await self._subjects.move(session, start):
                return False
        if rules.verify:
            await self._submit(job, start, "!verify", VERIFY, url=url)
        else:
            prompt = self._engine.redactor.mask(untrusted.marked_request(job.webhook.name, request))
            await self._submit(job, start, prompt, PROMPT, await self._context(job))
        return True

    async def _fill(self, job: WebhookWork, key: str) -> Filled:
        variables = {"payload": job.received.payload, "event": job.received.event}
        if key == "prompt":
            # A template may cut or rewrite a secret, which would then no longer be recognised.
            variables = await asyncio.to_thread(masked, variables, self._engine.redactor)
        try:
            return await self._templates.fill(job.webhook.rules.templates.get(key, ""), variables)
        except TemplateError as error:
            raise InputError(f"Its `{key}`: {code_span(str(error))}") from None

    async def _context(self, job: WebhookWork) -> str:
        whole = {"event": job.received.event, "payload": job.received.payload}
        texts = [] if job.webhook.rules.prompt else [json.dumps(whole, ensure_ascii=False)]
        for source in self.context:
            try:
                async with self._engine.clock.timeout(_CONTEXT_SECONDS):
                    texts.append(await source(job.received))
            except Exception:
                log.exception("A delivery to %s goes without some of its context.", job.webhook.name)
        return untrusted.quoted([self._engine.redactor.mask(text) for text in texts])

    @atomic
    async def _submit(
        self, job: WebhookWork, start: str | None, prompt: str, kind: str, context: str = "", url: str | None = None
    ) -> None:
        rules = job.webhook.rules
        engine = self._engine
        if job.subject:
            session = await self._subjects.join(job.subject, job.asker, rules.workspace, start)
        else:
            session = await engine.sessions.open(job.asker, workspace=rules.workspace, start=start)
        await engine.queue.submit(
            session,
            job.asker,
            prompt,
            kind=kind,
            context=context,
            data={"url": url} if url else None,
            mode=rules.mode,
            max_seconds=rules.time,
            max_usd=rules.budget_usd,
        )
        await self._settle(job.row, Fate.STARTED, f"Session {session.id}")

    @atomic
    async def _give_up(self, job: WebhookWork, problem: str) -> None:
        notice = Reply(f"A delivery to the webhook {code_span(job.webhook.name)} started nothing. {problem}")
        await self._engine.outbox.put(job.asker.key, job.asker.address, notice)
        await self._settle(job.row, Fate.FAILED, problem)

    async def _settle(self, row: WebhookDelivery, fate: Fate, detail: str) -> None:
        detail = self._engine.redactor.mask(storable(detail))
        await WebhookDelivery.filter(id=row.id).update(fate=fate, detail=detail, payload="")
