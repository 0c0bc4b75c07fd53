// Decoding of a photo file to the upright sRGB pixels that `leafdx diagnose` would use.

import { readJpegSize } from "../js/core/jpeg.js";
import { getReductionFactor, reducePixels } from "../js/core/pixels.js";

const MAX_JPEG_SCALE = 8;
const STRIP_PIXEL_COUNT = 1 << 21; // phones limit the size of a canvas
const THUMBNAIL_SIZE = 160;

/**
 * Decodes a JPEG file at a reduced scale, as Pillow's `draft` does. Where the browser uses libjpeg, the
 * pixels are identical. Returns null if the browser cannot do it.
 * @param {Uint8Array<ArrayBuffer>} data
 * @param {{width: number, height: number}} size
 * @param {number} scale
 */
async function decodeScaledJpeg(data, { width, height }, scale) {
  if (scale === 1 || !("ImageDecoder" in self)) return null;
  const desiredSize = { desiredWidth: Math.ceil(width / scale), desiredHeight: Math.ceil(height / scale) };
  const decoder = new ImageDecoder({ data, type: "image/jpeg", ...desiredSize });
  try {
    const { image } = await decoder.decode();
    const isScaled =
      image.displayWidth * image.displayHeight === desiredSize.desiredWidth * desiredSize.desiredHeight;
    return await (isScaled ? createImageBitmap(image) : Promise.resolve(null)).finally(() => image.close());
  } finally {
    decoder.close();
  }
}

/**
 * Returns a canvas that shows the rectangle `source` of `image` on white.
 * @param {ImageBitmap} image
 * @param {[number, number, number, number]} source
 * @param {number} width
 * @param {number} height
 */
function drawOnCanvas(image, source, width, height) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  if (!context) throw new RangeError(`A canvas of ${width} by ${height} pixels cannot be allocated.`);
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  context.drawImage(image, ...source, 0, 0, width, height);
  return context;
}

/**
 * @param {ImageBitmap} image
 * @param {number} factor
 */
function readReducedPixels(image, factor) {
  const [width, height] = [image.width, image.height].map((side) => Math.ceil(side / factor));
  const data = new Uint8Array(3 * width * height);
  const stripHeight = factor * Math.ceil(STRIP_PIXEL_COUNT / factor / image.width);
  for (let top = 0; top < image.height; top += stripHeight) {
    const rowCount = Math.min(stripHeight, image.height - top);
    const context = drawOnCanvas(image, [0, top, image.width, rowCount], image.width, rowCount);
    data.set(
      reducePixels(context.getImageData(0, 0, image.width, rowCount), factor),
      (3 * width * top) / factor,
    );
  }
  return { data, width, height };
}

/** @param {ImageBitmap} image */
function createThumbnail(image) {
  const side = Math.min(image.width, image.height);
  const [left, top] = [image.width, image.height].map((length) => (length - side) / 2);
  const { canvas } = drawOnCanvas(image, [left, top, side, side], THUMBNAIL_SIZE, THUMBNAIL_SIZE);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.8 });
}

/**
 * Returns the RGB pixels, whether they are reduced, and a square JPEG thumbnail. A `RangeError` means that the
 * photo is too large.
 * @param {Blob} photo
 * @param {number} minSize Neither side is reduced below it.
 * @param {number} maxPixelCount
 */
export async function decodePhoto(photo, minSize, maxPixelCount) {
  const validateSize = (/** @type {{width: number, height: number}} */ { width, height }) => {
    if (width * height > maxPixelCount) throw new RangeError(`The photo exceeds ${maxPixelCount} pixels.`);
  };
  const bytes = new Uint8Array(await photo.arrayBuffer());
  const size = readJpegSize(bytes);
  if (size) validateSize(size);
  const scale = size ? Math.min(getReductionFactor(size, minSize), MAX_JPEG_SCALE) : 1;
  const image = (size && (await decodeScaledJpeg(bytes, size, scale))) ?? (await createImageBitmap(photo));
  try {
    validateSize(image);
    const pixels = readReducedPixels(image, getReductionFactor(image, minSize));
    const isReduced = getReductionFactor(size ?? image, minSize) > 1;
    return { pixels, isReduced, thumbnail: await createThumbnail(image) };
  } finally {
    image.close();
  }
}
