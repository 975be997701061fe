"""What chat, the HTTP API and the agent's tools can ask for."""

from dataclasses import dataclass

from hub.features.schedules.control import Control
from hub.features.schedules.cron.making import CronMaker
from hub.features.schedules.heartbeat.keeping import Heartbeats
from hub.features.schedules.nudges.loop import Nudges
from hub.features.schedules.scheduling.jobs import Jobs
from hub.features.schedules.watches.making import WatchMaker


@dataclass(frozen=True, slots=True)
class ScheduleService:
    jobs: Jobs
    control: Control
    cron: CronMaker
    heartbeats: Heartbeats
    nudges: Nudges
    watches: WatchMaker
