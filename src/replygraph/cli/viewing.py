"""Where `view` puts its page, and opening it."""

import os
import sys
import webbrowser
from pathlib import Path

from replygraph.errors import ReplyGraphError, logger

_SUFFIX = ".threads.html"


def page_path(inputs: list[str], output: str | None) -> str:
    """By default in the working directory, where it can be found again and mailed."""
    if output is None:
        name = "input" if inputs[0] == "-" else Path(os.path.abspath(inputs[0])).name
        return (Path(name.removesuffix(".gz")).stem[:60] or "input") + _SUFFIX
    if output != "-" and Path(output).suffix.lower() not in (".html", ".htm"):
        raise ReplyGraphError(
            f"{output}: end the page's name in .html; `link` writes other formats"
        )
    return output


def show(page: str, *, in_browser: bool) -> None:
    if page == "-":
        return
    logger.info("wrote %s", page)
    if in_browser and not (_has_screen() and webbrowser.open(Path(page).resolve().as_uri())):
        logger.info("found no browser to open it in; open the file yourself")


def _has_screen() -> bool:
    """Without one, Python would start a text browser, which cannot run the page."""
    settings = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, settings))
