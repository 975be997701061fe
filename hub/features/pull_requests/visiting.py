"""Someone else's pull request, brought into a checkout: to be judged, or to be worked on."""

import asyncio
import re
from dataclasses import replace

from hub.core.errors import InputError, NightdeskError
from hub.core.markup import shorten
from hub.core.messages import Reply
from hub.core.toolcalls import ToolCall
from hub.core.turns import UNFINISHED, Asker
from hub.engine.engine import Engine
from hub.engine.turns.checkouts import as_checkout
from hub.engine.turns.outcome import COMPLETED, Outcome, stopped
from hub.engine.turns.run import TurnRun
from hub.features.pull_requests.forge import Pull
from hub.features.pull_requests.forges import Forges
from hub.features.verdicts.api import Judgement, Verdicts, VerifyPayload, only_routes, pictures_for_thread, report_of
from hub.proof.report import PictureRole
from hub.store.models import Turn
from hub.store.models.policy import ApprovalState
from hub.store.transactions import atomic

VISIT = "pull request visit"
_PULL = r"(#?[0-9]{1,9}|<?https?://\S+/pull/[0-9]+\S*)"
_TO_VERIFY = re.compile(rf"{_PULL}((?:\s+/\S*)*)")
_TO_START_FROM = re.compile(rf"(?:--|—|–)from[ =]+(?![0-9]{{7}}){_PULL}")
"""Seven digits and more, with no #, are a commit."""


class Visits:
    def __init__(self, engine: Engine, forges: Forges, verdicts: Verdicts) -> None:
        self._engine = engine
        self._forges = forges
        self._verdicts = verdicts
        engine.commands.divert("verify", _TO_VERIFY, self._verify)
        engine.commands.divert("new", _TO_START_FROM, self._start_from)
        engine.turn_extensions.handlers[VISIT] = self._visit

    async def _verify(self, asker: Asker, arguments: str) -> None:
        named, *routes = arguments.split()
        await self._queue(asker, named, {"routes": only_routes(routes).routes})

    async def _start_from(self, asker: Asker, arguments: str) -> None:
        await self._queue(asker, re.split("from[ =]+", arguments, maxsplit=1)[1], {})

    async def _queue(self, asker: Asker, named: str, data: dict[str, object]) -> None:
        workspace = await self._engine.sessions.workspace_at(asker.address)
        forge = await self._forges.require(workspace)
        if not (number := forge.number_in(named) if "/" in named else int(named.lstrip("#"))):
            raise InputError(
                f"That is not a pull request of the repository behind `{workspace}`. Switch with `!workspace`."
            )
        # A mistyped number must not cost the thread its session.
        await forge.get(number)
        await self._open(asker, workspace, data | {"number": number})

    @atomic
    async def _open(self, asker: Asker, workspace: str, data: dict[str, object]) -> None:
        if await Turn.exists(key=asker.key):
            return
        sessions = self._engine.sessions
        takes_messages = "routes" not in data
        if takes_messages and (old := await sessions.current(asker.address)):
            await sessions.close(old)
            self._engine.queue.release(old)
        session = await sessions.open(asker, takes_messages=takes_messages, workspace=workspace)
        await self._engine.queue.submit(session, asker, f"Pull request #{data['number']}", kind=VISIT, data=data)

    async def _visit(self, run: TurnRun) -> Outcome:
        number = run.turn.data["number"]
        is_in = bool(run.session.checkout.commit)
        try:
            is_in = is_in or await self._bring_in(run, number)
        except NightdeskError:
            await self._abandon(run, number)
            raise
        except asyncio.CancelledError:
            if run.stopped_as:
                await self._abandon(run, number)
            raise
        if not is_in:
            await self._abandon(run, number)
            return stopped(VISIT, f"Pull request #{number} comes from a fork and was not approved, so none of it ran.")
        if "routes" in run.turn.data:
            return await self._judge(run, number)
        await self._engine.prompter.prepare(run)
        run.message.say(f"New session in `{run.workspace}`, from pull request #{number}.")
        return COMPLETED

    async def _judge(self, run: TurnRun, number: int) -> Outcome:
        """A verdict shows the base only beside a fault, and a reviewer wants to see it in any case."""
        turn = run.turn

        async def show_base() -> None:
            if not (judgement := await Judgement.get_or_none(turn=turn.id)):
                return
            report = report_of(judgement)
            unshown = [each for each in report.pictures if each.role is PictureRole.BEFORE and not each.faulty]
            files, _ = pictures_for_thread(
                replace(report, pictures=tuple(replace(each, faulty=True) for each in unshown))
            )
            if files:
                reply = Reply(f"Before pull request #{number}:", files=files)
                await self._engine.outbox.put(f"before:{turn.key}", turn.address, reply, turn.reply_to)

        payload = VerifyPayload(routes=turn.data["routes"], heading=f"pull request #{number}")
        outcome = await self._verdicts.verify(run, payload)
        run.on_commit.append(show_base)
        return outcome

    async def _bring_in(self, run: TurnRun, number: int) -> bool:
        """Its base stays the checkout's base, so the checks and the before pictures are not its author's."""
        checkout = run.session.checkout
        pull = await (await self._forges.require(run.workspace)).get(number)
        if pull.from_fork and not await self._is_approved(run, pull):
            return False
        change = await self._engine.runner.fetch_change(run.workspace, pull.head_ref, pull.head, pull.base)
        checkout.foreign = checkout.foreign or pull.from_fork
        checkout.base_commit = change.base_commit
        checkout.start = await self._forges.tracking(run.workspace, pull.base)
        # Stored first, so that no crash leaves a fork's code in a checkout that is not marked as such.
        await checkout.save()
        snapshot = await self._engine.runner.place_branch(as_checkout(checkout), change.head)
        checkout.commit = snapshot.commit
        checkout.tree = snapshot.tree
        await checkout.save()
        return True

    async def _is_approved(self, run: TurnRun, pull: Pull) -> bool:
        title = f"Run the code of #{pull.number} at {pull.head[:12]}, by {pull.author}: {shorten(pull.title, 80)}"
        reason = "it comes from a fork. It would run in the sandbox, without the workspace's copied files and env"
        state = await self._engine.approvals.ask(run, ToolCall("fork", title), reason, ())
        return state in (ApprovalState.ALLOWED, ApprovalState.ALWAYS_ALLOWED)

    async def _abandon(self, run: TurnRun, number: int) -> None:
        """What waits in the session was meant for the pull request, and would run on the base instead."""
        await self._engine.sessions.close(run.session)
        dropped = stopped(VISIT, f"This did not run, as pull request #{number} was not brought in.")
        for turn in await Turn.filter(session=run.session, status__in=UNFINISHED).exclude(id=run.turn.id):
            await self._engine.queue.stop(turn, dropped)
