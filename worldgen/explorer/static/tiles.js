// Rows as tiles. A row's views stand side by side, or are the frames of a film.

import { element, picture } from "./dom.js";

const FIRST_LINES = 9;

function captionOf(lines) {
  const list = (some) =>
    element("dl", {}, some.map(([name, value]) => element("div", { title: `${name} ${value}` }, term(name, value))));
  const term = (name, value) => [element("dt", {}, name), element("dd", {}, value)];
  if (lines.length <= FIRST_LINES + 1) return list(lines);
  const rest = element("details", {}, element("summary", {}, "more"), list(lines.slice(FIRST_LINES)));
  return [list(lines.slice(0, FIRST_LINES)), rest];
}

function viewOf({ layers, caption, text }, row, actual) {
  const [main, ...others] = layers.map(([name, src]) => picture(src, `${name} of row ${row}`));
  const view = element("div", { className: "view" }, main);
  if (others.length) view.append(element("div", { className: "layers" }, others));
  view.append(element("div", { className: "caption" }, text && element("q", {}, text), captionOf(caption)));
  for (const [place, line] of view.querySelectorAll("dl > div").entries()) {
    line.classList.toggle("changed", Boolean(actual) && actual.caption[place][1] !== caption[place][1]);
  }
  return view;
}

function tileOf({ row, views }, plays, actual) {
  const parts = views.map((view, place) => viewOf(view, row, actual?.views[place]));
  return element("div", { className: plays ? "tile film" : "tile" }, parts);
}

// With two lines of rows, the second has the counterfactuals of the first.
export function sheetOf([first, second], { plays, size: [height, width] }) {
  const cells = first.map((tile, place) => {
    const arrow = second && element("div", { className: "becomes", ariaLabel: "would have been" }, "↓");
    return element("div", {}, tileOf(tile, plays), arrow, second && tileOf(second[place], plays, tile));
  });
  const sheet = element("div", { className: "tiles" }, cells);
  sheet.classList.toggle("large", Math.max(height, width) > 128);
  sheet.style.setProperty("--abreast", plays ? 1 : first[0].views.length);
  return sheet;
}
