// Asks for the waterfall of the What if page's inputs once they have come to rest.
import { ask, oneAtATime } from "./common.js";

const REST = 200; // milliseconds; a figure takes longer to draw than the curves do
const figure = document.querySelector("#waterfall"), drawing = figure.querySelector("div");
let timer;

const redraw = oneAtATime(async () => {
  const response = await ask(figure.dataset.asks, figure.closest("form"));
  if (!response?.ok) return;
  const { svg } = await response.json();
  drawing.innerHTML = svg; // the server escapes the user's text in it
  figure.hidden = !svg;
  figure.ariaBusy = false;
});

export function updateWaterfall() {
  figure.ariaBusy = true;
  clearTimeout(timer);
  timer = setTimeout(redraw, REST);
}
