"""The example in the page on writing an adapter."""

import re
from pathlib import Path

from tests.kit.adapters import install_adapter
from tests.kit.scripts import script
from tests.kit.waiting import until

PAGE = Path(__file__).parents[2] / "docs" / "adapters.md"


async def test_the_example_carries_a_question_and_an_approval(office, tmp_path, monkeypatch):
    for folder in ("site", "in", "out"):
        (tmp_path / folder).mkdir()
    (tmp_path / "site/nightdesk_folder.py").write_text(
        re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    )
    install_adapter(monkeypatch, tmp_path / "site", "folder", "nightdesk_folder")
    office.settings["channels"]["folder"] = {"folder": tmp_path, "allow": ["ada"]}

    async def exchange(number, text, answer):
        (tmp_path / "draft").write_text(text)
        (tmp_path / "draft").rename(tmp_path / f"in/{number}.ada.txt")
        await until(lambda: any(answer in path.read_text() for path in tmp_path.glob("out/*.ada.txt")))

    async with office.running():
        await exchange(1, "hello", "echo: hello")
        await exchange(2, script({"ask": "make deploy", "then": [{"say": "It is shipped."}]}), "1 Allow")
        await exchange(3, "1", "It is shipped.")
        await until(lambda: not list(tmp_path.glob("in/*")))
