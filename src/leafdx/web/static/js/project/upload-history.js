// The list of recent uploads, each of which can be undone.

/** @import {Project, ProjectState} from "../types.js" */
import { formatDate, formatMessage } from "../../shared/messages.js";
import { requestJson } from "../api.js";
import { confirmDeletion } from "../dialogs.js";
import { createButton, h, updateChildren } from "../dom.js";

/** @typedef {{id: number, name: string, created: string, added: number, labelled: number}} UploadRecord */

/** @param {Project} project */
export function createUploadHistory(project) {
  const { kind } = project.state;
  const list = h("ul.stack-compact");
  const element = h(
    "details.upload-history",
    { ontoggle: () => updateView(project.state) },
    h("summary", formatMessage("app.history.title")),
    list,
  );

  /** @param {UploadRecord} record */
  function createRow({ id, name, created, added, labelled }) {
    const text = [
      added && formatMessage(`app.history.added.${kind}`, { count: added }),
      labelled && formatMessage("app.history.labelled", { count: labelled }),
      formatMessage("app.irreversible"),
    ];
    const undoUpload = () =>
      confirmDeletion(
        formatMessage("app.history.undo_title", { name }),
        text.filter(Boolean).join(" "),
        formatMessage("app.history.undo"),
        () => project.sendChange("DELETE", `/uploads/${id}`),
      );
    const details = `${formatMessage(`app.count.${kind}`, { count: added + labelled })} · ${formatDate(new Date(created))}`;
    return h(
      "li.row.title",
      h("span.grow", h("strong", name), h("span.filename", details)),
      createButton("", undoUpload, formatMessage("app.history.undo")),
    );
  }

  /** @param {ProjectState} state */
  async function updateView(state) {
    element.hidden = !state.examples && !state.unlabelled;
    if (!element.open) return;
    /** @type {UploadRecord[]} */
    const records = await requestJson("GET", `${project.apiPath}/uploads`);
    updateChildren(list, records, () =>
      records.length ? records.map(createRow) : h("li.small.muted", formatMessage("app.history.empty")),
    );
  }
  return { element, updateView };
}
