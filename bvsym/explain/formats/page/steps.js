// Interaction for steps, assumptions, the contents and the theme. The text is readable without it.

const selectAll = (selector, root = document) => [...root.querySelectorAll(selector)];

function createElement(tag, attributes = {}, ...children) {
  const isSvg = ["svg", "g", "path", "text"].includes(tag);
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function markStepsOfOpenAssumption() {
  for (const mark of selectAll(".needs")) mark.remove();
  const name = document.querySelector(".assumption[open]")?.id;
  if (!name) return;
  for (const marks of selectAll(`.step[data-uses~="${name}"] > summary .marks`)) {
    marks.prepend(createElement("span", { class: "needs" }, `needs ${name}`));
  }
}

for (const assumption of selectAll(".assumption")) assumption.addEventListener("toggle", markStepsOfOpenAssumption);

// A link to a step or an assumption opens it, and moves the focus to it.
function openTarget(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!(target instanceof HTMLDetailsElement)) return;
  target.open = true;
  target.scrollIntoView();
  target.querySelector("summary").focus();
}

for (const link of selectAll("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    if (!(document.getElementById(link.hash.slice(1)) instanceof HTMLDetailsElement)) return;
    // Firefox's own navigation to a fragment would take the focus away again.
    event.preventDefault();
    history.pushState(null, "", link.hash);
    openTarget(link.hash);
  });
}
openTarget(location.hash);

document.getElementById("open-all")?.addEventListener("click", ({ currentTarget: button }) => {
  const open = button.getAttribute("aria-pressed") === "false";
  button.setAttribute("aria-pressed", open);
  for (const step of selectAll(".step")) step.open = open;
});

document.getElementById("theme").addEventListener("click", () => {
  const settings = document.documentElement.dataset;
  const dark = settings.theme ? settings.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  settings.theme = dark ? "light" : "dark";
});

const contents = document.getElementById("contents");
if (contents) {
  contents.open = matchMedia("(min-width: 72rem)").matches;
  const links = selectAll("a", contents);
  const isAboveFold = (link) => document.getElementById(link.hash.slice(1)).getBoundingClientRect().top < innerHeight / 3;
  addEventListener("scroll", () => {
    contents.querySelector("[aria-current]")?.removeAttribute("aria-current");
    links.findLast(isAboveFold)?.setAttribute("aria-current", "location");
  });
}
