import pytest

from hub.core.errors import InputError
from hub.features.campaigns.plan import parse_plan, parse_stored_plan

TWO = "# Shop\n\n## Cart\nBuild it.\n\n## Search\nBuild it.\n\n"
"""Eight lines."""
CHECK = '[[check]]\nrun = "true"\n'


def shape(text):
    return [(each.name, each.after, len(each.proof.checks)) for each in parse_plan(text).phases]


@pytest.mark.parametrize(
    "order",
    [
        "- after: Cart",
        "* **After:** Cart",
        "1. after: Cart",
        "• after: Cart",
        "> after: Cart",
        "`after: Cart`",
        "`after:` Cart",
        "- `after`: `Cart`",
        "_after: Cart_",
        "after = Cart",
        "\u200bafter:\u202fCart",
        "after: Cart <!-- not Search -->",
        "<!-- why -->\nafter: Cart",
        "\n<!--\nwhy\n-->\n\n- after: Cart",
    ],
)
def test_an_order_is_honoured(order):
    assert shape(f"{TWO}## Pay\n{order}\n\nBuild it.\n")[2] == ("Pay", (0,), 0)


@pytest.mark.parametrize("heading", ["##Pay", "##\u3000Pay", "\u200b## Pay", "Done.\n##Pay", "- a\n##Pay"])
def test_a_heading_is_honoured(heading):
    assert shape(f"{TWO}{heading}\n```proof\n{CHECK}```\n")[1:] == [("Search", (0,), 0), ("Pay", (1,), 1)]


@pytest.mark.parametrize("fence", ["```proof.toml", "~~~ Proof.toml", '```toml title="proof.toml"', "```{proof}"])
def test_a_fence_that_names_the_proof_is_honoured(fence):
    assert shape(f"{TWO}{fence}\n{CHECK}{fence[:3]}\n")[1] == ("Search", (0,), 1)


def test_front_matter_in_toml_is_honoured():
    limits = parse_plan(f'+++\nattempts = 5\nbudget_usd = 2.5 # at most\ntime = "1h"\n+++\n{TWO}').limits
    assert (limits.attempts, limits.budget_usd, limits.time) == (5, 2.5, 3600)


