// Numbers and times in words. A time is shown as the input states it, in its own zone.

// Not from Intl, whose formats are slow to start and would delay the first screen.
const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS = [
  ...["January", "February", "March", "April", "May", "June"],
  ...["July", "August", "September", "October", "November", "December"],
];
const UNITS = [
  ["days", 2 * 86400, 86400],
  ["h", 2 * 3600, 3600],
  ["min", 60, 60],
];

export const number = (value) => String(value).replace(/\B(?=(?:\d{3})+$)/g, ",");
export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

/** Rounded down, so that a doubtful link never reads as 50%. */
export const percent = (share) => (share < 0.01 ? "<1%" : `${Math.floor(share * 100 + 1e-6)}%`);

export function duration(seconds) {
  const [unit, , length] = UNITS.find(([, least]) => seconds >= least) ?? ["s", 0, 1];
  return `${number(Math.round(seconds / length))} ${unit}`;
}

export const dayOf = (time) =>
  typeof time === "string" && time[10] === "T" ? time.slice(0, 10) : "";

const dayParts = (day) => [Number(day.slice(8)), MONTHS[day.slice(5, 7) - 1], day.slice(0, 4)];

export const dayName = (day) =>
  `${WEEKDAYS[new Date(day).getUTCDay()]}, ${dayParts(day).join(" ")}`;

/** Such as "4 May 2026", "4–6 May 2026" or "30 Apr – 6 May 2026". */
export function dayRange(first, last = first) {
  const [from, to] = [first, last].map(dayParts).map((own) => own.with(1, own[1].slice(0, 3)));
  const differing = from.slice(0, from.findLastIndex((part, at) => part !== to[at]) + 1);
  return [differing.join(" "), to.join(" ")].filter(Boolean).join(differing[1] ? " – " : "–");
}

/** The clock, after the day if that is known and is not the day `understood`. */
export function moment(time, understood) {
  const day = dayOf(time);
  return day && day !== understood ? `${dayRange(day)}, ${clock(time)}` : clock(time);
}

export function clock(time) {
  if (typeof time !== "number") return time ? time.slice(dayOf(time) ? 11 : 0).slice(0, 5) : "";
  const seconds = Math.max(Math.floor(time), 0);
  const pair = (value) => String(Math.floor(value) % 60).padStart(2, "0");
  return `${Math.floor(seconds / 3600)}:${pair(seconds / 60)}:${pair(seconds)}`;
}

export function fullTime(time) {
  if (typeof time !== "string") return clock(time);
  return time.replace("T", " ").replace(/\.\d+/, "").replace("Z", " UTC");
}
