// The state as the fragment of the page's address, and back.
// `#channel=NAME&message=ID` is a contract. The other names may change.
import { channelOf, facts, positionOf, record } from "./data.js";
import { hidesContext, scale } from "./filters.js";
import { QUESTION_ORDERS } from "./question_choices.js";
import { LABELS } from "./question_label.js";
import { AT_FIRST, NO_FILTER } from "./state.js";
import { THREAD_KINDS, THREAD_ORDERS } from "./thread_choices.js";
import { VIEWS, offered } from "./views.js";

// A notebook's frame has no address of its own.
export const hasAddress = location.protocol !== "about:";

let personNames;

/** Namesakes are told apart by a tilde. */
function namesOfPeople() {
  if (!personNames) {
    const names = new Set();
    for (let name of facts.people) {
      while (names.has(name)) name += "~";
      names.add(name);
    }
    personNames = [...names];
  }
  return personNames;
}

const oneOf = (table) => ({ read: (text) => (Object.hasOwn(table, text) ? text : undefined) });
const flag = { read: (text) => (/^[01]$/.test(text) ? text === "1" : undefined), write: Number };
const time = { read: (text) => (scale?.pattern.test(text) ? text : undefined) };
const person = {
  read: (text) => (namesOfPeople().includes(text) ? namesOfPeople().indexOf(text) : undefined),
  write: (number) => namesOfPeople()[number],
};

// By its name in the address, a key of the state or of its filter. `read` gives undefined for
// what this page does not have.
const FIELDS = {
  view: { key: "view", ...oneOf(VIEWS) },
  search: { key: "query", read: (text) => text },
  person: { key: "person", ...person },
  from: { key: "since", ...time },
  to: { key: "until", ...time },
  context: { key: "inContext", ...flag },
  system: { key: "notices", ...flag },
  colours: { key: "colours", ...flag },
  threads: { key: "threadKind", ...oneOf(THREAD_KINDS) },
  order: { key: "threadOrder", ...oneOf(THREAD_ORDERS) },
  status: { key: "status", ...oneOf(LABELS) },
  sort: { key: "questionOrder", ...oneOf(QUESTION_ORDERS) },
  helper: { key: "helper", ...person },
};

const partWith = (key, place) => (key in NO_FILTER ? place.filter : place);

// Half an emoji has no encoding.
const encoded = (value) => encodeURIComponent(String(value).replace(/\p{Surrogate}/gu, "\ufffd"));

/** Unlike URLSearchParams, it takes a plus for a plus. */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The channel is the message's and the filter's, unless `channels=all` follows. */
function subjectOf({ selected, filter: { channel } }) {
  if (selected === null) return channel === null ? [] : [["channel", facts.channels[channel]]];
  const subject = { channel: channelOf(selected), message: record(selected).id };
  const showsAll = channel === null && facts.channels.length > 1;
  return Object.entries(showsAll ? { ...subject, channels: "all" } : subject);
}

/** `place` has the keys of AT_FIRST. */
export function fragmentOf(place) {
  const others = Object.entries(FIELDS).flatMap(([name, { key, write = String }]) => {
    const value = partWith(key, place)[key];
    return value === partWith(key, AT_FIRST)[key] ? [] : [[name, write(value)]];
  });
  const pairs = [...subjectOf(place), ...others];
  return `#${pairs.map(([name, value]) => `${name}=${encoded(value)}`).join("&")}`;
}

function readSubject(given, place, lacking) {
  const isOnly = facts.channels.length === 1;
  const [name, id] = [given.get("channel"), given.get("message")];
  const channel = name === undefined && isOnly ? 0 : facts.channels.indexOf(name);
  if (channel >= 0 && !isOnly && given.get("channels") !== "all") place.filter.channel = channel;
  if (id !== undefined) place.selected = positionOf(facts.channels[channel], id) ?? null;
  if (name !== undefined && channel < 0) lacking.push(["channel", name]);
  else if (id !== undefined && place.selected === null) lacking.push(["message", id]);
}

/** The `place` with the keys of AT_FIRST, and as [name, text] what the page is `lacking` for it. */
export function placeAt(fragment) {
  const pairs = fragment.matchAll(/([^#&=]+)=([^&]*)/g);
  const given = new Map([...pairs].map(([, name, text]) => [name, decoded(text)]));
  const [place, lacking] = [{ ...AT_FIRST, filter: { ...NO_FILTER } }, []];
  readSubject(given, place, lacking);
  for (const [name, { key, read }] of Object.entries(FIELDS)) {
    if (!given.has(name)) continue;
    const value = read(given.get(name));
    if (value === undefined) lacking.push([name, given.get(name)]);
    else partWith(key, place)[key] = value;
  }
  place.view = place.view === "tree" && place.selected === null ? "log" : offered(place.view);
  place.inContext &&= hidesContext(place.filter);
  return { place, lacking };
}
