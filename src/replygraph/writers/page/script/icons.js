import { svg } from "./dom.js";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";
const PATHS = {
  check: "m5 13 4.5 4.5L19 7",
  close: "M6 6l12 12M18 6 6 18",
  download: "M12 4v11m-5-4 5 5 5-5M5 20h14",
  help: `${RING}M9.5 9.5a2.5 2.5 0 1 1 3.6 2.2c-.8.5-1.1 1-1.1 1.8M12 17v.1`,
  link: "M10 14a4 4 0 0 0 5.7 0l3.1-3.1a4 4 0 0 0-5.7-5.7L12 6.3M14 10a4 4 0 0 0-5.7 0l-3.1 3.1a4 4 0 0 0 5.7 5.7l1.1-1.1",
  load: "M12 15V4M7 8l5-5 5 5M5 20h14",
  menu: "M4 7h16M4 12h16M4 17h16",
  pen: "M4 20l1-4.5L16 4.5 19.5 8 8.5 19z",
  redo: "m15 5 5 5-5 5m5-5H9.5a4.5 4.5 0 0 0 0 9H13",
  reply: "M19 19h-5a6 6 0 0 1-6-6V5m-4 4 4-4 4 4",
  review: `${RING}m-4 9.5 3 3 5-6`,
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5 20 20",
  start: "M6 21V4h12l-3 4.5 3 4.5H6",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5",
  undo: "M9 5l-5 5 5 5m-5-5h10.5a4.5 4.5 0 0 1 0 9H11",
};

export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] }),
  );
