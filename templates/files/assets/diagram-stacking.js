// Putting a lane's blocks into rows, so that none hides another.

class MinHeap {
  #items = [];
  #keyOf;

  constructor(keyOf) {
    this.#keyOf = keyOf;
  }

  get least() {
    return this.#items[0];
  }

  push(item) {
    const items = this.#items;
    let index = items.length;
    while (index > 0) {
      const parent = (index - 1) >> 1;
      if (this.#keyOf(items[parent]) <= this.#keyOf(item)) break;
      items[index] = items[parent];
      index = parent;
    }
    items[index] = item;
  }

  pop() {
    const items = this.#items;
    const least = items[0];
    const sinking = items.pop();
    if (items.length === 0) return least;

    let index = 0;
    for (let child = 1; child < items.length; child = 2 * index + 1) {
      const hasSibling = child + 1 < items.length;
      if (hasSibling && this.#keyOf(items[child + 1]) < this.#keyOf(items[child])) child += 1;
      if (this.#keyOf(sinking) <= this.#keyOf(items[child])) break;
      items[index] = items[child];
      index = child;
    }
    items[index] = sinking;
    return least;
  }
}

/**
 * Gives each block the highest row that is free at its start, and notes that as its `depth`. So a
 * nested block lies under its parent. The blocks must be in the order of their starts.
 */
export function stack(blocks) {
  const rows = [];
  const running = new MinHeap((block) => block.end);
  const freeDepths = new MinHeap((depth) => depth);
  for (const block of blocks) {
    while (running.least && running.least.end <= block.start) {
      freeDepths.push(running.pop().depth);
    }
    block.depth = freeDepths.pop() ?? rows.length;
    rows[block.depth] ??= [];
    rows[block.depth].push(block);
    running.push(block);
  }
  return rows;
}
