"""Works out what a tool call would do, for the policy."""

import logging
import os
from pathlib import Path

from hub.core.toolcalls import Effect, EffectKind, ToolCall
from hub.execution.shell_analysis.scratch import ScratchSpace

log = logging.getLogger(__name__)


def assess(
    call: ToolCall, workspace: Path, hub_home: Path, scratch: ScratchSpace, plans: Path | None = None
) -> tuple[Effect, ...]:
    """Returns the effects that the call would have. `plans` is the folder for the agent's own plans.

    This call blocks, as it loads the shell parser and looks at files.
    """
    try:
        from hub.execution.shell_analysis.calls import assess_call
        from hub.execution.shell_analysis.location import CallLocation

        if plans and _only_touches_plans(call, plans, hub_home):
            return (Effect(EffectKind.READ, "only plans", f"{call.kind} {call.paths[0]}"),)
        return tuple(assess_call(call, CallLocation(workspace, Path.home(), hub_home, scratch)))
    except Exception:
        log.exception("A tool call could not be assessed.")
        return (Effect(EffectKind.UNRESOLVED, "could not be assessed", call.command or call.name or call.kind),)


def _only_touches_plans(call: ToolCall, plans: Path, hub_home: Path) -> bool:
    """Returns whether the call only reads or edits plans, which lie in the hub's otherwise forbidden home.

    A path that leads elsewhere through a symbolic link does not count.
    """
    if call.kind not in ("read", "edit") or call.command or not call.paths:
        return False
    folder = hub_home.resolve() / plans.relative_to(hub_home)
    files = [Path(os.path.realpath(path)) for path in call.paths]
    return all(file.parent == folder and file.suffix == ".md" for file in files)
