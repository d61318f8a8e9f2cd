// The log: the messages in their own order.
import { arcs } from "./arcs.js";
import { about, channelOf, facts, record } from "./data.js";
import { byId, el } from "./dom.js";
import { hidesContext, shownPositions } from "./filters.js";
import { parentOf } from "./graph.js";
import { MessageList } from "./message_list.js";
import { state, watch } from "./state.js";
import { isolated } from "./text.js";
import { dayName, dayOf } from "./wording.js";

function divider(position, before) {
  const day = dayOf(record(position).time);
  const isNewChannel = about.channel[position] !== about.channel[before];
  const isNewDay = day && (isNewChannel || day !== dayOf(record(before).time));
  const name = facts.channels.length > 1 && (isNewChannel || isNewDay) && channelOf(position);
  if (!name && !isNewDay) return null;
  const parts = [name && isolated(name), day && el("span", {}, dayName(day))];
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
  const isNext = changed.has("review") && state.review !== null;
  log.reveal({ always: isNext, share: isNext || parentOf(log.cursor) >= 0 ? 0.65 : 0.2 });
}

export function startLog() {
  watch(["filter", "inContext", "notices", "colours", "links"], (changed) => {
    const isSame = !["filter", "inContext", "notices"].some((key) => changed.has(key));
    const positions = isSame ? log.list.items : shownPositions();
    byId("no-matches").hidden = positions.length > 0;
    log.setPositions(positions, { fromTop: changed.has("filter") && hidesContext(state.filter) });
  });
  watch(["selected", "pick"], () => log.showSelection());
  watch(["focus", "pick"], reveal);
}
