// Requests to the JSON API.

/** @import {Upload} from "./types.js" */
import { formatMessage, hasMessage } from "../shared/messages.js";

/** An error whose message is displayed to the user. `code` and `values` are those of the server's response. */
export class UserFacingError extends Error {
  /**
   * @param {string} message
   * @param {string} [code]
   * @param {Record<string, string | number>} [values]
   */
  constructor(message, code, values = {}) {
    super(message);
    this.code = code;
    this.values = values;
  }
}

/**
 * Returns `error` if it is a `UserFacingError`, and otherwise throws it.
 * @param {unknown} error
 */
export function requireUserFacingError(error) {
  if (error instanceof UserFacingError) return error;
  throw error;
}

/**
 * Returns the catalogue's message for `code`, or `serverMessage` if it has none.
 * @param {string} serverMessage
 * @param {string | null | undefined} code
 * @param {Record<string, string | number>} [values]
 */
export const translateServerMessage = (serverMessage, code, values) =>
  hasMessage(`app.error.${code}`) ? formatMessage(`app.error.${code}`, values) : serverMessage;

/** @returns {never} */
function throwNetworkError() {
  throw new UserFacingError(formatMessage("app.error.network"), "network");
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
export const fetchResponse = (path, options) => fetch(path, options).catch(throwNetworkError);

/**
 * Returns a successful response, and throws a `UserFacingError` for any other.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body] A FormData or a JSON value.
 * @param {RequestInit} [options]
 */
export async function sendRequest(method, path, body, options = {}) {
  const content =
    body === undefined || body instanceof FormData
      ? { body }
      : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetchResponse(path, { method, ...content, ...options });
  if (response.ok) return response;
  const fallback = { detail: formatMessage("app.error.http_status", { status: response.status }) };
  const { detail, code, values } = await response.json().catch(() => fallback);
  throw new UserFacingError(translateServerMessage(detail, code, values), code, values);
}

/**
 * @param {Parameters<typeof sendRequest>} request
 * @returns {Promise<any>}
 */
export async function requestJson(...request) {
  const response = await sendRequest(...request);
  return response.status === 204 ? null : response.json().catch(throwNetworkError);
}

/**
 * Encodes uploads and other fields. An array becomes a repeated field, and null is omitted.
 * @param {Upload[]} uploads
 * @param {Record<string, unknown>} [fields]
 */
export function buildFormData(uploads, fields = {}) {
  const formData = new FormData();
  for (const { file, path } of uploads) formData.append("files", file, path);
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value != null) formData.append(name, String(value));
  }
  return formData;
}

/**
 * Saves a response under its Content-Disposition filename.
 * @param {Response} response
 */
export async function saveResponse(response) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob().catch(throwNetworkError));
  link.download = decodeURIComponent(response.headers.get("Content-Disposition")?.split("utf-8''")[1] ?? "");
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Returns a random identifier. `crypto.randomUUID` is unavailable over plain HTTP on a LAN. */
export const generateKey = () => crypto.getRandomValues(new Uint32Array(3)).join("-");
