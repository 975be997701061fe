"""A change to a page is not passed by `run` checks alone."""

import pytest

from tests.hub.proof.test_command import run, runs
from tests.kit.repos import commit, make_repo, write

SITE = {"index.html": "<h1>Shop</h1>", "app.js": "", "style.css": "", "tool.py": ""}
LIBRARY = {"package.json": "{}", "src/sum.js": "", "docs/index.html": "<h1>Manual</h1>", "test/page.html": ""}


@pytest.mark.parametrize(
    ("files", "app", "change", "verdict"),
    [
        (SITE, "", {"index.html": ""}, "unknown"),
        (SITE, "", {"index.html": None}, "unknown"),
        (SITE, "", {"style.css": "body { display: none }"}, "unknown"),
        (SITE, "", {"app.js": "throw 1"}, "unknown"),
        (SITE, 'start = "python3 -m http.server $PORT --bind 127.0.0.1"', {"index.html": ""}, "unknown"),
        (SITE, "", {"tool.py": "pass"}, "passed"),
        (SITE, 'ui = ["*.py"]', {"tool.py": "pass"}, "unknown"),
        (SITE, "ui = []", {"index.html": ""}, "passed"),
        (LIBRARY, "", {"src/sum.js": "1", "package.json": "{ }", "test/page.html": "1"}, "passed"),
        (LIBRARY, "", {"docs/index.html": ""}, "unknown"),
    ],
)
def test_only_a_change_that_shows_on_no_page_passes(files, app, change, verdict, tmp_path):
    repo = make_repo(tmp_path / "repo", files | {"proof.toml": runs("true", app)})
    write(repo, change)
    _, answer = run(repo, "--base", "main")
    assert answer["verdict"] == verdict
    assert (next(iter(change)) in answer["checks"][0]["detail"]) == (verdict == "unknown")


def test_with_no_base_the_last_change_counts(tmp_path):
    repo = make_repo(tmp_path / "repo", SITE | {"proof.toml": runs("true")})
    assert run(repo)[0] == 0
    write(repo, {"index.html": ""})
    assert run(repo)[1]["verdict"] == "unknown"
    commit(repo, {"index.html": ""})
    assert run(repo)[1]["verdict"] == "unknown"
