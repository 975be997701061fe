"""Takes people's answers to an agent's questions: from a button, a command or a plain reply."""

from hub.core.errors import InputError
from hub.core.questions import QuestionAnswer, read_answer
from hub.core.turns import Asker, Role
from hub.engine.policy import question_cards
from hub.engine.policy.approvals import Approvals, card_key
from hub.store.models import Approval, OutboxRow, Turn
from hub.store.models.policy import ApprovalState


class QuestionAnswers:
    """Takes the answers to an agent's questions. `Approvals` posts the cards and waits."""

    def __init__(self, approvals: Approvals) -> None:
        self._approvals = approvals

    async def take_reply(self, asker: Asker, text: str) -> str | None:
        """Takes a plain message as the answer, if one question waits in its thread and the message fits it."""
        if not self._approvals.has_questions:
            return None
        # The copy in `approvals.notify` takes no plain replies: that chat is also used for other requests.
        here = [each for each in await self._waiting() if each.address == asker.address]
        if len(here) != 1 or not await _may_answer(asker, here[0]):
            return None
        answer = await _read(here[0], asker, text)
        if answer and await self._approvals.answer(here[0].id, answer, asker.name, asker.account):
            return await self._ending(here[0])
        return None

    async def press(self, approval: Approval, word: str, by: str, account: str) -> bool:
        """Applies a press on one of the question's buttons. Returns False if the question was settled before."""
        question = question_cards.question_of(approval)
        if word == question_cards.SKIP:
            return await self._approvals.answer(approval.id, QuestionAnswer(), by, account)
        if word == question_cards.DONE:
            return await self._approvals.answer(approval.id, question_cards.answer_of(approval), by, account)
        if word not in map(str, range(len(question.options))):
            raise InputError(f"The question has no such option. {question_cards.how_to_answer(approval)}")
        if not question.multiple:
            return await self._approvals.answer(approval.id, QuestionAnswer((int(word),)), by, account)
        return await self._approvals.tick(approval.id, int(word))

    async def write(self, approval: Approval, text: str, by: str, account: str) -> bool:
        """Applies a typed answer. Returns False if the question was settled before."""
        answer = read_answer(question_cards.question_of(approval), text)
        return await self._approvals.answer(approval.id, _require_answer(answer, approval), by, account)

    async def clicked(self, asker: Asker, token: str) -> None:
        """Handles a click in chat. There is no reply, because the card itself shows the result."""
        approval_id, _, word = token.partition(":")
        approval = await Approval.get_or_none(id=approval_id[:32])
        if approval and approval.question:
            await _require_right(asker, approval)
            await self.press(approval, word, asker.name, asker.account)

    async def command(self, asker: Asker, arguments: str) -> str:
        """Handles `!answer [ID] TEXT`."""
        first, *rest = arguments.split(maxsplit=1) or [""]
        approval = await Approval.get_or_none(id=first.strip("`:").lower()[:32], question__isnull=False)
        text = "".join(rest) if approval else arguments
        approval = approval or await self._only_question_here(asker)
        await _require_right(asker, approval)
        if approval.state is ApprovalState.WAITING:
            answer = _require_answer(await _read(approval, asker, text), approval)
            if await self._approvals.answer(approval.id, answer, asker.name, asker.account):
                return await self._ending(approval)
        return f"That was already settled. {await self._ending(approval)}"

    async def _only_question_here(self, asker: Asker) -> Approval:
        here = [each for each in await self._waiting() if asker.address in (each.address, each.notified)]
        if not here:
            raise InputError("No question is waiting here. For one elsewhere, write `!answer ID TEXT`.")
        if len(here) > 1:
            ids = ", ".join(f"`{each.id}`" for each in here)
            raise InputError(f"More than one question could be meant. Add the id from its card: {ids}.")
        return here[0]

    async def _waiting(self) -> list[Approval]:
        return [each for each in await self._approvals.waiting() if each.question]

    async def _ending(self, approval: Approval) -> str:
        return question_cards.ending(await self._approvals.find(approval.id))


async def _may_answer(asker: Asker, approval: Approval) -> bool:
    """An approver may answer. So may the person whose request it is, unless the answer would allow a tool call."""
    if asker.role is not Role.ASKER:
        return True
    if asker.person is None or question_cards.question_of(approval).grants_permission:
        return False
    return await Turn.exists(id=approval.turn_id, person=asker.person)


async def _require_right(asker: Asker, approval: Approval) -> None:
    if not await _may_answer(asker, approval):
        asker.require(Role.APPROVER)


async def _read(approval: Approval, asker: Asker, text: str) -> QuestionAnswer | None:
    """Reads the text as an answer. Where numbers stand in for buttons, a card's numbers need not begin at 1."""
    card = await OutboxRow.get_or_none(key=card_key(approval, asker.address != approval.address))
    first_number = card.first_choice if card and card.first_choice else 1
    return read_answer(question_cards.question_of(approval), text, first_number)


def _require_answer(answer: QuestionAnswer | None, approval: Approval) -> QuestionAnswer:
    if answer is None:
        raise InputError(f"That does not answer the question. {question_cards.how_to_answer(approval)}")
    return answer
