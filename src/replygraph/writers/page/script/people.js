// The view of people: who helps, and who replies to whom, among the messages that the filter finds.
import { NOBODY, about, facts, isSystem } from "./data.js";
import { byId, el, fill } from "./dom.js";
import { faultOf, passing } from "./filters.js";
import { parentsOf } from "./graph.js";
import { helpers } from "./helpers.js";
import { setFilter } from "./navigation.js";
import { peoplePicture } from "./people_picture.js";
import { state, watch } from "./state.js";
import { isolated } from "./text.js";
import { counted, number } from "./wording.js";

const MOST_PEOPLE = 16;
const MOST_ROWS = 50;

/** As { from, to, count }, largest first. A chosen person counts at either end. */
function countPairs() {
  const { person } = state.filter;
  const pairs = new Map();
  for (const position of passing({ ...state.filter, person: null })) {
    for (const parent of parentsOf(position)) {
      const [from, to] = [about.person[position], about.person[parent]];
      if (from === to || from === NOBODY || to === NOBODY || isSystem(position)) continue;
      if (person !== null && from !== person && to !== person) continue;
      const key = from * facts.people.length + to;
      if (!pairs.has(key)) pairs.set(key, { from, to, count: 0 });
      pairs.get(key).count += 1;
    }
  }
  return [...pairs.values()].sort((a, b) => b.count - a.count);
}

/** Each person's replies, given and received, the busiest first. */
function countPeople(pairs) {
  const totals = new Map();
  for (const { from, to, count } of pairs) {
    for (const person of [from, to]) totals.set(person, (totals.get(person) ?? 0) + count);
  }
  return [...totals].sort((a, b) => b[1] - a[1]);
}

/** Those of the largest pairs, so that everyone in the picture has an arrow. */
function closestPeople(pairs) {
  let people = new Set();
  for (const { from, to } of pairs) {
    if (people.size === MOST_PEOPLE) break;
    const more = new Set([...people, from, to]);
    if (more.size <= MOST_PEOPLE) people = more;
  }
  return people;
}

const choose = (person) => setFilter({ person: person === state.filter.person ? null : person });

function table(pairs) {
  const name = (person) =>
    el("td", {}, el("button", { click: () => choose(person) }, isolated(facts.people[person])));
  const rows = pairs.slice(0, MOST_ROWS).map(({ from, to, count }) => {
    const bar = el("span", { class: "share" });
    bar.style.width = `${(75 * count) / pairs[0].count}%`;
    return el("tr", {}, name(from), name(to), el("td", {}, bar, number(count)));
  });
  const headings = ["Who", "replies to whom", "Replies"].map((text) => el("th", {}, text));
  const more =
    pairs.length > MOST_ROWS && `The first ${MOST_ROWS} of ${number(pairs.length)} pairs`;
  const head = el("thead", {}, el("tr", {}, headings));
  return el("table", { id: "pairs" }, more && el("caption", {}, more), head, el("tbody", {}, rows));
}

function replies() {
  const pairs = countPairs();
  if (pairs.length === 0) {
    const cause = facts.people.length
      ? "Nobody replies to anybody else here."
      : "No author is known.";
    return el("p", { class: "nothing" }, faultOf(state.filter) ?? cause);
  }
  const people = countPeople(pairs);
  const seated = closestPeople(pairs);
  const totals = new Map(people.filter(([person]) => seated.has(person)));
  const drawn = pairs.filter(({ from, to }) => seated.has(from) && seated.has(to));
  const everyone = counted(people.length, "person", "people");
  const who =
    people.length > seated.size
      ? `The ${seated.size} in the largest pairs, of ${everyone}`
      : everyone;
  return [
    el("h2", {}, "Who replies to whom"),
    el("p", { class: "hint" }, `${who}. An arrow points at the one who gets the reply.`),
    peoplePicture(totals, drawn, choose),
    table(pairs),
  ];
}

export function startPeople() {
  watch(["view", "filter", "revision"], () => {
    if (state.view === "people") fill(byId("people-view"), helpers(choose), replies());
  });
}
