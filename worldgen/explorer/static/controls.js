// A slider or a menu for each variable and parameter. They show the state, and never what an answer says of it.

import { element, find, option } from "./dom.js";
import * as state from "./state.js";

const FILTER_FROM = 13;
const lists = { variables: { key: "", controls: [] }, parameters: { key: "", controls: [] } };

function slider(name, stops, onValue) {
  const input = element("input", { type: "range", max: stops.length - 1, ariaLabel: name });
  input.value = Math.floor(stops.length / 2);
  input.addEventListener("input", () => onValue(stops[input.value]));
  const moveTo = (value) => {
    const gaps = stops.map((stop) => Math.abs(stop - value));
    input.value = gaps.indexOf(Math.min(...gaps));
  };
  return [input, moveTo];
}

function variableControl({ name, section, unit, about, when, is_menu: isMenu, stops }) {
  const set = (value) => state.change({ [`at.${name}`]: value });
  const menu = isMenu && element("select", { ariaLabel: name }, option("any", ""), stops.map((stop) => option(stop)));
  const [input, moveTo] = menu ? [menu] : slider(name, stops, set);
  const current = () => (menu ? menu.value || stops[0] : stops[input.value]);
  const box = element("input", { type: "checkbox", ariaLabel: `Set ${name}` });
  const shown = !menu && element("span", { className: "value" });
  const title = `${name}: ${about}${when ? `, when ${when}` : ""}`;
  const row = element("div", { className: "control", title }, element("label", {}, box, name), shown, input);
  box.addEventListener("change", () => set(box.checked ? current() : ""));
  if (menu) menu.addEventListener("change", () => set(menu.value));

  function sync() {
    const value = state.get(`at.${name}`);
    box.checked = Boolean(value);
    row.classList.toggle("is-set", box.checked);
    if (menu) return void (menu.value = value ?? "");
    shown.textContent = input.ariaValueText = value ? `${value} ${unit ?? ""}`.trim() : "any";
    if (value) moveTo(value);
  }
  return { name, section, row, sync, toggle: () => box.click() };
}

function parameterControl({ name, stops }) {
  const set = (value) => state.change({ [`set.${name}`]: value });
  const [input, moveTo] = slider(name, stops, set);
  const field = element("input", { className: "value", ariaLabel: `Value of ${name}`, spellcheck: false });
  field.addEventListener("change", () => set(field.value.trim()));
  const row = element("div", { className: "control is-set" }, element("span", {}, name), field, input);

  function sync() {
    const value = state.get(`set.${name}`) ?? this.unchanged;
    if (document.activeElement !== field) field.value = value;
    input.ariaValueText = value;
    if (Number.isFinite(Number(value))) moveTo(value);
  }
  return { name, row, sync };
}

// A list is made anew only if it differs, so that a slider is not taken from under the hand that drags it.
function fill(kind, descriptions, make) {
  const [list, key] = [lists[kind], JSON.stringify(descriptions)];
  find(`#${kind}`).hidden = !descriptions.length;
  if (list.key === key) return;
  Object.assign(list, { key, controls: descriptions.map(make) });
  const sections = Map.groupBy(list.controls, (control) => control.section);
  const parts = [...sections].flatMap(([section, controls]) => [
    sections.size > 1 ? element("h3", {}, section) : "",
    ...controls.map((control) => control.row),
  ]);
  find(`#${kind} .list`).replaceChildren(...parts);
}

export function showControls({ variables = [], parameters = [] }) {
  fill("variables", variables, variableControl);
  fill("parameters", parameters.map(({ name, stops }) => ({ name, stops })), parameterControl);
  for (const [place, { value }] of parameters.entries()) lists.parameters.controls[place].unchanged = value;
  find("#filter").hidden = variables.length < FILTER_FROM;
  find("#variables").classList.toggle("long", variables.length >= FILTER_FROM);
}

export function syncControls() {
  const wanted = find("#filter").value.trim().toLowerCase();
  for (const { controls } of Object.values(lists)) for (const control of controls) control.sync();
  for (const { name, row } of lists.variables.controls) {
    row.hidden = !name.toLowerCase().includes(wanted) && !state.get(`at.${name}`);
  }
}

export function toggleVariable(name) {
  const control = lists.variables.controls.find((control) => control.name === name);
  control.toggle();
  control.row.querySelector("select, [type=range]").focus();
}

find("#filter").addEventListener("input", syncControls);
find("#clear").addEventListener("click", () => state.clear("at."));
find("#reset").addEventListener("click", () => state.clear("set."));
