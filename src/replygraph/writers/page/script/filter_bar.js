// The search box and the filters.
import { about, facts, isSystem, order } from "./data.js";
import { byId, el } from "./dom.js";
import { found, hidesContext, scale } from "./filters.js";
import { clearFilter, setFilter } from "./navigation.js";
import { state, update, watch } from "./state.js";
import { cut, plain } from "./text.js";
import { counted } from "./wording.js";

const TYPING_PAUSE_MS = 120;
const MANY_OPTIONS = 1000;

let typing;

/** Gives a function that shows a value. Thousands of options wait until they are wanted. */
function startSelect(key, names, numbers) {
  const select = byId(key);
  const addOptions = () => {
    if (select.length > 1) return;
    const { compare } = new Intl.Collator(undefined, { numeric: true });
    for (const own of numbers.toSorted((a, b) => compare(names[a], names[b]))) {
      select.append(el("option", { value: own }, plain(cut(names[own], 60))));
    }
  };
  select.hidden = numbers.length < 2;
  if (numbers.length < MANY_OPTIONS) addOptions();
  for (const event of ["pointerenter", "pointerdown", "focus"]) {
    select.addEventListener(event, addOptions);
  }
  select.addEventListener("change", () => {
    setFilter({ [key]: select.value === "" ? null : Number(select.value) });
  });
  return (value) => {
    if (value !== null) addOptions();
    select.value = value ?? "";
  };
}

function startPeriod() {
  byId("period").hidden = scale === null;
  if (scale === null) return;
  for (const key of ["since", "until"]) {
    const input = Object.assign(byId(key), { type: scale.type, min: scale.min ?? "" });
    input.max = scale.max ?? "";
    if (scale.type === "number") input.placeholder = "minute";
    input.addEventListener("change", () => setFilter({ [key]: input.value }));
  }
}

function startToggle(key, isOffered) {
  byId(`${key}-box`).hidden = !isOffered;
  byId(key).addEventListener("change", () => update({ [key]: byId(key).checked }));
  watch([key], () => (byId(key).checked = state[key]));
}

export function applySearch() {
  clearTimeout(typing);
  const query = byId("search").value;
  if (query !== state.filter.query) setFilter({ query });
}

function showFilter() {
  const { query, since, until, channel } = state.filter;
  for (const [id, value] of Object.entries({ search: query, since, until })) {
    if (byId(id).value !== value) byId(id).value = value;
  }
  const isSet = hidesContext(state.filter) || channel !== null;
  const count = found().positions.filter((at) => state.notices || !isSystem(at)).length;
  byId("matches").textContent = isSet ? counted(count, "match", "matches") : "";
  byId("clear").hidden = !isSet;
}

export function startFilterBar() {
  const writers = new Set(order.filter((at) => !isSystem(at)).map((at) => about.person[at]));
  const people = [...facts.people.keys()].filter((person) => writers.has(person));
  const showPerson = startSelect("person", facts.people, people);
  const showChannel = startSelect("channel", facts.channels, [...facts.channels.keys()]);
  startPeriod();
  startToggle("notices", order.some(isSystem));
  startToggle("colours", facts.topics.length > 0);
  byId("clear").addEventListener("click", clearFilter);
  byId("search").addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(applySearch, TYPING_PAUSE_MS);
  });
  watch(["filter", "notices"], () => {
    showPerson(state.filter.person);
    showChannel(state.filter.channel);
    showFilter();
  });
}
