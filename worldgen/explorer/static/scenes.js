// The bundled scenes, which are on offer if the command named none.

import { element, find } from "./dom.js";
import * as state from "./state.js";

export function showScenes(names) {
  const picked = state.get("scene");
  const links = names.map((name) => element("li", {}, element("a", { href: state.addressOf({ scene: name }) }, name)));
  find("#scenes ul").replaceChildren(...links);
  find("#scenes").hidden = Boolean(picked);
  find("#others").hidden = find("#again").hidden = !picked;
  find("#others").href = state.addressOf();
  find("#scenes p a").href = state.addressOf({ scene: "chain", "at.paint": "red" });
}
