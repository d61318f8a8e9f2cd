// The arcs in the log's margin, each from a reply up to its parent.
import { ABSENT } from "./data.js";
import { parentOf, parentsOf } from "./graph.js";
import { litMessages } from "./message_list.js";

const REACH = 30; // rows; a longer link is a stub until it lights up
const TALLEST_BEND = 130;

/** The further it reaches, the further out it swings. A long one runs straight between bends. */
function arc(from, to, rows, edge) {
  const swing = 15 + (edge - 23) * (1 - Math.exp((1 - rows) / 4.5));
  const bend = Math.min((from.y - to.y) / 2, TALLEST_BEND);
  const [fromX, toX] = [from, to].map((node) => (node.radius ? node.x - node.radius : edge));
  const turn = `A${swing} ${bend} 0 0 1`;
  return (
    `M${fromX} ${from.y}H${edge}${turn} ${edge - swing} ${from.y - bend}` +
    `V${to.y + bend}${turn} ${edge} ${to.y}H${toX}`
  );
}

const stub = ({ x, y, radius }) => `M${x - radius} ${y}q-13 0-13-20m-4 5 4-5 4 5`;

/** Rows whose arcs may cross those that exist: they, the next few, and the lit ones below. */
function repliesInSight(messages, lit) {
  const { items, first, stop } = messages.list;
  const near = items.slice(first, stop + REACH);
  const isFarReply = (position) => messages.indexOf(position) >= stop + REACH;
  const crosses = (position) => messages.indexOf(parentOf(position)) < stop;
  const far = lit && lit.size < 5000 ? [...lit].filter(isFarReply).filter(crosses) : [];
  return [...near, ...far.slice(0, REACH)];
}

export function arcs(messages) {
  const lit = litMessages();
  const { stop, scroller } = messages.list;
  const edge = parseFloat(getComputedStyle(scroller).getPropertyValue("--margin"));
  return repliesInSight(messages, lit).flatMap((position) => {
    const index = messages.indexOf(position);
    const parents = parentOf(position) === ABSENT ? [ABSENT] : parentsOf(position);
    return parents.flatMap((parent) => {
      const above = messages.indexOf(parent);
      const isLit = lit?.has(position) && lit.has(parent);
      if (above < stop && (index - above <= REACH || isLit)) {
        const path = arc(messages.node(index), messages.node(above), index - above, edge);
        return { position, parent, path };
      }
      return index < stop ? { position, parent, path: stub(messages.node(index)) } : [];
    });
  });
}
