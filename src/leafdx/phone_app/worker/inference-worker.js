// Runs the exported graph off the page's thread. Each request carries the port for its response.

import { createErrorResult, createResult, isAllowedClass, listRegionLabels } from "../js/core/result.js";
import { env, InferenceSession, Tensor } from "../runtime/ort.js";
import { decodePhoto } from "./decoding.js";
import { computeOcclusionLosses } from "./occlusion.js";

const NO_PIXELS = { data: new Uint8Array(), width: 0, height: 0 };
/** @type {ModelMetadata} */
let model;
/** @type {InferenceSession} */
let session;

/** @param {string[]} paths */
async function fetchChunks(paths) {
  const requests = paths.map(async (path) => {
    const response = await fetch(new URL(`../${path}`, import.meta.url));
    if (!response.ok) throw new Error(`${path} returned status ${response.status}.`);
    return response.blob();
  });
  return new Blob(await Promise.all(requests)).arrayBuffer();
}

/** @param {Pixels} pixels */
const createPixelTensor = ({ data, width, height }) =>
  new Tensor("uint8", /** @type {Uint8Array} */ (data), [height, width, 3]);

/**
 * @param {Pixels} pixels
 * @param {string} crop
 * @param {Pixels} leafPixels The copy of the photo that a canopy's leaves are cut from.
 */
async function runGraph(pixels, crop, leafPixels = NO_PIXELS) {
  const names = model.score_classes.length ? model.score_classes : [""]; // a model of traits has one score
  const flags = Uint8Array.from(names, (name) => Number(isAllowedClass(model, crop, name)));
  const tensors = await session.run({
    pixels: createPixelTensor(pixels),
    allowed_classes: new Tensor("bool", flags, [flags.length]),
    ...(model.leaf_decode_size && { leaf_pixels: createPixelTensor(leafPixels) }),
  });
  return Object.fromEntries(Object.entries(tensors).map(([name, tensor]) => [name, tensor.data]));
}

/**
 * The attribution is for the whole photo's best match, so it is omitted if a canopy's leaves give another.
 * @param {Awaited<ReturnType<typeof runGraph>>} outputs
 * @param {Result} result
 */
function selectEvidence(outputs, { affectedPercent, bestMatch }) {
  const isForBestMatch =
    !outputs.region_labels || `${listRegionLabels(model, outputs)[0]}` === `${bestMatch?.classes}`;
  return {
    isDeferred: !outputs.evidence,
    attribution: isForBestMatch ? outputs.evidence : undefined,
    lesionMask: affectedPercent === null ? undefined : outputs.lesion_mask,
  };
}

/** @type {Record<string, (...args: any[]) => Promise<unknown>>} */
const handlers = {
  /** @param {ModelMetadata} metadata */
  async loadModel(metadata) {
    model = metadata;
    const [graph, wasmBinary] = await Promise.all(
      [model.graph_chunks, model.runtime_chunks].map(fetchChunks),
    );
    Object.assign(env.wasm, { numThreads: 1, wasmBinary });
    session = await InferenceSession.create(graph, { logSeverityLevel: 3 });
    env.wasm.wasmBinary = undefined;
  },

  /**
   * @param {Blob} photo
   * @param {string} crop
   */
  async diagnosePhoto(photo, crop) {
    let decoded;
    try {
      decoded = await decodePhoto(photo, model.decode_size, model.max_pixel_count);
    } catch (error) {
      const cause = error instanceof RangeError ? "The photo is too large." : "The photo cannot be decoded.";
      return { result: createErrorResult(model, `${cause} Retake it, or save a smaller copy as JPEG.`) };
    }
    const { pixels, isReduced, thumbnail } = decoded;
    let outputs = await runGraph(pixels, crop, isReduced ? NO_PIXELS : pixels);
    if (outputs.needs_leaf_pixels?.[0] && model.leaf_decode_size) {
      const larger = await decodePhoto(photo, model.leaf_decode_size, model.max_pixel_count);
      outputs = await runGraph(pixels, crop, larger.pixels);
    }
    const result = createResult(model, outputs, crop);
    return { result, thumbnail, evidence: selectEvidence(outputs, result) };
  },

  /**
   * @param {Blob} photo
   * @param {string} className
   */
  async computeAttribution(photo, className) {
    const { pixels } = await decodePhoto(photo, model.decode_size, model.max_pixel_count);
    const index = model.score_classes.findIndex(
      (name) => name === className || name.split("+").includes(className),
    );
    return computeOcclusionLosses(pixels, model.occlusion_grid_size, async (occluded) => {
      const scores = /** @type {Float32Array} */ ((await runGraph(occluded, "")).scores);
      return scores[index] - scores.reduce((sum, each) => sum + each) / scores.length;
    });
  },
};

let previousRequest = Promise.resolve();
addEventListener("message", ({ data: { name, args }, ports: [port] }) => {
  // A session runs one request at a time.
  previousRequest = previousRequest
    .then(() => handlers[name](...args))
    .then(
      (value) => port.postMessage({ value }),
      (error) => port.postMessage({ errorMessage: String(error) }),
    );
});
