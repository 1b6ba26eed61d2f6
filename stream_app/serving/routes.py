"""The HTTP routes. Each is listed once, with what the OpenAPI document needs to know of it."""

import time
from typing import Any, NamedTuple

import msgspec
from aiohttp import web

from stream_app.errors import brief
from stream_app.events import (
    DEFAULT_GRAPH,
    MAX_K,
    MAX_TEXT,
    ClientEvent,
    Defaults,
    Invalid,
    Prediction,
    Rank,
    Ranking,
    Restore,
    Suggest,
    Suggestions,
    decode,
    encode,
)
from stream_app.monitor.listener import Access, Refusal, body_of, reply
from stream_app.monitor.web import page_routes
from stream_app.serving.neighbourhood import MAX_NEIGHBOURS
from stream_app.serving.openapi import Parameter, Route, document
from stream_app.serving.process import EngineProcess
from stream_app.serving.replies import Details, GraphList, Health, Neighbourhood, Receipt
from stream_app.serving.source import Source

_ID = Parameter("id", "The vertex.", {"type": "string", "maxLength": MAX_TEXT}, required=True)
_EXPLAIN = Parameter("explain", "Whether to give the reasons.", {"type": "boolean", "default": True})
_LABEL = Parameter("label", "The class; by default, the graph's `positive`.", {"type": "string"})


def _count(default: int, most: int) -> Parameter:
    return Parameter("k", "How many.", {"type": "integer", "minimum": 1, "maximum": most, "default": default})


_RANK_K, _SUGGEST_K, _NEIGHBOURS_K = _count(Rank().k, MAX_K), _count(Suggest().k, MAX_K), _count(24, MAX_NEIGHBOURS)


class Api(NamedTuple):
    """The handlers. `hint` is a command that would bring the first graph."""

    engine: EngineProcess
    source: Source
    access: Access
    hint: str | None

    async def health(self, request: web.Request) -> web.Response:
        """Whether the answers are current. It needs no token, but says why not only to those who have it."""
        health = self.source.health()
        if not self.access.admits(request):
            health.trouble = None
        return reply(encode(health), 200 if health.status == "ok" else 503)

    async def graphs(self, request: web.Request) -> web.Response:
        """List the graphs."""
        self._check_ready()
        return reply(await self.engine.look_up("listing", self.source.behind()))

    async def details(self, request: web.Request) -> web.Response:
        """Describe a graph."""
        return self._fresh(*await self.engine.look_up("details", self._graph(request)))

    async def vertex(self, request: web.Request) -> web.Response:
        """Predict a vertex's label. This is not a trial: it changes no count and no later answer."""
        explain = request.query.get("explain", "true")
        if explain not in ("true", "false"):
            raise Refusal(400, f"explain {brief(explain)} is neither true nor false")
        return self._fresh(*await self.engine.look_up("vertex", self._graph(request), _id(request), explain == "true"))

    async def neighbours(self, request: web.Request) -> web.Response:
        """Give a vertex's features, and some of its neighbours."""
        k = _k(request, _NEIGHBOURS_K)
        return self._fresh(*await self.engine.look_up("neighbours", self._graph(request), _id(request), k))

    async def rank(self, request: web.Request) -> web.Response:
        """List the unlabelled vertices that score highest for a class."""
        label = request.query.get("label")
        question = Rank(_k(request, _RANK_K), _text(label, "label") if label else None, graph=self._graph(request))
        return self._fresh(*await self.engine.aside("answer", question))

    async def suggest(self, request: web.Request) -> web.Response:
        """List the unlabelled vertices whose labels would teach the most."""
        question = Suggest(_k(request, _SUGGEST_K), graph=self._graph(request))
        return self._fresh(*await self.engine.aside("answer", question))

    async def events(self, request: web.Request) -> web.Response:
        """Take an event, an array of events or JSON Lines. If any is malformed, none is taken."""
        if not self.source.writable:
            raise Refusal(403, "this server is read-only; start it with --allow-writes")
        graph = self._graph(request)
        status, receipt, at = await self.source.write(graph, _events(await body_of(request), graph))
        return self._fresh(receipt, at, status)

    async def state(self, request: web.Request) -> web.Response:
        """What the page draws."""
        source, health = self.source, self.source.health()
        server = {"source": source.name, "trouble": health.trouble, "hint": self.hint, "writable": source.writable}
        return reply(await self.engine.look_up("page", request.query.get("graph"), server | {"answers": True}))

    def _graph(self, request: web.Request) -> str:
        self._check_ready()
        name = request.match_info["graph"]
        return _text(request.query.get("graph", name) if name == "-" else name, "graph")

    def _check_ready(self) -> None:
        if not self.source.ready:
            raise Refusal(503, "the graphs are not loaded yet; /healthz says why")

    def _fresh(self, body: bytes, at: float, status: int = 200) -> web.Response:
        """Add the fields of `Freshness` to a JSON object."""
        age = max(0.0, time.time() - at)
        return reply(b'%b,"age":%.3f,"behind":%.3f}' % (body[:-1], age, self.source.behind()), status)


