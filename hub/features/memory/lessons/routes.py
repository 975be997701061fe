"""Lessons over HTTP."""

from dataclasses import asdict

from hub.engine.http.routing import Api, Call, NotFound
from hub.features.memory.folders import MemoryFolders, Shelf
from hub.features.memory.lessons.book import Lessons
from hub.features.memory.lessons.log import Lesson
from hub.features.memory.routes import BANK, problems_json
from hub.features.memory.wording import holds, telling_words
from hub.settings.fields import Table


class LessonText(Table):
    text: str


def add_lesson_routes(api: Api, shelves: MemoryFolders, lessons: Lessons) -> None:
    async def find(call: Call) -> tuple[Shelf, Lesson]:
        (contents,) = await shelves.read([await shelves.named(call.path["bank"])])
        if not (lesson := next((each for each in contents.lessons if each.id == call.path["id"]), None)):
            raise NotFound("This bank has no such lesson in force.")
        return contents.shelf, lesson

    @api.route("GET", f"{BANK}/lessons", "The lessons in force, or those with the words of `query`", query=("query",))
    async def listed(call: Call) -> object:
        (contents,) = await shelves.read([await shelves.named(call.path["bank"])])
        wanted = telling_words(call.query.get("query", ""))
        found = [asdict(each) for each in contents.lessons if not wanted or holds(each.text, wanted)]
        return {"lessons": found} | problems_json(contents.lesson_problems())

    @api.route("POST", f"{BANK}/lessons", "Teach a lesson", body=LessonText)
    async def teach(call: Call) -> object:
        lesson = lessons.word((await call.body(LessonText)).text, call.viewer.name)
        return asdict((await lessons.teach(await shelves.named(call.path["bank"]), lesson)).lesson)

    @api.route("PUT", f"{BANK}/lessons/{{id}}", "Replace a lesson. The new one has a new id", body=LessonText)
    async def replace(call: Call) -> object:
        shelf, old = await find(call)
        lesson = lessons.word((await call.body(LessonText)).text, call.viewer.name, workspace=old.workspace)
        return asdict((await lessons.teach(shelf, lesson, old.id)).lesson)

    @api.route("DELETE", f"{BANK}/lessons/{{id}}", "Retire a lesson")
    async def retire(call: Call) -> object:
        await lessons.retire(*await find(call))
        return {"retired": call.path["id"]}
