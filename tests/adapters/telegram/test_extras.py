from dataclasses import replace

import pytest

from adapters.telegram.albums import AlbumCollector, next_offset
from adapters.toolkit.interactions import ACKNOWLEDGE_SECONDS
from hub.api import Address, Addressee, Button, Post, Undeliverable
from hub.engine.outbox.markdown import parse_markdown
from hub.testing import ManualClock, until
from tests.fakes.telegram import PLAIN_GROUP


def item(number, chat, album=None):
    return {"update_id": number, "message": {"chat": {"id": chat}, "media_group_id": album}}


def ids(parcels):
    return [[update["update_id"] for update in parcel.updates] for parcel in parcels]


async def test_the_menu_lists_the_hubs_commands(telegram, host):
    assert await until(lambda: telegram.menu) == {"help": "List the commands", "stop": "End the turn"}


async def test_an_album_is_held_unconfirmed_while_other_chats_go_on(telegram, host, monkeypatch):
    monkeypatch.setattr("adapters.telegram.albums.SETTLE_SECONDS", 600)
    telegram.write(PLAIN_GROUP, None, media_group_id="7", **telegram.attach("a.jpg", b"one"))
    await telegram.direct("elsewhere")
    await host.wait_for("elsewhere")
    second = telegram.attach("b.jpg", b"two")
    said = telegram.write(PLAIN_GROUP, None, media_group_id="7", caption="@Nightdesk_bot compare", **second)
    await telegram.in_plain_group("after it")
    await telegram.direct("elsewhere again")
    await host.wait_for("elsewhere again")
    assert (len(telegram.pending), len(host.deliveries)) == (5, 2)
    monkeypatch.setattr("adapters.telegram.albums.SETTLE_SECONDS", 0)
    await until(lambda: not telegram.pending)
    album, after = host.deliveries[2:]
    assert (album.text, album.addressee, album.id, after.text) == ("compare", Addressee.HUB, said.id, "after it")
    assert [telegram.files[file.reference] for file in album.attachments] == [b"one", b"two"]


async def test_no_album_is_confirmed_in_part_and_a_late_item_is_not_lost():
    albums = AlbumCollector(clock := ManualClock())
    updates = [item(1, 9), item(2, 1, "a"), item(3, 2, "b"), item(4, 1, "a")]
    albums.split_ready(updates, set())
    await clock.advance(2)
    ready, held = albums.split_ready([*updates, item(5, 2, "b")], set())
    assert (ids(ready), ids(held), next_offset(ready, held)) == ([[1], [2, 4]], [[3, 5]], 2)
    ready, held = albums.split_ready([*updates[1:], item(5, 2, "b"), item(6, 1, "a")], {1, 2, 4})
    assert (ids(ready), ids(held)) == ([[2, 4]], [[3, 5], [6]])


async def test_voice_and_video_are_files_within_telegrams_limit(telegram, channel, host):
    telegram.files |= {"v": b"sound", "big": bytes(20 * 2**20 + 1)}
    voice = telegram.write(telegram.user, None, voice={"file_id": "v", "mime_type": "audio/ogg"})
    telegram.write(telegram.user, None, video={"file_id": "big", "file_name": "demo.mp4"})
    await until(lambda: len(host.messages) == 2)
    [sound], [film] = (message.attachments for message in host.messages)
    assert (sound.name, await channel.download(sound, 100)) == (f"voice-{voice.id}.ogg", b"sound")
    for size in (None, 2**25):
        with pytest.raises(Undeliverable, match=r"demo\.mp4 is larger than the limit of 20 MiB"):
            await channel.download(replace(film, size=size), 2**30)
    with pytest.raises(Undeliverable, match="was deleted"):
        await channel.download(replace(sound, reference="gone"), 100)


async def test_a_move_is_learnt_from_either_notice_and_from_a_send(telegram, channel, host):
    telegram.write("-42", None, migrate_to_chat_id=int(PLAIN_GROUP))
    telegram.write(PLAIN_GROUP, None, migrate_from_chat_id=-42)
    await until(lambda: not telegram.pending)
    telegram.migrated["-43"] = "-1003"
    await channel.send(Post("k", Address("telegram", "-43"), parse_markdown("hello")))
    assert (host.moves, host.events) == ([("-42", PLAIN_GROUP)] * 2 + [("-43", "-1003")], [])


async def test_a_deleted_topic_and_a_removal_are_named(telegram, channel, host):
    said = await telegram.mention("hello")
    post = Post("k", host.address(said), parse_markdown("answer"))
    telegram.topics.clear()
    with pytest.raises(Undeliverable, match="The topic was deleted"):
        await channel.send(post)
    telegram.kicked.add(said.chat)
    with pytest.raises(Undeliverable, match="no longer in that chat"):
        await channel.send(post)


async def test_a_press_is_answered_while_its_store_is_slow_and_stays_unconfirmed(telegram, channel, host):
    await channel.send(Post("k", Address("telegram", telegram.user), parse_markdown("Run?"), (Button("Yes", "y"),)))
    hold = host.hold_next_receive()
    await telegram.click(telegram.shown[0], "Yes")
    await until(hold.taken.is_set)
    telegram.clock.skip(ACKNOWLEDGE_SECONDS)
    await until(lambda: telegram.answers)
    assert (len(telegram.pending), host.clicks) == (1, [])
    hold.release.set()
    assert await until(lambda: host.clicks)
