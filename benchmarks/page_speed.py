"""Time the page in Chromium: opening it, scrolling, searching and correcting.

    python benchmarks/page_speed.py FOLDER_OF_LOGS [--messages 100000]

The logs are joined into one channel and linked with `fast`. Logs are repeated if there are too few
messages. `--keep FILE.html` keeps the page, and uses it again if it is there.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from dataclasses import replace
from itertools import chain, cycle, islice
from pathlib import Path

from common import written_logs
from playwright.sync_api import Browser, Page, sync_playwright

import replygraph

RUNS = 5
FRAMES = 600
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
# The milliseconds between frames, while each frame scrolls on by so many pixels.
SCROLL = """async ([pixels, frames]) => {
  const log = document.getElementById("log");
  log.scrollTop = log.scrollHeight / (pixels > 0 ? 100 : 2);
  const times = [];
  while (times.length <= frames) {
    times.push(await new Promise(requestAnimationFrame));
    log.scrollTop += pixels;
  }
  return times.slice(1).map((time, index) => time - times[index]);
}"""


def write_page(source: str, count: int, file: Path) -> None:
    written = chain.from_iterable(cycle(written_logs(source)))
    messages = [replace(m, channel="all", id=None) for m in islice(written, count)]
    replygraph.link(messages, model="fast", ignore_known=True).write(file)


def opened(browser: Browser, file: Path) -> tuple[Page, float]:
    """The seconds run from asking for the file until its messages are painted."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    started = time.perf_counter()
    page.goto(file.resolve().as_uri())
    page.locator("#log .message").first.wait_for()
    page.evaluate(PAINTED)
    return page, time.perf_counter() - started


def press(page: Page, key: str) -> str:
    started = time.perf_counter()
    page.keyboard.press(key)
    page.evaluate(PAINTED)
    return f"{1000 * (time.perf_counter() - started):.0f} ms"


def scroll(page: Page, pixels: int) -> str:
    gaps = page.evaluate(SCROLL, [pixels, FRAMES])
    return f"{1000 / statistics.mean(gaps):.0f} frames a second, the longest {max(gaps):.0f} ms"


def measure(browser: Browser, file: Path) -> dict[str, str]:
    seconds = []
    for _ in range(RUNS):
        page, own = opened(browser, file)
        seconds.append(own)
        page.close()
    page, _ = opened(browser, file)
    rows = {
        "Page": f"{page.inner_text('#totals')}, {file.stat().st_size / 1e6:.0f} MB",
        "Open": f"{statistics.median(seconds):.2f} s, at worst {max(seconds):.2f} s",
        "Scroll down, 60 pixels a frame": scroll(page, 60),
        "Scroll up, 60 pixels a frame": scroll(page, -60),
        "Drag the scroll bar": scroll(page, 5000),
        "Begin a review": press(page, "r"),
        "Correct a link": press(page, "1"),
    }
    page.focus("#search")
    page.evaluate("document.getElementById('search').value = 'sound card'")
    return rows | {"Search": press(page, "Enter")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("logs", help="a folder of the IRC corpus, or any one input")
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        file = arguments.keep or Path(folder) / "threads.html"
        if not file.exists():
            write_page(arguments.logs, arguments.messages, file)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        print(f"| Chromium {browser.version} | |\n| --- | --- |")
        for name, result in measure(browser, file).items():
            print(f"| {name} | {result} |")


if __name__ == "__main__":
    main()
