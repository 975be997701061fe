"""The HTTP API's registry, into which each feature puts its routes."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import KW_ONLY, dataclass
from typing import Generic, TypeVar

from aiohttp import web
from pydantic import BaseModel
from typing_extensions import TypedDict

from hub.core.document import Document, Span
from hub.core.errors import InputError
from hub.core.turns import Role
from hub.engine.http.viewer import Viewer
from hub.settings.tables import ModelT, validate_table

PREFIX = "/api/v1"
JSON = "application/json"
VIEWER = web.RequestKey("viewer", Viewer)


class NotFound(InputError):
    """The thing that a call names does not exist. The API answers 404."""


class Forbidden(InputError):
    """The caller may not do that. The API answers 403."""


class Call:
    """One authenticated request to the API, as a route's handler gets it."""

    def __init__(self, request: web.Request) -> None:
        self.request = request
        self.path = request.match_info
        self.query = request.query

    @property
    def viewer(self) -> Viewer:
        return self.request[VIEWER]

    def require(self, role: Role | None) -> None:
        """Raises unless the caller has the role. None requires the operator."""
        if not role and not self.viewer.is_operator:
            raise Forbidden("Only the hub's operator may do that.")
        if role and not self.viewer.has(role):
            raise Forbidden(f"That requires the role {role}, and yours is {self.viewer.role}. Ask someone who has it.")

    async def body(self, model: type[ModelT]) -> ModelT:
        """Reads the request's JSON body, and validates it as the model."""
        try:
            data = json.loads(await self.request.read())
        except (ValueError, RecursionError):
            data = None
        if not isinstance(data, dict):
            raise InputError("The request's body is not a JSON object. Send one, in UTF-8.")
        return validate_table(model, data, "The request's body")


Guard = Callable[[Call], Awaitable[object]]
"""Returns something true if the call is about a thing that the viewer may see."""

ResponseT = TypeVar("ResponseT")


@dataclass(frozen=True)
class Route(Generic[ResponseT]):
    """One route of the HTTP API: who may call it, what it takes and what it answers."""

    method: str
    path: str
    """Below `/api/v1`."""
    summary: str
    handler: Callable[[Call], Awaitable[ResponseT]]
    _: KW_ONLY
    response: type[ResponseT]
    """A pydantic model, dataclass or TypedDict, which is sent as JSON. For anything else, `web.StreamResponse`."""
    media_type: str = JSON
    body: type[BaseModel] | None = None
    query: tuple[str, ...] = ()
    """The names of its optional parameters."""
    needs: Role | None = None
    """The least role that may call it. None keeps it for the operator."""
    guard: Guard | None = None
    """Asked for every caller but the operator. Without one, the handler itself must filter for the viewer."""
    audited: bool = False
    """Whether a call from a signed-in browser goes into the audit log."""

    @property
    def full_path(self) -> str:
        return PREFIX + self.path


class SpanJson(TypedDict):
    """A run of text in one style, as the API sends it."""

    text: str
    link: str | None
    styles: list[str]


class BlockJson(TypedDict):
    """A paragraph, heading, code block or rule, as the API sends it."""

    kind: str
    quoted: bool
    depth: int
    marker: str
    tight: bool
    spans: list[SpanJson]


def document_json(document: Document) -> list[BlockJson]:
    """A page builds its elements from this, so that it never parses anyone's text as markup."""
    return [
        BlockJson(
            kind=block.kind.name.lower(),
            quoted=block.quoted,
            depth=block.depth,
            marker=block.marker,
            tight=block.tight,
            spans=[_span_json(span) for span in block.spans],
        )
        for block in document
    ]


def _span_json(span: Span) -> SpanJson:
    return SpanJson(text=span.text, link=span.link, styles=[str(style.name).lower() for style in span.style])
