// The page frame, and the router for #/, #/projects, #/projects/ID/TAB and /docs.

/** @import {Page} from "./types.js" */
import { createLanguageSwitch } from "../shared/language-switch.js";
import { formatMessage, loadMessages } from "../shared/messages.js";
import { requireUserFacingError } from "./api.js";
import { loadApiPage } from "./api-page.js";
import { clearToasts } from "./dialogs.js";
import { createButton, createEmptyState, h, setChildren } from "./dom.js";
import { loadHomePage } from "./home/home-page.js";
import { loadProjectListPage } from "./project/project-list.js";
import { loadProjectPage } from "./project/project-page.js";

const MESSAGE_AREAS = ["app", "measure", "summary"];
const SECTIONS = {
  diagnose: { href: "/#/", loadPage: loadHomePage },
  projects: { href: "/#/projects", loadPage: loadProjectListPage },
  api: { href: "/docs", loadPage: loadApiPage },
};
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const navigation = h("nav");
/** @type {{projectId?: string, controller: AbortController, page?: Page} | undefined} */
let currentVisit;

/** @param {string} currentSection */
function renderNavigation(currentSection) {
  navigation.ariaLabel = formatMessage("app.navigation.label");
  setChildren(
    navigation,
    Object.entries(SECTIONS).map(([name, { href }]) =>
      h(
        "a",
        { href, "aria-current": name === currentSection && "page" },
        formatMessage(`app.navigation.${name}`),
      ),
    ),
  );
}

/** @param {string} message */
function createErrorPage(message) {
  const retryButton = createButton(".primary", renderRoute, formatMessage("app.action.retry"));
  const projectsLink = h("a.button", { href: "/#/projects" }, formatMessage("app.page_error.projects"));
  return {
    element: createEmptyState(
      "warning",
      formatMessage("app.page_error.title"),
      message,
      h("div.row", retryButton, projectsLink),
    ),
  };
}

async function renderRoute() {
  const [, path, projectId, tab] = location.hash.split("/");
  if (projectId && projectId === currentVisit?.projectId && currentVisit.page?.showTab)
    return currentVisit.page.showTab(tab);
  const isInitialLoad = !currentVisit;
  currentVisit?.controller.abort();
  const controller = new AbortController();
  currentVisit = { projectId, controller };
  const section = location.pathname === "/docs" ? "api" : path ? "projects" : "diagnose";
  renderNavigation(section);
  document.title = "leafdx";
  const loading = projectId
    ? loadProjectPage(decodeURIComponent(projectId), tab, controller.signal)
    : SECTIONS[section].loadPage(controller.signal);
  const page = await loading.catch((error) => createErrorPage(requireUserFacingError(error).message));
  if (controller.signal.aborted) return;
  currentVisit.page = page;
  clearToasts();
  setChildren(main, page.element);
  scrollTo(0, 0);
  if (!isInitialLoad) main.focus({ preventScroll: true });
}

await loadMessages(...MESSAGE_AREAS.map((area) => new URL(`../messages/${area}`, import.meta.url)));
document.querySelector(".site-header")?.append(navigation);
main.after(h("footer.site-footer", createLanguageSwitch()));
addEventListener("hashchange", renderRoute);
await renderRoute();
