// How rows are drawn. The menu of recipes only fills in flags, which can then be edited.

import { find, option } from "./dom.js";
import * as state from "./state.js";

const menu = find("#recipes select");
const fields = ["recipe", "given", "split", "row", "seed"].map((name) => find(`#${name}`));

export function showRecipes({ recipes = [] }) {
  const other = Object.assign(option("your own flags", "?"), { hidden: true, disabled: true });
  menu.replaceChildren(...recipes.map(([title, flags]) => option(title, flags)), other);
  menu.parentElement.hidden = !recipes.length;
  syncRecipe();
}

export function showDrawing({ controls: { variables, holdout }, page }) {
  for (const name of ["recipe", "given"]) find(`#${name}`).parentElement.hidden = !variables;
  find("#split").parentElement.hidden = !holdout;
  find("#row").parentElement.hidden = !page;
  find("#split").title = `The test split has the rows where ${holdout}`;
}

export function syncRecipe() {
  for (const field of fields) if (document.activeElement !== field) field.value = state.get(field.id) ?? "";
  menu.value = state.get("recipe") ?? "";
  if (menu.selectedIndex < 0) menu.value = "?";
  for (const field of fields) if (state.get(field.id)) field.parentElement.hidden = false;
}

// Other rows start at their first page.
const choose = (key, value) => state.change({ row: "", [key]: value.trim() });
menu.addEventListener("change", () => choose("recipe", menu.value));
for (const field of fields) field.addEventListener("change", () => choose(field.id, field.value));
