// A project's result, with its confirmation or correction and the user's advice.

/** @import {Annotation, Project, ProjectState, SavedResult} from "../types.js" */
import { formatMessage } from "../../shared/messages.js";
import { requestJson } from "../api.js";
import { showToast } from "../dialogs.js";
import { createButton, createIcon, h, updateChildren } from "../dom.js";
import { createProbabilityList, createResultCard } from "../results/result-card.js";
import { describeResult, getMark, isRefused } from "../results/result-description.js";
import {
  buildAnnotationRequest,
  EMPTY_ANNOTATION,
  formatAnnotation,
  isAnnotated,
  showAnnotationDialog,
} from "./annotation-fields.js";

/** @param {ProjectState} state */
export const listHealthyClasses = ({ classes }) =>
  classes.filter(({ healthy }) => healthy).map(({ name }) => name);

/**
 * Returns the IDs of the diagnosed classes; none if there is no diagnosis, or if one of them is deleted.
 * @param {SavedResult} record
 */
function listDiagnosedIds({ result, matched }) {
  const classIds = matched.flatMap(({ id }) => id ?? []);
  return result.diagnosis && classIds.length === matched.length ? classIds : [];
}

/**
 * The user's label replaces the model's headline, which a badge then quotes.
 * @param {Project} project
 * @param {SavedResult} record
 */
function describeRecord(project, record) {
  const healthyClasses = listHealthyClasses(project.state);
  const answer = describeResult(record.result, healthyClasses);
  if (!isAnnotated(record)) {
    if (isRefused(record.result) || !record.matched.some(({ deleted }) => deleted))
      return { description: answer, badge: "" };
    const mark = record.result.status;
    return { description: { ...answer, mark }, badge: formatMessage("app.record.deleted_class") };
  }
  const isAgreed =
    record.label !== null &&
    String(listDiagnosedIds(record).toSorted()) === String(record.class_ids.toSorted());
  const state = !record.reviewed
    ? "example"
    : !record.label
      ? "measured"
      : isAgreed
        ? "confirmed"
        : "corrected";
  const description = {
    headline: formatAnnotation(project, record),
    mark: getMark({ status: "ok", diagnosis: record.label }, healthyClasses),
    statusText: formatMessage(`app.record.state.${state}`),
  };
  return {
    description,
    badge: isAgreed ? "" : formatMessage("app.record.model_answer", { answer: answer.headline }),
  };
}

/**
 * Advice is shown only for the user's label or a result with the status `ok`.
 * @param {ProjectState} state
 * @param {SavedResult} record
 */
function createAdvice({ classes }, record) {
  const classIds = record.label ? record.class_ids : listDiagnosedIds(record);
  return classes
    .filter(({ id }) => classIds.includes(id))
    .map(({ name, advice, notes }) =>
      Object.entries({ advice, notes }).map(
        ([field, text]) =>
          text &&
          h(
            "section.notice.success.stack-compact",
            h("h4", formatMessage(`app.record.${field}`, { name })),
            h("p.pre-wrap", text),
          ),
      ),
    );
}

/**
 * @param {Project} project
 * @param {SavedResult} initialRecord
 */
export function createSavedResultCard(project, initialRecord) {
  const { id, item: itemId, result, issues } = initialRecord;
  const { kind, task } = project.state;
  const [advice, footer] = [h("div.stack"), h("footer.row.spread", { tabindex: -1 })];
  const { element, updateHeading } = createResultCard({
    result: { ...result, issues },
    kind,
    description: describeResult(result, listHealthyClasses(project.state)),
    previewUrl: itemId ? project.getPreviewUrl(itemId) : null,
    fetchExplanation: () => requestJson("GET", `${project.apiPath}/results/${id}/explanation`),
    sections: [advice, createProbabilityList(result)],
    footer: itemId && footer,
  });

  /** @param {SavedResult} record */
  function createActions(record) {
    /** @param {Annotation} annotation */
    async function saveAnnotation(annotation) {
      await project.sendChange(
        "PATCH",
        "/items",
        buildAnnotationRequest([{ ...record, id: itemId ?? 0 }], annotation),
      );
      showToast(formatMessage(isAnnotated(annotation) ? "app.record.saved" : "app.record.withdrawn"));
      footer.focus();
    }
    const showDialog = () =>
      showAnnotationDialog(project, {
        title: formatMessage(`app.record.dialog_title.${task}`),
        initial: record,
        submitLabel: formatMessage("app.record.submit"),
        onSubmit: saveAnnotation,
      });
    const diagnosedIds = listDiagnosedIds(record);
    const state = isAnnotated(record) ? "labelled" : diagnosedIds.length ? "diagnosed" : task;
    return [
      h("strong", formatMessage(`app.record.prompt.${state}`)),
      h(
        "div.row",
        state === "diagnosed" &&
          createButton(
            "",
            () => saveAnnotation({ class_ids: diagnosedIds, values: {} }),
            createIcon("check"),
            formatMessage("app.record.confirm"),
          ),
        createButton("", showDialog, createIcon("edit"), formatMessage(`app.record.edit.${state}`)),
        record.reviewed &&
          createButton(
            ".ghost",
            () => saveAnnotation(EMPTY_ANNOTATION),
            formatMessage("app.record.withdraw"),
          ),
      ),
    ];
  }

  /** @param {SavedResult} record */
  function updateView(record) {
    const { description, badge } = describeRecord(project, record);
    updateHeading(description, badge && h("span.small.muted", badge));
    updateChildren(footer, record, () => createActions(record));
    updateChildren(advice, [record, project.state.classes], () => createAdvice(project.state, record));
  }
  return { element, updateView, resultJson: JSON.stringify(result) };
}
