// The search box and the filters.
import { channelLabels } from "./channel_names.js";
import { about, facts, isSystem, order } from "./data.js";
import { byId, el } from "./dom.js";
import { faultOf, found, hidesContext, scale } from "./filters.js";
import { setFilter, showFirstMatch } from "./navigation.js";
import { questionsFound } from "./question_choices.js";
import { NO_FILTER, state, update, watch } from "./state.js";
import { cut, plain } from "./text.js";
import { VIEWS, focusView, isPhone } from "./views.js";
import { counted } from "./wording.js";

const TYPING_PAUSE_MS = 120;
const MANY_OPTIONS = 1000;

let typing;
let searches = 0; // each visit to the search box is one step for Back

/** Gives a function that shows some numbers and a value. Thousands wait until they are wanted. */
function startSelect(key, names, fullNames = names) {
  const select = byId(key);
  let offered = [];
  const addOptions = () => {
    if (select.length > 1) return;
    const { compare } = new Intl.Collator(undefined, { numeric: true });
    for (const own of offered.toSorted((a, b) => compare(fullNames[a], fullNames[b]))) {
      const title = names[own] !== fullNames[own] && plain(fullNames[own]);
      select.append(el("option", { value: own, title }, plain(cut(names[own], 60))));
    }
  };
  for (const event of ["pointerenter", "pointerdown", "focus"]) {
    select.addEventListener(event, addOptions);
  }
  select.addEventListener("change", () => {
    setFilter({ [key]: select.value === "" ? null : Number(select.value) });
  });
  return (numbers, value) => {
    if (numbers !== offered) [offered, select.length] = [numbers, 1];
    select.hidden = numbers.length < 2 && value === null;
    if ((!select.hidden && numbers.length < MANY_OPTIONS) || value !== null) addOptions();
    select.value = value ?? "";
  };
}

let writers = {};

/** Those who wrote in the filter's channel, and the one who is chosen. */
function peopleFor({ channel, person }) {
  if (writers.channel !== channel) {
    const numbers = new Set();
    about.person.forEach((own, at) => {
      if (!isSystem(at) && (channel === null || about.channel[at] === channel)) numbers.add(own);
    });
    writers = { channel, people: [...facts.people.keys()].filter((own) => numbers.has(own)) };
  }
  const { people } = writers;
  return person === null || people.includes(person) ? people : [...people, person];
}

function startPeriod() {
  byId("period").hidden = scale === null;
  if (scale === null) return;
  for (const key of ["since", "until"]) {
    const input = Object.assign(byId(key), { type: scale.type, min: scale.min ?? "" });
    input.max = scale.max ?? "";
    if (scale.type === "number") input.placeholder = "minute";
    input.addEventListener("change", () => setFilter({ [key]: input.value }, key));
  }
}

function startToggle(key, isOffered) {
  byId(`${key}-box`).hidden = !isOffered;
  byId(key).addEventListener("change", () => update({ [key]: byId(key).checked }));
  watch([key], () => (byId(key).checked = state[key]));
}

function applySearch() {
  clearTimeout(typing);
  const query = byId("search").value;
  if (query !== state.filter.query) setFilter({ query }, `search ${searches}`);
}

export function beginSearch() {
  if (isPhone.matches) update({ panel: "filters" });
  byId("search").focus();
  byId("search").select();
}

/** Leaves the search box, with what it has or with nothing. */
export function endSearch({ keep }) {
  if (!keep) byId("search").value = "";
  applySearch();
  update({ panel: null });
  const goesToMatch = state.filter.query.trim() && VIEWS[state.view].hasMessages && !state.pick;
  if (goesToMatch) showFirstMatch(`search ${searches}`);
  focusView();
}

function countFound() {
  if (state.view === "questions") return counted(questionsFound(state.filter).length, "question");
  const { length } = found().positions.filter((at) => state.notices || !isSystem(at));
  return counted(length, "match", "matches");
}

function showCount() {
  const isSet = hidesContext(state.filter) || state.filter.channel !== null;
  byId("matches").textContent = faultOf(state.filter) ?? (isSet ? countFound() : "");
}

function showFilter() {
  const { query, since, until, channel } = state.filter;
  for (const [id, value] of Object.entries({ search: query, since, until })) {
    if (byId(id).value !== value) byId(id).value = value;
  }
  const [isSet, fault] = [hidesContext(state.filter) || channel !== null, faultOf(state.filter)];
  showCount();
  for (const id of ["since", "until"]) byId(id).setAttribute("aria-invalid", fault !== null);
  byId("clear").hidden = !isSet;
  byId("app").dataset.filter = hidesContext(state.filter) ? "messages" : isSet ? "channel" : "";
}

export function startFilterBar() {
  const channels = [...facts.channels.keys()];
  const showChannel = startSelect("channel", channelLabels, facts.channels);
  const showPerson = startSelect("person", facts.people);
  startPeriod();
  startToggle("notices", order.some(isSystem));
  startToggle("colours", facts.topics.length > 0);
  byId("clear").addEventListener("click", () => setFilter(NO_FILTER));
  byId("search").addEventListener("focus", () => (searches += 1));
  byId("search").addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(applySearch, TYPING_PAUSE_MS);
  });
  watch(["filter", "notices"], () => {
    showChannel(channels, state.filter.channel);
    showPerson(peopleFor(state.filter), state.filter.person);
    showFilter();
  });
  watch(["view", "revision"], showCount);
}
