"""What a person is doing on a page survives the page's refreshes."""

import pytest

from hub.store.models import Session
from tests.hub.features.dashboard.test_pages import open_page, see

pytestmark = pytest.mark.timeout(300)

IS_AT_THE_END = "() => scrollY > 0 && innerHeight + scrollY >= document.body.scrollHeight - 1"
FOCUSED_DRAFT = "[document.activeElement.value, document.activeElement.selectionStart]"


async def test_a_transcript_keeps_the_draft_the_caret_and_what_was_folded(office):
    office.rules(("first", [{"tool": "Read README.md"}, {"say": "Read it.\n\n" * 40}]))
    async with office.running() as hub, open_page([]) as page:
        chat = office.chat()
        await chat.ask("first")
        await page.goto(hub.server.sign_in_link(f"sessions/{(await Session.get()).id}"))
        await page.wait_for_function(IS_AT_THE_END)
        await page.get_by_text("1 step").click()
        await page.get_by_label("Message").fill("half a thought")
        await page.keyboard.press("ArrowLeft")
        await page.evaluate("scrollTo(0, 0)")

        await chat.ask("second")
        await see(page, "echo: second")
        assert await page.evaluate(FOCUSED_DRAFT) == ["half a thought", 13]
        assert await page.get_by_text("Read README.md").is_hidden()
        assert await page.evaluate("scrollY") == 0

        await page.route("**/messages", lambda route: route.abort(), times=1)
        await page.keyboard.press("Enter")
        await see(page, "The hub cannot be reached.")
        assert await page.get_by_label("Message").input_value() == "half a thought"

        await page.keyboard.press("Enter")
        await see(page, "echo: half a thought")
        await page.wait_for_function(IS_AT_THE_END)
        assert await page.get_by_label("Message").input_value() == ""


async def test_a_draft_does_not_move_to_another_chat(office):
    async with office.running() as hub, open_page([]) as page:
        await office.api("POST", "chats/web/other/messages", {"text": "hello"})
        await page.goto(hub.server.sign_in_link("chat"))
        await page.get_by_label("Message").fill("for the main chat")
        await page.evaluate("location.hash = '#/chat/other'")
        await see(page, "echo: hello")
        assert await page.get_by_label("Message").input_value() == ""