def test_a_check_above_the_first_phase_applies_to_all():
    assert len(parse_plan(f"```proof.toml\n{CHECK}```\n{TWO}").proof.checks) == 1


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("# Shop\n---\nbudget_usd: 5\n---\n## A\n", 3),
        ("# Shop\n\n+++\nattempts = 5\n+++\n## A\n", 4),
        ("<!-- mine -->\n---\ntime: 2h\n---\n## A\n", 3),
        ("budget_usd: 5\nattempts: 2\n\n## A\n", 1),
        ("—\nbudget_usd: 5\n—\n## A\n", 2),
        ("# Shop\n\n- **Budget:** $20\n## A\n", 3),
        ("# Shop\n\nMax attempts: 2\n## A\n", 3),
        ("# Shop\n\natempts: 2\n## A\n", 3),
        ("# Shop\n\n| budget_usd | 5 |\n## A\n", 3),
        ("```yaml\n---\nattempts: 2\ntime: 1h\n---\n```\n## A\n", 1),
        ("+++\nbudget = 5\n+++\n## A\n", 2),
        ("+++\nbudget_usd = 5\n## A\n", 1),
        ("## A\nattempts: 5\n", 2),
        (f"{TWO}---\nbudget_usd: 5\n---\n", 10),
        (f"{TWO}```toml\n{CHECK}```\n", 9),
        (f"{TWO}~~~\n# mine\n{CHECK}~~~\n", 9),
        (f"{TWO}```toml\n[[check]]\nrun = “true”\n```\n", 9),
        (f'{TWO}```toml\n[[checks]]\nrun = "true"\n```\n', 9),
        (f'{TWO}```toml\n[app]\nstart = "npm start"\n```\n', 9),
        (f'{TWO}```prof\nrun = "true"\n```\n', 9),
        (f'{TWO}    [[check]]\n    run = "true"\n', 9),
        (f"{TWO}{CHECK}", 9),
        (f"{TWO}'''proof\n{CHECK}'''\n", 9),
        (f"{TWO}```proof\n[[check]]\nrun = “true”\n```\n", 11),
        (f"{TWO}```sh\nmake\n\n## Pay\n```proof\n{CHECK}```\n", 9),
        (f"```toml\n{CHECK}```\n{TWO}", 1),
        (f"{TWO}## Pay\nafter: Cart\nafter: Search\n", 11),
        (f"{TWO}## Pay\nBuild it.\n\nafter: Cart\n", 12),
        (f"{TWO}## Pay\nBuild it.\n\n- after: Basket\n", 12),
        (f"{TWO}## Pay\n<!-- why -->\n- after: Basket\n", 11),
        (f"{TWO}## Pay\n<!-- why --> after: Cart\n", 10),
        (f"{TWO}## Pay\nDepends on: Cart and Search\n", 10),
        (f"{TWO}## Pay\n**Depends on** Cart.\n", 10),
        (f"{TWO}## Pay\nDepends on: none\n", 10),
        (f"{TWO}## Pay\ndepends_on: [Cart]\n", 10),
        (f"{TWO}## Pay\nRequires: Phase 1\n", 10),
        (f"{TWO}## Pay\nafer: Cart\n", 10),
        (f"{TWO}## Pay\nafter start\n", 10),
        (f"{TWO}## Pay\n```\nafter: Cart\n```\n", 10),
        (f"{TWO}## Pay (after: Cart)\n", 9),
        (f"{TWO}Pay\n---\nBuild it.\n", 9),
        (f"{TWO}### Phase 3: Pay\nBuild it.\n", 9),
        (f"{TWO}**Phase 3: Pay**\nBuild it.\n", 9),
        (f"{TWO}# Pay\n```proof\n{CHECK}```\n", 9),
        (f"{TWO}\\## Pay\n", 9),
        (f"{TWO}**## Pay**\n", 9),
        (f"{TWO}    ## Pay\n", 9),
        (f"{TWO}Soon.\n    ## Pay\n", 10),
        (f"{TWO}- a\n\n  ## Pay\n", 11),
        (f"{TWO}<!-- later\n## Pay\n<!-- why -->\n", 9),
        ("# Shop\n\n### Cart\n### Search\n", 3),
    ],
)
def test_what_would_be_dropped_is_refused_with_its_line(text, line):
    with pytest.raises(InputError, match=rf"^TASK.md, line {line}\b"):
        parse_plan(text)


@pytest.mark.parametrize(
    "prose",
    [
        "After the cart is built, add a box.",
        "After Cart, the page reloads.",
        "After search:\n- the list is shorter",
        "**After search:**\n\nThe list is shorter.",
        "### After search\nThe list is shorter.",
        "- Before: 12 rows\n- After: 2 rows",
        "- before: 12 rows\n- after: 2 rows",
        "After: the list is sorted.",
        "Depends on: the payment API being up.\nRequires: Node 20",
        "Time: 10:30 is the default.\n\n- attempts: 3\n- timeout: 30s",
        "### Notes\nKeep it small.\n\n# Appendix\nMore.",
        "That is all.\n---\nThanks.",
        "Each `[[check]]` table needs a name.\n[[check]] tables are read in order.",
        '```toml\n[app]\nname = "shop"\n\n[[checks]]\ntype = "http"\n```',
        "```yaml\nretry:\n  attempts: 3\n  time: 5s\nafter: Cart\n```",
        f'```python\nSAMPLE = """\n{CHECK}"""\n##comment\n```',
        f"```text\n{CHECK}```",
        '```python title="proof.py"\nrun = 1\n```',
        "Use this format:\n\n    ## 1.0\n    - Fixed",
        "<!--\nafter: Cart\nattempts: 3\n##Old\n-->",
        "#123 is the issue.",
    ],
)
def test_prose_and_samples_are_left_alone(prose):
    text = f"{TWO}{prose}\n"
    assert shape(text) == [("Cart", (), 0), ("Search", (0,), 0)]
    assert parse_plan(text).phases[1].text.endswith(prose)


def test_a_campaign_that_is_running_keeps_the_phases_that_it_began_with():
    stored = parse_stored_plan(f"{TWO}##Pay\n- after: Basket\n```toml\n{CHECK}```\n")
    assert [each.name for each in stored.phases] == ["Cart", "Search"]
