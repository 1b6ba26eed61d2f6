// The drawing of a vertex's neighbours. It is made at the width at which it is shown, so that its
// text keeps its size on a phone.

import { address } from "./address.js";
import { colourClass, html, svg } from "./dom.js";
import { shortened } from "./format.js";

const RING_HEIGHT = 280;
const RING_MAX_RADIUS_X = 170;
const RING_RADIUS_Y = 112;
const ROOM_FOR_NAMES = 74;
const MAX_CLASS_COLOURS = 40;
const TARGET_RADIUS = 14; // of the area round a dot that takes a tap
const ARROW_LENGTH = 9;
const ARROW_HALF_WIDTH = 4;
// Where an arrow's tip is, as a share of the way from the centre to the neighbour.
const SENT_TIP = 0.88;
const RECEIVED_TIP = 0.55;

// A vertex in a ring of its neighbours, and a legend. A labelled vertex has its class's colour. The
// edges to the neighbours in the set `emphasised` are heavier, and arrows show which way
// interactions went.
export function neighbourhoodDrawing(neighbourhood, width, classes, emphasised) {
  const { graph, vertex: centre, neighbours } = neighbourhood;
  const positions = ringPositions(centre, neighbours, width);

  function colourOf(label) {
    if (label === null) return "open";
    if (label === classes.positive) return "positive";
    return colourClass(Math.max(0, classes.others.indexOf(label)) % MAX_CLASS_COLOURS);
  }

  function edge(a, b, kind) {
    const [x1, y1] = positions.get(a);
    const [x2, y2] = positions.get(b);
    return svg("line", { x1, y1, x2, y2, class: kind });
  }

  function dot({ vertex, label }, radius, ...extra) {
    const [cx, cy] = positions.get(vertex);
    const title = svg("title", {}, label === null ? vertex : `${vertex}: ${label}`);
    const circle = svg("circle", { cx, cy, r: radius });
    const target = svg("circle", { cx, cy, r: TARGET_RADIUS, class: "target" });
    const attributes = { href: address(graph, vertex), class: colourOf(label) };
    return svg("a", attributes, title, target, circle, ...extra);
  }

  const edgesAmong = neighbourhood.edges
    .filter(([a, b]) => positions.has(a) && positions.has(b))
    .map(([a, b]) => edge(a, b, "among"));
  const spokes = neighbours.map(({ vertex }) =>
    edge(centre, vertex, emphasised.has(vertex) ? "reason" : "spoke"),
  );
  const arrows = neighbours.flatMap((neighbour) =>
    arrowsOf(neighbour, positions.get(centre), positions.get(neighbour.vertex)),
  );
  const dots = neighbours.map((neighbour) => {
    const placement = namePlacement(positions.get(neighbour.vertex), width);
    return dot(neighbour, 6, svg("text", placement, shortened(neighbour.vertex, 8)));
  });
  const attributes = {
    viewBox: `0 0 ${width} ${RING_HEIGHT}`,
    role: "group",
    "aria-label": "Its neighbours",
  };
  const lines = [...edgesAmong, ...spokes, ...arrows];
  const drawing = svg("svg", attributes, ...lines, ...dots, dot(neighbourhood, 10));

  const labels = [...new Set(neighbours.map(({ label }) => label))];
  const legend = labels.map((label) =>
    html("small", { class: `key ${colourOf(label)}` }, shortened(label ?? "no label", 30)),
  );
  return [drawing, html("p", { class: "legend" }, ...legend)];
}

function arrowsOf({ direction }, centre, position) {
  const arrows = [];
  if (direction === "out" || direction === "both") {
    arrows.push(arrow(centre, position, SENT_TIP, "sent"));
  }
  if (direction === "in" || direction === "both") {
    arrows.push(arrow(position, centre, 1 - RECEIVED_TIP, "received"));
  }
  return arrows;
}

// An arrowhead that points from one position to another, with its tip `share` of the way.
function arrow([fromX, fromY], [toX, toY], share, direction) {
  const tipX = fromX + share * (toX - fromX);
  const tipY = fromY + share * (toY - fromY);
  const degrees = (180 / Math.PI) * Math.atan2(toY - fromY, toX - fromX);
  return svg("polygon", {
    points: `0,0 ${-ARROW_LENGTH},${ARROW_HALF_WIDTH} ${-ARROW_LENGTH},${-ARROW_HALF_WIDTH}`,
    transform: `translate(${tipX} ${tipY}) rotate(${degrees})`,
    class: direction,
  });
}

// A map from each vertex to its [x, y]. The neighbours go clockwise from the top.
function ringPositions(centre, neighbours, width) {
  const centreX = width / 2;
  const centreY = RING_HEIGHT / 2;
  const radiusX = Math.min(RING_MAX_RADIUS_X, centreX - ROOM_FOR_NAMES);
  const positions = new Map([[centre, [centreX, centreY]]]);
  neighbours.forEach(({ vertex }, index) => {
    const angle = (2 * Math.PI * index) / neighbours.length;
    const x = centreX + radiusX * Math.sin(angle);
    const y = centreY - RING_RADIUS_Y * Math.cos(angle);
    positions.set(vertex, [x, y]);
  });
  return positions;
}

// Puts a neighbour's name on the outside of the ring.
function namePlacement([x, y], width) {
  const fromCentre = x - width / 2;
  if (fromCentre <= -8) return { x: x - 10, y: y + 4, "text-anchor": "end" };
  if (fromCentre >= 8) return { x: x + 10, y: y + 4, "text-anchor": "start" };
  const isAtTop = y < RING_HEIGHT / 2;
  return { x, y: isAtTop ? y - 11 : y + 20, "text-anchor": "middle" };
}
