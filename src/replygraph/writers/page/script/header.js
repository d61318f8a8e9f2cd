// The top of the page: its title, the views and the tools.
import { redo, save, undo } from "./correcting.js";
import { canRedo, canUndo } from "./corrections.js";
import { facts, writtenCount } from "./data.js";
import { byId, fill } from "./dom.js";
import { graph, reviewCount } from "./graph.js";
import { icon } from "./icons.js";
import { showView } from "./navigation.js";
import { toggleReview } from "./review.js";
import { state, watch } from "./state.js";
import { recall, remember } from "./storage.js";
import { isolated, plain } from "./text.js";
import { counted, number } from "./wording.js";

const THEME = "replygraph:theme";

function switchTheme() {
  const { dataset } = document.documentElement;
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (dataset.theme || usual) === "dark" ? "light" : "dark";
  dataset.theme = theme === usual ? "" : theme; // then it follows the system again
  remember(THEME, dataset.theme);
}

function showCounts() {
  const totals = [counted(writtenCount, "message"), counted(graph.threads.length, "thread")];
  byId("totals").textContent = totals.join(" · ");
  byId("undo").disabled = !canUndo();
  byId("redo").disabled = !canRedo();
  const size = reviewCount();
  fill(byId("corrections"), size > 0 && number(size)).title = `${counted(size, "link")} of yours`;
}

function showLayout() {
  const { dataset } = byId("app");
  dataset.view = state.view;
  dataset.inspecting = state.selected !== null && !state.pick;
  dataset.picking = state.pick !== null;
  for (const button of byId("views").children) {
    button.setAttribute("aria-pressed", button.dataset.view === state.view);
  }
  byId("review").setAttribute("aria-pressed", state.review !== null);
}

export function startHeader() {
  const title = facts.title || counted(facts.channels.length, "channel");
  fill(byId("title"), isolated(title));
  document.title = `${plain(title)} · replygraph`;
  document.documentElement.dataset.theme = recall(THEME) ?? "";
  for (const each of document.querySelectorAll("[data-icon]"))
    each.prepend(icon(each.dataset.icon));
  const tools = { review: toggleReview, undo, redo, download: save, theme: switchTheme };
  for (const [id, use] of Object.entries(tools)) byId(id).addEventListener("click", use);
  for (const button of byId("views").children) {
    button.addEventListener("click", () => showView(button.dataset.view));
  }
  // The list of threads is a view of its own only while it has no column.
  matchMedia("(min-width: 760px)").addEventListener("change", ({ matches }) => {
    if (matches && state.view === "threads") showView("log");
  });
  watch(["links"], showCounts);
  watch(["view", "selected", "pick", "review"], showLayout);
}
