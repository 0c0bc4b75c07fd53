// A project's Summary tab: the choice of data and options, and the summary that follows them.

import { formatMessage } from "../../shared/messages.js";
import {
  buildFormData,
  requestJson,
  requireUserFacingError,
  saveResponse,
  sendRequest,
  UserFacingError,
} from "../api.js";
import { createField } from "../dialogs.js";
import {
  createAsyncButton,
  createIcon,
  createProgressBar,
  createRetryNotice,
  h,
  setChildren,
} from "../dom.js";
import { createFilePicker, registerDropTarget } from "../files.js";
import { createCheckbox, createOptionsForm } from "./summary-form.js";
import { createSummaryView } from "./summary-view.js";

/** @import {Project, Upload} from "../types.js" */

const [MAX_TABLE_COUNT, MAX_TABLE_MEGABYTES] = [20, 50]; // the API's limits, checked before an upload
const DOWNLOAD_FORMATS = ["csv", "xlsx", "html"];
const MISSING_INPUT_CODES = ["no_results", "no_sheets", "ambiguous_date"];
const AXIS_LABELS = ["severity", "incidence", "latitude", "longitude"];

/**
 * @param {boolean} hasPhotos
 * @param {() => void} handleChange
 */
function createSourceForm(hasPhotos, handleChange) {
  /** @type {Upload[]} */
  let tables = [];
  const sources = ["results", ...(hasPhotos ? ["measurements"] : []), "tables"];
  const options = sources.map((value) => h("option", { value }, formatMessage(`summary.source.${value}`)));
  const select = h("select", options);
  const location = createCheckbox(
    "location",
    "true",
    false,
    formatMessage("summary.location"),
    formatMessage("summary.location_hint"),
  );
  const tableNames = h("span.small");
  const limits = { count: MAX_TABLE_COUNT, megabytes: MAX_TABLE_MEGABYTES };
  const tablePanel = h(
    "div.dropzone",
    h(
      "div.row",
      createFilePicker("files", "spectra", ".primary", chooseTables, formatMessage("summary.choose_tables")),
    ),
    tableNames,
    h("p.small.muted", formatMessage("summary.tables_hint", limits)),
  );
  const element = h(
    "form.stack",
    { onchange: updateFields },
    createField(formatMessage("summary.source_label"), select),
    location,
    tablePanel,
  );

  /** @param {Event} [event] */
  function updateFields(event) {
    tablePanel.hidden = select.value !== "tables";
    location.hidden = !hasPhotos || !tablePanel.hidden;
    if (event && !(event.target instanceof HTMLInputElement && event.target.type === "file")) handleChange();
  }

  /** @param {Upload[]} uploads */
  function chooseTables(uploads) {
    tables = uploads;
    setChildren(
      tableNames,
      uploads
        .slice(0, MAX_TABLE_COUNT)
        .map(({ path }) => path)
        .join(", "),
    );
    handleChange();
  }

  /**
   * Returns the request's body, or null while no table is chosen.
   * @param {Record<string, string | string[]>} fields
   */
  function buildBody(fields) {
    const source = select.value;
    if (source !== "tables")
      return buildFormData([], {
        source,
        location: String(new FormData(element).has("location")),
        ...fields,
      });
    const byteCount = tables.reduce((sum, { file }) => sum + file.size, 0);
    if (tables.length > MAX_TABLE_COUNT || byteCount > MAX_TABLE_MEGABYTES * 1e6) {
      throw new UserFacingError(formatMessage("app.error.table_limits", limits));
    }
    return tables.length ? buildFormData(tables, { source, ...fields }) : null;
  }
  registerDropTarget(tablePanel, chooseTables);
  updateFields();
  return { element, buildBody, getSource: () => select.value };
}

/** @param {Project} project */
export function createSummaryTab({ apiPath, state }) {
  const path = `${apiPath}/summary`;
  const sourceForm = createSourceForm(state.kind === "photos", () => refreshSummary(true));
  const optionsForm = createOptionsForm();
  const output = h("div.stack");
  const element = h("div.stack", h("section.card.stack", sourceForm.element, optionsForm.element), output);
  let latestRequestId = 0;
  let isStale = true;

  /** @param {string} format */
  const createDownloadButton = (format) =>
    createAsyncButton(
      async () =>
        saveResponse(
          await sendRequest("POST", `${path}.${format}`, sourceForm.buildBody(optionsForm.readOptions())),
        ),
      createIcon("download"),
      formatMessage(`summary.download.${format}`),
    );

  /**
   * Returns the output's children. The forms are not changed once `isCurrent` returns false.
   * @param {boolean} reloadColumns
   * @param {() => boolean} isCurrent
   */
  async function loadSummary(reloadColumns, isCurrent) {
    if (reloadColumns) {
      optionsForm.element.hidden = true;
      optionsForm.showClasses([], []);
      const body = sourceForm.buildBody({});
      const columns = body && (await requestJson("POST", `${path}/columns`, body));
      if (!columns || !isCurrent()) return [];
      optionsForm.showColumns(columns);
      optionsForm.element.hidden = false;
    }
    const labels = Object.fromEntries(
      AXIS_LABELS.map((name) => [`${name}_label`, formatMessage(`summary.statistic.${name}`)]),
    );
    const summary = await requestJson(
      "POST",
      path,
      sourceForm.buildBody({ ...optionsForm.readOptions(), ...labels }),
    );
    if (isCurrent() && sourceForm.getSource() === "tables")
      optionsForm.showClasses(summary.classes, summary.healthy_classes);
    return [h("div.row", DOWNLOAD_FORMATS.map(createDownloadButton)), createSummaryView(summary)];
  }

  /** @param {boolean} reloadColumns */
  async function refreshSummary(reloadColumns) {
    const requestId = ++latestRequestId;
    const isCurrent = () => requestId === latestRequestId;
    setChildren(output, createProgressBar(formatMessage("summary.computing")));
    const children = await loadSummary(reloadColumns, isCurrent).catch((error) => {
      const { code = "", message } = requireUserFacingError(error);
      return MISSING_INPUT_CODES.includes(code)
        ? h("p.notice", { role: "status" }, message)
        : createRetryNotice(message, () => refreshSummary(reloadColumns));
    });
    if (isCurrent()) setChildren(output, children);
  }

  optionsForm.element.addEventListener("change", () => refreshSummary(false));

  /** Results and measurements change in the other tabs. */
  function deactivate() {
    isStale = sourceForm.getSource() !== "tables";
  }

  function updateView() {
    if (isStale) refreshSummary(true);
    isStale = false;
  }
  return { element, updateView, deactivate };
}
