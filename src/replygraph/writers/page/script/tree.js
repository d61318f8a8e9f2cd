// The tree: the thread of the selected message.
import { channelLabel } from "./channel_names.js";
import { copyButton } from "./copy_link.js";
import { facts } from "./data.js";
import { byId, el, fill } from "./dom.js";
import { graph } from "./graph.js";
import { MessageList } from "./message_list.js";
import { threadBadge } from "./question_label.js";
import { state, watch } from "./state.js";
import { isolated } from "./text.js";
import {
  dates,
  daysOf,
  headlessBadge,
  participants,
  sizeAndDuration,
  threadChip,
  threadTitle,
} from "./thread_summary.js";
import { layOut } from "./tree_layout.js";

// style/messages.css has the same.
const [INDENT, FIRST_CENTRE] = [26, 30];
const NARROWEST_BUBBLE = 380;
const BEND = 10;

let shown = { rows: [] };

function wrap(row, index) {
  const { column, level } = shown.rows[index];
  row.setAttribute("role", "treeitem");
  row.setAttribute("aria-level", level);
  row.style.setProperty("--column", column);
  return row;
}

function branch({ position, parent, index, column }) {
  const [from, to] = [tree.node(parent.index), tree.node(index)];
  const down = `M${FIRST_CENTRE + INDENT * parent.column} ${from.y}`;
  const across = `V${to.y - BEND}q0 ${BEND} ${BEND} ${BEND}H${FIRST_CENTRE + INDENT * column}`;
  const path = down + (column === parent.column ? `V${to.y}` : across);
  return { position, parent: parent.position, path };
}

/** Those of the rows that exist, and those that pass them on the way to later rows. */
function branches() {
  const { first, stop } = tree.list;
  const rows = shown.rows.slice(first, stop);
  let next = shown.rows[stop];
  for (; next?.parent; next = shown.rows[next.parent.index + next.parent.size]) rows.push(next);
  return rows.filter((row) => row.parent).map(branch);
}

// A tree is not in the order of time, so no divider can stand between its days.
const showsDays = () => new Set(daysOf(shown.thread)).size > 1;

export const tree = new MessageList(byId("tree"), { wrap, lines: branches, showsDays });

function heading(thread) {
  if (!thread?.number) return el("p", { class: "nothing" }, "Choose a thread or a message.");
  const [first] = thread.written;
  const details = [
    dates(thread),
    facts.channels.length > 1 && channelLabel(first),
    sizeAndDuration(thread),
    headlessBadge(thread),
    participants(thread, 8),
  ].filter((detail) => [detail].flat(2).some(Boolean));
  return el(
    "div",
    { "data-hue": thread.hue ?? "none" },
    el("h2", {}, threadChip(thread), isolated(threadTitle(thread)), threadBadge(thread)),
    el(
      "p",
      {},
      details.map((detail, index) => [index > 0 && " · ", detail]),
    ),
    copyButton("Copy link", first, "tree"),
  );
}

function show({ anew = false } = {}) {
  if (state.view !== "tree") return;
  const thread = graph.threadOf[state.selected];
  const columns = Math.max(Math.floor((byId("tree").clientWidth - NARROWEST_BUBBLE) / INDENT), 2);
  if (!anew && thread === shown.thread && columns === shown.columns) return;
  shown = { thread, columns, rows: thread ? layOut(thread, columns) : [] };
  fill(byId("tree-heading"), heading(thread));
  tree.setPositions(shown.rows.map((row) => row.position));
}

export function startTree() {
  watch(["view", "selected", "revision", "filter", "colours"], (changed) => {
    show({ anew: ["view", "revision", "filter", "colours"].some((k) => changed.has(k)) });
    tree.showSelection();
  });
  watch(["focus"], () => tree.reveal());
  new ResizeObserver(() => show()).observe(byId("tree"));
}
