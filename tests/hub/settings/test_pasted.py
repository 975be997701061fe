"""Settings with what an editor or a web page put into them."""

import json

import pytest

from hub.core.address import Address
from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.hooks import Answer
from hub.core.turns import Asker
from hub.engine.inbox.hooks import Hooks
from hub.proof.checks import parse_proof
from hub.settings.home import Home
from hub.settings.loading import load_settings
from hub.settings.variables import Variables


def load(folder, text):
    (folder / "config.toml").write_text(text)
    return load_settings(Home(folder))


def test_ids_and_names_lose_what_cannot_be_seen(tmp_path):
    settings = load(
        tmp_path,
        '[channels.telegram]\ntoken = "1:a"\nallow = ["42\u00a0", "\u202a43\u202c", 44]\nowners = [" 45"]\n'
        'chats = { "-100\u200b" = "shop" }\n[workspaces.shop]\ncopy = [".env\u00a0"]\n'
        '[webhooks.ci]\nkind = "github"\nsecret = "abc"\nevents = ["push\u200b"]\n',
    )
    channel = settings.channels["telegram"]
    assert (channel.allow, channel.owners, channel.chats) == (("42", "43", "44"), ("45",), {"-100": "shop"})
    assert (settings.workspaces["shop"].copied, settings.webhooks["ci"].events) == ((".env",), ("push",))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[channels.telegram]\ntoken = "1:a"\nallow = ["42, 43"]', r"allow\[1\]: .*each id"),
        ('[policy]\nallow = ["make", "npm test —watch"]', r"policy.allow\[2\]: .*dash"),
        ('[policy]\nallow = ["git commit -m “wip”"]', r"policy.allow\[1\]: .*quote"),
    ],
)
def test_what_could_never_match_is_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("pattern", "message", "rejected"),
    [
        ("^drop\u00a0the table$", "drop the table", True),
        ("^drop\u200b the table$", "drop the table", True),
        ("don’t ask", "don't ask", True),
        ("push —force", "push --force", True),
        ("^drop the table$", "drop\u00a0the  table", True),
        ("don't ask", "don’t ask", True),
        ("\u200b", "a\u200bb", True),
        ("\u200b", "a b", False),
        ("a[\u00a0x]b", "a b", False),
        ("\u00a0", "a b", False),
    ],
)
async def test_a_hook_matches_through_pasted_characters(tmp_path, pattern, message, rejected):
    settings = load(tmp_path, f"[[hooks]]\nmatch = {json.dumps(pattern)}\nreject = true")
    result = await Hooks(settings, Clock()).run(Asker("1", Address("web", "room")), message)
    assert isinstance(result, Answer) is rejected


@pytest.mark.parametrize(
    "line",
    ["T:hunter2", "T:hunter2==", "hunter2", "export hunter2", "T＝hunter2", "T\u200b=hunter2", "T=hunter2\u200b"],
)
def test_a_line_of_dotenv_that_sets_nothing_is_refused_and_not_shown(tmp_path, line):
    (tmp_path / ".env").write_text(f"# keys\nA=1\n\n{line}\nB=2\n")
    with pytest.raises(InputError, match=r"\.env, line 4: ") as refusal:
        Variables(Home(tmp_path))
    assert "hunter2" not in str(refusal.value)


def test_the_files_of_a_proof_lose_what_cannot_be_seen():
    app = parse_proof('[app]\nprotect = ["tests/**\u00a0"]\ncopy = ["\u200b.env"]\nui = [" src/**"]', "proof.toml").app
    assert (app.protect, app.copied, app.ui) == (("tests/**",), (".env",), ("src/**",))
