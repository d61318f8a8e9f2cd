// The bar that takes the filters' place while a message is chosen, in a review, or in context, and
// the one that asks about the corrections of an earlier release.
import { channelLabel } from "./channel_names.js";
import { byId, el, fill } from "./dom.js";
import { hidesContext } from "./filters.js";
import { answerOffer } from "./keeping.js";
import { backToMatches, backToQuestions, cancelPick } from "./leaving.js";
import { setFilter } from "./navigation.js";
import { isOnDetour, leaveReview, previous, skip } from "./review.js";
import { NO_FILTER, state, watch } from "./state.js";
import { VIEWS } from "./views.js";
import { counted, number } from "./wording.js";

const button = (label, key, click, attributes = {}) =>
  el("button", { click, ...attributes }, label, key && el("kbd", { "aria-hidden": "true" }, key));

function reviewBar({ index, queue, filter }) {
  const place = el("b", {}, `Link ${number(index + 1)} of ${number(queue.length)}`);
  if (isOnDetour()) return [el("p", {}, place), button("Back to the review", "Esc", leaveReview)];
  const among = hidesContext(filter) && " among the matches";
  return [
    el("p", {}, place, among, el("span", { class: "how" }, ", the least sure first")),
    button("Back", "B", previous, { "data-repeats": "" }),
    button("Skip", "S", skip, { "data-repeats": "" }),
    button("Done", "Esc", leaveReview),
  ];
}

function content({ pick, review, inContext, question, view, filter }) {
  if (pick) {
    const how = el("span", { class: "how" }, " Click it, or use ↑ ↓ and Enter.");
    const prompt = el("b", {}, pick.prompt());
    return [el("p", {}, prompt, how), button("Cancel", "Esc", cancelPick)];
  }
  if (review) return reviewBar(review);
  const isFromQuestions = question !== null && VIEWS[view].hasMessages;
  if (!isFromQuestions && (!inContext || view !== "log")) return null;
  return [
    el("p", {}, view === "log" && el("span", { class: "how" }, "Showing all messages.")),
    button("Stay here", null, () => setFilter({ ...NO_FILTER, channel: filter.channel })),
    isFromQuestions
      ? button("Back to the questions", "Esc", backToQuestions)
      : button("Back to the matches", "Esc", backToMatches),
  ];
}

function offerBar({ changes }) {
  return [
    el(
      "p",
      {},
      `This browser has ${counted(changes.length, "correction")} that replygraph 0.1.0 stored `,
      ["for another export with a channel ", channelLabel(changes[0].position), ". "],
      "Was that this chat, with the same ids?",
    ),
    button("Yes, use them", null, () => answerOffer(true)),
    button("No", null, () => answerOffer(false)),
  ];
}

export function startModeBar() {
  watch(["pick", "review", "inContext", "question", "filter", "view"], () => {
    const own = content(state);
    fill(byId("mode"), own).hidden = own === null;
    byId("filters").hidden = own !== null;
  });
  watch(["offer"], () => {
    fill(byId("offer"), state.offer && offerBar(state.offer)).hidden = state.offer === null;
  });
}
