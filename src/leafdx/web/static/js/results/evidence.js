// The images that explain a result.

/** @import {Explanation, NearestExample, Result, SpectrumChart} from "../types.js" */
import { formatMessage } from "../../shared/messages.js";
import { translateStarterText } from "../../shared/result-text.js";
import { createButton, h } from "../dom.js";
import { formatLabel } from "./result-description.js";

/**
 * Returns the scan's chart with one unnamed band that spans those of its classes.
 * @param {SpectrumChart} chart
 */
function mergeBands(chart) {
  const { bands, values } = chart;
  const low = values.map((_, i) => Math.min(...bands.map((band) => band.low[i])));
  const high = values.map((_, i) => Math.max(...bands.map((band) => band.high[i])));
  return { ...chart, bands: bands.length ? [{ label: "", low, high }] : [], evidence: [] };
}

/**
 * Returns `explanation` without what refers to a class, which for a refused input would read as a diagnosis.
 * @param {Explanation} explanation
 * @returns {Explanation}
 */
export function removeClassEvidence({ photo, spectrum }) {
  return { photo, overlay: null, look_alikes: [], spectrum: spectrum && mergeBands(spectrum) };
}

/**
 * Returns the photo, with a toggle for its attribution overlay if it has one.
 * @param {Explanation} explanation
 * @param {Result} result
 */
export function createPhotoEvidence({ photo, overlay }, result) {
  const image = h("img.evidence-photo", { src: photo, alt: result.input });
  if (!photo || !overlay) return image;
  const caption = h("figcaption.small.muted");
  const views = Object.entries({ overlay, photo });
  const buttons = views.map(([view], i) =>
    createButton("", () => selectView(i), formatMessage(`app.evidence.${view}.name`)),
  );
  /** @param {number} selectedIndex */
  function selectView(selectedIndex) {
    const [view, source] = views[selectedIndex];
    image.src = source;
    caption.textContent = formatMessage(`app.evidence.${view}.caption`, {
      label: formatLabel(result.best_match ?? "", result),
    });
    for (const [i, button] of buttons.entries()) button.ariaPressed = String(i === selectedIndex);
  }
  selectView(0);
  return h("figure.stack-compact", image, h("div.row.switch", buttons), caption);
}

/** @param {NearestExample[]} examples */
export function createNearestExamples(examples) {
  const figures = examples
    .filter((example) => example.thumbnail)
    .map(({ name, label, thumbnail }) =>
      h("li", h("img", { src: thumbnail, alt: name, title: name }), translateStarterText(label)),
    );
  return (
    figures.length > 0 && [
      h("h4", formatMessage("app.evidence.nearest_examples")),
      h("ul.nearest-examples", figures),
    ]
  );
}