def routes(api: Api) -> list[web.RouteDef]:
    """All that the server answers, the page and the OpenAPI document included."""
    listed = [
        Route("GET", "/healthz", api.health, Health, statuses=(200, 503)),
        Route("GET", "/graphs", api.graphs, GraphList),
        Route("GET", "/graphs/{graph}", api.details, Details),
        Route("GET", "/graphs/{graph}/vertex", api.vertex, Prediction, (_ID, _EXPLAIN)),
        Route("GET", "/graphs/{graph}/neighbours", api.neighbours, Neighbourhood, (_ID, _NEIGHBOURS_K)),
        Route("GET", "/graphs/{graph}/rank", api.rank, Ranking, (_RANK_K, _LABEL)),
        Route("GET", "/graphs/{graph}/suggest", api.suggest, Suggestions, (_SUGGEST_K,)),
        Route(
            "POST", "/graphs/{graph}/events", api.events, Receipt, (), ClientEvent | list[ClientEvent], (200, 202, 422)
        ),
    ]
    described = encode(document(listed))

    async def openapi(_: web.Request) -> web.Response:
        return reply(described)

    # aiohttp tries the routes under /graphs in order, so the most used comes first.
    listed.sort(key=lambda route: route.gives is not Prediction)
    return [
        *(web.route(route.method, route.path.replace("{graph}", "{graph:[^/]+}"), route.handler) for route in listed),
        web.get("/openapi.json", openapi),
        web.get("/state", api.state),
        *page_routes(),
    ]


def public_paths() -> frozenset[str]:
    """Those that hold no data, and so need no token."""
    return frozenset({"/healthz", *(route.path for route in page_routes())})


def _text(text: str, what: str) -> str:
    if len(text) > MAX_TEXT:
        raise Refusal(400, f"{what} {brief(text)} has {len(text):,} characters; the limit is {MAX_TEXT:,}")
    try:
        text.encode()
    except UnicodeError:
        raise Refusal(400, f"{what} {brief(text)} is not UTF-8") from None
    return text


def _id(request: web.Request) -> str:
    if (vertex := request.query.get("id")) is None:
        raise Refusal(400, "name the vertex, as in ?id=17")
    return _text(vertex, "vertex")


def _k(request: web.Request, parameter: Parameter) -> int:
    text, most = request.query.get("k") or str(parameter.schema["default"]), parameter.schema["maximum"]
    if not (text.isascii() and text.isdigit() and len(text) < 10 and 1 <= int(text) <= most):
        raise Refusal(400, f"k {brief(text)} is not a whole number from 1 to {most:,}")
    return int(text)


class _Addressed(msgspec.Struct):
    graph: Any = None


def _events(body: bytes, graph: str) -> list[ClientEvent]:
    """The events in a body, for the graph in the address."""
    events = []
    for index, text in enumerate(_values(body.removeprefix(b"\xef\xbb\xbf"))):
        event = Invalid("an event is a JSON object") if text.lstrip()[:1] == b"[" else decode(text)[0]
        if isinstance(event, Defaults | Restore):
            event = Invalid("a client may not send defaults or restore; use a configure event, or `state import`")
        if isinstance(event, Invalid):
            raise Refusal(400, f"index {index}: {event.reason}")
        unnamed = event.graph == DEFAULT_GRAPH and msgspec.json.decode(text, type=_Addressed).graph is None
        if event.graph != graph and not unnamed:
            raise Refusal(400, f"index {index}: the event is for graph {brief(event.graph)}, not {brief(graph)}")
        event.graph = graph
        events.append(event)
    return events


def _values(body: bytes) -> list[bytes]:
    """The JSON text of each event."""
    try:
        return list(map(bytes, msgspec.json.decode(body, type=list[msgspec.Raw])))
    except (msgspec.DecodeError, RecursionError):
        pass
    lines = [line for line in body.splitlines() if line.strip()]
    return lines if lines and all(line.strip()[:1] + line.strip()[-1:] == b"{}" for line in lines) else [body]
