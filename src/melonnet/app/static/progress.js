// Follows a run until it ends, drawing its networks' losses on logarithmic scales.
import { ask, path } from "./common.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [64, 700, 28, 296];
const box = document.querySelector("#progress"), chart = box.querySelector("#losses g");

function add(tag, attributes, text = "") {
  const element = document.createElementNS(chart.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  chart.appendChild(element).textContent = text;
}

function axis(values, from, to) {
  const logs = values.map(Math.log10), low = Math.min(...logs);
  const high = Math.max(...logs, low + 0.5), ticks = [];
  const stride = Math.ceil((high - low) / 6), leads = high - low < 2 ? [1, 2, 5] : [1];
  for (let power = Math.floor(low); power <= high; power += stride) {
    ticks.push(...leads.map((lead) => Number(`${lead}e${power}`)));
  }
  const place = (value) => from + ((to - from) * (Math.log10(value) - low)) / (high - low);
  return [place, ticks.filter((tick) => low <= Math.log10(tick) && Math.log10(tick) <= high)];
}

function draw(curves) {
  const points = Object.values(curves).flat(2);
  if (!points.length) return;
  const [x, epochs] = axis([1, 10, ...points.map(([epoch]) => epoch)], LEFT, RIGHT);
  const [y, losses] = axis(points.map(([, loss]) => loss), BOTTOM, TOP);
  chart.replaceChildren();
  for (const epoch of epochs) {
    add("path", { d: `M${x(epoch)} ${TOP}V${BOTTOM}` });
    add("text", { x: x(epoch), y: BOTTOM + 20, "text-anchor": "middle" }, epoch);
  }
  for (const loss of losses) {
    add("path", { d: `M${LEFT} ${y(loss)}H${RIGHT}` });
    const text = loss < 0.001 ? loss.toExponential() : loss;
    add("text", { x: LEFT - 8, y: y(loss) + 4, "text-anchor": "end" }, text);
  }
  for (const [kind, some] of Object.entries(curves)) {
    for (const curve of some) add("path", { class: kind, d: path(curve.map(([e, l]) => [x(e), y(l)])) });
  }
}

async function follow() {
  const response = await ask(box.dataset.address);
  if (!response) return;
  const { is_over, done, stage, left, warning, finished, growing } =
    response.ok ? await response.json() : { is_over: true };
  if (is_over) return location.reload();
  const status = box.querySelector("#stage");
  if (status.textContent !== stage) status.textContent = stage; // or a screen reader says it again
  box.querySelector("#left").textContent = left ?? "";
  if (warning) Object.assign(box.querySelector("#long-run"), { textContent: warning, hidden: false });
  if (done) box.querySelector("progress").value = done;
  if (chart) draw({ finished, growing });
  setTimeout(follow, 150);
}
follow();
