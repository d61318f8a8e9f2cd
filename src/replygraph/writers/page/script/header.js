// The top of the page: its title and the tools.
import { nextRedo, nextUndo } from "./corrections.js";
import { facts, writtenCount } from "./data.js";
import { byId, fill } from "./dom.js";
import { graph, reviewCount } from "./graph.js";
import { icon } from "./icons.js";
import { chooseFile, ownWork, redo, save, stepName, undo } from "./keeping.js";
import { verdictCount } from "./questions.js";
import { toggleReview } from "./review.js";
import { state, watch } from "./state.js";
import { browserStorage } from "./storage.js";
import { isolated, plain } from "./text.js";
import { counted, number } from "./wording.js";

const THEME = "replygraph:theme";

function switchTheme() {
  const { dataset } = document.documentElement;
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (dataset.theme || usual) === "dark" ? "light" : "dark";
  dataset.theme = theme === usual ? "" : theme; // then it follows the system again
  browserStorage.remember(THEME, dataset.theme);
}

function showCounts() {
  const totals = [counted(writtenCount, "message"), counted(graph.threads.length, "thread")];
  byId("totals").textContent = totals.join(" · ");
  for (const [id, verb, key, step] of [
    ["undo", "Undo", "U", nextUndo()],
    ["redo", "Redo", "Shift+U", nextRedo()],
  ]) {
    byId(id).disabled = !step;
    byId(id).title = step ? `${verb} ${stepName(step)} (${key})` : `${verb} (${key})`;
  }
  const size = reviewCount() + verdictCount();
  fill(byId("corrections"), size > 0 && number(size)).title = ownWork();
}

export function startHeader() {
  const title = facts.title || counted(facts.channels.length, "channel");
  fill(byId("title"), isolated(title));
  document.title = `${plain(title)} · replygraph`;
  document.documentElement.dataset.theme = browserStorage.recall(THEME) ?? "";
  for (const each of document.querySelectorAll("[data-icon]"))
    each.prepend(icon(each.dataset.icon));
  const tools = {
    review: toggleReview,
    undo,
    redo,
    download: save,
    load: chooseFile,
    theme: switchTheme,
  };
  for (const [id, use] of Object.entries(tools)) byId(id).addEventListener("click", use);
  watch(["revision"], showCounts);
  watch(["review"], () => byId("review").setAttribute("aria-pressed", state.review !== null));
}
