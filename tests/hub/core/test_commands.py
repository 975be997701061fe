import pytest

from hub.core.address import Address
from hub.core.commands import Command, Commands, Topic, parse_command
from hub.core.errors import InputError
from hub.core.turns import Asker, Role

ASKER = Asker("key", Address("web", "main"), role=Role.ASKER)


async def never(asker, arguments):
    pytest.fail("It ran.")


@pytest.fixture
def commands():
    commands = Commands()
    commands.add(Command("greet", "Say hello", never))
    commands.add(Command("pr", "Push", never, "[TITLE]", Role.APPROVER, ("Fix the `cart`",)), topic=Topic.WORK)
    return commands


@pytest.mark.parametrize("text", ["!Cron list", "!cron\u3000list", "\ufeff!cron\u202flist", "\u200b !cron\nlist\n"])
def test_a_command_is_read_whatever_spaces_the_keyboard_made(text):
    assert parse_command(text) == ("cron", "list")


@pytest.mark.parametrize("text", ["!ſtop", "!stop!", "! stop", "do !stop"])
def test_other_text_is_no_command(text):
    assert parse_command(text) is None


async def test_help_lists_the_commands_by_topic_and_names_the_nearest(commands):
    listed = await commands.run(ASKER, "help", "")
    assert listed.endswith("**Its work**\n- `!pr`: Push\n\n**More**\n- `!greet`: Say hello")
    assert await commands.run(ASKER, "help", "me with this") == listed
    with pytest.raises(InputError, match="Did you mean `!greet`"):
        await commands.run(ASKER, "help", "gret")


@pytest.mark.parametrize("text", ["!help pr", "!help !PR", "!pr help", "!pr --help", "!pr ?"])
async def test_asking_about_a_command_does_not_run_it(commands, text):
    manual = await commands.run(ASKER, *parse_command(text))
    assert manual == "`!pr [TITLE]`: Push.\nIt requires the role approver.\n- `` !pr Fix the `cart` ``"
