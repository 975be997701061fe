import html
import json
import re
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import escape

from hub.core.markup import beginning, code_span, ending, literal, shorten
from hub.core.redaction import MASK, Redactor, secrets_among

BODY = "Zq7Lm2Xv9Bn4Kc8Rt1Wy6Hd3Js5Pf0GaUe7Oi2NbTx4"
TOKENS = [
    *(prefix + BODY for prefix in ("sk-ant-api03-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-12-", "AIza")),
    *(prefix + BODY for prefix in ("npm_", "hf_", "pypi-Ag", "xapp-1-", "whsec_", "123456789:AA")),
    "AKIA" + BODY.upper()[:16],
    f"eyJ{BODY}.{BODY}.{BODY}",
    f"M{BODY[:23]}.{BODY[:6]}.{BODY}",
]
KEY_HEADER = "-----BEGIN RSA " + "PRIVATE KEY-----"
KEY_LINES = [KEY_HEADER, BODY + "+/Ab", BODY[::-1], "Qw9Zz8Yy==", "-----END RSA PRIVATE KEY-----"]


@pytest.mark.parametrize("token", TOKENS)
def test_a_token_of_a_known_shape_is_masked_and_held_back(token):
    text = f"Use KEY={token} now"
    assert Redactor().mask(text) == f"Use KEY={MASK} now"
    drafts = {Redactor().mask_unfinished(text[:end]) for end in range(len(text))}
    assert not [draft for draft in drafts if token[-16:-12] in draft]


@pytest.mark.parametrize("written", [str, html.escape, literal, lambda secret: json.dumps(secret)[1:-1]])
def test_a_secret_with_signs_is_masked_in_a_message_and_in_the_gates_report(written):
    secret = "p<a&s\"s'w>rd#1"
    mask = Redactor([secret]).mask
    assert mask(written(secret)) == mask(str(escape(written(secret)))) == MASK


REWRITINGS = {
    "markdown": lambda text: re.sub(r"[_*.-]", r"\\\g<0>", text),
    "markdown in json": lambda text: json.dumps(text.replace("_", "\\_")),
    "json": lambda text: json.dumps(f"first line\n{text}"),
    "json after a quotation mark": lambda text: json.dumps(f"“{text}”"),
    "repr": lambda text: repr(f"\t{text}"),
    "url": lambda text: quote(f"key={text}"),
    "colour": lambda text: f"\x1b[1;31m{text[:4]}\x1b[m\x1b[K{text[4:]}",
    "nul": lambda text: f"{text[:2]}\0{text[2:]}",
}


@pytest.mark.parametrize("rewriting", REWRITINGS)
def test_a_token_is_masked_and_held_back_behind_escapes(rewriting):
    for token in TOKENS:
        text = f"Use {REWRITINGS[rewriting](token)} now"
        shown = {Redactor().mask(text), *(Redactor().mask_unfinished(text[:end]) for end in range(len(text)))}
        assert not [each for each in shown if token[-16:-12] in each], token
        assert re.fullmatch(r"Use .*\[redacted\].* now", Redactor().mask(text))


@pytest.mark.parametrize("secret", [TOKENS[2], "Vx9*kq2_Tm8\nLw5  Rb7Hn4"])
def test_no_cut_and_no_escape_shows_part_of_a_secret(secret):
    text = f"Use {secret} now"
    with Redactor([secret] if " " in secret else []).in_use():
        shown = [cut(text, length) for cut in (shorten, beginning, ending) for length in range(2, len(text) + 2)]
        assert [literal(text), code_span(text)] == ["Use \\[redacted\\] now", f"`Use {MASK} now`"]
    assert not [each for each in shown if secret[:3] in each or secret[-3:] in each]


def test_a_telegram_token_is_masked_inside_its_url():
    assert Redactor().mask(f"POST /bot123456789%3AAA{BODY}/getMe") == f"POST /bot{MASK}/getMe"


@pytest.mark.parametrize(
    "text",
    [
        "ASIA_PACIFIC_REGION_ENDPOINT",
        "sk-learn-pipeline-version-2",
        "task-1234567890-abcdefghij-ABCDEF",
        "npm_package_devDependencies_typescript_eslint_parser",
        "hf_hub_download_with_retry_and_backoff_v2",
        "20270104:3f786850e387550fdab836ed7e6dc881de23001b",
        "xoxb-your-bot-token",
        "Start postgres, and ask for the password.",
        f"# {KEY_HEADER}\nrm -rf /srv/shop\n{KEY_LINES[-1]}",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert Redactor(["postgres", "password", "and"]).mask(text) == text


@pytest.mark.parametrize("between", ["\n", "\r\n", "\\n", "\n+"])
def test_a_private_key_is_masked_in_a_file_in_json_and_in_a_diff(between):
    text = between.join(KEY_LINES) + " Done."
    shown = {Redactor().mask(text), *(Redactor().mask_unfinished(text[:end]) for end in range(len(text)))}
    assert not [each for each in shown for line in KEY_LINES[1:-1] if line[:4] in each]
    assert Redactor().mask(text).endswith("KEY----- Done.")


def test_a_secret_is_masked_however_it_is_escaped():
    secret = 'oak_tree/"9"'
    forms = [secret, quote(secret, safe=""), json.dumps(secret)[1:-1], secret.replace("_", "\\_")]
    assert Redactor([secret]).mask(" ".join(forms)) == " ".join([MASK] * 4)


@given(st.lists(st.text("XYZ_", min_size=6, max_size=14), min_size=1, max_size=3), st.data())
def test_no_draft_shows_part_of_a_secret_however_it_is_chunked(secrets, data):
    secrets.append(f"W{secrets[0]}W")
    text = "".join(data.draw(st.lists(st.sampled_from([*secrets, "so ", "far", "\n"]), max_size=6))) + " ."
    redactor = Redactor(secrets)
    for end in range(len(text) + 1):
        assert not set(redactor.mask_unfinished(text[:end])) & set("WXYZ_")
    assert redactor.mask_unfinished(text) == redactor.mask(text)


@pytest.mark.parametrize(
    "unit", ["1", "M", "eyJ_", "sk-", "_sk-", "\\", "%41", KEY_HEADER, KEY_HEADER + "A" * 50 + " " * 9000]
)
def test_a_megabyte_of_near_misses_is_got_through(unit):
    assert Redactor().mask_unfinished(unit * (2**20 // len(unit)) + f"{KEY_LINES[-1]} end").endswith(" end")


def test_variables_are_secret_by_name_or_as_a_urls_password():
    variables = {
        "API_KEY": "plain-words",
        "AWS_SECRET_ACCESS_KEY": f"/{BODY}",
        "DATABASE_URL": "postgres://shop:p%40ss-word@db/shop",
        "ALERT_WEBHOOK": f"https://example.org/{BODY}",
        "MAX_THINKING_TOKENS": "128000",
        "NEXTAUTH_URL": "http://localhost:3000/api/auth",
        "KEY_FILE": "/etc/shop/key.pem",
        "GIT_AUTHOR_NAME": "Night Shift",
    }
    expected = {"plain-words", f"/{BODY}", "p%40ss-word", "p@ss-word", f"https://example.org/{BODY}"}
    assert secrets_among(variables.items()) == expected
