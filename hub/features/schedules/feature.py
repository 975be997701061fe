"""Plugs cron, heartbeat, nudges and watches into the road."""

from hub.engine.engine import Road
from hub.features.campaigns.control import Campaigns
from hub.features.schedules.commands import ScheduleCommands
from hub.features.schedules.control import Control
from hub.features.schedules.cron.making import CronMaker
from hub.features.schedules.cron.routines import CampaignJobs, PromptJobs, VerifyJobs
from hub.features.schedules.desk import Desk
from hub.features.schedules.engine.scheduler import Scheduler
from hub.features.schedules.heartbeat.keeping import Heartbeats
from hub.features.schedules.heartbeat.rounds import Rounds
from hub.features.schedules.models import JobKind
from hub.features.schedules.monitors.making import WatchMaker
from hub.features.schedules.monitors.polling import Watches
from hub.features.schedules.nudges.loop import Nudges
from hub.features.schedules.nudges.step import Steps
from hub.features.schedules.recap import Recap
from hub.features.schedules.routes import ScheduleRoutes
from hub.features.schedules.tools import ScheduleTools
from hub.features.schedules.verifying import Checks
from hub.features.verdicts.feature import Verification


class Schedules:
    def __init__(self, road: Road, verification: Verification, campaigns: Campaigns) -> None:
        scheduler = Scheduler(road)
        jobs, runs = scheduler.jobs, scheduler.runs
        rounds, nudges, control = Rounds(road, jobs, runs), Nudges(road, jobs, runs), Control(road, jobs, runs)
        scheduler.routines |= {
            JobKind.PROMPT: PromptJobs(road, jobs, runs),
            JobKind.VERIFY: VerifyJobs(road, jobs, runs),
            JobKind.CAMPAIGN: CampaignJobs(road, jobs, runs, campaigns),
            JobKind.HEARTBEAT: rounds,
            JobKind.NUDGE: nudges,
            JobKind.WATCH: Watches(road, jobs, runs),
        }
        Checks(road, runs)
        Steps(road, verification)
        Recap(road, runs)
        cron, watches = CronMaker(jobs, campaigns, road.clock), WatchMaker(jobs, road.clock)
        self.desk = Desk(jobs, control, cron, Heartbeats(rounds, control), nudges, watches)
        for surface in (ScheduleCommands, ScheduleTools, ScheduleRoutes):
            surface(road, self.desk)
