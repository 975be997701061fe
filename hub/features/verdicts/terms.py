"""What a checkout is judged by: its base's proof.toml, what people accepted, and what the agent added."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from hub.core.errors import InputError
from hub.core.markup import beginning
from hub.engine.turns.checkouts import as_checkout
from hub.engine.turns.run import TurnRun
from hub.execution.runner.protocol import Runner
from hub.features.verdicts.models import ProofTerms
from hub.proof.checks import FILE_NAME, Check, Proof, parse_proof
from hub.settings.tables import validate_table
from hub.settings.textfiles import decode_text
from hub.store.blobs import Blobs
from hub.store.models import CheckoutRow
from hub.store.transactions import atomic

MOST_NAMED_ROUTES = 20


def only_routes(routes: Sequence[str]) -> Proof:
    if len(routes) > MOST_NAMED_ROUTES:
        raise InputError(f"Name at most {MOST_NAMED_ROUTES} routes.")
    return _with_routes(routes)


def _with_routes(routes: Sequence[str]) -> Proof:
    return validate_table(Proof, {"app": {"routes": routes}}, "The routes")


def deployed_at(proof: Proof, url: str) -> Proof:
    """Its pages, on an app that runs elsewhere: nothing is set up or started. With no page named, the front page."""
    app = {"url": url, "routes": proof.routes or ("/",)} | dict.fromkeys(("start", "setup", "teardown"))
    return proof.model_copy(update={"app": proof.app.model_copy(update=app), "services": ()})


def with_agent_checks(proof: Proof, routes: Sequence[str], checks: Sequence[Check]) -> Proof:
    """With more from the judged party, who has no say in how the app is set up, and adds no page where none is."""
    app = Proof().app.model_copy(update={"routes": tuple(routes) if proof.has_app else ()})
    new = [check for check in checks if check not in proof.checks and (check.run or proof.has_app)]
    # Or one could borrow the name of a check that fails, and be listed as in order.
    marked = tuple(
        check.model_copy(update={"name": f"the agent's check “{beginning(check.title, 200)}”"}) for check in new
    )
    return proof.extended(Proof().model_copy(update={"app": app, "checks": marked}))


class CheckSources:
    def __init__(self, runner: Runner, blobs: Blobs) -> None:
        self._runner = runner
        self._blobs = blobs
        self._trusted_by_run: WeakKeyDictionary[TurnRun, str | None] = WeakKeyDictionary()

    async def stored(self, checkout_id: str) -> ProofTerms:
        return await ProofTerms.get_or_none(checkout=checkout_id) or ProofTerms(checkout=checkout_id)

    @atomic
    async def update(self, checkout_id: str, **values: object) -> None:
        await (await self.stored(checkout_id)).update_from_dict(values).save()

    async def trusted_file_for(self, run: TurnRun) -> str | None:
        """The checkout's trusted file. It is read once for each turn, so it stays the same while the turn runs."""
        if run not in self._trusted_by_run:
            self._trusted_by_run[run] = await self.trusted_file(run.session.checkout)
        return self._trusted_by_run[run]

    async def trusted_file(self, checkout: CheckoutRow) -> str | None:
        """The blob of the proof.toml that counts.

        A workspace with no branch has no base, so there the file, or its absence, is frozen when a session starts.
        """
        if checkout.branch:
            accepted = (await self.stored(checkout.id)).proof_file
            if not accepted and checkout.parent and (parent := await CheckoutRow.get(id=checkout.parent)).base_commit:
                return await self.trusted_file(parent)
            return accepted or await self._runner.read_file(as_checkout(checkout), FILE_NAME, checkout.base_commit)
        if (frozen := (await self.stored(checkout.id)).proof_file) is None:
            await self.update(checkout.id, proof_file=(frozen := await self.current_file(checkout) or ""))
        return frozen or None

    async def current_file(self, checkout: CheckoutRow, commit: str | None = None) -> str | None:
        return await self._runner.read_file(as_checkout(checkout), FILE_NAME, commit)

    async def read_text(self, blob: str) -> str:
        return decode_text(await self._blobs.get(blob), FILE_NAME)

    async def parse(self, blob: str) -> Proof:
        return parse_proof(await self.read_text(blob), FILE_NAME)

    async def store_additions(
        self, checkout_id: str, routes: Sequence[str] | None, checks: Sequence[Check] = ()
    ) -> None:
        """What the agent has added stays, so that it cannot pass by withdrawing the page on which it failed."""
        if routes or checks:
            await self._add(checkout_id, _with_routes(routes or ()).routes, checks)

    async def with_stored_additions(self, proof: Proof, checkout_id: str) -> Proof:
        stored = await self.stored(checkout_id)
        return with_agent_checks(proof, stored.routes, _checks_of(stored))

    @atomic
    async def _add(self, checkout_id: str, routes: Sequence[str], checks: Sequence[Check]) -> None:
        stored = await self.stored(checkout_id)
        stored.routes = list(dict.fromkeys([*stored.routes, *routes]))
        known = _checks_of(stored)
        if new := [check for check in checks if check not in known]:
            stored.checks = Proof().model_copy(update={"checks": (*known, *new)}).model_dump_json()
        await stored.save()


def _checks_of(stored: ProofTerms) -> tuple[Check, ...]:
    return Proof.model_validate_json(stored.checks).checks if stored.checks else ()
