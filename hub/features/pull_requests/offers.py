"""Offers to open a pull request, under a verdict and at the end of a campaign."""

from dataclasses import replace
from datetime import timedelta

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.messages import Button, Reply
from hub.core.turns import Origin
from hub.engine.outbox.outbox import Outbox
from hub.features.campaigns.api import Campaign, CampaignChanged, CampaignStatus
from hub.features.pull_requests.following import BUTTON_PREFIX
from hub.features.pull_requests.forges import Forges
from hub.features.pull_requests.models import PullRequest
from hub.features.pull_requests.submitting import PublishSubmitter
from hub.features.verdicts.api import Judgement
from hub.store.models import CheckoutRow, OutboxRow, Turn


class PullRequestOffers:
    """Posts the "Open pull request" button. After a campaign it opens one at once, if the workspace is set to."""

    def __init__(self, submitter: PublishSubmitter, forges: Forges, outbox: Outbox, clock: Clock) -> None:
        self._submitter = submitter
        self._forges = forges
        self._outbox = outbox
        self._clock = clock

    async def start(self) -> None:
        """Makes the offers that were lost if the hub crashed just after a campaign had ended."""
        since = self._clock.now() - timedelta(days=1)
        for campaign in await Campaign.filter(status=CampaignStatus.COMPLETED, ended_at__gt=since).only("id"):
            await self._offer_for_campaign(campaign.id)

    async def close(self) -> None:
        """There is nothing to close."""

    async def button_for(self, judgement: Judgement) -> Button | None:
        """Returns the button for a verdict on a conversation's own work, if that could become a new pull request."""
        checkout = await CheckoutRow.get(id=judgement.checkout)
        if judgement.void or checkout.workspace not in self._forges.with_remote:
            return None
        if self._submitter.setting(checkout.workspace) == "off":
            return None
        has_work = checkout.branch and not checkout.foreign and judgement.commit != checkout.base_commit
        is_own = await Turn.exists(id=judgement.turn, session__conversation__isnull=False, session__checkout=checkout)
        if not (has_work and is_own) or await PullRequest.exists(checkout=checkout.id, is_open=True):
            return None
        return _open_button(checkout.id)

    async def on_campaign_changed(self, event: CampaignChanged) -> None:
        await self._offer_for_campaign(event.campaign)

    async def _offer_for_campaign(self, campaign_id: str) -> None:
        """Offers or opens a completed campaign's pull request, at most once."""
        campaign = await Campaign.get(id=campaign_id).select_related("checkout")
        workspace = campaign.checkout.workspace
        setting = self._submitter.setting(workspace)
        if campaign.status is not CampaignStatus.COMPLETED or setting == "off":
            return
        key = f"pull:{campaign.id}:offer"
        if await OutboxRow.exists(key=key) or await Turn.exists(key=key):
            return
        try:
            if not await self._forges.remote(workspace):
                return
        except NightdeskError:
            return
        if setting == "auto":
            await self._submitter.submit(replace(campaign.asker, key=key, origin=Origin.CAMPAIGN), campaign.checkout_id)
        else:
            offer = Reply("Shall this become a pull request?", "Or write `!pr`.", (_open_button(campaign.checkout_id),))
            await self._outbox.put(key, campaign.address, offer, campaign.asker.reply_to)


def _open_button(checkout_id: str) -> Button:
    return Button("Open pull request", f"{BUTTON_PREFIX}:open:{checkout_id}")
