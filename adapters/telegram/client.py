"""Bot API calls, with the SDK's errors turned into the hub's."""

import re
import warnings
from datetime import timedelta
from typing import Any
from urllib.parse import quote

from telegram import Bot
from telegram.error import BadRequest, ChatMigrated, Conflict, Forbidden, InvalidToken, RetryAfter, TelegramError

from adapters.telegram.guide import BAD_TOKEN, HAS_WEBHOOK
from adapters.telegram.settings import TelegramSettings
from adapters.telegram.transport import TelegramTransport
from hub.api import ChannelError, Clock, RateLimited, Undeliverable

Json = dict[str, Any]

_CALL_SECONDS = 30
_ADVICE_BY_CAUSE = {
    "kicked|not a member|chat not found|chat was deleted": "The bot is no longer in that chat. Add it again.",
    "blocked|can't initiate": "That person has to open the bot's chat and press Start.",
    "thread not found|topic_deleted": "The topic was deleted. Ask in another.",
    "topic_closed": "The topic is closed. Reopen it, or ask in another.",
}


class Misconfigured(ChannelError):
    """The bot's set-up is wrong, so retrying cannot help until a person fixes it."""


class TelegramRefusal(Undeliverable):
    """Telegram understood the call and refused it."""

    def __init__(self, reason: str) -> None:
        self._reason = reason
        advice = next(
            (_ADVICE_BY_CAUSE[case] for case in _ADVICE_BY_CAUSE if self.matches(case)),
            "Check that the bot may write in that chat.",
        )
        super().__init__(f"Telegram refused the message ({reason}). {advice}")

    def matches(self, pattern: str) -> bool:
        """Says whether the reason matches the pattern. The Bot API's refusals differ only in their wording."""
        return bool(re.search(pattern, self._reason, re.IGNORECASE))


class BecameSupergroup(Undeliverable):
    """The group became a supergroup, and `chat` is its new id."""

    def __init__(self, chat: str) -> None:
        super().__init__(f"The Telegram group became a supergroup. Use its new id, {chat}.")
        self.chat = chat


class TelegramClient:
    """Calls the Bot API.

    Results stay plain JSON, as the SDK's parsing is slow and fails a batch over one odd update.
    """

    def __init__(self, settings: TelegramSettings, clock: Clock) -> None:
        self._token = settings.token.get_secret_value()
        self._clock = clock
        self.transport = TelegramTransport(settings.api_url)
        base_url = f"{settings.api_url.rstrip('/')}/bot"
        self.files_url = f"{settings.api_url.rstrip('/')}/file/bot{self._token}"
        self._bot = Bot(self._token, base_url, request=self.transport, get_updates_request=self.transport)
        warnings.filterwarnings("ignore", r"Please use 'Bot\.\w+' instead of 'Bot\.do_api_request")
        warnings.filterwarnings("ignore", r".*`retry_after` will be of type")

    async def call(self, method: str, arguments: Json, seconds: float = _CALL_SECONDS) -> Any:
        try:
            async with self._clock.timeout(seconds):
                return await self._bot.do_api_request(method, dict(arguments))
        except TimeoutError:
            raise ChannelError(f"Telegram did not answer within {seconds:g} s. Check the network.") from None
        except TelegramError as error:
            raise self._translated(error) from None
        except (KeyError, TypeError):
            raise ChannelError("The server's answer is not the Bot API's. Check api_url.") from None

    def _translated(self, error: TelegramError) -> ChannelError:
        reason = error.message.replace(self._token, "…").replace(quote(self._token), "…")[:300]
        match error:
            case RetryAfter(retry_after=pause):
                return RateLimited(pause.total_seconds() if isinstance(pause, timedelta) else pause)
            case ChatMigrated():
                return BecameSupergroup(str(error.new_chat_id))
            case BadRequest() | Forbidden():
                return TelegramRefusal(reason)
            case InvalidToken():
                return Misconfigured(BAD_TOKEN)
            case Conflict() if "webhook" in reason.lower():
                return Misconfigured(HAS_WEBHOOK)
            case Conflict():
                return Misconfigured(
                    "Another program is polling this Telegram bot. Stop it, or make a separate bot with @BotFather."
                )
        return ChannelError(f"A call to Telegram failed ({reason}). If this continues, check the network and api_url.")
