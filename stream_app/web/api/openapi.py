"""The OpenAPI document, generated from the routes and the types of their bodies."""

from http import HTTPStatus
from importlib.metadata import version
from typing import Any, NamedTuple

import msgspec
from aiohttp.typedefs import Handler

from stream_app.web.errors import Failure
from stream_app.web.replies import Freshness

JsonObject = dict[str, Any]


class QueryParameter(NamedTuple):
    """A parameter in a query string. `schema` is its JSON Schema."""

    name: str
    description: str
    schema: JsonObject
    required: bool = False


class Route(NamedTuple):
    """A route. Its handler's name and docstring go into the document.

    It replies with a `reply_type` under each of `statuses`, and otherwise with a `Failure`.
    """

    method: str
    path: str
    handler: Handler
    reply_type: type
    parameters: tuple[QueryParameter, ...] = ()
    body_type: Any = None
    statuses: tuple[int, ...] = (200,)


_GRAPH_PARAMETERS: list[JsonObject] = [
    {"name": "graph", "in": "path", "required": True, "schema": {"type": "string"}},
    {
        "name": "graph",
        "in": "query",
        "description": (
            "The graph, if the path gives `-`. "
            "This is for the names that a path cannot hold, such as `..`."
        ),
        "schema": {"type": "string"},
    },
]


def document(routes: list[Route]) -> JsonObject:
    """The OpenAPI document of these routes."""
    reply_types = {route.reply_type for route in routes}
    body_types = {route.body_type for route in routes if route.body_type}
    types = list({Failure, Freshness} | reply_types | body_types)
    schemas, components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    schema_of = dict(zip(types, schemas, strict=True))
    paths = {route.path: {route.method.lower(): _operation(route, schema_of)} for route in routes}
    return {
        "openapi": "3.1.0",
        "info": {"title": "spinestream", "version": version("spinestream")},
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {
            "schemas": dict(sorted(components.items())),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schema_of: dict[Any, JsonObject]) -> JsonObject:
    parameters: list[JsonObject] = []
    reply_schema = schema_of[route.reply_type]
    if "{graph}" in route.path:
        parameters += _GRAPH_PARAMETERS
        reply_schema = {"allOf": [reply_schema, schema_of[Freshness]]}
    parameters += [{"in": "query", **parameter._asdict()} for parameter in route.parameters]

    responses = {
        str(status): _response(HTTPStatus(status).phrase, reply_schema) for status in route.statuses
    }
    responses["default"] = _response("The request was refused.", schema_of[Failure])

    operation: JsonObject = {
        "operationId": route.handler.__name__,
        "summary": route.handler.__doc__,
        "parameters": parameters,
        "responses": responses,
    }
    if route.body_type:
        content = _json_content(schema_of[route.body_type])
        operation["requestBody"] = {"required": True, "content": content}
    return operation


def _response(description: str, schema: JsonObject) -> JsonObject:
    return {"description": description, "content": _json_content(schema)}


def _json_content(schema: JsonObject) -> JsonObject:
    return {"application/json": {"schema": schema}}
