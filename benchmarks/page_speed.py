"""Time the page in Chromium: opening it, scrolling, searching and correcting.

    python benchmarks/page_speed.py FOLDER_OF_LOGS [--messages 100000]

The logs are joined into one channel and linked with `fast`. Logs are repeated if there are too few
messages. `--keep FILE.html` keeps the page, and uses it again if it is there. `--against FILE.html`
times another page too, such as one that an earlier release wrote of the same messages.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, cycle, islice
from pathlib import Path

from common import print_table, written_logs
from playwright.sync_api import Browser, sync_playwright

import replygraph

SETTLING_MS = 1500  # the page reads its messages while it is idle
FRAMES = 100  # in each run
SCROLLS = {"Scroll down": 60, "Scroll up": -60, "Drag the scroll bar": 5000}  # pixels a frame
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
SCROLL = """async ([pixels, frames]) => {
  const log = document.getElementById("log");
  log.scrollTop = log.scrollHeight / (pixels > 0 ? 100 : 2);
  for (let frame = 0; frame < frames; frame++) {
    await new Promise(requestAnimationFrame);
    log.scrollTop += pixels;
  }
}"""


def write_page(source: str, count: int, file: Path) -> None:
    written = chain.from_iterable(cycle(written_logs(source)))
    messages = [replace(m, channel="all", id=None) for m in islice(written, count)]
    replygraph.link(messages, model="fast", ignore_known=True).write(file)


def one_run(browser: Browser, file: Path) -> Iterator[tuple[str, tuple[float, float]]]:
    """For each action, the milliseconds until it is painted, and those that the page computed.

    The latter are processor time of the page's main thread, which other programs disturb less.
    """
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def clocks() -> tuple[float, float]:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return time.perf_counter(), next(m["value"] for m in metrics if m["name"] == "ThreadTime")

    def timed(
        action: Callable[..., object], *arguments: object, per: int = 1
    ) -> tuple[float, float]:
        before = clocks()
        action(*arguments)
        page.evaluate(PAINTED)
        passed, computed = (1000 * (b - a) / per for a, b in zip(before, clocks(), strict=True))
        return passed, computed

    yield "Open", timed(page.goto, file.resolve().as_uri())
    page.wait_for_timeout(SETTLING_MS)
    for name, pixels in SCROLLS.items():
        yield f"{name}, a frame", timed(page.evaluate, SCROLL, [pixels, FRAMES], per=FRAMES)
    yield "Begin a review", timed(page.keyboard.press, "r")
    yield "Make the first correction", timed(page.keyboard.press, "n")
    page.keyboard.press("Escape")
    page.focus("#search")
    page.evaluate("document.getElementById('search').value = 'sound card'")
    yield "Search", timed(page.keyboard.press, "Enter")
    page.close()


def compare(browser: Browser, files: list[Path], runs: int) -> Iterator[list[str]]:
    """The pages take turns, so that whatever else the machine does slows each alike."""
    times = defaultdict(lambda: defaultdict(list))
    for run in range(runs):
        for file in files[:: -1 if run % 2 else 1]:
            for action, own in one_run(browser, file):
                times[action][file].append(own)
    yield ["File", *(f"{file.stat().st_size / 1e6:.0f} MB" for file in files)]
    for action, by_file in times.items():
        medians = (map(statistics.median, zip(*by_file[file], strict=True)) for file in files)
        yield [action, *(f"{passed:,.1f} ({computed:,.1f})" for passed, computed in medians)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("logs", help="a folder of the IRC corpus, or any one input")
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        file = arguments.keep or Path(folder) / "threads.html"
        if not file.exists():
            write_page(arguments.logs, arguments.messages, file)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        files = [each for each in (file, arguments.against) if each]
        heading = f"Median ms (of the processor), Chromium {browser.version}"
        print_table(
            [heading, *(each.name for each in files)], compare(browser, files, arguments.runs)
        )


if __name__ == "__main__":
    main()
