// The bundled scenes, which are on offer if the command named none.

import { element, find } from "./dom.js";
import * as state from "./state.js";

function entryOf([name, summary]) {
  const thumbnail = element("img", { src: `${name}.webp`, alt: "", loading: "lazy" });
  const text = element("span", {}, element("b", {}, name), element("span", { className: "faint" }, summary));
  return element("li", {}, element("a", { href: state.addressOf({ scene: name }), ariaLabel: name }, thumbnail, text));
}

export function showScenes(summaries) {
  const picked = state.get("scene");
  find("#scenes ul").replaceChildren(...Object.entries(summaries).map(entryOf));
  find("#scenes").hidden = Boolean(picked);
  find("#others").hidden = find("#again").hidden = !picked;
  find("#others").href = state.addressOf();
  find("#scenes p a").href = state.addressOf({ scene: "chain", "at.paint": "red" });
}
