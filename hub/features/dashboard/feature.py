"""Plugs the dashboard into the road. It comes last, as it opens some of the other features' routes to members."""

from hub.engine.engine import Engine
from hub.engine.feature import Feature
from hub.features.campaigns.api import Campaigns
from hub.features.dashboard.campaigns import CampaignPages
from hub.features.dashboard.overview import Overview
from hub.features.dashboard.records import Records
from hub.features.dashboard.rights import Rights
from hub.features.dashboard.sessions import SessionPages
from hub.features.dashboard.signing_in import SigningIn
from hub.features.dashboard.views import Views
from hub.features.memory.api import Banks


def add_dashboard(engine: Engine, banks: Banks, campaigns: Campaigns) -> None:
    views = Views(engine)
    SigningIn(engine)
    Overview(engine, views)
    SessionPages(engine, views)
    CampaignPages(engine, views, campaigns)
    Records(engine, banks)
    Rights(engine, views, banks)


def build(engine: Engine) -> Feature:
    add_dashboard(engine, engine.provided(Banks), engine.provided(Campaigns))
    return Feature(name="dashboard")
