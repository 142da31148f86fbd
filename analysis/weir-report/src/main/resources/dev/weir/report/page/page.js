// Keys and the theme. The page is whole without this, and nothing here writes markup.
"use strict";

const root = document.documentElement;
const sections = [...document.querySelectorAll("section")];

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

function moveSection(by) {
  const at = sections.indexOf(document.activeElement.closest("section"));
  const next = sections[at < 0 ? 0 : at + by];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView();
}

function moveStep(step, key) {
  const steps = [...step.parentNode.querySelectorAll(".step")];
  const at = steps.indexOf(step);
  const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: steps.length - 1 }[key];
  steps[to]?.focus();
  return to !== undefined;
}

// A timeline or a chart is one stop for Tab: the step that was last selected.
function select(step) {
  step.parentNode.querySelector('[tabindex="0"]').tabIndex = -1;
  step.tabIndex = 0;
  step.closest("figure").querySelector("figcaption").textContent = step.querySelector("title").textContent;
}

document.getElementById("theme").addEventListener("click", switchTheme);

document.addEventListener("focusin", ({ target }) => {
  if (target.matches(".step")) select(target);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches(".step") && moveStep(event.target, event.key)) event.preventDefault();
  if (event.key === "j") moveSection(1);
  if (event.key === "k") moveSection(-1);
  if (event.key === "t") switchTheme();
});

// A picture that is wider than the window starts where its point shows: a finding's later side, or
// a peak.
for (const frame of document.querySelectorAll(".scroll")) {
  const point = frame.querySelector('.side[tabindex="0"], circle.marked');
  if (point) frame.scrollLeft = point.getBoundingClientRect().right + 120 - frame.getBoundingClientRect().right;
}
