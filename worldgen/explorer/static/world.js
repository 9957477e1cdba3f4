// The world with nothing set: its graph, its sheet of rows, and a value to try.

import { codeBlock } from "./code.js";
import { toggleVariable } from "./controls.js";
import { element, find, loaded, showNotes } from "./dom.js";
import { CROWDED_FROM, drawGraph } from "./graph.js";
import { setSelectable } from "./pictures.js";
import { setFrames } from "./player.js";
import * as state from "./state.js";
import { sheetOf } from "./tiles.js";

const showCode = codeBlock(find("#sheet .code"));
let shown = {};

function legendOf({ graph: { nodes, edges, plates } }) {
  const has = (kind) => nodes.some((node) => node.kind === kind);
  const acts = (when) => edges.some((edge) => edge.when === when);
  const parts = [
    !edges.length && "No variable causes another.",
    acts("next") && "A dashed arrow acts in the next frame, and so does ↻, on itself.",
    acts("first") && "A dotted arrow acts only in the first frame.",
    acts("later") && "An arrow of dashes and dots acts within each frame but the first.",
    Object.keys(plates).length && "A plate stands for all of its copies, and has the bars of one.",
    edges.some((edge) => edge.across) && "⇄ marks what also depends on other copies.",
    has("hub") && "A round node reads the variables that it sets, and sets them together.",
    has("hidden") && "A coupling is a hidden common cause.",
    edges.length >= CROWDED_FROM && "Point at a variable to see its arrows.",
    "Click a variable to set it.",
  ];
  return parts.filter(Boolean).join(" ");
}

const opened = () => state.get("open")?.split(",") ?? [];

function foldOf([key, label]) {
  const box = element("input", { type: "checkbox", value: key });
  box.addEventListener("change", () => {
    state.change({ open: [...opened().filter((other) => other !== key), ...(box.checked ? [key] : [])].join(",") });
  });
  return element("label", {}, box, ` Open ${label}`);
}

export async function showWorld(world) {
  setSelectable(world.copies);
  const sheet = sheetOf([world.tiles], world);
  await loaded([sheet]);
  shown = world;
  document.title = `${world.name} · worldgen`;
  find("#name").textContent = world.name;
  find("#world").hidden = false;
  find("#graph").hidden = !world.graph;
  find("#sheet h2 span").textContent = world.title;
  find("#sheet .rows").replaceChildren(sheet);
  showNotes(find("#sheet .notes"), world.notes);
  showCode(world.code);
  find("#pages").hidden = !world.page;
  for (const button of find("#pages").children) button.disabled = !Number.isInteger(world.page?.[button.name]);
  setFrames(world.plays ? world.tiles[0].views.length : 0);
  if (!world.graph) return;
  drawGraph(find("#graph .drawing"), world.graph, toggleVariable);
  showNotes(find("#graph .notes"), world.graph.notes);
  const folds = find("#folds");
  if (String(world.graph.folds) !== folds.dataset.key) folds.replaceChildren(...world.graph.folds.map(foldOf));
  folds.dataset.key = world.graph.folds;
  find("#graph .legend").textContent = legendOf(world);
  find("#invitation button").textContent = `Try ${world.controls.suggestion.join(" = ")}`;
}

export function syncWorld() {
  for (const box of find("#folds").querySelectorAll("input")) box.checked = opened().includes(box.value);
  find("#invitation").hidden = !shown.graph || shown.names.some((name) => state.get(`at.${name}`));
}

find("#invitation button").addEventListener("click", () => {
  const [name, value] = shown.controls.suggestion;
  state.change({ [`at.${name}`]: value });
  find("#variables .is-set :is(select, [type=range])").focus();
});
for (const button of find("#pages").children) {
  button.addEventListener("click", () => state.change({ row: String(shown.page[button.name] || "") }));
}
find("#captions").addEventListener("change", ({ target }) => find("#sheet").classList.toggle("bare", !target.checked));
