// The JSON bodies of the API, as declared in web/schemas, and the interfaces between the pages' modules.

export type Kind = "photos" | "spectra";
export type Task = "classes" | "traits";
export type Status = "ok" | "uncertain" | "unknown" | "not_a_leaf" | "error";
export type Issue = { code: string; values: (string | number)[] };
export type Problem = { input: string; reason: string; code?: string | null };

export interface Result {
  input: string;
  status: Status;
  diagnosis: string | null;
  best_match: string | null;
  confidence: number | null;
  alternatives: string[];
  affected_percent: number | null;
  note: string;
  probabilities: Record<string, number>;
  group: string | null;
  columns: Record<string, string>;
  outputs?: Record<string, number | string | null>;
  issues?: Issue[];
}
export type UploadResult = Result & { file: number; position: number; preview: string | null };
export type Outcome = { status: Status; diagnosis: string | null };
export type OutcomeCount = Outcome & { count: number };

export type Annotation = { class_ids: number[]; values: Record<string, number> };
export type Item = Annotation & { id: number; name: string; label: string | null };
export type QueuedItem = Item & { status: Status | null; candidates: string[] };
export interface SavedResult extends Annotation {
  id: number;
  item: number | null;
  label: string | null;
  reviewed: boolean;
  result: Result;
  issues: Issue[];
  matched: { id: number | null; name: string; deleted: boolean }[];
  notes: Problem[];
}

export type ClassBand = { label: string; low: number[]; high: number[] };
export interface SpectrumChart {
  wavelengths: number[];
  values: number[];
  quantity: string;
  bands: ClassBand[];
  evidence: number[];
}
export type NearestExample = { name: string; label: string; thumbnail: string | null };
export interface Explanation {
  photo: string | null;
  overlay: string | null;
  look_alikes: NearestExample[];
  spectrum: SpectrumChart | null;
}

export interface ModelInfo {
  kind: Kind;
  fingerprint: string;
  classes: string[];
  healthy_classes: string[];
  crops: string[];
  class_crops: Record<string, string>;
  about: Record<string, string>;
  descriptions: Record<string, Record<string, string>>;
}

export type ClassFields = { name: string; notes: string; advice: string; healthy: boolean };
export type ProjectClass = ClassFields & { id: number; examples: number };
export type Trait = { id: number; name: string; examples: number };
export type JobState = { running: boolean; done: number; total: number | null; problem: string };
export interface ModelState {
  revision: number;
  classes: string[];
  examples: number;
  accuracy: number | null;
  accuracy_interval: number[] | null;
  confusions: [string, string, number][];
  traits: Record<string, { rmse: number | null; r2: number | null }>;
  advice: string[];
  advice_codes: [string | null, Record<string, string>][];
  left_out: Problem[];
}
export interface ProjectState {
  id: string;
  name: string;
  kind: Kind;
  task: Task;
  revision: number;
  classes: ProjectClass[];
  traits: Trait[];
  examples: number;
  unlabelled: number;
  results: number;
  newest_result: number;
  stale: number;
  model: ModelState | null;
  learning: JobState;
  report: JobState;
  report_ready: boolean;
}
export interface ProjectSummary {
  id: string;
  name: string;
  kind: Kind;
  task: Task;
  classes: number;
  examples: number;
  cover: number | null;
  problem: string;
}

/** A file with its path relative to the parent of the dropped directory. */
export type Upload = { file: File; path: string };
export type PlannedUpload = Upload & { label?: string | null; plant?: string | null; classIds?: number[] };
export interface UploadPlan {
  files: PlannedUpload[];
  skipped: Problem[];
  question?: { classes: string[]; plants: string[] } | null;
}

/** The context that a project's tabs share. */
export interface Project {
  apiPath: string;
  state: ProjectState;
  getTabHash(tab: string): string;
  getPreviewUrl(itemId: number, size?: "small" | "large"): string;
  /** Fetches the state, and updates the page. */
  refresh(): Promise<void>;
  /** Sends a request below `apiPath`, then refreshes the page, also after a failure. */
  sendChange(method: string, path: string, body?: unknown, signal?: AbortSignal): Promise<any>;
}
export interface TabView {
  element: HTMLElement;
  updateView(state: ProjectState): unknown;
  /** Called when the user leaves the tab or the project. */
  deactivate?(): void;
}
export type Page = { element: HTMLElement; showTab?(tab: string): void };

/** Arrays are flattened, and falsy values are omitted. */
export type Child = Node | string | false | 0 | null | undefined | Child[];
export type Attributes = Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>;
/** The element type of a selector such as "input.grow". */
export type ElementOf<Selector> = Selector extends `${infer Tag}.${string}`
  ? ElementOf<Tag>
  : Selector extends keyof HTMLElementTagNameMap
    ? HTMLElementTagNameMap[Selector]
    : HTMLElement;
