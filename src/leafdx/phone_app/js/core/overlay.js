// The evidence overlay of `leafdx.reports.explanation.render_overlay`.

const DIMMED_RGB = [12, 14, 40];

/** @param {number} distance */
function evaluateCubicKernel(distance) {
  if (distance < 1) return (1.5 * distance - 2.5) * distance * distance + 1;
  return distance < 2 ? ((-0.5 * distance + 2.5) * distance - 4) * distance + 2 : 0;
}

/**
 * Resizes the rows of `values` from `length` to `size` with Pillow's bicubic filter, and transposes them.
 * @param {ArrayLike<number>} values
 * @param {number} length
 * @param {number} size
 */
function resizeAndTranspose(values, length, size) {
  const rowCount = values.length / length;
  const resized = new Float32Array(size * rowCount);
  const kernelScale = Math.max(length / size, 1);
  for (let column = 0; column < size; column++) {
    const centre = ((column + 0.5) * length) / size;
    const start = Math.max(0, Math.round(centre - 2 * kernelScale));
    const tapCount = Math.min(length, Math.round(centre + 2 * kernelScale)) - start;
    const weights = Array.from({ length: tapCount }, (_, tap) =>
      evaluateCubicKernel(Math.abs(start + tap + 0.5 - centre) / kernelScale),
    );
    const total = weights.reduce((sum, weight) => sum + weight);
    for (let row = 0; row < rowCount; row++) {
      let sum = 0;
      for (let tap = 0; tap < tapCount; tap++) sum += weights[tap] * values[row * length + start + tap];
      resized[column * rowCount + row] = sum / total;
    }
  }
  return resized;
}

/**
 * @param {ArrayLike<number>} values A square map.
 * @param {Pixels} pixels The photo whose size the result has.
 */
function resizeMap(values, { width, height }) {
  const side = Math.sqrt(values.length);
  return resizeAndTranspose(resizeAndTranspose(values, side, width), side, height);
}

/**
 * @param {Pixels} pixels
 * @param {Uint8Array} lesionMask
 */
function drawLesionOutline(pixels, lesionMask) {
  const { data, width, height } = pixels;
  const coverage = resizeMap(lesionMask, pixels);
  const radius = Math.max(width, height) < 700 ? 1 : 2;
  for (let index = 0; index < coverage.length; index++) {
    if (coverage[index] <= 0.5) continue;
    const column = index % width;
    const row = (index - column) / width;
    for (let y = Math.max(0, row - radius); y <= Math.min(height - 1, row + radius); y++) {
      for (let x = Math.max(0, column - radius); x <= Math.min(width - 1, column + radius); x++) {
        if (coverage[y * width + x] <= 0.5) data.fill(255, 4 * (y * width + x), 4 * (y * width + x + 1));
      }
    }
  }
}

/**
 * Dims the RGBA `pixels` in place where the attribution is low, and outlines the lesions.
 * @param {Pixels} pixels
 * @param {Float32Array} attribution
 * @param {Uint8Array} [lesionMask]
 */
export function drawOverlay(pixels, attribution, lesionMask) {
  const { data } = pixels;
  const maximum = Math.max(...attribution, 1e-12);
  const normalized = attribution.map((value) => Math.max(value, 0) / maximum);
  const levels = resizeMap(normalized, pixels);
  for (let index = 0; index < levels.length; index++) {
    const weight = Math.min(Math.max(1.6 * levels[index], 0), 1) ** 0.75;
    const grey = (data[4 * index] + data[4 * index + 1] + data[4 * index + 2]) / 3;
    for (let channel = 0; channel < 3; channel++) {
      const value = data[4 * index + channel];
      const dimmed = DIMMED_RGB[channel] + 0.16 * value + 0.2 * grey;
      data[4 * index + channel] = dimmed + weight * (value - dimmed);
    }
  }
  if (lesionMask) drawLesionOutline(pixels, lesionMask);
}
