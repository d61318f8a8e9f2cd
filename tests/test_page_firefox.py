"""What browsers do differently under file://: the address, the history and the storage."""

import json
import shutil

import pytest
from firefox import started
from helpers import EXAMPLE, ROOT, save
from pages import lacking, stored_by_a_release, two_channels, write_page

import replygraph

ENTER = "\ue007"
PLACE = """[
  document.getElementById("app").dataset.view,
  document.getElementById("search").value,
  document.getElementById("matches").textContent,
  document.querySelector("#inspector .place").textContent,
]"""
REVIEWED = """[...document.querySelectorAll(
  "#log .message:has([data-kind=corrected], [data-kind=confirmed])",
)].map((each) => +each.dataset.position)"""
TOAST = """new Promise(function look(done) {
  const { textContent } = document.getElementById("toast");
  if (textContent) done(textContent);
  else setTimeout(look, 20, done);
})"""


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        lacking("`firefox-esr` or `firefox` on the PATH")
    with started(program, tmp_path_factory.mktemp("profile")) as firefox:
        yield firefox


def test_the_address_opens_a_message_and_back_forward_and_a_reload_work(firefox, tmp_path):
    address = write_page(two_channels(), tmp_path / "page.html").as_uri()
    firefox.send("Navigate", url=f"{address}#channel=south&message=m151")
    at_first = ["log", "", "200 matches", "south · id m151"]
    assert firefox.evaluate(PLACE) == at_first
    box = firefox.evaluate("document.getElementById('log-351').getBoundingClientRect().toJSON()")
    assert 0 < box["top"] < firefox.evaluate("innerHeight") - box["height"]
    firefox.type(f"/gate{ENTER}t")
    assert firefox.evaluate("location.hash") == "#channel=south&message=m3&view=tree&search=gate"
    found = ["gate", "20 matches", "south · id m3"]
    for command, place in (
        ("Refresh", ["tree", *found]),
        ("Back", ["log", *found]),
        ("Back", at_first),
        ("Forward", ["log", *found]),
    ):
        firefox.send(command)
        assert firefox.evaluate(PLACE) == place
    firefox.send("Navigate", url=f"{address}#channel=south&message=m999")
    assert "message “m999”" in firefox.evaluate(TOAST)


def test_corrections_are_migrated_and_outlast_a_later_export_of_the_same_name(firefox, tmp_path):
    file = write_page(replygraph.link(EXAMPLE, model="previous"), tmp_path / "page.html")
    firefox.send("Navigate", url=f"{file.as_uri()}#message=7")
    ((key, text),) = stored_by_a_release(1).items()
    firefox.evaluate(f"localStorage.setItem({json.dumps(key)}, {json.dumps(text)})")
    firefox.send("Refresh")
    firefox.type("n")
    longer = save(tmp_path / EXAMPLE.name, EXAMPLE.read_text() + "[18:09] <ilse> bye\n")
    write_page(replygraph.link(longer, model="previous"), file)
    firefox.send("Refresh")
    assert firefox.evaluate("document.getElementById('totals').textContent").startswith("18 mess")
    assert firefox.evaluate(REVIEWED) == [3, 4, 7, 15]


def test_a_download_brings_corrections_to_a_page_of_another_name(firefox, tmp_path):
    file = write_page(replygraph.link(EXAMPLE, model="previous"), tmp_path / "other.html")
    firefox.send("Navigate", url=file.as_uri())
    assert firefox.evaluate(REVIEWED) == []
    (chooser,) = firefox.evaluate("document.getElementById('file')").values()
    firefox.send("ElementSendKeys", id=chooser, text=str(ROOT / "tests/stored/downloaded-v1.jsonl"))
    assert firefox.evaluate(TOAST).startswith("Loaded 3 corrections")
    firefox.send("Refresh")
    assert firefox.evaluate(REVIEWED) == [3, 4, 15]
