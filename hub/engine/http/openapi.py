"""The OpenAPI description, made from the registered routes."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from aiohttp import web
from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from hub.engine.http.routing import Route

_SCHEMAS = "#/components/schemas/"
_BODY: JsonSchemaMode = "validation"
_RESPONSE: JsonSchemaMode = "serialization"
_TEXT = {"type": "string"}
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {"type": "object", "required": ["code", "message"], "properties": {"code": _TEXT, "message": _TEXT}}
    },
}
_REFUSALS = {
    "400": "The input is wrong",
    "401": "The token is missing or wrong",
    "403": "The caller's role does not allow it",
    "404": "There is no such thing",
    "409": "It cannot be done as things stand",
    "413": "The request is too large",
}


def describe(routes: Sequence[Route[Any]]) -> dict[str, Any]:
    """Returns the OpenAPI document for the routes."""
    bodies = {(route.body, _BODY) for route in routes if route.body}
    responses = {(route.response, _RESPONSE) for route in routes if not _is_raw(route)}
    models: list[tuple[Any, JsonSchemaMode]] = sorted(bodies | responses, key=repr)
    schemas, shared = TypeAdapter.json_schemas(
        [(model, mode, TypeAdapter(model)) for model, mode in models], ref_template=_SCHEMAS + "{model}"
    )
    paths: dict[str, dict[str, object]] = {}
    for route in routes:
        body = schemas.get((route.body, _BODY))
        response = schemas.get((route.response, _RESPONSE))
        paths.setdefault(route.full_path, {})[route.method.lower()] = _operation(route, body, response)
    error = {"application/json": {"schema": {"$ref": f"{_SCHEMAS}Error"}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Nightdesk", "version": version("nightdesk")},
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": shared.get("$defs", {}) | {"Error": _ERROR},
            "responses": {status: {"description": meaning, "content": error} for status, meaning in _REFUSALS.items()},
        },
        "security": [{"token": []}],
        "paths": paths,
    }


def _is_raw(route: Route[Any]) -> bool:
    return isinstance(route.response, type) and issubclass(route.response, web.StreamResponse)


def _operation(route: Route[Any], body: object, response: object) -> dict[str, object]:
    in_path = re.findall(r"\{(\w+)\}", route.path)
    refusals = {status: {"$ref": f"#/components/responses/{status}"} for status in _REFUSALS}
    operation: dict[str, object] = {
        "summary": route.summary,
        "parameters": [
            *({"name": name, "in": "path", "required": True, "schema": _TEXT} for name in in_path),
            *({"name": name, "in": "query", "schema": _TEXT} for name in route.query),
        ],
        "responses": {
            "200": {"description": "Done", "content": {route.media_type: {"schema": response} if response else {}}},
            **refusals,
        },
    }
    if body:
        operation["requestBody"] = {"required": True, "content": {"application/json": {"schema": body}}}
    return operation
