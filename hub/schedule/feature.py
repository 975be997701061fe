"""Plugs cron, heartbeat, nudges and watches into the road."""

from hub.campaigns.control import Campaigns
from hub.road import Road
from hub.schedule.commands import ScheduleCommands
from hub.schedule.control import Control
from hub.schedule.cron.making import CronMaker
from hub.schedule.cron.routines import CampaignJobs, PromptJobs, VerifyJobs
from hub.schedule.desk import Desk
from hub.schedule.engine.scheduler import Scheduler
from hub.schedule.heartbeat.keeping import Heartbeats
from hub.schedule.heartbeat.rounds import Rounds
from hub.schedule.monitors.making import WatchMaker
from hub.schedule.monitors.polling import Watches
from hub.schedule.nudges.loop import Nudges
from hub.schedule.nudges.step import Steps
from hub.schedule.recap import Recap
from hub.schedule.routes import ScheduleRoutes
from hub.schedule.tools import ScheduleTools
from hub.schedule.verifying import Checks
from hub.store.models.schedules import JobKind
from hub.verification.feature import Verification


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
