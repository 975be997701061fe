"""The hub goes by what a channel declares, never by which platform it is."""

import re
from pathlib import Path

import hub
from tests.kit.platforms import ALL_PLATFORMS

NAMES = [*(fake.kind for fake in ALL_PLATFORMS), "lark", "wechat", "bluebubbles"]
NAME = re.compile(rf"(?<![a-z])(?:{'|'.join(NAMES)})(?![a-z])", re.IGNORECASE)
EXAMPLE = re.compile(r"such as `?\w+:\w+", re.IGNORECASE)


def test_no_platform_is_named_outside_an_example():
    files = [path for path in Path(hub.__file__).parent.rglob("*") if path.suffix in (".py", ".js", ".html", ".css")]
    lines = [(path.name, line) for path in files for line in path.read_text().splitlines()]
    assert len(files) > 100
    assert [(name, line) for name, line in lines if NAME.search(EXAMPLE.sub("", line))] == []
