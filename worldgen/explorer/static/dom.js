// Making elements. Text only ever becomes a text node, so nothing from a spec or the address is read as markup.

export const find = (selector, within = document) => within.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

export function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter(Boolean));
  return made;
}

// Text that may wrap at these places.
export const breakable = (text, places) => text.split(places).flatMap((part) => [part, element("wbr")]);

export const option = (text, value = text) => element("option", { value }, text);

export const picture = (src, alt) => element("img", { src, alt, title: alt, decoding: "sync" });

// Pictures are loaded before they go on the page, or they would flicker while a slider moves.
export function loaded(parts) {
  const waiting = parts.flatMap((part) => [...part.querySelectorAll("img")]).filter((image) => !image.complete);
  return Promise.all(waiting.map((image) => new Promise((done) => (image.onload = image.onerror = done))));
}

export function showNotes(list, notes) {
  list.replaceChildren(...notes.map((note) => element("li", {}, note)));
}

export function showMistake(box, answer) {
  box.hidden = !answer?.error;
  if (!box.hidden) box.replaceChildren(answer.error, answer.excerpt ? element("pre", {}, answer.excerpt) : "");
}
