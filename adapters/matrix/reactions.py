"""The bot's reactions: marks on people's messages, and buttons on its own.

A button is a reaction that carries its token. The room holds it, so a press is understood after a restart too.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from adapters.matrix.client import MatrixClient, MatrixRefusal
from adapters.matrix.events import ANNOTATION, BUTTON_TOKEN, REACTION, MatrixEvent
from hub.api import Block, BlockKind, Button, ChannelError, Clock, Document, Mark, RateLimited, Span, Style, retry

MARKS = {Mark.RECEIVED: "👀", Mark.WORKING: "✍️", Mark.DONE: "👍", Mark.NOT_DONE: "🤷"}
_BUTTON_EMOJI = {"Allow": "✅", "Always allow": "♾️", "Deny": "❌", "Stop": "🛑"}
"""Any other button is a reaction that reads as its label."""
_VARIATION_SELECTOR = "\ufe0f"
"""Clients differ in whether they add this to a key."""
_TRIES = 6


def button_reactions(buttons: Sequence[Button]) -> dict[str, str]:
    """Maps the reaction that stands for each button to the button's token."""
    return {_BUTTON_EMOJI.get(button.label, button.label): button.token for button in buttons}


def legend(buttons: Sequence[Button]) -> Document:
    """Builds the line that says what each reaction means."""
    meanings = [f"{_BUTTON_EMOJI.get(button.label, '')} {button.label}".lstrip() for button in buttons]
    return (Block(BlockKind.PARAGRAPH, (Span(f"React: {' · '.join(meanings)}", Style.ITALIC),)),) if buttons else ()


class MatrixReactions:
    """Sets the bot's reactions on a message, and finds the button that a person's reaction stands for."""

    def __init__(self, client: MatrixClient, clock: Clock) -> None:
        self._client = client
        self._clock = clock

    async def show(self, room: str, event_id: str, wanted: Mapping[str, str]) -> None:
        """Leaves the bot with exactly these keys on the message, each with its token, which may be empty."""
        missing = dict(wanted)
        for reaction in await self._own_reactions(room, event_id):
            key = reaction.content.relation.key
            if missing.get(key) == reaction.content.button_token:
                del missing[key]
            else:
                await self._change_reaction(partial(self._client.redact, room, reaction.event_id))
        for key, token in missing.items():
            content = {"m.relates_to": {"rel_type": ANNOTATION, "event_id": event_id, "key": key}, BUTTON_TOKEN: token}
            await self._change_reaction(partial(self._client.send, room, REACTION, content))

    async def token_of(self, room: str, event_id: str, key: str) -> str | None:
        for reaction in await self._own_reactions(room, event_id):
            if reaction.content.relation.key.rstrip(_VARIATION_SELECTOR) == key.rstrip(_VARIATION_SELECTOR):
                return reaction.content.button_token
        return None

    async def _own_reactions(self, room: str, event_id: str) -> list[MatrixEvent]:
        reactions = self._client.related(room, event_id, ANNOTATION)
        return [each async for each in reactions if each.sender == self._client.user and each.content.relation.key]

    async def _change_reaction(self, call: Callable[[], Awaitable[object]]) -> None:
        """Adds or removes a reaction.

        It never raises `RateLimited` or a refusal, which would mean that nothing was posted.
        """
        try:
            await retry(call, self._clock.sleep, on=RateLimited, tries=_TRIES)
        except MatrixRefusal:
            # The room forbids reactions. A card names the commands that do the same.
            return
        except RateLimited:
            raise ChannelError("The homeserver's rate limit is too low for reactions. Raise it for the bot.") from None
