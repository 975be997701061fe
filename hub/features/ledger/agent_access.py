"""How an agent uses the ledger: it reads a summary in each prompt, and writes entries with a tool."""

from pydantic import Field

from hub.core.errors import InputError
from hub.engine.mcp.registry import Tool
from hub.engine.turns.run import ContextBlock, TurnRun
from hub.features.campaigns.api import LIVE, Campaign
from hub.features.ledger.models import Cause, EntryKind
from hub.features.ledger.service import Ledger, ledger_id_of
from hub.settings.fields import Table


class LedgerArguments(Table):
    """The arguments of the `ledger` tool."""

    kind: EntryKind
    text: str = Field(min_length=1, description="One line. Only the first 500 characters are kept.")
    reason: str = Field("", description="Needed for `phase` and `rejected`.")
    cause: Cause | None = Field(None, description="Needed for `phase`.")


class AgentLedger:
    """Gives a turn's agent the ledger of its session or campaign."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def tool(self) -> Tool[LedgerArguments]:
        description = (
            "Write to the work ledger, which outlives your context: the goal, the phase, the next step, "
            "an approach that you rejected and why, or an artifact. Use it on work of more than a few steps."
        )
        return Tool("ledger", description, LedgerArguments, self._write)

    async def prompt_block(self, run: TurnRun, is_fresh_session: bool) -> ContextBlock:
        lines = await self._ledger.summary(ledger_id_of(run.session))
        return ContextBlock("work ledger", "\n".join(lines) or "Empty.")

    async def _write(self, run: TurnRun, entry: LedgerArguments) -> str:
        ledger_id = ledger_id_of(run.session)
        if entry.kind in (EntryKind.GOAL, EntryKind.PHASE) and await Campaign.exists(id=ledger_id, status__in=LIVE):
            raise InputError("In a campaign, the hub keeps the goal and moves the phases.")
        await self._ledger.write(ledger_id, entry.kind, entry.text, entry.reason, entry.cause, by_agent=True)
        return "Written."
