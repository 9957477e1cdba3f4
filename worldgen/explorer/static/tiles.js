// Rows as tiles. A row's views stand side by side, or are the frames of a film.

import { element, picture } from "./dom.js";
import { enlarge, framed } from "./pictures.js";

const FIRST_LINES = 9;

function captionOf(lines) {
  const list = (some) =>
    element("dl", {}, some.map(([name, value]) => element("div", { title: `${name} ${value}` }, term(name, value))));
  const term = (name, value) => [element("dt", {}, name), element("dd", {}, value)];
  if (lines.length <= FIRST_LINES + 1) return list(lines);
  const rest = element("details", {}, element("summary", {}, "more"), list(lines.slice(FIRST_LINES)));
  return [list(lines.slice(0, FIRST_LINES)), rest];
}

// A line has changed if it differs from the `actual` view's, or if it stands under the heading "changed".
function viewOf(view, row, actual, onEnlarge) {
  const { layers, caption, text } = view;
  const [main, ...others] = layers.map(([name, src]) => {
    const frame = framed(picture(src, `${name} of row ${row}`), view, onEnlarge);
    return element("figure", {}, frame, layers.length > 1 && element("figcaption", {}, name));
  });
  const words = element("div", { className: "caption" }, text && element("q", {}, text), captionOf(caption));
  const heading = caption.findIndex(([name]) => name === "changed");
  for (const [place, line] of words.querySelectorAll("dl > div").entries()) {
    const isChanged = actual ? actual.caption[place][1] !== caption[place][1] : heading >= 0 && place > heading;
    line.classList.toggle("changed", isChanged);
  }
  return element("div", { className: "view" }, main, others.length && element("div", { className: "layers" }, others), words);
}

function tileOf(tile, plays, actual, isEnlarged) {
  const onEnlarge = isEnlarged ? null : () => enlarge(tileOf(tile, plays, actual, true));
  const parts = tile.views.map((view, place) => viewOf(view, tile.row, actual?.views[place], onEnlarge));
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
