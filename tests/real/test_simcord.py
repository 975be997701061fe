"""The Discord adapter against simcord, a model of Discord that others wrote."""

import asyncio
from contextlib import asynccontextmanager
from contextvars import copy_context
from dataclasses import replace

import discord
import pytest
import simcord

from adapters.discord import ADAPTER
from adapters.discord.client import DiscordClient
from hub.api import Address, Addressee, Button, MessageGone, Post, Upload
from hub.engine.inbox.people import People
from hub.engine.outbox.markdown import parse_markdown
from hub.engine.outbox.splitting import split_document
from hub.testing import RecordingHost, until
from tests.kit.hub import settled
from tests.kit.scripts import script

pytestmark = pytest.mark.real

TOKEN = "not-a-token"


class Simulation:
    """simcord logs a client in and feeds it by itself, with no socket. So the adapter's own login only waits."""

    def __init__(self, monkeypatch):
        self.clients = asyncio.Queue()
        login = DiscordClient.login

        async def wait_to_be_attached(client, token):
            if token != TOKEN:
                return await login(client, token)
            self.clients.put_nowait(client)
            return await asyncio.Event().wait()

        monkeypatch.setattr(DiscordClient, "login", wait_to_be_attached)
        self.host = RecordingHost("discord")
        self.channel = ADAPTER.create(ADAPTER.settings(token=TOKEN), self.host)
        self._run = None

    async def start(self):
        self._run = asyncio.create_task(self.channel.run())
        return await self.clients.get()

    async def stop(self):
        self._run.cancel()
        await asyncio.wait([self._run])

    def furnish(self, env):
        self.env = env
        self.host.clock.now = env.now
        guild = env.create_guild()
        self.room = guild.create_text_channel("general")
        self.ada = guild.add_member(env.create_user("ada"))

    async def ask(self, text):
        await self.ada.send(self.room, f"{self.env.bot.user.mention} {text}")
        return await self.host.wait_for(text)


@asynccontextmanager
async def simulation(monkeypatch):
    """Not a fixture, as simcord must be entered and left in one task."""
    sim = Simulation(monkeypatch)
    async with simcord.run(await sim.start()) as env:
        sim.furnish(env)
        await env.settle()
        yield sim
        await sim.stop()


def written(thread):
    return [message for message in thread.history() if message.type is discord.MessageType.default]


async def test_a_mention_is_answered_in_its_thread_and_the_answer_edited(monkeypatch):
    async with simulation(monkeypatch) as sim:
        asked = await sim.ask("what broke?")
        assert (asked.text, asked.addressee, asked.sender.id) == ("what broke?", Addressee.HUB, str(sim.ada.id))
        post = Post("key", asked.address, parse_markdown("Looking"))
        message_id = await sim.channel.send(post)
        await sim.channel.edit(replace(post, document=parse_markdown("The **build**, @everyone")), message_id)
        [thread] = sim.room.threads
        assert (thread.name, asked.address) == ("what broke?", Address("discord", str(sim.room.id), str(thread.id)))
        assert [(m.content, m.mention_everyone) for m in written(thread)] == [("The **build**, @everyone", False)]

        await sim.ada.send(thread, "and why?")
        assert (await sim.host.wait_for("and why?")).address == asked.address
        await sim.channel.delete(asked.address, message_id)
        with pytest.raises(MessageGone):
            await sim.channel.edit(post, message_id)


async def test_a_long_answer_and_a_file_are_accepted(monkeypatch):
    async with simulation(monkeypatch) as sim:
        asked, channel = await sim.ask("show me"), sim.channel
        lines = [f"line {number} 🙂" for number in range(600)]
        document = parse_markdown("```\n" + "\n".join(lines) + "\n```")
        for number, part in enumerate(split_document(document, channel.measure, channel.capabilities.max_length)):
            await channel.send(Post(f"key{number}", asked.address, part))
        await channel.send(Post("file", asked.address, upload=Upload("log.txt", "text/plain", b"log")))
        *parts, file = written(sim.room.threads[0])
        assert [line for part in parts for line in part.content.split("\n")[1:-1]] == lines
        assert [(attachment.filename, attachment.size) for attachment in file.attachments] == [("log.txt", 3)]


async def test_a_click_is_stored_and_acknowledged(monkeypatch):
    async with simulation(monkeypatch) as sim:
        asked = await sim.ask("deploy")
        await sim.channel.send(Post("key", asked.address, parse_markdown("Sure?"), (Button("Allow", "allow:1"),)))
        result = await sim.ada.click(sim.room.threads[0].last_message, label="Allow")
        assert result.acknowledged
        assert [(click.token, click.address) for click in sim.host.clicks] == [("allow:1", asked.address)]


async def test_history_yields_a_doubtful_post_and_what_was_missed(monkeypatch):
    async with simulation(monkeypatch) as sim:
        asked, since = await sim.ask("first"), sim.env.now()
        message_id = await sim.channel.send(post := Post("key", asked.address, parse_markdown("answer")))
        assert await sim.channel.find(post, since, []) == message_id
        assert await sim.channel.find(post, since, [message_id]) is None

        await sim.stop()
        missed = [f"missed {number}" for number in range(250)]
        for text in missed:
            sim.env.backend.create_message(int(asked.address.thread), sim.ada.id, text, broadcast=False)
        new_room = sim.room.guild.create_text_channel("made meanwhile")
        sim.env.backend.create_message(new_room.id, sim.ada.id, "elsewhere", broadcast=False)
        await sim.env.restart_bot(await sim.start())
        assert [m.text for m in sim.host.deliveries if m.address == asked.address] == ["first", *missed]
        assert sim.host.heard("elsewhere").address.chat == str(new_room.id)


async def test_the_whole_hub_streams_an_answer_and_takes_a_follow_up(monkeypatch, office):
    sim = Simulation(monkeypatch)
    office.settings["channels"]["discord"] = {"token": TOKEN, "speed": 100}
    # simcord attaches, and hands out a person's id, only once the hub is up.
    monkeypatch.setattr("hub.engine.inbox.channels._FIRST_TRY", 0)
    monkeypatch.setattr(People, "admits", lambda _, channel, user: user == str(sim.ada.id))
    async with office.running() as hub, simcord.run(await sim.clients.get()) as env:
        # simcord stops time for whatever the bot's events start, so the hub takes them in a context of its own.
        receive, context = hub.inbox.receive, copy_context()
        hub.inbox.receive = lambda event: asyncio.Task(receive(event), context=context.copy())
        sim.furnish(env)
        await env.settle()
        # Written past simcord's own `send`, which would wait until the hub had nothing left to do.
        steps = script({"say": "Looking."}, {"wait_for": "go"}, {"say": " The **build**, @everyone."})
        env.backend.create_message(sim.room.id, sim.ada.id, f"{env.bot.user.mention} {steps}")
        [thread] = await until(lambda: sim.room.threads)
        await until(lambda: any("Looking." in message.content for message in written(thread)))
        (office.shop / "go").touch()
        env.backend.create_message(thread.id, sim.ada.id, "and why?")
        await office.prompted(2)
        await settled()
        answers = [(message.content, message.mention_everyone) for message in written(thread) if message.author.bot]
    assert answers == [("Looking. The **build**, @everyone.", False), ("echo: and why?", False)]
