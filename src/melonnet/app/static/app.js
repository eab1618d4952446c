// What every page may need. All the words come from the page.
import { all, ask, limit, oneAtATime, tooLarge, warn } from "./common.js";

// The key and the language are in cookies by now, and needn't be in the history.
const here = new URL(location);
here.searchParams.delete("key");
here.searchParams.delete("lang");
history.replaceState(null, "", here);
for (const link of all("[data-language]")) {
  const there = new URL(here);
  there.searchParams.set("lang", link.dataset.language);
  link.href = there;
}

const classes = document.documentElement.classList;
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  else classes.add("is-busy");
});

// A file may be chosen, or dropped anywhere on the page.
const chooser = document.querySelector("[type=file]");
chooser.onchange = () => {
  if (chooser.files[0]?.size > Number(limit)) warn(tooLarge);
  else if (chooser.files.length) chooser.form.requestSubmit();
};
function takeDrops(view) {
  for (const name of ["dragover", "dragleave", "drop"]) {
    view.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      classes.toggle("is-dragging", name === "dragover");
      if (name !== "drop") return;
      const one = new DataTransfer();
      one.items.add(event.dataTransfer.files[0]);
      chooser.files = one.files;
      chooser.onchange();
    });
  }
}
takeDrops(window);

function showProblem() {
  const problem = document.querySelector(".problem");
  problem?.closest("details")?.setAttribute("open", "");
  problem?.scrollIntoView({ block: "nearest" });
  return problem;
}
(showProblem()?.closest(".field")?.querySelector("[aria-invalid]") ?? showProblem())?.focus();
showProblem(); // focus brings only the control into view, and the message is below it

// Enter in a box on how the file is read asks for a new preview, and doesn't start the work.
for (const part of all("[data-previews]")) {
  part.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.form || event.isComposing) return;
    event.preventDefault();
    event.target.form.onchange();
  });
}

// Each choice on a table's page is saved, and the parts of the page that it changes are replaced.
for (const form of all("form[data-saves]")) {
  const shown = new Map(all("[data-live]").map((part) => [part.id, part.outerHTML]));
  form.onchange = oneAtATime(async (isOutdated) => {
    form.ariaBusy = "true";
    const html = await (await ask(form.dataset.saves, form))?.text();
    if (isOutdated()) return;
    form.ariaBusy = null;
    const focused = document.activeElement;
    for (const part of all("[data-live]", new DOMParser().parseFromString(html, "text/html"))) {
      const old = document.getElementById(part.id);
      if (!old || shown.get(part.id) === part.outerHTML) continue;
      shown.set(part.id, part.outerHTML);
      const scrolled = old.querySelector(".scroll")?.scrollLeft;
      // Text that is being typed stays as it is, caret and all.
      const typed = focused.type === "text" && part.querySelector(`input[id="${focused.id}"]`);
      if (typed) {
        focused.ariaInvalid = typed.ariaInvalid;
        focused.placeholder = typed.placeholder;
        old.className = part.className;
        old.lastElementChild.replaceWith(part.lastElementChild);
      } else old.replaceWith(part);
      part.querySelector(".scroll")?.scrollTo(scrolled, 0);
    }
    if (!focused.isConnected) document.getElementById(focused.id)?.focus({ preventScroll: true });
    showProblem();
  });
}

for (const button of all("[data-copied]")) {
  button.onclick = async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = button.dataset.copied;
  };
}

for (const table of all("[data-at-end]")) table.scrollLeft = table.scrollWidth;

// A report is a page of its own, in a frame that is as tall as it is.
for (const frame of all("iframe")) {
  frame.onload = () => {
    const { body, documentElement } = frame.contentDocument;
    Object.assign(body.style, { margin: 0, padding: "0 2px", maxWidth: "none" });
    body.querySelector("header").hidden = "headed" in frame.dataset; // this page has its title
    documentElement.style.fontSize = getComputedStyle(document.documentElement).fontSize;
    const fit = () => (frame.style.height = `${documentElement.offsetHeight + 2}px`);
    new ResizeObserver(fit).observe(body);
    takeDrops(frame.contentWindow);
  };
  if (frame.contentDocument.URL === frame.src && frame.contentDocument.readyState === "complete") {
    frame.onload();
  }
}
