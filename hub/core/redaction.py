"""Masks secrets in any text that is shown or stored."""

import json
import re
from collections.abc import Iterable
from urllib.parse import quote

MASK = "[redacted]"
SHORTEST_SECRET = 6
"""Masking anything shorter would garble ordinary text."""

_PREFIXED = (
    # The prefix, and the fewest characters that follow it in a real token.
    ("sk-", 20),
    ("sk_live_", 16),
    ("rk_live_", 16),
    ("whsec_", 16),
    *((f"gh{kind}_", 30) for kind in "pousr"),
    ("github_pat_", 30),
    ("glpat-", 20),
    *((f"xox{kind}-", 10) for kind in "abeprs"),
    ("xapp-", 10),
    ("AKIA", 16),
    ("ASIA", 16),
    ("AIza", 30),
    ("npm_", 36),
    ("pypi-", 40),
    ("hf_", 34),
)
_SHAPES = re.compile(
    "|".join(
        [
            r"(?<![A-Za-z0-9-])(?:"
            + "|".join(rf"{prefix}(?=[\w-]{{0,60}}[A-Z0-9])[\w-]{{{least},}}" for prefix, least in _PREFIXED)
            + ")",
            r"(?<![0-9])[0-9]{6,12}(?::|%3A)[\w-]{34,}",
            r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",
            r"(?<![\w-])[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}",
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=:,\\-]*?(?:-----END [A-Z ]{0,20}PRIVATE KEY-----|(?![\w\s+/=:,\\-]))",  # noqa: E501
        ]
    ),
    re.ASCII,
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,200}:([^\s/@]{1,200})@")
_SECRET_NAME = re.compile(r"SECRET|TOKEN|PASS|KEY|CREDENTIAL|AUTH(?!OR_)|PRIVATE|DSN|SALT|COOKIE", re.IGNORECASE)
_OPEN_WORD = re.compile(r"(?<![\w.:%-])[\w.:%-]+\Z", re.ASCII)
_TOKEN_START = re.compile(
    r"(?<![A-Za-z0-9-])(?:" + "|".join(prefix for prefix, _ in _PREFIXED) + r"|eyJ|[MNO][\w-]{14})|[0-9]{6}", re.ASCII
)


def secrets_among(variables: Iterable[tuple[str, str]]) -> set[str]:
    """The values that are secret by their names, and the passwords inside URLs."""
    found: set[str] = set()
    for name, value in variables:
        found.update(_URL_PASSWORD.findall(value))
        if _SECRET_NAME.search(name) and not value.startswith(("/", "~/")):
            found.add(value)
    return found


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: list[str] = []
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        forms = {
            form
            for secret in map(str.strip, secrets)
            if len(secret) >= SHORTEST_SECRET
            for form in (secret, quote(secret, safe="", errors="replace"), json.dumps(secret)[1:-1])
        }
        # Longest first, as one secret may hold another.
        self._secrets = sorted(forms.union(self._secrets), key=len, reverse=True)

    def mask(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return _SHAPES.sub(MASK, text)

    def mask_unfinished(self, text: str) -> str:
        """For text that may go on: also holds back an ending that could be the start of a secret."""
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        end = min((_start_of_cut_off(secret, text) for secret in self._secrets), default=len(text))
        word = _OPEN_WORD.search(text, max(0, len(text) - 4096))
        if word and _TOKEN_START.search(word[0]):
            end = min(end, word.start())
        return _SHAPES.sub(MASK, text[:end])


def _start_of_cut_off(secret: str, text: str) -> int:
    start = max(0, len(text) - len(secret))
    while (start := text.find(secret[0], start)) >= 0:
        if secret.startswith(text[start:]):
            return start
        start += 1
    return len(text)
