"""Someone else's pull request, brought into a checkout: to be judged, or to be worked on."""

import re

from hub.core.errors import InputError
from hub.core.markup import literal, shorten
from hub.core.toolcalls import ToolCall
from hub.core.turns import Asker
from hub.pulls.forge import Forge
from hub.pulls.forges import Forges
from hub.road import Road
from hub.sessions.checkouts import as_checkout
from hub.sessions.outcome import COMPLETED, Outcome, stopped
from hub.sessions.run import TurnRun
from hub.store.models import Turn
from hub.store.models.policy import ApprovalState
from hub.store.transactions import atomic
from hub.verification.commands import VERIFY
from hub.verification.terms import only_routes

VISIT = "pull request visit"
_PULL = r"(#?[0-9]{1,9}|<?https?://\S+/pull/[0-9]+\S*)"
_TO_VERIFY = re.compile(rf"{_PULL}((?:\s+/\S*)*)")
_TO_START_FROM = re.compile(rf"(?:--|—|–)from[ =]+(?![0-9]{{7}}){_PULL}")
"""Seven digits and more, with no #, are a commit."""


class Visits:
    def __init__(self, road: Road, forges: Forges) -> None:
        self._road, self._forges = road, forges
        road.commands.divert("verify", _TO_VERIFY, self._verify)
        road.commands.divert("new", _TO_START_FROM, self._start_from)
        road.plugs.performers[VISIT] = self._visit

    async def _verify(self, asker: Asker, arguments: str) -> None:
        named, *routes = arguments.split()
        await self._queue(asker, named, {"routes": only_routes(routes).routes})

    async def _start_from(self, asker: Asker, arguments: str) -> None:
        await self._queue(asker, re.split("from[ =]+", arguments, maxsplit=1)[1], {})

    async def _queue(self, asker: Asker, named: str, data: dict[str, object]) -> None:
        workspace = await self._road.sessions.workspace_at(asker.address)
        forge = await self._forge(workspace)
        if not (number := forge.number_in(named) if "/" in named else int(named.lstrip("#"))):
            raise InputError(
                f"That is not a pull request of the repository behind `{workspace}`. Switch with `!workspace`."
            )
        await self._open(asker, workspace, data | {"number": number})

    @atomic
    async def _open(self, asker: Asker, workspace: str, data: dict[str, object]) -> None:
        if await Turn.exists(key=asker.key):
            return
        sessions, takes_messages = self._road.sessions, "routes" not in data
        if takes_messages and (old := await sessions.current(asker.address)):
            await sessions.close(old)
            self._road.queue.release(old)
        session = await sessions.open(asker, takes_messages=takes_messages, workspace=workspace)
        await self._road.queue.submit(session, asker, f"Pull request #{data['number']}", kind=VISIT, data=data)

    async def _forge(self, workspace: str) -> Forge:
        if not (forge := await self._forges.of(workspace)):
            raise InputError(f"`{workspace}` has no GitHub repository as its remote. See `[github]` in the settings.")
        return forge

    async def _visit(self, run: TurnRun) -> Outcome:
        number = run.turn.data["number"]
        if not run.session.checkout.commit and (refusal := await self._bring_in(run, number)):
            return refusal
        if "routes" in run.turn.data:
            run.turn.data["heading"] = f"pull request #{number}"
            return await self._road.plugs.performers[VERIFY](run)
        run.message.say(f"New session in `{run.workspace}`, from pull request #{number}.")
        return COMPLETED

    async def _bring_in(self, run: TurnRun, number: int) -> Outcome | None:
        """Its base stays the checkout's base, so the checks and the before pictures are not its author's."""
        checkout, pull = run.session.checkout, await (await self._forge(run.workspace)).get(number)
        if pull.from_fork:
            title = f"Run the code of #{number} at {pull.head[:12]}, by {pull.author}: {shorten(pull.title, 80)}"
            reason = "it comes from a fork. It would run in the sandbox, without the workspace's copied files and env"
            state = await self._road.approvals.ask(run, ToolCall("fork", title), reason, ())
            if state not in (ApprovalState.ALLOWED, ApprovalState.ALWAYS_ALLOWED):
                await self._road.sessions.close(run.session)
                return stopped(VISIT, f"Pull request #{number} by {literal(pull.author)} was not run.")
        remote = await self._forges.remote(run.workspace)
        change = await self._road.runner.fetch_change(run.workspace, pull.head_ref, pull.head, pull.base)
        checkout.foreign, checkout.base_commit = pull.from_fork, change.base_commit
        checkout.start = f"{remote.name}/{pull.base}" if remote else None
        # Stored first, so that no crash leaves a fork's code in a checkout that is not marked as such.
        await checkout.save()
        snapshot = await self._road.runner.place_branch(as_checkout(checkout), change.head)
        checkout.commit, checkout.tree = snapshot.commit, snapshot.tree
        await checkout.save()
        return None
