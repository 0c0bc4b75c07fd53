// Downloads, and the deletion of what has been exported.

import { formatMessage, formatNumber } from "../../shared/messages.js";
import { createArchive, splitIntoParts } from "../core/archive.js";
import { getNameKey } from "../core/incidence.js";
import { formatCsv, formatGeoJson } from "../core/tables.js";
import { createAsyncButton, createButton, createEmptyState, createIcon, h, setChildren } from "../dom.js";
import { deleteRecords, listRecords, readAttachment } from "../records.js";
import { confirmDeletion, createSelect, groupRecordsByField } from "./controls.js";
import { formatFieldName } from "./text.js";

const ALL_FIELDS = "\n"; // no field has this name

/**
 * @param {string} label
 * @param {string} suffix The end of the file name.
 * @param {() => Blob | Promise<Blob>} createContent
 */
function createDownloadButton(label, suffix, createContent) {
  async function downloadFile() {
    const href = URL.createObjectURL(await createContent());
    const time = new Date().toLocaleString("sv").slice(0, 16).replace(":", "").replace(" ", "-");
    h("a", { href, download: `leafdx-${time}${suffix}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 10 * 60_000);
  }
  return createAsyncButton(downloadFile, createIcon("download"), label);
}

/** @param {PhotoRecord[]} records */
function formatSize(records) {
  const megabytes = Math.max(records.reduce((sum, { size }) => sum + size, 0) / 1e6, 0.1);
  return formatNumber(megabytes, {
    style: "unit",
    unit: "megabyte",
    maximumFractionDigits: megabytes < 10 ? 1 : 0,
  });
}

/**
 * @param {PhotoRecord[]} records
 * @param {"all" | "labelled"} selection
 */
function createArchiveButtons(records, selection) {
  return splitIntoParts(records).map((part, index, { length: partCount }) => {
    const partText = partCount > 1 ? ` ${index + 1}/${partCount}` : "";
    const label = `${formatMessage(`phone.export.archive_${selection}`)}${partText} (${formatSize(part)})`;
    return createDownloadButton(
      label,
      `-${selection}${partCount > 1 ? `-${index + 1}` : ""}.zip`,
      async () => {
        const photos = await Promise.all(part.map(({ id }) => readAttachment("photos", id)));
        return createArchive(part, /** @type {Blob[]} */ (photos));
      },
    );
  });
}

/** @param {PhotoRecord[]} records */
function createSections(records) {
  const labelledRecords = records.filter(({ correction }) => correction);
  const locatedCount = records.filter(({ position }) => position).length;
  async function deletePhotos() {
    if (await confirmDeletion(records.length)) await deleteRecords(records.map(({ id }) => id));
  }
  return [
    h(
      "section.card.stack",
      h("p", formatMessage("phone.export.tables", { count: records.length, located: locatedCount })),
      createDownloadButton(
        formatMessage("phone.export.csv"),
        ".csv",
        () => new Blob([formatCsv(records)], { type: "text/csv" }),
      ),
      createDownloadButton(
        formatMessage("phone.export.geojson"),
        ".geojson",
        () => new Blob([formatGeoJson(records)], { type: "application/geo+json" }),
      ),
    ),
    h(
      "section.card.stack",
      h("p", formatMessage("phone.export.archive", { count: labelledRecords.length })),
      createArchiveButtons(records, "all"),
      labelledRecords.length < records.length && createArchiveButtons(labelledRecords, "labelled"),
    ),
    h("p.muted", formatMessage("phone.export.advice")),
    createButton(
      ".danger",
      deletePhotos,
      createIcon("trash"),
      formatMessage("phone.export.delete", { count: records.length }),
    ),
  ];
}

export function createExportView() {
  const [element, sections] = [h("div.stack"), h("div.stack")];
  let selectedField = ALL_FIELDS;

  /** @param {string} field */
  function selectField(field) {
    selectedField = field;
    const isSelected = (/** @type {PhotoRecord} */ record) => getNameKey(record.field) === getNameKey(field);
    setChildren(
      sections,
      createSections(field === ALL_FIELDS ? listRecords() : listRecords().filter(isSelected)),
    );
  }

  function update() {
    /** @type {[string, string][]} */
    const options = groupRecordsByField().map(([field]) => [field, formatFieldName(field)]);
    if (!options.length) {
      setChildren(
        element,
        createEmptyState("download", formatMessage("phone.empty.title"), formatMessage("phone.empty.export")),
      );
      return;
    }
    selectField(options.some(([field]) => field === selectedField) ? selectedField : ALL_FIELDS);
    options.unshift([ALL_FIELDS, formatMessage("phone.export.all_fields")]);
    const select =
      options.length > 2 && createSelect(formatMessage("phone.field"), options, selectedField, selectField);
    setChildren(element, h("h1", formatMessage("phone.tab.export")), select, sections);
  }

  update();
  return { element, update };
}
