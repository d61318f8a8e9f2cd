// The list of questions, each with its status, its wait and its best answer.
import { channelLabel } from "./channel_names.js";
import { ABSENT, facts, record } from "./data.js";
import { byId, el, fill } from "./dom.js";
import { faultOf } from "./filters.js";
import { icon } from "./icons.js";
import { hueOf } from "./message_row.js";
import { amongQuestions, showing } from "./navigation.js";
import { QUESTION_ORDERS, inOrder, questionsFound } from "./question_choices.js";
import { STATUSES } from "./question_corrections.js";
import { LABELS, absentAnswer, answerBadge, statusBadge, waitLabel } from "./question_label.js";
import { allQuestions, helpWith } from "./questions.js";
import { state, update, watch } from "./state.js";
import { author, excerpt, isolated } from "./text.js";
import { focusView } from "./views.js";
import { VirtualList } from "./virtual_list.js";
import { moment, number } from "./wording.js";

const CHOICES = ["filter", "status", "questionOrder", "helper"];

let isStale = true; // it is made only when it is looked at
let shownFor = [];
let lastIndex; // of the selected question, which a verdict can take out of the list

const helpOf = (question) => helpWith(question).find(({ person }) => person === state.helper);

function open(question, position) {
  update({ ...showing(position, { inContext: true }), question, sheet: false });
  focusView();
}

function answerLine(question) {
  const answer = helpOf(question) ?? question.best;
  if (!answer) return null;
  const more = question.answers.length - 1;
  const isHere = answer.position !== ABSENT;
  const click = (event) => {
    event.stopPropagation();
    open(question.position, answer.position);
  };
  return el(
    "div",
    { class: "answer", click: isHere && click },
    el(
      "header",
      {},
      isHere ? author(answer.position) : el("span", {}, absentAnswer(answer)),
      answerBadge(answer),
      more > 0 && `and ${number(more)} more`,
    ),
    isHere && el("p", { dir: "auto" }, excerpt(answer.position)),
  );
}

function render(question, index) {
  const { position } = question;
  const { time } = record(position);
  const attributes = {
    id: `question-${position}`,
    class: "question",
    role: "option",
    "data-position": position,
    "data-hue": hueOf(position),
    "aria-selected": String(position === state.selected),
    "aria-posinset": index + 1,
    "aria-setsize": list.items.length,
    click: () => open(position, position),
  };
  const header = el(
    "header",
    {},
    author(position),
    time != null && el("time", {}, moment(time)),
    state.filter.channel === null && facts.channels.length > 1 && channelLabel(position),
    el("span", { class: "status" }, statusBadge(question), waitLabel(question)),
  );
  return el(
    "div",
    attributes,
    header,
    el("p", { dir: "auto" }, excerpt(position)),
    answerLine(question),
  );
}

function showActive() {
  const row = list.rows.querySelector("[aria-selected=true]");
  if (row) list.scroller.setAttribute("aria-activedescendant", row.id);
  else list.scroller.removeAttribute("aria-activedescendant");
}

const list = new VirtualList(byId("questions"), { rowHeight: 96, render, drawn: showActive });

const selectedIndex = () => list.items.findIndex(({ position }) => position === state.selected);

function showControls(questions) {
  for (const button of byId("statuses").children) {
    const own = button.dataset.status ?? null;
    const count = questions.filter(({ status }) => own === null || status === own).length;
    fill(button, LABELS[own] ?? "All", el("b", {}, number(count)));
    button.setAttribute("aria-pressed", own === state.status);
  }
  byId("question-order").value = state.questionOrder;
  const helper = state.helper !== null && ["Answers by ", isolated(facts.people[state.helper])];
  fill(byId("helper"), el("span", {}, helper), icon("close")).hidden = !helper;
}

function makeList() {
  const questions = questionsFound(state.filter).filter(
    (own) => state.helper === null || helpOf(own),
  );
  showControls(questions);
  const wanted = questions.filter(({ status }) => [null, status].includes(state.status));
  const cause = allQuestions().length > 0 ? "No question matches." : "No question was found.";
  fill(byId("no-questions"), faultOf(state.filter) ?? cause).hidden = wanted.length > 0;
  const isSameChoice = CHOICES.every((key, index) => state[key] === shownFor[index]);
  list.setItems(inOrder(wanted, state.questionOrder), isSameChoice ? list.anchor : undefined);
  [isStale, shownFor] = [false, CHOICES.map((key) => state[key])];
  if (!isSameChoice) lastIndex = undefined;
}

function show(changed) {
  isStale ||= [...CHOICES, "revision"].some((key) => changed.has(key));
  if (state.view !== "questions") return;
  if (isStale) makeList();
  else if (changed.has("view")) list.redraw();
  list.forEachRow((row, own) => row.setAttribute("aria-selected", own.position === state.selected));
  const index = selectedIndex();
  if (index >= 0) lastIndex = index;
  if (index >= 0 && changed.has("focus")) list.reveal(index);
  showActive();
}

export function stepQuestion(direction) {
  const own = selectedIndex();
  // Where the selected question has left the list, the next one has its index now.
  const afterGap = lastIndex === undefined ? list.anchor.index : lastIndex + Math.min(direction, 0);
  const question = list.items[own < 0 ? afterGap : own + direction];
  if (question) update(amongQuestions(question.position), "step");
}

/** The marked question, or else the topmost. */
export function openQuestion() {
  const question = list.items[selectedIndex()] ?? list.items[list.anchor.index];
  if (question) open(question.position, question.position);
}

export function startQuestionList() {
  const button = (status) =>
    el("button", { "data-status": status, click: () => update({ status }) });
  fill(byId("statuses"), [null, ...STATUSES].map(button));
  const options = Object.entries(QUESTION_ORDERS).map(([value, [label]]) =>
    el("option", { value }, label),
  );
  fill(byId("question-order"), options).addEventListener("change", ({ target }) => {
    update({ questionOrder: target.value });
  });
  byId("helper").addEventListener("click", () => update({ helper: null }));
  watch([...CHOICES, "revision", "view", "selected", "focus"], show);
}
