// The arrows between a graph's nodes, once those have their places.

import { shape } from "./dom.js";

const HEAD = 6; // In pixels.
const MOST_SWUNG = 30; // With more arrows, those that swing round nodes would only tangle.

function boxOf(node, origin) {
  const { x, y, width, height } = node.getBoundingClientRect();
  const [left, top] = [x - origin.x, y - origin.y];
  return { left, top, right: left + width, bottom: top + height, x: left + width / 2, y: top + height / 2, width };
}

// The four points of a Bézier curve. One that a node would hide swings round the side.
function curveOf(from, to, boxes, middle) {
  if (Math.abs(from.top - to.top) < 4) {
    const lift = from.x < to.x ? 16 : 24;
    return [[from.x, from.top], [from.x, from.top - lift], [to.x, to.top - lift], [to.x, to.top]];
  }
  const lean = (box, other) => box.x + Math.max(-0.3, Math.min(0.3, (other.x - box.x) / 500)) * box.width;
  const isDown = from.top < to.top;
  const [x0, x1] = [lean(from, to), lean(to, from)].map((x) => x + (isDown ? 0 : 14));
  const [y0, y1] = isDown ? [from.bottom, to.top] : [from.top, to.bottom];
  const hides = (box) => {
    const x = x0 + ((x1 - x0) * (box.y - y0)) / (y1 - y0);
    return (box.y - y0) * (box.y - y1) < 0 && x > box.left - 4 && x < box.right + 4;
  };
  const between = boxes.filter(hides);
  if (!between.length) return [[x0, y0], [(2 * x0 + x1) / 3, (y0 + y1) / 2], [(x0 + 2 * x1) / 3, (y0 + y1) / 2], [x1, y1]];
  const side = from.x + to.x < 2 * middle - 2 ? "left" : "right";
  const outward = side === "left" ? -1 : 1;
  const far = outward * Math.max(...[from, to, ...between].map((box) => outward * box[side]));
  const apex = far + outward * (8 + 6 * between.length);
  const swing = (8 * apex - from[side] - to[side]) / 6;
  return [[from[side], from.y], [swing, from.y], [swing, to.y], [to[side], to.y]];
}

const WHEN = { first: " in the first frame", later: " in later frames", next: " in the next frame" };

function arrowOf({ from, to, when, cut, minor }, points) {
  const [start, first, second, end] = points;
  const turn = (Math.atan2(end[1] - second[1], end[0] - second[0]) * 180) / Math.PI;
  const halfway = [0, 1].map((axis) => (start[axis] + 3 * first[axis] + 3 * second[axis] + end[axis]) / 8);
  const title = `${from} causes ${to}${WHEN[when] ?? ""}${cut ? ", but that is cut" : ""}`;
  return shape(
    "g",
    { class: ["arrow", when, cut && "cut", minor && "minor"].filter(Boolean).join(" "), role: "img" },
    shape("title", {}, title),
    shape("path", { class: "shaft", d: `M${start}C${first} ${second} ${end}` }),
    shape("path", { class: "head", d: `M0 0l-${HEAD} -3.5v7z`, transform: `translate(${end}) rotate(${turn})` }),
    cut && shape("path", { class: "cross", d: "M-5 -5l10 10m0 -10l-10 10", transform: `translate(${halfway})` }),
  );
}

export function drawArrows(graph, places, edges) {
  const origin = graph.getBoundingClientRect();
  const boxes = new Map([...places].map(([name, node]) => [name, boxOf(node, origin)]));
  const [all, middle] = [[...boxes.values()], graph.offsetWidth / 2];
  const curve = ({ from, to }) => curveOf(boxes.get(from), boxes.get(to), edges.length > MOST_SWUNG ? [] : all, middle);
  const arrows = edges.map((edge) => arrowOf(edge, curve(edge)));
  graph.querySelector(".arrows").replaceChildren(...arrows);
  for (const [name, node] of places) {
    const mark = (isOn) =>
      edges.forEach(({ from, to }, place) => arrows[place].classList.toggle("near", isOn && [from, to].includes(name)));
    [node.onpointerenter, node.onpointerleave] = [() => mark(true), () => mark(false)];
  }
}
