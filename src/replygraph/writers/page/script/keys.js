// The keyboard, and the help that lists it.
import {
  confirm,
  pickParent,
  redo,
  reset,
  save,
  setParent,
  startThread,
  takeRunnerUp,
  undo,
} from "./correcting.js";
import { byId, el, fill } from "./dom.js";
import { applySearch } from "./filter_bar.js";
import { parentsOf, repliesTo } from "./graph.js";
import { legend } from "./legend.js";
import { log } from "./log.js";
import { back, select, showView } from "./navigation.js";
import { previous, skip, toggleReview } from "./review.js";
import { state } from "./state.js";
import { stepThread } from "./thread_list.js";
import { tree } from "./tree.js";

const showHelp = () => byId("help").showModal();

const unfold = () => byId(`${state.view}-${state.selected}`)?.querySelector(".more")?.click();

function step(direction) {
  const inThreads = document.activeElement === byId("thread-list") && !state.pick;
  if (inThreads) stepThread(direction);
  else (state.view === "tree" ? tree : log).step(direction);
}

function follow(next) {
  if (state.selected !== null && !state.pick) select(next(state.selected)[0]);
}

const DIGITS = Object.fromEntries(
  Array.from({ length: 9 }, (_, index) => [index + 1, () => takeRunnerUp(index)]),
);
// What to show, what it means, and each key's action.
const BINDINGS = [
  ["↓ ↑", "Next or previous message", { ArrowDown: () => step(1), ArrowUp: () => step(-1) }],
  ["J K", "The same", { j: () => step(1), k: () => step(-1) }],
  [
    "← →",
    "Its parent, or its first reply",
    { ArrowLeft: () => follow(parentsOf), ArrowRight: () => follow(repliesTo) },
  ],
  ["] [", "Next or previous thread", { "]": () => stepThread(1), "[": () => stepThread(-1) }],
  ["A", "Show all of a long message", { a: unfold }],
  ["C", "Confirm the link", { c: confirm }],
  ["P", "Choose another parent", { p: pickParent }],
  ["1 2 3", "Use a runner-up", DIGITS],
  ["N", "Start a new thread", { n: startThread }],
  ["X", "Reset the link", { x: reset }],
  ["U Shift+U", "Undo or redo", { u: undo, U: redo }],
  ["R", "Review the least sure links", { r: toggleReview }],
  ["S B", "In a review: skip, or go back", { s: skip, b: previous }],
  [
    "L T W",
    "Log, tree, or who answers whom",
    { l: () => showView("log"), t: () => showView("tree"), w: () => showView("people") },
  ],
  ["/", "Search", { "/": () => byId("search").select() }],
  ["D", "Download", { d: save }],
  ["Esc", "Go back", { Escape: back }],
  ["?", "This help", { "?": showHelp }],
];
const ACTIONS = new Map(BINDINGS.flatMap(([, , actions]) => Object.entries(actions)));
const REPEATING = /^(?:Arrow|[jksb[\]]$)/; // a held key must not confirm a whole review

/** On a keyboard of another script, a letter goes by its place. Caps Lock does not count. */
function keyOf({ key, code, shiftKey }) {
  if (!/^\p{L}$/u.test(key)) return key;
  const letter = /^[a-z]$/i.test(key) ? key : code.replace("Key", "");
  return shiftKey ? letter.toUpperCase() : letter.toLowerCase();
}

function leaveSearch(key) {
  if (!["Enter", "ArrowDown", "Escape"].includes(key)) return undefined;
  return () => {
    if (key === "Escape") byId("search").value = "";
    applySearch();
    byId("log").focus();
    if (key !== "Escape" && !state.pick) select(log.list.items[0]);
  };
}

function actionFor(event) {
  const { target, ctrlKey, metaKey, altKey } = event;
  const key = keyOf(event);
  if (byId("help").open || event.isComposing) return undefined;
  if (target === byId("search")) return leaveSearch(key);
  if (target.matches("select, input:not([type=checkbox])")) return undefined;
  if ((ctrlKey || metaKey) && !altKey)
    return new Map([
      ["z", undo],
      ["Z", redo],
      ["y", redo],
    ]).get(key);
  if (altKey && !"[]".includes(key)) return undefined; // many layouts need it for these
  if (key === "Enter" && state.pick && !target.closest("#mode, #top")) {
    return () => setParent(state.pick.cursor);
  }
  return event.repeat && !REPEATING.test(key) ? undefined : ACTIONS.get(key);
}

export function startKeys() {
  addEventListener("keydown", (event) => {
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
  const rows = BINDINGS.map(([keys, meaning]) => [
    el(
      "dt",
      {},
      keys.split(" ").map((key) => el("kbd", {}, key)),
    ),
    el("dd", {}, meaning),
  ]);
  fill(byId("keys"), rows);
  fill(byId("help-legend"), legend());
  byId("show-help").addEventListener("click", showHelp);
  byId("close-help").addEventListener("click", () => byId("help").close());
}
