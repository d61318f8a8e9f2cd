// The keyboard, and the help that lists it.
import { copyLink } from "./copy_link.js";
import { confirm, pickParent, reset, startThread, takeRunnerUp } from "./correcting.js";
import { byId, el, fill } from "./dom.js";
import { beginSearch, endSearch } from "./filter_bar.js";
import { hidesContext } from "./filters.js";
import { parentsOf, repliesTo } from "./graph.js";
import { pickAnswer, toggleQuestion, toggleSolved } from "./judging.js";
import { chooseFile, redo, save, undo } from "./keeping.js";
import { back } from "./leaving.js";
import { legend } from "./legend.js";
import { log } from "./log.js";
import { inspect, showInContext, showView } from "./navigation.js";
import { openQuestion, stepQuestion } from "./question_list.js";
import { previous, skip, toggleReview } from "./review.js";
import { state } from "./state.js";
import { openThread, stepThread } from "./thread_list.js";
import { tree } from "./tree.js";
import { VIEWS, focusView, inspectorIsSheet } from "./views.js";

const LISTS = { log, tree };

const showHelp = () => byId("help").showModal();

const unfold = () => byId(`${state.view}-${state.selected}`)?.querySelector(".more")?.click();

const isInThreads = () =>
  document.activeElement === byId("thread-list") || state.view === "threads";

function step(direction) {
  if (isInThreads() && !state.pick) stepThread(direction);
  else if (state.view === "questions") stepQuestion(direction);
  else LISTS[state.view].step(direction);
}

function follow(next) {
  if (state.selected !== null && !state.pick) showInContext(next(state.selected)[0]);
}

/** From a thread to its messages, from a match to its context, and from there to its details. */
function enter() {
  if (isInThreads()) {
    openThread();
    focusView();
  } else if (state.view === "questions") {
    openQuestion();
  } else if (state.selected === null) {
    step(1);
  } else if (state.view === "log" && hidesContext(state.filter) && !state.inContext) {
    showInContext(state.selected);
  } else {
    inspect(state.selected);
    LISTS[state.view].reveal();
    byId("inspector").querySelector(".full").focus();
  }
}

function viewBinding([view, { key, about }]) {
  const open = () => {
    showView(view);
    focusView();
  };
  return [key, about, { [key.toLowerCase()]: open }];
}

const DIGITS = Object.fromEntries(
  Array.from({ length: 9 }, (_, index) => [index + 1, () => takeRunnerUp(index)]),
);
// What to show, what it means, and each key's action.
const STEPS = [
  ["↓ ↑", "Next or previous message", { ArrowDown: () => step(1), ArrowUp: () => step(-1) }],
  ["J K", "The same", { j: () => step(1), k: () => step(-1) }],
  ["Enter", "Open a thread, a question, a match or a message’s details", { Enter: enter }],
];
const ON_MESSAGES = [
  [
    "← →",
    "Its parent, or its first reply",
    { ArrowLeft: () => follow(parentsOf), ArrowRight: () => follow(repliesTo) },
  ],
  ["A", "Show all of a long message", { a: unfold }],
  ["C", "Confirm the link", { c: confirm }],
  ["P", "Choose another parent", { p: pickParent }],
  ["1 2 3", "Use a runner-up", DIGITS],
  ["N", "Start a new thread", { n: startThread }],
  ["X", "Reset the link", { x: reset }],
];
const ALSO_ON_QUESTIONS = [
  ["Y", "Copy the link to it", { y: () => copyLink(state.selected) }],
  ["M", "It is a question, or it is not", { m: toggleQuestion }],
  ["E", "Choose the answer to it", { e: pickAnswer }],
  ["V", "It is solved, or it is not", { v: toggleSolved }],
];
const ANYWHERE = [
  ["] [", "Next or previous thread", { "]": () => stepThread(1), "[": () => stepThread(-1) }],
  ["U Shift+U", "Undo or redo", { u: undo, U: redo }],
  ["R", "Review the least sure links", { r: toggleReview }],
  ["S B", "In a review: skip, or go back", { s: skip, b: previous }],
  ...Object.entries(VIEWS)
    .filter(([, { key }]) => key)
    .map(viewBinding),
  ["/", "Search for words, an id, or a thread’s title or #number", { "/": beginSearch }],
  ["D O", "Download your corrections, or load some", { d: save, o: chooseFile }],
  ["Esc", "Go back", { Escape: back }],
  ["?", "This help", { "?": showHelp }],
];
const REPEATING = /^(?:Arrow|[jksb[\]]$)/; // a held key must not confirm a whole review

/** On a keyboard of another script, a letter goes by its place. Caps Lock does not count. */
function keyOf({ key, code, shiftKey }) {
  if (!/^\p{L}$/u.test(key)) return key;
  const letter = /^[a-z]$/i.test(key) ? key : code.replace("Key", "");
  return shiftKey ? letter.toUpperCase() : letter.toLowerCase();
}

/** A key that has nothing to act on is left to the browser, which scrolls with the arrows. */
function bindingsAt(target) {
  const { hasMessages } = VIEWS[state.view];
  const hasRows = hasMessages || state.view === "questions";
  const steps = (hasRows || isInThreads()) && !target.matches(".full, .overview");
  return [
    ...(steps ? STEPS : []),
    ...(hasMessages ? ON_MESSAGES : []),
    ...(hasRows ? ALSO_ON_QUESTIONS : []),
    ...ANYWHERE,
  ];
}

function inSearchBox(key) {
  if (!["Enter", "ArrowDown", "Escape"].includes(key)) return undefined;
  return () => endSearch({ keep: key !== "Escape" });
}

function actionFor(event) {
  const { target, ctrlKey, metaKey, altKey } = event;
  const key = keyOf(event);
  if (byId("help").open || event.isComposing) return undefined;
  if (target === byId("search")) return inSearchBox(key);
  if (target.matches("select, input:not([type=checkbox])")) {
    return key === "Escape" ? focusView : undefined;
  }
  if ((ctrlKey || metaKey) && !altKey)
    return new Map([
      ["z", undo],
      ["Z", redo],
      ["y", redo],
    ]).get(key);
  if (altKey && !"[]".includes(key)) return undefined; // many layouts need it for these
  if (key === "Enter" && state.pick && !target.closest("#mode, #top")) {
    return () => state.pick.take(state.pick.cursor);
  }
  if (key === "Enter" && !target.matches("body, .scroller")) return undefined;
  if (key === "Escape" && target.matches(".full") && !inspectorIsSheet.matches) return focusView;
  if (event.repeat && !REPEATING.test(key)) return undefined;
  return bindingsAt(target).find(([, , actions]) => Object.hasOwn(actions, key))?.[2][key];
}

export function startKeys() {
  addEventListener("keydown", (event) => {
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
  const rows = [...STEPS, ...ON_MESSAGES, ...ALSO_ON_QUESTIONS, ...ANYWHERE].map(
    ([keys, meaning]) => [
      el(
        "dt",
        {},
        keys.split(" ").map((key) => el("kbd", {}, key)),
      ),
      el("dd", {}, meaning),
    ],
  );
  fill(byId("keys"), rows);
  fill(byId("help-legend"), legend());
  byId("show-help").addEventListener("click", showHelp);
  byId("close-help").addEventListener("click", () => byId("help").close());
}
