// A thread as rows, each reply below its parent and one column further in.
import { graph, parentOf } from "./graph.js";

function measure(thread) {
  const nodes = new Map();
  for (const position of thread.members) {
    const parent = graph.threadOf[parentOf(position)] === thread && nodes.get(parentOf(position));
    const node = { position, parent: parent || null, children: [], size: 1, height: 0 };
    nodes.set(position, node);
    node.parent?.children.push(node);
  }
  for (const { parent, size, height } of [...nodes.values()].reverse()) {
    if (!parent) continue;
    parent.size += size;
    parent.height = Math.max(parent.height, height + 1);
  }
  return [...nodes.values()].filter((node) => !node.parent);
}

/** Where the rest would not fit, the largest branch comes last and stays in its parent's column. */
function placeChildren(node, columns) {
  const fits = node.column + node.height <= columns;
  const trunk = fits ? null : node.children.reduce((a, b) => (b.size >= a.size ? b : a));
  for (const child of node.children) {
    child.column = child === trunk ? node.column : node.column + 1;
    child.level = node.level + 1;
  }
  return fits ? node.children : [...node.children.filter((child) => child !== trunk), trunk];
}

/** The rows, as { position, parent, index, column, level, size }. `size` counts its branch. */
export function layOut(thread, columns) {
  const waiting = measure(thread).reverse();
  for (const root of waiting) Object.assign(root, { column: 0, level: 1 });
  const rows = [];
  while (waiting.length > 0) {
    const node = waiting.pop();
    node.index = rows.push(node) - 1;
    if (node.children.length === 0) continue;
    for (const child of placeChildren(node, columns).toReversed()) waiting.push(child);
  }
  return rows;
}
