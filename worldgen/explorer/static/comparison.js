// Seeing, doing and the counterfactual, side by side. A panel that fails keeps its last good picture.

import { codeBlock } from "./code.js";
import { element, find, loaded, showMistake, showNotes } from "./dom.js";
import { drawGraph } from "./graph.js";
import { showFrame } from "./player.js";
import * as state from "./state.js";
import { sheetOf } from "./tiles.js";

const MOST_NAMED = 6;
const FORMULAS = {
  seeing: (text) => `given ${text}`,
  doing: (text) => `do ${text}`,
  counterfactual: (text) => `had it been ${text}`,
};
const SUMMARIES = {
  distributions: ["Distributions that moved: ", "No other distribution moved noticeably.", "Other rows"],
  rows: ["Values that changed: ", "No other value changed.", "Before and after"],
};
const paired = element("input", { type: "checkbox", id: "paired", checked: Boolean(state.get("paired")) });
const pairing = element("label", { className: "faint" }, paired, " Show new pairs, with their command");
paired.addEventListener("change", () => state.change({ paired: paired.checked ? "1" : "" }));

function panelOf(way) {
  const part = (tag, className) => element(tag, { className });
  const [drawing, summary, rows] = [part("div", "drawing"), part("p", "summary"), part("div", "rows")];
  const [notes, code] = [part("ul", "notes"), part("div", "code")];
  const mistake = element("div", { className: "mistake", role: "alert", hidden: true });
  const [card, showCode] = [find(`#${way}`), codeBlock(code)];
  find(".about", card).after(element("div", {}, mistake, drawing), summary, rows, element("div", {}, notes, code));
  if (way === "counterfactual") code.append(pairing);

  return (panel, sheet) => {
    showMistake(mistake, panel);
    card.classList.toggle("stale", Boolean(panel.error));
    if (panel.error) return;
    find(".formula", card).textContent = FORMULAS[way](panel.formula);
    rows.replaceChildren(sheet);
    summary.replaceChildren(...summaryOf(way, panel));
    showNotes(notes, panel.notes);
    showCode(panel.code);
    drawGraph(drawing, panel.graph);
    find("#of-time").hidden = !panel.plays;
  };
}

function summaryOf(way, { moved, unshown, lines }) {
  const [some, none, rows] = SUMMARIES[way === "counterfactual" ? "rows" : "distributions"];
  const more = moved.length > MOST_NAMED ? ` and ${moved.length - MOST_NAMED} more` : "";
  const names = element("b", {}, moved.slice(0, MOST_NAMED).join(", ") + more);
  const captioned = lines[0][0].views[0].caption.map(([name]) => name).join(", ");
  const leftOut = unshown && `The graph leaves out ${unshown} of the variables. `;
  const after = element("span", { className: "faint" }, leftOut, `${rows}, with ${captioned}:`);
  return moved.length ? [some, names, after] : [none, after];
}

const panels = Object.keys(FORMULAS).map((way) => [way, panelOf(way)]);

export async function showComparison(answer) {
  const sheets = panels.map(([way]) => answer[way]?.lines && sheetOf(answer[way].lines, answer[way]));
  await loaded(sheets.filter(Boolean));
  find("#comparison").hidden = !answer.seeing;
  if (!answer.seeing) return;
  pairing.hidden = !answer.can_pair;
  for (const [place, [way, show]] of panels.entries()) show(answer[way], sheets[place]);
  showFrame();
}
