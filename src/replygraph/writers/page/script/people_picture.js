// Who replies to whom as a picture: people on a ring, with an arrow along each reply.
import { facts } from "./data.js";
import { svg } from "./dom.js";
import { cut, plain } from "./text.js";
import { HUES } from "./thread_marks.js";
import { isPhone } from "./views.js";
import { counted } from "./wording.js";

const RING = 205;
const longestName = () => (isPhone.matches ? 9 : 14); // a phone has them in larger letters

const point = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;

function toward(from, to, length) {
  const share = length / Math.hypot(to.x - from.x, to.y - from.y);
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

/** Bent to its right, so that the two arrows between two people stay apart. */
function arrow(from, to, width, title) {
  const [across, down] = [to.x - from.x, to.y - from.y];
  const length = Math.hypot(across, down);
  const [inward, aside] = [length < RING / 2 ? 0.5 : 0.38, 0.06 + 16 / length];
  const bend = {
    x: (from.x + to.x) * inward - down * aside,
    y: (from.y + to.y) * inward + across * aside,
  };
  const tip = toward(to, bend, to.radius + 3);
  const base = toward(tip, bend, 8 + width * 1.2);
  const wing = (side) => ({
    x: base.x + side * (tip.y - base.y) * 0.5,
    y: base.y - side * (tip.x - base.x) * 0.5,
  });
  const start = toward(from, bend, from.radius + 2);
  return svg(
    "g",
    { class: "arrow", "data-hue": from.hue, "data-from": from.person, "data-to": to.person },
    svg("title", {}, title),
    svg("path", { d: `M${point(start)}Q${point(bend)} ${point(base)}`, "stroke-width": width }),
    svg("path", { class: "tip", d: `M${point(tip)}L${point(wing(1))}L${point(wing(-1))}z` }),
  );
}

function seat({ person, x, y, radius, hue, total }, choose, highlight) {
  const name = plain(facts.people[person]);
  const label = toward({ x, y }, { x: 2 * x, y: 2 * y }, radius + 9);
  const side = Math.abs(x) < 20 ? "middle" : x > 0 ? "start" : "end";
  const attributes = {
    class: "seat",
    "data-hue": hue,
    click: () => choose(person),
    pointerenter: () => highlight(person),
    pointerleave: () => highlight(null),
  };
  return svg(
    "g",
    attributes,
    svg("title", {}, `${name}: ${counted(total, "reply", "replies")} given or received`),
    svg("circle", { cx: x, cy: y, r: radius }),
    svg(
      "text",
      { x: label.x, y: label.y + 5 + (y / RING) * 5, "text-anchor": side },
      plain(cut(facts.people[person], longestName())),
    ),
  );
}

/** Each next to whom they talk with most, so that few arrows cross. */
function seating(totals, pairs) {
  const between = (a, b) =>
    pairs
      .filter(({ from, to }) => (from === a && to === b) || (from === b && to === a))
      .reduce((sum, pair) => sum + pair.count, 0);
  const [waiting, seated] = [[...totals.keys()], []];
  while (waiting.length > 0) {
    const ties = waiting.map((person) => between(person, seated.at(-1)));
    seated.push(...waiting.splice(ties.indexOf(Math.max(...ties)), 1));
  }
  const most = Math.max(...totals.values());
  const seats = seated.map((person, index) => {
    const angle = (2 * Math.PI * index) / seated.length - (seated.length > 2 ? 0 : Math.PI / 2);
    const [x, y] = [RING * Math.sin(angle), -RING * Math.cos(angle)];
    const total = totals.get(person);
    return { person, x, y, total, radius: 6 + 12 * Math.sqrt(total / most), hue: index % HUES };
  });
  return new Map(seats.map((each) => [each.person, each]));
}

/** `totals` has the people to show; `pairs` are { from, to, count } among them, largest first. */
export function peoplePicture(totals, pairs, choose) {
  const seats = seating(totals, pairs);
  const arrows = pairs.toReversed().map(({ from, to, count }) => {
    const [giver, taker] = [from, to].map((person) => plain(facts.people[person]));
    const width = 1.2 + (5 * count) / Math.max(pairs[0].count, 4);
    const title = `${giver} replies to ${taker}: ${counted(count, "time")}`;
    return arrow(seats.get(from), seats.get(to), width, title);
  });
  const highlight = (person) => {
    for (const each of arrows) {
      const ends = [each.dataset.from, each.dataset.to].map(Number);
      each.classList.toggle("dim", person !== null && !ends.includes(person));
    }
  };
  return svg(
    "svg",
    {
      class: "ring",
      viewBox: "-380 -255 760 510",
      role: "img",
      "aria-label": "Who replies to whom",
    },
    arrows,
    [...seats.values()].map((each) => seat(each, choose, highlight)),
  );
}
