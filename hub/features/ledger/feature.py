"""The ledger in each prompt, in chat, and as the agent's tool."""

from pydantic import Field

from hub.core.commands import Command, Topic
from hub.core.errors import InputError
from hub.core.markup import literal
from hub.core.turns import Asker
from hub.engine.engine import Engine
from hub.engine.feature import Feature
from hub.engine.mcp.registry import Tool
from hub.engine.turns.run import ContextBlock, TurnRun
from hub.features.campaigns.api import LIVE, Campaign
from hub.features.ledger.book import Ledger, book_of
from hub.features.ledger.models import Cause, EntryKind
from hub.settings.fields import Table


class NewEntry(Table):
    kind: EntryKind
    text: str = Field(min_length=1, description="One line. Only the first 500 characters are kept.")
    reason: str = Field("", description="Needed for `phase` and `rejected`.")
    cause: Cause | None = Field(None, description="Needed for `phase`.")


class LedgerFeature:
    def __init__(self, engine: Engine) -> None:
        self.ledger = Ledger(engine.redactor, engine.clock)
        self._sessions = engine.sessions
        engine.commands.add(
            Command("ledger", "Show the goal, the next step, and what was tried", self._show), topic=Topic.WORK
        )
        engine.turn_extensions.context.append(self._block)
        description = (
            "Write to the work ledger, which outlives your context: the goal, the phase, the next step, "
            "an approach that you rejected and why, or an artifact. Use it on work of more than a few steps."
        )
        engine.tools.add(Tool("ledger", description, NewEntry, self._write))

    async def _block(self, run: TurnRun, fresh: bool) -> ContextBlock:
        return ContextBlock("work ledger", "\n".join(await self.ledger.summary(book_of(run.session))) or "Empty.")

    async def _write(self, run: TurnRun, entry: NewEntry) -> str:
        book = book_of(run.session)
        if entry.kind in (EntryKind.GOAL, EntryKind.PHASE) and await Campaign.exists(id=book, status__in=LIVE):
            raise InputError("In a campaign, the hub keeps the goal and moves the phases.")
        await self.ledger.write(book, entry.kind, entry.text, entry.reason, entry.cause, by_agent=True)
        return "Written."

    async def _show(self, asker: Asker, arguments: str) -> str:
        """A live campaign's, else the session's, else that of the last campaign here."""
        campaigns = Campaign.filter(address=asker.address).order_by("-created_at")
        live = await campaigns.filter(status__in=LIVE).first()
        session = await self._sessions.current(asker.address)
        lines = await self.ledger.summary(book_of(session)) if session and not live else []
        if not lines and (campaign := live or await campaigns.first()):
            lines = await self.ledger.summary(campaign.id)
        return "\n".join(f"- {literal(line)}" for line in lines) or "The work ledger is empty."


def build(engine: Engine) -> Feature:
    return Feature(name="ledger", provides=[LedgerFeature(engine).ledger])
