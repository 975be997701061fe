"""What people and other features can do with campaigns."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace

from hub.core.errors import InputError
from hub.core.markup import beginning, code_span, literal, storable
from hub.core.messages import File
from hub.core.toolcalls import Mode
from hub.core.turns import UNFINISHED, Asker
from hub.engine.engine import Engine
from hub.engine.inbox.message_context import MOST_FILES
from hub.engine.turns.checkouts import as_checkout
from hub.engine.turns.outcome import Reason, stopped
from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.errors import RunnerError
from hub.features.campaigns.models import LIVE, Campaign, CampaignStatus, Phase, PhaseStatus
from hub.features.campaigns.notifier import spent_on
from hub.features.campaigns.plan import parse_plan, require_runnable
from hub.features.campaigns.plan_text import LONGEST_PLAN
from hub.features.campaigns.runner import CampaignRunner
from hub.features.campaigns.state import STUCK, WORKING, CampaignState
from hub.features.campaigns.verdicts import sign_off
from hub.features.campaigns.work import PhaseTurns
from hub.features.ledger.api import Cause, Ledger
from hub.features.verdicts.api import Judgement
from hub.settings.textfiles import decode_text
from hub.store.models import CheckoutRow, Turn
from hub.store.transactions import atomic

MOST_GUIDANCE = 50
LONGEST_GUIDANCE = 8_000
_NONE_TO_SIGN = "No phase waits for a sign-off. Only one that had nothing to be judged by can get one."
ACTIONS = ("pause", "resume", "cancel", "retry", "approve", "sign-off")


class Campaigns:
    def __init__(self, engine: Engine, runner: CampaignRunner, turns: PhaseTurns, ledger: Ledger) -> None:
        self._engine = engine
        self._runner = runner
        self._turns = turns
        self._ledger = ledger

    async def board(self, campaign_id: str) -> CampaignState:
        return await CampaignState.load(campaign_id, self._ledger)

    async def read_plan(self, asker: Asker, name: str, workspace: str | None = None) -> str:
        """From the thread's own checkout, else from the operator's folder, else from the base."""
        runner = self._engine.runner
        session = await self._engine.sessions.current(asker.address)
        workspace = await self._workspace(asker, workspace)
        blob = None
        # A plan holds commands, so a fork's is not taken.
        if (
            session
            and session.checkout.workspace == workspace
            and session.checkout.commit
            and not session.checkout.foreign
        ):
            own = as_checkout(session.checkout)
            blob = await runner.read_file(own, name, session.checkout.commit)
            blob = None if blob == await runner.read_file(own, name, own.base_commit) else blob
        blob = blob or await runner.read_workspace_file(workspace, name)
        if not blob and (base := await runner.find_base(looking := Checkout("looking", workspace))):
            blob = await runner.read_file(replace(looking, base_commit=base), name, base)
        if not blob:
            raise InputError(
                f"`{workspace}` has no file {code_span(beginning(name, 200))}. "
                "Write its path from the workspace's root."
            )
        return decode_text(await self._engine.blobs.get(blob), name, LONGEST_PLAN * 4)

    async def start(
        self,
        asker: Asker,
        plan: str,
        source: str,
        *,
        workspace: str | None = None,
        start: str | None = None,
        mode: Mode | None = None,
    ) -> Campaign:
        """A second call with the asker's key gives the first one's campaign."""
        if campaign := await Campaign.get_or_none(key=asker.key):
            return campaign
        parsed = await asyncio.to_thread(parse_plan, storable(plan), source)
        checkout = await self._new_checkout(asker, workspace, start)
        require_runnable(parsed, await self._turns.workspace_proof(checkout), source)
        return await self._create(asker, checkout, parsed.title, parsed.text, mode)

    async def draft(self, asker: Asker, goal: str) -> Campaign:
        """Has the agent plan the goal, for a person to approve."""
        if campaign := await Campaign.get_or_none(key=asker.key):
            return campaign
        if len(goal) > LONGEST_GUIDANCE:
            raise InputError(f"A goal may have {LONGEST_GUIDANCE:,} characters. Write a longer one as a plan file.")
        return await self._create(asker, await self._new_checkout(asker, None, None), goal, "", None)

    async def _workspace(self, asker: Asker, name: str | None) -> str:
        workspaces = self._engine.settings.workspaces
        if name and name not in workspaces:
            raise InputError(f"There is no workspace {beginning(name, 64)!r}. Choose from: {', '.join(workspaces)}.")
        return name or await self._engine.sessions.workspace_at(asker.address)

    async def _new_checkout(self, asker: Asker, workspace: str | None, start: str | None) -> CheckoutRow:
        """Not yet stored."""
        campaign_id = "c" + hashlib.sha256(asker.key.encode()).hexdigest()[:8]
        name = await self._workspace(asker, workspace)
        if not (start or workspace) and (session := await self._engine.sessions.current(asker.address)):
            start = None if session.checkout.foreign else session.checkout.start
        row = CheckoutRow(id=campaign_id, workspace=name, start=start, campaign=campaign_id, retired=True)
        try:
            row.base_commit = await self._engine.runner.find_base(as_checkout(row))
        except RunnerError as error:
            raise InputError(str(error)) from None
        if not row.base_commit:
            raise InputError(
                f"A campaign needs checkouts of a git repository, and `{name}` has none. "
                'Set its `path` to a repository, with isolation = "checkout".'
            )
        row.branch = f"nightdesk/{campaign_id}"
        return row

    @atomic
    async def _create(self, asker: Asker, checkout: CheckoutRow, title: str, plan: str, mode: Mode | None) -> Campaign:
        await checkout.save()
        campaign = await Campaign.create(
            id=checkout.id,
            key=asker.key,
            asker=asker,
            address=asker.address,
            checkout=checkout,
            title=self._engine.redactor.mask(storable(title)),
            plan=plan,
            mode=mode,
            status=CampaignStatus.PLANNING,
            redraft=not plan,
            commit=checkout.base_commit,
            created_at=self._engine.clock.now(),
        )
        if plan:
            await (board := CampaignState(campaign, [], self._ledger)).begin()
            await board.save()
        self._runner.wake(campaign.id)
        return campaign

    @atomic
    async def act(self, campaign_id: str, action: str, by: str, number: int | None = None) -> str:
        """One of `ACTIONS`. Says what it did."""
        board = await CampaignState.hold(campaign_id, self._ledger)
        campaign = board.campaign
        who = literal(by)
        match action, campaign.status:
            case "cancel", status if status in LIVE:
                board.become(CampaignStatus.CANCELLED, f"Cancelled by {who}.")
            case "pause", CampaignStatus.RUNNING | CampaignStatus.PARKED | CampaignStatus.PAUSED:
                board.become(CampaignStatus.PAUSED, f"Paused by {who}. `!campaign resume` goes on.")
            case "resume", CampaignStatus.PAUSED:
                board.become(CampaignStatus.RUNNING)
            case "approve", CampaignStatus.PLANNING if board.awaits_approval:
                await board.begin()
                await self._engine.audit.record("plan approved", campaign=campaign.id, by=by, plan=campaign.plan)
            case "retry" | "resume", status if status in WORKING and (board.having(*STUCK) or board.branch_lags):
                await self._retry(board, who)
            case "sign-off", status if status in LIVE:
                await self._sign_off(board, by, number)
            case _:
                verb = action.replace("-", " ")
                raise InputError(f"The campaign `{campaign.id}` is {campaign.status}, so there is nothing to {verb}.")
        await board.save()
        self._runner.wake(campaign.id)
        return f"The campaign `{campaign.id}` is {campaign.status}."

    async def _retry(self, board: CampaignState, who: str) -> None:
        """Whatever ran out is granted once more."""
        campaign = board.campaign
        limits = board.plan.limits
        stuck = board.having(*STUCK)
        if stuck and all(phase.turn for phase in stuck) and not board.is_out_of_time:
            raise InputError(f"{stuck[0].reason} Allow or deny it, and the campaign goes on by itself.")
        if board.is_out_of_time:
            campaign.max_seconds = campaign.seconds + limits.time
        if limits.budget_usd and (used := (await spent_on(campaign.id)).usd) >= (campaign.max_usd or 0) - 1e-9:
            campaign.max_usd = used + limits.budget_usd
        campaign.outages = 0
        board.become(CampaignStatus.RUNNING)
        for phase in stuck:
            if phase.turn is None:
                if phase.attempts >= phase.max_attempts:
                    phase.max_attempts = phase.attempts + limits.attempts
                phase.detours = 0
                phase.failure = ""
                status = phase.resumes_as if phase.status is PhaseStatus.PARKED else PhaseStatus.RUNNING
                await board.move(phase, status, Cause.PERSON, f"Retried by {who}.")

    async def _sign_off(self, board: CampaignState, by: str, number: int | None) -> None:
        phases = [phase for phase in board.having(PhaseStatus.UNKNOWN) if number in (None, phase.number + 1)]
        if len(phases) != 1:
            waiting = ", ".join(str(phase.number + 1) for phase in board.having(PhaseStatus.UNKNOWN))
            raise InputError(f"Add the number of a phase that waits: {waiting}." if waiting else _NONE_TO_SIGN)
        phase = phases[0]
        phase.signed_by = by
        await self._engine.audit.record(
            "signed off", campaign=board.campaign.id, phase=phase.name, commit=phase.commit, by=by
        )
        await sign_off(board, phase)
        if board.campaign.status is CampaignStatus.PARKED:
            board.become(CampaignStatus.RUNNING)

    @atomic
    async def take_acceptance(self, asker: Asker, judgement: Judgement) -> bool:
        if not (phase := await Phase.filter(campaign_id=judgement.checkout).first()):
            return False
        board = await CampaignState.hold(phase.campaign_id, self._ledger)
        if board.campaign.status not in LIVE:
            return not await Turn.exists(id=judgement.turn, session__checkout_id=judgement.checkout)
        for phase in board.having(PhaseStatus.PARKED):
            if phase.commit == judgement.commit and phase.turn is None:
                await board.move(phase, PhaseStatus.VERIFYING, Cause.PERSON, f"Accepted by {literal(asker.name)}.")
        self._runner.wake(board.campaign.id)
        return True

    async def steer(self, campaign_id: str, asker: Asker, text: str, files: Sequence[File]) -> CampaignState:
        """Every later prompt has the text and the files, and work that is under way is begun again with them."""
        board, interrupted = await self._guide(campaign_id, asker, text, files)
        for turn in await Turn.filter(id__in=interrupted, status__in=UNFINISHED):
            await self._engine.queue.stop(turn, stopped(Reason.STEERED, "Interrupted to take in new guidance."))
        return board

    @atomic
    async def _guide(
        self, campaign_id: str, asker: Asker, text: str, files: Sequence[File]
    ) -> tuple[CampaignState, list[int]]:
        board = await CampaignState.hold(campaign_id, self._ledger)
        campaign = board.campaign
        if campaign.status not in LIVE or any(note["key"] == asker.key for note in campaign.guidance):
            return board, []
        if len(text) > LONGEST_GUIDANCE or len(campaign.guidance) >= MOST_GUIDANCE:
            raise InputError(
                f"A campaign takes {MOST_GUIDANCE} messages of up to {LONGEST_GUIDANCE:,} characters each. "
                "Shorten it, or cancel the campaign and change its plan."
            )
        if len(campaign.files) + len(files) > MOST_FILES:
            raise InputError(f"A campaign takes {MOST_FILES} files in all. Send fewer, or one archive.")
        masked = self._engine.redactor.mask(storable(text))
        campaign.guidance.append({"key": asker.key, "name": asker.name, "text": masked, "files": [*map(asdict, files)]})
        campaign.redraft = campaign.status is CampaignStatus.PLANNING
        await board.save()
        self._runner.wake(campaign.id)
        return board, [phase.turn for phase in board.having(PhaseStatus.RUNNING) if phase.turn]
