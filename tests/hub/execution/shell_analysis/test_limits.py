import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hub.core.toolcalls import EffectKind, ToolCall
from hub.execution.shell_analysis.calls import assess_call, assess_command
from hub.execution.shell_analysis.limits import MAX_CHARACTERS, MAX_NESTING
from tests.hub.execution.shell_analysis.conftest import CASES

COMMANDS = [command for cases in CASES.values() for label in cases if label != "files" for command in cases[label]]
PIECES = sorted({word for command in COMMANDS for word in command.split()})
SIGNS = [*" \n\t\\'\"`$(){}[]<>|&;#*?~=!é\0", "$(", "${", "<<E\n", "\nE\n", "$((", "))"]


@pytest.mark.parametrize(
    "command",
    [
        "echo " + "a" * MAX_CHARACTERS,
        "echo " + "$(echo " * MAX_NESTING + ")" * MAX_NESTING,
        "(" * 3000 + "ls" + " )" * 3000,
        "env " * (MAX_NESTING + 1) + "ls",
        "true;" * 5000,
        "a=aaaaaaaa;" + "a=$a$a;" * 40,
        "ls \0",
        "ls \ud800",
    ],
    ids=["length", "substitutions", "brackets", "wrappers", "commands", "doubling", "nul", "surrogate"],
)
def test_past_a_limit_it_is_unresolved(shop, command):
    assert EffectKind.UNRESOLVED in {effect.kind for effect in assess_command(command, shop)}


def test_a_flood_of_stray_signs_is_given_up_on(shop):
    assert "steps of parsing" in " ".join(effect.reason for effect in assess_command(")" * 100_000, shop))


@pytest.mark.parametrize("padding", range(4))
def test_a_long_word_in_another_script_is_read_whole(shop, padding):
    name = "a" * padding + "😀" * 50
    (effect,) = assess_command(f"cat {name}/{name}/{name}", shop)
    assert (effect.kind, effect.subject.count("😀")) == (EffectKind.READ, 150)


def test_listing_folders_is_bounded(own_shop):
    for number in range(30):
        (own_shop.workspace / f"again{number}").symlink_to(".")
    assert "folder entries" in " ".join(effect.reason for effect in assess_command("ls */*/*/*/*", own_shop))


def test_a_long_document_and_a_loop_over_many_files_are_ordinary(own_shop):
    for number in range(500):
        (own_shop.workspace / f"src/module{number}.py").touch()
    command = "cat > a <<'EOF'\n" + "it's (a) `line` << x\n" * 5000 + 'EOF\nfor f in src/*.py; do wc -l "$f"; done'
    assert {effect.kind for effect in assess_command(command, own_shop)} == {EffectKind.READ, EffectKind.COMMAND}


@st.composite
def damaged_commands(draw):
    command = draw(st.sampled_from(COMMANDS))
    start = draw(st.integers(0, len(command)))
    inserted = draw(st.lists(st.sampled_from(SIGNS) | st.sampled_from(PIECES), max_size=4))
    return command[:start] + "".join(inserted) + command[start + draw(st.integers(0, 5)) :]


@settings(max_examples=200)
@given(command=damaged_commands() | st.text())
def test_no_command_crashes_it(shop, command):
    assert assess_command(command, shop)


@given(kind=st.sampled_from(["read", "search", "delete", "fetch", "other"]), path=st.text(), arguments=st.text())
def test_no_call_crashes_it(shop, kind, path, arguments):
    assert assess_call(ToolCall("1", kind=kind, paths=(path,), directory=path, arguments=arguments), shop)
