// The log: the messages in their own order.
import { arcs } from "./arcs.js";
import { channelLabel } from "./channel_names.js";
import { about, facts, record } from "./data.js";
import { byId, el } from "./dom.js";
import { faultOf, hidesContext, shownPositions } from "./filters.js";
import { parentOf } from "./graph.js";
import { MessageList } from "./message_list.js";
import { state, watch } from "./state.js";
import { dayName, dayOf } from "./wording.js";

function divider(position, before) {
  const day = dayOf(record(position).time);
  const isNewChannel = about.channel[position] !== about.channel[before];
  const isNewDay = day && (isNewChannel || day !== dayOf(record(before).time));
  const name = facts.channels.length > 1 && (isNewChannel || isNewDay) && channelLabel(position);
  if (!name && !isNewDay) return null;
  const parts = [name, day && el("span", {}, dayName(day))];
  return el("div", { class: isNewChannel ? "divider channel" : "divider" }, parts);
}

function wrap(row, index) {
  const { items } = log.list;
  row.setAttribute("role", "option");
  row.setAttribute("aria-posinset", index + 1);
  row.setAttribute("aria-setsize", items.length);
  const above = divider(items[index], items[index - 1]);
  return above ? el("div", { role: "presentation" }, above, row) : row;
}

export const log = new MessageList(byId("log"), { wrap, lines: () => arcs(log) });

/** In a review each message lands low on the screen, with what it may answer above it. */
function reveal(changed) {
  if (changed.has("scrolledTo") && state.scrolledTo) return;
  const isNext = changed.has("review") && state.review !== null;
  log.reveal({ always: isNext, share: isNext || parentOf(log.cursor) >= 0 ? 0.65 : 0.2 });
}

let wasFiltered = false;
let beforeFilter = {};

/** Where the log was as an entry of the history was left, or as a filter was set that is now off. */
function formerTop(changed) {
  const isFiltered = hidesContext(state.filter);
  const returns = wasFiltered && !isFiltered && beforeFilter.selected === state.selected;
  if (isFiltered && !wasFiltered) beforeFilter = { top: log.top, selected: state.selected };
  wasFiltered = isFiltered;
  return (changed.has("scrolledTo") && state.scrolledTo) || (returns ? beforeFilter.top : null);
}

function show(changed) {
  const isSame = !["filter", "inContext", "notices"].some((key) => changed.has(key));
  const positions = isSame ? log.list.items : shownPositions();
  byId("no-matches").hidden = positions.length > 0;
  byId("no-matches").textContent = faultOf(state.filter) ?? "No message matches.";
  const fromTop = changed.has("filter") && hidesContext(state.filter);
  log.setPositions(positions, { fromTop, top: formerTop(changed) });
}

export function startLog() {
  watch(["filter", "inContext", "notices", "colours", "revision", "scrolledTo"], show);
  watch(["selected", "pick"], () => log.showSelection());
  watch(["focus", "pick", "scrolledTo"], reveal);
}
