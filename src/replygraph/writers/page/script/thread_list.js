// The list of the threads that have a message which the filter finds.
import { channelLabel } from "./channel_names.js";
import { facts } from "./data.js";
import { byId, el } from "./dom.js";
import { faultOf, found } from "./filters.js";
import { graph } from "./graph.js";
import { selectThread } from "./navigation.js";
import { threadBadge } from "./question_label.js";
import { state, update, watch } from "./state.js";
import { isolated } from "./text.js";
import { THREAD_KINDS, THREAD_ORDERS } from "./thread_choices.js";
import {
  dates,
  headlessBadge,
  participants,
  sizeAndDuration,
  threadChip,
  threadExcerpt,
  threadTitle,
} from "./thread_summary.js";
import { VirtualList } from "./virtual_list.js";
import { number } from "./wording.js";

const CHOICES = { "thread-kind": "threadKind", "thread-order": "threadOrder" };

function render(thread, index) {
  const [first] = thread.written;
  const namesChannel = state.filter.channel === null && facts.channels.length > 1;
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
    el("p", { class: "people" }, participants(thread, 4)),
    el(
      "p",
      { class: "where" },
      dates(thread),
      namesChannel && channelLabel(first),
      headlessBadge(thread),
    ),
    el("footer", {}, el("span", {}, sizeAndDuration(thread)), threadBadge(thread)),
  );
}

function showActive() {
  const row = list.rows.querySelector("[aria-selected=true]");
  if (row) list.scroller.setAttribute("aria-activedescendant", row.id);
  else list.scroller.removeAttribute("aria-activedescendant");
}

const list = new VirtualList(byId("thread-list"), { rowHeight: 112, render, drawn: showActive });

function show({ fromTop }) {
  const { has } = found();
  const matching = graph.threads.filter((thread) => thread.written.some(has));
  for (const option of byId("thread-kind").options) {
    const [label, isOfKind] = THREAD_KINDS[option.value];
    option.textContent = `${label} (${number(matching.filter(isOfKind).length)})`;
  }
  const [, isOfKind] = THREAD_KINDS[state.threadKind];
  const threads = matching.filter(isOfKind).sort(THREAD_ORDERS[state.threadOrder]);
  for (const [id, key] of Object.entries(CHOICES)) byId(id).value = state[key];
  byId("no-threads").hidden = threads.length > 0;
  byId("no-threads").textContent = faultOf(state.filter) ?? "No thread matches.";
  list.setItems(threads, fromTop ? undefined : list.anchor);
}

/** Not while it is hidden, just put in another order, or come back to after reading a thread. */
function followsSelection(changed) {
  const isReordered = changed.has("threadOrder") && !changed.has("selected");
  const isReturn = state.view === "threads" && changed.has("view") && changed.has("selected");
  return list.scroller.clientHeight > 0 && (changed.has("filter") || !(isReordered || isReturn));
}

function showSelection(changed) {
  const own = graph.threadOf[state.selected];
  list.forEachRow((row, thread) => row.setAttribute("aria-selected", thread === own));
  const index = list.items.indexOf(own);
  if (index >= 0 && followsSelection(changed)) list.reveal(index);
  showActive();
}

export function stepThread(direction) {
  const own = list.items.indexOf(graph.threadOf[state.selected]);
  const thread = list.items[own < 0 ? list.anchor.index : own + direction];
  if (thread) selectThread(thread, { stays: true });
}

/** The marked thread, or else the topmost. On a phone, the list gives way to it. */
export function openThread() {
  const own = graph.threadOf[state.selected];
  const thread = list.items.includes(own) ? own : list.items[list.anchor.index];
  if (thread) selectThread(thread);
}

export function startThreadList() {
  const keys = ["filter", "threadKind", "threadOrder"];
  watch([...keys, "revision"], (changed) => show({ fromTop: keys.some((k) => changed.has(k)) }));
  watch([...keys, "revision", "selected", "view"], showSelection);
  for (const [id, key] of Object.entries(CHOICES)) {
    byId(id).addEventListener("change", () => update({ [key]: byId(id).value }));
  }
}
