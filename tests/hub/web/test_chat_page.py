import shutil
from pathlib import Path

from playwright.async_api import async_playwright, expect

from tests.kit.needs import missing

HTML = '<img src="x" onerror="document.title = 1">'
PATIENCE = 60_000


async def test_a_person_signs_in_asks_and_approves(office):
    office.rules(("ship", [{"ask": "make deploy", "then": [{"say": f"**Shipped** {HTML}"}]}]))
    complaints = []
    async with office.running() as hub, async_playwright() as playwright:
        if not Path(program := shutil.which("chromium") or playwright.chromium.executable_path).exists():
            missing("Install Chromium with `playwright install chromium`.")
        browser = await playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])
        page = await browser.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)

        await page.goto(office.url)
        await page.get_by_role("heading", name="Sign in").wait_for()
        await page.goto(hub.server.sign_in_link())
        await page.get_by_label("Message").fill("ship")
        await page.keyboard.press("Enter")
        await page.get_by_role("button", name="Allow", exact=True).click()
        await page.get_by_text("Allowed by operator").wait_for()
        await expect(page.get_by_text(HTML)).to_have_text(f"Shipped {HTML}", timeout=PATIENCE)

        assert await page.locator("#messages strong").all_inner_texts() == ["Shipped"]
        assert await page.locator("#messages img").count() == 0
        assert (page.url, complaints) == (f"{office.url}/", [])
        await browser.close()
