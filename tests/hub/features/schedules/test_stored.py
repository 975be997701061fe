"""What a job stores must keep its meaning across an upgrade."""

from dataclasses import fields, make_dataclass

import pytest

from hub.core.toolcalls import Effect, EffectKind, Mode, ToolCall
from hub.execution.runner.probes import Assessment
from hub.features.schedules.models import Job
from hub.features.schedules.requests import LONGEST_PROMPT, NewWatch
from hub.features.schedules.watches.clearance_hash import clearance_hash
from hub.features.schedules.watches.kinds import WATCH_JOB, WatchSpec
from hub.settings.schema import PolicySettings
from hub.settings.work import WorkspaceSettings

CALL = ToolCall("probe", "Watch this command", "execute", command="cat 'sign.txt'")
READ = Effect(EffectKind.READ, "reads", "cat sign.txt")
OUTSIDE = Effect(EffectKind.OUTSIDE, "reads /etc/hosts", "cat /etc/hosts")
POLICY = PolicySettings(deny=("rm *",))
WORKSPACE = WorkspaceSettings(mode=Mode.CAREFUL, allow=("make check",))


@pytest.mark.parametrize(
    ("effects", "released"),
    [
        ((), "371b88cfb2524f3e3b4fc743965ec29d1f274efb283f9dbca0dc0c39f1e3558d"),
        ((READ,), "71e99187437c37972c14d5eae4fa88a28c6a1d22d457b4b5d3e9a7c11fd024ab"),
        ((READ, OUTSIDE), "8f42df2cb32c644921d6c811bad0d1c4c3c6874994e7aafc9382659174e6e52d"),
    ],
)
def test_a_clearance_has_the_hash_that_0_1_0_stored_whatever_its_class_is_called(effects, released):
    renamed = make_dataclass("Renamed", ["call", "effects", "sandboxed"])
    assert clearance_hash(Assessment(CALL, effects, True), POLICY, WORKSPACE) == released
    assert clearance_hash(renamed(CALL, effects, True), POLICY, WORKSPACE) == released


def test_the_clearance_hash_covers_every_field():
    """A new field must go into `clearance_hash`, or a change to it would not ask people again."""
    names = [field.name for each in (Assessment, ToolCall, Effect) for field in fields(each)]
    assert " ".join([*names, *PolicySettings.model_fields]) == (
        "call effects sandboxed id title kind status name command directory paths diff arguments "
        "kind reason subject allow deny"
    )


def test_a_watch_whose_prompt_the_hooks_made_longer_than_a_request_still_reads():
    long_prompt = "x" * (LONGEST_PROMPT + 1)
    watch = NewWatch(command="true").model_copy(update={"then": long_prompt})
    stored = WATCH_JOB.of(WatchSpec(watch=watch, checkout="c1")).columns()
    assert WATCH_JOB.spec(Job(**stored)).watch.then == long_prompt
