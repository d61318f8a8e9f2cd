import { byId, fill } from "./dom.js";

let timer;

/** A passing word on what just happened. A warning stays longer. */
export function toast(content, { warning = false } = {}) {
  const element = fill(byId("toast"), content);
  element.className = warning ? "shown warning" : "shown";
  clearTimeout(timer);
  timer = setTimeout(() => element.classList.remove("shown"), warning ? 12_000 : 3500);
}
