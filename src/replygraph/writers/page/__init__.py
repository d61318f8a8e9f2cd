"""One HTML page that shows the threads and takes corrections. It needs no server or network."""

import base64
import hashlib
import html
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, compress
from pathlib import Path
from typing import TextIO

from replygraph.errors import ReplyGraphError
from replygraph.linking.notes import Notes
from replygraph.messages import Marked, Message
from replygraph.writers.channels import marked_by_channel
from replygraph.writers.page.content import page_content

_MAX_MESSAGES = 250_000
_MAX_CHARACTERS = 200_000_000  # a browser's strings end at about 500 million
_MAX_NOTEBOOK_MESSAGES = 5000  # the page is saved with the notebook
_TOO_LARGE_ADVICE = "choose a part with --channel, or with --since and --until"

_FOLDER = Path(__file__).parent
_STYLES = ("base", "layout", "messages", "threads", "inspector", "questions", "people", "small")
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:const|(?:async )?function|class) (\w+))", re.MULTILINE)
_SLOT = re.compile(r"\{\{(\w+)\}\}")
# A notebook's own scripts can run code on the machine, so the page stays apart from them.
_NOTEBOOK_FRAME = (
    '<iframe title="replygraph" sandbox="allow-scripts allow-downloads" srcdoc="{}" '
    'style="width: 100%; height: 640px; border: 1px solid #8884; border-radius: 8px"></iframe>'
)


def write(
    messages: Sequence[Message],
    stream: TextIO,
    *,
    around: Iterable[Marked] | None = None,
    notes: Notes | None = None,
    title: str | None = None,
) -> None:
    stream.write(_render(messages, around, notes, title))


def notebook_html(
    messages: Sequence[Message], chosen: Sequence[bool], notes: Notes | None, title: str | None
) -> str:
    """The page of the first chosen messages in a frame, for the output of a notebook's cell."""
    counts = zip(chosen, accumulate(chosen), strict=True)
    shown = [is_chosen and count <= _MAX_NOTEBOOK_MESSAGES for is_chosen, count in counts]
    around = None if all(shown) else marked_by_channel(messages, shown)
    page = _render(list(compress(messages, shown)), around, notes, title)
    frame = _NOTEBOOK_FRAME.format(html.escape(page))
    if sum(chosen) <= _MAX_NOTEBOOK_MESSAGES:
        return frame
    return (
        f"<p>The first {_MAX_NOTEBOOK_MESSAGES:,} of {sum(chosen):,} messages. "
        f'For more, call <code>.write("threads.html")</code>.</p>{frame}'
    )


def check_size(count: int) -> None:
    """Raise if a page cannot hold this many messages."""
    if count > _MAX_MESSAGES:
        raise ReplyGraphError(
            f"there are {count:,} messages, and a page holds {_MAX_MESSAGES:,}; {_TOO_LARGE_ADVICE}"
        )


def _render(
    messages: Sequence[Message],
    around: Iterable[Marked] | None,
    notes: Notes | None,
    title: str | None,
) -> str:
    check_size(len(messages))
    lines, facts = page_content(messages, around, notes, title)
    if len(lines) + len(facts) > _MAX_CHARACTERS:
        raise ReplyGraphError(
            f"these messages take {len(lines) + len(facts):,} characters, and a page holds "
            f"{_MAX_CHARACTERS:,}; {_TOO_LARGE_ADVICE}"
        )
    # The JSON goes in comments, which Chromium reads twice as fast as scripts.
    slots = {"lines": _escape_brackets(lines), "facts": _escape_brackets(facts)} | _code_slots()
    return _SLOT.sub(lambda slot: slots[slot[1]], _read("page.html"))


def _escape_brackets(json: str) -> str:
    """Users' text is nowhere else in the page, and with no angle bracket it cannot get out."""
    return json.replace("<", r"\u003c").replace(">", r"\u003e")


@cache
def _code_slots() -> dict[str, str]:
    """The style, the script, and the content security policy that names them."""
    style = "".join(_read(f"style/{name}.css") for name in _STYLES)
    modules: dict[str, str] = {}
    _bundle("main", modules)
    script = "".join(modules.values())
    # The browser itself then refuses any request, and any code but this.
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return {
        "style": f"<style>{style}</style>",
        "script": f'<script type="module">{script}</script>',
        "policy": policy,
    }


def _bundle(name: str, modules: dict[str, str]) -> None:
    """Add a JavaScript module after its imports, as a function that returns its exports."""
    source = _read(f"script/{name}.js")
    for _, needed in _IMPORT.findall(source):
        if needed not in modules:
            _bundle(needed, modules)
    body = _EXPORT.sub("", _IMPORT.sub(r"const \1 = $\2;", source))
    exports = ", ".join(_EXPORT.findall(source))
    modules[name] = f"const ${name} = (() => {{\n{body}return {{ {exports} }};\n}})();\n"


def _read(name: str) -> str:
    return (_FOLDER / name).read_text("utf-8")


def _digest(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"
