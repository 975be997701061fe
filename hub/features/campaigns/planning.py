"""The turn in which an agent drafts a plan from a goal."""

import re

from hub.core.errors import InputError
from hub.core.markup import literal
from hub.engine.engine import Engine
from hub.engine.turns.checkouts import as_checkout
from hub.engine.turns.outcome import COMPLETED, Outcome, failed
from hub.engine.turns.run import TurnRun
from hub.features.campaigns.models import Campaign
from hub.features.campaigns.plan import parse_plan, require_runnable
from hub.features.campaigns.prompts import planning_prompt
from hub.features.campaigns.work import PhaseTurns
from hub.proof.checks import Proof
from hub.settings.textfiles import decode_text

PLAN = "plan"
_TRIES = 3
_SOURCE = "The draft"
_WRAPPED = re.compile(r"^(`{3,}|~{3,})(?:markdown|md)? *\n(?=(?:---|#))(.*)\n\1 *$", re.MULTILINE | re.DOTALL)
_BEGINNING = re.compile(r"^(?:---\n(?:\w+:.*\n)+---|#{1,2} )", re.MULTILINE)


def plan_in(answer: str) -> str:
    """Without the fence or the greeting that an agent may put around it."""
    wrapped = _WRAPPED.search(answer)
    beginning = _BEGINNING.search(answer)
    if wrapped and beginning and wrapped.start() < beginning.start():
        return wrapped[2].strip() + "\n"
    return answer[beginning.start() if beginning else 0 :].strip() + "\n"


class Planning:
    def __init__(self, engine: Engine, turns: PhaseTurns) -> None:
        self._engine = engine
        self._turns = turns
        engine.turn_extensions.handlers[PLAN] = self._draft

    async def _draft(self, run: TurnRun) -> Outcome:
        campaign = await Campaign.get(id=run.turn.data["campaign"]).select_related("checkout")
        workspace = await self._turns.workspace_proof(campaign.checkout)
        request = planning_prompt(campaign, workspace.has_app)
        mistake = ""
        for _ in range(_TRIES):
            if not (outcome := await self._engine.prompter.prompt(run, request, again=run.turn.attempt > 1)).completed:
                return outcome
            answer = self._engine.redactor.mask(run.message.text)
            run.message.take_back(0)
            try:
                plan = await self._checked(run, answer, workspace)
            except InputError as error:
                mistake = str(error)
                request = f"That plan cannot be used. {mistake}\nAnswer with the whole plan again, fixed."
                continue

            async def keep(plan: str = plan) -> None:
                await Campaign.filter(id=campaign.id).update(plan=plan)

            run.on_commit.append(keep)
            run.message.say("The agent has drafted a plan.")
            return COMPLETED
        return failed(PLAN, f"The agent's drafts could not be used. {literal(mistake)}")

    async def _checked(self, run: TurnRun, answer: str, workspace: Proof) -> str:
        """Some agents write the file although they were asked to answer with it."""
        text = plan_in(answer)
        snapshot = run.snapshot
        if "\n## " not in f"\n{text}" and snapshot and "TASK.md" in snapshot.changed:
            blob = await self._engine.runner.read_file(as_checkout(run.session.checkout), "TASK.md", snapshot.commit)
            text = decode_text(await self._engine.blobs.get(blob), _SOURCE) if blob else text
        plan = parse_plan(text, _SOURCE)
        require_runnable(plan, workspace, _SOURCE)
        return plan.text
