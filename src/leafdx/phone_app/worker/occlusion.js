// The attribution of a model without a linear decomposition, as in `PhotoExtractor.compute_attribution`.

const COLOUR_SAMPLE_STEP = 8;

/** @param {Pixels} pixels RGB. */
function computeMedianColour({ data, width, height }) {
  return [0, 1, 2].map((channel) => {
    const levels = [];
    for (let y = 0; y < height; y += COLOUR_SAMPLE_STEP) {
      for (let x = 0; x < width; x += COLOUR_SAMPLE_STEP) levels.push(data[3 * (y * width + x) + channel]);
    }
    levels.sort((left, right) => left - right);
    return (levels[levels.length >> 1] + levels[(levels.length - 1) >> 1]) >> 1;
  });
}

/**
 * Returns the loss of the margin when each tile of the photo is filled with the median colour.
 * @param {Pixels} pixels RGB.
 * @param {number} gridSize
 * @param {(pixels: Pixels) => Promise<number>} computeMargin
 */
export async function computeOcclusionLosses(pixels, gridSize, computeMargin) {
  const { width, height } = pixels;
  const colour = computeMedianColour(pixels);
  const losses = new Float32Array(gridSize ** 2).fill(await computeMargin(pixels));
  for (let tile = 0; tile < losses.length; tile++) {
    const [left, right] = [0, 1].map((end) => Math.round((((tile % gridSize) + end) * width) / gridSize));
    const [top, bottom] = [0, 1].map((end) =>
      Math.round(((Math.floor(tile / gridSize) + end) * height) / gridSize),
    );
    const data = pixels.data.slice();
    for (let y = top; y < bottom; y++) {
      for (let x = left; x < right; x++) data.set(colour, 3 * (y * width + x));
    }
    losses[tile] -= await computeMargin({ data, width, height });
  }
  return losses;
}
