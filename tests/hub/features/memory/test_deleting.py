"""What is deleted by its id goes alone."""

from hub.features.memory.search.memories import Episode
from hub.features.memory.search.models import Memory
from hub.features.memory.search.service import SearchService
from hub.features.memory.text import fingerprint
from tests.kit.scripts import script

WORDS = "fix the login page"
NOTES = f"- {WORDS}\n- we must {WORDS} by Friday\n"


async def many_alike(rig, count):
    texts = [WORDS, *(f"{WORDS} for customer {number}" for number in range(count - 1))]
    memories = [await rig.hub.provided(SearchService).memories.add(rig.bank, Episode(text)) for text in texts]
    rig.write("projects.md", NOTES)
    await rig.command(f"!lesson {WORDS}")
    return memories[0]


async def test_delete_on_the_dashboard_erases_that_memory_alone(rig):
    async with rig.running():
        first = await many_alike(rig, 25)
        _, gone = await rig.office.api("DELETE", f"memory/banks/shop/memories/{first.id}")
        assert (gone["memories"], gone["lines"]) == (1, 0)
        assert (await Memory.all().count(), await Memory.exists(id=first.id)) == (24, False)
        assert rig.read("projects.md") == NOTES
        assert WORDS in await rig.command("!lesson")
        assert (await rig.office.api("DELETE", f"memory/banks/shop/memories/{first.id}"))[0] == 404


async def test_a_deleted_request_leaves_its_answer_and_later_talk(rig):
    async with rig.running():
        await rig.say(WORDS)
        await rig.hub.provided(SearchService).up_to_date()
        request = await Memory.get(text=WORDS)
        await rig.office.api("DELETE", f"memory/banks/shop/memories/{request.id}")
        assert await Memory.all().count() == 1
        await rig.say("what next? " + script({"say": f"Next, {WORDS} on phones."}))
        await rig.hub.provided(SearchService).up_to_date()
        assert await Memory.exists(text=f"Next, {WORDS} on phones.")


async def test_forgetting_by_id_leaves_what_only_shares_its_words(rig):
    async with rig.running():
        first = await many_alike(rig, 5)
        await rig.command(f"!forget {fingerprint(WORDS)}")
        assert "no lessons" in await rig.command("!lesson")
        assert await Memory.exclude(id=first.id).count() == 4
        assert "by Friday" in rig.read("projects.md")
        other = await Memory.get(text=f"{WORDS} for customer 1")
        await rig.command(f"!remember soon, {WORDS} for customer 1 again")
        assert await rig.command(f"!forget #{other.id}") == "Forgotten: 1 item of memory."


async def test_deleting_a_lesson_a_skill_or_a_note_leaves_those_like_it(rig):
    async with rig.running():
        await many_alike(rig, 3)
        await rig.command(f"!lesson never {WORDS}")
        for name in ("login", "login-2"):
            rig.write(f"skills/{name}/SKILL.md", f"---\ndescription: {WORDS}\n---\n{WORDS}\n")
        rig.write("preferences.md", NOTES)
        bank = "memory/banks/shop"
        await rig.office.api("DELETE", f"{bank}/lessons/{fingerprint(WORDS)}")
        await rig.office.api("DELETE", f"{bank}/skills/login")
        note = (await rig.office.api("GET", f"{bank}/notes"))[1]["notes"][0]
        await rig.office.api("PUT", f"{bank}/notes/preferences.md", {"text": "", "version": note["version"]})
        lessons = (await rig.office.api("GET", f"{bank}/lessons"))[1]["lessons"]
        assert [each["text"] for each in lessons] == [f"never {WORDS}"]
        assert await rig.command("!skills") == f"- `login-2`: {WORDS}"
        assert (rig.read("preferences.md"), rig.read("projects.md"), await Memory.all().count()) == (None, NOTES, 3)
