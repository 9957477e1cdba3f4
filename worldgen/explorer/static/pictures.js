// What can be done with a picture: a click on an object selects it, and any other click enlarges the picture.

import { element, find } from "./dom.js";
import { showFrame } from "./player.js";
import * as state from "./state.js";

const dialog = find("#enlarged");
let selectable = {};

export const setSelectable = (copies) => (selectable = copies);

export function enlarge(tile) {
  find(".shown", dialog).replaceChildren(tile);
  showFrame();
  dialog.showModal();
}

// The name of the object under the pointer, if it can be selected. The mask is a grey picture of the objects' numbers.
async function objectAt({ clientX, clientY }, image, mask) {
  const { x, y, width, height } = image.getBoundingClientRect();
  const numbers = element("img", { src: mask });
  await numbers.decode();
  const pixel = new OffscreenCanvas(1, 1).getContext("2d");
  const [column, line] = [((clientX - x) / width) * numbers.width, ((clientY - y) / height) * numbers.height];
  pixel.drawImage(numbers, -Math.floor(column), -Math.floor(line));
  const name = `object${pixel.getImageData(0, 0, 1, 1).data[0]}`;
  return name in selectable && name;
}

function markOf(box) {
  const mark = element("div", { className: "mark" });
  for (const [side, share] of Object.entries(box)) mark.style[side] = `${100 * share}%`;
  return mark;
}

export function framed(image, { objects, marks = [] }, onEnlarge) {
  const name = `Enlarge the ${image.alt}`;
  const button = onEnlarge && element("button", { type: "button", ariaLabel: name, onclick: onEnlarge }, "⤢");
  const under = async (event) => objects && objectAt(event, image, objects);
  image.addEventListener("pointermove", async (event) => image.classList.toggle("on-object", Boolean(await under(event))));
  image.addEventListener("click", async (event) => {
    const object = await under(event);
    if (!object) return onEnlarge?.();
    dialog.close();
    find("#filter").value = "";
    state.change({ select: object === state.get("select") ? "" : object });
  });
  return element("div", { className: "framed" }, image, marks.map(markOf), button);
}

dialog.addEventListener("click", ({ target }) => target.matches("dialog, .close") && dialog.close());
dialog.addEventListener("close", () => find(".shown", dialog).replaceChildren());
