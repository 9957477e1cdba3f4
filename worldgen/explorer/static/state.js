// The state is the query of the page's address, but for the token. Controls change it, and all else follows from it.

const token = new URLSearchParams(location.search).get("token") ?? "";
const listeners = [];
let fields, writing;

function read() {
  fields = new URLSearchParams(location.search);
  fields.delete("token");
}

// Addresses are relative, so that they hold under a proxy's path.
export const addressOf = (some = {}) => `?${new URLSearchParams([["token", token], ...new URLSearchParams(some)])}`;
export const get = (key) => fields.get(key);
export const keys = (prefix) => [...fields.keys()].filter((key) => key.startsWith(prefix));
export const onChange = (listener) => listeners.push(listener);

// Shows a change and keeps it out of the history, as while a slider is dragged. An empty value takes its field away.
export function preview(changes) {
  for (const [key, value] of Object.entries(changes)) {
    if (value) fields.set(key, value);
    else fields.delete(key);
  }
  for (const listener of listeners) listener();
}

// A change that the browser's Back undoes.
export function change(changes) {
  preview(changes);
  clearTimeout(writing); // Browsers refuse an address that changes as often as a held key repeats.
  writing = setTimeout(() => location.search === addressOf(fields) || history.pushState(null, "", addressOf(fields)), 100);
}

export const clear = (prefix) => change(Object.fromEntries(keys(prefix).map((key) => [key, ""])));

// Without the fields that start so, which some part of the page does not depend on.
export const query = (...without) =>
  String(new URLSearchParams([...fields].filter(([key]) => !without.some((start) => key.startsWith(start)))));

export const sceneQuery = () => String(new URLSearchParams([...fields].filter(([key]) => key === "scene")));

addEventListener("popstate", () => {
  document.activeElement.blur(); // A field that has the focus would keep its text.
  clearTimeout(writing);
  read();
  preview({});
});
read();
