"""How an agent finds a skill, and gets its folder."""

import hashlib
import re

import pytest

from hub.features.memory.search.service import SearchService
from hub.features.memory.skills import storage
from tests.hub.features.memory.rig import calling
from tests.kit.scripts import script

PICTURE = b"\x89PNG\r\n\x1a\n\0" + bytes(range(256))


def add_skill(rig, name, description, more=""):
    rig.write(f"skills/{name}/SKILL.md", f"---\ndescription: {description}\n{more}---\nRun scripts/hash.sh.")


async def test_a_skills_script_runs_and_all_its_files_arrive_whole(rig):
    async with rig.running():
        add_skill(rig, "clone/skills/logo", "Draw the logo")
        folder = "skills/clone/skills/logo"
        rig.write(f"{folder}/scripts/hash.sh", '#!/bin/sh\nsha256sum "$(dirname "$0")/../logo.png"\n')
        (rig.folder / folder / "logo.png").write_bytes(PICTURE)
        (rig.folder / folder / "secret").symlink_to(rig.office.home.config)
        for number in range(70):
            rig.write(f"{folder}/references/{number:02}.md", f"page {number}")
        answer = await rig.say(calling("skill", name="logo"))
        path = re.search(r"folder is (\S+)", answer)[1]
        assert "scripts/hash.sh" in answer and "22 more" in answer and "secret" not in answer
        ran = await rig.say(script({"run": f"{path}/scripts/hash.sh; cat {path}/references/69.md; ls -l {path}"}))
        assert hashlib.sha256(PICTURE).hexdigest() in ran and "page 69" in ran and "-r--r--r--" in ran
        assert "page 69" in await rig.say(calling("skill", name="logo", file="references/69.md"))
        assert "not text" in await rig.say(calling("skill", name="logo", file="logo.png"))
        (rig.folder / folder / "logo.png").unlink()
        await rig.say(calling("skill", name="logo"))
        assert "logo.png" not in await rig.say(script({"run": f"ls {path}"}))


async def test_a_private_skill_is_not_copied_into_a_folder_that_other_chats_share(rig):
    (rig.office.shop / "README.md").write_text("A plain folder, in which every chat works.")
    async with rig.running():
        banks = rig.hub.provided(SearchService).banks
        rig.folder = banks.folder(await banks.writable(rig.asker("dm", 1), "shop"))
        add_skill(rig, "diary", "Keep my diary")
        rig.write("skills/diary/entries.md", "private")
        assert "not copied" in await rig.say(calling("skill", name="diary"), chat="dm", person=1)
    assert not list(rig.office.shop.rglob("entries.md"))


@pytest.mark.parametrize("count", [17, 200])
async def test_the_prompt_names_the_skill_that_fits_and_a_way_to_the_rest(rig, count):
    async with rig.running():
        for number in range(count - 1):
            add_skill(rig, f"area-{number}", f"Look after area{number}. " + "It is described at length. " * 20)
        add_skill(rig, "zip-codes", "Import postal codes for deliveries")
        add_skill(rig, "manual", "Import postal codes by hand", "disable-model-invocation: true\n")
        prompt = await rig.prompt_for("import the new postal codes")
        assert "zip-codes: Import" in prompt and f"{count} skills in all" in prompt and "manual" not in prompt
        assert ("area-9" in prompt) == (count == 17)
        assert "Skills." not in await rig.prompt_for("thanks")
        assert (await rig.say(calling("skill", query="who looks after area12?"))).startswith("area-12:")
        assert "tool first:\n> manual\n" in await rig.prompt_for("use $manual, and see /zip-codes/list")
        assert "hash.sh" in await rig.say(calling("skill", name="manual"))


def test_links_that_came_with_a_clone_reach_nothing_else(tmp_path):
    skill = tmp_path / "shop/skills/cloned/deploy"
    private = tmp_path / "ada/skills/diary"
    own = ("SKILL.md", "run.sh", ".env", ".env.local", ".env.example", ".git/config")
    for path in (*(skill / name for name in own), private / "SKILL.md"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    for name, target in {"alias": "run.sh", "a": ".env", "b": ".git/config", "c": private / "SKILL.md"}.items():
        (skill / name).symlink_to(target)
    (skill.parent / "more").symlink_to(private.parent)
    assert storage.files_in(tmp_path / "shop") == [skill / "SKILL.md"]
    assert list(storage.companions(skill)) == [".env.example", "alias", "run.sh"]
