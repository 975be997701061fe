"""The turn in which an agent drafts a plan from a goal."""

import re

from hub.core.errors import InputError
from hub.core.markup import literal
from hub.core.redaction import Redactor
from hub.engine.turns.checkouts import as_checkout
from hub.engine.turns.outcome import COMPLETED, Outcome, failed
from hub.engine.turns.prompter import Prompter
from hub.engine.turns.run import TurnRun
from hub.execution.runner.protocol import Runner
from hub.features.campaigns.kinds import PLAN_TURN
from hub.features.campaigns.models import Campaign
from hub.features.campaigns.plan import parse_plan, require_runnable
from hub.features.campaigns.prompts import planning_prompt
from hub.features.verdicts.api import Verdicts
from hub.proof.checks import Proof
from hub.settings.textfiles import decode_text
from hub.store.blobs import Blobs

_TRIES = 3
_SOURCE = "The draft"
_WRAPPED = re.compile(r"^(`{3,}|~{3,})(?:markdown|md)? *\n(?=(?:---|#))(.*)\n\1 *$", re.MULTILINE | re.DOTALL)
_BEGINNING = re.compile(r"^(?:---\n(?:\w+:.*\n)+---|#{1,2} )", re.MULTILINE)


def extract_plan(answer: str) -> str:
    """Returns the plan in an agent's answer, without any code fence or greeting around it."""
    wrapped = _WRAPPED.search(answer)
    beginning = _BEGINNING.search(answer)
    if wrapped and beginning and wrapped.start() < beginning.start():
        return wrapped[2].strip() + "\n"
    return answer[beginning.start() if beginning else 0 :].strip() + "\n"


class Planner:
    """Has the agent draft a plan, and sends the draft back a few times if it cannot be run."""

    def __init__(
        self, verdicts: Verdicts, prompter: Prompter, runner: Runner, blobs: Blobs, redactor: Redactor
    ) -> None:
        self._verdicts = verdicts
        self._prompter = prompter
        self._runner = runner
        self._blobs = blobs
        self._redactor = redactor

    async def draft(self, run: TurnRun) -> Outcome:
        campaign = await Campaign.get(id=PLAN_TURN.payload(run.turn).campaign).select_related("checkout")
        workspace = await self._verdicts.workspace_proof(campaign.checkout)
        request = planning_prompt(campaign, workspace.has_app)
        mistake = ""
        for _ in range(_TRIES):
            outcome = await self._prompter.prompt(run, request, again=run.turn.attempt > 1)
            if not outcome.completed:
                return outcome
            answer = self._redactor.mask(run.message.text)
            run.message.take_back(0)
            try:
                plan = await self._validated_plan(run, answer, workspace)
            except InputError as error:
                mistake = str(error)
                request = f"That plan cannot be used. {mistake}\nAnswer with the whole plan again, fixed."
                continue

            async def store_plan(plan: str = plan) -> None:
                await Campaign.filter(id=campaign.id).update(plan=plan)

            run.on_commit.append(store_plan)
            run.message.say("The agent has drafted a plan.")
            return COMPLETED
        return failed(PLAN_TURN.name, f"The agent's drafts could not be used. {literal(mistake)}")

    async def _validated_plan(self, run: TurnRun, answer: str, workspace: Proof) -> str:
        """Returns the plan's text, or raises. Some agents write TASK.md instead of answering, so it is read too."""
        text = extract_plan(answer)
        snapshot = run.snapshot
        if "\n## " not in f"\n{text}" and snapshot and "TASK.md" in snapshot.changed:
            blob = await self._runner.read_file(as_checkout(run.session.checkout), "TASK.md", snapshot.commit)
            text = decode_text(await self._blobs.get(blob), _SOURCE) if blob else text
        plan = parse_plan(text, _SOURCE)
        require_runnable(plan, workspace, _SOURCE)
        return plan.text
