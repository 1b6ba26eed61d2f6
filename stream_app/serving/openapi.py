"""The OpenAPI document, made from the routes and the types that they give and take."""

from http import HTTPStatus
from importlib.metadata import version
from typing import Any, NamedTuple

import msgspec
from aiohttp.typedefs import Handler

from stream_app.monitor.listener import Failure
from stream_app.serving.replies import Freshness


class Parameter(NamedTuple):
    """A parameter in a query string."""

    name: str
    description: str
    schema: dict[str, Any]
    required: bool = False


class Route(NamedTuple):
    """A route, which its handler's docstring describes. It replies with `gives` under each of `statuses`."""

    method: str
    path: str
    handler: Handler
    gives: type
    parameters: tuple[Parameter, ...] = ()
    takes: Any = None
    statuses: tuple[int, ...] = (200,)


_GRAPH = [
    {"name": "graph", "in": "path", "required": True, "schema": {"type": "string"}},
    {
        "name": "graph",
        "in": "query",
        "description": "The graph, if the path gives `-`. This is for the names that a path cannot hold, such as `..`.",
        "schema": {"type": "string"},
    },
]


def document(routes: list[Route]) -> dict[str, Any]:
    types = list({Failure, Freshness, *(kind for route in routes for kind in (route.gives, route.takes) if kind)})
    schemas, components = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    schema_of = dict(zip(types, schemas, strict=True))
    return {
        "openapi": "3.1.0",
        "info": {"title": "spinestream", "version": version("spinestream")},
        "security": [{}, {"token": []}],
        "paths": {route.path: {route.method.lower(): _operation(route, schema_of)} for route in routes},
        "components": {
            "schemas": dict(sorted(components.items())),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schema_of: dict[Any, Any]) -> dict[str, Any]:
    of_graph = "{graph}" in route.path
    gives = {"allOf": [schema_of[route.gives], schema_of[Freshness]]} if of_graph else schema_of[route.gives]
    operation = {
        "operationId": route.handler.__name__,
        "summary": route.handler.__doc__,
        "parameters": [*_GRAPH * of_graph, *({"in": "query", **one._asdict()} for one in route.parameters)],
        "responses": {
            **{str(status): {"description": HTTPStatus(status).phrase, **_json(gives)} for status in route.statuses},
            "default": {"description": "The request was refused.", **_json(schema_of[Failure])},
        },
    }
    return operation | ({"requestBody": {"required": True, **_json(schema_of[route.takes])}} if route.takes else {})


def _json(schema: object) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
