// Seeing, doing and the counterfactual, side by side. A panel that fails shows only why.

import { codeBlock } from "./code.js";
import { element, find, loaded, showMistake, showNotes } from "./dom.js";
import { drawGraph } from "./graph.js";
import { showFrame } from "./player.js";
import * as state from "./state.js";
import { sheetOf } from "./tiles.js";

const MOST_NAMED = 8;
const FORMULAS = {
  seeing: (text) => `given ${text}`,
  doing: (text) => `do ${text}`,
  counterfactual: (text) => `had it been ${text}`,
};
const SUMMARIES = {
  distributions: ["Distributions that moved: ", "Present more or less often: ", "No other distribution moved noticeably.", "Other rows"],
  rows: ["Values that changed: ", "Appeared or vanished: ", "No other value changed.", "Before and after"],
};
const paired = element("input", { type: "checkbox", id: "paired" });
const pairing = element("label", { className: "faint" }, paired, " Show new pairs, with their command");
paired.addEventListener("change", () => state.change({ paired: paired.checked ? "1" : "" }));

function panelOf(way) {
  const part = (tag, className) => element(tag, { className });
  const [drawing, summary, rows] = [part("div", "drawing"), part("div", "summary"), part("div", "rows")];
  const [notes, code] = [part("ul", "notes"), part("div", "code")];
  const mistake = element("div", { className: "mistake", role: "alert", hidden: true });
  const [card, showCode] = [find(`#${way}`), codeBlock(code)];
  find(".about", card).after(element("div", {}, mistake, drawing), summary, rows, element("div", {}, notes, code));
  if (way === "counterfactual") code.append(pairing);

  return (panel, sheet) => {
    showMistake(mistake, panel);
    find(".formula", card).textContent = FORMULAS[way](panel.formula);
    showCode(panel.code ?? {});
    if (panel.error) return [drawing, summary, rows, notes].forEach((part) => part.replaceChildren());
    rows.replaceChildren(sheet);
    summary.replaceChildren(...summaryOf(way, panel));
    showNotes(notes, panel.notes);
    drawGraph(drawing, panel.graph);
    find("#of-time").hidden = !panel.plays;
  };
}

function listed(heading, names) {
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  return names.length && element("div", {}, heading, element("b", {}, names.slice(0, MOST_NAMED).join(", ") + more));
}

function summaryOf(way, { moved, toggled, unshown, lines }) {
  const [ofValues, ofPresence, none, rows] = SUMMARIES[way === "counterfactual" ? "rows" : "distributions"];
  const lists = [listed(ofValues, moved), listed(ofPresence, toggled)].filter(Boolean);
  const captioned = lines[0][0].views[0].caption.map(([name]) => name).join(", ");
  const leftOut = unshown && `The graph leaves out ${unshown} of the variables. `;
  return [...(lists.length ? lists : [none]), element("span", { className: "faint" }, leftOut, `${rows}, with ${captioned}:`)];
}

const panels = Object.keys(FORMULAS).map((way) => [way, panelOf(way)]);

export const syncComparison = () => (paired.checked = Boolean(state.get("paired")));

export async function showComparison(answer) {
  const sheets = panels.map(([way]) => answer[way]?.lines && sheetOf(answer[way].lines, answer[way]));
  await loaded(sheets.filter(Boolean));
  find("#comparison").hidden = !answer.seeing;
  if (!answer.seeing) return;
  pairing.hidden = !answer.can_pair;
  for (const [place, [way, show]] of panels.entries()) show(answer[way], sheets[place]);
  showFrame();
}
