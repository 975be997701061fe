"""An agent's question, answered on the dashboard's overview."""

from tests.hub.features.dashboard.test_pages import assert_accessible, open_page, press, see
from tests.journeys.test_questions import form, result, titled
from tests.kit.scripts import script


async def test_a_question_is_answered_by_its_buttons_and_by_typing(office):
    parts = {"type": "array", "title": "Which parts?", "items": {"anyOf": titled("Cart", "<b>Search</b>")}}
    complaints = []
    async with office.running(), open_page(complaints) as page:
        chat = office.chat("other")
        await page.goto((await office.chat("link").ask("!dashboard")).split(">")[0].lstrip("<"))
        await press(page, "Sign in")
        sent = await chat.say(script(form(parts=parts, name={"type": "string", "title": "Its name?"})))
        await press(page, "<b>Search</b>")
        await see(page, "✓ <b>Search</b>")
        await assert_accessible(page)
        await press(page, "Done")
        await see(page, "Its name?")
        await press(page, "Type an answer")
        await page.get_by_label("Your answer").fill("Oak")
        await press(page, "Send")
        assert (await result(chat, sent))["content"] == {"parts": ["<b>search</b>"], "name": "Oak"}
    assert [each for each in complaints if "401" not in str(each)] == []
