// An analyst's view of one recording. The page holds each curve whole, and draws as much of it as a zoom can show.
// Frequencies are kept in Hz, and scaled only for display.

/** A curve is thinned to about this many runs, of which the extremes are drawn. */
const RUNS = 1500;
const HARMONICS = 10;
const SIDEBANDS = 4;
/** A click goes to the tallest peak within this share of the range shown. */
const REACH = 0.005;
const LOG_DECADES = 4;
/** About the width of a label's character, and of a chart's margins, in pixels. */
const CHARACTER_PX = 7;
const MARGINS_PX = 75;
const unpacked = new WeakMap();

const digits = (value, count) => Number(value.toPrecision(count));

/** The inverse of `_packed` in figures/reading.py. */
function valuesOf(series) {
  if (!unpacked.has(series)) {
    const text = atob(series.codes);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    unpacked.set(series, Float32Array.from(new Int16Array(bytes.buffer), (code) => series.peak * (code / 32767) ** 3));
  }
  return unpacked.get(series);
}

/** The points between `low` and `high` on an axis where they are `step` apart. No peak is lost, nor a trough if asked. */
function thinned(series, step, [low, high], troughs = false) {
  const values = valuesOf(series);
  const [first, end] = [Math.max(Math.floor(low / step), 0), Math.min(Math.ceil(high / step) + 1, values.length)];
  const size = Math.ceil((end - first) / RUNS);
  const kept = [];
  for (let start = first; start < end; start += size) {
    let [lowest, highest] = [start, start];
    for (let at = start; at < Math.min(start + size, end); at++) {
      if (values[at] > values[highest]) highest = at;
      if (values[at] < values[lowest]) lowest = at;
    }
    kept.push(...(troughs && lowest !== highest ? [Math.min(lowest, highest), Math.max(lowest, highest)] : [highest]));
  }
  return { x: kept.map((at) => at * step), y: kept.map((at) => values[at]) };
}

/** The tallest line within `reach` of `hz`. A parabola through the logarithms places a peak between the lines. */
function peakNear(series, hz, reach) {
  const values = valuesOf(series);
  const place = (hz) => Math.min(Math.max(Math.round(hz / series.step), 0), values.length - 1);
  let top = place(hz - reach);
  for (let at = top; at <= place(hz + reach); at++) if (values[at] > values[top]) top = at;
  const [left, middle, right] = [-1, 0, 1].map((side) => Math.log(values[top + side]));
  const shift = (left - right) / (2 * (left - 2 * middle + right));
  if (!(middle >= Math.max(left, right) && Number.isFinite(shift))) return { hz: top * series.step, height: values[top] };
  return { hz: (top + shift) * series.step, height: Math.exp(middle - ((left - right) * shift) / 4) };
}

/** A trace without the labels that would run into an earlier one. A zoom brings them back. */
function uncluttered(trace, pxPerUnit) {
  const taken = [];
  const fitting = (label, at) => {
    const [middle, half] = [trace.x[at] * pxPerUnit, (CHARACTER_PX * label.length) / 2];
    const free = label && taken.every(([other, otherHalf]) => Math.abs(middle - other) > half + otherHalf);
    if (free) taken.push([middle, half]);
    return free ? label : " "; // plotly never redraws a label that was once empty.
  };
  return trace.text ? { ...trace, text: trace.text.map(fitting) } : trace;
}

/** The range that a zoom chose, null for the whole, and undefined for any other change of layout. */
function zoomOf(change) {
  if (change["xaxis.autorange"]) return null;
  if ("xaxis.range[0]" in change) return [change["xaxis.range[0]"], change["xaxis.range[1]"]];
}

export class Analyser {
  /** `plot(chart, data, layout)` draws a figure. */
  constructor(form, plot) {
    this.plot = plot;
    this.fields = form.elements;
    this.channels = JSON.parse(form.dataset.channels);
    form.removeAttribute("data-channels");
    [this.spectrumChart, this.waveformChart, this.readout] = [".spectrum", ".waveform", ".readout"].map((part) => form.querySelector(part));
    /** The zoom of each kind of spectrum, and of the waveform. */
    this.ranges = {};
    this.cursorHz = this.spacingHz = null;
    form.addEventListener("input", ({ target }) => this.changed(target));
    this.fields.clear.addEventListener("click", () => {
      this.cursorHz = this.spacingHz = null;
      this.drawSpectrum();
    });
  }

