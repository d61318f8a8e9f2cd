"""Draw the README's picture of the page, light and dark: python docs/draw_page.py"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import replygraph

DOCS = Path(__file__).resolve().parent
CHOSEN = "how wide should the brim be"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        file = Path(folder) / "workshop.html"
        replygraph.link(DOCS.parent / "examples" / "workshop.log").write(file)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for scheme in ("light", "dark"):
            page = browser.new_page(
                viewport={"width": 1280, "height": 720},
                device_scale_factor=1.5,
                color_scheme=scheme,
            )
            page.goto(file.as_uri())
            page.locator("#log .message", has_text=CHOSEN).click()
            page.mouse.move(0, 0)
            page.screenshot(path=DOCS / f"page-{scheme}.png")


if __name__ == "__main__":
    main()
