"""Slash commands and clicks."""

from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import partial

from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack.content import content
from adapters.slack.cursors import SlackCursors
from adapters.slack.errors import NotInChat, translated
from adapters.slack.inbound import Json, read_clicks, read_command
from adapters.slack.names import Names
from adapters.toolkit import desk
from adapters.toolkit.errands import ActionResult, Errands
from hub.api import ChannelError, ChannelHost, Inbound, Post, Undeliverable, proxy_for

PROBE_SECONDS = 1
NOT_INVITED = (
    "The bot is not in this conversation, so it cannot answer here. Add it with /invite, or write to it directly."
)


class SlackInteractions:
    def __init__(self, host: ChannelHost, client: AsyncWebClient, cursors: SlackCursors, names: Names) -> None:
        self._host = host
        self._client = client
        self._cursors = cursors
        self._names = names
        self._errands = Errands(host.clock)

    async def close(self) -> None:
        await self._errands.close()

    async def click(self, payload: Json) -> ActionResult:
        """Slack sends one action in each payload."""
        if not (click := next(read_clicks(self._host.name, payload), None)):
            return ActionResult()
        store = partial(self._host.receive, replace(click, sender=self._names.of(click.sender)))
        return await self._errands.attempt(click.key, store, partial(self._tell, payload))

    async def command(self, payload: Json) -> ActionResult:
        typed = read_command(self._host.name, payload)
        if not self._host.admits(typed.sender.id):
            return ActionResult(desk.refusal(typed.sender.id))
        store = partial(self._store, self._names.signed(typed))
        return await self._errands.attempt(typed.key, store, partial(self._tell, payload))

    async def _store(self, typed: Inbound) -> None:
        try:
            if command := desk.as_command(self._host, typed.text):
                await self._check_membership(typed.address.chat)
                await self._host.receive(replace(typed, text=command, chat_wide=True))
            else:
                await self._ask(typed)
        except NotInChat:
            raise Undeliverable(NOT_INVITED) from None

    async def _check_membership(self, chat: str) -> None:
        """A command can be typed where the bot cannot answer. Any other failure here must not hold up a `stop`."""
        try:
            async with self._host.clock.timeout(PROBE_SECONDS):
                with translated():
                    await self._client.conversations_history(channel=chat, limit=1)
        except (ChannelError, TimeoutError) as error:
            if isinstance(error, NotInChat):
                raise

    async def _ask(self, question: Inbound) -> None:
        chat = question.address
        sender = question.sender
        root = content(Post("", chat, desk.quotation(sender.name or sender.id, question.text)))
        with translated():
            posted = await self._client.chat_postMessage(
                channel=chat.chat, text=root["text"], parse=root["parse"], unfurl_links=False, unfurl_media=False
            )
        ts = str(posted["ts"])
        try:
            self._cursors.meet(chat, Decimal(ts))
            await self._cursors.save()
            await self._host.receive(
                replace(question, address=chat if question.private else replace(chat, thread=ts), id=ts)
            )
        except Exception:
            # Left there, it would look as if it had been taken.
            with suppress(ChannelError), translated():
                await self._client.chat_delete(channel=chat.chat, ts=ts)
            raise

    async def _tell(self, payload: Json, text: str) -> None:
        """This URL works where the bot is not a member, and takes no token."""
        url = payload["response_url"]
        notice = {**privately(text), "replace_original": False}
        if session := self._client.session:
            (await session.post(url, json=notice, proxy=proxy_for(url), raise_for_status=True)).release()


def privately(text: str) -> dict[str, str]:
    return {"response_type": "ephemeral", "text": text}
