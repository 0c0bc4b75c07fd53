// The project list, and project creation.

/** @import {ProjectSummary} from "../types.js" */
import { formatMessage } from "../../shared/messages.js";
import { requestJson } from "../api.js";
import { createField, createNameInput, createRadioGroup, showFormDialog } from "../dialogs.js";
import { createButton, createEmptyState, createIcon, h } from "../dom.js";

/** @param {string} id */
export const getProjectApiPath = (id) => `/api/projects/${encodeURIComponent(id)}`;

/**
 * @param {string} id
 * @param {string} tab
 */
export const getProjectHash = (id, tab) => `#/projects/${encodeURIComponent(id)}/${tab}`;

/**
 * @param {string} name
 * @param {string[]} values The first is the default.
 */
function createProjectOptions(name, values) {
  const options = values.map((value) => [
    value,
    formatMessage(`app.new_project.${value}.title`),
    formatMessage(`app.new_project.${value}.hint`),
  ]);
  return createRadioGroup(formatMessage(`app.new_project.${name}.legend`), name, options, values[0]);
}

async function showNewProjectDialog() {
  const project = await showFormDialog({
    title: formatMessage("app.projects.new"),
    body: [
      createField(
        formatMessage("app.field.name"),
        createNameInput("", formatMessage("app.new_project.placeholder")),
        formatMessage("app.new_project.name_hint"),
      ),
      createProjectOptions("kind", ["photos", "spectra"]),
      createProjectOptions("task", ["classes", "traits"]),
    ],
    submitLabel: formatMessage("app.new_project.submit"),
    onSubmit: (values) => requestJson("POST", "/api/projects", values),
  });
  if (project) location.hash = getProjectHash(project.id, "teach");
}

/** @param {string} classSelector */
export function createNewProjectButton(classSelector, label = formatMessage("app.projects.new")) {
  return createButton(classSelector, showNewProjectDialog, createIcon("plus"), label);
}

/** @param {ProjectSummary} project */
function createProjectLink({ id, name, kind, task, classes, examples, cover, problem }) {
  if (problem) {
    return h(
      "div.card.project-link",
      h("span.cover", createIcon("warning")),
      h("span.grow", h("strong", name), h("span.small.muted", problem)),
    );
  }
  const isTraits = task === "traits";
  const contents = [
    formatMessage(isTraits ? "app.new_project.traits.title" : "app.count.classes", { count: classes }),
    formatMessage(`app.count.${kind}`, { count: examples }),
  ];
  return h(
    "a.card.project-link",
    { href: getProjectHash(id, (isTraits || classes > 1) && examples ? "diagnose" : "teach") },
    cover
      ? h("img.cover", { src: `${getProjectApiPath(id)}/items/${cover}/preview`, alt: "" })
      : h("span.cover", createIcon(kind)),
    h("span.grow", h("strong", name), h("span.small.muted", contents.join(", "))),
  );
}

/** @param {ProjectSummary[]} projects */
export function createProjectList(projects) {
  return h(
    "ul.project-list",
    projects.map((project) => h("li", createProjectLink(project))),
  );
}

export async function loadProjectListPage() {
  const projects = await requestJson("GET", "/api/projects");
  const title = formatMessage("app.navigation.projects");
  document.title = `${title} · leafdx`;
  const newButton = createNewProjectButton(".primary");
  const element = h(
    "div.stack",
    h("header.row.spread", h("h1", title), projects.length > 0 && newButton),
    projects.length
      ? createProjectList(projects)
      : createEmptyState(
          "photos",
          formatMessage("app.projects.empty_title"),
          formatMessage("app.projects.empty_text"),
          newButton,
        ),
  );
  return { element };
}
