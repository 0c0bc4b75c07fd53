// Zooming and panning by wheel, buttons, dragging and pinching. One pointer draws, unless the tool is to pan.

/** @typedef {{x: number, y: number}} Point In CSS pixels, from the stage's corner. */

/**
 * @typedef {object} DrawingHandlers Points and `scale` relate to the content's own pixels.
 * @property {() => boolean} canDraw
 * @property {(point: Point, scale: number) => void} beginStroke
 * @property {(point: Point) => void} extendStroke
 * @property {() => void} cancelStroke
 */

const MAX_SCALE = 16;
const WHEEL_PIXELS_PER_DOUBLING = 300;
const WHEEL_LINE_PIXELS = 30;
const PINCH_DELAY_MS = 400; // a second finger within this time makes the first one's stroke a gesture

/** @param {Point[]} points */
function describeGesture([first, second = first]) {
  const distance = Math.hypot(first.x - second.x, first.y - second.y);
  return { x: (first.x + second.x) / 2, y: (first.y + second.y) / 2, distance };
}

/**
 * @param {HTMLElement} stage
 * @param {HTMLElement} content
 * @param {[number, number]} size The content's width and height.
 * @param {DrawingHandlers} handlers
 */
export function createViewport(stage, content, [width, height], handlers) {
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  let [scale, left, top] = [0, 0, 0];
  /** @type {number | null} */
  let strokeStartTime = null;

  /**
   * Scales by `factor` so that the content under `from` moves to `to`. Some of it always stays in view.
   * @param {number} factor
   * @param {Point} from
   */
  function transformContent(factor, from, to = from) {
    const { clientWidth, clientHeight } = stage;
    const minScale = Math.min(clientWidth / width, clientHeight / height);
    const newScale = Math.max(minScale, Math.min(scale * factor, MAX_SCALE));
    const ratio = newScale / (scale || newScale);
    scale = newScale;
    /** @type {(offset: number, excess: number) => number} */
    const clampOffset = (offset, excess) =>
      excess < 1 ? -excess / 2 : Math.min(0, Math.max(offset, -excess));
    left = clampOffset(to.x - (from.x - left) * ratio, width * scale - clientWidth);
    top = clampOffset(to.y - (from.y - top) * ratio, height * scale - clientHeight);
    content.style.transform = `translate(${left}px, ${top}px) scale(${scale})`;
  }

  /** @param {MouseEvent} event */
  function getStagePoint({ clientX, clientY }) {
    const bounds = stage.getBoundingClientRect();
    return { x: clientX - bounds.left, y: clientY - bounds.top };
  }

  /** @param {Point} point */
  const getContentPoint = ({ x, y }) => ({ x: (x - left) / scale, y: (y - top) / scale });

  stage.addEventListener("pointerdown", (event) => {
    stage.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, getStagePoint(event));
    if (strokeStartTime !== null && event.timeStamp - strokeStartTime < PINCH_DELAY_MS)
      handlers.cancelStroke();
    strokeStartTime =
      pointers.size === 1 && event.button === 0 && handlers.canDraw() ? event.timeStamp : null;
    if (strokeStartTime !== null) handlers.beginStroke(getContentPoint(getStagePoint(event)), scale);
  });
  stage.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = describeGesture([...pointers.values()]);
    pointers.set(event.pointerId, getStagePoint(event));
    if (strokeStartTime !== null) return handlers.extendStroke(getContentPoint(getStagePoint(event)));
    const after = describeGesture([...pointers.values()]);
    transformContent(before.distance ? after.distance / before.distance : 1, before, after);
  });
  stage.addEventListener("lostpointercapture", (event) => {
    pointers.delete(event.pointerId);
    strokeStartTime = null;
  });
  stage.addEventListener("contextmenu", (event) => event.preventDefault());
  stage.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PIXELS);
      transformContent(2 ** (-pixels / WHEEL_PIXELS_PER_DOUBLING), getStagePoint(event));
    },
    { passive: false },
  );

  /** @param {number} factor */
  const zoomView = (factor) =>
    transformContent(factor, { x: stage.clientWidth / 2, y: stage.clientHeight / 2 });
  Object.assign(content.style, { width: `${width}px`, height: `${height}px` });
  new ResizeObserver(() => zoomView(1)).observe(stage);
  return { zoomView };
}
