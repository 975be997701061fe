"""Lessons over HTTP."""

from typing import Any

from typing_extensions import TypedDict

from hub.core.turns import Role
from hub.engine.http.routing import Call, NotFound, Route
from hub.features.memory.folders import MemoryFolder, MemoryFolders
from hub.features.memory.http import BANK, FileListing
from hub.features.memory.lessons.log import Lesson
from hub.features.memory.lessons.service import Lessons
from hub.features.memory.rights import MemoryGuards
from hub.features.memory.text import contains_words, significant_words
from hub.settings.fields import Table


class LessonText(Table):
    """The text of a new lesson."""

    text: str


class LessonList(FileListing):
    """The lessons that are in force, oldest first."""

    lessons: list[Lesson]


class RetiredLesson(TypedDict):
    """The id of the lesson that was retired."""

    retired: str


class LessonRoutes:
    """Lists, teaches, replaces and retires the lessons of a bank."""

    def __init__(self, folders: MemoryFolders, lessons: Lessons) -> None:
        self._folders = folders
        self._lessons = lessons

    def routes(self, guards: MemoryGuards) -> list[Route[Any]]:
        return [
            Route(
                "GET",
                f"{BANK}/lessons",
                "The lessons in force, or those with the words of `query`",
                self._list,
                response=LessonList,
                query=("query",),
                needs=Role.ASKER,
                guard=guards.bank_in_path,
            ),
            Route(
                "POST",
                f"{BANK}/lessons",
                "Teach a lesson",
                self._teach,
                response=Lesson,
                body=LessonText,
                needs=Role.ASKER,
                guard=guards.bank_in_path,
                audited=True,
            ),
            Route(
                "PUT",
                f"{BANK}/lessons/{{id}}",
                "Replace a lesson. The new one has a new id",
                self._replace,
                response=Lesson,
                body=LessonText,
                needs=Role.ASKER,
                guard=guards.bank_in_path,
                audited=True,
            ),
            Route(
                "DELETE",
                f"{BANK}/lessons/{{id}}",
                "Retire a lesson",
                self._retire,
                response=RetiredLesson,
                needs=Role.ASKER,
                guard=guards.bank_in_path,
                audited=True,
            ),
        ]

    async def _list(self, call: Call) -> LessonList:
        folder = await self._folders.named(call.path["bank"])
        (contents,) = await self._folders.read([folder])
        wanted = significant_words(call.query.get("query", ""))
        found = [lesson for lesson in contents.lessons if not wanted or contains_words(lesson.text, wanted)]
        listing: LessonList = {"lessons": found}
        if problems := contents.lesson_problems():
            listing["problems"] = problems
        return listing

    async def _teach(self, call: Call) -> Lesson:
        given = await call.body(LessonText)
        lesson = self._lessons.build(given.text, call.viewer.name)
        folder = await self._folders.named(call.path["bank"])
        await self._lessons.teach(folder, lesson)
        return lesson

    async def _replace(self, call: Call) -> Lesson:
        folder, old = await self._find(call)
        given = await call.body(LessonText)
        lesson = self._lessons.build(given.text, call.viewer.name, workspace=old.workspace)
        await self._lessons.teach(folder, lesson, old.id)
        return lesson

    async def _retire(self, call: Call) -> RetiredLesson:
        folder, lesson = await self._find(call)
        await self._lessons.retire(folder, lesson)
        return {"retired": lesson.id}

    async def _find(self, call: Call) -> tuple[MemoryFolder, Lesson]:
        folder = await self._folders.named(call.path["bank"])
        (contents,) = await self._folders.read([folder])
        for lesson in contents.lessons:
            if lesson.id == call.path["id"]:
                return folder, lesson
        raise NotFound("This bank has no such lesson in force.")
