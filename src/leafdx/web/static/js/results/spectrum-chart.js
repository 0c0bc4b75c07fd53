// A chart of a spectrum, the bands of some classes and the attribution by wavelength.

/** @import {Attributes, SpectrumChart} from "../types.js" */
import { formatMessage, formatNumber } from "../../shared/messages.js";
import { createSvgElement, h, updateChildren } from "../dom.js";

const MARGIN = { left: 48, right: 14, top: 8, bottom: 40 };

/**
 * @param {number} low
 * @param {number} high
 * @param {number} count The approximate number of ticks.
 */
function computeTicks(low, high, count) {
  const approximateStep = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(approximateStep));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= approximateStep) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

/**
 * @param {string | number} content
 * @param {Attributes} attributes
 */
function createLabel(content, attributes) {
  const text =
    typeof content === "number"
      ? formatNumber(content, { useGrouping: false, maximumSignificantDigits: 6 })
      : content;
  return createSvgElement("text", { "text-anchor": "middle", ...attributes }, text);
}

/**
 * @param {SpectrumChart} chart
 * @param {number} width In pixels.
 */
function drawChart({ wavelengths, values, quantity, bands, evidence }, width) {
  const height = Math.min(300, Math.max(220, width * 0.45));
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const allValues = values.concat(...bands.flatMap((band) => [band.low, band.high]));
  const low = allValues.reduce((a, b) => Math.min(a, b));
  const high = allValues.reduce((a, b) => Math.max(a, b), low + 1e-3);
  const [first, last] = [wavelengths[0], wavelengths[wavelengths.length - 1]];
  const scaleX = (/** @type {number} */ wavelength) =>
    left + ((wavelength - first) / (last - first)) * (right - left);
  const scaleY = (/** @type {number} */ value) => bottom - ((value - low) / (high - low)) * (bottom - top);
  const computePoints = (/** @type {number[]} */ curve) =>
    curve.map((value, i) => `${scaleX(wavelengths[i]).toFixed(1)},${scaleY(value).toFixed(1)}`);
  const attribution = evidence.map((weight, i) => {
    const [from, to] = [i - 1, i + 1].map((j) =>
      scaleX((wavelengths[i] + (wavelengths[j] ?? wavelengths[i])) / 2),
    );
    const box = { x: from, y: top, width: to - from, height: bottom - top };
    return (
      weight > 0.2 &&
      createSvgElement("rect", {
        class: "attribution",
        ...box,
        "fill-opacity": 0.45 * weight ** 2,
        "shape-rendering": "crispEdges",
      })
    );
  });
  const title = formatMessage(`app.chart.axes.${quantity.replace(" ", "_")}`);
  const peakWavelength = Math.round(wavelengths[evidence.indexOf(Math.max(...evidence))]);
  const description = evidence.length
    ? formatMessage("app.chart.description", { title, wavelength: peakWavelength })
    : title;
  return createSvgElement(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    attribution,
    computeTicks(low, high, 5).map((value) => [
      createSvgElement("line", { class: "grid", x1: left, x2: right, y1: scaleY(value), y2: scaleY(value) }),
      createLabel(value, { x: left - 7, y: scaleY(value) + 4, "text-anchor": "end" }),
    ]),
    computeTicks(first, last, width / 70).map((wavelength) =>
      createLabel(wavelength, { x: scaleX(wavelength), y: bottom + 17 }),
    ),
    createLabel(title, { x: (left + right) / 2, y: height - 4 }),
    bands.map((band, i) =>
      createSvgElement("polygon", {
        class: `band series-${i}`,
        points: [...computePoints(band.low), ...computePoints(band.high).reverse()].join(" "),
      }),
    ),
    createSvgElement("polyline", { class: "scan", points: computePoints(values).join(" ") }),
  );
}

/**
 * The chart is drawn at its pixel width, so that its font size is constant when the viewport changes.
 * @param {SpectrumChart} chart
 */
export function createSpectrumChart(chart) {
  const plot = h("div");
  const renderPlot = () =>
    plot.clientWidth && updateChildren(plot, plot.clientWidth, () => drawChart(chart, plot.clientWidth));
  new ResizeObserver(() => requestAnimationFrame(renderPlot)).observe(plot);
  const legend = h(
    "ul.row.legend",
    h("li.scan", formatMessage("app.chart.scan")),
    chart.bands.map(({ label }, i) =>
      h(
        `li.series-${i}`,
        formatMessage(label ? "app.chart.class_band" : "app.chart.example_band", { label }),
      ),
    ),
    chart.evidence.length > 0 && h("li.attribution", formatMessage("app.chart.attribution")),
  );
  return h("figure.stack-compact", plot, legend);
}
