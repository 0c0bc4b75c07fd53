// The reduction of large photos, as in `leafdx.photos.decoding`.

/**
 * Returns the largest power of two that leaves both sides at least `minSize`.
 * @param {{width: number, height: number}} size
 * @param {number} minSize
 */
export const getReductionFactor = ({ width, height }, minSize) =>
  1 << Math.max(0, 31 - Math.clz32(Math.min(width, height) / minSize));

/**
 * Returns the RGB means of the blocks of `factor` by `factor` RGBA pixels, as Pillow's `reduce` does.
 * @param {Pixels} pixels
 * @param {number} factor
 */
export function reducePixels({ data, width, height }, factor) {
  const reduced = new Uint8Array(3 * Math.ceil(width / factor) * Math.ceil(height / factor));
  let index = 0;
  for (let top = 0; top < height; top += factor) {
    const bottom = Math.min(top + factor, height);
    for (let left = 0; left < width; left += factor) {
      const right = Math.min(left + factor, width);
      const count = (bottom - top) * (right - left);
      let red = count >> 1;
      let green = red;
      let blue = red;
      for (let y = top; y < bottom; y++) {
        for (let i = 4 * (y * width + left); i < 4 * (y * width + right); i += 4) {
          red += data[i];
          green += data[i + 1];
          blue += data[i + 2];
        }
      }
      reduced[index++] = red / count;
      reduced[index++] = green / count;
      reduced[index++] = blue / count;
    }
  }
  return reduced;
}
