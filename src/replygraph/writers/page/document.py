"""Putting the page's markup, style, script and data into one file."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent
_STYLES = ("base", "layout", "messages", "threads", "inspector", "people")
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:const|function|class) (\w+))", re.MULTILINE)
_SLOT = re.compile(r"\{\{(\w+)\}\}")


def assemble(lines: str, facts: str) -> str:
    """Both are JSON. They go in comments, which Chromium reads twice as fast as scripts."""
    slots = {"lines": _inert(lines), "facts": _inert(facts)} | _code()
    return _SLOT.sub(lambda slot: slots[slot[1]], _read("page.html"))


def _inert(json: str) -> str:
    """Users' text is nowhere else in the page, and with no angle bracket it cannot get out."""
    return json.replace("<", r"\u003c").replace(">", r"\u003e")


@cache
def _code() -> dict[str, str]:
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
    """Add a module after those that it imports, as a function that returns its exports."""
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
