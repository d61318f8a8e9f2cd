// The list of the threads that have a message which the filter finds.
import { channelOf, facts, record } from "./data.js";
import { byId, el } from "./dom.js";
import { found } from "./filters.js";
import { graph } from "./graph.js";
import { selectThread } from "./navigation.js";
import { state, watch } from "./state.js";
import { isolated } from "./text.js";
import {
  answerBadge,
  isUnanswered,
  participants,
  sizeAndDuration,
  threadChip,
  threadExcerpt,
  threadTitle,
} from "./thread_summary.js";
import { VirtualList } from "./virtual_list.js";
import { dayOf, number } from "./wording.js";

const KINDS = {
  all: ["All threads", () => true],
  replied: ["With replies", (thread) => thread.written.length > 1],
  unanswered: ["Unanswered", isUnanswered],
};
const ORDERS = {
  log: () => 0,
  latest: (a, b) => lastTime(b) - lastTime(a) || b.written.at(-1) - a.written.at(-1),
  largest: (a, b) => b.written.length - a.written.length,
};

// 0 where there is no date; the input's order then decides.
function lastTime(thread) {
  const { time } = record(thread.written.at(-1));
  return (thread.lastTime ??= dayOf(time) ? Date.parse(time) : 0);
}

function render(thread, index) {
  const [first] = thread.written;
  const channel = state.filter.channel === null && facts.channels.length > 1 && channelOf(first);
  const [title, opener] = [threadTitle(thread), threadExcerpt(thread)];
  const attributes = {
    id: `thread-${thread.number}`,
    class: "thread",
    role: "option",
    "data-hue": thread.hue ?? "none",
    "aria-selected": String(thread === graph.threadOf[state.selected]),
    "aria-posinset": index + 1,
    "aria-setsize": list.items.length,
    click: () => selectThread(thread),
  };
  return el(
    "div",
    attributes,
    el("h3", {}, threadChip(thread), isolated(title)),
    opener !== title && el("p", { class: "opener", dir: "auto" }, opener),
    el(
      "p",
      { class: "people" },
      channel && isolated(channel, { class: "channel" }),
      participants(thread, 4),
    ),
    el("footer", {}, el("span", {}, sizeAndDuration(thread)), answerBadge(thread)),
  );
}

const list = new VirtualList(byId("thread-list"), { rowHeight: 96, render });

function show({ fromTop }) {
  const matching = graph.threads.filter((thread) => thread.written.some(found().has));
  for (const option of byId("thread-kind").options) {
    const [label, isOfKind] = KINDS[option.value];
    option.textContent = `${label} (${number(matching.filter(isOfKind).length)})`;
  }
  const [, isOfKind] = KINDS[byId("thread-kind").value];
  const threads = matching.filter(isOfKind).sort(ORDERS[byId("thread-order").value]);
  byId("no-threads").hidden = threads.length > 0;
  list.setItems(threads, fromTop ? undefined : list.anchor);
}

function showSelection() {
  const own = graph.threadOf[state.selected];
  list.forEachRow((row, thread) => row.setAttribute("aria-selected", thread === own));
  const index = list.items.indexOf(own);
  if (index >= 0) list.reveal(index);
  if (index >= 0) list.scroller.setAttribute("aria-activedescendant", `thread-${own.number}`);
  else list.scroller.removeAttribute("aria-activedescendant");
}

export function stepThread(direction) {
  const own = list.items.indexOf(graph.threadOf[state.selected]);
  const thread = list.items[own < 0 ? list.anchor.index : own + direction];
  if (thread) selectThread(thread);
}

export function startThreadList() {
  watch(["filter", "links"], (changed) => show({ fromTop: changed.has("filter") }));
  watch(["selected", "links"], showSelection);
  for (const id of ["thread-kind", "thread-order"]) {
    byId(id).addEventListener("change", () => show({ fromTop: true }));
  }
}
