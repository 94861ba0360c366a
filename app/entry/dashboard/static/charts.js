// Draws each `data-figure` and analyser with plotly, which is fetched only once a page has something to draw.
import { Analyser } from "./analyser.js";
import { localTime } from "./times.js";

const CONFIG = { displaylogo: false, showSendToCloud: false, showTips: false };
const FIGURE = { ...CONFIG, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]] };
const ANALYSER = { ...CONFIG, modeBarButtons: [["zoom2d", "pan2d", "autoScale2d", "toImage"]], doubleClick: "autosize" };
/** A report's chart in print, at the size that layout.css gives it. Printing does not wait for margins to be fitted. */
const ON_PAPER = { width: 1000, height: 220, "margin.autoexpand": false, "margin.b": 62 };
const drawn = new WeakMap();
const resizing = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) if (contentRect.width && target.data) Plotly.Plots.resize(target);
});
let loading;

/** If it cannot be fetched, the next rendering tries again. */
function loadPlotly() {
  return (loading ??= new Promise((onload, onerror) => {
    const src = new URL("plotly.min.js", import.meta.url);
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  }).catch(() => (loading = null)));
}

/** `{"epoch_ms": ...}` becomes dates, which plotly shows in the browser's zone, and `{"local_time": ...}` text,
    on two lines if it is `folded`. */
function withDates(_, value) {
  if (value?.local_time) return localTime(value.local_time).replace(", ", value.folded ? "<br>" : ", ");
  const stamps = value?.epoch_ms;
  if (stamps === undefined) return value;
  return Array.isArray(stamps) ? stamps.map((stamp) => new Date(stamp)) : new Date(stamps);
}

/** A finger on a chart scrolls the page, until the zoom button is pressed. */
function pageLayout() {
  const { fontFamily, color } = getComputedStyle(document.body);
  return { font: { family: fontFamily, color }, dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom" };
}

/** A click on a kept reading's marker chooses it in the list of readings. */
function chooseReading({ points }) {
  const time = points.find((point) => point.data.meta === "kept")?.customdata;
  const list = document.getElementById("kept");
  if (!time || !list) return;
  list.value = time;
  list.dispatchEvent(new Event("input", { bubbles: true }));
  list.scrollIntoView({ behavior: "smooth", block: "start" });
}

async function plot(chart, data, layout, config) {
  await Plotly.react(chart, data, { ...layout, ...pageLayout() }, config);
  resizing.observe(chart);
}

export async function drawCharts() {
  if (!document.querySelector("[data-figure], [data-channels]") || !(await loadPlotly())) return;
  for (const form of document.querySelectorAll("[data-channels]")) {
    new Analyser(form, (...figure) => plot(...figure, ANALYSER)).start();
  }
  for (const chart of document.querySelectorAll("[data-figure]")) {
    const [before, figure] = [drawn.get(chart), chart.dataset.figure];
    if (before === figure || !chart.isConnected) continue;
    drawn.set(chart, figure);
    const { data, layout } = JSON.parse(figure, withDates);
    await plot(chart, data, layout, FIGURE);
    if (!before && chart.isConnected) chart.on("plotly_click", chooseReading);
  }
}

// A chart keeps the width at which it was drawn, so for paper it is drawn again at the sheet's.
const sheetCharts = () => document.querySelectorAll(".report .js-plotly-plot");
addEventListener("beforeprint", () => {
  for (const chart of sheetCharts()) {
    resizing.unobserve(chart);
    Plotly.relayout(chart, { ...ON_PAPER });
  }
});
addEventListener("afterprint", () => {
  for (const chart of sheetCharts()) drawn.set(chart, "for paper");
  drawCharts();
});
