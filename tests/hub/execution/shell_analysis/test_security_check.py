import json

import pytest
import typer
from typer.testing import CliRunner

from hub.cli.security_check import check
from hub.core.errors import InputError


@pytest.fixture
def run(own_shop, monkeypatch):
    monkeypatch.setenv("HOME", str(own_shop.user_home))
    monkeypatch.setenv("NIGHTDESK_HOME", str(own_shop.hub_home))
    app = typer.Typer()
    app.command()(check)
    return lambda *args: (
        CliRunner().invoke(app, ["--dir", str(own_shop.workspace), *args], catch_exceptions=False).stdout
    )


@pytest.mark.parametrize(
    ("args", "decision"),
    [
        (["--", "ls -la | head"], "allow"),
        (["--", "grep", "-E", "a|b", "rm -rf /"], "allow"),
        (["--", "ls", "&&", "make"], "ask"),
        (["--", "ls", ">a"], "ask"),
        (["--mode", "trusted", "--", "make"], "allow"),
        (["--mode", "trusted", "--", "cat", "~/.ssh/id_rsa"], "deny"),
    ],
)
def test_one_command(run, args, decision):
    answer = json.loads(run("--json", *args))
    assert (answer["decision"], list(answer)) == (decision, ["decision", "reason"])


def test_it_runs_nothing(run, own_shop):
    assert run("--", "echo $(touch made)").startswith("ask: ")
    assert not (own_shop.workspace / "made").exists()


def test_a_batch_saved_on_windows(run, tmp_path):
    batch = tmp_path / "batch.jsonl"
    batch.write_bytes(b'\xef\xbb\xbf{"command": "ls"}\r\n\r\n{"command": "make"}\r\n{"command": "cat ~/.aws/a"}')
    assert [each["decision"] for each in json.loads(run("--json", "--batch", str(batch)))] == ["allow", "ask", "deny"]


@pytest.mark.parametrize("line", [b"ls", b'{"command": 1}', b"[]", b'{"command": "\xff"}'])
def test_a_bad_line_is_named(run, tmp_path, line):
    batch = tmp_path / "batch.jsonl"
    batch.write_bytes(b'{"command": "ls"}\n\n' + line)
    with pytest.raises(InputError, match="line 3"):
        run("--batch", str(batch))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "either"),
        (["--batch", "a", "ls"], "either"),
        (["--batch", "missing.jsonl"], "Cannot read"),
        (["--mode", "bold", "ls"], "careful, standard, trusted"),
        (["--dir", "missing", "ls"], "not a folder"),
    ],
)
def test_a_wrong_call(run, args, message):
    with pytest.raises(InputError, match=message):
        run(*args)


def test_the_operators_rules_apply(run, own_shop):
    (own_shop.hub_home / "config.toml").write_text(
        f'[policy]\nallow = ["make *"]\n[workspaces.shop]\npath = "{own_shop.workspace}"\ndeny = ["make clean"]\n'
    )
    assert [run("--", command).split(":")[0] for command in ("make test", "make clean")] == ["allow", "deny"]
