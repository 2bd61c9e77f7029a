"""Reading and clicking a time-space diagram, by what its canvas shows."""

from brokers import ADMIN
from browsing import enter
from playwright.sync_api import expect

# It gives the coloured stretches of each line of pixels that crosses some, top down.
# Text, arrows and the background are grey, and so count as no colour.
COLOURED_RUNS = """canvas => {
  const { width, height } = canvas;
  const pixels = canvas.getContext("2d").getImageData(0, 0, width, height).data;
  const colourAt = (x, y) => {
    const rgb = [...pixels.slice(4 * (y * width + x), 4 * (y * width + x) + 3)];
    return Math.max(...rgb) - Math.min(...rgb) > 45 ? rgb.join() : null;
  };
  const lines = [];
  for (let y = 0; y < height; y++) {
    const runs = [];
    for (let x = 0; x < width; x++) {
      const colour = colourAt(x, y);
      if (!colour) continue;
      if (colourAt(x - 1, y) === colour) runs.at(-1).width++;
      else runs.push({ x, y, width: 1, colour });
    }
    lines.push(runs);
  }
  return lines;
}"""


def boxes(page):
    """Returns the boxes and marks that are drawn, each by its top line of pixels."""
    found = []
    above = []
    for runs in page.locator("canvas").evaluate(COLOURED_RUNS):
        if not above:
            found += runs
        above = runs
    return found


def click_at(page, x, y):
    page.locator("canvas").click(position={"x": x, "y": y})


def open_as_admin(visit, broker, path):
    page = visit(broker.url + path)
    enter(page, "admin", "Sign in", ADMIN)
    return page


def shows(page, part, text):
    """Waits until a part of the diagram, such as `status`, holds the text."""
    expect(page.locator(f"#diagram-{part}")).to_contain_text(text)


def regions(page):
    """Returns the cells of the table of regions, by the region's name."""
    lines = page.locator("#diagram-regions tbody tr").all_inner_texts()
    return {line.split("\t")[0]: line.split("\t")[1:] for line in lines}
