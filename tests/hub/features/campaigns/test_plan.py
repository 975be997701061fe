import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hub.core.errors import InputError
from hub.features.campaigns.plan import parse_plan, require_runnable
from hub.features.campaigns.plan_text import MOST_PHASES
from hub.features.campaigns.planning import extract_plan
from hub.proof.checks import Proof
from tests.kit.campaigns import makes, phase, plan

EXAMPLE = (Path(__file__).parents[4] / "config" / "TASK.example.md").read_text()
CHECK = '```proof\n[[check]]\nrun = "true"\n```\n'


def shape(text):
    return [(each.name, each.after, len(each.proof.checks)) for each in parse_plan(text).phases]


def test_the_example():
    parsed = parse_plan(EXAMPLE)
    require_runnable(parsed, Proof(), "TASK.md")
    assert (parsed.title, parsed.limits.budget_usd, parsed.limits.time) == ("Entity browser", 20, 8 * 3600)
    assert shape(EXAMPLE) == [
        ("Show the cards", (), 1),
        ("Add search", (0,), 1),
        ("Export as CSV", (0,), 1),
        ("Bring them together", (1, 2), 2),
    ]
    assert parsed.before(3) == {0, 1, 2}


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + EXAMPLE,
        EXAMPLE.replace("\n", "\r\n"),
        EXAMPLE.replace("\n", "\r"),
        EXAMPLE.replace("\n", "  \n"),
        EXAMPLE.rstrip(),
        "\n\n" + EXAMPLE,
        EXAMPLE.replace("```", "~~~"),
        EXAMPLE.replace("after: Add search, Export as CSV", "**After:** `add search`, `Export as CSV`."),
        EXAMPLE.replace("```proof", "<details>\n```proof"),
        EXAMPLE.replace("Render every", "<script> tags are out. Render every"),
        EXAMPLE + f"<!--\n## Dropped\n\n{CHECK}-->\n",
        EXAMPLE + f"````markdown\n## Quoted\n{CHECK}````\n### A subheading\n> ## Cited\n",
    ],
    ids=range(12),
)
def test_other_ways_to_write_it_read_the_same(saved):
    assert shape(saved) == shape(EXAMPLE)
    assert parse_plan(saved).limits == parse_plan(EXAMPLE).limits


def test_after_takes_start_later_phases_and_names_with_commas():
    text = phase("Red, green", after="Blue") + phase("Blue", after="start") + phase("Mix", after="red, green, Blue")
    assert [after for _, after, _ in shape(text)] == [(1,), (), (0, 1)]


def test_after_finds_a_name_that_another_editor_typed():
    assert shape("## Ada’s café\n## B\nafter: start\n## C\nafter： ada's cafe\u0301")[2] == ("C", (0,), 0)


def test_front_matter_takes_quotes_comments_and_empty_values():
    limits = parse_plan("---\n# Why\nattempts: '010' # ten\n\"time\":\t2h\nbudget_usd:\n---\n## A").limits
    assert (limits.attempts, limits.time, limits.budget_usd) == (10, 7200, None)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "no phase"),
        ("---\nattempts: 3\n## A\n", 1, "never ends"),
        ("---\ntime: 1h\natempts: 3\n---\n## A\n", 3, "attempts"),
        ("---\nattempts: 0\n---\n## A\n", 2, "attempts"),
        ("---\nbudget_usd: .nan\n---\n## A\n", 2, "budget_usd"),
        ("---\ntime: soon\n---\n## A\n", 2, "duration"),
        ("---\ntime: 1h\ntime: 2h\n---\n## A\n", 3, "twice"),
        ("## A\n\n## a\n", 3, "also named"),
        ("## A\n##\n", 2, "a name"),
        ("## Cards\n## B\n\nafter: Crads\n", 4, "'Cards'"),
        ("## A\nafter: B\n## B\n", 2, "wait for each other"),
        ("## A\nafter: A\n", 2, "wait for each other"),
        ("## A\n```proof\n[[check]]\n## B\n", 2, "never ends"),
        ("## A\r\n```proof\r\n[[check]]\r\nrun = true true\r\n```\r\n", 4, "line 4"),
        ('## A\n```proof\n[[check]]\nrun = "a"\n[[check]]\nselector = "p"\ncuont = 3\n```\n', 7, "count"),
        ('## A\n\n    ```proof\n    [[check]]\n    run = "a"\n    ```\n', 3, "indented"),
        ("".join(f"## P{number}\n" for number in range(MOST_PHASES + 1)), MOST_PHASES + 1, "Split"),
        (makes("A") + phase("B", check='text = "Hello"'), 8, "nothing starts the app"),
        ("## A\n```proof\n" + '[[check]]\nrun = "a"\n' * 500 + "```\n" + makes("B"), 1004, "500 checks"),
        ("---\ntime: !!timestamp x\n---\n## A\n", 2, "duration"),
        ("---\nattempts: 1:30\n---\n## A\n", 2, "whole number"),
        ("## A\n## B\nafter: " + "A," * 20_000 + "C", 3, "'C'"),
        ("## A\n" + "".join("```proof\n" + f'[[check]]\nrun = "{n}"\n' * 251 + "```\n" for n in "ab"), 1, "500 checks"),
        ("## A\n" + "```proof\n```\n" * 501, 1002, "500 proof blocks"),
    ],
    ids=range(24),
)
def test_a_mistake_is_refused_with_its_line(text, line, words):
    with pytest.raises(InputError, match=rf"^TASK.md, line {line}\b.*{re.escape(words)}"):
        require_runnable(parse_plan(text), Proof(), "TASK.md")


PIECES = [
    *EXAMPLE.splitlines(),
    *("```", "~~~proof", "<!--", "-->", "<pre>", "    ## x", "- ```proof", "after:", "after: ,", "...", "\0", "\ufeff"),
    *("1: 2", "? [a]", "time: 1e999", "attempts: *a", "attempts: 2020-13-45", "a: !!int x", "[[check]]", "check = 3"),
]


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 70), st.sampled_from(PIECES) | st.text(max_size=12)), max_size=4))
def test_a_damaged_plan_is_read_or_refused_with_a_line_that_it_has(damage):
    lines = EXAMPLE.splitlines()
    for index, piece in damage:
        lines[index % len(lines)] = piece
    text = "\n".join(lines)
    try:
        parsed = parse_plan(text)
    except InputError as error:
        refusal = str(error)
    else:
        assert all(index not in parsed.before(index) for index in range(len(parsed.phases)))
        return
    assert 1 <= int(re.match(r"TASK.md, line (\d+)", refusal)[1]) <= len(text.splitlines()) + 1


@pytest.mark.parametrize("wrapping", ["{}", "Here it is:\n\n{}", "Sure.\n````markdown\n{}\n````\nAny good?"])
def test_a_draft_is_found_in_the_agents_answer(wrapping):
    text = plan(makes("One"), attempts=2).strip()
    assert extract_plan(wrapping.format(text)) == text + "\n"
