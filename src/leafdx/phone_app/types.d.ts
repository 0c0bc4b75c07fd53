// The data that the export, the page and the workers share.

/** The content of model.json. Its keys are those of the exported graph's metadata, and a few more. */
interface ModelMetadata {
  id: string;
  exported_on: string;
  title?: string;
  description?: string;
  credits?: string;
  /** The order of `probabilities`. */
  classes: string[];
  /** The order of `scores` and `allowed_classes`. It has each combination of diseases that was taught. */
  score_classes: string[];
  healthy_classes: string[];
  crops: Record<string, string[]>;
  descriptions: Record<string, Record<string, string>>;
  rules: { status: Status; reason: string | null; lists_alternatives: boolean }[];
  statuses: Status[];
  issue_codes: string[];
  min_alternative_probability: number;
  candidate_count: number;
  novelty_advice: string;
  note_templates: Record<string, string>;
  traits?: string[];
  trait_ranges: [number, number][];
  trait_decimals: number[];
  decode_size: number;
  /** Only for a model that answers for a canopy from its leaves. */
  leaf_decode_size?: number;
  max_pixel_count: number;
  occlusion_grid_size: number;
  graph_chunks: string[];
  runtime_chunks: string[];
}

type Status = "ok" | "uncertain" | "unknown" | "not_a_leaf" | "error";
/** `text` is the English sentence of the note. */
type Issue = { code: string; values: string[]; text: string };
type GraphOutputs = Record<string, ArrayLike<number | bigint>>;
type Candidate = { name: string; probability: number };
type Position = { latitude: number; longitude: number };
/** RGBA or RGB pixels by row. */
type Pixels = { data: Uint8Array | Uint8ClampedArray; width: number; height: number };

/** One or more classes. It stays valid when the model is replaced. */
interface Label {
  classes: string[];
  isHealthy: boolean;
}

interface Result {
  modelId: string;
  status: Status;
  bestMatch: Label | null;
  confidence: number | null;
  alternatives: string[];
  candidates: Candidate[];
  affectedPercent: number | null;
  traits: { name: string; value: number; low: number; high: number }[];
  issues: Issue[];
}

interface PhotoRecord {
  id: string;
  name: string;
  size: number;
  checksum: number;
  createdAt: number;
  /** ISO 8601, in the local time of the photo. */
  takenAt: string;
  field: string;
  crop: string;
  position: Position | null;
  attemptCount: number;
  result: Result | null;
  correction: Label | null;
}

/** Square maps by row. `attribution` is not normalized. */
interface Evidence {
  /** Whether the attribution is still to be computed, by occlusion. */
  isDeferred?: boolean;
  attribution?: Float32Array;
  lesionMask?: Uint8Array;
}

/** The export prepends this constant to the service worker. It maps each path to its SHA-256 digest. */
declare const RELEASE: { id: string; policy: string; files: Record<string, string> };

declare module "*/runtime/ort.js" {
  export const env: { wasm: { numThreads: number; wasmBinary?: ArrayBuffer } };
  export class Tensor {
    constructor(type: "uint8" | "bool", data: Uint8Array, dims: number[]);
    data: Float32Array | Uint8Array | BigInt64Array;
  }
  export class InferenceSession {
    static create(graph: ArrayBuffer, options: object): Promise<InferenceSession>;
    run(feeds: Record<string, Tensor>): Promise<Record<string, Tensor>>;
  }
}
