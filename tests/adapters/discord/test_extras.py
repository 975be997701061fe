import pytest
from yarl import URL

from adapters.discord.commands import CURSOR, PERMISSIONS
from hub.api import CommandInfo, Mark, Undeliverable
from hub.testing import running_channel, until


async def test_the_command_is_registered_only_when_it_changed(fake, host):
    for stored, registrations in [(None, 1), (None, 1), ("an older definition", 2)]:
        host.saved |= {CURSOR: stored} if stored else {}
        async with running_channel(fake, host):
            await fake.direct(f"round {host.connections}")
            await host.wait_for(f"round {host.connections}")
            await until(lambda stored=stored: host.saved.get(CURSOR) not in (None, stored))
        assert fake.interactions.registrations == registrations
    [command] = fake.interactions.registered
    assert (command["name"], [option["autocomplete"] for option in command["options"]]) == ("desk", [True])


async def test_the_invite_link_asks_for_the_permissions(fake, host, channel):
    query = URL(host.announcements[0].split()[-1]).query
    assert dict(query) == {"client_id": fake.bot, "scope": "bot applications.commands", "permissions": "309237746752"}
    assert PERMISSIONS.add_reactions and not PERMISSIONS.administrator


async def test_only_the_first_word_is_completed(fake, host, channel):
    host.menu += [CommandInfo(f"x{number}", "long " * 50, "") for number in range(30)]
    host.refused.add(fake.stranger)

    async def offered(typed, user=None):
        interaction = await fake.slash(typed, user, typing=True)
        answer = await until(lambda: fake.acknowledgements[interaction])
        return [choice["value"] for choice in answer["data"]["choices"]]

    assert len(await offered("")) == 25
    assert await offered("St") == ["stop"]
    assert await offered("stop ") == await offered("why") == await offered("st", fake.stranger) == []
    assert host.events == []


async def test_in_a_thread_a_command_and_a_question_stay_there(fake, host, channel, post):
    said, began = await fake.mention("hello"), fake.clock.now()
    for typed, text in [("STOP", "!stop"), ("why?", "why?")]:
        await fake.native(typed, said=said)
        assert (await host.wait_for(text)).address == host.address(said)
    assert len(fake.replies(said)) == 1
    assert await channel.find(post(said, "lost"), began, ()) is None


async def test_a_question_is_taken_where_no_thread_can_be_made(fake, host, channel, post):
    fake.denied.add("create_threads")
    said = await fake.native("why?")
    await host.wait_for("why?")
    await channel.send(post(said, "because"))
    assert fake.shown[-1].reply_to == said.id


async def test_a_message_is_found_for_its_mark_after_a_restart(fake, host):
    root = await fake.mention("root")
    spoken = [root, await fake.follow_up(root, "reply"), await fake.forum_post("post"), await fake.direct("direct")]
    async with running_channel(fake, host) as (channel, _):
        for said in spoken:
            await channel.react(host.address(said), said.id, Mark.DONE, Mark.WORKING)
    assert [fake.mark_of(said) for said in spoken] == [Mark.DONE] * 4


async def test_an_expired_url_is_renewed_and_a_deleted_file_is_named(fake, host, channel):
    said = await fake.direct("log", files=[("a.txt", b"text")])
    [file] = (await host.wait_for("log")).attachments
    fake.clock.skip(2 * 86_400)
    assert await channel.download(file, 10) == b"text"
    await fake.retract(said)
    with pytest.raises(Undeliverable, match=r"a\.txt was deleted"):
        await channel.download(file, 10)


async def test_a_long_forum_post_keeps_its_first_message(fake, host):
    said = await fake.forum_post("the subject")
    replies = [await fake.follow_up(said, str(number)) for number in range(102)]
    async with running_channel(fake, host) as (channel, _):
        before = await channel.earlier(host.address(said), replies[-1].id, 2)
    assert [message.text for message in before] == ["the subject", "100"]


async def test_a_deleted_thread_and_a_lost_channel_are_named(fake, host, channel, post):
    said = await fake.mention("hello")
    await channel.send(post(said, "first"))
    await fake.delete_thread(said.thread)
    await fake.direct("after that")
    await host.wait_for("after that")
    with pytest.raises(Undeliverable, match="thread was deleted"):
        await channel.send(post(said, "second"))
    said = await fake.mention("again")
    fake.hidden.add(said.chat)
    with pytest.raises(Undeliverable, match="removed from the server, or may not view"):
        await channel.send(post(said, "third"))


async def test_closing_before_the_servers_are_ready_starts_no_handler(fake, host):
    async with running_channel(fake, host) as (channel, _):
        waiting = channel._client._connection._ready_task
    if waiting:
        await until(waiting.done)
    assert not waiting or waiting.exception() is None
