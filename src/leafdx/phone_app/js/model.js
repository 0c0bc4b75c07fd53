// The model's metadata, and requests to the worker that runs its graph.

/** @type {ModelMetadata} */
export const model = await (await fetch(new URL("../model.json", import.meta.url))).json();

/** @type {Promise<Worker> | undefined} */
let loadedWorker;

/**
 * @param {Worker} worker
 * @param {string} name A handler of inference-worker.js.
 * @param {unknown[]} args
 * @returns {Promise<any>}
 */
function sendRequest(worker, name, args) {
  return new Promise((resolve, reject) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => {
      port1.close();
      if (data.errorMessage) reject(new Error(data.errorMessage));
      else resolve(data.value);
    };
    worker.onerror = (event) => reject(new Error(event.message ?? "The worker cannot be loaded."));
    worker.postMessage({ name, args }, [port2]);
  });
}

async function startWorker() {
  const worker = new Worker(new URL("../worker/inference-worker.js", import.meta.url), { type: "module" });
  try {
    await sendRequest(worker, "loadModel", [model]);
    return worker;
  } catch (error) {
    worker.terminate();
    loadedWorker = undefined;
    throw error;
  }
}

/** Resolves when the model can diagnose. After a failure, the next call tries again. */
export function loadModel() {
  loadedWorker ??= startWorker();
  return loadedWorker;
}

/**
 * A failed run may leave WebAssembly's memory corrupt, so the next request gets a new worker.
 * @param {string} name
 * @param {unknown[]} args
 */
async function runInWorker(name, args) {
  const worker = await loadModel();
  return sendRequest(worker, name, args).catch((error) => {
    worker.terminate();
    loadedWorker = undefined;
    throw error;
  });
}

/**
 * @param {Blob} photo
 * @param {string} crop
 * @returns {Promise<{result: Result, thumbnail?: Blob, evidence?: Evidence}>}
 */
export const diagnosePhoto = (photo, crop) => runInWorker("diagnosePhoto", [photo, crop]);

/**
 * For a model whose graph has no `evidence` output. It runs the graph once for each tile.
 * @param {Blob} photo
 * @param {string} className
 * @returns {Promise<Float32Array>}
 */
export const computeAttribution = (photo, className) => runInWorker("computeAttribution", [photo, className]);
