"""Read the XML formats, GraphML and GEXF, as they stream past.

Nested graphs are flattened. A graph is directed if any of its edges is.
"""

from abc import ABC, abstractmethod
from typing import Any
from xml.parsers import expat

from stream_app.errors import InputError, brief
from stream_app.inputs.files.attributed import AttributedGraph
from stream_app.inputs.files.listing import GraphOptions, Listing
from stream_app.inputs.files.source import MAX_LINE, File, name_of, open_bytes

MAX_DEPTH = 200
_PIECE = 1 << 20
_MISSING = ("", "nan", "na", "null")  # in an attribute that is not text


def read_graphml(path: File, options: GraphOptions) -> Listing:
    """Vertices go by their `id`. Of several graphs side by side, the first is read."""
    return _GraphML(path, options).read()


def read_gexf(path: File, options: GraphOptions) -> Listing:
    """Vertices go by their `id`. An attribute that changes over time has its last value."""
    return _Gexf(path, options).read()


class _Reader(ABC):
    """What GraphML and GEXF share: the handlers of an expat parser that fill a graph."""

    kind: str

    def __init__(self, path: File, options: GraphOptions) -> None:
        self._path = path
        self._graph = AttributedGraph(name_of(path), options)
        self._parser = expat.ParserCreate()
        # The elements that have begun and not ended. The graph's own are " node" and " edge".
        self._tags: list[str] = []
        # For each such node or edge: its attributes so far, and its tag's own attributes and line.
        self._open: list[dict[str, Any]] = []
        self._heads: list[tuple[dict[str, str], int]] = []
        self._keys: dict[tuple[str, str], tuple[str, str]] = {}  # (node or edge, id): (name, type)
        # The latest attribute to be declared: whether it is for nodes or edges, its name and type.
        self._declared: tuple[list[str], str, str] | None = None
        self._text: list[str] | None = None  # the current element's text, if it is wanted
        self._graphs = 0
        self._default_direction = ""

    def read(self) -> Listing:
        parser = self._parser
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._characters
        parser.EntityDeclHandler = lambda *_: self._refuse(
            "it declares an entity, which a graph has no need of"
        )
        try:
            with open_bytes(self._path, held=True) as stream:
                size = 0
                while data := stream.read(_PIECE):
                    parser.Parse(data)
                    size += len(data)
                    if size - parser.CurrentByteIndex > MAX_LINE:
                        self._refuse(f"a tag is over the limit of {MAX_LINE:,} bytes")
                parser.Parse(b"", True)
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:
            cut = "; is it cut short?" if self._tags and not data else ""
            raise InputError(
                f"{self._graph.name} is not valid {self.kind}: {brief(str(error), 200)}{cut}"
            ) from error
        if not self._graphs:
            raise InputError(f"{self._graph.name} is not valid {self.kind}: it holds no graph")
        listing = self._graph.listing(self.kind)
        if self._graphs > 1:
            listing.warnings.append(
                f"it holds {self._graphs:,} graphs, and only the first was read"
            )
        return listing

    @abstractmethod
    def _begin(self, tag: str, given: dict[str, str]) -> None:
        """An element other than a graph, node or edge begins."""

    @abstractmethod
    def _own(self, tag: str, given: dict[str, str]) -> dict[str, Any]:
        """The attributes that a node or an edge has in its own tag."""

    def _finish(self, tag: str, text: str) -> None:
        """An element whose text was being gathered ends."""
        if tag == "default" and self._declared and text.strip():
            uses, name, kind = self._declared
            for use in uses:
                if use == "node":
                    self._graph.vertex_defaults[name] = _typed(text, kind)
                else:
                    self._graph.edge_defaults[name] = _typed(text, kind)

    def _start(self, name: str, given: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]  # without its namespace
        self._tags.append(tag)
        if len(self._tags) > MAX_DEPTH:
            self._refuse(f"elements are nested past the limit of {MAX_DEPTH}")
        self._text = None
        if tag == "graph":
            if len(self._tags) <= 2:  # it is not nested in a node
                self._graphs += 1
                self._default_direction = given.get("edgedefault", given.get("defaultedgetype", ""))
        elif self._graphs > 1:
            pass  # only the first graph is read
        elif tag in ("node", "edge") and self._tags[-2:-1] in (["graph"], ["nodes"], ["edges"]):
            for needed in ("id",) if tag == "node" else ("source", "target"):
                if needed not in given:
                    self._refuse(f"this {tag} has no {needed}")
            if tag == "node":
                self._graph.vertex(given["id"], {})
            elif self._is_directed(given):
                self._graph.directed = True
            self._tags[-1] = f" {tag}"  # no other element can be called this
            self._open.append(self._own(tag, given))
            self._heads.append((given, self._parser.CurrentLineNumber))
        elif tag == "default":
            self._text = []
        else:
            self._begin(tag, given)

    def _is_directed(self, edge: dict[str, str]) -> bool:
        """GraphML's edge may say `directed="true"`, and GEXF's `type="directed"`."""
        direction = edge.get("directed", edge.get("type", self._default_direction))
        return direction.lower() in ("directed", "true", "1")

    def _characters(self, text: str) -> None:
        if self._text is not None:
            self._text.append(text)

    def _end(self, _: str) -> None:
        tag = self._tags.pop()
        text = self._text
        self._text = None
        if tag == " node":
            given, line = self._heads.pop()
            self._graph.vertex(given["id"], self._open.pop())
        elif tag == " edge":
            given, line = self._heads.pop()
            self._graph.edge(given["source"], given["target"], self._open.pop(), line)
        elif text is not None:
            self._finish(tag, "".join(text))

    def _declare(self, uses: list[str], key: str, name: str, kind: str) -> None:
        self._declared = uses, name, kind
        self._keys |= {(use, key): (name, kind) for use in uses}

    def _set(self, owner: str, key: str, text: str) -> None:
        name, kind = self._keys.get((owner.strip(), key), (key, "string"))
        self._open[-1][name] = _typed(text, kind)

    def _refuse(self, why: str) -> None:
        raise InputError(f"{self._graph.name} line {self._parser.CurrentLineNumber}: {why}")


