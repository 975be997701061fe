"""Plugs pull requests into the road: `!pr`, its buttons, a campaign's end, and GitHub's webhooks."""

import re
from dataclasses import replace
from datetime import timedelta

from hub.core.commands import Command, Topic
from hub.core.errors import InputError, NightdeskError
from hub.core.markup import beginning
from hub.core.messages import Button, Reply
from hub.core.turns import Asker, Origin, Role
from hub.core.verbs import SHOWING, VERBS, lone_verb, refuse_lone_verb
from hub.engine.engine import Engine
from hub.engine.feature import Feature
from hub.features.campaigns.api import Campaign, CampaignChanged, CampaignStatus
from hub.features.pull_requests.fixing import CATCH_UP, Fixer
from hub.features.pull_requests.following import BUTTON_PREFIX, Follower
from hub.features.pull_requests.forges import Forges
from hub.features.pull_requests.logs import account_of
from hub.features.pull_requests.models import PullRequest
from hub.features.pull_requests.proposing import Proposer
from hub.features.pull_requests.publishing import PUBLISH, Publisher
from hub.features.pull_requests.status import NO_PULL_REQUEST, status_text
from hub.features.pull_requests.visiting import Visits
from hub.features.verdicts.api import VERDICT_BUTTONS, Judgement, Verdicts
from hub.features.webhooks.api import WebhookReceived, Webhooks
from hub.store.models import CheckoutRow, OutboxRow, Session, Turn
from hub.store.transactions import atomic

_MOST_LOGS = 3
_OPEN = "Open pull request"
_ASKS_FOR_STATUS = (SHOWING | {"checks"}) - {"help", "usage"}
_NO_TITLES = {
    *VERBS,
    *("open", "create", "update", "merge", "draft", "ready", "reopen", "revert", "checkout", "comment"),
    *("diff", "sync", "verify", "approve", "deny", "accept", "review", "preview", "report", "queue", "cost"),
}


