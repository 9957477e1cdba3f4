// The Python line and the command that give some rows, each with a button that copies it.

import { breakable, element } from "./dom.js";

// Python wraps before a method, and a command between words, not after the dashes of a flag.
const WRAPPED = {
  python: (text) => breakable(text, /(?=\.[a-z])/),
  command: (text) => text.split(/( )/).map((word) => (word === " " ? word : element("span", {}, word))),
};

function line(kind, title) {
  const text = element("code", { className: kind });
  const button = element("button", { type: "button", className: "quiet", ariaLabel: `Copy the ${title}` }, "Copy");
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1200);
  });
  return { text, row: element("div", { className: "line", hidden: true }, text, button) };
}

export function codeBlock(box) {
  const lines = { python: line("python", "Python line"), command: line("command", "command") };
  const remark = element("p", { className: "faint" });
  box.append(lines.python.row, lines.command.row, remark);
  return (code) => {
    for (const [kind, { text, row }] of Object.entries(lines)) {
      text.replaceChildren(...WRAPPED[kind](code[kind] ?? ""));
      row.hidden = !code[kind];
    }
    remark.textContent = code.remark ?? "";
  };
}
