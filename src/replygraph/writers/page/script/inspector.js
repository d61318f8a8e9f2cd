// The selected message: its link, evidence, runners-up and question, and the ways to correct them.
import { channelLabel } from "./channel_names.js";
import { copyButton } from "./copy_link.js";
import {
  canConfirm,
  canCorrect,
  canPick,
  confirm,
  pickParent,
  reset,
  setParent,
  startThread,
} from "./correcting.js";
import { ABSENT, START, UNKNOWN, about, colouringOf, facts, isGuess, record } from "./data.js";
import { byId, el, fill } from "./dom.js";
import { evidence } from "./evidence.js";
import { hidesContext } from "./filters.js";
import {
  graph,
  isOpen,
  isThreadGiven,
  parentOf,
  parentsOf,
  repliesTo,
  runnersUp,
} from "./graph.js";
import { icon } from "./icons.js";
import { action, quote, section } from "./inspector_parts.js";
import { closeInspector } from "./leaving.js";
import { pillOf } from "./link_label.js";
import { avatar, hueOf } from "./message_row.js";
import { showInContext } from "./navigation.js";
import { overview } from "./overview.js";
import { asAnswer, asQuestion } from "./question_details.js";
import { isQuestion } from "./questions.js";
import { state, watch } from "./state.js";
import { author, isolated, messageText } from "./text.js";
import { counted, fullTime, percent } from "./wording.js";

const LONGEST_TEXT = 5000;
const MOST_REPLIES = 12;
const NUMBERED = 9;
const WITH_ENTER = { "aria-keyshortcuts": "Enter" };
const NO_CHOICES = "These links came without runners-up. For those, run view with --model default.";
const GIVEN_THREAD = "The input states the thread, so the model chose within it.";

function noParent(position, parent) {
  if (parent === START) return [icon("start"), "Starts a thread"];
  if (parent === ABSENT) return [icon("reply"), "A message that is not on this page"];
  return graph.dropped.has(position)
    ? "Unknown: a correction put the inferred parent in another thread."
    : "Unknown: no link was made.";
}

function card(position, parent, ...aside) {
  const content =
    parent >= 0
      ? [quote(parent), evidence(position, parent)]
      : el("p", { class: "no-parent" }, noParent(position, parent));
  const attributes = { class: "card", "data-hue": parent >= 0 ? hueOf(parent) : "none" };
  return el("div", attributes, el("div", {}, content), aside);
}

function runnerUp(position, [parent, probability], index) {
  const key = index < NUMBERED && String(index + 1);
  const take = action("Use", key, () => setParent(parent), { disabled: parent === ABSENT && "" });
  const chance = probability != null && el("b", {}, percent(probability));
  return card(position, parent, el("div", { class: "odds" }, chance, take));
}

function actions(position) {
  const unless = (isPossible) => ({ disabled: !isPossible && "" });
  const isSettledStart = parentOf(position) === START && !isOpen(position);
  return el(
    "div",
    { class: "actions" },
    graph.decisions.has(position)
      ? action("Reset", "X", reset)
      : action("Confirm", "C", confirm, { class: "primary", ...unless(canConfirm()) }),
    action("Other parent", "P", pickParent, unless(canPick())),
    action("New thread", "N", startThread, unless(!isSettledStart)),
  );
}

function link(position) {
  const first = parentOf(position);
  const parents = [first, ...parentsOf(position).filter((parent) => parent !== first)];
  const others = runnersUp(position);
  return [
    section(
      [first === START || first === UNKNOWN ? "Link" : "Replies to", pillOf(position)],
      parents.map((parent) => card(position, parent)),
      isThreadGiven(position) &&
        isGuess(position) &&
        isOpen(position) &&
        el("p", { class: "hint" }, GIVEN_THREAD),
    ),
    isGuess(position) && !about.choices[position] && el("p", { class: "hint" }, NO_CHOICES),
    others.length > 0 &&
      section(
        "Runners-up",
        others.map((choice, index) => runnerUp(position, choice, index)),
      ),
  ];
}

function replies(position) {
  const all = repliesTo(position);
  const cards = all
    .slice(0, MOST_REPLIES)
    .map((reply) => el("div", { class: "card", "data-hue": hueOf(reply) }, quote(reply)));
  const rest = all.length > MOST_REPLIES && el("p", { class: "hint" }, "The tree shows them all.");
  return all.length > 0 && section(counted(all.length, "reply", "replies"), cards, rest);
}

function topicAndRole(position) {
  const [topic, role] = colouringOf(position);
  const row = (name, index, lists) =>
    index != null && [
      el("dt", { class: name.toLowerCase() }, `${name} ${index}`),
      el("dd", {}, isolated(lists[index].join(", "))),
    ];
  const rows = [row("Topic", topic, facts.topics), row("Role", role, facts.roles)];
  return role != null && el("dl", { class: "latent" }, rows);
}

function subject(position) {
  const { id, time } = record(position);
  const place = [facts.channels.length > 1 && [channelLabel(position), " · "], "id "];
  const [opener] = graph.threadOf[position].written;
  const isAlone = hidesContext(state.filter) && !state.inContext && state.view === "log";
  return el(
    "div",
    { class: "subject", "data-hue": hueOf(position) },
    el(
      "header",
      {},
      avatar(position),
      el("div", {}, author(position), el("small", {}, fullTime(time))),
      el("button", { class: "quiet", "aria-label": "Close", click: closeInspector }, icon("close")),
    ),
    el("div", { class: "full", tabindex: 0 }, messageText(position, LONGEST_TEXT)),
    el("small", { class: "place" }, place, isolated(id)),
    topicAndRole(position),
    el(
      "div",
      { class: "ways" },
      isAlone && action("Show in context", "↵", () => showInContext(position), WITH_ENTER),
      copyButton("Copy link", position),
      opener !== undefined && copyButton("Copy link to thread", opener, "tree"),
    ),
  );
}

/** Most messages are no question, and there the offer to call one so comes last. */
function sections(position) {
  if (!canCorrect()) return replies(position);
  if (state.view === "questions") return [asQuestion(position), asAnswer(position)];
  const others = [link(position), asAnswer(position), replies(position)];
  return isQuestion(position) ? [asQuestion(position), others] : [others, asQuestion(position)];
}

function details(position) {
  const content = el("div", { class: "details" }, subject(position), sections(position));
  return [content, canCorrect() && state.view !== "questions" && actions(position)];
}

export function startInspector() {
  watch(["selected", "revision", "filter", "inContext", "colours", "view"], () => {
    fill(byId("inspector"), state.selected === null ? overview() : details(state.selected));
  });
}
