// A slider or a menu for each variable and parameter. They show the state, and never what an answer says of it.

import { element, find, option } from "./dom.js";
import * as state from "./state.js";

const FILTER_FROM = 13;
const lists = { variables: { key: "", controls: [] }, parameters: { key: "", controls: [] } };

function slider(name, stops, key) {
  const input = element("input", { type: "range", max: stops.length - 1, ariaLabel: name });
  input.value = Math.floor(stops.length / 2);
  input.addEventListener("input", () => state.preview({ [key]: stops[input.value] }));
  input.addEventListener("change", () => state.change({ [key]: stops[input.value] }));
  const field = element("input", { className: "value", ariaLabel: `Value of ${name}`, placeholder: "any", spellcheck: false });
  field.addEventListener("change", () => state.change({ [key]: field.value.trim() }));

  function show(value) {
    if (document.activeElement !== field) field.value = value;
    input.ariaValueText = value || "any";
    const gaps = stops.map((stop) => Math.abs(stop - value));
    if (value && Number.isFinite(gaps[0])) input.value = gaps.indexOf(Math.min(...gaps));
  }
  return { parts: [field, input], show, current: () => stops[input.value] };
}

function menu(name, stops, key) {
  const input = element("select", { ariaLabel: name }, option("any", ""), stops.map((stop) => option(stop)));
  input.addEventListener("change", () => state.change({ [key]: input.value }));
  return { parts: [input], show: (value) => (input.value = value), current: () => stops[0] };
}

function variableControl({ name, section, unit, about, when, is_menu: isMenu, stops }) {
  const key = `at.${name}`;
  const { parts, show, current } = (isMenu ? menu : slider)(name, stops, key);
  const box = element("input", { type: "checkbox", ariaLabel: `Set ${name}` });
  const label = element("label", {}, box, name, unit && element("span", { className: "faint" }, ` ${unit}`));
  const title = `${name}: ${about}${when ? `, when ${when}` : ""}`;
  const row = element("div", { className: "control", title }, label, parts);
  box.addEventListener("change", () => state.change({ [key]: box.checked ? current() : "" }));

  function sync() {
    box.checked = Boolean(state.get(key));
    row.classList.toggle("is-set", box.checked);
    show(state.get(key) ?? "");
  }
  return { name, section, row, sync, toggle: () => box.click() };
}

function parameterControl({ name, stops }) {
  const { parts, show } = slider(name, stops, `set.${name}`);
  const row = element("div", { className: "control is-set" }, element("span", {}, name), parts);
  const control = { name, row, sync: () => show(state.get(`set.${name}`) ?? control.unchanged) };
  return control;
}

// A list is made anew only if it differs, so that a slider is not taken from under the hand that drags it.
function fill(kind, descriptions, make) {
  const [list, key] = [lists[kind], JSON.stringify(descriptions)];
  find(`#${kind}`).hidden = !descriptions.length;
  if (list.key === key) return;
  Object.assign(list, { key, controls: descriptions.map(make) });
  const sections = Map.groupBy(list.controls, (control) => control.section);
  const parts = [...sections].map(([section, controls]) =>
    element("div", {}, sections.size > 1 && element("h3", {}, section), controls.map((control) => control.row)),
  );
  find(`#${kind} .list`).replaceChildren(...parts);
}

export function showControls({ variables = [], parameters = [] }) {
  fill("variables", variables, variableControl);
  fill("parameters", parameters.map(({ name, stops }) => ({ name, stops })), parameterControl);
  for (const [place, { value }] of parameters.entries()) lists.parameters.controls[place].unchanged = value;
  find("#filter").hidden = variables.length < FILTER_FROM;
  find("#variables").classList.toggle("long", variables.length >= FILTER_FROM);
}

// Words in their order, however they are joined, and whole numbers: "object 1" finds object1_x and not object10_x.
function patternOf(text) {
  const words = text.match(/\p{L}+|\d+/gu) ?? [];
  return new RegExp(words.map((word) => (/\d/.test(word) ? `(?<!\\d)${word}(?!\\d)` : word)).join(".*"), "iu");
}

// `copies` has the variables of each thing that can be selected.
export function syncControls(copies) {
  const [pattern, selected] = [patternOf(find("#filter").value), copies[state.get("select")]];
  for (const { controls } of Object.values(lists)) for (const control of controls) control.sync();
  for (const { name, row } of lists.variables.controls) {
    row.hidden = !(pattern.test(name) && (selected?.includes(name) ?? true)) && !state.get(`at.${name}`);
  }
  find("#selected").hidden = !selected;
  find("#selected").textContent = `Only ${state.get("select")} ✕`;
}

export function toggleVariable(name) {
  const control = lists.variables.controls.find((control) => control.name === name);
  control.toggle();
  control.row.querySelector("select, [type=range]").focus();
}

find("#filter").addEventListener("input", () => state.preview({ select: "" }));
find("#selected").addEventListener("click", () => state.change({ select: "" }));
find("#clear").addEventListener("click", () => state.clear("at."));
find("#reset").addEventListener("click", () => state.clear("set."));
