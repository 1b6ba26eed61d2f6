"""Read Pajek files: numbered vertices, and then edges, lists of neighbours or a matrix."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from stream_app.errors import InputError, brief
from stream_app.inputs.files.attributed import AttributedGraph
from stream_app.inputs.files.cells import is_number
from stream_app.inputs.files.lines import text_lines
from stream_app.inputs.files.listing import GraphOptions, Listing, check_size, numbered_vertices
from stream_app.inputs.files.source import File, name_of

_WORD = re.compile(r""""((?:[^"\\]|\\.)*)"|"([^"]*)"|'([^']*)'(?!\S)|([^ \t\r\n]+)""")
_VALUES = ("*partition", "*vector")  # a value for each vertex, which becomes an attribute
_EDGE_SECTIONS = ("*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")
_PASSED_OVER = ("*cluster", "*permutation", "*hierarchy")
_is_whole = re.compile("[0-9]{1,99}").fullmatch


def read_pajek(path: File, options: GraphOptions) -> Listing:
    """Vertices go by their names if each has its own, and else by their numbers."""
    network = _Network(AttributedGraph(name_of(path), options, display="name"), options)
    for number, line in text_lines(path):
        words = _words(line)
        if words and not line.lstrip().startswith(("%", "#")):
            network.take(words, number, line)
    return network.listing()


def _words(line: str) -> list[str]:
    if '"' not in line and "'" not in line and line.isascii():
        return line.split()
    return [
        re.sub(r'\\(["\\])', r"\1", found[0]) or "".join(found) for found in _WORD.findall(line)
    ]


