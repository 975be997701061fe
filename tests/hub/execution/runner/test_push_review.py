"""The scan of the commits that a push would publish, with real git."""

import shutil

import pytest

from hub.core.clock import Clock
from hub.core.secret_scan import CopiedContents
from hub.execution.runner.errors import RunnerError
from hub.execution.runner.local import commit_scan
from hub.execution.runner.local.push_review import review_push
from hub.execution.runner.local.pushing import find_target
from hub.execution.runner.local.source import SourceRepository
from hub.execution.runner.remotes import Remote
from hub.sandbox.launcher import Launcher
from hub.settings.home import Home
from tests.kit.needs import missing
from tests.kit.repos import commit, git, make_repo

TOKEN = "ghp_" + "Zq7Lm2Xv9Tb4" * 3
OLD_TOKEN = "ghp_" + "Old4Kk8Ww3Rr" * 3
PASSWORD = "größe_und_mispel"
COPIED = CopiedContents([("db.yml", b"host: inner.example\nuser: shop\n"), ("keystore", bytes(range(128, 200)))])


@pytest.fixture
def shop(tmp_path):
    shop = tmp_path / "shop"
    make_repo(shop, {"old.txt": f"{OLD_TOKEN}\n", "wide.txt": f"{OLD_TOKEN}w\n".encode("utf-16")})
    git(tmp_path, "clone", "--quiet", "--bare", shop, "remote.git")
    git(shop, "remote", "add", "origin", tmp_path / "remote.git")
    git(shop, "checkout", "--quiet", "-b", "work")
    return shop


async def review(shop):
    source = await SourceRepository.find(shop, Launcher(Home(shop.parent / "home"), Clock()))
    head = git(shop, "rev-parse", "HEAD")
    target = await find_target(source.git, Remote("origin", ""), "nightdesk/x", head, "main")
    return await review_push(source.git, target, head, [git(shop, "rev-parse", "main")], [PASSWORD], COPIED)


async def places(shop):
    found = await review(shop)
    assert TOKEN not in str(found.findings) and PASSWORD not in str(found.findings)
    return sorted(finding.place for finding in found.findings)


async def test_every_encoding_is_read(shop):
    files = {name: f"é\nkey={PASSWORD}\n".encode(name) for name in ("utf-8", "utf-16", "utf-16-be", "utf-32", "cp1252")}
    files["binary"] = b"\x89PNG\n\0name\0" + TOKEN.encode() + b"\0\xff"
    files["far"] = b"\n" + b" " * (2**19 - 10) + TOKEN.encode()
    files["indented"] = "db:\r\n  host: inner.example\r\n  user: shop\r\n".encode("utf-16")
    commit(shop, files | {"store": bytes(range(128, 200)), "clean": "sk-learn-pipeline-version-2\n"})
    assert await places(shop) == sorted([f"`{name}`, line 2" for name in files] + ["`store`, line 1"])


async def test_names_messages_links_and_merges_are_read(shop):
    (shop / "link").symlink_to(TOKEN)
    git(shop, "add", "link")
    commit(shop, {f"{TOKEN}.txt": "\n"})
    git(shop, "commit", "--allow-empty", "-qm", f"Use it\n\n{TOKEN}")
    git(shop, "checkout", "--quiet", "-b", "side", "main")
    commit(shop, {"side": "\n"})
    git(shop, "merge", "--quiet", "--no-commit", "work")
    commit(shop, {"merged": TOKEN})
    assert await places(shop) == [
        "`link`, line 1",
        "`merged`, line 1",
        "the commit message",
        "the name of `[redacted].txt`",
    ]


async def test_what_the_remote_has_is_no_hit(shop):
    wide = f"New\n{OLD_TOKEN}w\n".encode("utf-16")
    commit(shop, {"old.txt": f"New\n{OLD_TOKEN}\n", "other.txt": f"Also {OLD_TOKEN}\n", "wide.txt": wide})
    assert await places(shop) == []


async def test_a_branch_that_was_deleted_on_the_remote_is_not_taken_as_published(shop):
    commit(shop, {"leak": TOKEN})
    git(shop, "push", "--quiet", "origin", "work")
    assert await places(shop) == []
    git(shop.parent / "remote.git", "branch", "-D", "work")
    assert await places(shop) == ["`leak`, line 1"]


async def test_a_branch_of_the_remote_counts_with_no_ref_for_it_here(shop):
    commit(shop, {"fixture": TOKEN})
    git(shop, "push", "--quiet", shop.parent / "remote.git", "work:theirs")
    mine = commit(shop, {"mine": "\n"})
    found = await review(shop)
    assert ([each.id for each in found.commits], found.findings) == ([mine], ())


async def test_the_file_behind_an_lfs_pointer_is_read(shop):
    if not shutil.which("git-lfs"):
        missing("Install git-lfs.")
    git(shop, "lfs", "install", "--local")
    commit(shop, {".gitattributes": "*.bin filter=lfs -text\n", "data.bin": f"\n\n{TOKEN}"})
    assert TOKEN not in git(shop, "cat-file", "blob", "HEAD:data.bin")
    assert await places(shop) == ["`data.bin`, line 3"]


@pytest.mark.parametrize("limit", ["LARGEST_SCANNED_FILE", "MOST_SCANNED_BYTES"])
async def test_what_is_too_large_to_scan_is_refused(shop, monkeypatch, limit):
    monkeypatch.setattr(commit_scan, limit, 2**20)
    commit(shop, {"big": bytes(2**20 + 1)})
    with pytest.raises(RunnerError, match=r"too large to scan.*`big` in commit.*limit of 1 MB"):
        await review(shop)


async def test_ci_files_are_listed(shop):
    ci = [
        *(f".{forge}/workflows/ci.yml" for forge in ("github", "gitea", "forgejo")),
        *(".github/actions/a/run.sh", ".gitlab-ci.yml", ".gitlab/ci/test.yml", ".circleci/config.yml", ".drone.yml"),
        *("Jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml", ".woodpecker/a.yaml", ".travis.yml"),
    ]
    commit(shop, dict.fromkeys([".github/CODEOWNERS", "docs/workflows/a.yml", "ci.py"], "\n"))
    commit(shop, dict.fromkeys(ci, "\n"))
    assert (await review(shop)).ci_files == tuple(sorted(ci))


async def test_a_fetch_that_another_one_overtakes_is_made_again(shop, tmp_path):
    git(tmp_path, "clone", "--quiet", "remote.git", "theirs")
    commit(tmp_path / "theirs", {"theirs.txt": "new\n"})
    git(tmp_path / "theirs", "push", "--quiet", "origin", "HEAD:refs/heads/nightdesk/x")
    commit(shop, {"mine.txt": "new\n"})
    tracking = "refs/remotes/origin/nightdesk/x"
    git(shop, "update-ref", tracking, "main")
    hook = tmp_path / "hook"
    hook.write_text(f'#!/bin/sh\ngit --git-dir={shop}/.git update-ref {tracking} work\nexec "$@"\n')
    hook.chmod(0o755)
    git(shop, "config", "remote.origin.uploadpack", f"git -c uploadpack.packObjectsHook={hook} upload-pack")
    await review(shop)
    assert git(shop, "rev-parse", tracking) == git(tmp_path / "theirs", "rev-parse", "HEAD")
