import asyncio
from dataclasses import replace

import pytest

from hub.core.clock import Clock
from hub.execution.runner.errors import RunnerError
from hub.execution.runner.verification import LARGEST_FILE, VerifyRequest
from hub.proof.checks import parse_proof
from hub.sandbox.launcher import Launcher
from hub.store.blobs import Blobs
from hub.testing import until
from tests.hub.execution.runner.conftest import WORK
from tests.hub.proof.kit import APP, page, processes_in, require_chromium
from tests.kit.needs import missing
from tests.kit.repos import commit, write


def runs(command, app=""):
    return f"[app]\n{app}\n[[check]]\nrun = '{command}'\n"


async def request_for(runner, proof, **options):
    checkout = replace(WORK, base_commit=(await runner.prepare(WORK)).base_commit)
    snapshot = await runner.save(checkout)
    return VerifyRequest(checkout, parse_proof(proof, "proof.toml"), snapshot and snapshot.commit, **options)


async def test_the_work_is_compared_with_its_base_and_the_evidence_is_stored(desk):
    require_chromium()
    commit(desk.repo, {"index.html": page("<script>document.write(boats(38))</script>")})
    runner = await desk.prepared()
    write(desk.folder, {"index.html": page("<script>document.write(boats(1))</script>")})
    report = await runner.verify(await request_for(runner, APP))
    assert (report.verdict, report.tree) == ("failed", (await runner.save(WORK)).tree)
    assert "38 items" in report.problems[0].detail
    blobs = Blobs(desk.home.blobs)
    for picture in report.pictures:
        assert (await blobs.get(picture.slices[0])).startswith(b"\x89PNG")
    assert len(report.pictures) == 3 and b"38 items" in await blobs.get(report.html)
    assert processes_in(desk.home.root) == []
    assert list((desk.home.evidence / "runs").iterdir()) == []


async def test_the_export_is_the_tree_with_the_operators_files_and_the_protected_ones(desk):
    commit(desk.repo, {"t/kept": "old", "t/deleted": "old", ".gitignore": "build/\n.env\n"})
    write(desk.repo, {".env": "API_KEY=operators-own"})
    runner = await desk.prepared(copy=[".env"], env={"MODE": "test"})
    attributes = "* export-ignore export-subst ident\n"
    write(desk.folder, {"t/kept": "new", "t/deleted": None, "t/added": "", ".env": "agent", "build/x": ""})
    write(desk.folder, {".gitattributes": attributes, "app.txt": "$Id$ $Format:%H$"})
    command = "cat t/* app.txt .env; echo $MODE; ls build; false"
    report = await runner.verify(await request_for(runner, runs(command, 'protect = ["t"]')))
    assert "oldold$Id$ $Format:%H$API_KEY=[redacted]test" in report.problems[0].detail
    assert "No such file" in report.problems[0].detail


async def test_a_guess_leaves_a_copied_variable_alone_unless_it_leads_to_the_runs_database(desk):
    write(desk.repo, {".env": "COLOUR=teal\nDB_HOST=db.example.org\nDB_PORT=5432\n"})
    runner = await desk.prepared(copy=[".env"])
    env = 'env = {COLOUR = "red", SIZE = "large", DB_HOST = "127.0.0.1", DB_PORT = "$PORT_DB"}'
    for found, colour in (('found = ["setup"]', "unset"), ("", "red")):
        proof = runs("echo ${COLOUR-unset} $SIZE $DB_HOST; false", f"{env}\n{found}")
        report = await runner.verify(await request_for(runner, proof))
        assert f"{colour} large 127.0.0.1" in report.problems[0].detail


async def test_judged_code_cannot_reach_the_evidence(desk):
    if problem := await Launcher(desk.home, Clock()).unavailable():
        missing(problem)
    runner = await desk.prepared()
    command = f"touch here && ! touch ../evidence/planted && ! ls {desk.folder}"
    assert (await runner.verify(await request_for(runner, runs(command)))).verdict == "passed"


async def test_a_plain_folder_is_judged_on_a_copy(desk, tmp_path):
    write(tmp_path / "plain", {"a": "", "ignored": "", ".gitignore": "ignored"})
    runner = await desk.prepared(path=tmp_path / "plain")
    assert (await runner.verify(await request_for(runner, runs("rm a && ! ls ignored")))).verdict == "passed"
    assert await runner.read_file(WORK, "a")


async def test_a_shared_folder_keeps_what_git_tracks(desk):
    commit(desk.repo, {"build/tracked": ""})
    write(desk.repo, {"build/ignored": "", "new": ""})
    runner = await desk.prepared(isolation="none")
    request = await request_for(runner, runs("ls new build/tracked && ! ls build/ignored"))
    assert (await runner.verify(request)).verdict == "passed"
    assert (await runner.verify(replace(request, commands=False))).verdict == "unknown"


async def test_cancelling_ends_everything(desk):
    runner = await desk.prepared()
    call = asyncio.create_task(runner.verify(await request_for(runner, runs("touch begun; sleep 600"))))
    await until(lambda: list(desk.home.evidence.glob("runs/*/work/begun")))
    call.cancel()
    await asyncio.gather(call, return_exceptions=True)
    assert processes_in(desk.home.root) == []


async def test_a_file_is_read_now_or_at_a_commit(desk):
    runner, blobs = await desk.prepared(), Blobs(desk.home.blobs)
    base = (await runner.prepare(WORK)).base_commit
    write(desk.folder, {"app.txt": "two\n"})
    assert await blobs.get(await runner.read_file(WORK, "app.txt")) == b"two\n"
    assert await blobs.get(await runner.read_file(WORK, str(desk.folder / "app.txt"))) == b"two\n"
    assert await blobs.get(await runner.read_file(WORK, "./app.txt", base)) == b"one\n"
    assert [await runner.read_file(WORK, "no such/file", at) for at in (None, base)] == [None, None]


async def test_what_is_outside_odd_or_huge_is_refused(desk):
    runner = await desk.prepared()
    write(desk.folder, {"folder/a": "", "build/huge": ""})
    (desk.folder / "link").symlink_to(desk.repo / "app.txt")
    with (desk.folder / "build/huge").open("wb") as file:
        file.truncate(LARGEST_FILE + 1)
    saved = (await runner.save(WORK)).commit
    for name, said in [
        ("link", "outside"),
        ("../one.json", "outside"),
        ("folder", "regular"),
        ("a\nb", "not the name"),
    ]:
        for at in (None, saved):
            with pytest.raises(RunnerError, match=said):
                await runner.read_file(WORK, name, at)
    with pytest.raises(RunnerError, match="50 MB"):
        await runner.read_file(WORK, "build/huge")