  async start() {
    await Promise.all([this.drawSpectrum(), this.drawWaveform()]);
    this.spectrumChart.on("plotly_click", ({ points }) => this.clicked(points[0].x / this.perHz));
    this.spectrumChart.on("plotly_relayout", (change) => {
      const range = zoomOf(change);
      if (range === undefined) return;
      const { series } = this.spectrum;
      this.ranges[this.fields.kind.value] = range?.map((edge) => edge / this.perHz) ?? [0, series.step * valuesOf(series).length];
      this.drawSpectrum();
    });
    this.waveformChart.on("plotly_relayout", (change) => {
      if (zoomOf(change) === undefined) return;
      this.ranges.waveform = zoomOf(change);
      this.drawWaveform();
    });
  }

  get channel() {
    return this.channels[this.fields.channel.value];
  }

  get spectrum() {
    return this.channel.spectra[this.fields.kind.value];
  }

  get range() {
    return this.ranges[this.fields.kind.value] ?? [0, this.spectrum.top_hz];
  }

  get perHz() {
    return { hz: 1, cpm: 60, orders: 1 / this.channel.shaft_hz }[this.fields.scale.value];
  }

  changed(field) {
    const hz = field.valueAsNumber > 0 ? field.valueAsNumber / this.perHz : null;
    if (field.name === "at") this.cursorHz = hz;
    if (field.name === "spacing") this.spacingHz = hz;
    if (field.name === "channel") this.drawWaveform();
    this.drawSpectrum(field);
  }

  /** With sidebands, a click beside the cursor sets their spacing. */
  clicked(near) {
    const [{ series }, [low, high]] = [this.spectrum, this.range];
    const { hz } = peakNear(series, near, Math.max(REACH * (high - low), series.step));
    if (this.fields.cursor.value === "sidebands" && this.cursorHz) this.spacingHz = Math.abs(hz - this.cursorHz) || null;
    else this.cursorHz = hz;
    this.drawSpectrum();
  }

  /** Offers only what this channel has, and shows the cursor on the present scale, but not over what is being `typed`. */
  updateFields(typed) {
    const { kind, scale, at, spacing, cursor, resolution } = this.fields;
    for (const choice of kind) choice.disabled = !(choice.value in this.channel.spectra);
    for (const choice of scale) choice.disabled = choice.value === "orders" && !this.channel.shaft_hz;
    if (!this.spectrum) kind.value = "acceleration";
    if (!Number.isFinite(this.perHz)) scale.value = "hz";
    const shown = (hz) => (hz ? digits(hz * this.perHz, 6) : "");
    if (typed !== at) at.value = shown(this.cursorHz);
    if (typed !== spacing) spacing.value = shown(this.spacingHz);
    spacing.placeholder = shown(this.channel.shaft_hz);
    spacing.parentElement.hidden = cursor.value !== "sidebands";
    resolution.value = this.spectrum.note;
  }

  /** Each line of the cursor, with the spectrum's height there. */
  cursorLines() {
    const [{ series }, spacing] = [this.spectrum, this.spacingHz ?? this.channel.shaft_hz];
    if (!this.cursorHz) return [];
    const harmonics = Array.from({ length: HARMONICS }, (_, at) => [`${at + 1}×`, (at + 1) * this.cursorHz]);
    const sides = spacing ? Array.from({ length: 2 * SIDEBANDS + 1 }, (_, at) => at - SIDEBANDS) : [0];
    const sidebands = sides.map((side) => [side ? `${side > 0 ? "+" : "−"}${Math.abs(side)}` : "Centre", this.cursorHz + side * spacing]);
    return (this.fields.cursor.value === "harmonics" ? harmonics : sidebands)
      .filter(([, hz]) => hz > 0 && hz < series.step * valuesOf(series).length)
      .map(([name, hz]) => ({ name, hz, height: peakNear(series, hz, series.step).height }));
  }

