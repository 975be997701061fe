"""Keeps what a pull request says of its proof true: its description, its draft state and its commit's status."""

from dataclasses import dataclass

from hub.core.markup import literal
from hub.engine.engine import Engine
from hub.features.pull_requests.description import describe, verdict_of, why_draft
from hub.features.pull_requests.forge import Forge, Pull
from hub.features.pull_requests.models import PullRequest
from hub.features.pull_requests.story import Story, story_of
from hub.features.verdicts.api import Judgement, report_link
from hub.store.models import Turn


@dataclass(frozen=True)
class Statement:
    """What the hub can say of one commit."""

    story: Story
    judgement: Judgement | None
    commit: str

    @property
    def doubt(self) -> str:
        return why_draft(self.story, self.judgement)

    def standing(self, pull: Pull) -> str:
        """For the thread."""
        if pull.is_draft == bool(self.doubt):
            return f"It is a draft, because {literal(self.doubt)}." if self.doubt else "It carries the hub's proof."
        if self.doubt:
            return f"It is not proven, because {literal(self.doubt)}. GitHub would not make it a draft."
        return "It carries the hub's proof. GitHub would not mark it as ready for review, so do that there."


async def last_verdict(checkout_id: str, tree: str) -> Judgement | None:
    """A look at a deployed app names a tree too, but has run none of it."""
    for judgement in await Judgement.filter(checkout=checkout_id, tree=tree).order_by("-at"):
        turn = await Turn.get_or_none(id=judgement.turn)
        if turn and not turn.data.get("url"):
            return judgement
    return None


class Proposer:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def body(self, statement: Statement) -> str:
        story = statement.story
        judgement = statement.judgement
        return self._engine.redactor.mask(describe(story, judgement, statement.commit, self._report(judgement)))

    async def set_status(self, forge: Forge, checkout_id: str, statement: Statement) -> None:
        """The last step. Until it is taken, `restate` takes them all again."""
        words = f"Not proven: {statement.doubt}" if statement.doubt else "Passed the hub's checks"
        verdict = verdict_of(statement.story, statement.judgement)
        report = self._report(statement.judgement)
        await forge.set_status(statement.commit, verdict, self._engine.redactor.mask(words), report)
        await PullRequest.filter(checkout=checkout_id).update(stated_at=self._engine.clock.now())

    async def restate(self, forge: Forge, row: PullRequest, pull: Pull) -> str | None:
        """Where the forge has not heard the last verdict on the pushed commit. Gives what is news to the thread."""
        judgement = await last_verdict(row.checkout, row.tree)
        if row.stated_at and not (judgement and judgement.at > row.stated_at):
            return None
        statement = Statement(await story_of(self._engine, row.checkout, row.asker), judgement, row.pushed)
        updated = await forge.update(row.number, self.body(statement), draft=bool(statement.doubt))
        await self.set_status(forge, row.checkout, statement)
        return statement.standing(updated) if pull.is_draft != bool(statement.doubt) else None

    def _report(self, judgement: Judgement | None) -> str | None:
        public_url = self._engine.settings.server.public_url
        return report_link(public_url, judgement) if public_url and judgement else None