class PullRequests:
    def __init__(self, engine: Engine, verdicts: Verdicts, webhooks: Webhooks) -> None:
        self._engine = engine
        self._forges = Forges(engine)
        proposer = Proposer(engine)
        self._follower = Follower(engine, self._forges, proposer)
        Publisher(engine, verdicts, self._forges, proposer)
        Fixer(engine, self._forges)
        Visits(engine, self._forges, verdicts)
        summary = "Push the work, and open or update its pull request"
        engine.commands.add(Command("pr", summary, self._command, "[TITLE] | status", Role.APPROVER), topic=Topic.WORK)
        engine.commands.add_button(BUTTON_PREFIX, self._click)
        webhooks.context.append(self._failing_logs)
        engine.events.subscribe(WebhookReceived, self._hurry)
        engine.events.subscribe(CampaignChanged, lambda event: self._after_campaign(event.campaign))
        engine.services += [self._forges, self._follower, self]

    async def start(self) -> None:
        """A crash may have come between a campaign's end and what follows it."""
        lately = self._engine.clock.now() - timedelta(days=1)
        for campaign in await Campaign.filter(status=CampaignStatus.COMPLETED, ended_at__gt=lately).only("id"):
            await self._after_campaign(campaign.id)

    async def close(self) -> None:
        """Its work is all in turns."""

    async def _command(self, asker: Asker, text: str) -> str | None:
        checkout = await self._work_at(asker)
        if lone_verb(text, _ASKS_FOR_STATUS) or re.fullmatch("#?[0-9]+", text):
            return await status_text(checkout, self._forges) if checkout else NO_PULL_REQUEST
        refuse_lone_verb("pr", text, _NO_TITLES)
        if re.match("(--?|—|–)[a-zA-Z]", text):
            raise InputError("`!pr` has no options, so nothing was pushed. Write `!pr`, `!pr TITLE` or `!pr status`.")
        if not checkout:
            raise InputError("There is no work here yet, so there is nothing to push.")
        await self._publish(asker, checkout.id, text)
        return None

    async def _work_at(self, asker: Asker) -> CheckoutRow | None:
        """A thread may have both a session and a finished campaign. The session counts once it holds work."""
        session = await self._engine.sessions.current(asker.address)
        if session and session.checkout.commit not in (None, session.checkout.base_commit):
            return session.checkout
        ended = Campaign.filter(address=asker.address, status=CampaignStatus.COMPLETED).order_by("-ended_at")
        if campaign := await ended.select_related("checkout").first():
            return campaign.checkout
        return session.checkout if session else None

    async def _click(self, asker: Asker, token: str) -> None:
        action, _, checkout_id = token[:64].partition(":")
        if action == "open" and await CheckoutRow.exists(id=checkout_id):
            await self._publish(asker, checkout_id)
        elif action == "sync":
            if not (row := await PullRequest.get_or_none(checkout=checkout_id, is_open=True)):
                raise InputError("That pull request is no longer open, so there is nothing to sync.")
            asker = replace(asker, reply_to=row.asker.reply_to)
            await self._engine.queue.submit(await Session.get(id=row.session), asker, "!sync", kind=CATCH_UP)

    @atomic
    async def _publish(self, asker: Asker, checkout_id: str, title: str = "") -> None:
        checkout = await CheckoutRow.get(id=checkout_id)
        if self._setting(checkout.workspace) == "off":
            raise InputError(
                f"Pull requests are off. Set `workspaces.{checkout.workspace}.pull_request` to change that."
            )
        # Later sessions in a checkout are the hub's own, such as those that consolidate memory.
        session = await Session.filter(checkout=checkout).order_by("created_at").first()
        session = session or await self._engine.sessions.open(asker, checkout=checkout)
        turn = await self._engine.queue.submit(
            session,
            replace(asker, audience=session.audience),
            "!pr",
            kind=PUBLISH,
            data={"title": beginning(title, 200)},
        )
        await self._engine.audit.record(
            "push asked for", branch=checkout.branch or "", by=asker.name, account=asker.account, turn=turn.id
        )

    async def offer(self, judgement: Judgement) -> Button | None:
        checkout = await CheckoutRow.get(id=judgement.checkout)
        if (
            judgement.void
            or checkout.workspace not in self._forges.with_remote
            or self._setting(checkout.workspace) == "off"
        ):
            return None
        has_work = checkout.branch and not checkout.foreign and judgement.commit != checkout.base_commit
        is_own = await Turn.exists(id=judgement.turn, session__conversation__isnull=False, session__checkout=checkout)
        if not (has_work and is_own) or await PullRequest.exists(checkout=checkout.id, is_open=True):
            return None
        return Button(_OPEN, f"{BUTTON_PREFIX}:open:{checkout.id}")

    async def _after_campaign(self, campaign_id: str) -> None:
        campaign = await Campaign.get(id=campaign_id).select_related("checkout")
        workspace = campaign.checkout.workspace
        key = f"pull:{campaign.id}:offer"
        if campaign.status is not CampaignStatus.COMPLETED or (setting := self._setting(workspace)) == "off":
            return
        if await OutboxRow.exists(key=key) or await Turn.exists(key=key):
            return
        try:
            if not await self._forges.remote(workspace):
                return
        except NightdeskError:
            return
        if setting == "auto":
            await self._publish(replace(campaign.asker, key=key, origin=Origin.CAMPAIGN), campaign.checkout_id)
        else:
            button = Button(_OPEN, f"{BUTTON_PREFIX}:open:{campaign.checkout_id}")
            offer = Reply("Shall this become a pull request?", "Or write `!pr`.", (button,))
            await self._engine.outbox.put(key, campaign.address, offer, campaign.asker.reply_to)

    def _setting(self, workspace: str) -> str:
        known = self._engine.settings.workspaces.get(workspace)
        return known.pull_request if known else "off"

    async def _hurry(self, event: WebhookReceived) -> None:
        """The payload is not believed. It only makes the hub look now."""
        if event.kind == "github":
            await self._follower.look_now()

    async def _failing_logs(self, event: WebhookReceived) -> str:
        match event.kind, event.payload:
            case "github", {"workflow_run": {"id": int(run)}, "repository": {"full_name": str(repository)}}:
                if forge := await self._forges.named(repository):
                    jobs = (await forge.failed_jobs(run))[:_MOST_LOGS]
                    return self._engine.redactor.mask("\n\n".join([await account_of(job, forge) for job in jobs]))
        return ""


def build(engine: Engine) -> Feature:
    pull_requests = PullRequests(engine, engine.provided(Verdicts), engine.provided(Webhooks))
    return Feature(name="pull requests", extensions=[VERDICT_BUTTONS.add(pull_requests.offer)])
