from urllib.parse import quote

import pytest
from helpers import as_lines, records
from pages import guess, press, search, selected
from playwright.sync_api import expect

import replygraph

MARKUP = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    "--><img src=missing.png> --!><img src=missing.png> \\u003e --",
    '"><img src=missing.png onerror=alert(1)>',
    "<a href='javascript:alert(1)'>here</a> [here](javascript:alert(1))",
    "</style></title><link rel=stylesheet href=missing.css>",
    "{{script}} {{lines}} \\1 $& &lt;b&gt; \\u003c",
    "__proto__",
]
FOREIGN = "#app :is(a, img, link, script, style, iframe, [href], [src], [onerror])"


def everywhere(text):
    """A question and its answer, with the text in each field that the page could show."""
    own = {"channel": text, "text": text, "meta": {text: text, "title": text}}
    return [
        {**own, "id": text, "author": text, **guess(None, text, 0.9)},
        {**own, "id": "2", "author": f"{text}2", **guess(text, text, 0.4, (None, 0.3))},
    ]


def test_markup_in_any_field_is_text_in_every_view_and_comes_back_whole(browser):
    messages = [message for text in MARKUP for message in everywhere(text)]
    page = browser.show(messages)
    assert page.locator("#log .text").all_text_contents() == [m["text"] for m in messages]
    assert page.locator("#log .divider bdi").all_text_contents() == MARKUP
    assert page.locator("#log header > .author").all_text_contents()[::2] == MARKUP
    for index, text in enumerate(MARKUP):
        page.click(f"#log-{2 * index}")
        assert page.text_content("#inspector .place") == f"{text} · id {text}"
        for keys in ("j p", "Enter t", "k e", "Enter q", "w", "l"):
            press(page, keys)
            assert page.locator(FOREIGN).count() == 0
    search(page, MARKUP[0])
    assert page.locator("#log mark").all_text_contents() == [MARKUP[0]] * 2
    saved = records(browser.download(page).read_text("utf-8"))
    for name in ("channel", "id", "author", "text", "meta", "reply_to"):
        assert [m[name] for m in saved] == [m[name] for m in messages]


def test_markup_in_the_address_is_text_whether_the_page_has_it_or_not(browser):
    page = browser.show([message for text in MARKUP for message in everywhere(text)])
    for index, text in enumerate(MARKUP):
        own = quote(text, safe="")
        page.goto(f"{page.url.partition('#')[0]}#channel={own}&message={own}&search={own}")
        assert page.input_value("#search") == text
        assert selected(page) == 2 * index
        names = ("channel", "view", "person", "from", "context", "threads", "order", "helper")
        page.goto(page.url.partition("#")[0] + "#" + "&".join(f"{name}={own}" for name in names))
        assert f"view “{text}”" in page.text_content("#toast")
        assert page.locator(FOREIGN).count() == 0


def test_markup_in_a_loaded_file_is_text(browser):
    messages = everywhere(MARKUP[0])
    page = browser.show(messages)
    review = {"reply_to": [MARKUP[3]], "reviewed": "corrected"}
    lines = as_lines([messages[0], messages[1] | review]).encode()
    page.set_input_files("#file", {"name": MARKUP[3], "mimeType": "text/html", "buffer": lines})
    expect(page.locator("#toast")).to_have_text(f"Loaded 1 correction from {MARKUP[3]}.")
    for keys in ("j j", "u", "Shift+U"):
        press(page, keys)
        assert page.locator(FOREIGN).count() == 0
    assert records(browser.download(page).read_text("utf-8"))[1]["reply_to"] == [MARKUP[3]]


def test_a_channels_name_is_text_in_the_title_and_tame_in_the_downloads_name(browser):
    name = "../</title><b>\u202eexe"
    page = browser.show(everywhere(name))
    assert page.title() == "../</title><b>[U+202E]exe · replygraph"
    assert browser.download(page).name == "title-b-exe.corrected.jsonl"


@pytest.mark.parametrize("code", ["\u202e", "\u2067", "\x1b"])
def test_a_control_code_is_spelled_out_wherever_it_is(browser, code):
    page = browser.show([*everywhere(f"invoice{code}fdp.exe"), *everywhere("plain")])
    assert page.text_content("#log-0 .text") == f"invoiceU+{ord(code):04X}fdp.exe"
    for keys in ("j", "j", "p", "Enter", "t", "k", "e", "Enter", "q", "w"):
        press(page, keys)
        assert code not in page.inner_html("#app")


def test_half_an_emoji_and_a_line_separator_survive_the_page(browser):
    texts = ["half \ud83d", "one\u2028two\r\nthree\x00", "", "\u0301"]
    page = browser.show(replygraph.link([{"text": text} for text in texts], model="previous"))
    press(page, "r n n n n")
    assert [m.text for m in replygraph.read(browser.download(page))] == texts


def test_a_log_of_system_lines_alone_opens_in_every_view(browser):
    page = browser.show([{"text": "ann joined", "kind": "system"}])
    assert page.inner_text("#totals") == "0 messages · 0 threads"
    page.click("#log-0")
    press(page, "c n p 1 m e v j ] t q j Enter w r")
    assert page.inner_text("#toast") == "No inferred link is left to review."
