"""Starts an app for the controls that call it, in such a way that its servers reach nothing outside the run."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from playwright.async_api import Browser

from hub.proof.app_inspection import running_app
from hub.proof.comparison.data_files import DataFiles
from hub.proof.comparison.observations import Reach
from hub.proof.comparison.sealed import can_seal, sealed_proof
from hub.proof.comparison.session import AppSession
from hub.proof.listeners import Listeners
from hub.proof.run import GateRun
from hub.proof.servers import RunContext, serving

_MAX_START_TIME = 60
"""An app that needs an outside service may wait for it for ever."""
_REFUSAL = re.compile(
    r"readonly database|unable to open database|EROFS|EACCES|EAI_AGAIN|\[Errno (?:13|-3)\]|name resolution|"
    r"permission denied|operation not permitted|no such host|UnknownHost",
    re.IGNORECASE,
)


def was_cut_off(context: RunContext) -> bool:
    """Returns whether one of the app's servers has complained of a connection or a write that the isolation refused."""
    has_complained = any(_REFUSAL.search(output.text()) for output in context.outputs.values())
    refusals = context.shell.refusals
    return has_complained or bool(refusals and context.marks and refusals.since(context.marks[-1]))


def can_isolate(gate_run: GateRun, listeners: Listeners) -> bool:
    """Returns whether the app's servers can be kept from all outside services. A container's cannot."""
    return listeners.complete and (gate_run.is_isolated or (gate_run.shell.sandbox is None and can_seal()))


def first_reach(gate_run: GateRun, may_isolate: bool) -> Reach:
    """Returns how far controls may get in an app that was started in the ordinary way."""
    return Reach.READS if gate_run.is_isolated and may_isolate else Reach.KNOWN


@asynccontextmanager
async def serving_in_isolation(
    gate_run: GateRun, context: RunContext, browser: Browser, data: DataFiles
) -> AsyncIterator[AppSession]:
    """Runs the app of that context, which must not be running, with its first data, and signs in to it."""
    await asyncio.to_thread(data.restore)
    proof = gate_run.proof
    start_timeout = min(proof.app.start_timeout, _MAX_START_TIME)
    proof = proof.model_copy(update={"app": proof.app.model_copy(update={"start_timeout": start_timeout})})
    if not gate_run.is_isolated:
        proof = sealed_proof(proof, context.ports.values(), gate_run.scratch, context.shell.folder)
    async with serving(proof, context) as url:
        yield await AppSession.begin(await running_app(browser, url or "", proof, context), proof, context.shell.env)
