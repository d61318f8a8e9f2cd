// The bar that takes the filters' place while a parent is chosen, in a review, or in context.
import { byId, el, fill } from "./dom.js";
import { hidesContext } from "./filters.js";
import { back } from "./navigation.js";
import { previous, skip } from "./review.js";
import { state, watch } from "./state.js";
import { author } from "./text.js";
import { number } from "./wording.js";

const button = (label, key, click) =>
  el("button", { click }, label, el("kbd", { "aria-hidden": "true" }, key));

function content({ pick, review, inContext, filter, selected }) {
  if (pick) {
    const how = el("span", { class: "how" }, " Click it, or use ↑ ↓ and Enter.");
    const question = el("b", {}, "Which message does ", author(selected), " answer?");
    return [el("p", {}, question, how), button("Cancel", "Esc", back)];
  }
  if (review) {
    const place = el("b", {}, `Link ${number(review.index + 1)} of ${number(review.queue.length)}`);
    return [
      el("p", {}, place, el("span", { class: "how" }, ", the least sure first")),
      button("Back", "B", previous),
      button("Skip", "S", skip),
      button("Done", "Esc", back),
    ];
  }
  if (!inContext || !hidesContext(filter)) return null;
  return [el("p", {}, "Showing all messages."), button("Back to the matches", "Esc", back)];
}

export function startModeBar() {
  watch(["pick", "review", "inContext", "filter"], () => {
    const own = content(state);
    fill(byId("mode"), own).hidden = own === null;
    byId("filters").hidden = own !== null;
  });
}
