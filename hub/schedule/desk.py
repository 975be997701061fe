"""What chat, the HTTP API and the agent's tools can ask for."""

from dataclasses import dataclass

from hub.schedule.control import Control
from hub.schedule.cron.making import CronMaker
from hub.schedule.engine.jobs import Jobs
from hub.schedule.heartbeat.keeping import Heartbeats
from hub.schedule.monitors.making import WatchMaker
from hub.schedule.nudges.loop import Nudges


@dataclass(frozen=True, slots=True)
class Desk:
    jobs: Jobs
    control: Control
    cron: CronMaker
    heartbeats: Heartbeats
    nudges: Nudges
    watches: WatchMaker
