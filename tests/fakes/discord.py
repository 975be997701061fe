"""Discord on loopback: one server, its people, and what they see."""

from collections import defaultdict

from aiohttp import web

from tests.fakes.discord_gateway import Gateway
from tests.fakes.discord_markup import read_markup
from tests.fakes.discord_rest import DIRECT, FORUM, PRIVATE_THREAD, PUBLIC_THREAD, Rest
from tests.fakes.platform import FakePlatform, Said, Shown

EPOCH_MS = 1_420_070_400_000
DEFAULT, REPLY = 0, 19


class FakeDiscord(FakePlatform):
    kind = "discord"
    token = "loopback.discord.token"
    user, colleague, stranger, bot, other_bot, role, guild, forum = (str(10**18 + number) for number in range(1, 9))
    rooms = tuple(str(10**18 + number) for number in range(100, 104))

    def __init__(self, clock=None, rate_limits=False):
        super().__init__(clock, rate_limits)
        self.gateway = Gateway(self)
        self.rest = Rest(self)
        self.content_intent = True
        self.denied = set()
        """Of `create_threads`, `send_in_threads` and `read_history`."""
        self.hidden = set()
        """The channels that the bot may not view."""
        self.acknowledgements = {}
        """Each click's id, and the bot's answer or None."""
        self.messages = defaultdict(dict)
        self.channels = {room: self._room(room, 0) for room in self.rooms} | {self.forum: self._room(self.forum, FORUM)}
        self._direct_chats = {}
        self._last_id = 0

    async def __aenter__(self):
        app = web.Application(client_max_size=25 * 2**20)
        app.add_subapp("/api/v10", self.rest.application())
        app.add_routes([web.get("/gateway", self.gateway.handle), web.get("/resume", self.gateway.handle)])
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *error):
        self.gateway.drop(resumable=False)
        await self._runner.cleanup()

    def settings(self):
        urls = {"api_url": f"http://{self._host}/api/v10", "gateway_url": f"ws://{self._host}/gateway"}
        return {"token": self.token, "allow": [self.user, self.colleague], **urls}

    @property
    def listening(self):
        return self.gateway.listening

    async def direct(self, text, user=None):
        user = user or self.user
        if user not in self._direct_chats:
            chat = self._direct_chats[user] = self._new_id()
            self.channels[chat] = {"id": chat, "type": DIRECT, "recipients": [self.person(user)]}
        return await self.say(self._direct_chats[user], text, user)

    async def mention(self, text, user=None, room=0):
        return await self.chatter(f"<@{self.bot}> {text}", user, room)

    async def chatter(self, text, user=None, room=0):
        return await self.say(self.rooms[room], text, user)

    async def follow_up(self, said, text, user=None, to=None, as_bot=False):
        if said.thread and said.thread not in self.channels:
            await self.open_thread(said.chat, said.thread, "Begun by a person")
        text = f"<@{to}> {text}" if to else text
        return await self.say(said.thread or said.chat, text, self.other_bot if as_bot else user)

    async def forum_post(self, text):
        thread = await self.open_thread(self.forum, self._new_id(), "A post")
        return await self.say(thread["id"], text, id=thread["id"])

    async def private_thread(self, text):
        thread = await self.open_thread(self.rooms[0], self._new_id(), "In private", PRIVATE_THREAD)
        return await self.say(thread["id"], text)

    async def say(self, channel_id, text, user=None, reply_to=None, **fields):
        message = self._new_message(channel_id, user or self.user, reply_to) | {"content": text, **fields}
        await self._publish(message)
        chat, thread = self._place(channel_id)
        is_direct = self.channels[chat]["type"] == DIRECT
        return Said(message["id"], chat, thread or (None if is_direct else message["id"]))

    async def click(self, shown, label, user=None):
        channel, interaction = self.channels[shown.thread or shown.chat], self._new_id()
        person = self.person(user or self.user)
        who = {"user": person} if channel["type"] == DIRECT else {"guild_id": self.guild, "member": _member(person)}
        self.acknowledgements[interaction] = None
        event = {
            "id": interaction,
            "token": f"token{interaction}",
            "type": 3,
            "version": 1,
            "application_id": self.bot,
            "channel": channel,
            "channel_id": channel["id"],
            "message": self.messages[channel["id"]][shown.id],
            "data": {"component_type": 2, "custom_id": shown.buttons[label]},
            "attachment_size_limit": 10 * 2**20,
        }
        await self.gateway.dispatch("INTERACTION_CREATE", event | who)
        return interaction

    async def drop_connections(self, resumable=True):
        self.gateway.drop(resumable)

    def remove(self, shown):
        super().remove(shown)
        del self.messages[shown.thread or shown.chat][shown.id]

    async def open_thread(self, parent, thread_id, name, kind=PUBLIC_THREAD):
        metadata = {"archived": False, "locked": False, "auto_archive_duration": 1440, "archive_timestamp": self._now()}
        thread = self.channels[thread_id] = {
            "id": thread_id,
            "type": kind,
            "guild_id": self.guild,
            "parent_id": parent,
            "name": name,
            "owner_id": self.user,
            "message_count": 0,
            "member_count": 1,
            "thread_metadata": metadata,
        }
        await self.gateway.dispatch("THREAD_CREATE", thread | {"newly_created": True})
        return thread

    async def set_archived(self, thread_id, archived, locked=False):
        thread = self.channels[thread_id]
        metadata = {"archived": archived, "locked": locked, "archive_timestamp": self._now()}
        thread = self.channels[thread_id] = thread | {"thread_metadata": thread["thread_metadata"] | metadata}
        await self.gateway.dispatch("THREAD_UPDATE", thread)

    async def post(self, channel, body, file):
        """The bot's own message."""
        reply_to = str(body["message_reference"]["message_id"]) if "message_reference" in body else None
        message = self._new_message(channel["id"], self.bot, reply_to)
        if file:
            urls = dict.fromkeys(("url", "proxy_url"), f"http://{self._host}/attachment")
            message["attachments"] = [{"id": self._new_id(), "filename": file[0], "size": len(file[1]), **urls}]
        self.shown.append(Shown(message["id"], *self._place(channel["id"]), file=file, reply_to=reply_to))
        self.show(message, body)
        await self._publish(message)
        return message

    def show(self, message, body):
        message.update({name: body[name] for name in ("components", "flags") if name in body})
        message["content"] = (body.get("content") or "").strip()
        shown = next(shown for shown in self.shown if shown.id == message["id"])
        reading = read_markup(message["content"])
        shown.text, shown.links, shown.code = reading.text, reading.links, reading.code
        shown.buttons = {b["label"]: b["custom_id"] for row in message["components"] for b in row["components"]}
        shown.history.append(shown.text)

    def person(self, user):
        is_bot = user in (self.bot, self.other_bot)
        return {"id": user, "username": f"user{user[-1]}", "discriminator": "0", "avatar": None, "bot": is_bot}

    def greeting(self, session):
        """As on Discord, archived threads and direct chats are left out. So is every `last_message_id`."""
        ready = {
            "user": self.person(self.bot),
            "guilds": [{"id": self.guild, "unavailable": True}],
            "application": {"id": self.bot, "flags": 0},
            "session_id": session,
            "resume_gateway_url": f"ws://{self._host}/resume",
        }
        threads = [channel for channel in self.channels.values() if "thread_metadata" in channel]
        guild = {
            "id": self.guild,
            "name": "Team",
            "unavailable": False,
            "owner_id": self.user,
            "member_count": 5,
            "roles": [
                {"id": self.guild, "name": "@everyone"},
                {"id": self.role, "name": "Nightdesk", "managed": True, "tags": {"bot_id": self.bot}},
            ],
            "members": [_member(self.person(self.bot)) | {"roles": [self.role]}],
            "channels": [channel for channel in self.channels.values() if "position" in channel],
            "threads": [thread for thread in threads if not thread["thread_metadata"]["archived"]],
        }
        return [("READY", ready), ("GUILD_CREATE", guild)]

    def _room(self, room, kind):
        return {"id": room, "type": kind, "guild_id": self.guild, "name": f"room{room[-1]}", "position": 0}

    def _place(self, channel_id):
        parent = self.channels[channel_id].get("parent_id")
        return (parent, channel_id) if parent else (channel_id, None)

    def _now(self):
        return self.clock.now().isoformat()

    def _new_id(self):
        self._last_id = max(self._last_id + 1, (int(self.clock.now().timestamp() * 1000) - EPOCH_MS) << 22 | 1)
        return str(self._last_id)

    def _new_message(self, channel_id, user, reply_to):
        message = {
            "id": self._new_id(),
            "channel_id": channel_id,
            "author": self.person(user),
            "type": DEFAULT,
            "timestamp": self._now(),
            "edited_timestamp": None,
            "tts": False,
            "pinned": False,
            "flags": 0,
            **{name: [] for name in ("attachments", "embeds", "components", "mentions", "mention_roles")},
            "mention_everyone": False,
        }
        if quoted := self.messages[channel_id].get(reply_to):
            reference = {"message_id": reply_to, "channel_id": channel_id}
            message |= {"type": REPLY, "message_reference": reference, "referenced_message": quoted}
        return message

    async def _publish(self, message):
        channel = self.channels[message["channel_id"]]
        self.messages[channel["id"]][message["id"]] = message
        if channel.get("thread_metadata", {}).get("archived"):
            await self.set_archived(channel["id"], False)
        if channel["id"] not in self.hidden:
            where = {} if channel["type"] == DIRECT else {"guild_id": self.guild}
            await self.gateway.dispatch("MESSAGE_CREATE", message | where)


def _member(person):
    return {"user": person, "roles": [], "joined_at": None, "flags": 0, "deaf": False, "mute": False}
