"""Plugs the dashboard into the road. It comes last, as it opens some of the other features' routes to members."""

from hub.engine.engine import Road
from hub.features.campaigns.control import Campaigns
from hub.features.dashboard.campaigns import CampaignPages
from hub.features.dashboard.overview import Overview
from hub.features.dashboard.records import Records
from hub.features.dashboard.rights import Rights
from hub.features.dashboard.sessions import SessionPages
from hub.features.dashboard.signing_in import SigningIn
from hub.features.dashboard.views import Views
from hub.features.memory.search.banks import Banks


def add_dashboard(road: Road, banks: Banks, campaigns: Campaigns) -> None:
    views = Views(road)
    SigningIn(road)
    Overview(road, views)
    SessionPages(road, views)
    CampaignPages(road, views, campaigns)
    Records(road, banks)
    Rights(road, views, banks)