class _GraphML(_Reader):
    kind = "GraphML"
    _key = ""

    def _own(self, tag: str, given: dict[str, str]) -> dict[str, Any]:
        return {"labels": given["labels"]} if "labels" in given else {}  # as Neo4j writes them

    def _begin(self, tag: str, given: dict[str, str]) -> None:
        if tag == "key":
            uses = [use for use in ("node", "edge") if given.get("for", "all") in (use, "all")]
            key = given.get("id", "")
            self._declare(uses, key, given.get("attr.name", key), given.get("attr.type", "string"))
        elif tag == "data" and self._tags[-2:-1] in ([" node"], [" edge"]):
            self._key = given.get("key", "")
            self._text = []
        elif tag in ("NodeLabel", "EdgeLabel") and self._open:  # as yEd draws them
            self._text = []
            self._open[-1].setdefault("label", self._text)
        elif tag == "hyperedge":
            self._refuse("a hyperedge joins more than two vertices; save it as edges")

    def _end(self, name: str) -> None:
        if name.endswith("Label") and self._open:
            pieces = self._open[-1].get("label")
            if isinstance(pieces, list):
                self._open[-1]["label"] = "".join(pieces)
        super()._end(name)

    def _finish(self, tag: str, text: str) -> None:
        if tag == "data":
            self._set(self._tags[-1], self._key, text)
        else:
            super()._finish(tag, text)


class _Gexf(_Reader):
    kind = "GEXF"
    _class = "node"

    def _own(self, tag: str, given: dict[str, str]) -> dict[str, Any]:
        names = {"label": "label", "weight": "weight", "start": "time", "timestamp": "time"}
        return {names[name]: value for name, value in given.items() if name in names}

    def _begin(self, tag: str, given: dict[str, str]) -> None:
        if tag == "attributes":
            self._class = given.get("class", "node")
        elif tag == "attribute":
            key = given.get("id", "")
            self._declare([self._class], key, given.get("title", key), given.get("type", "string"))
        elif tag == "attvalue" and self._tags[-3:-2] in ([" node"], [" edge"]):
            self._set(self._tags[-3], given.get("for", given.get("id", "")), given.get("value", ""))


def _typed(text: str, kind: str) -> object:
    """A value as its declared type, if it is one. A mark for a missing number is an empty value."""
    word = text.strip().lower()
    if kind not in ("boolean", "int", "integer", "long", "float", "double"):
        return text
    if word in _MISSING:
        return float("nan") if word == "nan" else ""
    if kind == "boolean":
        return {"true": True, "1": True, "false": False, "0": False}.get(word, text)
    try:
        return float(word) if kind in ("float", "double") else int(word)
    except ValueError:
        return text
