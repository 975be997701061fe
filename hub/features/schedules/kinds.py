"""The kinds of job, and the one codec between their typed values and the JSON in `Job.spec` and `Job.state`.

A field that has been released keeps its name and meaning, because jobs stay in the database across an upgrade.
"""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from hub.engine.turns.kinds import TurnData
from hub.features.schedules.models import Job, JobType


class JobSpec(BaseModel):
    """A spec holds the settings that a job was created with, beyond those that every job has. It never changes."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class JobState(BaseModel):
    """A state holds what a job remembers between runs. A job starts with none, so every field needs a default.

    Read it with `JobKind.state`, assign to its fields, and store it with `JobStore.change`.
    """

    model_config = ConfigDict(defer_build=True)

    asked: str | None = None
    """The key of the last request to run the job now. A request that is handled twice starts only one run."""


class JobTag(TurnData):
    """This tag is on every turn that a job starts."""

    job: str


SpecT = TypeVar("SpecT", bound=JobSpec)
StateT = TypeVar("StateT", bound=JobState)


@dataclass(frozen=True)
class JobWork:
    """This is a kind of job together with its spec, as `JobStore.create` takes them."""

    kind: JobType
    spec: JobSpec

    def columns(self) -> dict[str, Any]:
        return {"kind": self.kind, "spec": self.spec.model_dump(mode="json")}


@dataclass(frozen=True)
class JobKind(Generic[SpecT, StateT]):
    """A kind of job says what such a job is created with, and what it remembers between runs."""

    name: JobType
    """Stored in `Job.kind`."""
    spec_type: type[SpecT]
    state_type: type[StateT]

    def of(self, spec: SpecT) -> JobWork:
        return JobWork(self.name, spec)

    def spec(self, job: Job) -> SpecT:
        return self.spec_type.model_validate(job.spec)

    def state(self, job: Job) -> StateT:
        """Returns a copy. Changing it does not change the job."""
        return self.state_type.model_validate(job.state)


def common_state(job: Job) -> JobState:
    """Returns the part of the state that jobs of every kind have."""
    return JobState.model_validate(job.state)


def encode_state(job: Job, state: JobState) -> dict[str, Any]:
    """Stored keys that the state's class does not have are kept."""
    return job.state | state.model_dump(mode="json")


async def blank_jobs(ids: list[str], placeholder: str) -> int:
    """Removes the texts of ended jobs, for retention. Returns the number of jobs.

    A heartbeat keeps its text, which names its list, and its spec, which holds only limits. The chat's next heartbeat
    takes both over.
    """
    jobs = Job.filter(id__in=ids)
    await jobs.exclude(kind=JobType.HEARTBEAT).update(text=placeholder, spec={})
    return await jobs.update(reason=placeholder, state={})
