// The world with nothing set: its graph, its sheet of rows, and a value to try.

import { codeBlock } from "./code.js";
import { toggleVariable } from "./controls.js";
import { find, loaded, showNotes } from "./dom.js";
import { COMPACT_FROM, drawGraph } from "./graph.js";
import { setFrames } from "./player.js";
import * as state from "./state.js";
import { sheetOf } from "./tiles.js";

const showCode = codeBlock(find("#sheet .code"));
let shown = {};

function legendOf({ graph: { nodes, edges } }) {
  const has = (kind) => nodes.some((node) => node.kind === kind);
  const acts = (when) => edges.some((edge) => edge.when === when);
  const parts = [
    !edges.length && "No variable causes another.",
    acts("next") && "A dashed arrow acts in the next frame, and so does ↻, on itself.",
    acts("first") && "A dotted arrow acts only in the first frame.",
    acts("later") && "An arrow of dashes and dots acts within each frame but the first.",
    has("hidden") && "A coupling is a hidden common cause.",
    nodes.length >= COMPACT_FROM && edges.length && "Point at a variable to see its arrows.",
    "Click a variable to set it.",
  ];
  return parts.filter(Boolean).join(" ");
}

export async function showWorld(world) {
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
  find("#graph .legend").textContent = legendOf(world);
  find("#invitation button").textContent = `Try ${world.suggestion.join(" = ")}`;
}

export function syncInvitation() {
  find("#invitation").hidden = !shown.graph || shown.names.some((name) => state.get(`at.${name}`));
}

find("#invitation button").addEventListener("click", () => {
  const [name, value] = shown.suggestion;
  state.change({ [`at.${name}`]: value });
  find("#variables .is-set :is(select, [type=range])").focus();
});
for (const button of find("#pages").children) {
  button.addEventListener("click", () => state.change({ row: String(shown.page[button.name] || "") }));
}
find("#captions").addEventListener("change", ({ target }) => find("#sheet").classList.toggle("bare", !target.checked));
