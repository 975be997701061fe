"""What a checkout is judged by: its base's proof.toml, what people accepted, and what the agent added."""

from collections.abc import Sequence

from hub.core.errors import InputError
from hub.proof.checks import FILE_NAME, Proof, parse_proof
from hub.runners.protocol import Runner
from hub.sessions.checkouts import as_checkout
from hub.settings.tables import validate_table
from hub.settings.textfiles import decode_text
from hub.store.blobs import Blobs
from hub.store.models import CheckoutRow, ProofTerms
from hub.store.transactions import atomic

MOST_NAMED_ROUTES = 20


def only_routes(routes: Sequence[str]) -> Proof:
    if len(routes) > MOST_NAMED_ROUTES:
        raise InputError(f"Name at most {MOST_NAMED_ROUTES} routes.")
    return validate_table(Proof, {"app": {"routes": routes}}, "The routes")


def deployed_at(proof: Proof, url: str) -> Proof:
    """Its pages, on an app that runs elsewhere: nothing is set up or started. With no page named, the front page."""
    app = {"url": url, "routes": proof.routes or ("/",)} | dict.fromkeys(("start", "setup", "teardown"))
    return proof.model_copy(update={"app": proof.app.model_copy(update=app), "services": ()})


class Terms:
    def __init__(self, runner: Runner, blobs: Blobs) -> None:
        self._runner, self._blobs = runner, blobs

    async def stored(self, checkout_id: str) -> ProofTerms:
        return await ProofTerms.get_or_none(checkout=checkout_id) or ProofTerms(checkout=checkout_id)

    @atomic
    async def change(self, checkout_id: str, **values: object) -> None:
        await (await self.stored(checkout_id)).update_from_dict(values).save()

    async def trusted_file(self, checkout: CheckoutRow) -> str | None:
        """The blob of the proof.toml that counts.

        A workspace with no branch has no base, so there the file is frozen when a session first sees it.
        """
        if checkout.branch:
            accepted = (await self.stored(checkout.id)).proof_file
            return accepted or await self._runner.read_file(as_checkout(checkout), FILE_NAME, checkout.base_commit)
        if not (frozen := (await self.stored(checkout.id)).proof_file) and (frozen := await self.own_file(checkout)):
            await self.change(checkout.id, proof_file=frozen)
        return frozen

    async def own_file(self, checkout: CheckoutRow, commit: str | None = None) -> str | None:
        return await self._runner.read_file(as_checkout(checkout), FILE_NAME, commit)

    async def parse(self, blob: str) -> Proof:
        return parse_proof(decode_text(await self._blobs.get(blob), FILE_NAME), FILE_NAME)

    async def name(self, checkout_id: str, routes: Sequence[str] | None, checks: str | None = None) -> None:
        """The agent's additions replace its earlier ones, so that it can mend its own slips."""
        if routes is not None:
            await self.change(checkout_id, routes=list(only_routes(routes).routes))
        if checks is not None:
            parse_proof(checks, "The checks")
            await self.change(checkout_id, checks=checks)

    async def with_additions(self, proof: Proof, checkout_id: str) -> Proof:
        """Only to an app that `proof` starts: the judged party does not get to say what is judged."""
        stored = await self.stored(checkout_id)
        added = parse_proof(stored.checks, "The checks")
        checks = tuple(check for check in added.checks if check.run or proof.has_app)
        routes = only_routes(stored.routes if proof.has_app else ())
        return proof.extended(routes.model_copy(update={"checks": checks}))
