// The joint distributions, and the choice of their variables.

import { element, find, loaded, picture, showMistake } from "./dom.js";
import * as state from "./state.js";

let boxes = [];
let world = { names: [], joint: [] };

export function showJointNames(answer) {
  const isSame = String(answer.names) === String(world.names);
  world = answer;
  if (isSame) return;
  boxes = world.names.map((value) => element("input", { type: "checkbox", value, ariaLabel: `Draw ${value}` }));
  find("#joint .names").replaceChildren(...boxes.map((box) => element("label", {}, box, box.value)));
}

export function syncJoint() {
  const asked = (state.get("joint") ?? "").split(",").filter((name) => world.names.includes(name));
  const names = asked.length ? asked : world.joint;
  for (const box of boxes) {
    box.checked = names.includes(box.value);
    box.disabled = !box.checked && names.length >= world.most_joint;
  }
  find("#of").value = state.get("of") ?? "";
  find("#of").parentElement.hidden = !state.keys("at.").length;
}

export async function showJoint(answer) {
  showMistake(find("#joint .mistake"), answer);
  if (!answer.picture) return find("#joint .picture").replaceChildren();
  const alt = `The distributions of ${answer.names.join(", ")}, two at a time`;
  const frame = element("div", {}, picture(answer.picture, alt));
  await loaded([frame]);
  find("#joint .picture").replaceChildren(frame);
}

find("#joint .names").addEventListener("change", () => {
  state.change({ joint: boxes.filter((box) => box.checked).map((box) => box.value).join(",") });
});
find("#of").addEventListener("change", ({ target }) => state.change({ of: target.value }));
