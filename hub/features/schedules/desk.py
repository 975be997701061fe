"""What chat, the HTTP API and the agent's tools can ask for."""

from dataclasses import dataclass

from hub.features.schedules.control import Control
from hub.features.schedules.cron.making import CronMaker
from hub.features.schedules.engine.jobs import Jobs
from hub.features.schedules.heartbeat.keeping import Heartbeats
from hub.features.schedules.monitors.making import WatchMaker
from hub.features.schedules.nudges.loop import Nudges


@dataclass(frozen=True, slots=True)
class Desk:
    jobs: Jobs
    control: Control
    cron: CronMaker
    heartbeats: Heartbeats
    nudges: Nudges
    watches: WatchMaker
