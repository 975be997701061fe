"""Plugs campaigns into the road."""

from hub.campaigns.commands import CampaignCommands
from hub.campaigns.control import Campaigns
from hub.campaigns.engine import Engine
from hub.campaigns.planning import Planning
from hub.campaigns.routes import add_routes
from hub.campaigns.voice import spent_on
from hub.campaigns.work import PhaseTurns
from hub.ledger.book import Ledger
from hub.policy.budgets import Cap
from hub.road import Road
from hub.sessions.run import TurnRun
from hub.store.models import Campaign
from hub.verification.feature import Verification


class CampaignFeature:
    def __init__(self, road: Road, verification: Verification, ledger: Ledger) -> None:
        turns, engine = PhaseTurns(road, verification, ledger), Engine(road, ledger)
        self.campaigns = Campaigns(road, engine, turns, ledger)
        Planning(road, turns)
        CampaignCommands(road, self.campaigns, engine)
        add_routes(road, self.campaigns)
        verification.commands.takers.append(self.campaigns.take_acceptance)
        road.budgets.sources.append(_campaign_cap)
        road.services.append(engine)


async def _campaign_cap(run: TurnRun) -> list[Cap]:
    campaign_id = run.session.checkout.campaign
    campaign = await Campaign.get_or_none(id=campaign_id, ended_at=None) if campaign_id else None
    if not (campaign and campaign.max_usd):
        return []
    used = (await spent_on(campaign.id)).usd
    cure = "A retry grants as much again."
    return [Cap("the campaign's budget", used, campaign.max_usd, cure, f"{campaign.id}:{campaign.max_usd}")]
