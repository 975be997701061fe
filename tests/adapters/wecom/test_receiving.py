import sys
from dataclasses import replace

import pytest

from adapters.wecom.channel import STORE_PAUSES
from adapters.wecom.connection import HEARTBEAT_SECONDS
from hub.api import InputError, Undeliverable
from hub.testing import RecordingHost, build_channel, running_channel, until


@pytest.mark.parametrize(
    ("name", "written", "meant"),
    [
        ("", "@助手\u2005ask @Ben", "ask @Ben"),
        ("", "部署吧@助手", "部署吧"),
        ("Night Desk", "@Ben, @Night Desk will know", "@Ben, will know"),
    ],
)
async def test_only_the_bots_mention_is_taken_out(wecom, monkeypatch, name, written, meant):
    settings = wecom.settings() | {"bot_name": name}
    monkeypatch.setattr(wecom, "settings", lambda: settings)
    async with running_channel(wecom) as (_, host):
        await wecom.say("wrGroup0", None, wecom.content(written))
        [message] = await until(lambda: host.messages)
    assert message.text == meant


async def test_voice_and_quotations_are_read_and_odd_frames_passed_over(wecom, running):
    channel, host = running
    for frame in ([], {"cmd": "aibot_msg_callback", "body": {}}, {"cmd": "new"}):
        await wecom.push(frame)
    await wecom.say(None, None, {"msgtype": "voice", "voice": {"content": "spoken"}})
    await wecom.mention("and this?", quote=wecom.content("it broke", [("shot.png", b"\x89PNG")]))
    message = await host.wait_for("and this?")
    assert (host.messages[0].text, message.quoted, host.crashes) == ("spoken", "it broke", [])
    assert [await channel.download(file, 10) for file in message.attachments] == [b"\x89PNG"]


@pytest.mark.parametrize("size", [1, 32, 70_001])
async def test_a_file_is_named_and_decrypted(wecom, running, size):
    channel, host = running
    await wecom.direct("", files=[("构建 1.txt", data := b" " * size)])
    [[file]] = [message.attachments for message in await until(lambda: host.messages)]
    assert (file.name, file.media_type, await channel.download(file, size)) == ("构建 1.txt", "text/plain", data)
    with pytest.raises(Undeliverable, match=f"limit of {size - 1:,} bytes"):
        await channel.download(file, size - 1)
    with pytest.raises(Undeliverable, match="decrypted"):
        await channel.download(replace(file, reference=file.reference[4:]), size)
    wecom.clock.skip(301)
    with pytest.raises(Undeliverable, match="five minutes"):
        await channel.download(file, size)


async def test_what_was_heard_is_stored_in_order_through_a_failure_and_a_lost_socket(wecom, running):
    _, host = running
    host.failures, hold = 1, host.hold_next_receive()
    for text in ("one", "two"):
        await wecom.direct(text)
    await until(hold.taken.is_set)
    await wecom.drop_connections()
    hold.release.set()
    await until(lambda: wecom.clock.skip(0.5) or host.connections > 1)
    assert [message.text for message in host.messages] == ["one", "two"]


async def test_a_person_is_told_when_their_message_cannot_be_stored(wecom, running):
    _, host = running
    host.failures = len(STORE_PAUSES)
    said = await wecom.direct("lost")
    await until(lambda: wecom.clock.skip(5) or wecom.replies(said))
    assert ("could not store" in wecom.shown[0].text, host.messages) == (True, [])


async def test_heartbeats_are_sent_and_a_silent_socket_is_replaced(wecom, running):
    _, host = running
    await until(lambda: wecom.clock.skip(HEARTBEAT_SECONDS / 6) or wecom.heartbeats >= 2)
    wecom.mute = True
    await until(lambda: wecom.clock.skip(HEARTBEAT_SECONDS) or host.crashes)
    wecom.mute = False
    assert "did not answer" in str(host.crashes[0])
    await until(lambda: host.connections > 1)


async def test_a_second_program_on_the_same_bot_is_named(wecom, running):
    _, host = running
    async with running_channel(wecom):
        await until(lambda: host.crashes)
    assert "Another program" in str(host.crashes[0])


async def test_a_missing_package_names_the_extra(wecom, monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography", None)
    with pytest.raises(InputError, match=r"install .*cryptography"):
        await build_channel(wecom, RecordingHost("wecom"))
