"""Read Pajek's networks and projects: numbered vertices, then edges, lists of neighbours or a matrix."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from stream_app.errors import InputError, brief
from stream_app.formats.attributed import Attributed
from stream_app.formats.cells import is_number
from stream_app.formats.lines import text_lines
from stream_app.formats.listing import GraphOptions, Listing, check_size, numbered_vertices
from stream_app.formats.source import File, name_of

_WORD = re.compile(r""""((?:[^"\\]|\\.)*)"|"([^"]*)"|'([^']*)'(?!\S)|([^ \t\r\n]+)""")
_VALUES = ("*partition", "*vector")  # a value for each vertex, which becomes an attribute
_PASSED_OVER = ("*cluster", "*permutation", "*hierarchy")
_is_whole = re.compile("[0-9]{1,99}").fullmatch


def read_pajek(path: File, options: GraphOptions) -> Listing:
    """Vertices go by their names if each has its own, and else by their numbers."""
    network = _Network(Attributed(name_of(path), options, display="name"), options)
    for number, line in text_lines(path):
        if (words := _words(line)) and not line.lstrip().startswith(("%", "#")):
            network.take(words, number, line)
    return network.listing()


def _words(line: str) -> list[str]:
    if '"' not in line and "'" not in line and line.isascii():
        return line.split()
    return [re.sub(r'\\(["\\])', r"\1", found[0]) or "".join(found) for found in _WORD.findall(line)]


@dataclass
class _Network:
    """`first_mode` is the number of vertices of the first kind, where there are two. `cells` counts a section's."""

    graph: Attributed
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
        if line.lstrip().startswith("*") or not self.section:
            self._begin(words, where)
        elif self.section == "*vertices":
            self.vertices.setdefault(self._vertex(words[0], where), {}).update(_attributes(words))
        elif self.section in ("*edges", "*arcs"):
            words = words[words[0].endswith(":") :]  # the number of a relation
            weight = (
                words[2] if words[2:] and (is_number(words[2]) or (len(words) % 2 and words[2][:1] != "[")) else None
            )
            self.edges.append((self._vertex(words[0], where), self._vertex("".join(words[1:2]), where), weight, number))
        elif self.section in ("*edgeslist", "*arcslist"):
            source, *targets = (self._vertex(word.removeprefix("-"), where) for word in words)
            self.edges += [(source, target, None, number) for target in targets]
        elif self.section == "*matrix":
            self.edges += [(a, b, word, number) for a, b, word in self._entries(words) if word.strip("+-0.")]
        elif self.section in _VALUES:
            for word in words:
                self.cells += 1
                self.vertices.setdefault(self._vertex(str(self.cells), where), {})[self.title] = word

    def listing(self) -> Listing:
        name = self.graph.name
        if self.size < 0:
            raise InputError(f"{name} has no *Vertices line; for a plain edge list, pass --format table")
        self._end_section(name)
        if not self.has_edges and 0 < len(self.vertices) < self.size:
            raise InputError(
                f"{name} declares {self.size:,} vertices but lists {len(self.vertices):,}; is it cut short?"
            )
        ids = numbered_vertices(name, self.size, len(self.vertices) + 2 * len(self.edges), self.options)
        for number, vertex in enumerate(ids, 1):
            self.graph.vertex(vertex, {"name": vertex, **self.vertices.get(number, {})})
        for source, target, weight, line in self.edges:
            self.graph.edge(ids[source - 1], ids[target - 1], {} if weight is None else {"weight": weight}, line)
        return self.graph.listing("Pajek")

    def _begin(self, words: list[str], where: str) -> None:
        keyword, sizes = words[0].lower(), [int(word) for word in words[1:3] if _is_whole(word)]
        if keyword == "*vertices" and self.section in (*_VALUES, *_PASSED_OVER):
            return
        self._end_section(where)
        if keyword == "*vertices" and self.size >= 0:
            raise InputError(f"{where}: a second network begins; save the one to read in a file of its own")
        if keyword == "*vertices" and sizes:
            self.size, self.first_mode = sizes[0], sum(sizes[1:])
            check_size(where, self.size, 0, self.options)
        elif keyword in ("*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix") and self.size >= 0:
            self.has_edges = True
        elif keyword in (*_VALUES, *_PASSED_OVER) and self.size >= 0:
            self.title = " ".join(words[1:]).removesuffix(".clu").removesuffix(".vec") or keyword[1:]
        elif keyword != "*network":
            raise InputError(f"{where}: expected *Vertices N, then *Edges or *Arcs, but found {brief(' '.join(words))}")
        self.section, self.cells = "" if keyword == "*network" else keyword, 0

    def _end_section(self, where: str) -> None:
        rows, columns = self._shape()
        wanted = rows * columns if self.section == "*matrix" else self.size if self.section in _VALUES else self.cells
        if self.cells != wanted:
            found = f"its {self.section[1:]} has {self.cells:,} entries where {wanted:,} are needed"
            raise InputError(f"{where}: {found}; is it cut short?")

    def _shape(self) -> tuple[int, int]:
        return (self.first_mode, self.size - self.first_mode) if 0 < self.first_mode < self.size else (self.size,) * 2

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
            raise InputError(f"{where}: expected a vertex number from 1 to {self.size} but found '{brief(word)}'")
        return int(word)


def _attributes(words: list[str]) -> dict[str, object]:
    """A vertex's line: its number, its name, up to three coordinates, a shape, and then keys with values."""
    found: dict[str, object] = {"id": words[0], "name": words[:2][-1]}
    rest = [word for word in words[2:] if not re.fullmatch(r"\[[-\d,*]+\]", word)]  # when it is present
    for axis in "xyz":
        if rest and is_number(rest[0]):
            found[axis] = float(rest.pop(0).replace(",", "."))
    if len(rest) % 2:
        found["shape"] = rest.pop(0)
    return found | dict(zip(rest[0::2], rest[1::2], strict=True))
