"""Skills over HTTP."""

from dataclasses import replace

from hub.core.errors import InputError
from hub.core.markup import storable
from hub.engine.http.routing import Api, Call
from hub.features.memory import files
from hub.features.memory.folders import MemoryFolders
from hub.features.memory.routes import BANK, problems_json
from hub.features.memory.skills import folders
from hub.features.memory.skills.format import Skill, SkillText, render
from hub.features.memory.skills.library import Skills
from hub.features.memory.wording import holds, telling_words


def add_skill_routes(api: Api, shelves: MemoryFolders, skills: Skills) -> None:
    @api.route("GET", f"{BANK}/skills", "The skills, or those with the words of `query`", query=("query",))
    async def listed(call: Call) -> object:
        (contents,) = await shelves.read([await shelves.named(call.path["bank"])])
        wanted = telling_words(call.query.get("query", ""))
        found = [s for s in contents.skills if not wanted or holds(f"{s.name} {s.description} {s.body}", wanted)]
        return {"skills": [*map(_skill_json, found)]} | problems_json(contents.problems(folders.FOLDER))

    @api.route("PUT", f"{BANK}/skills/{{name}}", "Write or edit a skill", body=SkillText)
    async def write(call: Call) -> object:
        shelf = await shelves.named(call.path["bank"])
        text = skills.masked(await call.body(SkillText))
        if text.name != call.path["name"]:
            raise InputError("The name in the body differs from the one in the path. Make them the same.")
        (contents,) = await shelves.read([shelf])
        if problems := contents.problems(f"{folders.FOLDER}/{text.name}/"):
            raise InputError(f"{problems[0]} It was not overwritten.")
        old = next((each for each in contents.skills if each.name == text.name), Skill(text.name, "", ""))
        skill = replace(old, description=text.description, body=text.body).noting({"updated": shelves.today()})
        await shelves.change(lambda: files.write(folders.file_of(shelf.folder, skill.name), render(skill)))
        return _skill_json(skill)

    @api.route("DELETE", f"{BANK}/skills/{{name}}", "Move a skill to the archive")
    async def archive(call: Call) -> object:
        shelf, skill = await skills.find([await shelves.named(call.path["bank"])], call.path["name"])
        await shelves.change(lambda: folders.archive(shelf.folder, skill.name))
        return {"archived": skill.name}


def _skill_json(skill: Skill) -> dict[str, object]:
    about = {"name": skill.name, "description": skill.description, "body": storable(skill.body)}
    return about | {"generated": skill.generated, "metadata": dict(skill.metadata)}
