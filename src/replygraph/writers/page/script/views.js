// The views, in the order of their tabs. Each has a section `NAME-view` in page.html.
import { byId } from "./dom.js";
import { state } from "./state.js";

// `area` is the element that takes the focus. One that `hasMessages` can show any of them.
export const VIEWS = {
  threads: { label: "Threads", area: "thread-list" },
  log: { label: "Log", key: "L", about: "The log in its order", area: "log", hasMessages: true },
  tree: { label: "Tree", key: "T", about: "One thread as a tree", area: "tree", hasMessages: true },
  questions: {
    label: "Questions",
    key: "Q",
    about: "The questions, and who is waiting",
    area: "questions",
  },
  people: {
    label: "People",
    key: "W",
    about: "Who helps, and who replies to whom",
    area: "people-view",
  },
};

// style/small.css has the same two.
export const inspectorIsSheet = matchMedia("(width < 1100px), (height < 500px)");
export const isPhone = matchMedia("(width < 760px), (height < 500px)");

/** The list of threads is a view of its own only while it has no column. */
export const offered = (view) => (view === "threads" && !isPhone.matches ? "log" : view);

export const focusView = () => byId(VIEWS[state.view].area).focus({ preventScroll: true });
