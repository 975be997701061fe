import pytest

from hub.core.toolcalls import Mode, ToolCall
from hub.engine.policy.rules import Rules, judge, rules_to_remember
from hub.execution.shell_analysis.calls import assess_call
from hub.execution.shell_analysis.location import CallLocation


@pytest.fixture
def effects(tmp_path):
    place = CallLocation(tmp_path / "shop", tmp_path, tmp_path / ".nightdesk")
    (place.workspace / "web").mkdir(parents=True)
    return lambda call: assess_call(call if isinstance(call, ToolCall) else ToolCall("1", command=call), place)


def edit(path):
    return ToolCall("1", kind="edit", paths=(path,))


def tool(arguments):
    return ToolCall("1", name="mcp__tracker__close", arguments=arguments)


@pytest.mark.parametrize(
    ("pattern", "call", "decision"),
    [
        ("npm test*", "npm  'test' -- -u 2>&1 | tail", "allow"),
        ("npm test*", "cd web && npm test", "allow"),
        ("npm test*", "npm test -- -t 'a > b'", "allow"),
        ("npm test*", "npm test && rm a", "ask"),
        ("npm test*", "npm test $(rm a)", "ask"),
        ("npm test*", "npm test > ~/.bashrc", "ask"),
        ("npm test* > logs/*", "npm test > logs/out", "allow"),
        ("npm test*", "NODE_OPTIONS=-ra npm test", "ask"),
        ("npm test*", "sudo npm test", "ask"),
        ("npm test*", "./npm test", "ask"),
        ("git push *", "git push", "allow"),
        ("edit docs/*", edit("docs/a/b.md"), "allow"),
        ("edit docs/*", edit("docs/../src/a.py"), "ask"),
        ("edit app/[id]/*", edit("app/[id]/page.tsx"), "allow"),
        ("mcp__tracker__*", tool("{}"), "allow"),
        ("*", "rm $FILE", "ask"),
        ("*", "cat ~/.ssh/id_rsa", "deny"),
    ],
)
def test_allow_rules(effects, pattern, call, decision):
    assert judge(effects(call), Mode.CAREFUL, False, Rules(allow=[pattern])).decision == decision


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "ls && git push origin main > log",
        "A=1 /usr/bin/git push origin",
        "sudo -u ann timeout 5 env A=1 git push origin",
        "git -C web push origin",
        "bash -c 'git push origin'",
        "echo origin | xargs git push",
        "verb=push; git $verb $REMOTE",
        "uv run git push origin",
    ],
)
def test_a_deny_rule_wins_and_sees_through_wrappers(effects, command):
    ruling = judge(effects(command), Mode.TRUSTED, True, Rules(allow=["*"], deny=["git push *"]))
    assert (ruling.decision, ruling.reason) == ("deny", "matches the deny rule `git push *`")


def test_a_deny_rule_covers_reading_but_not_quoted_text(effects):
    rules = Rules(deny=["git push *", "cat .env"])
    assert judge(effects("cat .env"), Mode.TRUSTED, True, rules).decision == "deny"
    assert judge(effects("echo git push origin"), Mode.TRUSTED, True, rules).decision == "allow"


def test_the_reason_is_the_gravest(effects):
    ruling = judge(effects("ls; make; cat /opt/notes"), Mode.STANDARD, False, Rules())
    assert ruling.reason == "reads /opt/notes, outside the workspace"


def test_no_effects_is_no_yes():
    assert judge((), Mode.TRUSTED, True, Rules()).decision == "ask"


@pytest.mark.parametrize(
    ("call", "others"),
    [
        ("npm test", ["npm test -u", "npm test; rm a", "cd web; npm test", "npm test > a", "A=1 npm test"]),
        ("npm ci && npm test | tail", ["npm ci && npm test && npm run x"]),
        ("rm 'a*'", ["rm a*", "rm ab"]),
        ("f=a; rm $f", ["f=b; rm $f"]),
        ("python3 <<'E'\nprint(1)\nE", ["python3 <<'E'\nprint(2)\nE", "python3"]),
        ("cat <<'E' | sort | psql\nselect 1\nE", ["cat <<'E' | sort | psql\ndrop table a\nE"]),
        ("psql < a.sql", ["psql < b.sql"]),
        (edit("a.py"), [edit("b.py"), "rm a.py"]),
        (tool('{"id": 1}'), [tool('{"id": 2}')]),
    ],
)
def test_always_allow_covers_the_same_call_alone(effects, call, others):
    rules = Rules(remembered=rules_to_remember(effects(call), Mode.CAREFUL, False, Rules()))
    assert judge(effects(call), Mode.CAREFUL, False, rules).decision == "allow"
    assert {judge(effects(other), Mode.CAREFUL, False, rules).decision for other in others} == {"ask"}


def test_a_key_is_readable(effects):
    assert rules_to_remember(effects("cd web && npm test"), Mode.CAREFUL, False, Rules()) == (
        "npm test  # runs npm (in web)",
    )


@pytest.mark.parametrize(
    "command",
    [
        "ls",
        "make; $X",
        "make; rm -rf ~",
        "kill $(cat pid)",
        "git ls-files | xargs rm",
        'echo "$Q" | psql',
        "make \"it's $A's\"",
    ],
)
def test_what_varies_or_does_not_ask_is_not_remembered(effects, command):
    assert rules_to_remember(effects(command), Mode.CAREFUL, False, Rules()) == ()
