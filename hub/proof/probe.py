"""The gate's scripts in a page. They live in a world of their own, where nothing that the page patches reaches them."""

import asyncio
import base64
import io
import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from typing import Any

from PIL import Image
from playwright.async_api import CDPSession, Error, Page

from hub.core.clock import Clock
from hub.proof.errors import PastLimit

PICKER = "nightdesk"
PICKER_SOURCE = """({
  query() { return null; },
  queryAll(element, name) { element.dispatchEvent(new Event(name, { composed: true })); return []; },
})"""
"""A selector engine that hands Playwright's matches to the probe."""

ANSWER_LIMIT = 30
"""Seconds after which a page that does not answer counts as hung."""

_SCRIPTS = ("geometry", "marks", "settle", "survey")


class Navigated(Exception):
    """The page went to another document while it was being measured."""


class ScriptFailed(Exception):
    pass


class Probe:
    """Any call raises TimeoutError if the page hangs."""

    def __init__(self, page: Page, session: CDPSession, clock: Clock) -> None:
        self._page = page
        self._session = session
        self._clock = clock
        self._world: int | None = None
        self._paused = asyncio.Event()
        session.on("Debugger.paused", lambda _: self._paused.set())

    async def call(self, function: str, *arguments: object) -> Any:
        if self._world is None:
            frame = (await self._send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
            self._world = (await self._send("Page.createIsolatedWorld", frameId=frame))["executionContextId"]
            await self._evaluate(_source())
        # As one string, a big answer passes through Playwright far faster.
        call = f"nightdesk.{function}(...{json.dumps(arguments)})"
        packed = f"(value => value instanceof Promise ? value.then(JSON.stringify) : JSON.stringify(value))({call})"
        return json.loads(await self._evaluate(packed) or "null")

    async def pick(self, selector: str) -> list[str]:
        """The keys of the elements that a Playwright selector matches."""
        name = secrets.token_hex(8)
        await self.call("listen", name)
        async with self._clock.timeout(ANSWER_LIMIT):
            await self._page.locator(selector).locator(f"{PICKER}={name}").count()
        return list(await self.call("picks"))

    @asynccontextmanager
    async def frozen(self) -> AsyncIterator[None]:
        """Pauses the page's scripts. Its timers are put off, and none is lost."""
        await self._send("Debugger.enable")
        halt = asyncio.create_task(self._evaluate("debugger"))
        halt.add_done_callback(lambda _: self._paused.set())
        try:
            await self._paused.wait()
            yield
        finally:
            halt.cancel()
            await asyncio.gather(halt, return_exceptions=True)
            await self._send("Debugger.disable")
            self._paused.clear()

    async def screenshot(self, area: tuple[int, int, int, int] | None = None) -> Image.Image:
        """Of the viewport, or of that part of the whole page."""
        clip = area and dict(zip(("x", "y", "width", "height"), area, strict=True), scale=1)
        options = {"clip": clip, "captureBeyondViewport": True} if clip else {}
        answer = await self._send("Page.captureScreenshot", optimizeForSpeed=True, **options)
        return await asyncio.to_thread(lambda: Image.open(io.BytesIO(base64.b64decode(answer["data"]))).convert("RGB"))

    async def _evaluate(self, expression: str) -> Any:
        try:
            # In a paused page no promise is ever kept.
            options = {"contextId": self._world, "returnByValue": True, "awaitPromise": not self._paused.is_set()}
            answer = await self._send("Runtime.evaluate", expression=expression, **options)
        except Error as error:
            if "context" not in error.message.partition("(Runtime")[2] and "navigated" not in error.message:
                raise
            self._world = None
            raise Navigated from None
        if problem := answer.get("exceptionDetails"):
            text = problem.get("exception", {}).get("description", problem["text"])
            if problem.get("exception", {}).get("className") == "PastLimit":
                limit = text.partition("\n")[0].partition(": ")[2]
                raise PastLimit(f"{limit} Give it less data for the gate, or open a route that shows a part.")
            # A new process may give another document's world the old one's number.
            if "nightdesk is not defined" in text:
                self._world = None
                raise Navigated
            raise ScriptFailed(text)
        return answer["result"].get("value")

    async def _send(self, method: str, **parameters: object) -> dict[str, Any]:
        async with self._clock.timeout(ANSWER_LIMIT):
            return await self._session.send(method, parameters)


@cache
def _source() -> str:
    parts = ((Path(__file__).parent / "scripts" / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    return "(() => {\n" + "\n".join(parts) + "\n})()"
