"""Deciding approvals and keeping rules, in chat."""

import re

from hub.core.errors import InputError
from hub.core.markup import code_span, literal, shorten
from hub.core.turns import Asker
from hub.core.verbs import SHOWING, refuse_lone_verb
from hub.engine.policy import cards, question_cards
from hub.engine.policy.approvals import Approvals
from hub.engine.policy.remembered import RememberedRules
from hub.store.models import Approval
from hub.store.models.policy import ApprovalState


class PolicyCommands:
    """Handles `!approve`, `!deny` and `!rules`, and the buttons of an approval card."""

    def __init__(self, approvals: Approvals, rules: RememberedRules) -> None:
        self._approvals = approvals
        self._rules = rules

    async def clicked(self, asker: Asker, token: str) -> None:
        """Handles a click. There is no reply, because the card itself shows the result, even after a late click."""
        approval_id, _, word = token.partition(":")
        if word in cards.CHOICES and not await Approval.exists(id=approval_id[:32], question__isnull=False):
            await self._approvals.decide(approval_id[:32], cards.CHOICES[word][1], asker.name, asker.account)

    async def approve(self, asker: Asker, arguments: str) -> str:
        words = _words(arguments)
        state = ApprovalState.ALWAYS_ALLOWED if "always" in words else ApprovalState.ALLOWED
        return await self._decide(asker, " ".join(word for word in words if word != "always"), state)

    async def deny(self, asker: Asker, arguments: str) -> str:
        """Handles `!deny`. People add their reasons, and those words must not keep the denial from counting."""
        refuse_lone_verb("deny", arguments, SHOWING, typos=False)
        words = _words(arguments)
        begins_with_id = words and re.search("[0-9]|^[a-f]{6}$", words[0])
        approval_id = words.pop(0) if begins_with_id else ""
        ending = await self._decide(asker, approval_id, ApprovalState.DENIED)
        return f"{ending} The agent is not told why. Write that as a message of its own." if words else ending

    async def _decide(self, asker: Asker, approval_id: str, state: ApprovalState) -> str:
        approval = await (self._approvals.find(approval_id) if approval_id else self._only_request_here(asker))
        if approval.question and approval.state is ApprovalState.WAITING and state is not ApprovalState.DENIED:
            raise InputError(f"A yes does not answer this question. {question_cards.how_to_answer(approval)}")
        was_first = await self._approvals.decide(approval.id, state, asker.name, asker.account)
        ending = cards.ending(await self._approvals.find(approval.id))
        return ending if was_first else f"That was already settled. {ending}"

    async def _only_request_here(self, asker: Asker) -> Approval:
        """Returns the request that a command with no id means, or raises if that is not certain."""
        here = [each for each in await self._approvals.waiting() if asker.address in (each.address, each.notified)]
        if not here:
            raise InputError("Nothing is waiting for approval here. For a request elsewhere, add its id.")
        # A bare command written while the hub was down was meant for the card of that time.
        if len(here) > 1 or self._approvals.lapsed_at_start.pop(asker.address, here[0].request) != here[0].request:
            ids = ", ".join(f"`{each.id}`" for each in here)
            raise InputError(f"More than one request could be meant. Add the id from its card: {ids}.")
        return here[0]

    async def rules(self, asker: Asker, arguments: str) -> str:
        match arguments.lower().split():
            case ["remove", rule_id]:
                rule = await self._rules.remove(rule_id, asker.name)
                return f"Removed {code_span(shorten(rule.rule, 300))} from `{rule.workspace}`."
            case [] | ["list"]:
                lines = [
                    f"- `{rule.id}` in `{rule.workspace}`: {code_span(rule.rule)}, by {literal(rule.added_by)}"
                    for rule in await self._rules.listed()
                ]
                return "\n".join(lines) or "There are no stored rules. **Always allow** on a card adds one."
        raise InputError("Write `!rules`, or `!rules remove ID`.")


def _words(arguments: str) -> list[str]:
    """Splits the arguments, and strips the punctuation that comes with an id copied from a card."""
    return [word.strip("`.,:") for word in arguments.lower().split()]
