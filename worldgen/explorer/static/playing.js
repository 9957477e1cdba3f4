// A scene's task, played. The pointer and the arrow keys move one slider for each variable of the action.

import { fetched } from "./channel.js";
import { codeBlock } from "./code.js";
import { element, find, showMistake } from "./dom.js";
import * as state from "./state.js";

const STEP_MS = 100;
const NUDGE = 0.05; // Of a range, for one press of a key.
const KEYS = { ArrowLeft: ["x", -1], ArrowRight: ["x", 1], ArrowUp: ["y", -1], ArrowDown: ["y", 1] };
const [card, button, screen] = ["#play", "#play .strong", "#play img"].map((selector) => find(selector));
const showCode = codeBlock(find("#play .code"));
let actions = [];
let running = null; // The episode's name.

function stop() {
  running = null;
  button.textContent = "Start an episode";
}

// Another answer about the world may be of other parameters, or of a spec that has been saved since.
export function showTask({ task }) {
  stop();
  card.hidden = !task;
  find(".game", card).hidden = true;
}

function controlOf({ name, share, levels, pointer }) {
  const step = levels ? 1 / Math.max(1, levels - 1) : "any";
  const input = element("input", { type: "range", min: 0, max: 1, step, value: share, ariaLabel: `Action ${name}` });
  const shown = element("span", { className: "value" });
  const row = element("div", { className: "control is-set" }, element("span", {}, name), shown, input);
  return { input, shown, row, pointer, nudge: levels ? step : NUDGE };
}

function show(frame) {
  screen.src = frame.picture;
  actions.forEach(({ shown }, place) => (shown.textContent = frame.values[place]));
  const figures = [["Step", frame.steps], ["reward", frame.reward ?? 0], ["return", frame.return]];
  const score = figures.map(([name, number]) => `${name} ${Number(number.toFixed(3))}`).join(", ");
  find(".score", card).textContent = `${score}. ${frame.ending ?? ""}`;
}

async function play() {
  const episode = (running = String(Math.random()));
  const ask = (act = "") => fetched("play", `${state.query()}&${new URLSearchParams({ episode, act })}`);
  button.textContent = "Stop";
  let frame = await ask();
  if (running === episode && !frame.error) {
    actions = frame.actions.map(controlOf);
    find(".actions", card).replaceChildren(...actions.map(({ row }) => row));
    showCode(frame.code);
    find(".game", card).hidden = false;
    screen.focus();
  }
  while (running === episode) {
    showMistake(find(".mistake", card), frame);
    if (!frame.error) show(frame);
    if (frame.error || frame.ending) return stop();
    const pause = new Promise((done) => setTimeout(done, STEP_MS));
    [frame] = await Promise.all([ask(actions.map(({ input }) => input.value).join(",")), pause]);
  }
}

button.addEventListener("click", () => (running ? stop() : play()));
screen.addEventListener("pointermove", ({ offsetX, offsetY }) => {
  const place = { x: offsetX / screen.clientWidth, y: offsetY / screen.clientHeight };
  for (const { input, pointer } of actions.filter((action) => action.pointer)) {
    const [low, high] = pointer.ends;
    input.value = (place[pointer.axis] - low) / (high - low);
  }
});
screen.addEventListener("keydown", (event) => {
  if (event.key === "Escape") stop();
  if (!(event.key in KEYS)) return;
  event.preventDefault();
  const [axis, way] = KEYS[event.key];
  for (const { input, pointer, nudge } of actions.filter((action) => action.pointer?.axis === axis)) {
    input.valueAsNumber += way * Math.sign(pointer.ends[1] - pointer.ends[0]) * nudge;
  }
});
