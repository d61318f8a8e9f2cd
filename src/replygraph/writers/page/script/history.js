// Keeps the address and the state the same, so that Back, Forward and a reload keep the place.
import { fragmentOf, hasAddress, placeAt } from "./address.js";
import { facts, isSame } from "./data.js";
import { log } from "./log.js";
import { AT_FIRST, BOOKMARKS, PASSING, state, update, watch } from "./state.js";
import { cut, isolated } from "./text.js";
import { toast } from "./toast.js";

// Browsers refuse more than 100 changes of address in 10 seconds, and a held key makes more.
const [MOST_WRITES, PERIOD_MS] = [50, 10_000];
const REST_MS = 250;

let shown; // the fragment that stands for the state in the current entry
let lastGesture;
let needsEntry = false;
let writes = [];
let resting;

function write({ atRest }) {
  const { origin, match, question, view } = state;
  const scrolledTo = atRest && view === "log" ? log.top : null;
  const entry = {
    fingerprint: facts.fingerprint,
    bookmarks: { origin, match, question, scrolledTo },
  };
  const fragment = fragmentOf(state);
  // An address that names what the page lacks stays as it was typed, until the user moves.
  const address = fragment === shown ? location.href : location.href.split("#")[0] + fragment;
  history[needsEntry ? "pushState" : "replaceState"](entry, "", address.replace(/#$/, ""));
  [shown, needsEntry] = [fragment, false];
  writes.push(performance.now());
}

function writeAtRest() {
  clearTimeout(resting);
  resting = setTimeout(() => state.pick || write({ atRest: true }), REST_MS);
}

function onChange(_, gesture) {
  if (state.pick || fragmentOf(state) === shown) return;
  needsEntry ||= gesture === undefined || gesture !== lastGesture;
  lastGesture = gesture;
  writes = writes.filter((time) => time > performance.now() - PERIOD_MS);
  if (writes.length < MOST_WRITES) write({ atRest: false });
  writeAtRest();
}

function sayLacking(lacking) {
  const names = lacking.map(([name, text], index) => [
    index > 0 && ", ",
    [`${name} “`, isolated(cut(text, 80)), "”"],
  ]);
  toast(["The address names what is not on this page: ", names, "."], { warning: true });
}

/** Takes the state from the address. It can run before any part of the page is shown. */
export function followAddress() {
  if (!hasAddress) return;
  const { place, lacking } = placeAt(location.hash);
  // An equal filter keeps its identity, and so the lists their places.
  if (isSame(place.filter, state.filter)) place.filter = state.filter;
  // A page that was made anew has other messages at the same positions.
  const isOwn = history.state?.fingerprint === facts.fingerprint;
  const bookmarks = isOwn ? history.state.bookmarks : {};
  clearTimeout(resting);
  [shown, needsEntry, lastGesture] = [fragmentOf(place), false, undefined];
  update({ ...PASSING, ...BOOKMARKS, ...bookmarks, ...place, focus: state.focus + 1 });
  if (lacking.length > 0) sayLacking(lacking);
}

export function startHistory() {
  if (!hasAddress) return;
  history.scrollRestoration = "manual";
  addEventListener("popstate", followAddress);
  log.list.scroller.addEventListener("rest", writeAtRest);
  watch([...Object.keys(AT_FIRST), "pick"], onChange);
}
