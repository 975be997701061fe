import pytest

from hub.core.toolcalls import Mode, ToolCall
from hub.engine.policy.rules import Rules, judge
from hub.execution.shell_analysis.calls import assess_call
from hub.execution.shell_analysis.location import CallLocation


@pytest.fixture
def decide(tmp_path):
    place = CallLocation(tmp_path / "shop", tmp_path, tmp_path / ".nightdesk")
    place.workspace.mkdir()

    def decide(call, mode, **rules):
        call = call if isinstance(call, ToolCall) else ToolCall("1", command=call)
        return judge(assess_call(call, place), mode, False, Rules(**rules)).decision

    return decide


def edit(path):
    return ToolCall("1", kind="edit", paths=(path,))


@pytest.mark.parametrize(
    ("pattern", "call"),
    [
        *((f"git{gap}push{gap}*", "git push origin") for gap in ("\u00a0", "\u202f", "\u3000", "  ", "\t", " \u200b")),
        ("git push\u00a0*", "git push"),
        ("\ufeffterra\u00adform destroy\u200e", "terraform destroy"),
        ("git push —force*", "git push --force origin"),
        ("git push –force*", "git push --force"),
        ("rm –rf *", "rm -rf build"),
        ("docker\u2011compose down", "docker-compose down"),
        ("psql -c “drop table*”", "psql -c 'drop table users'"),
        ('psql -c "drop table*"', 'psql -c "drop  table users"'),
        ("go clean ./…", "go clean ./..."),
        ("edit\u00a0cafe\u0301/*", edit("café/menu")),
    ],
)
def test_a_pasted_deny_rule_matches(decide, pattern, call):
    assert decide(call, Mode.TRUSTED, deny=[pattern]) == "deny"
    assert decide("git status", Mode.TRUSTED, deny=[pattern]) == "allow"


@pytest.mark.parametrize(
    ("pattern", "call", "decision"),
    [
        ("npm\u00a0test\u00a0*", "npm test", "allow"),
        ("\u200bnpm  test", "npm test", "allow"),
        ("edit\u00a0docs/*", edit("docs/a"), "allow"),
        ("npm\u00a0test\u00a0*", "npm testify", "ask"),
        ("npm test", "npm\u00a0test", "ask"),
        ("npm test", "npm te\u200bst", "ask"),
        ("npm test", "'npm test'", "ask"),
        ("make 'a  b'", "make 'a b'", "ask"),
        ("make –n", "make --n", "ask"),
        ("edit a  b", edit("a b"), "ask"),
        ("\u200b", "make", "ask"),
    ],
)
def test_a_pasted_allow_rule_matches_no_more_than_it_says(decide, pattern, call, decision):
    assert decide(call, Mode.CAREFUL, allow=[pattern]) == decision