  drawSpectrum(typed) {
    this.updateFields(typed);
    const [{ series, baseline, figure }, { style }, { perHz }] = [this.spectrum, this.channel, this];
    const range = this.range.map((edge) => edge * perHz);
    const curve = (name, of, perHz, color) => ({
      ...thinned(of, of.step * perHz, range),
      name,
      mode: "lines",
      line: { color, width: 1 },
      hovertemplate: "%{y:.3~r}",
    });
    const curves = [curve("This recording", series, perHz, style.curve)];
    if (baseline) {
      const ownSpeed = this.fields.scale.value === "orders" && baseline.shaft_hz;
      curves.unshift(curve("Baseline", baseline, ownSpeed ? 1 / baseline.shaft_hz : perHz, style.baseline));
    }
    const pxPerUnit = (this.spectrumChart.clientWidth - MARGINS_PX) / (range[1] - range[0]);
    const marks = figure.data.map((trace) => uncluttered({ ...trace, x: trace.x.map((hz) => hz && hz * perHz) }, pxPerUnit));
    const lines = this.cursorLines();
    const cursor = {
      name: "Cursor",
      x: lines.map(({ hz }) => hz * perHz),
      y: lines.map(({ height }) => height),
      text: lines.map(({ name }) => name),
      mode: "markers+text",
      textposition: "top right",
      textfont: { color: style.cursor, size: 11 },
      marker: { color: style.cursor, symbol: "circle-open", size: 9, line: { width: 2 } },
      showlegend: false,
      hoverinfo: "skip",
    };
    const top = Math.max(...curves.flatMap(({ y }) => y), 1e-30) * 1.04;
    const [log, decades] = [this.fields.log.checked, Math.log10(top)];
    const { xaxis, yaxis } = figure.layout;
    const xTitle = style.scales[this.fields.scale.value];
    this.showReadout(lines, xTitle, yaxis.title.text);
    return this.plot(
      this.spectrumChart,
      [...curves, ...marks, uncluttered(cursor, pxPerUnit)].map((trace) => ({ ...trace, uid: trace.name.replace(/\W/g, "-") })),
      {
        ...structuredClone(figure.layout),
        xaxis: { ...xaxis, title: { ...xaxis.title, text: xTitle }, range, hoverformat: ".5~r", uirevision: String(range) },
        yaxis: {
          ...yaxis,
          type: log ? "log" : "linear",
          range: log ? [decades - LOG_DECADES, decades + LOG_DECADES * (1 / style.rail - 1)] : [0, top / style.rail],
          ...(log && { dtick: 1 }),
        },
        shapes: lines.map(({ hz }) => ({
          ...{ type: "line", x0: hz * perHz, x1: hz * perHz, yref: "paper", y0: 0, y1: style.rail },
          ...{ layer: "below", opacity: 0.5, line: { color: style.cursor, width: 1 } },
        })),
      },
    );
  }

  showReadout(lines, xTitle, yTitle) {
    this.readout.parentElement.hidden = !lines.length;
    this.readout.replaceChildren();
    for (const cells of [
      ["Cursor", ...lines.map(({ name }) => name)],
      [xTitle, ...lines.map(({ hz }) => digits(hz * this.perHz, 5))],
      [yTitle, ...lines.map(({ height }) => digits(height, 3))],
    ]) {
      const row = this.readout.insertRow();
      for (const text of cells) row.insertCell().textContent = text;
    }
  }

  drawWaveform() {
    const { waveform: { series, figure }, style } = this.channel;
    const range = this.ranges.waveform ?? [0, series.step * valuesOf(series).length];
    const trace = { ...thinned(series, series.step, range, true), mode: "lines", line: { color: style.curve, width: 1 } };
    const layout = structuredClone(figure.layout);
    Object.assign(layout.xaxis, { range: [...range], uirevision: String(range) });
    return this.plot(this.waveformChart, [{ ...trace, hovertemplate: "%{x:.6~r} s<br>%{y:.4~r}<extra></extra>" }], layout);
  }
}
