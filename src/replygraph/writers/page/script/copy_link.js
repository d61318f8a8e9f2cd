// The address of a message or a thread, for a colleague who has the same page.
import { fragmentOf, hasAddress } from "./address.js";
import { about } from "./data.js";
import { el } from "./dom.js";
import { icon } from "./icons.js";
import { AT_FIRST, NO_FILTER } from "./state.js";
import { toast } from "./toast.js";

/** In the view "tree", it is the link to the message's thread. */
export async function copyLink(selected, view = "log") {
  if (!hasAddress || selected === null) return;
  const filter = { ...NO_FILTER, channel: about.channel[selected] };
  const link = location.href.split("#")[0] + fragmentOf({ ...AT_FIRST, filter, selected, view });
  try {
    await navigator.clipboard.writeText(link);
    toast(`Copied the link to this ${view === "tree" ? "thread" : "message"}.`);
  } catch {
    prompt("This browser does not let the page copy. Here is the link:", link);
  }
}

export const copyButton = (label, position, view) =>
  hasAddress &&
  el(
    "button",
    { class: "copy", title: label, click: () => copyLink(position, view) },
    icon("link"),
    el("span", {}, label),
  );
