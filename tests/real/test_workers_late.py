"""What an agent on a worker does after its turn."""

import pytest

from hub.testing import until
from tests.journeys.test_late_turns import STARTED, in_the_background, later
from tests.journeys.test_questions import TABLE
from tests.kit.scripts import script
from tests.real.test_workers import crew, saved  # noqa: F401

pytestmark = [pytest.mark.real, pytest.mark.timeout(400)]


async def test_late_words_questions_and_edits_come_from_a_worker_whose_seat_was_given_away(office, crew):  # noqa: F811
    chat = office.chat()
    speak = office.folder / "speak"
    write = office.folder / "write"
    async with office.process():
        await crew.hire("ada", capacity=1)
        steps = [in_the_background(write, "echo late > a.txt"), later(speak, TABLE), STARTED]
        await chat.ask(script(*steps))
        await office.chat("other").ask("hello")
        speak.touch()
        await chat.click(await chat.wait_for("The agent asks"), "Rename it")
        await chat.wait_for("picked: rename")
        await until(lambda: office.sql("select 1 from turns where kind = 'late' and status = 'completed'"))
        write.touch()
        await chat.wait_for("1 changed file")
        assert saved(office, "a.txt") == "late"
