// Which parts of the page are on the screen, and that neither clicks nor the focus go astray.
import { byId, el, fill } from "./dom.js";
import { showView } from "./navigation.js";
import { state, update, watch } from "./state.js";
import { VIEWS, focusView, isPhone, offered } from "./views.js";

const PANELS = ["filters", "tools"];

function tab([view, { label, key, about }]) {
  const title = key && `${about} (${key})`;
  return el("button", { "data-view": view, title, click: () => showView(view) }, label);
}

function showLayout() {
  const { dataset } = byId("app");
  dataset.view = state.view;
  dataset.sheet = state.sheet && state.selected !== null && !state.pick;
  dataset.picking = state.pick !== null;
  dataset.panel = state.panel ?? "";
  for (const button of byId("views").children) {
    const { view } = button.dataset;
    button.setAttribute("aria-pressed", view === state.view);
    if (view !== "threads") byId(`${view}-view`).hidden = view !== state.view;
  }
  for (const panel of PANELS) {
    byId(`show-${panel}`).setAttribute("aria-expanded", panel === state.panel);
  }
}

/** The second half of a double click would land on whatever has taken the first one's place. */
function guardDoubleClicks() {
  let first;
  const guard = (event) => {
    if (event.detail <= 1) first = event.target;
    else if (event.target !== first && !event.target.closest("[data-repeats], label")) {
      event.stopPropagation();
    }
  };
  addEventListener("click", guard, { capture: true });
}

export function startLayout() {
  fill(byId("views"), Object.entries(VIEWS).map(tab));
  for (const panel of PANELS) {
    const toggle = () => update({ panel: panel === state.panel ? null : panel });
    byId(`show-${panel}`).addEventListener("click", toggle);
  }
  isPhone.addEventListener("change", () => update({ view: offered(state.view), panel: null }));
  guardDoubleClicks();
  watch(["view", "selected", "pick", "sheet", "panel"], showLayout);
}

/** Where a change takes away what had the focus, the keys go on working from the view. */
export function keepFocus() {
  let isOpening = true; // a page in a notebook must not take the focus unasked
  watch(Object.keys(state), () => {
    const own = document.activeElement;
    const isLost = own === document.body || own.disabled || own.getClientRects().length === 0;
    if (isLost && !isOpening) focusView();
    isOpening = false;
  });
}
