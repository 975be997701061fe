"""Plugs campaigns into the road."""

from hub.engine.engine import Engine
from hub.engine.extension_points import BUDGET_CAPS
from hub.engine.feature import Feature
from hub.engine.policy.budgets import Cap
from hub.engine.turns.run import TurnRun
from hub.features.campaigns.commands import CampaignCommands
from hub.features.campaigns.control import Campaigns
from hub.features.campaigns.models import Campaign
from hub.features.campaigns.notifier import spent_on
from hub.features.campaigns.planning import Planning
from hub.features.campaigns.routes import add_routes
from hub.features.campaigns.runner import CampaignRunner
from hub.features.campaigns.work import PhaseTurns
from hub.features.ledger.api import Ledger
from hub.features.verdicts.api import ACCEPTANCE_HANDLERS, FROZEN_CHECKS_SOURCES, Verdicts


class CampaignFeature:
    def __init__(self, engine: Engine, verdicts: Verdicts, ledger: Ledger) -> None:
        self.turns = turns = PhaseTurns(engine, verdicts, ledger)
        runner = CampaignRunner(engine, ledger)
        self.campaigns = Campaigns(engine, runner, turns, ledger)
        Planning(engine, turns)
        CampaignCommands(engine, self.campaigns, runner)
        add_routes(engine, self.campaigns)
        engine.services.append(runner)


async def _campaign_cap(run: TurnRun) -> list[Cap]:
    campaign_id = run.session.checkout.campaign
    campaign = await Campaign.get_or_none(id=campaign_id, ended_at=None) if campaign_id else None
    if not (campaign and campaign.max_usd):
        return []
    used = (await spent_on(campaign.id)).usd
    advice = "A retry grants as much again."
    return [Cap("the campaign's budget", used, campaign.max_usd, advice, f"{campaign.id}:{campaign.max_usd}")]


def build(engine: Engine) -> Feature:
    parts = CampaignFeature(engine, engine.provided(Verdicts), engine.provided(Ledger))
    return Feature(
        name="campaigns",
        extensions=[
            BUDGET_CAPS.add(_campaign_cap),
            ACCEPTANCE_HANDLERS.add(parts.campaigns.take_acceptance),
            FROZEN_CHECKS_SOURCES.add(parts.turns.checks_for_tools),
        ],
        provides=[parts.campaigns],
    )
