// A summary's key figures, ranking, progress curves, maps and table.

/** @import {Child} from "../types.js" */
import { formatMessage, formatNumber, formatPercent } from "../../shared/messages.js";
import { createDataTable, formatDecimal } from "../data-table.js";
import { h } from "../dom.js";
import { formatColumnName } from "./summary-form.js";

/**
 * @typedef {string | number | null} Cell
 * @typedef {Record<string, Cell>} Row
 */

/**
 * @typedef {object} Summary
 * @property {Row} total
 * @property {string[]} columns
 * @property {Cell[][]} rows
 * @property {number} row_count
 * @property {number} group_count
 * @property {string[]} diseases
 * @property {string[]} classes
 * @property {string[]} healthy_classes
 * @property {string[]} plant_columns
 * @property {string} ranked_by
 * @property {{rank: number, group: string[], score: number}[]} ranking
 * @property {string[]} curves
 * @property {number} curve_limit
 * @property {string[]} maps
 * @property {number} located_count
 * @property {string[]} warnings
 */

const TRAIT_PREFIX = "mean_predicted_";
const MISSING_VALUE = "–";

/** @param {Cell | undefined} percent */
const formatShare = (percent) =>
  typeof percent === "number" ? formatPercent(percent / 100, 1) : MISSING_VALUE;

/** @type {(row: Row, prefix: string) => string} */
function formatRange(row, prefix) {
  const [low, high] = [row[`${prefix}_low`], row[`${prefix}_high`]];
  return low === high ? formatShare(low) : `${formatShare(low)} – ${formatShare(high)}`;
}

/** @type {Record<string, (row: Row) => string>} */
const STATISTICS = {
  samples: (row) => formatDecimal(row.sample_count),
  incidence: (row) => formatShare(row.incidence_percent),
  unanswered: (row) => formatShare(row.unanswered_percent),
  interval: (row) => formatRange(row, "incidence_percent"),
  possible_range: (row) => formatRange(row, "possible_percent"),
  severity: (row) => formatShare(row.mean_severity_percent),
  audpc: (row) => formatDecimal(row.audpc, 1),
  incidence_audpc: (row) => formatDecimal(row.incidence_audpc),
};

/**
 * Returns the headings and formatters of the statistics that some row has.
 * @param {Row[]} rows
 * @param {string[]} diseases
 */
function listStatistics(rows, diseases) {
  const hasUnanswered = rows.some((row) => row.unanswered_percent);
  const overall = Object.entries(STATISTICS)
    .filter(([name]) => hasUnanswered || name !== "possible_range")
    .map(([name, formatCell]) => ({ heading: formatMessage(`summary.statistic.${name}`), formatCell }));
  const byDisease = diseases.map((name) => ({
    heading: formatMessage("summary.disease_incidence", { name }),
    formatCell: (/** @type {Row} */ row) => formatShare(row[`incidence_${name}_percent`]),
  }));
  const byTrait = Object.keys(rows[0])
    .filter((column) => column.startsWith(TRAIT_PREFIX))
    .map((column) => ({
      heading: formatMessage("summary.trait_mean", { name: column.slice(TRAIT_PREFIX.length) }),
      formatCell: (/** @type {Row} */ { [column]: mean }) =>
        typeof mean === "number" ? formatNumber(mean, { maximumSignificantDigits: 4 }) : MISSING_VALUE,
    }));
  return [...overall, ...byDisease, ...byTrait].filter(({ formatCell }) =>
    rows.some((row) => formatCell(row) !== MISSING_VALUE),
  );
}

/** @type {(titleKey: string, ...children: Child[]) => HTMLElement} */
const createSection = (titleKey, ...children) =>
  h("section.card.stack-compact", h("h2", formatMessage(titleKey)), children);

/** @type {(key: string, values?: Record<string, number | string[]>) => HTMLElement} */
const createCaption = (key, values) => h("p.small.muted", formatMessage(key, values));

