"""Runs the hooks, from the settings and from plug-ins, over a message."""

import logging
from dataclasses import dataclass

from hub.core.clock import Clock
from hub.core.hooks import Answer, Hook, HookResult, Inject, Reject, Replace
from hub.core.turns import Asker
from hub.core.typography import single_spaces, straight_quotes
from hub.settings.schema import HookSettings, Settings

log = logging.getLogger(__name__)

LONGEST_HOOK = 30
"""Seconds that a hook may take over one message."""


@dataclass(frozen=True, slots=True)
class PassedMessage:
    """A message that the hooks have let through, with the context that they added."""

    text: str
    context: tuple[str, ...]


class Hooks:
    """Runs the hooks from the settings, and then those of plug-ins, over each message."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._hooks: list[Hook] = []

    def add(self, hook: Hook) -> None:
        self._hooks.append(hook)

    async def run(self, asker: Asker, text: str) -> PassedMessage | Answer:
        context = []
        for hook in (*map(_from_settings, self._settings.hooks), *self._hooks):
            result = await self._call(hook, asker, text)
            match result:
                case Answer():
                    return result
                case Reject():
                    return Answer(result.reason or "A hook rejected this message.")
                case Replace():
                    text = result.text
                case Inject():
                    context.append(result.text)
        return PassedMessage(text, tuple(context))

    async def _call(self, hook: Hook, asker: Asker, text: str) -> HookResult:
        """Calls one hook. A hook may be a guard, so one that fails rejects the message."""
        try:
            async with self._clock.timeout(LONGEST_HOOK):
                result: object = await hook(asker, text)
            if isinstance(result, Answer | Reject | Replace | Inject | None):
                return result
            log.error("The hook %r returned %r, which is not a hook's result.", hook, result)
        except Exception:
            log.exception("The hook %r failed.", hook)
        return Reject("A hook failed, so this message did not reach the agent. The hub's log has the cause.")


def _from_settings(settings: HookSettings) -> Hook:
    async def hook(asker: Asker, text: str) -> HookResult:
        if not settings.match.search(text) and not settings.match.search(straight_quotes(single_spaces(text))):
            return None
        if settings.reply is not None:
            return Answer(settings.reply)
        if settings.replace is not None:
            return Replace(settings.match.sub(settings.replace, text))
        if settings.inject is not None:
            return Inject(settings.inject)
        return Reject(settings.reject if isinstance(settings.reject, str) else "")

    return hook
