// Ties the state to the parts of the page, and watches for the spec to be saved.

import { Channel, fetched } from "./channel.js";
import { showComparison, syncComparison } from "./comparison.js";
import { showControls, syncControls } from "./controls.js";
import { find, showMistake } from "./dom.js";
import { showJoint, showJointNames, syncJoint } from "./joint.js";
import { showTask } from "./playing.js";
import { showDrawing, showRecipes, syncRecipe } from "./recipe.js";
import { showScenes } from "./scenes.js";
import * as state from "./state.js";
import { showWorld, syncWorld } from "./world.js";

const WATCH_MS = 400;
const JOINT_PAUSE_MS = 250; // The distributions take longest, so they wait until a slider rests.
const mistakes = { server: null, world: null, comparison: null };
let stamp, jointPause;
let copies = {};

function report(part, answer) {
  mistakes[part] = answer?.error ? answer : null;
  const first = Object.values(mistakes).find(Boolean);
  showMistake(find("#mistake"), first);
  find("main").classList.toggle("stale", Boolean(first));
  return !mistakes[part];
}

const channels = {
  world: new Channel("world", async (answer) => {
    if (report("world", answer)) {
      await showWorld(answer);
      showJointNames(answer);
      showTask(answer);
      copies = answer.copies;
    }
    // Beside a mistake, the controls are those of the last good answer, if there was one.
    if (answer.controls && (!answer.error || find("#world").hidden)) {
      showControls(answer.controls);
      showDrawing(answer);
      channels.recipes.ask(state.sceneQuery());
    }
    sync();
  }),
  recipes: new Channel("recipes", showRecipes),
  comparison: new Channel("comparison", (answer, mayStay) => {
    if (report("comparison", answer) || !mayStay) return showComparison(answer);
  }),
  joint: new Channel("joint", (answer, mayStay) => {
    if (!answer.error || !mayStay) return showJoint(answer.error && mistakes.world ? {} : answer);
  }),
};

function sync() {
  syncControls(copies);
  syncComparison();
  syncRecipe();
  syncJoint();
  syncWorld();
}

function refresh() {
  sync();
  channels.world.ask(state.query("at.", "paired", "joint", "of"));
  channels.comparison.ask(state.query("row", "joint", "of", "open", "select"));
  clearTimeout(jointPause);
  const unused = state.get("of") ? ["paired"] : ["at.", "paired"];
  jointPause = setTimeout(() => channels.joint.ask(state.query("row", "open", "select", ...unused)), JOINT_PAUSE_MS);
}

async function watch(now) {
  if (now.error !== mistakes.server?.error) report("server", now);
  if (!now.error && now.stamp !== stamp) {
    for (const channel of Object.values(channels)) channel.forget();
    refresh();
  }
  stamp = now.stamp;
  const isBusy = Object.values(channels).some((channel) => channel.isBusy);
  const wait = find("#world").hidden ? "Drawing. A renderer's first use compiles it, for up to a minute." : "Drawing";
  find("#working").textContent = isBusy ? wait : "";
  setTimeout(async () => watch(await fetched("status")), WATCH_MS);
}

const first = await fetched("status");
find("#again").href = state.addressOf(first.scenes ? { scene: state.get("scene") } : {});
if (first.scenes) showScenes(first.scenes);
if (!first.scenes || state.get("scene")) {
  find("#page").hidden = false;
  state.onChange(refresh);
  watch(first);
}
