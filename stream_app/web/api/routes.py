"""The API's routes and their handlers. Each route is listed once, for aiohttp and for OpenAPI."""

import time

from aiohttp import web
from aiohttp.typedefs import Handler

from stream_app.events import (
    MAX_K,
    MAX_TEXT,
    ClientEvent,
    Label,
    Prediction,
    Rank,
    Ranking,
    Suggest,
    Suggestions,
    encode,
)
from stream_app.events.inputs import MAX_OFFSET
from stream_app.events.values import MAX_NAME
from stream_app.web.access import Access
from stream_app.web.api import requests
from stream_app.web.api.openapi import QueryParameter, Route, document
from stream_app.web.api.work_limits import check_work
from stream_app.web.backends.base import Backend, QueueingBackend
from stream_app.web.errors import HttpError
from stream_app.web.host.neighbourhood import MAX_NEIGHBOURS
from stream_app.web.host.process import EngineProcess
from stream_app.web.replies import (
    AlertList,
    Details,
    GraphList,
    GraphReply,
    Health,
    History,
    Neighbourhood,
    Receipt,
    VertexActivity,
)
from stream_app.web.responses import json_response
from stream_app.web.server import HEALTH_PATH


def _k_parameter(default: int, maximum: int) -> QueryParameter:
    schema = {"type": "integer", "minimum": 1, "maximum": maximum, "default": default}
    return QueryParameter("k", "How many.", schema)


_RANK_K = _k_parameter(Rank().k, MAX_K)
_SUGGEST_K = _k_parameter(Suggest().k, MAX_K)
_NEIGHBOURS_K = _k_parameter(24, MAX_NEIGHBOURS)
_ID = QueryParameter("id", "The vertex.", {"type": "string", "maxLength": MAX_TEXT}, required=True)
_EXPLAIN = QueryParameter(
    "explain", "Whether to give the reasons.", {"type": "boolean", "default": True}
)
_LABEL = QueryParameter(
    "label", "The class; by default, the graph's `positive`.", {"type": "string"}
)
_REASONS_LABEL = QueryParameter(
    "label",
    "The class to give reasons for; by default, the graph's `positive`, or else the predicted one.",
    {"type": "string"},
)
_OFFSET = QueryParameter(
    "offset",
    "How many of the best to pass over.",
    {"type": "integer", "minimum": 0, "maximum": MAX_OFFSET, "default": 0},
)
_KIND = QueryParameter(
    "kind",
    "The kind of vertex, such as `device`; by default, the vertices that have none.",
    {"type": "string", "maxLength": MAX_NAME},
)
_SINCE = QueryParameter(
    "since",
    "The least `applied` of the alerts to give.",
    {"type": "integer", "minimum": 0, "maximum": 10**15, "default": 0},
)
_WAIT = QueryParameter(
    "wait",
    "With a broker: whether to reply only once the events are applied, with their outputs.",
    {"type": "boolean", "default": False},
)
_TIMEOUT = QueryParameter(
    "timeout",
    "How many seconds to wait, from when Kafka has the events. After that the reply is 504.",
    {"type": "integer", "minimum": 1, "maximum": 60, "default": 15},
)


