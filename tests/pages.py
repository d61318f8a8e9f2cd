"""The page in a browser, as its tests use it."""

import json
import os

import pytest
from helpers import ROOT

import replygraph
from replygraph.api import convert

DESKTOP = {"width": 1440, "height": 900}
PHONE = {"width": 360, "height": 720}
SIDEWAYS = {"width": 720, "height": 360}
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def lacking(what):
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    stop(f"the page's tests need {what}, which .ci/install-programs installs")


def stored_by_a_release(version):
    """The browser's storage after corrections of workshop.log, as linked by the rule `previous`."""
    return json.loads((ROOT / f"tests/stored/corrections-v{version}.json").read_text())


def guess(parent, thread, confidence, *runners_up):
    """The fields that `link` writes for an inferred link. A parent of None starts a thread."""
    return {
        "reply_to": [parent] if parent else [],
        "thread": thread,
        "confidence": confidence,
        "inferred": ["reply_to", "thread"],
        "alternatives": [{"reply_to": [p] if p else [], "confidence": c} for p, c in runners_up],
    }


def given(parent, thread):
    return {"reply_to": [parent], "thread": thread, "confidence": 1.0, "inferred": ["thread"]}


def garden():
    """Three threads: slugs (0, 2, 4, 6), the shed (1, 3, 5) and the hose (7). The model is wrong
    about 5, which thanks for the advice on slugs."""
    rows = [
        ("a", "ann", "how do I keep slugs off the lettuce?", guess(None, "a", 0.97)),
        ("b", "bob", "who has the shed key?", guess(None, "b", 0.95)),
        ("c", "cyd", "ann: copper tape stops slugs", guess("a", "a", 0.9, (None, 0.06))),
        ("d", "dee", "the shed key is at the café", given("b", "b")),
        ("e", "eli", "beer traps also catch slugs", guess("a", "a", 0.6, ("c", 0.3))),
        ("f", "ann", "thanks, copper tape it is", guess("d", "b", 0.4, ("c", 0.35), (None, 0.2))),
        ("g", "cyd", "wrap it around each pot", guess("c", "a", 0.8, ("f", 0.1))),
        ("h", "bob", "has anyone seen the hose?", guess(None, "h", 0.7, ("d", 0.2))),
    ]
    return [
        {"id": id, "channel": "garden", "author": author, "text": text, **link}
        | {"time": f"2026-05-04T10:{2 * index:02}:00Z"}
        for index, (id, author, text, link) in enumerate(rows)
    ]


def two_channels(length=200):
    """In each, threads of five messages, in which each answers the one before. Every tenth
    message has the word "gate", and each hundred take a day."""
    return [
        {"channel": channel, "id": f"m{at}", "author": ("ann", "bob", "cyd")[at % 3]}
        | {"text": f"{'note' if at % 10 != 3 else 'gate'} {at}"}
        | {"time": f"2026-05-{1 + at // 100:02}T{at % 100 // 60 + 9:02}:{at % 100 % 60:02}:00Z"}
        | guess(f"m{at - 1}" if at % 5 else None, f"m{at - at % 5}", 0.9)
        for channel in ("north", "south")
        for at in range(length)
    ]


def write_page(messages, file):
    """The messages as they are, with nothing inferred."""
    graph = messages if isinstance(messages, replygraph.ReplyGraph) else convert(messages)
    graph.write(file)
    return file


class Browser:
    """One test's tabs, which share their storage. `close` lists what no page may do.

    The first tab is lent, and is given back clean: a new window costs more than most tests.
    """

    def __init__(self, tab, folder):
        self.folder, self.faults = folder, []
        self._tab, self._pages, self._listeners = tab, [], []

    def open(self, file, fragment=""):
        page = self._tab.context.new_page() if self._pages else self._tab
        self._pages.append(page)
        address = file.as_uri()
        for event, listener in {
            "request": lambda sent: sent.url == address or self.faults.append(sent.url),
            "pageerror": lambda error: self.faults.append(error.stack or error.message),
            "console": lambda said: said.type != "error" or self.faults.append(said.text),
            "dialog": self._on_dialog,
        }.items():
            page.on(event, listener)
            self._listeners.append((page, event, listener))
        page.goto(address + fragment)
        assert self.faults == []
        return page

    def show(self, messages, name="page.html", fragment=""):
        return self.open(write_page(messages, self.folder / name), fragment)

    def make_anew(self, page, messages):
        """Another page in the place of the first."""
        file = write_page(messages, self.folder / "page.html")
        page.goto("about:blank")
        page.goto(file.as_uri())

    def download(self, page):
        with page.expect_download() as event:
            page.click("#download")
        file = self.folder / event.value.suggested_filename
        event.value.save_as(file)
        return file

    def close(self):
        for page in self._pages[1:]:
            page.close()
        if self._pages:
            self._tab.evaluate("localStorage.clear(), sessionStorage.clear()")  # all files share it
            self._tab.set_viewport_size(DESKTOP)
            self._tab.emulate_media(color_scheme="light")
            self._tab.mouse.move(0, 0)
        for page, event, listener in self._listeners:
            page.remove_listener(event, listener)
        return self.faults

    def _on_dialog(self, dialog):
        if dialog.type != "beforeunload":
            self.faults.append(f"{dialog.type}: {dialog.message}")
        dialog.accept()


def positions(page, selector="#log .message"):
    return page.locator(selector).evaluate_all("(all) => all.map((e) => +e.dataset.position)")


def selected(page):
    (position,) = positions(page, "#log [aria-selected=true]")
    return position


def arcs(page, view="#log"):
    """Each reply's parent and the kind of the link."""
    drawn = page.locator(f"{view} .lines path").evaluate_all(
        "(all) => all.map((e) => [+e.dataset.from, +e.dataset.to, e.dataset.kind])"
    )
    return {reply: (parent, kind) for reply, parent, kind in drawn}


def kind(page, position):
    return page.get_attribute(f"#log-{position} .pill", "data-kind")


def reviews(page):
    """The kind of each link in the log that is the user's own."""
    own = "#log .message:has([data-kind=corrected], [data-kind=confirmed])"
    return {position: kind(page, position) for position in positions(page, own)}


def fragment(page):
    return page.evaluate("location.hash")


def focused(page):
    return page.evaluate("document.activeElement.id")


def partition(names):
    """The positions that share each name."""
    groups = {}
    for position, name in enumerate(names):
        groups.setdefault(name, []).append(position)
    return list(groups.values())


def threads(page):
    """By the number in each row of the log."""
    return partition(page.locator("#log .chip").all_text_contents())


def search(page, query):
    page.fill("#search", query)
    page.keyboard.press("Enter")


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def style(page, selector, name):
    return page.locator(selector).first.evaluate("(e, name) => getComputedStyle(e)[name]", name)
