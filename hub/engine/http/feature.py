"""Declares the server's own routes."""

import asyncio
from dataclasses import dataclass
from typing import Any

from hub.engine.engine import Engine
from hub.engine.feature import Feature
from hub.engine.http.openapi import describe
from hub.engine.http.routing import Call, Route


@dataclass(frozen=True)
class SignInLink:
    """Gives a link that signs one browser in as the operator."""

    url: str


def build(engine: Engine) -> Feature:
    server = engine.server

    async def describe_api(call: Call) -> dict[str, Any]:
        return await asyncio.to_thread(describe, server.routes)

    async def make_link(call: Call) -> SignInLink:
        return SignInLink(server.sign_in_link())

    return Feature(
        name="http",
        routes=[
            Route("GET", "/openapi.json", "This description", describe_api, response=dict[str, Any]),
            Route("POST", "/sign-in-links", "Make a link that signs one browser in", make_link, response=SignInLink),
        ],
    )
