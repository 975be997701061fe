"""What a campaign has cost, and the cap that its plan puts on that."""

from hub.engine.policy.budgets import Cap
from hub.engine.policy.spending import Spent, spent
from hub.engine.turns.run import TurnRun
from hub.features.campaigns.models import Campaign
from hub.store.models import Turn


async def spent_on(campaign_id: str) -> Spent:
    """Adds up the turns in all of the campaign's checkouts, including those of subagents."""
    return await spent(Turn.filter(session__checkout__campaign=campaign_id))


async def campaign_caps(run: TurnRun) -> list[Cap]:
    """Returns the budget of the unfinished campaign that the turn belongs to, if it has one."""
    campaign_id = run.session.checkout.campaign
    campaign = await Campaign.get_or_none(id=campaign_id, ended_at=None) if campaign_id else None
    if not (campaign and campaign.max_usd):
        return []
    used = await spent_on(campaign.id)
    advice = "A retry grants the same budget again."
    return [Cap("the campaign's budget", used.usd, campaign.max_usd, advice, f"{campaign.id}:{campaign.max_usd}")]
