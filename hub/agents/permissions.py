"""An agent's request for permission: what the call would do, and how the hub's answer is put."""

import asyncio
import logging
from pathlib import Path

from hub.agents import loose
from hub.agents.loose import Json
from hub.core.toolcalls import Effect, EffectKind, ToolCall
from hub.runners.turns import PermissionAnswer

_QWEN_MODE_SWITCH = "switch"

log = logging.getLogger(__name__)


class OpenRequest:
    def __init__(self, params: Json) -> None:
        self._options = [option for option in loose.tables(params, "options") if "optionId" in option]
        self.question: object = None
        """What was asked, in a form that can be compared."""
        self.allowed = False
        self.response: asyncio.Future[Json] = asyncio.get_running_loop().create_future()

    def answer(self, answer: PermissionAnswer) -> None:
        """Never `allow_always`, which would take later calls out of the hub's sight: without `allow_once` it is no."""
        allowing = self._of_kind("allow_once") if answer is PermissionAnswer.ALLOW else []
        allowing.sort(key=lambda option: _QWEN_MODE_SWITCH in f"{option['optionId']} {option.get('name')}".lower())
        self.allowed |= bool(allowing) and not self.response.done()
        if choices := allowing or self._of_kind("reject_once") or self._of_kind("reject_always"):
            self._respond({"outcome": "selected", "optionId": choices[0]["optionId"]})
        else:
            self.cancel()

    def cancel(self) -> None:
        self._respond({"outcome": "cancelled"})

    def _of_kind(self, kind: str) -> list[Json]:
        return [option for option in self._options if option.get("kind") == kind]

    def _respond(self, outcome: Json) -> None:
        if not self.response.done():
            self.response.set_result({"outcome": outcome})


def assess(call: ToolCall, workspace: Path, hub_home: Path) -> tuple[Effect, ...]:
    """Blocks: it loads the shell parser and looks at files."""
    try:
        from hub.effects.calls import assess_call
        from hub.effects.place import Place

        return tuple(assess_call(call, Place(workspace, Path.home(), hub_home)))
    except Exception:
        log.exception("A tool call could not be assessed.")
        return (Effect(EffectKind.UNRESOLVED, "could not be assessed", call.command or call.name or call.kind),)
