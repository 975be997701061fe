"""Plugs cron, heartbeat, nudges and watches into the road."""

from hub.engine.engine import Engine
from hub.engine.feature import Feature
from hub.features.campaigns.api import Campaigns
from hub.features.schedules.commands import ScheduleCommands
from hub.features.schedules.control import Control
from hub.features.schedules.cron.making import CronMaker
from hub.features.schedules.cron.routines import CampaignJobs, PromptJobs, VerifyJobs
from hub.features.schedules.heartbeat.keeping import Heartbeats
from hub.features.schedules.heartbeat.rounds import Rounds
from hub.features.schedules.models import JobKind
from hub.features.schedules.nudges.loop import Nudges
from hub.features.schedules.nudges.step import Steps
from hub.features.schedules.recap import Recap
from hub.features.schedules.routes import ScheduleRoutes
from hub.features.schedules.scheduling.scheduler import Scheduler
from hub.features.schedules.service import ScheduleService
from hub.features.schedules.tools import ScheduleTools
from hub.features.schedules.verifying import Checks
from hub.features.schedules.watches.making import WatchMaker
from hub.features.schedules.watches.polling import Watches
from hub.features.verdicts.api import Verdicts


class Schedules:
    def __init__(self, engine: Engine, verdicts: Verdicts, campaigns: Campaigns) -> None:
        scheduler = Scheduler(engine)
        jobs = scheduler.jobs
        runs = scheduler.runs
        rounds = Rounds(engine, jobs, runs)
        nudges = Nudges(engine, jobs, runs)
        control = Control(engine, jobs, runs)
        scheduler.routines |= {
            JobKind.PROMPT: PromptJobs(engine, jobs, runs),
            JobKind.VERIFY: VerifyJobs(engine, jobs, runs),
            JobKind.CAMPAIGN: CampaignJobs(engine, jobs, runs, campaigns),
            JobKind.HEARTBEAT: rounds,
            JobKind.NUDGE: nudges,
            JobKind.WATCH: Watches(engine, jobs, runs),
        }
        Checks(engine, runs, verdicts)
        Steps(engine, verdicts)
        Recap(engine, runs)
        cron = CronMaker(jobs, campaigns, engine.clock)
        watches = WatchMaker(jobs, engine.clock)
        self.desk = ScheduleService(jobs, control, cron, Heartbeats(rounds, control), nudges, watches)
        for surface in (ScheduleCommands, ScheduleTools, ScheduleRoutes):
            surface(engine, self.desk)


def build(engine: Engine) -> Feature:
    schedules = Schedules(engine, engine.provided(Verdicts), engine.provided(Campaigns))
    return Feature(name="schedules", provides=[schedules.desk])
