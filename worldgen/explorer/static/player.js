// One clock for every film on the page.

import { find } from "./dom.js";

const FRAME_MS = 250;
const [button, slider, label] = find("#player").children;
let frames = 0;
let clock;

export function showFrame() {
  const frame = Number(slider.value);
  label.textContent = `frame ${frame + 1} of ${frames}`;
  for (const { children } of document.querySelectorAll(".film")) {
    const current = Math.min(frame, children.length - 1);
    for (const [place, view] of [...children].entries()) view.classList.toggle("current", place === current);
  }
}

export function setFrames(count) {
  frames = count;
  slider.max = Math.max(0, count - 1);
  find("#player").hidden = !count;
  showFrame();
}

function advance() {
  if (!frames) return;
  slider.value = (Number(slider.value) + 1) % frames;
  showFrame();
}

function play(isOn) {
  clearInterval(clock);
  clock = isOn ? setInterval(advance, FRAME_MS) : null;
  button.textContent = isOn ? "Pause" : "Play";
}

button.addEventListener("click", () => play(!clock));
slider.addEventListener("input", () => {
  play(false);
  showFrame();
});
play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
