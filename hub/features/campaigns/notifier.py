"""Keeps a campaign's messages true: the one status message, the request for a person, and the report."""

from hub.core.durations import format_duration
from hub.core.messages import Reply
from hub.engine.engine import Engine
from hub.engine.policy.budgets import WARN_AT
from hub.engine.policy.spending import Spent, spent
from hub.features.campaigns import messages
from hub.features.campaigns.models import Campaign
from hub.features.campaigns.state import CampaignState
from hub.store.models import OutboxRow, Turn


async def spent_on(campaign_id: str) -> Spent:
    return await spent(Turn.filter(session__checkout__campaign=campaign_id))


class Voice:
    """It writes in the engine's transaction."""

    def __init__(self, engine: Engine) -> None:
        self._outbox = engine.outbox
        self._redactor = engine.redactor
        self._approvals = engine.settings.approvals

    async def speak(self, board: CampaignState) -> None:
        campaign = board.campaign
        used = await spent_on(board.campaign.id)
        await self._say(campaign, "status", messages.status_text(board, used))
        if campaign.max_seconds * WARN_AT <= campaign.seconds < campaign.max_seconds and not campaign.ended_at:
            warning = f"⚠️ This campaign has used 80% of its time budget of {format_duration(campaign.max_seconds)}."
            await self._say(campaign, f"time:{campaign.max_seconds:.0f}", warning)
        if (text := messages.notice_text(board)) != campaign.notice:
            if campaign.notice:
                await self._ask(campaign, Reply(campaign.notice, "This no longer waits for an answer."))
            campaign.notice = text
            campaign.notices = campaign.notices + bool(text)
            if text:
                await self._ask(campaign, messages.notice(board))
        if campaign.ended_at:
            await self._say(campaign, "report", messages.report_text(board, used))

    async def _say(self, campaign: Campaign, subject: str, text: str) -> None:
        key = f"campaign:{campaign.id}:{subject}"
        if not await OutboxRow.exists(key=key, text=self._redactor.mask(text)):
            await self._outbox.put(key, campaign.address, Reply(text), campaign.asker.reply_to)

    async def _ask(self, campaign: Campaign, reply: Reply) -> None:
        key = f"campaign:{campaign.id}:notice:{campaign.notices}"
        await self._outbox.put(key, campaign.address, reply, campaign.asker.reply_to)
        if (notify := self._approvals.notify) and notify != campaign.address:
            footer = f"The campaign `{campaign.id}` is in `{campaign.address}`."
            await self._outbox.put(f"{key}:copy", notify, Reply(reply.text, footer, reply.buttons))
