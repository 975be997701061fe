"""`!campaign`, its buttons, and messages in a campaign's thread."""

import difflib
import re
from collections.abc import Sequence

from hub.core.commands import Command, Topic
from hub.core.errors import InputError
from hub.core.markup import literal, shorten
from hub.core.messages import File
from hub.core.turns import Asker, Audience, Role
from hub.core.verbs import lone_verb
from hub.engine.engine import Engine
from hub.features.campaigns import messages
from hub.features.campaigns.control import ACTIONS, Campaigns
from hub.features.campaigns.models import LIVE, Campaign, CampaignStatus
from hub.features.campaigns.notifier import spent_on
from hub.features.campaigns.runner import CampaignRunner

_LISTED = 20
_CONTROL = re.compile(rf"(status|{'|'.join(ACTIONS)})(?: +`?(c[0-9a-f]{{8}})`?)?(?: +([0-9]{{1,3}}))?")
_FILE = re.compile(
    r"""(?:start|run) +(?:[`"'](.+)[`"']|(.+\.(?:md|markdown|txt)))|start +(\S+)|`?(\S+\.md)`?""", re.IGNORECASE
)
"""`start with the login page` is a goal."""
_WORDS = (*ACTIONS, "status", "list", "help", "start", "stop", "abort", "continue")
_ARGUMENTS = "start FILE | GOAL | list | status | pause | resume | retry | sign-off | cancel"
_USAGE = (
    "Write `!campaign start FILE` for a plan in the workspace, or `!campaign` and a goal to have one drafted. "
    "Then there are `status`, `list`, `pause`, `resume`, `retry`, `sign-off` and `cancel`."
)
_NOTED = {
    CampaignStatus.PLANNING: "Noted. The plan is being drafted again.",
    CampaignStatus.RUNNING: "Noted. The work under way begins again with this, and every later turn gets it too.",
    CampaignStatus.PAUSED: "Noted for the campaign. `!campaign resume` goes on, and `!campaign cancel` ends it.",
    CampaignStatus.PARKED: "Noted for the campaign. `!campaign retry` goes on, and `!campaign cancel` ends it.",
}
_EXAMPLES = ("start docs/TASK.md", "add a page that lists the orders", "sign-off 2")


class CampaignCommands:
    def __init__(self, engine: Engine, campaigns: Campaigns, runner: CampaignRunner) -> None:
        self._campaigns = campaigns
        self._runner = runner
        summary = "Run work in phases that advance only on proof"
        engine.commands.add(
            Command("campaign", summary, self._command, _ARGUMENTS, examples=_EXAMPLES), topic=Topic.UNATTENDED
        )
        engine.commands.add_button(messages.BUTTON_PREFIX, self._click)
        engine.dispatcher.takers.append(self._steer)

    async def _command(self, asker: Asker, arguments: str) -> str | None:
        words = arguments.lower().replace("sign off", "sign-off").replace("signoff", "sign-off")
        if words == "list":
            return await self._list(asker)
        if control := _CONTROL.fullmatch(words):
            campaign_id = control[2] or await self._the_one_here(asker, control[1])
            board = await self._campaigns.board(campaign_id)
            if board.campaign.asker.audience is Audience.PRIVATE and board.campaign.address != asker.address:
                raise InputError("That campaign belongs to a private chat. Use that chat, or `nightdesk campaign`.")
            if control[1] == "status":
                return messages.status_text(board, await spent_on(campaign_id), with_reasons=True)
            if control[1] not in ("pause", "cancel") or board.campaign.asker.person != asker.person:
                asker.require(Role.APPROVER)
            return await self._campaigns.act(campaign_id, control[1], asker.name, int(control[3] or 0) or None)
        if named := _FILE.fullmatch(arguments):
            name = next(filter(None, named.groups()))
            await self._campaigns.start(asker, await self._campaigns.read_plan(asker, name), name)
        elif _is_a_slip(words.split()) or lone_verb(words):
            return _USAGE
        else:
            await self._campaigns.draft(asker, arguments)
        return None

    async def _click(self, asker: Asker, token: str) -> None:
        """A click on a request that has since been answered or replaced does nothing."""
        if clicked := re.fullmatch(r"(\w{1,32}):([0-9]{1,6}):([a-z-]+)(?: ([0-9]{1,3}))?", token):
            campaign_id, notice, action, number = clicked.groups()
            if await Campaign.filter(id=campaign_id, notices=int(notice), status__in=LIVE).exclude(notice="").exists():
                await self._campaigns.act(campaign_id, action, asker.name, int(number) if number else None)

    async def _the_one_here(self, asker: Asker, action: str) -> str:
        here = await Campaign.filter(address=asker.address).order_by("-created_at").limit(_LISTED)
        live = [campaign for campaign in here if campaign.status in LIVE]
        if not here:
            raise InputError(f"There is no campaign here. `!campaign list` shows others, for `!campaign {action} ID`.")
        if len(live) > 1:
            raise InputError(f"Several campaigns are here. Add an id: {', '.join(f'`{each.id}`' for each in live)}.")
        return (live or here)[0].id

    async def _list(self, asker: Asker) -> str:
        latest = await Campaign.all().order_by("-created_at").limit(_LISTED * 5)
        visible = [each for each in latest if each.asker.audience is Audience.SHARED or each.address == asker.address]
        lines = [f"- `{each.id}` {each.status}: {literal(shorten(each.title, 80))}" for each in visible[:_LISTED]]
        return "\n".join(lines) or "There are no campaigns yet."

    async def _steer(self, asker: Asker, text: str, files: Sequence[File]) -> str | None:
        live = Campaign.filter(address=asker.address, status__in=LIVE).order_by("-created_at")
        if self._runner.is_idle or not (campaign := await live.first()):
            return None
        board = await self._campaigns.steer(campaign.id, asker, text, files)
        return _NOTED.get(board.campaign.status, "The campaign has just ended. Send that again.")


def _is_a_slip(words: list[str]) -> bool:
    """`!campaign stop` or `!campaign cancle now` must not set an agent to work on that goal."""
    return not words or (len(words) <= 2 and bool(difflib.get_close_matches(words[0], _WORDS, cutoff=0.8)))