@dataclass
class _Network:
    """What has been read so far.

    `size` is the declared number of vertices. In a two-mode (bipartite) network, `first_mode` of
    them are of the first kind. `section` is the current heading, `title` its name, and `cells`
    counts its entries. An edge is (source, target, weight, line).
    """

    graph: AttributedGraph
    options: GraphOptions
    size: int = -1
    first_mode: int = 0
    section: str = ""
    title: str = ""
    cells: int = 0
    has_edges: bool = False
    vertices: dict[int, dict[str, object]] = field(default_factory=dict)
    edges: list[tuple[int, int, str | None, int]] = field(default_factory=list)

    def take(self, words: list[str], number: int, line: str) -> None:
        where = f"{self.graph.name} line {number}"
        is_heading = line.lstrip().startswith("*")
        if self.section in ("*arcs", "*arcslist") and not is_heading:
            self.graph.directed = True  # an undirected network may have an empty *Arcs
        if is_heading or not self.section:
            self._begin(words, where)
        elif self.section == "*vertices":
            self.vertices.setdefault(self._vertex(words[0], where), {}).update(_attributes(words))
        elif self.section in ("*edges", "*arcs"):
            if words[0].endswith(":"):  # the number of a relation
                words = words[1:]
            source = self._vertex(words[0] if words else "", where)
            target = self._vertex(words[1] if len(words) > 1 else "", where)
            self.edges.append((source, target, _weight(words), number))
        elif self.section in ("*edgeslist", "*arcslist"):
            source, *targets = (self._vertex(word.removeprefix("-"), where) for word in words)
            self.edges += [(source, target, None, number) for target in targets]
        elif self.section == "*matrix":
            for source, target, word in self._entries(words):
                if word.strip("+-0."):  # it is not zero
                    self.edges.append((source, target, word, number))
        elif self.section in _VALUES:
            for word in words:
                self.cells += 1
                vertex = self._vertex(str(self.cells), where)
                self.vertices.setdefault(vertex, {})[self.title] = word

    def listing(self) -> Listing:
        name = self.graph.name
        if self.size < 0:
            raise InputError(
                f"{name} has no *Vertices line; for a plain edge list, pass --format table"
            )
        self._end_section(name)
        if not self.has_edges and 0 < len(self.vertices) < self.size:
            raise InputError(
                f"{name} declares {self.size:,} vertices but lists {len(self.vertices):,}; "
                "is it cut short?"
            )
        mentions = len(self.vertices) + 2 * len(self.edges)
        ids = numbered_vertices(name, self.size, mentions, self.options)
        for number, vertex in enumerate(ids, 1):
            self.graph.vertex(vertex, {"name": vertex, **self.vertices.get(number, {})})
        for source, target, weight, line in self.edges:
            attributes = {} if weight is None else {"weight": weight}
            self.graph.edge(ids[source - 1], ids[target - 1], attributes, line)
        return self.graph.listing("Pajek")

    def _begin(self, words: list[str], where: str) -> None:
        keyword = words[0].lower()
        sizes = [int(word) for word in words[1:3] if _is_whole(word)]
        if keyword == "*vertices" and self.section in (*_VALUES, *_PASSED_OVER):
            return
        self._end_section(where)
        if keyword == "*vertices" and self.size >= 0:
            raise InputError(
                f"{where}: a second network begins; save the one to read in a file of its own"
            )
        if keyword == "*vertices" and sizes:
            self.size = sizes[0]
            self.first_mode = sum(sizes[1:])
            check_size(where, self.size, 0, self.options)
        elif keyword in _EDGE_SECTIONS and self.size >= 0:
            self.has_edges = True
        elif keyword in (*_VALUES, *_PASSED_OVER) and self.size >= 0:
            self.title = (
                " ".join(words[1:]).removesuffix(".clu").removesuffix(".vec") or keyword[1:]
            )
        elif keyword != "*network":
            raise InputError(
                f"{where}: expected *Vertices N, then *Edges or *Arcs, "
                f"but found {brief(' '.join(words))}"
            )
        self.section = "" if keyword == "*network" else keyword
        self.cells = 0

    def _end_section(self, where: str) -> None:
        if self.section == "*matrix":
            rows, columns = self._shape()
            wanted = rows * columns
        elif self.section in _VALUES:
            wanted = self.size
        else:
            return
        if self.cells != wanted:
            found = f"its {self.section[1:]} has {self.cells:,} entries where {wanted:,} are needed"
            raise InputError(f"{where}: {found}; is it cut short?")

    def _shape(self) -> tuple[int, int]:
        """The numbers of rows and columns that a matrix has."""
        if 0 < self.first_mode < self.size:
            return self.first_mode, self.size - self.first_mode
        return self.size, self.size

    def _entries(self, words: list[str]) -> Iterator[tuple[int, int, str]]:
        """The matrix's next entries, each after the vertices of its row and its column."""
        rows, columns = self._shape()
        for word in words:
            row, column = divmod(self.cells, max(columns, 1))
            self.cells += 1
            if row < rows:
                yield row + 1, self.size - columns + column + 1, word

    def _vertex(self, word: str, where: str) -> int:
        if not (_is_whole(word) and 1 <= int(word) <= self.size):
            raise InputError(
                f"{where}: expected a vertex number from 1 to {self.size} but found '{brief(word)}'"
            )
        return int(word)


def _weight(words: list[str]) -> str | None:
    """The third word of an edge's line, unless that is a span of time or the key of a pair."""
    if len(words) < 3:
        return None
    is_unpaired = len(words) % 2 == 1 and not words[2].startswith("[")
    return words[2] if is_number(words[2]) or is_unpaired else None


def _attributes(words: list[str]) -> dict[str, object]:
    """Read a vertex's line: number, name, up to three coordinates, shape, and keys with values."""
    name = words[1] if len(words) > 1 else words[0]
    found: dict[str, object] = {"id": words[0], "name": name}
    # Leave out the spans of time in which the vertex is present, such as [1-5].
    rest = [word for word in words[2:] if not re.fullmatch(r"\[[-\d,*]+\]", word)]
    for axis in "xyz":
        if rest and is_number(rest[0]):
            found[axis] = float(rest.pop(0).replace(",", "."))
    if len(rest) % 2:
        found["shape"] = rest.pop(0)
    return found | dict(zip(rest[0::2], rest[1::2], strict=True))
