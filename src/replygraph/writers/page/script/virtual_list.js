// A list that keeps only the rows near the screen in the document. Rows have any height: those
// that exist stand together in one block, and each of the others counts as one `unit`.
// Its element has the event `rest` when scrolling has ended.
import { el } from "./dom.js";

const MARGIN = 500; // pixels of rows beyond each edge of the screen
const SLACK = 1200; // more pixels of rows, since removing any moves all the others
const BATCH = 4;
const SCROLLING_BATCH = 8; // each batch has all the rows painted again
const FEW = 150; // so few rows all exist, for the browser's own search and for printing
const TALLEST = 8e6; // browsers cannot scroll much further
const SETTLE_MS = 150;

export class VirtualList {
  items = [];
  first = 0;
  #top = 0;
  #unit = 0;
  #anchor = { index: 0, offset: 0 };
  #settling;

  /** `render(item, index)` makes a row. `drawn` runs whenever rows came, went or moved. */
  constructor(scroller, { rowHeight, render, drawn = () => {} }) {
    Object.assign(this, { scroller, rowHeight, render, drawn });
    this.rows = el("div", { class: "rows", role: "presentation" });
    this.block = el("div", { class: "block", role: "presentation" }, this.rows);
    this.space = el("div", { class: "space", role: "presentation" }, this.block);
    scroller.classList.add("scroller");
    scroller.append(this.space);
    scroller.addEventListener("scroll", () => this.#onScroll(), { passive: true });
    new ResizeObserver(() => this.#onResize()).observe(scroller);
  }

  /** The index after the last row that exists. */
  get stop() {
    return this.first + this.rows.childElementCount;
  }

  /** The first row on the screen, and how far below the screen's top it starts. */
  get anchor() {
    return this.#anchor;
  }

  rowAt(index) {
    return this.rows.children[index - this.first];
  }

  /** Where a row starts on the screen, if any of it shows. */
  offsetOf(index) {
    const row = this.rowAt(index);
    const offset = row && this.#top + row.offsetTop - this.scroller.scrollTop;
    return row && offset > -row.offsetHeight && offset < this.#height ? offset : undefined;
  }

  forEachRow(visit) {
    let index = this.first;
    for (const row of this.rows.children) visit(row, this.items[index], index++);
  }

  setItems(items, { index, offset } = { index: 0, offset: 0 }) {
    this.items = items;
    this.#unit = Math.min(this.rowHeight, TALLEST / Math.max(items.length, 1));
    this.#place(Math.max(Math.min(index, items.length - 1), 0), offset);
  }

  redraw() {
    this.setItems(this.items, this.#anchor);
  }

  /** Scrolls as little as shows the row with some room. From afar, it lands at `share` down. */
  reveal(index, { share = 0.4, always = false } = {}) {
    const offset = this.offsetOf(index);
    if (offset === undefined || always) this.#place(index, this.#height * share);
    const row = this.rowAt(index);
    if (!row) return;
    const room = Math.min(this.rowHeight, this.#height / 6);
    const top = this.#top + row.offsetTop - this.scroller.scrollTop;
    const below = top + row.offsetHeight + room - this.#height;
    this.scroller.scrollTop += Math.min(top - room, Math.max(below, 0));
    this.#extend();
  }

  /** Scrolls on through a row that is taller than the screen. False if there is no more of it. */
  scrollWithin(index, direction) {
    const top = this.offsetOf(index);
    if (top === undefined || this.rowAt(index).offsetHeight <= this.#height) return false;
    const hidden = direction < 0 ? -top : top + this.rowAt(index).offsetHeight - this.#height;
    if (hidden <= 1) return false;
    this.scroller.scrollTop += direction * Math.min(hidden, this.#height / 3);
    return true;
  }

  get #height() {
    return this.scroller.clientHeight;
  }

  #make(from, to) {
    return this.items.slice(from, to).map((item, at) => this.render(item, from + at));
  }

  #place(index, offset, options = {}) {
    this.#anchor = { index, offset };
    this.first = index;
    this.rows.replaceChildren();
    if (this.#height === 0) return; // hidden: the anchor waits for the next resize
    this.#top = index * this.#unit;
    this.#cover(this.#top - offset, { settle: true, ...options });
  }

  #extend(options) {
    if (this.#height > 0) this.#cover(this.scroller.scrollTop, options);
  }

  /** Makes the rows around a scroll position exist, and goes there. */
  #cover(scrollTop, { settle = false, beyond = MARGIN } = {}) {
    const margin = this.items.length <= FEW ? Infinity : beyond;
    const before = [this.rows.firstChild, this.rows.lastChild];
    const wanted = this.#grow(scrollTop, margin, settle ? BATCH : SCROLLING_BATCH);
    const hasGrown = this.rows.firstChild !== before[0] || this.rows.lastChild !== before[1];
    const isLong = this.rows.offsetHeight > this.#height + 2 * margin + SLACK;
    if (hasGrown && isLong) this.#trim(wanted - margin, wanted + this.#height + margin);
    // Rows above were not as tall as reckoned. Mending that ends a flick, so it waits if it can.
    const isCramped = this.first === 0 || this.#top < 0;
    const shift = settle || isCramped ? this.first * this.#unit - this.#top : 0;
    this.#top += shift;
    const below = (this.items.length - this.stop) * this.#unit;
    this.block.style.top = `${this.#top}px`;
    this.space.style.height = `${this.#top + this.rows.offsetHeight + below}px`;
    if (Math.abs(wanted + shift - this.scroller.scrollTop) >= 1) {
      this.scroller.scrollTop = wanted + shift;
    }
    this.#noteAnchor();
    if (hasGrown || settle) this.drawn();
  }

  /** Gives the scroll position, moved inside the list if it lay beyond an end. */
  #grow(scrollTop, margin, batch) {
    const bottom = () => this.#top + this.rows.offsetHeight;
    const growDown = (edge) => {
      while (this.stop < this.items.length && bottom() < edge + this.#height + margin) {
        this.rows.append(...this.#make(this.stop, this.stop + batch));
      }
    };
    growDown(scrollTop);
    const wanted = Math.min(scrollTop, bottom() - this.#height);
    while (this.first > 0 && this.#top > wanted - margin) {
      const [from, before] = [Math.max(this.first - batch, 0), this.rows.offsetHeight];
      this.rows.prepend(...this.#make(from, this.first));
      this.first = from;
      this.#top -= this.rows.offsetHeight - before;
    }
    growDown(Math.max(wanted, this.#top));
    return Math.max(wanted, this.#top);
  }

  #trim(from, to) {
    const rows = [...this.rows.children];
    const above = rows.filter((row) => this.#top + row.offsetTop + row.offsetHeight < from);
    const below = rows.filter((row) => this.#top + row.offsetTop > to);
    this.#top += rows[above.length]?.offsetTop ?? 0;
    this.first += above.length;
    for (const row of [...above, ...below]) row.remove();
  }

  #noteAnchor() {
    const edge = this.scroller.scrollTop - this.#top;
    const at = [...this.rows.children].findIndex((row) => row.offsetTop + row.offsetHeight > edge);
    if (at < 0) return;
    this.#anchor = { index: this.first + at, offset: this.rows.children[at].offsetTop - edge };
  }

  #onScroll() {
    const { scrollTop, scrollHeight } = this.scroller;
    if (this.#height === 0) return;
    const isFar =
      scrollTop < this.#top - 2 * this.#height ||
      scrollTop > this.#top + this.rows.offsetHeight + this.#height;
    const last = this.items.length - 1;
    if (scrollTop <= 0 && this.first > 0) this.#place(0, 0);
    else if (scrollTop + this.#height >= scrollHeight - 1 && this.stop <= last) {
      this.#place(last, -TALLEST);
    } else if (isFar) {
      const index = Math.min(Math.floor(scrollTop / this.#unit), last);
      // The scroll bar is being dragged, so rows off the screen wait until it rests.
      this.#place(index, index * this.#unit - scrollTop, { beyond: 0 });
    } else this.#extend();
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#extend({ settle: true });
      this.scroller.dispatchEvent(new Event("rest"));
    }, SETTLE_MS);
  }

  #onResize() {
    const { index, offset } = this.#anchor;
    const row = this.rowAt(index);
    if (!row) this.#place(index, offset);
    else if (this.#height > 0) this.#cover(this.#top + row.offsetTop - offset, { settle: true });
  }
}
