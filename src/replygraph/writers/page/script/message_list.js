// What the log and the tree share: rows of messages, the lines between them, and the selection.
import { isSystem, messageCount } from "./data.js";
import { svg } from "./dom.js";
import { kindOf, lineage } from "./graph.js";
import { hueOf, messageRow } from "./message_row.js";
import { inspect, select } from "./navigation.js";
import { state, update } from "./state.js";
import { VirtualList } from "./virtual_list.js";

const BEYOND = 400; // how far past the rows that exist a line runs
let lit = {};

/** The selected message's lineage, or null while nothing is to stand out. */
export function litMessages() {
  const { selected, revision, pick } = state;
  if (selected === null || pick) return null;
  if (lit.selected !== selected || lit.revision !== revision) {
    lit = { selected, revision, positions: lineage(selected) };
  }
  return lit.positions;
}

export class MessageList {
  #indices = [];
  #paths = new Map();

  /**
   * `wrap(row, index)` finishes a row. `lines()` gives { position, parent, path } for each.
   * `showsDays()` says whether the rows need their dates.
   */
  constructor(scroller, { wrap, lines, showsDays = () => false }) {
    Object.assign(this, { lines, showsDays });
    this.canvas = svg("svg", { class: "lines", "aria-hidden": "true" });
    this.list = new VirtualList(scroller, {
      rowHeight: 58,
      render: (position, index) => wrap(this.#row(position), index),
      drawn: () => this.#draw(),
    });
    this.list.block.prepend(this.canvas);
    scroller.addEventListener("click", (event) => this.#onClick(event));
  }

  indexOf(position) {
    return this.#indices[position] >= 0 ? this.#indices[position] : undefined;
  }

  /** The topmost message, and how far below the screen's top it starts. */
  get top() {
    const { items, anchor } = this.list;
    return anchor.index in items ? { position: items[anchor.index], offset: anchor.offset } : null;
  }

  /** It goes to `top`. Or the selected message keeps its place, or the topmost that is left. */
  setPositions(positions, { fromTop = false, top } = {}) {
    const { items, anchor } = this.list;
    const held = this.list.offsetOf(this.indexOf(state.selected));
    if (positions !== items) {
      this.#indices = new Int32Array(messageCount).fill(-1);
      positions.forEach((position, index) => (this.#indices[position] = index));
    }
    const places = [
      { index: this.indexOf(top?.position), offset: top?.offset },
      { index: held === undefined ? undefined : this.indexOf(state.selected), offset: held },
      { index: this.indexOf(items[anchor.index]), offset: anchor.offset },
    ];
    const place = places.find(({ index }) => index !== undefined);
    this.list.setItems(positions, fromTop && !top ? undefined : place);
  }

  /** The centre and radius of a row's node. A row that does not exist is far off. */
  node(index) {
    const node = this.list.rowAt(index)?.querySelector(".node");
    if (!node)
      return { y: index < this.list.first ? -BEYOND : this.list.rows.offsetHeight + BEYOND };
    const radius = node.offsetWidth / 2;
    return { x: node.offsetLeft + radius, y: node.offsetTop + radius, radius };
  }

  /** The message that the keys act on. */
  get cursor() {
    return state.pick?.cursor ?? state.selected;
  }

  reveal(options) {
    const index = this.indexOf(this.cursor);
    if (index !== undefined) this.list.reveal(index, options);
  }

  /** Moves the cursor up (-1) or down (1), past system lines, once a tall row has been read. */
  step(direction) {
    const { items, anchor } = this.list;
    const own = this.indexOf(this.cursor);
    if (this.list.scrollWithin(own, direction)) return;
    let index = own === undefined ? anchor.index : own + direction;
    while (index in items && isSystem(items[index])) index += direction;
    if (!state.pick) select(items[index], "step");
    else if (index in items && state.pick.canTake(items[index])) {
      update({ pick: { ...state.pick, cursor: items[index] } });
    }
  }

  showSelection() {
    this.list.forEachRow((row) => this.#mark(row.querySelector(".message") ?? row));
    this.#draw();
  }

  /** Nothing stands out, and so nothing is dim, while a filter hides the selected message. */
  get #lit() {
    return this.indexOf(state.selected) === undefined ? null : litMessages();
  }

  #row(position) {
    const onUnfold = () => this.list.redraw();
    const row = messageRow(position, { onUnfold, withDay: this.showsDays() });
    row.id = `${this.list.scroller.id}-${position}`;
    this.#mark(row);
    return row;
  }

  #mark(row) {
    const position = Number(row.dataset.position);
    const { selected, pick } = state;
    const isLit = this.#lit?.has(position);
    const isBarred = pick !== null && position !== selected && !pick.canTake(position);
    row.setAttribute("aria-selected", position === selected);
    row.setAttribute("aria-disabled", isBarred);
    row.classList.toggle("lit", isLit === true);
    row.classList.toggle("dim", isLit === false);
    row.classList.toggle("cursor", position === pick?.cursor);
  }

  /** A line that is as it was keeps its element, and is not painted again. */
  #show(lines) {
    const wanted = new Map(lines.map((line) => [Object.values(line).join(), line]));
    for (const [key, path] of this.#paths) {
      if (wanted.delete(key)) continue;
      this.#paths.delete(key);
      path.remove();
    }
    for (const [key, line] of wanted) {
      this.#paths.set(key, this.canvas.appendChild(svg("path", line)));
    }
  }

  #draw() {
    const positions = this.#lit;
    const lines = this.lines().map(({ position, parent, path }) => {
      const isLit = positions?.has(position) && positions.has(parent);
      return {
        d: path,
        class: positions && (isLit ? "lit" : "dim"),
        "data-from": position,
        "data-to": parent,
        "data-kind": kindOf(position),
        "data-hue": hueOf(position),
      };
    });
    this.#show(lines);
    const { scroller } = this.list;
    const exists = this.list.rowAt(this.indexOf(this.cursor));
    if (exists) scroller.setAttribute("aria-activedescendant", `${scroller.id}-${this.cursor}`);
    else scroller.removeAttribute("aria-activedescendant");
  }

  #onClick({ target }) {
    const row = target.closest(".message");
    if (!row) return;
    const position = Number(row.dataset.position);
    const area = () => this.list.scroller.clientHeight * this.list.scroller.clientWidth;
    const before = area();
    if (!state.pick) inspect(position);
    else if (position !== state.selected) state.pick.take(position);
    if (area() < before) this.reveal(); // the inspector's sheet came up
  }
}