class Handlers:
    """One method for each route. Its docstring is the route's summary in the OpenAPI document."""

    def __init__(self, engine: EngineProcess, backend: Backend, access: Access) -> None:
        self._engine = engine
        self._backend = backend
        self._access = access

    async def health(self, request: web.Request) -> web.Response:
        """Say whether the answers are current. Only a client that may ask gets the reason."""
        health = self._backend.health()
        if not self._access.admits(request):
            health.trouble = None
        return json_response(encode(health), 200 if health.status == "ok" else 503)

    async def graphs(self, request: web.Request) -> web.Response:
        """List the graphs."""
        self._check_ready()
        return json_response(await self._engine.look_up("graph_list", self._backend.behind()))

    async def details(self, request: web.Request) -> web.Response:
        """Describe a graph."""
        graph = self._graph(request)
        return self._respond(await self._engine.look_up("details", graph))

    async def vertex(self, request: web.Request) -> web.Response:
        """Predict a vertex's label. This is no trial: it changes no count and no later answer."""
        explain = requests.read_boolean(request, _EXPLAIN)
        graph = self._graph(request)
        vertex = requests.read_vertex(request)
        label = requests.read_label(request)
        if explain and label is not None:
            reply = await self._engine.look_up("predict_and_explain", graph, vertex, label)
            return self._respond(reply)
        return self._respond(await self._engine.look_up("predict", graph, vertex, explain))

    async def neighbours(self, request: web.Request) -> web.Response:
        """Give a vertex's features, and some of its neighbours."""
        k = requests.read_integer(request, _NEIGHBOURS_K)
        graph = self._graph(request)
        vertex = requests.read_vertex(request)
        return self._respond(await self._engine.look_up("neighbours", graph, vertex, k))

    async def activity(self, request: web.Request) -> web.Response:
        """Give a vertex's latest interactions, and its totals by relation and direction."""
        graph = self._graph(request)
        vertex = requests.read_vertex(request)
        return self._respond(await self._engine.look_up("activity", graph, vertex))

    async def history(self, request: web.Request) -> web.Response:
        """List a vertex's latest labels, oldest first, with who gave each, why and when."""
        graph = self._graph(request)
        vertex = requests.read_vertex(request)
        return self._respond(await self._engine.look_up("history", graph, vertex))

    async def alerts(self, request: web.Request) -> web.Response:
        """List the latest alerts, oldest first."""
        since = requests.read_integer(request, _SINCE)
        return self._respond(await self._engine.look_up("alerts", self._graph(request), since))

    async def rank(self, request: web.Request) -> web.Response:
        """List the unlabelled vertices that score highest for a class."""
        k = requests.read_integer(request, _RANK_K)
        label = requests.read_label(request)
        offset = requests.read_integer(request, _OFFSET)
        kind = requests.read_kind(request)
        question = Rank(k, label, offset=offset, kind=kind, graph=self._graph(request))
        return self._respond(await self._engine.read_in_fork("answer", question))

    async def suggest(self, request: web.Request) -> web.Response:
        """List the unlabelled vertices whose labels would teach the most."""
        k = requests.read_integer(request, _SUGGEST_K)
        kind = requests.read_kind(request)
        question = Suggest(k, kind=kind, graph=self._graph(request))
        return self._respond(await self._engine.read_in_fork("answer", question))

    async def events(self, request: web.Request) -> web.Response:
        """Take an event, an array of events or JSON Lines.

        If one is malformed, or together they ask for too much work, none is taken. A retry with
        the same `Idempotency-Key` header is applied once.
        """
        backend = self._backend
        if not backend.writable:
            raise HttpError(
                403, "this server is read-only; start it with --allow-verdicts or --allow-writes"
            )
        graph = self._graph(request)
        wait = requests.read_boolean(request, _WAIT)
        timeout = requests.read_integer(request, _TIMEOUT)
        events = await requests.read_events(request, graph)
        check_work(events)
        if self._access.verdicts_only:
            await self._check_verdicts(graph, events)
        requests.apply_idempotency_key(request, events)
        if wait and isinstance(backend, QueueingBackend):
            return self._respond(await backend.write_and_wait(graph, events, timeout))
        return self._respond(await backend.write(graph, events))

    async def _check_verdicts(self, graph: str, events: list[ClientEvent]) -> None:
        """Raise `HttpError` unless every event is a label for a vertex that exists."""
        vertices = []
        for index, event in enumerate(events):
            if not isinstance(event, Label):
                raise HttpError(
                    403, f"index {index}: this server takes only labels; others need --allow-writes"
                )
            vertices.append(event.vertex)
        await self._engine.look_up("check_vertices", graph, vertices)

    def _graph(self, request: web.Request) -> str:
        self._check_ready()
        return requests.read_graph(request)

    def _check_ready(self) -> None:
        if not self._backend.ready:
            raise HttpError(503, "the graphs are not loaded yet; /healthz says why")

    def _respond(self, reply: GraphReply) -> web.Response:
        """Append the `Freshness` fields to the encoded object, without decoding it."""
        age = max(0.0, time.time() - reply.changed_at)
        unclosed = reply.body.removesuffix(b"}")
        body = b'%b,"age":%.3f,"behind":%.3f}' % (unclosed, age, self._backend.behind())
        return json_response(body, reply.status)


def api_routes(handlers: Handlers) -> list[web.RouteDef]:
    """The API's routes for aiohttp, with `/openapi.json`."""
    routes = _route_table(handlers)
    encoded_document = encode(document(routes))

    async def openapi(request: web.Request) -> web.Response:
        requests.check_parameters(request, [])
        return json_response(encoded_document)

    # aiohttp tries the routes under /graphs in order, so the most used one goes first.
    routes.sort(key=lambda route: route.reply_type is not Prediction)
    definitions = []
    for route in routes:
        # aiohttp's default pattern would not match a name that has braces.
        pattern = route.path.replace("{graph}", "{graph:[^/]+}")
        definitions.append(web.route(route.method, pattern, _checked_handler(route)))
    return [*definitions, web.get("/openapi.json", openapi)]


def _checked_handler(route: Route) -> Handler:
    """The route's handler, behind a check that the URL has only the route's parameters."""
    names = [parameter.name for parameter in route.parameters]

    async def handle(request: web.Request) -> web.StreamResponse:
        requests.check_parameters(request, names)
        return await route.handler(request)

    return handle


def _route_table(handlers: Handlers) -> list[Route]:
    return [
        Route("GET", HEALTH_PATH, handlers.health, Health, statuses=(200, 503)),
        Route("GET", "/graphs", handlers.graphs, GraphList),
        Route("GET", "/graphs/{graph}", handlers.details, Details),
        Route(
            "GET",
            "/graphs/{graph}/vertex",
            handlers.vertex,
            Prediction,
            (_ID, _EXPLAIN, _REASONS_LABEL),
        ),
        Route("GET", "/graphs/{graph}/history", handlers.history, History, (_ID,)),
        Route("GET", "/graphs/{graph}/activity", handlers.activity, VertexActivity, (_ID,)),
        Route(
            "GET",
            "/graphs/{graph}/neighbours",
            handlers.neighbours,
            Neighbourhood,
            (_ID, _NEIGHBOURS_K),
        ),
        Route(
            "GET", "/graphs/{graph}/rank", handlers.rank, Ranking, (_RANK_K, _LABEL, _OFFSET, _KIND)
        ),
        Route("GET", "/graphs/{graph}/suggest", handlers.suggest, Suggestions, (_SUGGEST_K, _KIND)),
        Route("GET", "/graphs/{graph}/alerts", handlers.alerts, AlertList, (_SINCE,)),
        Route(
            "POST",
            "/graphs/{graph}/events",
            handlers.events,
            Receipt,
            (_WAIT, _TIMEOUT),
            body_type=ClientEvent | list[ClientEvent],
            statuses=(200, 202, 409, 422),
        ),
    ]
