"""Plugs the dashboard into the road. It comes last, as it opens some of the other features' routes to members."""

from hub.campaigns.control import Campaigns
from hub.dashboard.campaigns import CampaignPages
from hub.dashboard.overview import Overview
from hub.dashboard.records import Records
from hub.dashboard.rights import Rights
from hub.dashboard.sessions import SessionPages
from hub.dashboard.signing_in import SigningIn
from hub.dashboard.views import Views
from hub.recall.banks import Banks
from hub.road import Road


def add_dashboard(road: Road, banks: Banks, campaigns: Campaigns) -> None:
    views = Views(road)
    SigningIn(road)
    Overview(road, views)
    SessionPages(road, views)
    CampaignPages(road, views, campaigns)
    Records(road, banks)
    Rights(road, views, banks)
