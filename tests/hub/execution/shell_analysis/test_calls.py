import json

import pytest

from hub.core.toolcalls import EffectKind, ToolCall
from hub.execution.shell_analysis.calls import assess_call
from hub.execution.shell_analysis.location import CallLocation

READ, EDIT, COMMAND, OUTSIDE, PUBLISH, UNRESOLVED, FORBIDDEN = EffectKind


def gravest(place, **fields):
    return max((effect.kind for effect in assess_call(ToolCall("1", **fields), place)), key=list(EffectKind).index)


@pytest.mark.parametrize(
    ("kind", "paths", "expected"),
    [
        ("read", ["src/app.py"], READ),
        ("read", ["~/src/shop/src/app.py"], READ),
        ("read", ["/etc/hosts"], OUTSIDE),
        ("read", ["src/../../billing/notes.txt"], OUTSIDE),
        ("read", ["~/.ssh/id_rsa"], FORBIDDEN),
        ("read", ["~/.s*/id_*"], FORBIDDEN),
        ("read", ["~/{.aws,x}/credentials"], FORBIDDEN),
        ("read", [], UNRESOLVED),
        ("read", ["a\0b"], UNRESOLVED),
        ("search", [], READ),
        ("search", ["src/**/*.py"], READ),
        ("search", ["~"], FORBIDDEN),
        ("edit", ["src/new/[id]/page.tsx"], EDIT),
        ("edit", [".gitignore", ".github/hooks/config"], EDIT),
        ("edit", [".git/hooks/pre-commit"], OUTSIDE),
        ("edit", [".git/config"], OUTSIDE),
        ("edit", ["~/.nightdesk/config.toml"], FORBIDDEN),
        ("edit", [], UNRESOLVED),
        ("edit", [""], UNRESOLVED),
        ("delete", ["build"], EDIT),
        ("delete", ["~"], FORBIDDEN),
        ("move", ["README.md", "../README.md"], OUTSIDE),
        ("think", [], READ),
        ("fetch", [], COMMAND),
        ("other", [], COMMAND),
        ("other", ["~/.aws/credentials"], FORBIDDEN),
        ("execute", [], UNRESOLVED),
        ("switch_mode", [], UNRESOLVED),
    ],
)
def test_a_tool_is_judged_by_its_kind_and_paths(shop, kind, paths, expected):
    assert gravest(shop, kind=kind, paths=tuple(paths)) is expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"name": "TodoWrite"}, READ),
        ({"name": "ExitPlanMode", "kind": "think"}, UNRESOLVED),
        ({"name": "mcp__nightdesk__recall"}, READ),
        ({"name": "mcp__nightdesk__recall", "command": "git push"}, PUBLISH),
        ({"name": "mcp__tracker__close", "kind": "think"}, COMMAND),
        ({"name": "mcp__files__read", "kind": "read", "paths": ("README.md",)}, COMMAND),
        ({"name": "Glob", "kind": "search", "paths": ("~",)}, OUTSIDE),
        ({"name": "Glob", "kind": "search", "arguments": json.dumps({"pattern": "~/.ssh/*"})}, FORBIDDEN),
        ({"name": "Grep", "kind": "search", "arguments": json.dumps({"pattern": "~/.ssh/*"})}, READ),
        ({"kind": "fetch", "arguments": json.dumps({"url": "file:///etc/hosts"})}, OUTSIDE),
        ({"kind": "read", "paths": ("README.md",), "command": "rm -rf ~"}, FORBIDDEN),
        ({"kind": "switch_mode", "command": "ls"}, UNRESOLVED),
        ({"kind": "execute", "command": "cat ../README.md", "directory": "src"}, READ),
        ({"kind": "execute", "command": "make", "directory": "../billing"}, OUTSIDE),
        ({"kind": "execute", "command": "cat id_rsa", "directory": "~/.ssh"}, FORBIDDEN),
    ],
)
def test_names_commands_and_folders(shop, fields, expected):
    assert gravest(shop, **fields) is expected


@pytest.mark.parametrize(
    ("fields", "subject"),
    [
        ({"kind": "edit", "paths": ("~/src/shop/docs/../src/app.py",)}, "edit src/app.py"),
        ({"kind": "fetch", "arguments": '{"url": "https://example.invalid/"}'}, "fetch https://example.invalid/"),
        ({"name": "mcp__tracker__close"}, "mcp__tracker__close"),
        ({"command": 'CI=1  npm   "test" 2>&1 >logs/out 2>/dev/null'}, "CI=1 npm test > logs/out"),
        ({"command": "d=build; rm $d/*.js 'a *'"}, "rm build/*.js 'a *'"),
    ],
)
def test_subjects(shop, fields, subject):
    assert {effect.subject for effect in assess_call(ToolCall("1", **fields), shop) if effect.kind is not READ} == {
        subject
    }


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat keys/id_rsa", FORBIDDEN),
        ("cat k*/id*", FORBIDDEN),
        ("cat keys/../.aws/credentials", FORBIDDEN),
        ("grep -R x .", FORBIDDEN),
        ("git ls-files | xargs cat", FORBIDDEN),
        ("grep -r x .", READ),
        ("cat other/notes.txt", OUTSIDE),
        ("echo x > other/new", OUTSIDE),
        ("rm other", COMMAND),
        ("rm -r other/", OUTSIDE),
        ("cat loop", READ),
        ("uv pip install --python .venv/bin/python left", COMMAND),
        (".venv/bin/python -m pytest", COMMAND),
        ("echo x > .venv/bin/python", OUTSIDE),
    ],
)
def test_symbolic_links_are_followed(own_shop, command, expected):
    workspace = own_shop.workspace
    (workspace / ".venv/bin").mkdir(parents=True)
    links = {"keys": "../../.ssh", "other": "../billing", "loop": "loop", ".venv/bin/python": "/usr/bin/python3"}
    for name, target in links.items():
        (workspace / name).symlink_to(target)
    assert gravest(own_shop, command=command) is expected
    assert gravest(own_shop, kind="read", paths=("keys/id_rsa",)) is FORBIDDEN


@pytest.mark.parametrize(
    ("command", "expected"),
    [("grep -r x .", READ), ("rm -rf ./*", COMMAND), ("cat ../two/a", FORBIDDEN), ("cat ../../token", FORBIDDEN)],
)
def test_a_checkout_in_the_hubs_home_is_the_workspace(tmp_path, command, expected):
    checkout = tmp_path / ".nightdesk/checkouts/one"
    checkout.mkdir(parents=True)
    assert gravest(CallLocation(checkout, tmp_path, tmp_path / ".nightdesk"), command=command) is expected


def test_a_file_named_like_an_option_is_seen_as_one(own_shop):
    (own_shop.workspace / "--pre=sh").touch()
    assert gravest(own_shop, command="rg x *") is not READ
    assert gravest(own_shop, command="rg x ./*") is READ


def test_a_workspace_in_a_subfolder_may_read_its_whole_checkout_and_no_other(tmp_path):
    workspace = tmp_path / "hub/checkouts/one/web"
    workspace.mkdir(parents=True)
    place = CallLocation(workspace, tmp_path / "user", tmp_path / "hub")

    def kinds(command):
        return {effect.kind for effect in assess_call(ToolCall("call", kind="execute", command=command), place)}

    assert kinds("ls .. && cat ../README.md") == {EffectKind.READ}
    assert EffectKind.FORBIDDEN in kinds("cat ../../two/README.md") & kinds("cat ../../one.json")
