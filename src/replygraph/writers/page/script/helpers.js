// The people by the help that they gave. A test compares them with questions/people.py.
import { NOBODY, about, facts, isSystem } from "./data.js";
import { el } from "./dom.js";
import { passing } from "./filters.js";
import { showAnswersBy } from "./navigation.js";
import { questionsFound } from "./question_choices.js";
import { helpWith } from "./questions.js";
import { state } from "./state.js";
import { isolated, plain } from "./text.js";
import { counted, duration, number } from "./wording.js";

const FIRST_ROWS = 15;
const MORE_ROWS = 200;
const HEADINGS = [
  "Person",
  "Answers",
  "Solved",
  "People helped",
  "Usually after",
  "Asked",
  "Messages",
];

let mostRows = FIRST_ROWS;

function tallies(filter) {
  const byPerson = new Map();
  const of = (person) => {
    if (!byPerson.has(person)) {
      byPerson.set(person, {
        person,
        messages: 0,
        asked: 0,
        answers: 0,
        solved: 0,
        helped: new Set(),
        waits: [],
      });
    }
    return byPerson.get(person);
  };
  for (const position of passing(filter))
    if (!isSystem(position)) of(about.person[position]).messages += 1;
  for (const question of questionsFound(filter)) {
    const asker = about.person[question.position];
    of(asker).asked += 1;
    for (const { person, wait } of helpWith(question)) {
      const own = of(person);
      own.answers += 1;
      if (question.status === "solved" && person === question.best.person) own.solved += 1;
      if (asker !== NOBODY) own.helped.add(asker);
      if (wait !== null) own.waits.push(wait);
    }
  }
  byPerson.delete(NOBODY);
  return [...byPerson.values()].sort(
    (a, b) => b.answers - a.answers || b.solved - a.solved || b.messages - a.messages,
  );
}

function median(values) {
  const [sorted, middle] = [values.toSorted((a, b) => a - b), (values.length - 1) / 2];
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

function row({ person, messages, asked, answers, solved, helped, waits }, choose) {
  const name = facts.people[person];
  const label = `${counted(answers, "answer")} by ${plain(name)}`;
  const toAnswers = {
    class: "answers",
    title: `Show the ${label}`,
    "aria-label": label,
    click: () => showAnswersBy(person),
  };
  const cells = [
    el("button", { click: () => choose(person) }, isolated(name)),
    answers > 0 ? el("button", toAnswers, number(answers)) : "0",
    ...[solved, helped.size].map(number),
    waits.length > 0 && duration(median(waits)),
    ...[asked, messages].map(number),
  ];
  return el(
    "tr",
    {},
    cells.map((cell) => el("td", {}, cell)),
  );
}

/** A chosen person has the only row. `choose(person)` is for a click on a name. */
export function helpers(choose) {
  const { person } = state.filter;
  const all = tallies({ ...state.filter, person: null }).filter((own) =>
    [null, own.person].includes(person),
  );
  if (all.length === 0) return null;
  const rows = (from) => all.slice(from, mostRows).map((own) => row(own, choose));
  const body = el("tbody", {}, rows(0));
  const showMore = () => {
    const first = mostRows;
    mostRows += MORE_ROWS;
    body.append(...rows(first));
    body.rows[first].querySelector("button").focus();
    more.hidden = all.length <= mostRows;
  };
  const more = el(
    "button",
    { class: "more-people", hidden: all.length <= mostRows && "", click: showMore },
    `More of the ${number(all.length)} people`,
  );
  const head = el(
    "thead",
    {},
    el(
      "tr",
      {},
      HEADINGS.map((text) => el("th", {}, text)),
    ),
  );
  return [
    el("h2", {}, "Who helps"),
    el("p", { class: "hint" }, "By their answers to other people’s questions. Guesses count too."),
    el("table", { id: "helpers" }, head, body),
    more,
  ];
}
