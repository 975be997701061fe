"""`!dashboard`, and whether a member's sign-in still holds, and in what role."""

import asyncio
import logging
from dataclasses import replace

from hub.core.abilities import ReachesPeople
from hub.core.address import Address
from hub.core.commands import Command, Topic
from hub.core.errors import InputError
from hub.core.events import MemberRemoved
from hub.core.messages import Reply
from hub.core.turns import Asker, Audience
from hub.engine.engine import Engine
from hub.engine.http.viewer import Viewer

log = logging.getLogger(__name__)

_PATIENCE = 20
_ASK_IN_PRIVATE = "I could not open a direct chat with you. Write `!dashboard` to me in private."


class SigningIn:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        engine.access.members = self
        engine.events.subscribe(
            MemberRemoved, lambda event: engine.access.revoke_codes(f"{event.channel}:{event.user}")
        )
        engine.commands.add(
            Command("dashboard", "Get your link to the dashboard, in private", self._send_link), topic=Topic.TEAM
        )

    async def membership_of(self, viewer: Viewer) -> str | None:
        return await self._engine.people.membership_of(viewer.channel, viewer.user, viewer.name)

    async def signed_in(self, viewer: Viewer, membership: str) -> Viewer | None:
        people = self._engine.people
        if not await people.has_membership(viewer.channel, viewer.user, membership):
            return None
        if not (role := people.role_of(viewer.channel, viewer.user)):
            return None
        return replace(viewer, role=role, person=await people.person_of(viewer.channel, viewer.user, viewer.name))

    async def _send_link(self, asker: Asker, arguments: str) -> str:
        if not self._engine.people.admits(asker.address.channel, asker.user):
            raise InputError("You have no account in this chat. The operator gets a link with `nightdesk link`.")
        if asker.audience is Audience.PRIVATE:
            return self._invitation(asker)
        direct = await self._direct_chat(asker)
        await self._engine.outbox.put(f"dashboard:{asker.key}", direct, Reply(self._invitation(asker)))
        return "Your link goes to our direct chat. If it does not arrive, write `!dashboard` to me there."

    async def _direct_chat(self, asker: Asker) -> Address:
        try:
            async with asyncio.timeout(_PATIENCE):
                channel = await self._engine.links[asker.address.channel].channel()
                if isinstance(channel, ReachesPeople):
                    return await channel.direct_chat(asker.user)
        except Exception as error:
            log.warning("No direct chat with %s could be opened: %r", asker.account, error)
        raise InputError(_ASK_IN_PRIVATE)

    def _invitation(self, asker: Asker) -> str:
        link = self._engine.server.link_for_chat(Viewer(asker.address.channel, asker.user, asker.name or asker.user))
        text = f"<{link}>\n\nThis link signs you in to the dashboard, once and within a day. Give it to nobody else."
        if self._engine.settings.server.public_url:
            return text
        return f"{text} It opens only on the hub's own machine, until `server.public_url` is set."