/** @type {(sources: string[], key: string) => HTMLElement} */
const createCharts = (sources, key) =>
  h(
    "div.summary-charts",
    sources.map((src) => h("img", { src, alt: formatMessage(key) })),
  );

/** @param {Summary} summary */
function createOverview({ total, classes, plant_columns: plantColumns, warnings }) {
  const figures = listStatistics([total], []).map(({ heading, formatCell }) =>
    h("div", h("dt", heading), h("dd", formatCell(total))),
  );
  const plantCaption = plantColumns.length
    ? createCaption("summary.plants", { columns: plantColumns.map(formatColumnName) })
    : createCaption("summary.no_plants");
  const hasNoHealthyClass = classes.length > 0 && total.possible_percent_low === null;
  return createSection(
    "summary.overview",
    h("dl.key-figures", figures),
    warnings.map((warning) => h("p.notice.warning", warning)),
    hasNoHealthyClass && h("p.notice.warning", formatMessage("summary.no_healthy_class")),
    total.possible_percent_low !== null && createCaption("summary.definitions"),
    total.incidence_percent !== null && plantCaption,
  );
}

/** @param {Summary} summary */
function createRanking({ ranking, ranked_by: rankedBy, group_count: groupCount }) {
  const maxScore = Math.max(...ranking.map(({ score }) => score)) || 1;
  const entries = ranking.map(({ rank, group, score }) => {
    const name = group.map((value) => value || formatMessage("summary.empty_value")).join(" / ");
    const bar = h("span");
    bar.style.width = `${(100 * score) / maxScore}%`;
    return h(
      "li",
      { value: rank },
      h("div.meter", h("span", name), h("span", formatPercent(score / 100, 2)), h("span.bar", bar)),
    );
  });
  return createSection(
    "summary.ranking",
    createCaption(`summary.ranked_by.${rankedBy}`),
    ranking.length < groupCount &&
      createCaption("summary.partly_ranked", { shown: ranking.length, total: groupCount }),
    h("ol.ranking", { tabindex: 0 }, entries),
  );
}

/** @param {Summary} summary */
function createTable({ columns, rows: cellLists, row_count: rowCount, diseases }) {
  const rows = cellLists.map((cells) =>
    Object.fromEntries(columns.map((name, index) => [name, cells[index]])),
  );
  const keyColumns = columns.slice(0, columns.indexOf("sample_count"));
  const statistics = listStatistics(rows, diseases);
  const header = [
    ...keyColumns.map((name) => ({ heading: formatColumnName(name) })),
    ...statistics.map(({ heading }) => ({ heading, isNumeric: true })),
  ];
  const body = rows.map((row) => [
    ...keyColumns.map((name) => String(row[name] ?? formatMessage("summary.empty_value"))),
    ...statistics.map(({ formatCell }) => formatCell(row)),
  ]);
  return createSection(
    "summary.table",
    rows.some((row) => row.audpc !== null || row.incidence_audpc !== null) &&
      createCaption("summary.audpc_definition"),
    rows.length < rowCount && createCaption("summary.truncated", { shown: rows.length, total: rowCount }),
    createDataTable(formatMessage("summary.table"), header, body),
  );
}

/** @param {Summary} summary */
export function createSummaryView(summary) {
  const { curves, maps, curve_limit: curveLimit, group_count: groupCount } = summary;
  return [
    createOverview(summary),
    groupCount > 1 && summary.ranking.length > 0 && createRanking(summary),
    curves.length > 0 &&
      createSection(
        "summary.curves",
        groupCount > curveLimit &&
          createCaption("summary.curve_limit", { shown: curveLimit, total: groupCount }),
        createCharts(curves, "summary.curves"),
      ),
    maps.length > 0 &&
      createSection(
        "summary.map",
        createCaption("summary.map_legend", {
          located: summary.located_count,
          total: Number(summary.total.sample_count),
        }),
        createCharts(maps, "summary.map"),
      ),
    createTable(summary),
  ];
}
