import pytest

from hub.core.commands import parse_command


@pytest.mark.parametrize("text", ["!Cron list", "!cron\u3000list", "\ufeff!cron\u202flist", "\u200b !cron\nlist\n"])
def test_a_command_is_read_whatever_spaces_the_keyboard_made(text):
    assert parse_command(text) == ("cron", "list")


@pytest.mark.parametrize("text", ["!ſtop", "!stop!", "! stop", "do !stop"])
def test_other_text_is_no_command(text):
    assert parse_command(text) is None
