"""Takes the browser through the routes and checks of one running app."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from hub.proof.checks import DEFAULT_VIEWPORT, VARIABLE, Check, PageStep, Proof
from hub.proof.errors import Blocked, Broken
from hub.proof.rules.sign_in import page_of
from hub.proof.visit import Errand, RunningSite, Sighting, visit

_AT_ONCE = 3


def errands_for(proof: Proof) -> list[Errand]:
    """Checks that only look, at the same route and size, share a page: none can disturb it."""
    looking: dict[tuple[str, str, bool], list[Check]] = {
        (route, DEFAULT_VIEWPORT, False): [] for route in proof.app.routes
    }
    acting = []
    for check in (check for check in proof.checks if not check.run):
        if check.steps:
            acting.append(
                Errand(check.route, check.timeout or proof.app.timeout, check.viewport, check.steps, (check,))
            )
        else:
            looking.setdefault((check.route, check.viewport, check.added), []).append(check)
    plain = [
        Errand(
            route,
            max((c.timeout or proof.app.timeout for c in checks), default=proof.app.timeout),
            size,
            (),
            tuple(checks),
        )
        for (route, size, _), checks in looking.items()
    ]
    return plain + acting


async def signed_in(site: RunningSite, proof: Proof, env: Mapping[str, str]) -> RunningSite:
    if not proof.sign_in:
        return site
    if unset := [name for name in proof.sign_in.variables if name not in env]:
        advice = "Export it, or in a hub add it to the workspace's `env`."
        raise Blocked("sign-in", f"The sign-in needs {unset[0]}, which is not set. {advice}")
    steps = tuple(_filled(step, env) for step in proof.sign_in.steps)
    sighting = await visit(site, Errand(proof.sign_in.route, proof.app.timeout, steps=steps, keeps_state=True))
    if sighting.limit:
        raise Blocked("sign-in", sighting.limit)
    if sighting.problem:
        raise Broken("sign-in", sighting.problem)
    form = page_of(site.url.rstrip("/") + proof.sign_in.route)
    moved_on = page_of(sighting.arrived) == form and page_of(sighting.landed) != form
    return replace(site, signed_in=sighting.state, sign_in_moved_on=moved_on)


async def tour(site: RunningSite, errands: Sequence[Errand]) -> list[Sighting]:
    """Errands with steps may change the app's data, so they go last, and in turn."""
    sightings = await _together(site, (errand for errand in errands if not errand.steps))
    return sightings + [await visit(site, errand) for errand in errands if errand.steps]


async def _together(site: RunningSite, errands: Iterable[Errand]) -> list[Sighting]:
    room = asyncio.Semaphore(_AT_ONCE)

    async def go(errand: Errand) -> Sighting:
        async with room:
            return await visit(site, errand)

    tasks = [asyncio.create_task(go(errand)) for errand in errands]
    try:
        return list(await asyncio.gather(*tasks))
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _filled(step: PageStep, env: Mapping[str, str]) -> PageStep:
    if step.value is None:
        return step
    return step.model_copy(update={"value": VARIABLE.sub(lambda name: env[name[1]], step.value)})
