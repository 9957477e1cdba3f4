// The causal graph's nodes, in lines with causes above their effects. The browser lays them out, and arrows follow.

import { drawArrows } from "./arrows.js";
import { breakable, element, option, shape } from "./dom.js";
import * as state from "./state.js";

const COMPACT_FROM = 31; // Nodes, which then have no bars.
export const CROWDED_FROM = 60; // Arrows, which then fade.
const KINDS = { confounders: "confounder", noise: "noise", outcomes: "outcome", hidden: "hidden" };
const watchers = new WeakMap();

// Each node is a line below its lowest cause. Arrows in time can form loops, and one that would close a loop is left out.
function linesOf(nodes, edges) {
  const causes = new Map(nodes.map(({ name }) => [name, []]));
  const reaches = (name, goal, seen = new Set()) =>
    name === goal || (!seen.has(name) && seen.add(name) && causes.get(name).some((next) => reaches(next, goal, seen)));
  for (const { from, to } of edges) if (!reaches(from, to)) causes.get(to).push(from);
  const depths = new Map();
  const depthOf = (name) =>
    depths.get(name) ?? depths.set(name, Math.max(-1, ...causes.get(name).map(depthOf)) + 1).get(name);
  const linked = new Set(edges.flatMap(({ from, to }) => (from === to ? [] : [from, to])));
  const lines = [];
  for (const node of nodes.filter(({ name }) => linked.has(name))) (lines[depthOf(node.name)] ??= []).push(node);
  const across = new Map(); // Each node goes under the middle of its causes, so that fewer arrows cross.
  const middle = ({ name }) => causes.get(name).reduce((sum, cause, _, all) => sum + across.get(cause) / all.length, 0);
  for (const line of lines) {
    line.sort((one, other) => middle(one) - middle(other));
    line.forEach(({ name }, place) => across.set(name, place - line.length / 2));
  }
  return [lines, nodes.filter(({ name }) => !linked.has(name))];
}

function histogram({ bars, usual }) {
  const top = Math.max(...bars, ...(usual ?? [])) || 1;
  const y = (share) => (1 - (0.94 * share) / top).toFixed(3);
  const gap = bars.length > 20 ? 0 : 0.1;
  const filled = bars.map((share, x) => `M${x + gap} 1V${y(share)}H${x + 1 - gap}V1`).join("");
  const outline = usual?.map((share, x) => `${x ? "L" : "M"}${x} ${y(share)}H${x + 1}`).join("");
  return shape(
    "svg",
    { viewBox: `0 0 ${bars.length} 1`, preserveAspectRatio: "none", "aria-hidden": true },
    shape("path", { class: "bars", d: filled }),
    outline && shape("path", { class: "usual", d: outline }),
  );
}

function remarkOn({ kind, value, moved, share }) {
  if (value) return `= ${value}`;
  if (moved) return share ? `${share < 0.01 ? "<1" : Math.round(100 * share)}% of rows` : "moved";
  return KINDS[kind] ?? "";
}

function nodeOf(node, edges, onPick) {
  const loops = edges.some(({ from, to, cut, across }) => from === node.name && to === from && !cut && !across);
  const crosses = edges.some(({ to, across }) => to === node.name && across);
  const parts = [
    element("span", { className: "name" }, breakable(node.label ?? node.name, /(?<=_)/)),
    loops && element("span", { className: "loop", title: "It follows its own last value" }, "↻"),
    crosses && element("span", { className: "loop across", title: "It depends on other copies too" }, "⇄"),
    node.bars && histogram(node),
    element("span", { className: "remark" }, remarkOn(node)),
  ];
  const made = element("div", { className: `node ${node.kind}`, title: node.variable ?? node.name }, parts);
  made.classList.toggle("is-set", Boolean(node.value));
  made.classList.toggle("moved", Boolean(node.moved));
  if (onPick && node.bars) {
    made.classList.add("pickable");
    made.addEventListener("click", () => onPick(node.variable));
  }
  return made;
}

// In a dense graph, the arrows that do not touch a set variable fade.
function ranked(nodes, edges) {
  const set = new Set(nodes.filter((node) => node.value).map((node) => node.name));
  const isDense = set.size > 0 && edges.length > nodes.length + 1;
  return edges.map((edge) => ({ ...edge, minor: isDense && !set.has(edge.from) && !set.has(edge.to) }));
}

// `places` has the element of each node.
function laidOut(nodes, edges, places) {
  const [lines, loose] = linesOf(nodes, edges.filter(({ from, to }) => [from, to].every((end) => places.has(end))));
  const line = (some, className) => element("div", { className }, some.map(({ name }) => places.get(name)));
  return [...lines.map((some) => line(some, "line")), loose.length && line(loose, "line loose")];
}

// A closed plate has a menu of the copies that it stands for.
function plateOf(title, closed, lines) {
  const heading = element("div", { className: "heading" }, element("b", {}, closed ? `${title} × ${closed.count}` : title));
  if (closed) {
    const menu = element("select", { ariaLabel: `The copy of ${title}` }, closed.copies.map((copy) => option(copy)));
    menu.value = closed.shown;
    menu.addEventListener("change", () => state.change({ select: menu.value }));
    heading.append(menu);
  }
  return element("div", { className: "plate" }, lines, heading);
}

export function drawGraph(box, { nodes, edges, plates = {} }, onPick) {
  const places = new Map(nodes.map((node) => [node.name, nodeOf(node, edges, onPick)]));
  // Each plate is laid out by itself, and then stands among the other nodes as one.
  const outerOf = new Map(nodes.map(({ name, plate }) => [name, plate ? `[${plate}]` : name]));
  const outer = new Map();
  for (const [name, some] of Map.groupBy(nodes, (node) => outerOf.get(node.name))) {
    const [own, { plate }] = [new Map(some.map((node) => [node.name, places.get(node.name)])), some[0]];
    outer.set(name, plate ? plateOf(plate, plates[plate], laidOut(some, edges, own)) : own.get(name));
  }
  const links = edges.map(({ from, to }) => ({ from: outerOf.get(from), to: outerOf.get(to) }));
  const lines = laidOut([...outer.keys()].map((name) => ({ name })), links, outer);
  const graph = element("div", { className: "graph" }, shape("svg", { class: "arrows" }), lines);
  graph.classList.toggle("compact", nodes.length >= COMPACT_FROM);
  graph.classList.toggle("crowded", edges.length >= CROWDED_FROM);
  box.replaceChildren(graph);
  const arrows = ranked(nodes, edges.filter(({ from, to }) => from !== to));
  watchers.get(box)?.disconnect();
  watchers.set(box, new ResizeObserver(() => drawArrows(graph, places, arrows)));
  if (arrows.length) watchers.get(box).observe(graph); // It is also called after the first layout.
}
