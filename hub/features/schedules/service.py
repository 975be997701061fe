"""What chat commands, the HTTP API and the agent's tools can ask for."""

from dataclasses import dataclass

from hub.features.schedules.control import JobControl
from hub.features.schedules.cron.creation import CronCreator
from hub.features.schedules.heartbeat.editing import HeartbeatEditor
from hub.features.schedules.nudges.creation import NudgeCreator
from hub.features.schedules.watches.creation import WatchCreator


@dataclass(frozen=True, slots=True)
class ScheduleService:
    """The service groups the objects that create and control jobs. Commands, routes and tools all use it."""

    control: JobControl
    cron: CronCreator
    heartbeats: HeartbeatEditor
    nudges: NudgeCreator
    watches: WatchCreator
