// Sends the inputs to the server as they move, and draws the answer. A date goes as days from 1970,
// and a gap, which is NaN here, as no text.
import { all, ask, oneAtATime, path } from "./common.js";
import { updateWaterfall } from "./waterfall.js";

const form = document.querySelector("#what-if");
const isChance = "chances" in form.dataset;
const rounded = (value, digits) => Number(value.toPrecision(digits));
const numberOf = (text) => (text === "" ? NaN : +text);
let range; // of the curves' one vertical scale, which only grows, so that they don't jump about

const inputs = all(".input").map((card) => {
  const [sent, typed, slider, svg] = ["[name=x]", ".typed", "[type=range]", "svg"].map((selector) =>
    card.querySelector(selector),
  );
  const grid = JSON.parse(card.dataset.grid ?? "[]");
  // A category stands in the middle of its share of the width. The last choice is a blank.
  const [low, high] = slider ? [+slider.min, +slider.max] : [-0.5, sent.length - 1.5];
  const unit = typed?.type.startsWith("date") ? 86_400_000 : 1, step = +slider?.dataset.step;

  function set(value, from) {
    const isGap = !Number.isFinite(value);
    sent.value = isGap ? "" : value;
    card.classList.toggle("is-blank", isGap);
    if (!slider) return;
    if (isGap) return from === typed || (typed.value = "");
    slider.value = value;
    if (from !== typed && unit > 1) typed.valueAsNumber = Math.round(value * 1440) * 60_000;
    else if (from !== typed) typed.value = rounded(value, 6);
    slider.ariaValueText = typed.value;
  }
  const within = (value, least, most) => Math.min(Math.max(value, least), most);
  function move(value) {
    if (slider) set(within(rounded(Math.round(value / step) * step, 12), low, high));
    else set(within(Math.round(value), 0, sent.length - 2));
    update();
  }

  set(numberOf(sent.value));
  if (slider) {
    typed.oninput = () => set(typed.valueAsNumber / unit, typed);
    slider.oninput = () => move(+slider.value);
    slider.onkeydown = (event) => {
      const way = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
      if (!way || event.altKey) return;
      event.preventDefault(); // the browser's own step may be less than a whole number
      move(+slider.value + way * Math.max(step, (high - low) / 100));
    };
  }
  if (svg) {
    svg.onpointerdown = svg.onpointermove = (event) => {
      if (event.type === "pointerdown") svg.setPointerCapture(event.pointerId);
      if (!svg.hasPointerCapture(event.pointerId)) return;
      const { left, width } = svg.getBoundingClientRect();
      move(low + ((high - low) * (event.clientX - left)) / width);
    };
  }

  function draw(value, here, [line, lower, upper]) {
    const x = (v) => within((100 * (v - low)) / (high - low), 0, 100);
    const y = (v) => (100 * (range[1] - v)) / (range[1] - range[0] || 1);
    const at = (values) => values.map((v, i) => [x(grid[i]), y(v)]);
    const wide = 30 / grid.length, bar = ([across, up]) => `M${across - wide} ${up}H${across + wide}`;
    const box = (top, i) => `${bar(top)}V${y(lower[i])}h${-2 * wide}z`;
    const band = () => slider ? path([...at(upper), ...at(lower).reverse()]) : at(upper).map(box).join("");
    const shapes = {
      line: slider ? path(at(line)) : at(line).map(bar).join(""),
      band: upper ? band() : "",
      cross: `M0 ${y(here)}H100${Number.isNaN(value) ? "" : `M${x(value)} 0V100`}`,
      here: Number.isNaN(value) ? "" : `M${x(value)} ${y(here)}h0.001`,
    };
    for (const [name, d] of Object.entries(shapes)) svg.querySelector(`.${name}`).setAttribute("d", d);
    const spell = (v) => (isChance ? `${100 * v}%` : rounded(v, 12).toLocaleString("en", { maximumSignificantDigits: 12 }));
    card.querySelector(".low").textContent = spell(range[0]);
    card.querySelector(".high").textContent = spell(range[1]);
  }
  return { sent, grid, draw, reset: () => set(numberOf(slider ? sent.dataset.typical : sent.value)) };
});

function widen(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const step = 10 ** Math.floor(Math.log10((high - low) / 2 || 1));
  const [least, most] = range ?? [Infinity, -Infinity];
  range = [Math.min(least, Math.floor(low / step) * step), Math.max(most, Math.ceil(high / step) * step)];
}

function figure({ name, value, detail = "", share }) {
  const part = form.querySelector("template").content.firstElementChild.cloneNode(true);
  for (const [key, text] of Object.entries({ name, value, detail })) {
    part.querySelector(`.${key}`).textContent = text;
  }
  part.querySelector(".bar").hidden = share === undefined;
  part.querySelector(".bar span").style.width = `${100 * share}%`;
  return part;
}

let drawnOutput;
const update = oneAtATime(async () => {
  const point = inputs.map(({ sent }) => numberOf(sent.value)), output = form.elements.output.value;
  updateWaterfall();
  const response = await ask(form.dataset.asks, form);
  if (!response?.ok) return;
  const { figures, warnings, lines: packed, is_moved: isMoved } = await response.json();
  const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const lines = packed.map((text) => [...new Float64Array(bytes(text).buffer)]);
  document.querySelector("#figures").replaceChildren(...figures.map(figure));
  const item = (textContent) => Object.assign(document.createElement("li"), { textContent });
  document.querySelector("#warnings").replaceChildren(...warnings.map(item));
  document.querySelector("#moved")?.toggleAttribute("hidden", !isMoved);
  if (!lines.length) return;
  if (output !== drawnOutput) range = undefined;
  drawnOutput = output;
  widen(isChance ? [0, 1] : lines.flat());
  let start = 1;
  inputs.forEach(({ grid, draw }, at) => {
    if (grid.length) draw(point[at], lines[0][0], lines.map((each) => each.slice(start, start + grid.length)));
    start += grid.length;
  });
});

form.oninput = update;
form.onreset = () => setTimeout(() => {
  inputs.forEach(({ reset }) => reset());
  range = undefined;
  update();
});
// Enter in a box only means "that is the value".
form.onsubmit = (event) => event.preventDefault();
update();
