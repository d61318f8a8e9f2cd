// What the sections of the inspector are made of.
import { record } from "./data.js";
import { el } from "./dom.js";
import { graph } from "./graph.js";
import { showInContext } from "./navigation.js";
import { state } from "./state.js";
import { author, excerpt } from "./text.js";
import { threadChip } from "./thread_summary.js";
import { dayOf, moment } from "./wording.js";

export const section = (title, ...content) => el("section", {}, el("h2", {}, title), content);

export function action(label, key, click, attributes = {}) {
  const hint = key && el("kbd", { "aria-hidden": "true" }, key);
  return el("button", { click, "aria-keyshortcuts": key, ...attributes }, label, hint);
}

export function quote(position) {
  const thread = graph.threadOf[position];
  const time = el("time", {}, moment(record(position).time, dayOf(record(state.selected).time)));
  return el(
    "button",
    { class: "quote", title: "Go to this message", click: () => showInContext(position) },
    el("span", { class: "by" }, author(position), time, thread.number && threadChip(thread)),
    el("span", { class: "said", dir: "auto" }, excerpt(position)),
  );
}
